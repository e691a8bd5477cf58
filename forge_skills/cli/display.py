"""Tables, paragraphs and progress. Rich is slow to import, so it is loaded only for a terminal."""

import sys
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..text import one_line, visible
from .output import advise, say

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

_QUIET_SECONDS = 0.3
_DESCRIPTION_WIDTH = 160
_WIDEST_PADDING = 40


def say_table(headings: Sequence[str], rows: Sequence[Sequence[str]], *, is_brief: bool = False) -> None:
    """Draw a table on a terminal, where `is_brief` cuts the last column short. Elsewhere a row is one whole line."""
    cells = [list(map(one_line, row)) for row in rows]
    if not sys.stdout.isatty():
        widths = [min(_WIDEST_PADDING, max(map(len, column))) for column in zip(headings, *cells, strict=True)]
        for row in headings, *cells:
            say("  ".join(map(str.ljust, row, widths)).rstrip())
        return
    from rich.table import Table

    table = Table(box=None, pad_edge=False, expand=is_brief)
    table.add_column(headings[0], style="cyan", no_wrap=True, overflow="fold")
    for heading in headings[1:]:
        table.add_column(heading, overflow="fold")
    if is_brief:
        last = table.columns[-1]
        last.ratio, last.no_wrap, last.overflow = 1, True, "ellipsis"
    for row in cells:
        table.add_row(*row)
    _console().print(table)


def say_wrapped(text: str, *, indent: int = 0, hanging: int | None = None) -> None:
    """Print a paragraph, wrapped between words on a terminal and on one line elsewhere."""
    text = " " * indent + text
    say(*_wrapped(text, indent if hanging is None else hanging) if sys.stdout.isatty() else [text])


def advise_wrapped(text: str) -> None:
    advise(*_wrapped(text, 2) if sys.stderr.isatty() else [text])


def _wrapped(text: str, hanging: int) -> list[str]:
    """A path stays whole, so that it can be copied."""
    import shutil
    import textwrap

    width = shutil.get_terminal_size().columns
    indent = " " * hanging
    return textwrap.wrap(visible(text), width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def brief(description: str) -> str:
    line = one_line(description)
    return line if len(line) <= _DESCRIPTION_WIDTH else f"{line[: _DESCRIPTION_WIDTH - 1].rstrip()}…"


def _console(*, stderr: bool = False) -> "Console":
    """Users' text stays text: no markup, emoji codes or highlighting."""
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


class ProgressBar:
    """A context manager to call with (done, total). It shows on a terminal's stderr once the work proves slow."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._started = time.monotonic()
        self._bar: Progress | None = None

    def __enter__(self) -> "ProgressBar":
        return self

    def __call__(self, done: int, total: int) -> None:
        is_slow = done < total and time.monotonic() - self._started > _QUIET_SECONDS
        if self._bar is None and is_slow and sys.stderr.isatty():
            from rich.progress import Progress

            self._bar = Progress(console=_console(stderr=True), transient=True, redirect_stdout=False)
            self._bar.add_task(self._title, total=total, completed=done)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.stop()
