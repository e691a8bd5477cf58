"""Reading one file as a skill. This loads the YAML library, so import it only when a file must be read."""

import json
import re
import sys
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import frontmatter
import yaml
from frontmatter.default_handlers import YAMLHandler

from forge_skills.core.cache import content_hash
from forge_skills.core.model import Skill
from forge_skills.core.text import clean, decode, one_line
from forge_skills.skillfile import fences
from forge_skills.skillfile.fences import KEY_LINE
from forge_skills.skillfile.record import MAX_HEADER_BYTES, SkillFile, header_size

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


def parse(header: str) -> dict[str, Any] | None:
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
    parsed = parse(text)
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
    if text.lstrip().startswith("{") and (whole := parse(text)):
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
    parsed = parse("key: " + "\n".join(lines) + "\n")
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


_CONTROLS = re.compile("[\x00-\x08\x0e-\x1a\x1c-\x1f]")
# One line that is a path: without spaces, or else starting with ../ or ending in .md.
_LINK_STUB = r"(?i)(?:(?=[\x21-\x7e]*$|[./])[^\s#]*[/\\]\S*|\.\.[/\\].*|[^\s#]*[/\\].*\.md|\S+\.md)\n?"
_OPTIONAL_KEYS = frozenset(
    {"skill-type", "when-to-use", "paths", "mcp-requirements", "required-sub-skills", "argument-hint"}
    | {"user-invocable", "disable-model-invocation", "internal", "globs", "triggers", "trigger"}
)
_PLACEHOLDERS = ("CLAUDE_SKILL_DIR", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")
_MAX_TRIGGERS = 100
_NULLS = ("~", "null", "Null", "NULL")


class MalformedSkill(Exception):
    def __init__(self, fault: str, fix: str, *, is_over_limit: bool = False) -> None:
        super().__init__(fault, fix)
        self.fault, self.fix, self.is_over_limit = fault, fix, is_over_limit


class Document(NamedTuple):
    fields: dict[str, Any] | None  # None without a header
    repairs: dict[str, str]
    text: str  # the whole file
    header_length: int = 0  # as in Header


def parse_document(data: bytes) -> Document:
    """Read any bytes as Markdown with an optional header, or raise MalformedSkill."""
    text = decode(data)
    header = _ordinary_header(text) or _other_header(text)
    if header is None:
        _require_markdown(data, text)
        return Document(None, {}, text)
    return Document(header.fields, header.repairs, text, header.length)


def _ordinary_header(text: str) -> Header | None:
    """The header as python-frontmatter reads it, or None where it finds none or may have taken the wrong lines."""
    end = text.find("\n---\n", 0, fences.MAX_SEARCHED)
    if end < 0 or not text.startswith("---\n"):
        return None
    top = text[: end + len("\n---")]  # the library would scan and copy the whole body, several times
    if not _is_small(top) or "\ndescription:" not in top or "\n..." in top:  # dots also close a header
        return None
    try:
        fields, rest = frontmatter.parse(top, handler=_HANDLER)
    except (*_INVALID, OverLimit):
        return None
    if "description" not in fields or rest:
        return None
    if "\n\n" in top and fences.split(text).repair:  # it took a rule in the body for the closing fence
        return None
    return corrected(fields, text[len("---\n") : end])


def _other_header(text: str) -> Header | None:
    """One that is damaged, or must be held to the limits."""
    parts = fences.split(text)
    if parts.header is None:
        return None
    try:
        header = read_header(parts.header)
    except OverLimit as error:
        raise MalformedSkill(str(error), "Move the bulk of the header into the body.", is_over_limit=True) from error
    is_invalid = "colon" in header.repairs or "yaml" in header.repairs
    if is_invalid and not text_of(header.fields.get("description")):
        fix = "Give it `name:` and `description:` lines."
        raise MalformedSkill("the header is not valid YAML and has no description", fix)
    repairs = {"fence": parts.repair, **header.repairs} if parts.repair else header.repairs
    return Header(header.fields, repairs, len(parts.header))


def _require_markdown(data: bytes, text: str) -> None:
    if not text or text.isspace():
        raise MalformedSkill("the file is empty", "Write the skill, or remove the file.")
    start = text[:1024]
    only_starts_like_utf16 = b"\0" in data[:2] and "\ufffd" in text
    if only_starts_like_utf16 or "\0" in text[:8000] or len(_CONTROLS.findall(start)) * 20 > len(start):
        raise MalformedSkill("the file is binary, not text", "Save it as UTF-8 Markdown.")
    if len(text) < 1024 and re.fullmatch(_LINK_STUB, text):
        fix = "Check out with `git config core.symlinks true`, or copy the skill here."
        raise MalformedSkill("the file holds only a path, as git writes a link where links are off", fix)
    if text.startswith("version https://git-lfs."):
        raise MalformedSkill("the file is a Git LFS pointer", "Run `git lfs pull`.")


def skill_file(data: bytes, document: Document, digest: str = "") -> SkillFile:
    """`digest` saves hashing the bytes again."""
    digest = digest or content_hash(data)
    fields, text = document.fields or {}, document.text
    details: dict[str, Any] = {"line_count": text.count("\n") + (not text.endswith("\n")), "digest": digest}
    if "$" in text and "${CLAUDE_" in text:  # a search for one character is far quicker
        details["placeholders"] = tuple(name for name in _PLACEHOLDERS if f"${{{name}}}" in text)
    metadata = fields.get("metadata")
    # Most skills have none of these keys, and then need neither the work nor the room in the cache.
    if not _OPTIONAL_KEYS.isdisjoint(fields) or (
        isinstance(metadata, dict) and not _OPTIONAL_KEYS.isdisjoint(metadata)
    ):
        details |= {key: value for key, value in _options(fields).items() if value != Skill._field_defaults[key]}
    name = one_line(text_of(fields["name"])) if isinstance(fields.get("name"), str) else ""
    description = text_of(fields.get("description"))
    header_bytes = 0
    if document.fields is not None:
        header_bytes = max(header_size(data), document.header_length, _room_for(name, description, *details.values()))
    return SkillFile(
        name=name,
        description=description,
        details=details,
        has_header=document.fields is not None,
        repairs=document.repairs,
        is_unicode="\ufffd" not in text or _is_unicode(data),  # an author may also have typed that character
        digest=digest,
        header_bytes=header_bytes,
    )


def _room_for(*values: object) -> int:
    """Aliases, long lists and wide characters take more room in memory than in the file."""
    kept = 0
    for value in values:
        if isinstance(value, str):
            kept += sys.getsizeof(value)
        elif isinstance(value, tuple):
            kept += sum(map(sys.getsizeof, value))
    return kept


def _options(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of Skill that `_OPTIONAL_KEYS` decide."""
    needs = _field(fields, "mcp-requirements")
    if not isinstance(needs, dict):
        needs = {"required": needs}
    return {
        "type": one_line(text_of(_field(fields, "skill-type"))).upper() or "FLEXIBLE",
        "when_to_use": text_of(fields.get("when-to-use")),
        "paths": names_of(fields.get("paths")) or names_of(fields.get("globs")),  # Cursor's older name for it
        "triggers": names_of(_field(fields, "triggers") or _field(fields, "trigger"))[:_MAX_TRIGGERS],
        "required_mcp": names_of(needs.get("required")),
        "recommended_mcp": names_of(needs.get("recommended")),
        "required_sub_skills": names_of(_field(fields, "required-sub-skills")),
        "argument_hint": one_line(text_of(fields.get("argument-hint"))),
        "user_invocable": _flag(fields.get("user-invocable"), default=True),
        "model_invocable": not _flag(fields.get("disable-model-invocation"), default=False),
        "internal": _flag(_field(fields, "internal"), default=False),
    }


def _is_unicode(data: bytes) -> bool:
    try:
        decode(data, "strict")
    except UnicodeDecodeError:
        return False
    return True


def is_switched_on(data: bytes, table: str, key: str) -> bool:
    """Read a flag, which is on by default, from a table in a YAML file."""
    try:
        flags = read_header(decode(data)).fields.get(table)
    except OverLimit:
        return True
    return not isinstance(flags, dict) or _flag(flags.get(key), default=True)


def text_of(value: object) -> str:
    """Any YAML value as safe text."""
    if not value:
        return ""
    if isinstance(value, str):
        return "" if value in _NULLS else clean(value).strip()
    if isinstance(value, dict):
        return " ".join(f"{text_of(key)}: {text_of(item)}" for key, item in value.items())
    return " ".join(map(text_of, value)) if isinstance(value, list) else ""


def _field(fields: dict[str, Any], key: str) -> object:
    """A key that the Agent Skills spec does not have, and so may be found under `metadata`."""
    metadata = fields.get("metadata")
    return fields.get(key, metadata.get(key) if isinstance(metadata, dict) else None)


def _flag(value: object, *, default: bool) -> bool:
    if not isinstance(value, str):
        return default
    if default:
        return value.lower() not in ("false", "no", "off", "0")
    return value.lower() in ("true", "yes", "on", "1")


def names_of(value: object) -> tuple[str, ...]:
    """A list written as a YAML list, as mappings with a `name`, or on one line with commas."""
    if not value:
        return ()
    if isinstance(value, str):
        items = re.findall(r"(?:\{[^{}]*\}|[^,\n])+", re.sub(r"(?s)^\[(.*)\]$", r"\1", value.strip()))
        value = [item.strip().removeprefix("- ").strip("\"'") for item in items]
    elif isinstance(value, dict):
        value = [value] if "name" in value else list(value)
    assert isinstance(value, list)
    names = (item.get("name", next(iter(item), "")) if isinstance(item, dict) else item for item in value)
    return tuple(dict.fromkeys(filter(None, (one_line(text_of(name)) for name in names))))
