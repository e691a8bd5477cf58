"""Turning bytes from anywhere into text that is safe to print."""

import os
import re
from collections.abc import Sequence
from typing import Any, Literal

# Control characters, line separators and the marks that reorder a line on screen.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"
_PLAIN_NAME = r"[^\W_]++(?:(?:_++|[:./@-]++)[^\W_]++)*+"  # an underscore within a word starts no emphasis
_MAX_COMPOSED = 512  # characters: ordering a run of accents takes time in the square of its length


def decode(data: bytes, errors: str = "replace") -> str:
    """Read UTF-8, UTF-16 or UTF-32. The result has LF line ends and no byte order mark."""
    import json  # a warm run may have nothing to decode

    text = data.decode(json.detect_encoding(data), errors).lstrip("\ufeff")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")  # the first is CRLF converted twice


def parse_json(source: str | bytes, *, comments: bool = False, **options: Any) -> Any:
    """Read JSON from anywhere. Raises only ValueError, which for bad syntax is json's own and gives the line.

    With `comments`, those and trailing commas are allowed.
    """
    import json

    text = decode(source) if isinstance(source, bytes) else source.removeprefix("\ufeff")
    try:
        return json.loads(text, **options)
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
    except json.JSONDecodeError as error:
        if not comments:
            raise
        import pyjson5

        try:
            return pyjson5.decode(text)
        except pyjson5.Json5Exception:
            raise error from None


def clean(text: str) -> str:
    """Drop colour codes, make control characters other than tabs and newlines spaces, and mend stray surrogates."""
    if text.replace("\n", " ").isprintable():
        return text
    text = re.sub("\x1b\\[[0-9;]*m", "", text)
    return re.sub(_UNSAFE, " ", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(clean(text).split())


def composed(name: str, form: Literal["NFC", "NFKC"] = "NFC") -> str:
    """A name or a path with each accent joined to its letter, which macOS may store apart."""
    if name.isascii() or len(name) > _MAX_COMPOSED:
        return name
    import unicodedata

    return unicodedata.normalize(form, name)


def visible(text: str) -> str:
    """Spell out control characters, so that a file name can neither add a line nor drive the terminal."""
    return text if text.isprintable() else re.sub(f"{_UNSAFE}|[\t\n]", lambda found: ascii(found[0])[1:-1], text)


def markdown_name(name: str) -> str:
    return name if re.fullmatch(_PLAIN_NAME, name) else code_span(name)


def code_span(text: str) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest + 1)
    space = " " if longest else ""
    return f"{fence}{space}{visible(text)}{space}{fence}"


def is_printable_path(path: str) -> bool:
    if path.isprintable():
        return True
    try:
        text = os.fsencode(path).decode()
    except UnicodeError:
        return False
    return visible(text) == text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some_of(names: Sequence[str], most: int = 10, separator: str = ", ") -> str:
    more = [f"and {len(names) - most:,} more"] if len(names) > most else []
    return separator.join([*names[:most], *more])
