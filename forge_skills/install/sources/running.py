"""Running git with the user's own set-up, but with no way to prompt, and never for ever."""

import atexit
import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import IO

from forge_skills.core.text import decode, one_line
from forge_skills.install.paths import Refused
from forge_skills.install.sources.addresses import GIT_SCHEMES, scrub

# What a surrounding git hook exports would turn these commands on the user's own repository.
_DROPPED = """GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_COMMON_DIR
    GIT_NAMESPACE GIT_SHALLOW_FILE GIT_GRAFT_FILE GIT_QUARANTINE_PATH GIT_DEFAULT_HASH SSH_ASKPASS""".split()  # noqa: SIM905
_SETTINGS = (f"core.hooksPath={os.devnull}", "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1")
_running: set[subprocess.Popen[bytes]] = set()


class GitFailed(Refused):
    """Git ran to its end, and reported an error."""


def git(
    repository: str, *arguments: str, is_late: Callable[[], bool], stdin: IO[bytes] | None = None, address: str = ""
) -> bytes:
    """Run a command on a bare `repository`, which need not exist but whose parent must. Return its output."""
    allowed = os.environ.get("GIT_ALLOW_PROTOCOL", ":".join(GIT_SCHEMES)).split(":")
    environment = {name: value for name, value in os.environ.items() if name not in _DROPPED} | {
        "GIT_DIR": repository,  # so that no configuration is read from the project, which is not trusted
        "GIT_ALLOW_PROTOCOL": ":".join(scheme for scheme in GIT_SCHEMES if scheme in allowed),
        "GIT_NO_LAZY_FETCH": "1",
        "GIT_TERMINAL_PROMPT": "0",
        "GCM_INTERACTIVE": "never",
        "SSH_ASKPASS_REQUIRE": "never",
    }
    if sys.platform == "win32":
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112 - else a project's git.exe would win
    try:
        process = subprocess.Popen(
            ["git", *(word for setting in _SETTINGS for word in ("-c", setting)), *arguments],
            cwd=os.path.dirname(repository),
            env=environment,
            stdin=stdin or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,  # with no terminal, ssh cannot ask either
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    except FileNotFoundError as error:
        raise Refused("git is not installed, or not on PATH") from error
    output, errors = _finish(process, is_late)
    if process.returncode:
        lines = [line for line in decode(errors[:65536]).split("\n") if line and not line.startswith(("warn", "hint"))]
        cause = one_line(scrub(lines[0], address)).removeprefix("fatal: ")[:300] if lines else "no reason given"
        raise GitFailed(f"git failed: {cause.rstrip('.')}")
    return output


def _finish(process: subprocess.Popen[bytes], is_late: Callable[[], bool]) -> tuple[bytes, bytes]:
    _running.add(process)
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.2)
            if is_late():
                raise Refused("git timed out")
    except BaseException:
        _stop(process)
        raise
    finally:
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
