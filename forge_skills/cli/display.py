"""Tables, paragraphs and progress. No name, id or path is ever broken. Rich is loaded only for a terminal."""

import os
import re
import sys
import time
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

from forge_skills.cli.output import advise, say
from forge_skills.text import one_line, visible

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_SECONDS = 0.3
_GAP = "  "
_DESCRIPTION_WIDTH = 160
_NARROWEST = 24  # of a column that is wrapped
# Chinese and Japanese have no spaces, and may break anywhere. A name or a path in them still stays whole.
_IDEOGRAPHS = "\u3000-\u9fff\uff00-\uffef"
_NAME_OR_PATH = r"(?<![^ ])(?:[\w:.-]{1,16}|[\w:.~-]*+/[\w:./~-]*+)(?![^ ])"
_WORD = f" *(?:{_NAME_OR_PATH}|[{_IDEOGRAPHS}]|[^ {_IDEOGRAPHS}]+)"


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Draw a table on a terminal, or records if it cannot fit. Elsewhere print one uncut line a row, for grep."""
    cells = _cleaned(rows)
    if not sys.stdout.isatty():
        widths = [min(40, max(map(len, column))) for column in zip(headings, *cells, strict=True)]
        say(*(_GAP.join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells)))
        return
    widths = _fitted([headings, *cells])
    if not widths:
        say_records(headings, cells)
        return
    for position, row in enumerate([headings, *cells]):
        columns = [_wrapped(cell, width) for cell, width in zip(row, widths, strict=True)]
        for parts in zip_longest(*columns, fillvalue=""):
            _say_row(list(map(_padded, parts, widths)), is_heading=position == 0)


def say_brief_table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """For a terminal: one line a row, with the last column cut to fit. An unusually long name shifts its own row."""
    table = [headings, *_cleaned(rows)]
    screen = _screen_width()
    widths = [_usual_width(column, screen * 2 // 5) for column in zip(*table, strict=True)]
    for position, (*whole, last) in enumerate(table):
        parts = list(map(_padded, whole, widths))
        room = screen - _width(_GAP.join([*parts, ""]))
        _say_row([*parts, _shortened(last, room)], is_heading=position == 0)


def say_records(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """For a terminal: each row's first cell on a line of its own, and the others below it."""
    for position, (first, *others) in enumerate(_cleaned(rows)):
        if position:
            say("")
        _say_row([first], is_heading=False)
        lines: list[str] = []
        for field in (f"{heading}: {cell}" for heading, cell in zip(headings[1:], others, strict=True) if cell):
            if lines and _width(f"  {lines[-1]}   {field}") <= _screen_width():
                lines[-1] += f"   {field}"
            else:
                lines.append(field)
        for line in lines:
            say_wrapped(line, indent=2, hanging=4)


def say_wrapped(text: str, *, indent: int = 0, hanging: int | None = None) -> None:
    """Print a paragraph, wrapped between words on a terminal and on one line elsewhere."""
    if not sys.stdout.isatty():
        say(" " * indent + text)
        return
    hanging = indent if hanging is None else hanging
    screen = _screen_width()
    first, *rest = _wrapped(visible(text), screen - hanging, first_width=screen - indent)
    say(" " * indent + first, *(" " * hanging + line for line in rest))


def advise_wrapped(text: str) -> None:
    """Print a paragraph on stderr, wrapped between words on a terminal."""
    if not sys.stderr.isatty():
        advise(text)
        return
    screen = _screen_width()
    first, *rest = _wrapped(visible(text), screen - len(_GAP), first_width=screen)
    advise(first, *(_GAP + line for line in rest))


def _cleaned(rows: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[one_line(cell) for cell in row] for row in rows]


def _say_row(parts: list[str], *, is_heading: bool) -> None:
    line = _GAP.join(parts).rstrip()
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb":
        say(line)
        return
    import click

    first = line[: len(parts[0])]
    click.echo(click.style(line, bold=True) if is_heading else click.style(first, fg="cyan") + line[len(first) :])


def _usual_width(column: Sequence[str], limit: int) -> int:
    """Wide enough for every cell within the limit, and for nine cells in ten whatever their width."""
    widths = sorted(map(_width, column))
    return max(min(widths[-1], limit), widths[len(widths) * 9 // 10])


def _fitted(table: Sequence[Sequence[str]]) -> list[int]:
    """Each column's width, narrowing the widest first. Empty if the table cannot fit without breaking a word."""
    columns = list(zip(*table, strict=True))
    widths = [max(map(_width, column)) for column in columns]
    longest_words = [max(_width(word) for cell in column for word in _words(cell)) for column in columns]
    least = [max(word, min(width, _NARROWEST)) for word, width in zip(longest_words, widths, strict=True)]
    room = _screen_width() - len(_GAP) * (len(columns) - 1)
    if sum(least) > room:
        return []
    widths = [min(width, room) for width in widths]
    while sum(widths) > room:
        spare = [index for index, width in enumerate(widths) if width > least[index]]
        widths[max(spare, key=widths.__getitem__)] -= 1
    return widths


def _words(text: str) -> list[str]:
    """The pieces between which a line may break, each with the spaces before it."""
    return re.findall(_WORD, text) or [""]


def _wrapped(text: str, width: int, *, first_width: int | None = None) -> list[str]:
    """A word that is wider than a line stays whole. textwrap would count a wide character as one column."""
    lines = [""]
    room = first_width or width
    for word in _words(text):
        if lines[-1] and _width(word) > room:
            lines.append("")
            word, room = word.lstrip(), width
        lines[-1] += word
        room -= _width(word)
    return lines


def brief(description: str) -> str:
    """A description on one line, cut between words if it is long."""
    return _shortened(one_line(description), _DESCRIPTION_WIDTH)


def _shortened(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    start = _wrapped(text[: width + 1], width - 1)[0]
    if _width(start) >= width:
        return "…" if width > 0 else ""
    return f"{start}…"


def _padded(text: str, width: int) -> str:
    return text + " " * (width - _width(text))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _screen_width() -> int:
    import shutil  # slow to import, and a warm run draws nothing

    return shutil.get_terminal_size().columns


class ProgressBar:
    """A context manager to call with (done, total). It shows on a terminal's stderr once the work proves slow."""

    def __init__(self, title: str) -> None:
        self._title, self._started = title, time.monotonic()
        self._bar: Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __call__(self, done: int, total: int) -> None:
        is_slow = done < total and time.monotonic() - self._started > _QUIET_SECONDS
        if self._bar is None and is_slow and sys.stderr.isatty():
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(self._title, total=total, completed=done)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
