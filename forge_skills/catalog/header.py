"""Reading a header's fields: as YAML where it is YAML, and key by key where only the intent is clear."""

import json
import re
import textwrap
from typing import Any, NamedTuple

from forge_skills.catalog import strict_yaml
from forge_skills.catalog.fences import KEY_LINE
from forge_skills.core.text import clean

_BLOCK_SCALAR = re.compile(r"[|>][+\-\d]{0,2}(?:[ \t]+#.*)?$")
_COMMENT = re.compile(r"(?<=[.!?])[ \t]+# .*|(?<=\S)[ \t]{2,}# .*")
_SENTENCES = ("description", "when-to-use", "argument-hint")


class Header(NamedTuple):
    fields: dict[str, Any]  # keys are lower case, with hyphens for underscores
    repairs: dict[str, str]  # by fault; "colon" and "yaml" mean that the header is not valid YAML


def read_header(text: str) -> Header:
    """Raises strict_yaml.OverLimit."""
    parsed = strict_yaml.parse(text)
    if parsed is None:
        return _recover(text)
    fields = {_normal(key): value for key, value in parsed.items()}
    fields.update((key, parsed[key]) for key in ("name", "description") if key in parsed)
    repairs = {}
    if any(key in fields and key not in parsed for key in ("name", "description")):
        repairs["case"] = "the keys name and description should be lower case"
    for key in _SENTENCES:
        value = fields.get(key, "")
        # YAML ends a sentence at " #", and takes "[file]" for a list, without any error.
        if key in fields and (not isinstance(value, str) or " #" in text):
            lines = _entries(text).get(key, [""])
            if lines[0] and lines[0][0] not in "\"'|>&*!#" and (written := _as_written(lines)) != value:
                fields[key] = written
                if key == "description" and written.split() != str(value).split():
                    repairs["cut"] = "YAML does not read the unquoted description as the whole text"
    return Header(fields, repairs)


def _recover(text: str) -> Header:
    fields: dict[str, Any] = {}
    broken = {}
    for key, lines in _entries(textwrap.dedent(clean(text).replace("\t", "  ").replace("\xa0", " "))).items():
        parsed = strict_yaml.parse("key: " + "\n".join(lines) + "\n")
        is_plain = key in _SENTENCES and lines[0][:1] not in ("", '"', "'", "|", ">")
        if parsed is None or len(parsed) > 1:
            broken[key] = lines[0]
            fields[key] = _as_written(lines)
        else:
            fields[key] = _as_written(lines) if is_plain else parsed["key"]
    if broken and all(": " in f"{line} " and line[0].isalnum() for line in broken.values()):
        return Header(fields, {"colon": f"an unquoted colon in {', '.join(broken)} makes the YAML invalid"})
    return Header(fields, {"yaml": "the header is not valid YAML" + (f" at {', '.join(broken)}" if broken else "")})


def _normal(key: object) -> str:
    return str(key).lower().replace("_", "-")


def _entries(text: str) -> dict[str, list[str]]:
    """Each top-level key's lines, starting with what follows its colon."""
    entries: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in text.split("\n"):
        if found := KEY_LINE.match(line):
            lines = entries[_normal(found[1] or found[2])] = [line[found.end() :].strip()]
        elif not line.startswith("#"):
            lines.append(line)
    return entries


def _as_written(lines: list[str]) -> str:
    """The text that the author meant by a value that YAML rejects or misreads."""
    if _BLOCK_SCALAR.match(lines[0]):
        return "\n".join(line.strip() for line in lines[1:]).strip()
    kept = [line.strip() for line in lines if line.strip() and not line.lstrip().startswith("# ")]
    text = re.sub(r"^[|>][+-]? ", "", " ".join(_COMMENT.sub("", line) for line in kept))
    quote = text[:1]
    if quote not in ('"', "'"):
        return text
    if len(text) > 1 and text.endswith(quote):
        return _unescaped(text[1:-1]) if quote == '"' else text[1:-1].replace("''", "'")
    return text[1:] if text.count(quote) == 1 else text


def _unescaped(text: str) -> str:
    try:
        return str(json.loads('"' + re.sub(r'(\\.)|"', lambda found: found[1] or '\\"', text) + '"'))
    except ValueError:
        return text.replace('\\"', '"')  # the backslashes are the author's, as in a Windows path
