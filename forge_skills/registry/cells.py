"""Escaping text for a Markdown table cell, no more than it takes to stay text."""

import re

_SPECIAL = re.compile(r"[\\<&`*_~|\]]")
_CODE_SPAN = re.compile(r"((?<!`)`(?! )[^`]+(?<! )`(?!`))")
_ALWAYS = re.compile(r"\\(?=[!-/:-@\[-`{-~]|\Z)|<(?=[^\s\d=-]|[^\s<>]*@)|&(?=#?\w+;)|(?<=\])\(|`")
# A mark matters only if one that can open emphasis is followed by one that can close it.
_PAIRS = (
    ("*", re.compile(r"\*(?=[^\s*])"), re.compile(r"(?<=[^\s*])\*"), re.compile(r"\*")),
    ("_", re.compile(r"(?<!\w)_+(?=[^\s_])"), re.compile(r"(?<=[^\s_])_+(?!\w)"), re.compile("_")),
    ("~", re.compile(r"~(?=[^\s~])"), re.compile(r"(?<=[^\s~])~"), re.compile("~")),
)


def cell(text: str) -> str:
    """Escape one line of text. Simple code spans stay code spans."""
    if not _SPECIAL.search(text):
        return text
    parts = _CODE_SPAN.split(text) if "`" in text else [text]
    if any("`" in part for part in parts[::2]):  # a stray backtick could pair up with a span's
        parts = [text]
    outside = "`".join(parts[::2])
    escapes = [_ALWAYS]
    for mark, opener, closer, each in _PAIRS:
        if outside.count(mark) > 1 and (opened := opener.search(outside)) and closer.search(outside, opened.end()):
            escapes.append(each)
    for escape in escapes:
        parts[::2] = [escape.sub(r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts).replace("|", "\\|")
