"""Reading a header's YAML within limits, and mending it where the author's intent is clear."""

import json
import re
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from forge_skills.skills.fences import KEY_LINE
from forge_skills.skills.record import MAX_HEADER_BYTES
from forge_skills.text import clean

# The strict read of a header: real YAML, within limits, with every scalar kept as text.

MAX_LEVELS = 50

_TOO_DEEP = f"the header is nested more than {MAX_LEVELS} levels deep"
# A list used as a key is a TypeError, and an alias of nothing, or of what holds it, a KeyError.
_INVALID = (yaml.YAMLError, ValueError, OverflowError, TypeError, KeyError)
_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class OverLimit(Exception):
    """Reading this header could take unbounded time or memory."""


class _TextLoader(_Loader):  # type: ignore[misc, valid-type]
    """Keeps `name: 007` and `version: 1.10` as they are written. Nothing has a type, so no time goes on finding one."""

    _depth = 0

    def resolve(self, kind: object, value: object, implicit: object) -> str:
        return ""

    def descend_resolver(self, parent: object, index: object) -> None:
        """PyYAML calls this before each node, and has no limit of its own."""
        self._depth += 1
        if self._depth > MAX_LEVELS:
            raise OverLimit(_TOO_DEEP)

    def ascend_resolver(self) -> None:
        self._depth -= 1

    def construct_document(self, node: yaml.Node) -> Any:
        return _plain(node)


def _plain(node: yaml.Node) -> Any:
    kind = type(node)
    if kind is yaml.ScalarNode:
        return node.value
    if kind is yaml.SequenceNode:
        return list(map(_plain, node.value))
    return {_plain(key): _plain(value) for key, value in node.value}


class _TextHandler(YAMLHandler):
    FM_BOUNDARY = re.compile(r"(?m)---(?<!.---)-*\s*$")  # the library's, with a literal first for a quick search

    def load(self, fm: str, **kwargs: object) -> Any:
        return super().load(fm.rstrip(), Loader=_TextLoader)


_HANDLER = _TextHandler()


def _is_small(header: str) -> bool:
    """Whether a header is sure to be within the limit on size, which python-frontmatter does not have."""
    may_have_aliases = "&" in header and "*" in header
    return len(header) * 4 <= MAX_HEADER_BYTES and not may_have_aliases


def parse_ordinary(top: str) -> dict[str, Any] | None:
    """The fields that python-frontmatter reads from a header with both its fences, or None if it is not ordinary."""
    if not _is_small(top) or "\ndescription:" not in top or "\n..." in top:  # dots also close a header
        return None
    try:
        fields, rest = frontmatter.parse(top, handler=_HANDLER)
    except (*_INVALID, OverLimit):
        return None
    return fields if "description" in fields and not rest else None


def parse_fields(header: str) -> dict[str, Any] | None:
    """Return a header's fields, or None if it is not a valid YAML mapping."""
    if len(header) * 4 > MAX_HEADER_BYTES and len(header.encode(errors="replace")) > MAX_HEADER_BYTES:
        raise OverLimit(f"the header is larger than {MAX_HEADER_BYTES // 1024} KiB")
    try:
        fields = _build(header.rstrip()) or {}
    except _INVALID as error:
        if "nesting depth" in str(error):  # newer libyaml stops by itself, while looking ahead
            raise OverLimit(_TOO_DEEP) from error
        return None
    return fields if isinstance(fields, dict) else None


def _build(text: str) -> Any:
    """Text, lists and dicts, straight from the parser's events.

    PyYAML's own way has no limits, and can overflow the stack on a deep header.
    """
    items: list[Any] = []  # of the collection being read; a mapping's keys and values, alternating
    outer: list[tuple[list[Any], str | None, int]] = []
    anchors: dict[str | None, tuple[Any, int]] = {}
    size = 0  # with every alias expanded
    event: Any
    for event in iter(_Loader(text).get_event, None):
        kind = type(event)
        if kind is yaml.ScalarEvent:
            items.append(event.value)
            size += len(event.value) or 1
            if event.anchor:
                anchors[event.anchor] = event.value, len(event.value) or 1
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            outer.append((items, event.anchor, size))
            items, size = [], size + 1
            if len(outer) > MAX_LEVELS:
                raise OverLimit(_TOO_DEEP)
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            value = items if kind is yaml.SequenceEndEvent else dict(zip(items[::2], items[1::2], strict=True))
            items, anchor, start = outer.pop()
            items.append(value)
            anchors[anchor] = value, size - start
        elif kind is yaml.AliasEvent:
            items.append(anchors[event.anchor][0])
            size += anchors[event.anchor][1]
            if size > MAX_HEADER_BYTES:
                raise OverLimit(f"the header's aliases expand beyond {MAX_HEADER_BYTES // 1024} KiB")
    (document,) = items or [None]
    return document


# Mending the headers that YAML rejects or misreads, key by key, where the author's intent is clear.

_BLOCK_SCALAR = r"[|>][+\-\d]{0,2}(?:[ \t]+#.*)?$"
_COMMENT = r"(?<=[.!?])[ \t]+# .*|(?<=\S)[ \t]{2,}# .*"
_DRIVE_PATH = r"\b[A-Z]:\\[a-zNLP][a-z]"  # such as C:\temp, in which YAML sees a tab
_SURROGATE_PAIR = r"(?i)(?<!\\)\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}"
_DELIBERATE_YAML = r"['|>*]|!!|!\S*(?:\s+[\"'|>]|$)"  # a quote, a block, an alias or a tag
_NOT_A_VALUE = ("#", "<!--", "<<<<<<<", "=======", ">>>>>>>")
_MAX_MENDED_LINES = 1000
_SENTENCES = ("description", "when-to-use", "argument-hint")


class Header(NamedTuple):
    fields: dict[str, Any]  # keys are lower case, with hyphens for underscores
    repairs: dict[str, str]  # by fault; "colon" and "yaml" mean that the header is not valid YAML
    length: int = 0  # in characters, of one that is not ordinary


def read_header(text: str) -> Header:
    """Raises OverLimit."""
    parsed = parse_fields(text)
    if parsed is None:
        return _recover(text)
    header = corrected(parsed, text)
    if "description" not in header.fields and any(re.match("description[:：]", key) for key in header.fields):
        return _recover(text)  # with no space after it, the colon became part of a longer key
    return header


def corrected(parsed: dict[str, Any], text: str) -> Header:
    """The fields that YAML read from `text`, with keys normalised and misread sentences restored."""
    fields = {_normal(key): value for key, value in parsed.items()}
    repairs = {}
    for key in "name", "description":
        if key in parsed:
            fields[key] = parsed[key]
        elif key in fields:
            repairs["case"] = "the keys name and description should be lower case"
    has_marks = " #" in text or ": &" in text or ": !" in text or ":\\" in text
    entries: dict[str, list[str]] = {}  # found only when needed
    for key in _SENTENCES:
        value = fields.get(key)
        if value is None or (isinstance(value, str) and not has_marks):
            continue
        entries = entries or _entries(text, is_valid=True)
        lines = entries.get(key, [""])
        if _may_be_misread(lines, value, text):
            fields[key] = _as_written(lines)
            if key == "description" and fields[key].split() != str(value).split():
                repairs["cut"] = "YAML does not read the description as it is written"
    return Header(fields, repairs)


def _may_be_misread(lines: list[str], value: object, text: str) -> bool:
    """Without any error, YAML ends a sentence at " #", takes "[file]" for a list and drops a first word "!this"."""
    first = lines[0] or (_first(lines) if isinstance(value, str) else "")
    if first.startswith('"'):
        return bool(re.search(_DRIVE_PATH, " ".join(lines)))
    if first.startswith("&"):
        alias = "*" + first.split()[0].removeprefix("&")
        is_anchor = alias in text or re.match(r"\S+\s+[\"'|>]", first)
        return not is_anchor
    if first.startswith("#"):
        return not value and first[1:2].isdigit()  # "#1 in tests" is no comment
    return bool(first) and not re.match(_DELIBERATE_YAML, first)


def _recover(text: str) -> Header:
    if text.count("\n") > _MAX_MENDED_LINES:  # each may need a parser of its own
        raise OverLimit(f"the header is not valid YAML and has over {_MAX_MENDED_LINES:,} lines")
    text = clean(text).replace("\t", "  ").replace("\xa0", " ")
    text = re.sub(_SURROGATE_PAIR, lambda found: json.loads(f'"{found[0]}"'), text)  # JSON's way, which YAML lacks
    if text.lstrip().startswith("{") and (whole := parse_fields(text)):
        return Header(corrected(whole, "").fields, {"yaml": "the header is not valid YAML"})
    fields: dict[str, Any] = {}
    broken = {}
    for key, lines in _entries(text).items():
        parsed = _value(lines)
        if parsed is None:
            broken[key] = _first(lines) if key in _SENTENCES else lines[0]
            if key not in _SENTENCES and not lines[0]:  # a list or a table with some bad lines
                parsed = _value([_quoted_if_bad(line) for line in lines])
        is_text = parsed is None or (key in _SENTENCES and _may_be_misread(lines, parsed, text))
        fields[key] = _as_written(lines) if is_text else parsed
    if broken and all(": " in f"{line} " and line[0].isalnum() for line in broken.values()):
        return Header(fields, {"colon": f"an unquoted colon in {', '.join(broken)} makes the YAML invalid"})
    return Header(fields, {"yaml": "the header is not valid YAML" + (f" at {', '.join(broken)}" if broken else "")})


def _value(lines: list[str]) -> object:
    """One key's value as YAML reads it, or None."""
    parsed = parse_fields("key: " + "\n".join(lines) + "\n")
    return parsed["key"] if parsed and len(parsed) == 1 else None


def _quoted_if_bad(line: str) -> str:
    found = re.match(r"( *(?:- +)?(?:[\w-]+: +)?)(.*)", line)
    if not found or re.fullmatch(r"[\w-]*:?\s*", found[2]) or _value([found[2]]) is not None:
        return line
    return found[1] + json.dumps(_as_written([found[2]]), ensure_ascii=False)


def _first(lines: list[str]) -> str:
    return next(filter(None, map(str.strip, lines)), "")


@lru_cache
def _normal(key: object) -> str:
    return str(key).lower().replace("_", "-")


def _entries(text: str, *, is_valid: bool = False) -> dict[str, list[str]]:
    """Each top-level key's lines, starting with what follows its colon."""
    entries: dict[str, list[str]] = {}
    lines: list[str] = []
    key, margin = "", 0
    for line in text.split("\n"):
        indent = len(line) - len(line.lstrip(" "))
        # Nothing nests under a name that has its value, so a key there was indented by mistake.
        may_be_key = indent <= margin or not entries or (key == "name" and lines[0][:1].isalnum())
        if may_be_key and (found := KEY_LINE.match(line, indent)):
            key, margin = _normal(found[1] or found[2]), indent
            lines = entries[key] = [line[found.end() :].strip()]
        elif is_valid and indent <= margin and re.match(r"[^#-].*:(?: |$)", line[indent:]):
            key, lines = "", [""]  # YAML takes any words for a key
        elif line.startswith("# ") and key in _SENTENCES and lines[0][:1].isalnum():
            key, lines = "", [""]  # a comment, or the body's title, ends the sentence
        elif indent > margin or (not line.startswith(_NOT_A_VALUE, indent) and _runs_on(key, lines, line)):
            lines.append(line)
    return entries


def _runs_on(key: str, lines: list[str], line: str) -> bool:
    """Whether an unindented line belongs to the key above. A stray one must not spoil a name or a flag."""
    return key in _SENTENCES or not line or not lines or not lines[0][:1].isalnum()


def _as_written(lines: list[str]) -> str:
    """The text that the author meant by a value that YAML rejects or misreads."""
    if re.match(_BLOCK_SCALAR, lines[0]):
        return "\n".join(line.strip() for line in lines[1:]).strip()
    kept = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("# ")]
    if kept and (inside := _inside_quotes(" ".join(kept))) is not None:
        return inside
    return re.sub(r"^[|>][+-]? ", "", " ".join(re.sub(_COMMENT, "", line) for line in kept))


def _inside_quotes(text: str) -> str | None:
    """What is between the quotes that wrap a value, or None if its quotes are a part of the sentence."""
    quote = text[0]
    if quote not in "\"'":
        return None
    if text.count(quote) == 1:
        return text[1:]
    inside, _, after = text[1:].rpartition(quote)
    if not re.fullmatch(r",?|\s+# .*", after):  # only a comma or a comment may follow
        return None
    closes_first_phrase = re.match(rf"[^{quote}]*[^\s\\{quote}]{quote}[\s,]", inside)
    opens_last_phrase = inside.rpartition(quote)[0].endswith(" ")
    if closes_first_phrase and opens_last_phrase:  # as in "this" or "that"
        return None
    inside = inside.replace("\\'", "'")
    return _unescaped(inside) if quote == '"' else inside.replace("''", "'")


def _unescaped(text: str) -> str:
    if not re.search(_DRIVE_PATH, text):
        quotes_escaped = re.sub(r'(\\.)|"', lambda found: found[1] or '\\"', text)
        with suppress(ValueError):
            return str(json.loads(f'"{quotes_escaped}"'))
    return text.replace('\\"', '"')  # the backslashes are the author's, as in a Windows path
