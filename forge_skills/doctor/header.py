"""Mistakes in one skill's header."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ..places import is_marked
from ..routing.globs import glob_fault
from ..skills import fences
from ..skills.model import MAX_DESCRIPTION, Skill
from ..skills.parse import header_fields, text_of
from ..skills.record import name_fault
from ..text import composed, decode
from .findings import Finding

_AGENTS_KEYS = """
    name description license compatibility metadata allowed-tools disallowed-tools disable-model-invocation
    user-invocable argument-hint arguments when_to_use paths model effort context agent hooks shell
"""
_FORGE_KEYS = ("skill-type", "mcp-requirements", "required-sub-skills")  # forge reads these in any spelling
KEYS = (*_AGENTS_KEYS.split(), *_FORGE_KEYS)
_LOOK_ALIKES = "agents books contact content mode models required-skills requirements when-to-use"  # real keys


def header_findings(skill: Skill, data: bytes, *, is_published: bool) -> Iterator[Finding]:
    """A skill that `is_published` must suit every agent. A project's own may have any name that its agents take."""

    def warning(message: str, fix: str, mistake: bool = True) -> Finding:
        return Finding(skill.file, "warning", message, fix, mistake=mistake)

    if data.startswith(codecs.BOM_UTF8) or b"\0" in data[:4]:
        yield warning("it has a byte order mark or is UTF-16, so some agents drop it", "Save it as plain UTF-8.")
    path = Path(skill.file)
    if path.name != "SKILL.md" or not (is_published or skill.plugin or Path(skill.root or "") in path.parents[:2]):
        yield warning("some agents do not find it without forge", "They look for ROOT/NAME/SKILL.md.", False)
    header = fences.split(decode(data)).header
    if header is None:
        yield warning("it has no header, so most agents drop it", "Start it with a name and a description.")
        return
    if not skill.description:
        yield warning("it has no description, so few tasks will match it", "Say what it does and when to use it.")
    if len(skill.description) > MAX_DESCRIPTION:
        yield warning(f"its description has over {MAX_DESCRIPTION:,} characters", "Move the details into the body.")
    fields = header_fields(data)
    name = text_of(fields.get("name"))
    fault = name_fault(name) if name else "the header has no name"
    has_own_folder = skill.is_skill_md and not is_marked(str(path.parent))  # a clone's folder may have any name
    if not fault and has_own_folder and composed(name) != composed(path.parent.name):
        fault = f"the name {name} differs from the folder {path.parent.name}"
    if fault:
        fix = "Give it and its folder one name, such as `pdf-forms`."
        yield warning(f"against the Agent Skills spec: {fault}", fix, is_published)
    for message in _key_faults(fields, header):
        yield warning(message, "Correct the key or its value: agents ignore what they do not know.")
    for glob in skill.paths:
        if fault := glob_fault(glob):  # `globs` is another agent's key, by that agent's rules
            yield warning(f"the glob {glob[:80]!r} {fault}", "Write it like `src/**/*.go`.", "paths" in fields)


def _key_faults(fields: dict[str, Any], header: str) -> Iterator[str]:
    # The parsed fields have lost their keys' letter case, underscores and repeats.
    written = [key for key in re.findall(f"(?m)^{fences.KEY}", header) if key.lower().replace("_", "-") in fields]
    for key, likely in mistyped_keys(written):
        yield f"the key `{key}` is probably meant to be `{likely}`"
    for key, count in Counter(written).items():
        if count > 1:
            yield f"the key `{key}` is given {count} times"
    for key in "disable-model-invocation", "user-invocable":
        if str(fields.get(key, "")).lower() not in ("", "true", "false", "yes", "no", "on", "off", "1", "0"):
            yield f"`{key}` is neither true nor false"


def mistyped_keys(keys: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each key that is probably a slip, with the key that was meant. One that is merely unknown may be some agent's."""
    by_letters = {letters_of(key): key for key in KEYS}
    for key in keys:
        hyphenated = key.lower().replace("_", "-")
        if key in KEYS or hyphenated in (*_LOOK_ALIKES.split(), *_FORGE_KEYS):
            continue
        typed = letters_of(key[:100])
        close = [letters for letters in by_letters if letters[0] == typed[:1] and sorted(letters) == sorted(typed)]
        close += get_close_matches(typed, by_letters, n=1, cutoff=0.8 if len(typed) <= 7 else 0.85)
        if close:
            likely = by_letters[close[0]]
            is_variant = hyphenated.startswith(f"{likely}-") or hyphenated.endswith(f"-{likely}")  # description-zh
            if not is_variant and likely not in keys:  # beside the real key, a similar one is deliberate
                yield key, likely


def letters_of(key: str) -> str:
    return re.sub(r"[\W_]", "", key.lower())
