"""Other ways to rank skills. Each takes the skills, and returns a function from a task to [(score, position)]."""

import re
import sqlite3
from pathlib import Path

import bm25s

from forge_skills.routing.words.terms import STOP_WORDS


def keyword_overlap(skills):
    """The share of a description's keywords that the task holds."""
    keywords = [
        {word for word in re.findall(r"\w{4,}", skill.description.lower()) if word != "when"} for skill in skills
    ]

    def ranked(task):
        words = set(re.findall(r"\w+", task.lower()))
        return sorted(((len(own & words) / max(1, len(own)), n) for n, own in enumerate(keywords)), reverse=True)[:10]

    return ranked


def bm25(skills):
    """The bm25s library with its defaults, over name and description."""
    index = bm25s.BM25()
    texts = [f"{skill.name} {skill.description}" for skill in skills]
    index.index(bm25s.tokenize(texts, stopwords="en", show_progress=False), show_progress=False)

    def ranked(task):
        query = bm25s.tokenize(task, stopwords="en", show_progress=False)
        positions, scores = index.retrieve(query, k=min(10, len(skills)), show_progress=False)
        return list(zip(scores[0].tolist(), positions[0].tolist(), strict=True))

    return ranked


def fts5(skills):
    """SQLite's full-text search with Porter stems and forge's stop words,
    over name, description and the whole file, weighted 10, 5 and 1."""
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIRTUAL TABLE s USING fts5(name, description, body, tokenize='porter unicode61')")
    database.executemany(
        "INSERT INTO s VALUES (?, ?, ?)", [(s.name, s.description, Path(s.path).read_text("utf-8")) for s in skills]
    )

    def ranked(task):
        query = " OR ".join(f'"{word}"' for word in sorted(set(re.findall(r"[^\W_]+", task.lower())) - STOP_WORDS))
        search = "SELECT -bm25(s, 10, 5, 1) AS score, rowid - 1 FROM s WHERE s MATCH ? ORDER BY score DESC LIMIT 10"
        return database.execute(search, (query or "none",)).fetchall()

    return ranked


BASELINES = {"keyword overlap": keyword_overlap, "bm25s": bm25, "FTS5": fts5}
