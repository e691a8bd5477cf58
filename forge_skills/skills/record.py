"""What reading one file gives. It stands apart from the parser so that a cached answer needs no YAML library."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..text import composed
from .model import Root, Skill

_MAX_NAME = 64
REPAIR_FIXES = {  # by the fault that forge mended in a header
    "cut": "Put the value in double quotes.",
    "yaml": "Some agents drop such a skill. Quote a value that has a colon or other marks, and use no tab.",
    "fence": "Start the file with a --- line, and end the header with another.",
}


def name_fault(name: str) -> str | None:
    """What makes a name invalid by the Agent Skills specification, if anything does."""
    name = composed(name, "NFKC")
    if not 1 <= len(name) <= _MAX_NAME:
        return f"the name must have 1 to {_MAX_NAME} characters"
    if name != name.lower() or not all(part.isalnum() for part in name.split("-")):
        return "the name may have only lower-case letters, digits and single inner hyphens"
    return None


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

    def as_skill(self, name: str, path: str, root: Root) -> Skill:
        return Skill(name, root.scope, self.description, path, root.path, root.plugin, **self.details)
