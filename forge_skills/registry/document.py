"""The registry's text: rendering it from the catalog, and reading its rows back."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from forge_skills.places import portable
from forge_skills.registry import FORMAT, LOCAL, REGISTRY, TEMPLATE
from forge_skills.skills.model import Catalog, Skill, Subagent
from forge_skills.templates import render
from forge_skills.text import one_line

# Matches a table's heading row, or the rule below it.
_HEADING = re.compile(r"\| *Name *\| *(Scope *\| *)?Description *\| *Path *\|$|[|: -]+$")
_ESCAPE_OR_CODE_SPAN = r"\\([!-/:-@\[-`{-~])|`[^`]+`"
_MAX_LINES = 200_000
_MAX_READ_BACK = 20_000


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


def render_files(ours: list[Row], theirs: list[Row], *, team: bool) -> dict[str, str]:
    """The text of each registry file, by name."""
    if team:
        return {REGISTRY: _render("project", ours), LOCAL: _render("global", theirs)}
    return {REGISTRY: _render("all", ours + theirs)}


def _render(part: str, rows: list[Row]) -> str:
    skills, agents = [row for row in rows if row.scope], [row for row in rows if not row.scope]
    return render(TEMPLATE, {"row": Row.line}, part=part, skills=skills, agents=agents, format=FORMAT, local=LOCAL)


def project_rows(catalog: Catalog, project: str) -> list[Row]:
    """The rows of the project's own skills and subagents."""
    skills = [_row(skill, skill.scope, project) for skill in catalog.skills if skill.in_repository]
    return sorted(skills + [_row(agent, "", project) for agent in catalog.agents])


def personal_rows(items: Iterable[Skill | Subagent], project: str) -> list[Row]:
    rows = []
    for item in items:
        if isinstance(item, Subagent):
            rows.append(_row(item, "", project))
        elif item.path:
            rows.append(_row(item, item.scope, project if item.in_repository else None))
    return sorted(rows)


def _row(item: Skill | Subagent, scope: str, project: str | None) -> Row:
    return Row(item.name, scope, one_line(item.description), portable(item.path or "", project))


def table_lines(text: str) -> list[str]:
    """The lines of the tables' bodies. Parsing thousands is slow, so callers first drop those that they know."""
    lines = text.split("\n", _MAX_LINES)[:_MAX_LINES]
    return [line for line in map(str.strip, lines) if line.startswith("|") and not _HEADING.match(line)]


def rows_as_written(lines: Iterable[str]) -> list[Row]:
    """Undo `Row.line`, padded or not. Hooks need this, and a Markdown reader's time on a clone's text has no bound."""
    rows = []
    for line in islice(lines, _MAX_READ_BACK):
        cells = list(map(one_line, _cells(line)[1:-1]))
        if len(cells) == 4 and cells[1] in ("project", "global"):
            rows.append(Row(*cells))
        elif len(cells) == 3:
            rows.append(Row(cells[0], "", cells[1], cells[2]))
    return rows


def _cells(line: str) -> list[str]:
    """With the empty ones before the first bar and after the last."""
    return [_unescaped(part).strip() for part in re.split(r"(?<!\\)\|", line, maxsplit=6)]


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return re.sub(_ESCAPE_OR_CODE_SPAN, lambda found: found[1] or found[0], text.replace("\\|", "|"))


def read_rows(lines: Collection[str]) -> list[Row]:
    """Parse lines as the body of a Markdown table, so that a formatter's padding and escapes make no difference."""
    if not lines:
        return []
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").enable("table").parse("\n".join(["| | | | |", "|-|-|-|-|", *lines]))
    table: list[list[str]] = []
    for token in tokens:
        if token.type == "tr_open":
            table.append([])
        elif token.type == "inline":
            parts = [f"`{part.content}`" if part.tag == "code" else part.content for part in token.children or ()]
            table[-1].append("".join(parts))
    # The parser pads a subagent's three cells with an empty fourth.
    return [Row(*cells) if cells[3] else Row(cells[0], "", cells[1], cells[2]) for cells in table[1:]]


def personal_rows_lost(old: str, new: str, catalog: Catalog) -> int:
    names = {skill.name for skill in catalog.skills}
    gone = rows_as_written(set(table_lines(old)) - set(table_lines(new)))
    return sum(row.is_personal and row.name not in names for row in gone)


def is_respaced(old: str, new: str) -> bool:
    """Whether a Markdown formatter could have made `old` of `new`, by padding, wrapping and adding escapes."""
    old_lines, new_lines = table_lines(old), table_lines(new)
    if len(old_lines) != len(new_lines):
        return False
    for was, wanted in zip(old_lines, new_lines, strict=True):
        if was != wanted and (was.count("\\") < wanted.count("\\") or _cells(was) != _cells(wanted)):
            return False
    return _outline(old) == _outline(new)


def _outline(text: str) -> list[str]:
    """The words around the tables' bodies. A table's heading, and the rule below it, count as a word each."""
    words = []
    for line in map(str.strip, text.split("\n")):
        if not line.startswith("|"):
            words += line.split()
        elif _HEADING.match(line):
            words.append(re.sub("[ :-]", "", line))
    return words


def format_of(text: str) -> int | None:
    found = re.search(r"<!-- forge skill registry, format (\d{1,9})\b", text[:2000])
    return int(found[1]) if found else None


_SPECIAL = re.compile(r"[\\<&`*_~|\]]")
_CODE_SPAN = re.compile(r"(`(?<!``)(?! )[^`]+(?<! )`(?!`))")  # a literal first makes the search quick
_ALWAYS = re.compile(r"\\(?=[!-/:-@\[-`{-~]|\Z)|<(?=[^\s\d=-]|[^\s<>]*@)|&(?=#?\w+;)|(?<=\])\(|`")
# A mark matters only if one that can open emphasis is followed by one that can close it.
_OPENERS = {"*": r"\*(?=[^\s*])", "_": r"(?<!\w)_+(?=[^\s_])", "~": r"~(?=[^\s~])"}
_CLOSERS = {"*": r"(?<=[^\s*])\*", "_": r"(?<=[^\s_])_+(?!\w)", "~": r"(?<=[^\s~])~"}


def cell(text: str) -> str:
    """Escape one line of text. Simple code spans stay code spans."""
    if not _SPECIAL.search(text):
        return text
    parts = _CODE_SPAN.split(text) if "`" in text else [text]  # plain text and code spans by turns
    if any("`" in part for part in parts[::2]):  # a stray backtick could pair up with a span's
        parts = [text]
    outside = "`".join(parts[::2])
    parts[::2] = [_ALWAYS.sub(r"\\\g<0>", part) for part in parts[::2]]
    for mark, opener in _OPENERS.items():
        opened = outside.count(mark) > 1 and re.search(opener, outside)
        if opened and re.compile(_CLOSERS[mark]).search(outside, opened.end()):
            parts[::2] = [part.replace(mark, f"\\{mark}") for part in parts[::2]]
    return "".join(parts).replace("|", "\\|")


# Comparing the registry's project rows with the project, without writing.


def row_differences(text: str, rows: list[Row]) -> list[str]:
    """One line for each project skill or agent that a registry's text has wrong."""
    wanted = {row.line(): row for row in rows}
    lines = Counter(table_lines(text))

    # Only lines that differ are parsed: a Markdown reader is slow on thousands of rows.
    absent = Counter(row for line, row in wanted.items() if line not in lines)
    others = read_rows(list((lines - Counter(wanted.keys())).elements()))
    present = Counter(row for row in others if not row.is_personal)
    new = {_label(row): row for row in absent - present}
    old = {_label(row): row for row in present - absent}

    found = [_difference(label, old.get(label), new.get(label)) for label in sorted(new.keys() | old.keys())]
    if format_of(text) is None or "\n<<<<<<< " in f"\n{text}":
        found.append(f"damaged: .forge/{REGISTRY} has a merge conflict or was not written by forge")
    return found


def _label(row: Row) -> str:
    return row.name if row.scope else f"agent {row.name}"


def _difference(label: str, old: Row | None, new: Row | None) -> str:
    if old is None:
        return f"added: {label}"
    if new is None:
        return f"removed: {label}"
    return f"changed: {label} ({'path' if old.path != new.path else 'description'})"
