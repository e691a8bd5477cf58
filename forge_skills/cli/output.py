"""Printing. Results go to stdout and advice to stderr, as UTF-8 whatever the locale."""

import io
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from ..errors import ForgeError
from ..files import AnyPath
from ..text import decode, some_of, visible

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    from ..settings import Workspace


class _Pipe(io.FileIO):
    """A reader that has gone is no failure, and must not hide one: the command runs on to its own exit code."""

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            return memoryview(data).nbytes


def open_streams() -> None:
    for name, errors in ("stdout", "surrogateescape"), ("stderr", "backslashreplace"):
        stream = getattr(sys, name)
        if stream is None:  # closed by the caller
            stream = open(os.devnull, "w")  # noqa: SIM115
        elif not stream.isatty():
            pipe = _Pipe(stream.fileno(), "w", closefd=False)
            stream = io.TextIOWrapper(io.BufferedWriter(pipe), line_buffering=name == "stderr")
        stream.reconfigure(encoding="utf-8", errors=errors, newline="\n")
        setattr(sys, name, stream)


def discard(descriptor: int) -> None:
    """Python flushes a failed stream once more as it exits, and would then exit 120."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def can_ask() -> bool:
    """Whether there is a terminal for questions, which are drawn on stderr."""
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def say(*lines: str) -> None:
    sys.stdout.write("".join(f"{visible(line)}\n" for line in lines))


def advise(*lines: str) -> None:
    with suppress(OSError):  # `main` flushes again, and reports it
        sys.stdout.flush()
    with suppress(OSError):  # advice that nobody reads is no failure
        sys.stderr.write("".join(f"{visible(line)}\n" for line in lines))


def warn(*warnings: str) -> None:
    advise(*(f"warning: {warning}" for warning in warnings))


def say_json(value: object) -> None:
    import json

    text = json.dumps(value, ensure_ascii=False, indent=2)
    if not text.isascii() or "\x7f" in text:
        text = re.sub("[\x7f-\x9f\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)
        text = re.sub("[\ud800-\udfff]", "\ufffd", text)  # the bytes of a file's name that are not UTF-8
    sys.stdout.write(text + "\n")


def current_workspace() -> "Workspace":
    from ..settings import open_workspace  # the tool hook must not pay for it

    workspace = open_workspace()
    warn(*workspace.settings.warnings)
    return workspace


def warn_if_ignored(project: str, paths: Iterable[AnyPath]) -> None:
    from ..git import ignored_paths

    if ignored := ignored_paths(project, paths):
        warn(f"git ignores {some_of(ignored, 5)}, which teammates will not get. `git check-ignore -v FILE` says why.")


def read_input(limit: int, what: str, file: BinaryIO | None = None) -> str:
    file = file or getattr(sys.stdin, "buffer", None)
    data = file.read(limit + 1) if file else b""
    if len(data) > limit:
        raise ForgeError(f"The {what} is larger than {limit / 2**20:g} MiB. Pass a shorter one.")
    return decode(data)
