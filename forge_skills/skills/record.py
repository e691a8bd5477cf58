"""What reading one file gives. It stands apart from the parser so that a cached answer needs no YAML library."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from forge_skills.skills.model import Root, Skill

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
