"""Files under a root that look like skills, and that no task can reach."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from forge_skills.catalog.folders import Folder, find_folders
from forge_skills.catalog.names import Names
from forge_skills.catalog.walk import NOT_SKILLS, RESOURCE_FOLDERS
from forge_skills.core.files import is_below, read_bytes
from forge_skills.core.model import Catalog, Skill, is_skill_md
from forge_skills.core.text import counted, decode
from forge_skills.lint.findings import Finding

_PASSED_OVER = {
    "hidden": ("it is in a hidden folder", "Move it to a folder whose name does not start with a dot."),
    "resources": ("it is among another skill's resources", "Move it out of that folder if it is a skill of its own."),
    "deep": ("it lies too deep below its root", "Move it up, or raise `max-depth` under [registry] in config.toml."),
}
_MAX_FOLDERS_PEEKED = 200
_SUPPORTING = RESOURCE_FOLDERS | NOT_SKILLS | {"doc", "docs", "hooks"}


def passed_over_skills(passed_over: dict[str, str]) -> Iterator[Finding]:
    """The skills in the folders that a scan left out."""
    for top, why in passed_over.items():
        if why in _PASSED_OVER and os.path.basename(top) not in (".git", ".venv"):
            for folder, _, files in islice(os.walk(top), _MAX_FOLDERS_PEEKED):
                for file in files:
                    if is_skill_md(file):
                        path = os.path.join(folder, file)
                        yield Finding(path, "excluded", *_PASSED_OVER[why], is_mistake=why == "deep")


def plain_folders(catalog: Catalog, named: Iterable[str] = ()) -> Iterator[Finding]:
    """Folders of Markdown with no skill in or above them, unless a skill mentions them or the settings name them."""
    listed = [skill for skill in catalog.skills if skill.path and (skill.is_in_root or not skill.plugin)]
    known = [skill.file for skill in listed]
    known += [problem.path for problem in catalog.problems if problem.kind != "note"]  # skills that are not listed
    homes = {skill.folder or "" for skill in listed if skill.folder != skill.root}
    plain: list[Folder] = []
    for folder in find_folders(catalog)[0]:
        if folder.entry or folder.plugin or _is_supporting(folder):
            continue
        holds_skill = any(path.startswith(folder.path + os.sep) for path in known)
        if not holds_skill and not any(is_below(folder.path, home) for home in homes):
            plain.append(folder)
    if not plain:
        return
    wanted = {*named, *(name for skill in listed for name in skill.required_sub_skills)}
    reached = [skill.file for skill in map(Names(catalog).get, wanted) if skill]
    mentioned = _mentioned(plain, listed)
    for folder in plain:
        is_within_another = any(folder.path.startswith(other.path + os.sep) for other in plain)
        if is_within_another or folder.path in mentioned or any(is_below(path, folder.path) for path in reached):
            continue
        message = f"no task can reach its {counted(len(folder.members), 'Markdown file')}, since it has no SKILL.md"
        fix = "Add a SKILL.md with a name, a description and links to the files."
        yield Finding(folder.path, "warning", message, fix, cause="no task can reach a folder of plain files")


def _is_supporting(folder: Folder) -> bool:
    parts = os.path.relpath(folder.path, folder.root).lower().split(os.sep)
    return any(part in _SUPPORTING or part.startswith("_") for part in parts)


def _mentioned(folders: Sequence[Folder], skills: Sequence[Skill]) -> set[str]:
    found = set()
    for skill in skills:
        try:
            text = decode(read_bytes(skill.file))
        except OSError:
            continue
        found |= {folder.path for folder in folders if f"/{os.path.basename(folder.path)}/" in text}
    return found
