"""The tool calls in the JavaScript that Codex's `exec` tool runs. The script is never executed."""

import json
import re

_TOKEN = re.compile(
    r"""
      //[^\n]*
    | \btools\.(?P<tool>\w+)\s*\(
    | (?:[{,]\s*["']?(?P<key>\w+)["']?\s*:\s*)?
      (?P<string>"(?:[^"\\\n]+|\\.)*+"|'(?:[^'\\\n]+|\\.)*+'|`(?:[^`\\]+|\\.)*+`)
    | (?P<bracket>[()])
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


def script_calls(script: str) -> list[tuple[str, dict[str, str]]]:
    """Each `tools.NAME(...)` with its strings, by key or by number. Variables may carry in those that come before."""
    calls = []
    strings: dict[str, str] = {}
    depth = 0  # of brackets, inside a call
    for token in _TOKEN.finditer(script):
        if token["tool"]:
            if depth:
                strings = {}
            calls.append((token["tool"], strings))
            depth = 1
        elif token["string"]:
            key = token["key"] if token["key"] and token["key"] not in strings else str(len(strings))
            strings[key] = _value(token["string"])
        elif token["bracket"] and depth:
            depth += 1 if token["bracket"] == "(" else -1
            if not depth:
                strings = {}
    return calls


def _value(literal: str) -> str:
    try:
        return str(json.loads(literal))
    except ValueError:
        return _ESCAPE.sub(_unescaped, literal[1:-1])


def _unescaped(escape: re.Match[str]) -> str:
    is_as_in_json = len(escape[1]) > 1 or escape[1] in "bfnrt"
    return str(json.loads(f'"{escape[0]}"')) if is_as_in_json else escape[1]
