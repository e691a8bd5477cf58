"""Running another program: never the project's own copy of it, never for ever, and never beyond forge's own end."""

import atexit
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from forge_skills import places
from forge_skills.errors import ForgeError
from forge_skills.files import is_inside

Finished = subprocess.CompletedProcess[bytes]
_running: set[subprocess.Popen[bytes]] = set()


class Stopped(ForgeError):
    """A program could not be started, or was not allowed to finish."""


class TooMuchOutput(Stopped):
    """It printed more than it was allowed to."""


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
    feed: bytes,
    timeout: float = 3600,
    is_late: Callable[[], bool] = bool,
    max_output: int = 2**29,
) -> Finished:
    """Run `command` in `folder` until it ends. If it `is_late` or prints too much, stop it and all that it started."""
    deadline = time.monotonic() + timeout
    # Files rather than pipes: their size can be watched, and a lingering ssh master cannot hold them open.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(feed)
        stdin.seek(0)
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=environment,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,  # with no terminal, it cannot ask anything
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        _running.add(process)
        try:
            _wait(
                process,
                os.path.basename(command[0]),
                (stdout, stderr),
                lambda: time.monotonic() > deadline or is_late(),
                max_output,
            )
        finally:
            if process.returncode is None:
                _kill(process)
                process.wait()
            _running.discard(process)
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(command, process.returncode, stdout.read(), stderr.read(65536))


def _wait(
    process: subprocess.Popen[bytes],
    name: str,
    outputs: Sequence[IO[bytes]],
    is_late: Callable[[], bool],
    max_output: int,
) -> None:
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.05)
        if sum(os.fstat(file.fileno()).st_size for file in outputs) > max_output:
            raise TooMuchOutput(f"{name} printed more than {max_output // 2**20} MiB")
        if process.returncode is not None:
            return
        if is_late():
            raise Stopped(f"{name} timed out")


def _kill(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)


@atexit.register
def stop_all() -> None:
    """Ctrl-C does not reach a process in a session of its own. This waits for none, so a signal handler may call it."""
    for process in list(_running):
        _kill(process)
