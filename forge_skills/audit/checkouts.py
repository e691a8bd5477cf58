"""The folders that are one project: its checkout and its worktrees, including those that are gone."""

import os
import re
from functools import cache
from pathlib import Path

from ..files import content, is_below, real_path
from ..places import portable, repository_top
from ..worktrees import common_folder, git_folder, repository_home

_NESTED_WORKTREE = re.compile(r"^(?:\.claude/worktrees|\.worktrees)/[^/]+/")  # where agents make them, and remove them


class Checkouts:
    def __init__(self, project: str) -> None:
        self.project = project
        folders = {project, repository_home(project)}
        top = repository_top(project)
        if top and (own := git_folder(top)):
            for record in Path(common_folder(own), "worktrees").glob("*/gitdir"):
                if worktree := os.fsdecode(content(record)).strip():
                    folders.add(os.path.dirname(real_path(record.parent / worktree)) + project[len(top) :])
        self.folders = sorted(folders, key=len, reverse=True)  # innermost first
        self._real_folder = cache(real_path)

    def has_session_from(self, folder: str) -> bool:
        """Whether a session that began there is the project's. Another repository may lie inside it."""
        if not os.path.isabs(folder) or self.from_top(os.path.join(folder, "file")) is None:
            return False
        top = repository_top(self._real_folder(folder))
        return top is None or top in self.folders or self.from_top(top) is None

    def from_top(self, path: str) -> str | None:
        """An absolute path as globs see it, or None if it is not the project's."""
        folder, name = os.path.split(path)
        real = os.path.join(self._real_folder(folder), name)
        for top in self.folders:
            if is_below(real, top):
                return _NESTED_WORKTREE.sub("", portable(real, top))
        return None
