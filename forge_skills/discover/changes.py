"""Finding the change that is being worked on, and the keywords of its spec and tasks."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice

from forge_skills.core.files import is_inside, read_bytes
from forge_skills.core.text import decode
from forge_skills.routing.terms import terms

_HOMES = (".forge/changes", "openspec/changes", "specs")
_MAX_FILES = 40
_MAX_FOLDERS = 200
_MAX_TEXT = 200_000
_KEYWORDS = 30
# What spec templates say whatever the change is.
_BOILERPLATE = """acceptance add added change check code create criteria current description ensure existing
    feature file functional given goal id impact implement implementation include make md modified new note overview
    phase plan priority project proposal purpose removed requirement scenario scope spec specification status step
    story success summary support system task todo update user work write"""


def current_change(project: str) -> tuple[str, list[str]] | None:
    """The change that the branch is named after, else the one edited last, with its Markdown files."""
    changes = {}
    for home in (os.path.join(project, *home.split("/")) for home in _HOMES):
        with suppress(OSError):
            loose = []
            for name in sorted(os.listdir(home)):
                path = os.path.join(home, name)
                if name.lower() in ("spec.md", "tasks.md", "plan.md", "proposal.md", "design.md"):
                    loose.append(path)  # one change, kept straight in the folder
                elif name.lower() not in ("archive", "archived", "readme.md") and not name.startswith("."):
                    changes[path] = markdown_files(path)
            changes[home] = loose
    changes = {
        path: [f for f in files if is_inside(f, project) and os.path.isfile(f)] for path, files in changes.items()
    }
    branch = _branch(project)
    latest = max(
        (path for path, files in changes.items() if files),
        key=lambda path: (os.path.basename(path) == branch, max(map(os.path.getmtime, changes[path])), path),
        default=None,
    )
    return (latest, changes[latest]) if latest else None


def markdown_files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path] if path.lower().endswith(".md") else []
    folders = islice(os.walk(path), _MAX_FOLDERS)
    files = (
        os.path.join(folder, name) for folder, _, names in folders for name in names if name.lower().endswith(".md")
    )
    return sorted(files, key=lambda file: (file.count(os.sep), file))[:_MAX_FILES]


def keywords(texts: Iterable[str]) -> list[str]:
    """The words that say most about the change, commonest first. Headings count double and finished tasks half."""
    weights: dict[str, float] = {}
    for line in "\n".join(text[:_MAX_TEXT] for text in texts)[: 2 * _MAX_TEXT].lower().split("\n"):
        weight = 2 if line.startswith("#") else 0.5 if re.match(r"\s*[-*] \[x\]", line) else 1
        for word, count in Counter(re.findall(r"[^\W\d_][^\W_]*(?:\+\+|#)?", line)).items():
            weights[word] = weights.get(word, 0) + weight * count
    dull = set(terms(_BOILERPLATE))
    by_term: dict[tuple[str, ...], tuple[str, float]] = {}
    for word, weight in weights.items():
        key = tuple(dict.fromkeys(terms(word)))
        if len(word) > 1 and not dull >= set(key) and not re.fullmatch(r"(?:t|p|us|fr|sc)\d*", word):
            first, total = by_term.get(key, (word, 0))
            by_term[key] = first, total + weight
    return [word for word, _ in sorted(by_term.values(), key=lambda pair: -pair[1])[:_KEYWORDS]]


def _branch(project: str) -> str:
    """The last part of the branch's name, read without running git in a repository that is not trusted."""
    folder = os.path.join(project, ".git")
    with suppress(OSError, ValueError):
        if os.path.isfile(folder):  # a linked worktree
            folder = os.path.join(project, decode(read_bytes(folder, 4096)).removeprefix("gitdir:").strip())
        return decode(read_bytes(os.path.join(folder, "HEAD"), 4096)).strip().rpartition("/")[2]
    return ""
