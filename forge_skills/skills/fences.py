"""Finding where a Markdown file's header starts and ends, even if its fences are damaged. This needs no YAML."""

import re
from typing import NamedTuple

KEY_LINE = re.compile(
    r"""["']?([A-Za-z_$][A-Za-z0-9_.-]*|\w{1,8})["']?[ \t]*:(?=\s|$)"""
    r"|(?i:(name|description|version|license|author))[ \t]*[:：]"
)
_OPENING = re.compile(r"-{3,}[ \t]*\n")
_CLOSING = re.compile(r"\n(?:(?:-{3,}|\.\.\.)[ \t]*(?:\n|\Z)|---[ \t]*(?=#))")
_OWN_KEY = re.compile(r"""(?im)^[ \t]*["']?(?:name|description)["']?[ \t]*[:：]""")
# The rest serve damaged files only, so are compiled on first use.
_DESCRIPTION = r"""(?im)^[ \t]*["']?description["']?[ \t]*[:：]"""
_MANGLED_FENCE = r" {0,3}(?:\\?-{2,}|[\u2013\u2014]+-*|\*{3,})"  # as editors and formatters rewrite ---
_LOOSE_OPENING = rf"{_MANGLED_FENCE}[^\S\n]*(?:(?:ya?ml|#.*)?\n|(?=name:|description:))"
_BREAK = rf"\n(?:(?P<fence>{_MANGLED_FENCE}[^\S\n]*$|---|```)|[ \t]*\n(?=\S)|(?=#{{1,6}} ))"
_INVISIBLE = "(?:[\\s\ufeff\u200b]|\xef\xbb\xbf)*+"  # the last is a byte order mark that was saved again as text
_NO_OPENING = "the header has no opening ---"
_NO_CLOSING = "the header has no closing ---"
_LATE_OPENING = "the header does not start with a plain --- on the file's first line"
_MAX_PREAMBLE_LINES = 8
_MAX_COMMENT = 8192
MAX_SEARCHED = 96 * 1024  # characters: room for a preamble and the largest header that is read


class Parts(NamedTuple):
    header: str | None
    body: str
    repair: str = ""


def split(text: str) -> Parts:
    """Split decoded text into header and body, saying what was out of place."""
    parts = _split(text[:MAX_SEARCHED])
    return parts._replace(body=parts.body + text[MAX_SEARCHED:]) if len(text) > MAX_SEARCHED else parts


def _split(text: str) -> Parts:
    opening = _OPENING.match(text)
    if not opening:
        return _misplaced(text, _MAX_PREAMBLE_LINES) or Parts(None, text)
    parts = _split_at(text, opening.end())
    header = parts.header or ""
    if _OWN_KEY.search(header):
        return parts
    if second := _misplaced(parts.body, 0):  # a tool put its own header, or an empty one, above the author's
        return second._replace(repair="the header follows another")
    # Two rules around a paragraph are no header.
    is_prose = re.match(r"\s*#+ .*\n\n", header) or not (":" in header or header.startswith(("[", "{")))
    return Parts(None, text) if is_prose and not text.startswith("---\n---") else parts


def _split_at(text: str, start: int) -> Parts:
    """Split text whose header begins at `start`."""
    closing = _CLOSING.search(text, max(start - 1, 0))
    if not closing:
        end = _end_of_keys(text, start, len(text), is_closed=False)
        return Parts(text[start:end], text[end:], _NO_CLOSING)
    end = max(closing.start(), start)
    header, body = text[start:end], text[closing.end() :]
    if "\n\n" in header:  # where the closing fence was forgotten, the next --- is a rule somewhere in the body
        early = _end_of_keys(text, start, end, is_closed=True)
        if early < end and _is_body(text[start:early], text[early:end], closing[0]):
            return Parts(text[start:early], text[early:], _NO_CLOSING)
    if body and not closing[0].endswith("\n"):
        return Parts(header, body, "text follows the closing --- on its line")
    return Parts(header, body)


def _end_of_keys(text: str, position: int, end: int, *, is_closed: bool) -> int:
    """The first damaged fence, or heading or paragraph that is neither a key nor a comment on one."""
    breaks, comments = re.compile(_BREAK, re.MULTILINE), re.compile(r"(?:#.*\n)*+")
    while gap := breaks.search(text, position, end):
        position = _end_of(comments, text, gap.end())
        if is_closed and gap[0].startswith("\n ") and gap["fence"]:
            continue  # a rule inside a value of several lines
        if gap["fence"] or not KEY_LINE.match(text, position):
            return gap.start()
    return end


def _is_body(keys: str, rest: str, closing: str) -> bool:
    """Whether `rest`, which lies between the plain keys and the next fence, is no part of the header."""
    if _OWN_KEY.search(rest) and not re.search(_DESCRIPTION, keys):
        return False
    touches_fence = closing == "\n---\n" and not rest.endswith("\n")
    if touches_fence and "\n#" not in rest and "\n---" not in rest:
        return False  # a rule would have a blank line above it, so these are a description's paragraphs
    lines = [line for line in rest.split("\n") if line[:1] not in ("", " ", "\t", "#", "-")]
    if not lines or lines[-1].endswith(('"', "'")):  # comments and lists, or the rest of a quoted value
        return False
    has_keys = KEY_LINE.match(lines[0]) or KEY_LINE.match(lines[-1])
    ends_quoted_value = lines[0].endswith(('"', "'"))
    return "\n```" in rest or not (has_keys or ends_quoted_value)


def _misplaced(text: str, most_lines: int) -> Parts | None:
    """A header that lacks a proper opening fence on the first line. It must show by its keys that it is one."""
    start = _end_of(re.compile(_INVISIBLE), text, 0)
    opening_lines = re.split(r"\n\n|\n---", text[start : start + _MAX_COMMENT], maxsplit=1)[0]
    is_bare = KEY_LINE.match(opening_lines) and _OWN_KEY.search(opening_lines)
    after = start if is_bare else _after_preamble(text, start, most_lines)
    if after is None:
        return None
    parts = _split_at(text, after)
    header = parts.header or ""
    lines = (line.strip() for line in header.split("\n"))
    first = next((line for line in lines if line and not line.startswith("#")), "")
    has_name = re.search(r"(?m)^[ \t]*name:", header)  # in lower case: "Name: Ada" alone is more likely prose
    if KEY_LINE.match(first) and (has_name or re.search(_DESCRIPTION, header)):
        return parts._replace(repair=_NO_OPENING if is_bare else _LATE_OPENING)
    return None


def _after_preamble(text: str, position: int, most_lines: int) -> int | None:
    """The end of an opening fence that follows comments, a title, a few lines, or a fence around the whole file."""
    lines, opening = 0, re.compile(_LOOSE_OPENING)
    while lines <= most_lines and position < min(len(text), 2 * _MAX_COMMENT):
        if found := opening.match(text, position):
            return found.end()
        next_line = text.find("\n", position) + 1 or len(text)
        line = text[position:next_line]
        if line.startswith("<!--") and (end := text.find("-->", position, position + _MAX_COMMENT)) > 0:
            next_line = end + len("-->")
        elif re.match(" {0,3}(```|~~~)", line):
            if lines:
                return None  # a sample in a code block
            if most_lines and text.startswith(("name:", "description:"), next_line):
                return next_line
            lines += 1
        elif line.strip():
            lines += 1
        position = next_line
    return None


def _end_of(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position
