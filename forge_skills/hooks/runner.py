"""`forge hook`. Agents block a prompt or a tool when a hook fails, so every path ends in a valid reply and exit 0."""

import json
import os
import sys
import time
from collections.abc import Sequence
from typing import Any

from forge_skills.agents.base import agent_for
from forge_skills.agents.table import WIRED
from forge_skills.cli.output import advise, discard
from forge_skills.errors import ForgeError
from forge_skills.hooks.call import HookCall
from forge_skills.text import decode, parse_json
from forge_skills.watchdog import Watchdog

_LAST_SECONDS = float(os.environ.get("FORGE_TIME_LIMIT") or 4.5)  # then the watchdog answers
_WORK_SECONDS = _LAST_SECONDS - 1.5  # then reading and indexing stop, and the answer is made from what is known
_RESERVED_SECONDS = 6.0  # of an agent's limit, which a judge may not use: the time to answer by words, and to start
_START_INPUT_SECONDS = 1.0
_MAX_INPUT_BYTES = 16 * 2**20
# Each event's module in hooks/, which is imported only for that event, and the function that answers it.
EVENTS = {
    "start": ("start", "answer"),
    "delegate": ("tasks", "answer_delegation"),
    "prompt": ("tasks", "answer_prompt"),
    "tool": ("files", "answer"),
}


def run_hook(words: Sequence[str], folder: str | None = None) -> int:
    """`folder` takes the place of the one that the agent names."""
    if len(words) != 2 or words[0] not in WIRED or words[1] not in EVENTS:
        _send("", [f"forge hook: Usage: forge [-C DIR] hook {'|'.join(WIRED)} {'|'.join(EVENTS)}"])
        return 0
    started = time.monotonic()
    call = HookCall(agent_for(words[0]), words[1], deadline=started + _WORK_SECONDS, folder=folder)

    def give_up() -> None:
        try:
            if programs := sys.modules.get("forge_skills.programs"):  # or else none was started
                programs.stop_all()
            _send(_as_text(call.fallback()), [f"forge hook: Gave up after {time.monotonic() - started:.1f} seconds."])
        finally:
            os._exit(0)

    def grant_time(wanted: float) -> float:
        seconds = min(wanted, call.agent.wiring.hook_seconds - _RESERVED_SECONDS)
        watchdog.postpone(seconds)
        return seconds

    watchdog = Watchdog(_LAST_SECONDS, give_up)
    call.ask_for_time = grant_time
    text, failures = _answer(call)
    watchdog.disarm()
    if text is None:
        text = _as_text(call.fallback())
    _send(text, [*(f"forge hook: {failure}" for failure in failures), *(f"warning: {w}" for w in call.warnings)])
    return 0


def _answer(call: HookCall) -> tuple[str | None, list[str]]:
    """The reply, or None if there is only the fallback, and what went wrong."""
    failures = []
    try:
        try:
            call.receive(_payload(_START_INPUT_SECONDS if call.event == "start" else None))
        except ForgeError as error:
            if call.event != "start":  # the current folder is all that a refresh needs
                raise
            failures.append(str(error))
        module, function = EVENTS[call.event]
        reply = getattr(__import__(f"forge_skills.hooks.{module}", fromlist=[function]), function)(call)
        return _as_text(reply) if reply else None, failures
    except ForgeError as error:
        failures.append(str(error))
    except MemoryError:
        failures.append("Ran out of memory.")
    except BaseException as error:
        failures.append(f"{type(error).__name__}: {error}")
    return None, failures


def _as_text(reply: dict[str, Any] | None) -> str:
    if reply is None:
        return ""
    # ASCII survives any shell's code page.
    return json.dumps(reply, allow_nan=False) + "\n"


def _send(text: str, advice: Sequence[str]) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError:
        discard(sys.stdout.fileno())
    advise(*advice)
    try:
        sys.stderr.flush()
    except OSError:
        discard(sys.stderr.fileno())


def _payload(timeout: float | None) -> dict[str, Any]:
    """Read one JSON object from stdin, which the caller may leave open."""
    data = bytearray()
    while chunk := _read_some(timeout):
        data += chunk
        if len(data) > _MAX_INPUT_BYTES:
            raise ForgeError(f"The input is larger than {_MAX_INPUT_BYTES // 2**20} MiB.")
        if chunk.rstrip().endswith(b"}"):
            try:
                return _parsed(bytes(data))
            except ForgeError:
                pass  # more is to come
    return _parsed(bytes(data))


def _read_some(timeout: float | None) -> bytes:
    if sys.stdin is None or sys.stdin.isatty():
        return b""
    if timeout is not None and os.name != "nt":
        import select

        if not select.select([0], [], [], timeout)[0]:
            return b""
    return os.read(0, 2**20)


def _parsed(data: bytes) -> dict[str, Any]:
    text = decode(data)
    try:
        payload = parse_json(text) if text.strip() else {}
    except ValueError as error:
        raise ForgeError(f"The input is not JSON: {error}.") from error
    if not isinstance(payload, dict):
        raise ForgeError("The input is not a JSON object.")
    return payload
