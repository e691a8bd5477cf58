"""Where skills are installed: in one project, or in the home folder for all of them."""

import shlex
from pathlib import Path
from typing import NamedTuple

from forge_skills import places
from forge_skills.errors import ForgeError
from forge_skills.files import real_path, require_inside
from forge_skills.git import ask_for_paths
from forge_skills.settings import Workspace, open_workspace
from forge_skills.sources.paths import folder_name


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

    def command(self, verb: str, *words: str) -> str:
        """A command to advise."""
        options = ["--user"] if self.is_user else []
        return shlex.join(["forge", "skill", verb, *options, *words])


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
