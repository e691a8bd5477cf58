"""A registry's text: rendering rows, and reading them back."""

import os
import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from .. import templates
from ..agents.table import COMMAND_SKILLS
from ..places import portable
from ..skills.model import Catalog
from ..text import one_line
from ..watchdog import TimeLimit
from . import LOCAL, REGISTRY

FORMAT = 1
_TEMPLATE = "skill-registry.md.j2"
# Matches a table's heading row, or the rule below it.
_HEADING = re.compile(r"\| Name \| (Scope \| )?Description \| Path \|$|[|: -]+$")
_SPECIAL = re.compile(r"[\\<&`*_~|\]]")
_CODE_SPAN = re.compile(r"(`(?<!``)(?! )[^`]+(?<! )`(?!`))")  # a literal first makes the search quick
_ALWAYS = re.compile(r"\\(?=[!-/:-@\[-`{-~]|\Z)|<(?=[^\s\d=-]|[^\s<>]*@)|&(?=#?\w+;)|(?<=\])\(|`")
# A mark matters only if one that can open emphasis is followed by one that can close it.
_OPENERS = {"*": r"\*(?=[^\s*])", "_": r"(?<!\w)_+(?=[^\s_])", "~": r"~(?=[^\s~])"}
_CLOSERS = {"*": r"(?<=[^\s*])\*", "_": r"(?<=[^\s_])_+(?!\w)", "~": r"(?<=[^\s~])~"}


class Row(NamedTuple):
    name: str
    scope: str  # empty for a subagent, whose table has no such column
    description: str
    path: str

    @property
    def is_personal(self) -> bool:
        """Whether it is a global skill or a plugin's, which differ between teammates."""
        is_outside = self.path.startswith(("~/", "/")) or os.path.isabs(self.path)
        return self.scope == "global" or (bool(self.scope) and is_outside)

    def line(self) -> str:
        texts = self if self.scope else (self.name, self.description, self.path)
        return f"| {' | '.join(map(cell, texts))} |"


def cell(text: str) -> str:
    """Escape one line of text. Simple code spans stay code spans."""
    if not _SPECIAL.search(text):
        return text
    parts = _CODE_SPAN.split(text)  # plain text and code spans by turns
    if any("`" in part for part in parts[::2]):  # a stray backtick could pair up with a span's
        parts = [text]
    outside = "`".join(parts[::2])
    parts[::2] = [_ALWAYS.sub(r"\\\g<0>", part) for part in parts[::2]]
    for mark, opener in _OPENERS.items():
        opened = outside.count(mark) > 1 and re.search(opener, outside)
        if opened and re.compile(_CLOSERS[mark]).search(outside, opened.end()):
            parts[::2] = [part.replace(mark, f"\\{mark}") for part in parts[::2]]
    return "".join(parts).replace("|", "\\|")


def rows_of(catalog: Catalog, project: str) -> list[Row]:
    ours = [Row(agent.name, "", one_line(agent.description), portable(agent.path, project)) for agent in catalog.agents]
    theirs = []
    for skill in catalog.skills:
        if skill.in_repository:
            ours.append(Row(skill.name, skill.scope, one_line(skill.description), portable(skill.file, project)))
        elif skill.path:
            theirs.append(Row(skill.name, skill.scope, one_line(skill.description), portable(skill.path)))
    return sorted(ours) + sorted(theirs)


def render(rows: list[Row], *, is_shared: bool) -> str:
    skills = [row for row in rows if row.scope]
    agents = [row for row in rows if not row.scope]
    return templates.render(_TEMPLATE, is_shared=is_shared, skills=skills, agents=agents, format=FORMAT, local=LOCAL)


def format_of(text: str) -> int | None:
    found = re.search(r"<!-- forge skill registry, format (\d{1,9})\b", text[:2000])
    return int(found[1]) if found else None


def has_rows(text: str, rows: list[Row]) -> bool:
    return not _is_damaged(text) and compare(text, rows) == ([], [])


def _is_damaged(text: str) -> bool:
    has_heading = re.search(r"(?m)^\| *Name *\| *Scope *\|", text)
    return format_of(text) is None or not has_heading or "\n<<<<<<< " in f"\n{text}"


def compare(text: str, rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """The rows that a text lacks, and the others that it has. A formatter's padding and escapes do not count."""
    lines = Counter(" ".join(line.split()) for line in text.split("\n") if line.startswith("|"))
    if not lines:
        return rows, []
    wanted = {" ".join(row.line().split()): row for row in rows}
    absent = Counter(row for line, row in wanted.items() if line not in lines)
    # Only lines that differ are parsed: a Markdown reader is slow on thousands of rows.
    others = [line for line in (lines - Counter(wanted.keys())).elements() if not _HEADING.match(line)]
    parsed = _parsed("\n".join(others)) if others else []
    present = Counter(row for row in parsed if row.name not in COMMAND_SKILLS or not row.scope)  # 0.1.0 listed them
    return list((absent - present).elements()), list((present - absent).elements())


@lru_cache(maxsize=1)  # a refresh compares one text several times
def _parsed(lines: str) -> list[Row]:
    from markdown_it import MarkdownIt

    with time_limit():
        tokens = MarkdownIt("commonmark").enable("table").parse(f"| | | | |\n|-|-|-|-|\n{lines}")
    table: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            table.append([])
        elif token.type == "inline" and table:
            parts = [part for part in token.children or () if part.type != "html_inline"]
            table[-1].append("".join(f"`{part.content}`" if part.tag == "code" else part.content for part in parts))
    # The parser pads a subagent's three cells with an empty fourth.
    return [Row(*cells[:4]) if cells[3] else Row(cells[0], "", cells[1], cells[2]) for cells in table[1:]]


def time_limit() -> TimeLimit:
    return TimeLimit(f"Reading .forge/{REGISTRY}", "Delete it, and run `forge skill-registry refresh`.")


def differences(text: str, rows: list[Row]) -> list[str]:
    absent, others = compare(text, rows)
    new = {_label(row): row for row in absent if not row.is_personal}
    old = {_label(row): row for row in others if not row.is_personal}
    found = []
    for label in sorted(new.keys() | old.keys()):
        if label not in old:
            found.append(f"added: {label}")
        elif label not in new:
            found.append(f"removed: {label}")
        else:
            found.append(f"changed: {label} ({'path' if old[label].path != new[label].path else 'description'})")
    if _is_damaged(text):
        found.append(f"damaged: .forge/{REGISTRY} has a merge conflict or was not written by forge")
    return found


def _label(row: Row) -> str:
    return row.name if row.scope else f"agent {row.name}"
