"""Template filters that keep any answer text, in YAML, TOML and Markdown.

PyYAML's dumper is not used because it leaves --- inside a value, where several readers take it for the header's end.
"""

import re
from collections.abc import Callable

from forge_skills.core.text import one_line

_PLAIN = re.compile(r"[A-Za-z](?:[A-Za-z0-9_,()*/ ]|-(?!-))*(?<! )")
_KEYWORDS = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})
_SHORT = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def quoted(text: str) -> str:
    """A one-line string that YAML and TOML both read back exactly."""

    def escaped(letter: str) -> str:
        if letter in _SHORT or letter.isprintable():
            return _SHORT.get(letter, letter)
        return f"\\u{ord(letter):04x}" if ord(letter) <= 0xFFFF else f"\\U{ord(letter):08x}"

    return '"' + re.sub("(?<=--)-", r"\\u002d", "".join(map(escaped, text))) + '"'


def yaml_value(value: object) -> str:
    """What follows a key's colon."""
    if isinstance(value, list):
        return "".join(f"\n  -{yaml_value(item)}" for item in value) or " []"
    if isinstance(value, dict):
        return "".join(f"\n  {key}:{yaml_value(item)}" for key, item in value.items())
    if isinstance(value, bool):
        return f" {str(value).lower()}"
    text = str(value)
    return f" {text if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS else quoted(text)}"


def toml_lines(text: str) -> str:
    """A multi-line string, for text that has no control characters and ends in a newline."""
    return '"""\n' + re.sub(r'\\|(?<=")"', r"\\\g<0>", text) + '"""'


def paragraph(text: str) -> str:
    """One line that cannot open a heading, a code block or anything else that would swallow what follows."""
    return re.sub(r"^(?=```|~~~|[#<>\[=_*+-])", r"\\", one_line(text))


def rule(text: str, word: str) -> str:
    """Start a rule with MUST or MUST NOT, once."""
    return f"{word} {re.sub(rf'(?i)^{word}:? +', '', text)}"


FILTERS: dict[str, Callable[..., object]] = {
    function.__name__: function for function in (quoted, yaml_value, toml_lines, paragraph, rule)
}
