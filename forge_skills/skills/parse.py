"""Reading one file as a skill. This loads the YAML library, so import it only when a file must be read."""

import re
import sys
from typing import Any, NamedTuple

from forge_skills.cache import content_hash
from forge_skills.skills import fences
from forge_skills.skills.header import Header, OverLimit, corrected, parse_ordinary, read_header
from forge_skills.skills.model import Skill
from forge_skills.skills.record import SkillFile, header_size
from forge_skills.text import clean, decode, one_line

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
    fields = parse_ordinary(top)
    if fields is None:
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
