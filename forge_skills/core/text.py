"""Turning bytes from anywhere into text that is safe to print."""

import codecs
import os
import re

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# Control characters, line separators and the marks that reorder a line on screen.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]"


def decode(data: bytes) -> str:
    """Read text however it was saved. The result has LF line ends and no byte order mark."""
    encoding = _wide_encoding(data)
    try:
        text = data.decode(encoding, "replace") if encoding else data.decode()
    except UnicodeDecodeError:
        codecs.register_error("forge-windows-1252", _as_windows_1252)
        text = data.decode("utf-8", "forge-windows-1252")
    text = text.lstrip("\ufeff")
    if "\r" not in text:
        return text
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")  # the first is CRLF converted twice


def _wide_encoding(data: bytes) -> str | None:
    for mark, encoding in _BOMS:
        if data.startswith(mark):
            return encoding
    if 0 in data[:2] and len(data) >= 8:  # UTF-16 without a mark starts with ASCII and zeros by turns
        even, odd = data[0:8:2], data[1:8:2]
        if all(even) and not any(odd):
            return "utf-16-le"
        if all(odd) and not any(even):
            return "utf-16-be"
    return None


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


def clean(text: str) -> str:
    """Drop colour codes, make control characters other than tabs and newlines spaces, and mend stray surrogates."""
    if text.replace("\n", " ").isprintable():
        return text
    if "\x1b" in text:
        text = re.sub("\x1b\\[[0-9;]*m", "", text)
    return re.sub(_UNSAFE, " ", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def one_line(text: str) -> str:
    if text.isprintable() and "  " not in text:
        return text.strip()
    return " ".join(clean(text).split())


def visible(text: str) -> str:
    """Spell out control characters, so that a file name can neither add a line nor drive the terminal."""
    return text if text.isprintable() else re.sub(f"{_UNSAFE}|[\t\n]", lambda found: ascii(found[0])[1:-1], text)


def from_system(text: str) -> str:
    """Read a file name or an argument as UTF-8, even where the locale says ASCII."""
    return text if text.isascii() else text.encode("utf-8", "surrogateescape").decode("utf-8", "replace")


def is_printable_path(path: str) -> bool:
    """Whether a path can stand, exactly as it is, on one line of UTF-8."""
    if path.isprintable():
        return True
    try:
        text = os.fsencode(path).decode()
    except UnicodeError:
        return False
    return visible(text) == text


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
