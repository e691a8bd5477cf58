"""The entry point. The forms that hooks and pipes use skip click, whose import costs more than their work."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress

from ..errors import ForgeError
from . import output


def run_plain(arguments: list[str]) -> int | None:
    """Run the command and return its exit code, or return None to leave anything in doubt to click."""
    if (hook := _hook_call(arguments)) is not None:
        gc.disable()
        from ..hooks.runner import run_hook

        return run_hook(*hook)
    flags = {argument for argument in arguments if argument.startswith("-") and argument != "-"}
    words = [argument for argument in arguments if argument not in flags]
    if arguments[:2] == words == ["skill-registry", "refresh"] and flags <= {"--quiet", "--force", "--json"}:
        gc.disable()  # the run is short and makes no cycles worth finding
        from .refresh import run_refresh

        return run_refresh(force="--force" in flags, quiet="--quiet" in flags, as_json="--json" in flags)
    if arguments[:1] == words[:-1] == ["delegate"] and flags <= {"--json", "--with-task", "--suggest"}:
        gc.disable()
        from .delegate import run_delegate

        return run_delegate(
            words[1], as_json="--json" in flags, with_task="--with-task" in flags, suggest="--suggest" in flags
        )
    return None


def _hook_call(arguments: list[str]) -> tuple[list[str], str | None] | None:
    """The words and -C folder of a `hook` line without --help. click exits 2 on a bad line, which blocks the agent."""
    folder, unknown = None, []
    rest = iter(arguments)
    for argument in rest:
        if argument.startswith("-C"):
            folder = argument[2:] or next(rest, None)
        elif argument.startswith("-"):
            unknown.append(argument)
        else:
            words = [*unknown, *rest]
            return (words, folder) if argument == "hook" and not {"-h", "--help"} & set(words) else None
    return None


def program() -> int:
    """The `forge` command. After a success it skips Python's taking apart of every module, which nothing needs."""
    if sys.getfilesystemencoding() != "utf-8":  # names and arguments are UTF-8 whatever the locale says
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    output.open_streams()
    signal.signal(signal.SIGTERM, _unwind)
    code = None

    @atexit.register  # the first to be registered runs last, when threads have ended and the rest have cleaned up
    def leave() -> None:
        if code == 0:
            with suppress(OSError):
                sys.stdout.flush()  # what a wrapper, such as a profiler, has printed since
                sys.stderr.flush()
            os._exit(0)

    code = main()
    return code


def _unwind(number: int, _frame: object) -> None:
    """End as Ctrl-C does, so that temporary folders are removed."""
    sys.exit(128 + number)


def main(arguments: list[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        code = run_plain(arguments)
        if code is None:
            from .app import run_click

            code = run_click(arguments)
        sys.stdout.flush()
        return code
    except KeyboardInterrupt:
        return 130
    except ForgeError as error:
        output.advise(*f"forge: {error}".split("\n"))
        return 3
    except RecursionError:
        output.advise("forge: A file's values are nested too deeply to read. Simplify the file that you last changed.")
        return 3
    except OSError as error:
        output.advise(f"forge: {error}. Check that the path exists, its permissions and the free space.")
        try:
            sys.stdout.flush()
        except OSError:
            output.discard(sys.stdout.fileno())
        return 3
