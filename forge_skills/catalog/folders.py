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
    folders = []
    for path, position, *_ in layout:
        root = catalog.roots[position]
        folders.append(Folder(_base_name(path), path, root.path, root.plugin, None, ()))

    uses: dict[str, int] = {}
    everything: list[Folder | Skill] = [*folders, *extras]
    for target in everything:
        key = _prefixed(target, target.name).casefold()
        uses[key] = uses.get(key, 0) + 1
    taken = {skill.name.casefold() for skill in catalog.skills}
    taken |= {name.partition(":")[2] for name in taken}

    def qualified(target: Folder | Skill) -> str:
        name, parent = _prefixed(target, target.name), os.path.dirname(target.path or "")
        in_demand = uses[name.casefold()] > 1 or (isinstance(target, Skill) and name.casefold() in taken)
        if in_demand and len(parent) > len(target.root or ""):
            return _prefixed(target, f"{_base_name(parent)}:{target.name}")
        return name

    extras = [skill._replace(name=qualified(skill)) for skill in extras]
    by_path = {skill.path: skill for skill in (*catalog.skills, *extras)}
    return [
        Folder(
            qualified(folder), *folder[1:4], by_path[entry] if entry else None, tuple(map(by_path.__getitem__, paths))
        )
        for folder, (_, _, entry, paths) in zip(folders, layout, strict=True)
    ], extras


def short_name(target: Folder | Skill) -> str:
    """A folder's or an unlisted member's name without what qualifies it."""
    return target.name.rpartition(":")[2]


def file_name(path: str) -> str:
    return _base_name(path)[: -len(".md")]


def _base_name(path: str) -> str:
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
