"""The Agent Skills specification's rules for a header."""

from typing import Any

from forge_skills.skills.model import MAX_DESCRIPTION
from forge_skills.text import composed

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
    """How a header departs from the specification, other than a missing name or description, by subject."""
    faults = {}
    if name and (fault := name_fault(name)):
        faults["name"] = fault
    elif name and folder_name and composed(name, "NFKC") != composed(folder_name, "NFKC"):
        faults["folder"] = f"the name {name} differs from the folder {folder_name}"
    if len(description) > MAX_DESCRIPTION:
        faults["description"] = f"the description has {len(description):,} characters, over {MAX_DESCRIPTION:,}"
    if len(str(fields.get("compatibility", ""))) > MAX_COMPATIBILITY:
        faults["compatibility"] = f"compatibility has over {MAX_COMPATIBILITY} characters"
    metadata = fields.get("metadata") or {}
    if not isinstance(metadata, dict) or not all(isinstance(value, str) for value in metadata.values()):
        faults["metadata"] = "metadata must map names to plain strings"
    return faults
