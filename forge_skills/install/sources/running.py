"""Running git with the user's own set-up, but with no way to prompt, and never for ever."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO

from forge_skills.core.text import decode, one_line
from forge_skills.install.paths import Refused
from forge_skills.install.sources.addresses import GIT_SCHEMES, scrub

# What a surrounding git hook exports would turn these commands on the user's own repository.
_DROPPED = """GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR
    GIT_NAMESPACE GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_QUARANTINE_PATH GIT_DEFAULT_HASH SSH_ASKPASS""".split()  # noqa: SIM905
_SETTINGS = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1")
_MAX_OUTPUT_BYTES = 2**29
_running: set[subprocess.Popen[bytes]] = set()


class GitFailed(Refused):
    """Git ran to its end, and reported an error."""


def git(repository: str, *arguments: str, is_late: Callable[[], bool], feed: bytes = b"", address: str = "") -> bytes:
    """Run a command on a bare `repository`, which need not exist but whose parent must. Return its output."""
    # Files rather than pipes: their size can be watched, and a lingering ssh master cannot hold them open against us.
    with TemporaryFile() as stdin, TemporaryFile() as stdout, TemporaryFile() as stderr:
        stdin.write(feed)
        stdin.seek(0)
        try:
            process = subprocess.Popen(
                ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
                cwd=os.path.dirname(repository),
                env=_environment(repository),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,  # with no terminal, ssh cannot ask either
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        except FileNotFoundError as error:
            raise Refused("git is not installed, or not on PATH") from error
        _finish(process, (stdout, stderr), is_late)
        stdout.seek(0)
        stderr.seek(0)
        if not process.returncode:
            return stdout.read()
        lines = [line for line in decode(stderr.read(65536)).split("\n") if line.strip()]
    lines = [line for line in lines if not line.lower().startswith(("warning", "hint"))]
    cause = one_line(scrub(lines[0], address)).removeprefix("fatal: ")[:300] if lines else "no reason given"
    raise GitFailed(f"git failed: {cause.rstrip('.')}")


def _environment(repository: str) -> dict[str, str]:
    if sys.platform == "win32":
        os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # else a git.exe in the project would be run
    allowed = os.environ.get("GIT_ALLOW_PROTOCOL", ":".join(GIT_SCHEMES)).split(":")
    return {name: value for name, value in os.environ.items() if name not in _DROPPED} | {
        "GIT_DIR": repository,  # so that no configuration is read from the project, which is not trusted
        "GIT_ALLOW_PROTOCOL": ":".join(scheme for scheme in GIT_SCHEMES if scheme in allowed),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GCM_INTERACTIVE": "never",
        "SSH_ASKPASS_REQUIRE": "never",
    }


def _finish(process: subprocess.Popen[bytes], outputs: Sequence[IO[bytes]], is_late: Callable[[], bool]) -> None:
    _running.add(process)
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.1)
            if sum(os.fstat(file.fileno()).st_size for file in outputs) > _MAX_OUTPUT_BYTES:
                raise Refused("the repository is too large to read")
            if process.returncode is not None:
                return
            if is_late():
                raise Refused("git timed out")
    finally:
        if process.returncode is None:
            _stop(process)
        _running.discard(process)


def _stop(process: subprocess.Popen[bytes]) -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)  # its ssh or credential helper too
        process.wait()


@atexit.register
def _stop_all() -> None:
    """Ctrl-C does not reach a process in a session of its own."""
    for process in list(_running):
        _stop(process)
