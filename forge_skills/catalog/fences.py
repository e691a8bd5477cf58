"""Finding where a Markdown file's header starts and ends."""

import re
from typing import NamedTuple

KEY_LINE = re.compile(r"""(?:["']?([A-Za-z_][\w.-]*)["']?[ \t]*:(?=\s|$)|(?i:(name|description))[ \t]*[:：])""")
_OPENING = re.compile(r"-{3,}[ \t]*\n")
_CLOSING = re.compile(r"\n(?:(?:-{3,}|\.\.\.)[ \t]*(?:\n|\Z)|---[ \t]*(?=#))")
_OWN_KEY = re.compile(r"""(?im)^[ \t]*["']?(?:name|description)["']?[ \t]*[:：]""")
_MAX_PREAMBLE_LINES = 8
_MAX_COMMENT = 8192


class Parts(NamedTuple):
    header: str | None
    body: str
    repair: str = ""


def split(text: str) -> Parts:
    """Split decoded text into header and body, saying what was out of place."""
    if opening := _OPENING.match(text):
        parts = _from(text, opening.end())
        # Two rules around a paragraph are no header.
        is_header = ":" in (parts.header or "") or _OWN_KEY.search(parts.header or "") or text.startswith("---\n---")
        return parts if is_header else Parts(None, text)
    start = len(text) - len(text.lstrip())
    if _OWN_KEY.match(text[start : start + 20]):
        return _from(text, start)._replace(repair="the header has no opening ---")
    if (after := _after_preamble(text, start)) is not None:
        parts = _from(text, after)
        if _OWN_KEY.search(parts.header or "") and _starts_like_yaml(parts.header or ""):
            return parts._replace(repair="the header is not at the very start of the file")
    return Parts(None, text)


def _from(text: str, start: int) -> Parts:
    closing = _CLOSING.search(text, max(start - 1, 0))
    end = max(closing.start(), start) if closing else len(text)
    # Where the closing fence was forgotten, the next --- is a rule somewhere in the body.
    if not closing or "\n\n" in text[start:end]:
        early = _end_of_keys(text, start, end)
        if not closing or (early < end and not _OWN_KEY.search(text, early, end) and not _is_yaml(text[early:end])):
            return Parts(text[start:early], text[early:], "the header has no closing ---")
    glued = not closing[0].endswith("\n") and closing.end() < len(text)
    return Parts(text[start:end], text[closing.end() :], "text follows the closing --- on its line" if glued else "")


def _end_of_keys(text: str, start: int, end: int) -> int:
    """The first heading or paragraph that follows a blank line and is neither a key nor indented."""
    for gap in re.compile(r"\n[ \t]*\n(?=[^\s-])|\n(?=#{1,6} )").finditer(text, start, end):
        if not KEY_LINE.match(text, gap.end()):
            return gap.start()
    return end


def _is_yaml(text: str) -> bool:
    """Whether what follows a blank line still reads as header: comments and keys, or the rest of a quoted value."""
    lines = [line for line in text.split("\n") if line[:1] not in ("", " ", "\t", "#", "-")]
    return not lines or any(KEY_LINE.match(line) or line.endswith(('"', "'")) for line in (lines[0], lines[-1]))


def _after_preamble(text: str, position: int) -> int | None:
    """The end of an opening fence that follows comments, a title, a few lines, or a fence around the whole file."""
    lines = 0
    while lines <= _MAX_PREAMBLE_LINES and position < min(len(text), 2 * _MAX_COMMENT):
        if opening := _OPENING.match(text, position):
            return opening.end()
        if text.startswith("<!--", position):
            position = max(position, text.find("-->", position, position + _MAX_COMMENT))
        elif text.startswith(("```", "~~~"), position) and lines:
            return None  # a sample in a code block
        elif not text.startswith("\n", position):
            lines += 1
        position = text.find("\n", position) + 1 or len(text)
    return None


def _starts_like_yaml(header: str) -> bool:
    lines = (line.strip() for line in header.split("\n"))
    return bool(KEY_LINE.match(next((line for line in lines if line and not line.startswith("#")), "")))
