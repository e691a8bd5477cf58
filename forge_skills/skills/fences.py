"""Telling a Markdown file's header from its body, even if the fences are damaged. This needs no YAML."""

import re
from typing import NamedTuple

KEY = r"""["']?(?P<key>[A-Za-z_$][\w.-]*|\w{1,8})["']?[ \t]*(?::(?=\s|$)|(?<=[a-z])：|(?<=description):|(?<=name):)"""
MAX_HEADER = 64 * 1024  # characters

_FENCED = re.compile(r"-{3,}[ \t]*\n((?:.*\n)*?)-{3,}[ \t]*(?:\n|\Z)")
_DAMAGED = re.compile(
    rf"""
    (?:[\s\u200b]|(?s:<!--.*?-->))*+                        # blank lines and comments
    (?:```.*\n)?                                            # a code fence around the whole file
    (?:(?:(?!```).*\n){{0,8}}?\ *(?:\\?--|[–—])[-\w\ ]*+\n)??  # a title, and what is left of the opening fence
    (?:-{{3}}\ *)?(?:\#.*\n|\n)*+
    (?P<header>\ *{KEY}(?s:.*?))
    (?:\n\ {{0,3}}(?:\\?-{{3,}}|[–—]+$|```|\.\.\.$)|\n\n(?![\w-]+:\s|\s)|\Z)  # a fence, or the body's first line
    """,
    re.VERBOSE | re.MULTILINE,
)
_OWN_KEY = re.compile(r"""(?m)^[ \t"']*(?:name|(?i:description))["']? *[:：]""")


class Parts(NamedTuple):
    header: str | None
    body: str
    is_damaged: bool = False  # a fence is missing, mangled or out of place


def split(text: str) -> Parts:
    top = text[: 2 * MAX_HEADER]
    fenced = _FENCED.match(top)
    if fenced and not _is_prose(fenced[1]):
        return Parts(fenced[1], text[fenced.end() :])
    damaged = _DAMAGED.match(top)
    if damaged and _OWN_KEY.search(damaged["header"]):
        return Parts(damaged["header"], text[damaged.end() :], is_damaged=True)
    return Parts(None, text)


def _is_prose(fenced: str) -> bool:
    """Whether it has a paragraph and then a blank line, so that the --- below it is a rule in the body."""
    return fenced.endswith("\n\n") and bool(re.search(r"\n\n(?![\w -]+:|[\s#'\".-]).", fenced))
