"""The folders under the roots, and those of their members that the catalog does not list."""

import os
from typing import Any, NamedTuple

from forge_skills.catalog.memo import Memo
from forge_skills.core import cache
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.text import from_system, one_line


class Folder(NamedTuple):
    name: str
    path: str
    root: str
    plugin: str | None
    entry: Skill | None
    members: tuple[Skill, ...]  # in reading order, the entry point first

    @property
    def default(self) -> Skill | None:
        """What the folder's name loads, unless there is a choice to make."""
        return self.entry or (self.members[0] if len(self.members) == 1 else None)


def find_folders(catalog: Catalog) -> tuple[list[Folder], list[Skill]]:
    """Folders and unlisted members, in order of precedence. A name in demand is qualified, as `folder:name`."""
    layout, unlisted = _survey(catalog)
    extras = [Skill._make(record) for record in unlisted.values()]
    bare = [
        Folder(base_name(path), path, catalog.roots[root].path, catalog.roots[root].plugin, None, ())
        for path, root, *_ in layout
    ]
    names = _unique_names([*bare, *extras], catalog)
    extras = [skill._replace(name=names[skill.path]) for skill in extras]
    skills = {skill.path: skill for skill in (*catalog.skills, *extras)}
    folders = [
        Folder(names[folder.path], *folder[1:4], skills[entry] if entry else None, tuple(skills[p] for p in paths))
        for folder, (_, _, entry, paths) in zip(bare, layout, strict=True)
    ]
    return folders, extras


def _unique_names(targets: list[Folder | Skill], catalog: Catalog) -> dict[str | None, str]:
    """By path. Copies at one place under several roots share a name, which the first of them wins."""
    taken = {skill.name.casefold() for skill in catalog.skills}
    taken |= {name.partition(":")[2] for name in taken}
    claims: dict[str, list[Folder | Skill]] = {}
    for target in targets:
        claims.setdefault(_prefixed(target, target.name).casefold(), []).append(target)
    names = {}
    for key, (first, *others) in claims.items():
        is_free = not (isinstance(first, Skill) and key in taken) and all(other.root != first.root for other in others)
        for target in first, *others:
            name = target.name
            if not (is_free and _place(target) == _place(first)) and (parent := os.path.dirname(_place(target))):
                name = f"{base_name(parent)}:{name}"
            names[target.path] = _prefixed(target, name)
    return names


def _place(target: Folder | Skill) -> str:
    return (target.path or "")[len(target.root or "") + 1 :]


def short_name(target: Folder | Skill) -> str:
    """A folder's or an unlisted member's name without what qualifies it."""
    return target.name.rpartition(":")[2]


def file_name(path: str) -> str:
    return base_name(path)[: -len(".md")]


def base_name(path: str) -> str:
    return one_line(from_system(os.path.basename(path)))


def _prefixed(target: Folder | Skill, name: str) -> str:
    return f"{target.plugin}:{name}" if target.plugin else name


def _survey(catalog: Catalog) -> tuple[list[Any], dict[str, Any]]:
    """Kept between runs, because a skill that names a missing sub-skill comes here on every delegation."""
    if not catalog.roots:
        return [], {}
    first = catalog.roots[0]  # a project's is .forge/skills
    project = os.path.dirname(os.path.dirname(first.path)) if first.scope == "project" else None
    memo = Memo(cache.project_cache(project, "folders"), cache.code_digest("core", "catalog"))
    inputs = (
        [tuple(root) for root in catalog.roots],
        cache.digest_of([skill.path for skill in catalog.skills]),
        [problem.path for problem in catalog.problems if problem.kind == "shadowed"],
    )
    result = memo.result(inputs)
    if result is None:
        from forge_skills.catalog.folder_survey import Survey

        survey = Survey(catalog, memo)
        result = survey.folders, survey.unlisted
        memo.save(inputs, result)
    return result[0], result[1]
