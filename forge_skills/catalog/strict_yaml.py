"""The strict read of a header: real YAML, within limits, with every scalar kept as text."""

from typing import Any

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

MAX_HEADER_BYTES = 64 * 1024
MAX_LEVELS = 50

_TOO_DEEP = f"the header is nested more than {MAX_LEVELS} levels deep"
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class OverLimit(Exception):
    """Reading this header could take unbounded time or memory."""


class _Handler(YAMLHandler):
    def split(self, text: str) -> tuple[str, str]:
        return text.removeprefix("---"), ""  # the fences were found already

    def load(self, fm: str, **kwargs: object) -> Any:
        _check_limits(fm)
        fields = yaml.load(fm, Loader=_Loader)
        if not isinstance(fields, dict | None):
            raise yaml.YAMLError("not a mapping")
        return fields


_HANDLER = _Handler()


def parse(header: str) -> dict[str, Any] | None:
    """Return a header's fields, or None if it is not a valid YAML mapping."""
    if len(header) * 4 > MAX_HEADER_BYTES and len(header.encode(errors="replace")) > MAX_HEADER_BYTES:
        raise OverLimit(f"the header is larger than {MAX_HEADER_BYTES // 1024} KiB")
    try:
        return frontmatter.parse(f"---\n{header}", handler=_HANDLER)[0]
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        if "nesting depth" in str(error):  # newer libyaml stops by itself, while looking ahead
            raise OverLimit(_TOO_DEEP) from error
        return None


def _check_limits(text: str) -> None:
    """Measure depth and alias expansion on the event stream: libyaml's recursive composer can overflow the stack."""
    if sum(map(text.count, "[{-?:")) <= MAX_LEVELS and not ("&" in text and "*" in text):
        return
    size = 0
    anchors: dict[str | None, int] = {}
    open_nodes: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, Loader=_Loader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_nodes.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_nodes.pop()
            anchors[anchor] = size - start
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) or 1
            size += anchors[event.anchor]
        elif isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, 0)
        if len(open_nodes) > MAX_LEVELS:
            raise OverLimit(_TOO_DEEP)
        if size > MAX_HEADER_BYTES:
            raise OverLimit(f"the header's aliases expand beyond {MAX_HEADER_BYTES // 1024} KiB")
