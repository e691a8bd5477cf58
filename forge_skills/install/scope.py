"""Where skills are installed and linked: in one project, or in the home folder for all of them.

A lock file names agents and no paths, so it cannot aim a link.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from .. import places
from ..agents.table import PROFILES
from ..errors import ForgeError, WriteRefused
from ..files import real_path, require_inside
from ..git import ask_for_paths
from ..settings import Workspace, open_workspace
from ..sources.paths import folder_name
from .lockfile import LINKABLE


class Scope(NamedTuple):
    workspace: Workspace  # the user's has no project, so no project's settings count in it
    top: str  # the folder that holds .forge

    @property
    def is_user(self) -> bool:
        return self.workspace.project is None

    @property
    def skills_folder(self) -> Path:
        return Path(self.top, ".forge", "skills")

    def folder(self, name: str) -> Path:
        return self.skills_folder / folder_name(name)

    def is_tracked(self, folder: Path) -> bool:
        """Whether a pull changes a skill's folder along with the lock file."""
        return bool(ask_for_paths(self.top, "ls-files", "--", f":(literal){real_path(folder)}"))

    def make_link(self, name: str, agent: str) -> bool:
        """Say whether one was made. A link in the skill's own place may be a clone's, and gets none."""
        link, folder = self._link_path(name, agent), self.folder(name)
        if real_path(link) == real_path(folder) or folder.is_symlink():
            return False
        if os.path.lexists(link):
            raise WriteRefused(f"{link} already exists, and forge does not replace it.")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(self._target(link), target_is_directory=True)
        return True

    def remove_links(self, name: str) -> None:
        """Only those that are as forge makes them. Whatever else has taken their place is the user's."""
        for agent in LINKABLE:
            with suppress(OSError, WriteRefused):
                link = self._link_path(name, agent)
                if link.readlink() == self._target(link):
                    link.unlink()

    def _link_path(self, name: str, agent: str) -> Path:
        if self.is_user:
            return Path(PROFILES[agent].user_skills(), folder_name(name))
        parent = PROFILES[agent].project_skills(self.top)
        require_inside(parent, self.top)
        return Path(parent, folder_name(name))

    def _target(self, link: Path) -> Path:
        return Path(os.path.relpath(real_path(self.skills_folder), real_path(link.parent)), link.name)


def open_scope(workspace: Workspace, *, is_user: bool = False) -> Scope:
    if is_user:
        scope = Scope(open_workspace(places.home()), real_path(places.home()))
    elif workspace.project:
        scope = Scope(workspace, workspace.project)
    else:
        raise ForgeError(f"{workspace.start} is never a project. Change to a project's folder, or pass --user.")
    require_inside(scope.skills_folder.parent, scope.top)
    require_inside(scope.skills_folder, scope.top)
    return scope
