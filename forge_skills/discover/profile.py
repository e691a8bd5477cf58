"""What a project needs: its stacks, its dependencies and the keywords of its current change."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from forge_skills.catalog.walk import DEPENDENCY_FOLDERS
from forge_skills.core import places
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import is_below, is_inside, read_bytes, reason
from forge_skills.core.text import decode
from forge_skills.core.workspace import Workspace
from forge_skills.discover.changes import current_change, keywords, markdown_files
from forge_skills.discover.manifests import dependencies
from forge_skills.discover.stacks import stack_called
from forge_skills.routing.terms import Stack, stack_of_marker

_NOT_THE_PROJECT = DEPENDENCY_FOLDERS | {"vendor", "third_party", "target", "build", "dist", "skills"}
_NOT_THE_PRODUCT = frozenset({"docs", "examples", "fixtures", "testdata", "test", "tests"})
_DEPTH = 2  # far enough for packages/<name>/package.json
_MAX_FOLDERS = 300
_MAX_MARKERS = 60
_MAX_DEPENDENCIES = 150


class Marker(NamedTuple):
    stack: Stack
    file: str
    is_near: bool  # at the project's top or on the way to the current folder, rather than in some other part


class Profile(NamedTuple):
    markers: tuple[Marker, ...] = ()  # one for each stack
    dependencies: tuple[str, ...] = ()
    spec: str | None = None
    keywords: tuple[str, ...] = ()

    def as_json(self) -> dict[str, object]:
        stacks = [marker.stack.title for marker in self.markers]
        return {"stacks": stacks, "dependencies": self.dependencies, "spec": self.spec, "keywords": self.keywords}


def read_profile(workspace: Workspace, spec: str | None = None) -> Profile:
    """`spec` names a file or a folder to read in place of the current change."""
    project = workspace.project
    markers: dict[Stack, Marker] = {}
    needed: list[str] = []
    for stack, path in islice(_marker_files(workspace), _MAX_MARKERS):
        marker = Marker(stack, places.portable(path, project), is_below(workspace.start, os.path.dirname(path)))
        markers.setdefault(stack, marker)
        with suppress(OSError):
            for name in dependencies(os.path.basename(path), decode(read_bytes(path, 2**20))):
                if other := stack_called(name):  # such as typescript in package.json
                    markers.setdefault(other, marker._replace(stack=other))
                else:
                    needed.append(name)
    texts = []
    if spec:
        spec = os.path.abspath(os.path.join(workspace.start, spec))
        try:
            texts = [decode(read_bytes(file)) for file in (markdown_files(spec) if os.path.isdir(spec) else [spec])]
        except OSError as error:
            raise ForgeError(f"Cannot read {error.filename}: {reason(error)}. Give --spec a text file.") from error
    elif project and (change := current_change(project)):
        spec, files = change
        for file in files:
            with suppress(OSError):
                texts.append(decode(read_bytes(file)))
    unique = tuple(dict.fromkeys(needed))[:_MAX_DEPENDENCIES]
    return Profile(tuple(markers.values()), unique, spec, tuple(keywords(texts)))


def _marker_files(workspace: Workspace) -> Iterator[tuple[Stack, str]]:
    """From the current folder up to the project's top, and then a little way down from each."""
    if (project := workspace.project) is None:
        return
    queue, seen = deque([(workspace.start, 0)]), set[str]()
    while queue[-1][0] != project:
        queue.append((os.path.dirname(queue[-1][0]), 0))
    while queue and len(seen) < _MAX_FOLDERS:
        folder, depth = queue.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        with suppress(OSError), os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
            if depth and any(entry.name == "SKILL.md" for entry in entries):
                continue  # a skill's own tools
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    is_ours = entry.name not in _NOT_THE_PROJECT and entry.name not in _NOT_THE_PRODUCT
                    if is_ours and depth < _DEPTH and not entry.name.startswith("."):
                        queue.append((entry.path, depth + 1))
                elif (stack := stack_of_marker(entry.name)) and is_inside(entry.path, project):
                    yield stack, entry.path
