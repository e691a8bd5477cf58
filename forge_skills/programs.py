"""Running another program: never the project's own copy of it, never for ever, and never beyond forge's own end."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from subprocess import DEVNULL, PIPE
from tempfile import TemporaryFile
from typing import Any

from . import places
from .errors import ForgeError
from .files import is_inside

Finished = subprocess.CompletedProcess[bytes]
_MAX_OUTPUT_BYTES = 2**28
# Reads a process group's id, and kills that group once its input closes, as it does even if forge is killed outright.
_GUARD = ("/bin/sh", "-c", 'read group && { read _; kill -s KILL -- "-$group"; }')


class Stopped(ForgeError):
    """A program could not be started, or was not allowed to finish."""


def trusted_path(folder: str) -> list[str]:
    """The entries of PATH that neither the project at `folder` nor the current one can have filled."""
    starts = [os.path.realpath(folder)]
    with suppress(OSError):  # the current folder may have been deleted
        starts.append(os.getcwd())
    projects = [project for project in map(places.find_project, starts) if project and places.is_marked(project)]
    entries = []
    for entry in os.get_exec_path():
        if not os.path.isabs(entry) or os.path.realpath(entry) in starts:
            continue
        if not any(is_inside(entry, project) for project in projects):
            entries.append(entry)
    return entries


def find_program(name: str, entries: Sequence[str]) -> str | None:
    """Given a bare name, Windows would look in the current folder first, so each entry is tried by itself."""
    endings = [""]
    if sys.platform == "win32" and not os.path.splitext(name)[1]:
        endings = [".exe", ".cmd", ".bat"]
    for entry in entries:
        for ending in endings:
            if program := shutil.which(os.path.join(entry, name + ending)):
                return program
    return None


def run_program(
    command: Sequence[str],
    folder: str,
    environment: Mapping[str, str],
    *,
    feed: bytes = b"",
    timeout: float,
) -> Finished:
    """After `timeout` seconds, the program is stopped with all that it started."""
    deadline = time.monotonic() + timeout
    name = os.path.basename(command[0])
    # Files rather than pipes, which a lingering ssh master would hold open.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(feed)
        stdin.seek(0)
        with _started(command, cwd=folder, env=environment, stdin=stdin, stdout=stdout, stderr=stderr) as process:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.05)
                if stdout.tell() + stderr.tell() > _MAX_OUTPUT_BYTES:
                    raise Stopped(f"{name} printed more than {_MAX_OUTPUT_BYTES // 2**20} MiB")
                if process.returncode is None and time.monotonic() > deadline:
                    raise Stopped(f"{name} timed out")
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, stdout.read(), stderr.read())


@contextmanager
def _started(command: Sequence[str], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """A process with no terminal to ask on. If it still runs when the block ends, it is killed with its children."""
    if sys.platform == "win32":
        with subprocess.Popen(command, creationflags=subprocess.CREATE_NO_WINDOW, **options) as process:
            try:
                yield process
            finally:
                if process.poll() is None:
                    taskkill = os.path.expandvars(r"%SystemRoot%\System32\taskkill.exe")
                    subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
                    process.kill()
    else:
        with subprocess.Popen(_GUARD, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True) as guard:
            assert guard.stdin
            descriptor = guard.stdin.fileno()

            def tell_guard() -> None:
                """The child does this itself, so that it never runs unguarded."""
                os.write(descriptor, b"%d\n" % os.getpid())

            process = subprocess.Popen(command, start_new_session=True, preexec_fn=tell_guard, **options)
            try:
                yield process
            finally:
                if process.returncode is not None:
                    guard.kill()
                guard.stdin.close()
                process.wait()
