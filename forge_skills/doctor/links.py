"""A Markdown file's relative links, and where they lead."""

import os
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import unquote

from markdown_it import MarkdownIt

_MAX_CHARACTERS = 2**20
_MAX_MARKS = 20_000  # the parser's time goes on these, and on little else
_MARKS = "[<`\n"
_MAY_HAVE_LINKS = re.compile(r"\][(:]\s*+(?!https?:|#)")  # parsing is slow, and most skills have none
_NOT_RELATIVE = re.compile(r"(?i)[a-z][a-z0-9+.-]*:|[/\\~#?]|www\.|[\w.@+-]+\.(com|org|net|io|dev|ai|edu|gov)(/|$)")
_PLACEHOLDER = re.compile(
    r"[{}<>$*|]|^\[|\.\.\.|…|%s|%\w+%[/\\]"  # a template's marks
    r"|(^|/)path(/to/|\.md$)|YYYY|NNN|XXX"  # stand-in words
    r"|^[\w -]*$"  # a word alone, such as URL
)


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        return url  # as written, not percent-encoded


_PARSER = _Parser("commonmark").disable(["emphasis", "entity"])


class Link(NamedTuple):
    target: str  # as written, less its anchor and query
    line: int  # where its paragraph starts


def is_too_much(text: str) -> bool:
    """Whether finding its links could take seconds."""
    is_large = len(text) > _MAX_CHARACTERS or sum(map(text.count, _MARKS)) > _MAX_MARKS
    return is_large and bool(_MAY_HAVE_LINKS.search(text))


def relative_links(text: str) -> Iterator[Link]:
    """Links and images, each once, outside code and comments. A placeholder such as `{file}` or `URL` is none."""
    if not _MAY_HAVE_LINKS.search(text):
        return
    seen = set()
    for block in _PARSER.parse(text):
        for token in block.children or ():
            written = str(token.attrs.get("href") or token.attrs.get("src") or "")
            target = re.sub(r"[#?].*|:\d+(-\d+)?$", "", written)
            if target in seen or _NOT_RELATIVE.match(target) or _PLACEHOLDER.search(unquote(target)):
                continue
            seen.add(target)
            yield Link(target, (block.map or [0])[0] + 1)


def leads_somewhere(target: str, bases: Iterable[str]) -> bool:
    return any(os.path.exists(os.path.join(base, path)) for base in bases for path in (target, unquote(target)))
