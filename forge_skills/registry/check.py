"""Comparing the registry's project rows with the project, without writing."""

from collections import Counter

from forge_skills.core.settings import Workspace
from forge_skills.core.text import decode
from forge_skills.registry import document
from forge_skills.registry.contents import survey
from forge_skills.registry.document import Row
from forge_skills.registry.layout import REGISTRY, stored


def differences(workspace: Workspace, *, force: bool = False) -> list[str]:
    """One line for each project skill or agent that the registry has wrong."""
    project = workspace.require_project()
    data = stored(project, REGISTRY)
    if data is None:
        return [f"missing: .forge/{REGISTRY}"]
    text = decode(data)
    rows = survey(workspace, text, force=force).ours
    wanted = {row.line(): row for row in rows}
    lines = Counter(document.table_lines(text))

    # Only lines that differ are parsed: a Markdown reader is slow on thousands of rows.
    absent = Counter(row for line, row in wanted.items() if line not in lines)
    others = document.read_rows(list((lines - Counter(wanted.keys())).elements()))
    present = Counter(row for row in others if not row.is_personal)
    new = {_label(row): row for row in absent - present}
    old = {_label(row): row for row in present - absent}

    found = [_difference(label, old.get(label), new.get(label)) for label in sorted(new.keys() | old.keys())]
    if document.format_of(text) is None or "\n<<<<<<< " in f"\n{text}":
        found.append(f"damaged: .forge/{REGISTRY} has a merge conflict or was not written by forge")
    return found


def _label(row: Row) -> str:
    return row.name if row.scope else f"agent {row.name}"


def _difference(label: str, old: Row | None, new: Row | None) -> str:
    if old is None:
        return f"added: {label}"
    if new is None:
        return f"removed: {label}"
    return f"changed: {label} ({'path' if old.path != new.path else 'description'})"
