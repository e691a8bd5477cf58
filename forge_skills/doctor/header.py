"""Mistakes in one skill's header."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from forge_skills.agents.roots import is_synced
from forge_skills.agents.table import PROFILES
from forge_skills.doctor.findings import Finding
from forge_skills.doctor.spec import spec_faults
from forge_skills.places import is_marked
from forge_skills.routing.globs import glob_fault
from forge_skills.skills import fences
from forge_skills.skills.model import NOT_UNICODE, Skill
from forge_skills.skills.parse import header_fields, read_skill_file
from forge_skills.skills.record import REPAIR_FIXES, SkillFile
from forge_skills.text import decode

_AGENTS_KEYS = """
    name description license compatibility metadata allowed-tools disallowed-tools disable-model-invocation
    user-invocable argument-hint arguments when_to_use paths model effort context agent hooks shell
"""
_FORGE_KEYS = ("skill-type", "mcp-requirements", "required-sub-skills")  # these may also stand under `metadata`
KEYS = (*_AGENTS_KEYS.split(), *_FORGE_KEYS)
_LOOK_ALIKES = "agents books contact content mode models required-skills requirements when-to-use"  # real keys
_FLAGS = ("disable-model-invocation", "user-invocable")
_FLAG_VALUES = ("true", "false", "yes", "no", "on", "off", "1", "0")
_DROPPED_FOR = {  # by the faults in a profile's `drops`
    "bom": ("it starts with a byte order mark", "Save it as UTF-8 without one."),
    "no-name": ("its header has no name", "Add `name:` to its header."),
    "no-header": ("it has no header", "Start it with a header that has a name and a description."),
    "nested": ("it lies in a subfolder of its root", "Move its folder directly into the root."),
}
_SPEC_FIXES = {
    "file": "Agents look for SKILL.md in a folder of its own. Rename it if they should find it without forge.",
    "name": "Write it like `pdf-forms`, and give its folder the same name.",
    "folder": "Rename one to match the other.",
    "description": "Shorten it, and move the details into the body.",
    "compatibility": "Shorten it, and move the details into the body.",
    "metadata": "Flatten it, unless one of your agents reads these lists or tables.",
}


def header_findings(skill: Skill, data: bytes, *, is_published: bool) -> Iterator[Finding]:
    """A skill that `is_published` must suit every agent. A project's own may have any name that its agents take."""
    path, file = skill.file, read_skill_file(data)
    for fault, message in file.repairs.items():
        yield Finding(path, "repaired", message + _who_drops(fault), REPAIR_FIXES[fault])
    if data.startswith(codecs.BOM_UTF8):
        yield _dropped(path, "bom")
    elif b"\0" in data[:4]:
        yield Finding(path, "warning", "it is saved as UTF-16 or UTF-32, and agents read UTF-8", "Save it as UTF-8.")
    is_nested = Path(skill.root or "") not in Path(path).parents[:2] and not (skill.plugin or is_published)
    if is_nested and not is_synced(str(Path(path).parent)):
        yield _dropped(path, "nested")._replace(is_mistake=False)  # forge itself reads it
    if not file.is_unicode:
        yield Finding(path, "warning", NOT_UNICODE, "Save it as UTF-8.")
    if not file.has_header:
        yield _dropped(path, "no-header")
        return
    if not file.name:
        yield _dropped(path, "no-name")._replace(is_mistake=is_published)
    if not file.description:
        fix = "Add `description:` saying what it does and when to use it."
        yield Finding(path, "warning", "it has no description, so few tasks will match it", fix)
    fields = header_fields(data)
    yield from _spec_findings(skill, fields, file, is_published)
    yield from _key_findings(path, fields, fences.split(decode(data)).header or "")
    key = "paths" if fields.get("paths") else "globs"  # another agent's key, by that agent's rules
    for glob in skill.paths:
        if problem := glob_fault(glob):
            fix = "Write it like `src/**/*.go`, from the project's top."
            yield Finding(path, "warning", f"{key}: the glob {glob[:80]!r} {problem}", fix, is_mistake=key == "paths")


def _dropped(path: str, fault: str) -> Finding:
    """Say which agents ignore a skill that forge reads."""
    message, fix = _DROPPED_FOR[fault]
    return Finding(path, "warning", message + _who_drops(fault), fix)


def _who_drops(fault: str) -> str:
    titles = [agent.title for agent in PROFILES.values() if fault in agent.drops]
    return f", so it is dropped by {', '.join(titles)}" if titles else ""


def _spec_findings(skill: Skill, fields: dict[str, Any], file: SkillFile, is_published: bool) -> Iterator[Finding]:
    path = Path(skill.file)
    has_own_folder = skill.is_skill_md and not is_marked(str(path.parent))  # a clone's folder may have any name
    faults = spec_faults(fields, file.name, file.description, path.parent.name if has_own_folder else None)
    if path.name != "SKILL.md":
        faults["file"] = "the file is not named SKILL.md"
    is_mistake = {"name": is_published, "folder": is_published, "metadata": False, "file": skill.is_skill_md}
    for subject, fix in _SPEC_FIXES.items():
        if subject in faults:
            message = f"against the Agent Skills spec: {faults[subject]}"
            yield Finding(skill.file, "warning", message, fix, is_mistake=is_mistake.get(subject, True))


def _key_findings(path: str, fields: dict[str, Any], header: str) -> Iterator[Finding]:
    written = []  # the parsed fields have lost their keys' letter case, underscores and repeats
    for key in re.findall(f"(?m)^{fences.KEY}", header):
        if key.lower() in ("name", "description"):
            written.append(key.lower())  # capitals in these two are reported as a repair
        elif key.lower().replace("_", "-") in fields:
            written.append(key)
    slips = list(mistyped_keys(written))
    if isinstance(metadata := fields.get("metadata"), dict):
        slips += mistyped_keys(list(metadata), _FORGE_KEYS)
    for key, likely in slips:
        fix = "Correct the key: agents ignore one they do not know."
        yield Finding(path, "warning", f"the key `{key}` is probably meant to be `{likely}`", fix, "a mistyped key")
    for key, count in Counter(written).items():
        if count > 1:
            yield Finding(path, "warning", f"the key `{key}` is given {count} times", "Keep one.", "a repeated key")
    for key in _FLAGS:
        if fields.get(key) and str(fields[key]).lower() not in _FLAG_VALUES:
            yield Finding(path, "warning", f"`{key}` is neither true nor false", "Write true or false.")


def mistyped_keys(keys: Sequence[str], known: Sequence[str] = KEYS) -> Iterator[tuple[str, str]]:
    """Each key that is probably a slip, with the key that was meant. One that is merely unknown may be some agent's."""
    by_letters = {_letters(key): key for key in known}
    for key in keys:
        hyphenated = key.lower().replace("_", "-")
        if key in known or hyphenated in (*_LOOK_ALIKES.split(), *_FORGE_KEYS):
            continue
        typed = _letters(key[:100])
        close = [letters for letters in by_letters if letters[0] == typed[:1] and sorted(letters) == sorted(typed)]
        close += get_close_matches(typed, by_letters, n=1, cutoff=0.8 if len(typed) <= 7 else 0.85)
        if close:
            likely = by_letters[close[0]]
            is_variant = hyphenated.startswith(f"{likely}-") or hyphenated.endswith(f"-{likely}")  # description-zh
            if not is_variant and likely not in keys:  # beside the real key, a similar one is deliberate
                yield key, likely


def _letters(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())
