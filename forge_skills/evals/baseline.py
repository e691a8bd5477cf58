"""The failures that a project has accepted. An entry names no file or position, so cases may move freely."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ForgeError
from ..files import write_own
from ..text import one_line
from .cases import MAX_ALL_BYTES, Case
from .documents import BrokenFile, read_document

BASELINE = ".forge/evals.baseline.json"
_VERSION = 1


class CaseKey(NamedTuple):
    source: str  # "project" or "skill"
    task: str
    files: tuple[str, ...]
    subagent: str


class Entry(NamedTuple):
    """One fault of one case, so that a case which already fails can still get worse."""

    skill: str
    fault: str
    case: CaseKey


def key_of(case: Case) -> CaseKey:
    source = "skill" if case.skill else "project"
    return CaseKey(source, one_line(case.task), tuple(sorted(set(case.files))), one_line(case.subagent or ""))


def read_baseline(project: str) -> set[Entry]:
    path = Path(project, BASELINE)
    if not os.path.lexists(path):
        return set()
    try:
        match read_document(path, project, MAX_ALL_BYTES):
            case {"version": int(version)} if version > _VERSION:
                raise ForgeError(f"{BASELINE} has version {version}, from a newer forge. Upgrade forge to use it.")
            case {"version": 1, "failures": list(rows)}:
                return set(map(_entry, rows))
        raise BrokenFile('it needs a "version" and a list of "failures".')
    except BrokenFile as error:
        raise ForgeError(f"{BASELINE}: {error} Restore it, or delete it and run `forge eval --accept`.") from error


def write_baseline(project: str, entries: Iterable[Entry]) -> None:
    rows = []
    for entry in sorted(entries):
        row = {"skill": entry.skill, "fault": entry.fault, **entry.case._asdict()}
        rows.append({key: value for key, value in row.items() if value or key == "task"})
    document = {"version": _VERSION, "generated_by": "forge eval --accept", "failures": rows}
    text = json.dumps(document, ensure_ascii=False, indent=2) + "\n"
    data = text.encode(errors="backslashreplace")  # which spells half a surrogate pair as JSON does
    write_own(Path(project, BASELINE), project, data)


def _entry(row: Any) -> Entry:
    match row:
        case {"skill": str(skill), "fault": str(fault), "source": str(source), "task": str(task)}:
            files, subagent = row.get("files", []), row.get("subagent", "")
            if isinstance(files, list) and all(isinstance(text, str) for text in (*files, subagent)):
                return Entry(skill, fault, CaseKey(source, task, tuple(files), subagent))
    raise BrokenFile("one of its failures is damaged.")
