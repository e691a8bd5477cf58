"""Reading one file as a skill. This loads the YAML library, so import it only when a file must be read."""

import re
import tomllib
from typing import Any

from ..checksums import content_hash
from ..text import clean, decode, one_line
from .header import Header, OverLimit, read_header
from .model import Skill
from .record import SkillFile

# One line that is a path: without spaces, or else starting with ../ or ending in .md.
_LINK_STUB = r"(?i)(?:(?=[\x21-\x7e]*$|[./])[^\s#]*[/\\]\S*|\.\.[/\\].*|[^\s#]*[/\\].*\.md|\S+\.md)\n?"
_PLACEHOLDERS = ("CLAUDE_SKILL_DIR", "CLAUDE_PROJECT_DIR", "CLAUDE_PLUGIN_ROOT")
_MAX_TRIGGERS = 100
_NULLS = ("~", "null", "Null", "NULL")


def read_skill_file(data: bytes) -> SkillFile:
    """Read any bytes as Markdown with an optional header. If they cannot be a skill, the result has a `fault`."""
    text = decode(data)
    try:
        header = read_header(text)
    except OverLimit as error:
        return SkillFile(fault=str(error), fix="Move the bulk of the header into the body.", is_over_limit=True)
    if header is None and (refusal := _not_markdown(data, text)):
        return refusal
    fields, repairs = header or Header({}, {})
    description = text_of(fields.get("description"))
    if not description and "yaml" in repairs:
        fault = "the header is not valid YAML and has no description"
        return SkillFile(fault=fault, fix="Give it `name:` and `description:` lines.")
    digest = content_hash(data)
    details: dict[str, Any] = {"line_count": text.count("\n") + (not text.endswith("\n")), "digest": digest}
    if "${CLAUDE_" in text:
        details["placeholders"] = tuple(name for name in _PLACEHOLDERS if f"${{{name}}}" in text)
    if fields.keys() - {"name", "description"}:
        details |= {key: value for key, value in _options(fields).items() if value != Skill._field_defaults[key]}
    name = fields.get("name")
    return SkillFile(
        name=one_line(text_of(name)) if isinstance(name, str) else "",
        description=description,
        details=details,
        has_header=header is not None,
        repairs=repairs,
        is_unicode="\ufffd" not in text or "\ufffd" in decode(data, "ignore"),  # an author may have typed it
        digest=digest,
    )


def read_toml_subagent(data: bytes) -> SkillFile:
    try:
        fields = tomllib.loads(decode(data))
    except (ValueError, RecursionError) as error:
        return SkillFile(fault=one_line(str(error)), fix="Make it valid TOML.")
    return SkillFile(one_line(text_of(fields.get("name"))), text_of(fields.get("description")), has_header=True)


def header_fields(data: bytes) -> dict[str, Any]:
    try:
        header = read_header(decode(data))
    except OverLimit:
        return {}
    return header.fields if header else {}


def is_switched_on(data: bytes, table: str, key: str) -> bool:
    flags = header_fields(f"---\n{decode(data).removeprefix('---')}\n---".encode()).get(table)
    return not isinstance(flags, dict) or _flag(flags.get(key), default=True)


def _not_markdown(data: bytes, text: str) -> SkillFile | None:
    if not text.strip():
        return SkillFile(fault="the file is empty", fix="Write the skill, or remove the file.")
    start = text[:1024]
    only_starts_like_utf16 = b"\0" in data[:2] and "\ufffd" in text
    if (
        only_starts_like_utf16
        or "\0" in text[:8000]
        or len(re.findall("[\x00-\x08\x0e-\x1a]", start)) * 20 > len(start)
    ):
        return SkillFile(fault="the file is binary, not text", fix="Save it as UTF-8 Markdown.")
    if len(text) < 1024 and re.fullmatch(_LINK_STUB, text):
        fix = "Check out with `git config core.symlinks true`, or copy the skill here."
        return SkillFile(fault="the file holds only a path, as git writes a link where links are off", fix=fix)
    if text.startswith("version https://git-lfs."):
        return SkillFile(fault="the file is a Git LFS pointer", fix="Run `git lfs pull`.")
    return None


def _options(fields: dict[str, Any]) -> dict[str, Any]:
    """By their names in Skill."""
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


def text_of(value: object) -> str:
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
