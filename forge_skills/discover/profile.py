"""What a project needs: its stacks, its dependencies and the keywords of its current change."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from forge_skills import places
from forge_skills.discover.change import current_change, keywords, markdown_files
from forge_skills.discover.dependencies import dependencies
from forge_skills.errors import ForgeError
from forge_skills.files import content, is_own, list_names
from forge_skills.routing.words.stacks import STACKS, Stack, stack_of_marker
from forge_skills.settings import Workspace
from forge_skills.text import decode

_NOT_THE_PRODUCT = places.DEPENDENCY_FOLDERS.union(
    ["vendor", "third_party", "target", "build", "dist", "skills", "docs", "examples", "fixtures", "test", "tests"]
)
_DEPTH = 2  # far enough for packages/<name>/package.json
_MAX_FOLDERS = 300
_MAX_DEPENDENCIES = 150


class Profile(NamedTuple):
    stacks: dict[Stack, str]  # with the file that shows each, the nearest first
    dependencies: list[str]
    spec: str | None
    keywords: list[str]

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {"stacks": [stack.title for stack in self.stacks]}


def read_profile(workspace: Workspace, spec: str | None = None) -> Profile:
    """`spec` names a file or a folder to read in place of the current change."""
    project = workspace.project
    stacks: dict[Stack, str] = {}
    needed = []
    by_title = {stack.title.lower(): stack for stack in STACKS if stack.markers}
    for stack, path in _marker_files(workspace.start, project) if project else ():
        stacks.setdefault(stack, places.portable(path, project))
        for name in dependencies(path.name, decode(content(path))):
            if name in by_title:  # such as typescript in package.json
                stacks.setdefault(by_title[name], places.portable(path, project))
            else:
                needed.append(name)
    change, files = None, []
    if spec:
        change = Path(os.path.abspath(Path(workspace.start, spec)))
        files = markdown_files(change, str(change)) if change.is_dir() else [change]
        if not change.exists():
            raise ForgeError(f"There is no {change}. Give --spec a text file.")
    elif project and (change := current_change(project)):
        files = markdown_files(change, project)
    words = keywords(decode(content(file)) for file in files)
    return Profile(stacks, list(dict.fromkeys(needed))[:_MAX_DEPENDENCIES], str(change) if change else None, words)


def _marker_files(start: str, project: str) -> Iterator[tuple[Stack, Path]]:
    """From the current folder up to the project's top, and then a little way down from each."""
    upwards = [folder for folder in (Path(start), *Path(start).parents) if folder.is_relative_to(project)]
    queue = [(folder, 0) for folder in upwards]
    for folder, depth in queue:
        names = list_names(folder)
        if depth and "SKILL.md" in names:  # a skill's own tools
            continue
        for name in names:
            path = folder / name
            if (stack := stack_of_marker(name)) and is_own(path, project):
                yield stack, path
            is_ours = name not in _NOT_THE_PRODUCT and not name.startswith(".") and path not in upwards
            if is_ours and depth < _DEPTH and len(queue) < _MAX_FOLDERS and not path.is_symlink() and path.is_dir():
                queue.append((path, depth + 1))
