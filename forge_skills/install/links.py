"""The links that show an installed skill to an agent. A lock file names agents and no paths, so it aims none."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from forge_skills.agents.table import PROFILES
from forge_skills.errors import WriteRefused
from forge_skills.files import real_path, reason, require_inside
from forge_skills.install.lockfile import LINKABLE
from forge_skills.install.scope import Scope


def free_place(scope: Scope, folder: Path, agent: str) -> Path | None:
    """Where to make the link, or None if the agent's folder leads to the skill already. Raises WriteRefused."""
    link = _link_path(scope, folder, agent)
    if real_path(link) == real_path(folder):
        return None
    if os.path.lexists(link):
        raise WriteRefused(f"{link} already exists, and forge does not replace it with a link. Move it first.")
    return link


def make_links(scope: Scope, folder: Path, agents: Iterable[str]) -> tuple[list[str], list[str]]:
    """Make those that are missing. Return the agents that got one, and a note for each that could not."""
    linked, notes = [], []
    for agent in agents:
        try:
            if not folder.is_symlink() and (link := free_place(scope, folder, agent)):
                link.parent.mkdir(parents=True, exist_ok=True)
                os.symlink(_target(link, folder), link, target_is_directory=True)
                linked.append(agent)
        except WriteRefused as error:
            notes.append(f"{folder.name} is not linked for {agent}: {error}")
        except OSError as error:
            advice = f"Check permissions (on Windows, Developer Mode), then run `{scope.command('restore')}`."
            notes.append(f"{folder.name} is not linked for {agent}: {reason(error)}. {advice}")
    return linked, notes


def remove_links(scope: Scope, folder: Path) -> None:
    """Only those that are as forge makes them. Whatever else has taken their place is the user's."""
    for agent in LINKABLE:
        with suppress(OSError, WriteRefused):
            link = _link_path(scope, folder, agent)
            if os.path.normpath(os.readlink(link)) == _target(link, folder):
                link.unlink()


def _link_path(scope: Scope, folder: Path, agent: str) -> Path:
    if scope.is_user:
        return Path(PROFILES[agent].user_folder.path(), "skills", folder.name)
    parent = PROFILES[agent].project_skills(scope.top)
    require_inside(parent, scope.top)
    return Path(parent, folder.name)


def _target(link: Path, folder: Path) -> str:
    return os.path.relpath(Path(real_path(folder.parent), folder.name), real_path(link.parent))
