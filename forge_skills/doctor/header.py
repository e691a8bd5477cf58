"""Mistakes in one skill's header."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Any

from forge_skills.agents.table import HOSTS, Host
from forge_skills.doctor import Finding
from forge_skills.files import is_skill_md
from forge_skills.places import is_marked
from forge_skills.routing.globs import glob_fault
from forge_skills.skills import fences, parse, record
from forge_skills.skills.model import Skill

# Header keys that were meant to be others. A key that is merely unknown may be some agent's, so is no mistake.

# Agents read these only as they are spelled here.
_AGENTS_KEYS = (
    "name",
    "description",
    "license",
    "compatibility",
    "metadata",
    "allowed-tools",
    "disallowed-tools",
    "disable-model-invocation",
    "user-invocable",
    "argument-hint",
    "arguments",
    "when_to_use",
    "paths",
    "model",
    "effort",
    "context",
    "agent",
    "hooks",
    "shell",
)
FORGE_KEYS = ("skill-type", "mcp-requirements", "required-sub-skills")  # these may also stand under `metadata`
KEYS = (*_AGENTS_KEYS, *FORGE_KEYS)
# Keys in their own right that look like one of the above.
_LOOK_ALIKES = frozenset(
    {"agents", "books", "contact", "content", "mode", "models", "required-skills", "requirements", "when-to-use"}
)
_SHORT = 7  # in a key of up to this many letters, one wrong letter is a fifth of the key


def mistyped_keys(keys: Sequence[str], known: Sequence[str] = KEYS) -> Iterator[tuple[str, str]]:
    """Each key that is probably a slip, with the known key that it was meant to be."""
    for key in keys:
        hyphenated = key.lower().replace("_", "-")
        if key in known or hyphenated in _LOOK_ALIKES or hyphenated in FORGE_KEYS:
            continue
        likely = max(known, key=lambda candidate: _likeness(hyphenated, candidate))
        # Beside the real key, a similar one is a deliberate second.
        if _likeness(hyphenated, likely) and likely not in keys:
            yield key, likely


def _likeness(key: str, known: str) -> float:
    """Zero for a key that is too different to be a slip."""
    if key.startswith(f"{known}-") or key.endswith(f"-{known}"):  # such as description-zh
        return 0
    typed, wanted = _letters(key[:100]), _letters(known)
    if typed[:1] == wanted[0] and sorted(typed) == sorted(wanted):  # swapped letters
        return 1
    ratio = SequenceMatcher(None, typed, wanted).ratio()
    return ratio if ratio >= (0.8 if len(wanted) <= _SHORT else 0.85) else 0


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key)


_DROPPED_FOR = {
    "colon": ("an unquoted colon in its header", record.REPAIR_FIXES["colon"]),
    "yaml": ("invalid YAML in its header", record.REPAIR_FIXES["yaml"]),
    "bom": ("the byte order mark", "Save it as UTF-8 without a byte order mark."),
    "no-name": ("having no name", "Add `name:` to its header."),
    "no-header": ("having no header", "Start it with a header that has a name and a description."),
    "nested": ("lying in a subfolder of its root", "Move its folder directly into the root."),
}
_SPEC_FIXES = {
    "file": "Agents look for SKILL.md in a folder of its own. Rename it if they should find it without forge.",
    "name": "Write it like `pdf-forms`, and give its folder the same name.",
    "folder": "Rename one to match the other.",
    "description": "Shorten it, and move the details into the body.",
    "compatibility": "Shorten it, and move the details into the body.",
    "metadata": "Flatten it, unless one of your agents reads these lists or tables.",
}
_CAUSES = {"folder": "the name differs from the folder's", "description": "a description is too long"}
_FLAGS = ("disable-model-invocation", "user-invocable")
_FLAG_VALUES = ("true", "false", "yes", "no", "on", "off", "1", "0")


def header_findings(path: str, skill: Skill, data: bytes, document: parse.Document) -> Iterator[Finding]:
    declared = parse.skill_file(data, document)
    for fault, message in document.repairs.items():
        cause = _dropped(fault) if fault in _DROPPED_FOR else ""
        yield Finding(path, "repaired", message, record.REPAIR_FIXES[fault], cause)
    faults = [fault for fault in document.repairs if fault in _DROPPED_FOR]
    if data.startswith(codecs.BOM_UTF8):
        faults.append("bom")
    if document.fields is None:
        faults.append("no-header")
    elif not declared.name:
        faults.append("no-name")
    for fault in faults:
        yield dropped(path, fault)
    if b"\0" in data[:4]:
        yield Finding(path, "warning", "it is saved as UTF-16 or UTF-32, and agents read UTF-8", "Save it as UTF-8.")
    if document.fields is None:
        return
    if not declared.description:
        fix = "Add `description:` saying what it does and when to use it."
        yield Finding(path, "warning", "it has no description, so few tasks will match it", fix)
    yield from _spec_findings(path, document.fields, declared)
    yield from _key_findings(path, document.fields, document.text)
    for glob in skill.paths:
        if glob_is := glob_fault(glob):
            key = "paths" if document.fields.get("paths") else "globs"  # another agent's key, by that agent's rules
            yield bad_glob(path, key, glob, glob_is)._replace(is_mistake=key == "paths")


def dropped(path: str, fault: str) -> Finding:
    """Say which agents ignore a skill that forge reads."""
    _, fix = _DROPPED_FOR[fault]
    return Finding(path, "warning", _dropped(fault), fix, cause=_dropped(fault))


def _dropped(fault: str) -> str:
    reason, _ = _DROPPED_FOR[fault]
    return f"{titles(host for host in HOSTS if fault in host.drops)} would drop the skill for {reason}"


def titles(hosts: Iterable[Host]) -> str:
    *others, last = (host.title for host in hosts)
    return f"{', '.join(others)} and {last}" if others else last


def bad_glob(path: str, key: str, glob: str, fault: str) -> Finding:
    fix = "Write it like `src/**/*.go`, from the project's top."
    return Finding(path, "warning", f"{key}: the glob {glob[:80]!r} {fault}", fix, cause="a glob is ignored")


def _spec_findings(path: str, fields: dict[str, Any], declared: record.SkillFile) -> Iterator[Finding]:
    folder, file = os.path.split(path)
    is_entry = is_skill_md(file)
    faults = {} if file == "SKILL.md" else {"file": "the file is not named SKILL.md"}
    has_own_folder = is_entry and not is_marked(folder)  # a repository's own folder is named by whoever clones it
    folder_name = os.path.basename(folder) if has_own_folder else None
    faults |= record.spec_faults(fields, declared.name, declared.description, folder_name)
    for subject, fault in faults.items():
        if subject in _SPEC_FIXES:
            message = f"against the Agent Skills spec: {fault}"
            cause = f"against the Agent Skills spec: {_CAUSES.get(subject, fault)}"
            is_advice = subject == "metadata" or (subject == "file" and not is_entry)
            yield Finding(path, "warning", message, _SPEC_FIXES[subject], cause, is_mistake=not is_advice)


def _key_findings(path: str, fields: dict[str, Any], text: str) -> Iterator[Finding]:
    written = _keys_as_written(fields, text)
    # Capitals in these two are reported as a repair.
    slips = [*mistyped_keys([key.lower() if key.lower() in ("name", "description") else key for key in written])]
    if isinstance(metadata := fields.get("metadata"), dict):
        slips += mistyped_keys(list(metadata), FORGE_KEYS)
    for key, likely in slips:
        message = f"the key `{key}` is probably meant to be `{likely}`"
        yield Finding(
            path, "warning", message, "Correct the key: agents ignore one they do not know.", "a mistyped key"
        )
    for key, count in Counter(written).items():
        if count > 1:
            yield Finding(path, "warning", f"the key `{key}` is given {count} times", "Keep one.", "a repeated key")
    for key in _FLAGS:
        if fields.get(key) and str(fields[key]).lower() not in _FLAG_VALUES:
            message = f"`{key}` is neither true nor false"
            yield Finding(path, "warning", message, "Write true or false.", "a flag is neither true nor false")


def _keys_as_written(fields: dict[str, Any], text: str) -> list[str]:
    """The parsed fields have lost their keys' letter case, underscores and repeats."""
    keys = []
    for line in (fences.split(text).header or "").split("\n"):
        key, colon, _ = line.partition(":")
        key = key.rstrip().strip("\"'")
        if colon and key.lower().replace("_", "-") in fields:
            keys.append(key)
    return keys
