"""What reading one file gives. It stands apart from the parser so that a cached answer needs no YAML library."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from forge_skills.skills.model import MAX_DESCRIPTION, Root, Skill
from forge_skills.text import composed

# The Agent Skills specification's rules for a header.

MAX_NAME = 64
MAX_COMPATIBILITY = 500


def name_fault(name: str) -> str | None:
    """Say what makes a name invalid, if anything does."""
    name = composed(name, "NFKC")
    if not 1 <= len(name) <= MAX_NAME:
        return f"the name must have 1 to {MAX_NAME} characters"
    if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        return "the name may have only lower-case letters, digits and single inner hyphens"
    return None


def spec_faults(fields: dict[str, Any], name: str, description: str, folder_name: str | None) -> dict[str, str]:
    """All the ways in which a header departs from the specification, other than an empty description, by subject."""
    faults = {}
    if not name:
        faults["no name"] = "the header has no name"
    elif fault := name_fault(name):
        faults["name"] = fault
    elif folder_name and composed(name, "NFKC") != composed(folder_name, "NFKC"):
        faults["folder"] = f"the name {name} differs from the folder {folder_name}"
    if len(description) > MAX_DESCRIPTION:
        faults["description"] = f"the description has {len(description):,} characters, over {MAX_DESCRIPTION:,}"
    if len(str(fields.get("compatibility", ""))) > MAX_COMPATIBILITY:
        faults["compatibility"] = f"compatibility has over {MAX_COMPATIBILITY} characters"
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        faults["metadata"] = "metadata must map names to plain strings"
    return faults


REPAIR_FIXES = {  # by the fault that forge mended in a header
    "colon": "Put the value in double quotes.",
    "cut": "Put the value in double quotes.",
    "yaml": "Put a value that has special characters in double quotes, and use no tab or no-break space.",
    "fence": "Start the file with a --- line, and end the header with another.",
    "case": "Write `name:` and `description:`.",
}


class SkillFile(NamedTuple):
    name: str = ""  # as the header declares it
    description: str = ""
    details: Mapping[str, Any] = {}  # the other fields of Skill that the file sets, by name
    has_header: bool = False
    repairs: Mapping[str, str] = {}  # what was mended, by fault
    is_unicode: bool = True
    fault: str = ""  # why the file cannot be a skill
    fix: str = ""
    digest: str = ""  # a hash of the file's bytes
    is_over_limit: bool = False  # the fault is one of size

    @property
    def has_fenced_header(self) -> bool:
        return self.has_header and "fence" not in self.repairs

    def as_skill(self, name: str, path: str, root: Root) -> Skill:
        return Skill(name, root.scope, self.description, path, root.path, root.plugin, **self.details)
