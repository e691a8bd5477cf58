"""`forge hook`. Agents block a prompt or a tool when a hook fails, so every path ends in a valid reply and exit 0."""

import json
import os
import sys
from collections.abc import Sequence

from ..agents.base import Json, agent_for
from ..agents.table import WIRED
from ..cli.output import advise, discard
from ..errors import ForgeError
from ..text import decode, parse_json
from ..watchdog import Watchdog
from .call import HookCall

EVENTS = ("start", "delegate", "subagent", "prompt", "tool", "compact")
_SECONDS = float(os.environ.get("FORGE_TIME_LIMIT") or 4.5)  # then the watchdog answers
_MAX_INPUT_BYTES = 16 * 2**20


def run_hook(words: Sequence[str], folder: str | None = None) -> int:
    if len(words) != 2 or words[0] not in WIRED or words[1] not in EVENTS:
        _send("", f"forge hook: Usage: forge [-C DIR] hook {'|'.join(WIRED)} {'|'.join(EVENTS)}")
        return 0

    def fail(cause: str) -> None:
        _send(_as_text(call.failure(cause)), f"forge hook: {cause}")

    def give_up() -> None:
        try:
            fail(f"Gave up after {_SECONDS:g} seconds. If that goes on, run `forge doctor`.")
        finally:
            os._exit(0)

    call = HookCall(agent_for(words[0]), words[1], folder)
    watchdog = Watchdog(_SECONDS, give_up)
    call.postpone = watchdog.postpone
    reply = cause = ""
    try:
        reply = _as_text(_answer(call) or call.empty_reply())
    except ForgeError as error:
        cause = str(error)
    except MemoryError:
        cause = "Ran out of memory."
    except BaseException as error:
        cause = f"{type(error).__name__}: {error}"
    watchdog.disarm()
    if cause:
        fail(cause)
    else:
        _send(reply, *(f"warning: {warning}" for warning in call.warnings))
    return 0


def _answer(call: HookCall) -> Json | None:
    """Each event loads only its own module."""
    call.receive(_read_payload())
    if call.event not in call.agent.wiring.hooks:
        return None
    if call.is_borrowed and call.installs(call.event):  # the caller's own hook answers
        return None
    match call.event:
        case "start":
            from .start import answer_start as answer
        case "delegate":
            from .tasks import answer_delegation as answer
        case "subagent":
            from .tasks import answer_subagent as answer
        case "prompt":
            from .tasks import answer_prompt as answer
        case "tool":
            from .tool import answer_tool as answer
        case _:
            call.notices().forget()
            return None
    return answer(call)


def _as_text(reply: Json | None) -> str:
    """ASCII, which survives any shell's code page."""
    return "" if reply is None else json.dumps(reply, allow_nan=False) + "\n"


def _send(text: str, *advice: str) -> None:
    advise(*advice)
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout.fileno())


def _read_payload() -> Json:
    """One JSON object from stdin, which the caller may leave open."""
    data = bytearray()
    while len(data) <= _MAX_INPUT_BYTES:
        chunk = os.read(0, 2**20) if sys.stdin and not sys.stdin.isatty() else b""
        data += chunk
        if chunk and not chunk.rstrip().endswith(b"}"):
            continue
        try:
            if isinstance(payload := parse_json(decode(bytes(data)).strip() or "{}"), dict):
                return payload
            raise ValueError("it is another kind of value")
        except ValueError as error:
            if not chunk:  # or else more is to come
                raise ForgeError(f"The input is not a JSON object: {error}.") from error
    raise ForgeError(f"The input is larger than {_MAX_INPUT_BYTES // 2**20} MiB.")
