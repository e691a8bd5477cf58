"""The library API. In each call, `start` is the folder to act from: the current one by default."""

import os
from collections.abc import Sequence

from .errors import ForgeError as ForgeError
from .mcp_client.grants import require_extra
from .registry import refresh as refreshing
from .registry.refresh import Refreshed as Refreshed
from .routing import delegate as routing
from .routing.block import Delegation as Delegation
from .routing.block import Match as Match
from .settings import Workspace, open_workspace
from .skills.load import Loaded as Loaded
from .skills.load import choose, prompt_arguments, skill_text
from .skills.model import Catalog as Catalog
from .skills.model import Problem as Problem
from .skills.model import Skill as Skill
from .skills.scan import scan
from .skills.scan import scan_folder as scan_folder

Folder = str | os.PathLike[str]


def refresh(start: Folder = ".", *, force: bool = False) -> Refreshed:
    """Bring the project's registry up to date."""
    return refreshing.refresh(open_workspace(start), force=force)


def check(start: Folder = ".") -> list[str]:
    """Return how the registry's project rows differ from the project. An empty list means that they agree."""
    return refreshing.differences(open_workspace(start))


def list_skills(start: Folder = ".") -> Catalog:
    """Return every skill that the project can use, and the problems met on the way."""
    return scan(open_workspace(start))


def delegate(
    task: str,
    start: Folder = ".",
    *,
    files: Folder | Sequence[Folder] = (),
    command: str | None = None,
    skills: Sequence[str] = (),
    limit: int | None = None,
    subagent: str | None = None,
    judge: bool = False,
) -> Delegation:
    """Pick the skills that a subagent should read for `task`. The result's `block` is the text to hand it.

    With `judge`, the task is sent to the model that the user's settings name, which then chooses.
    """
    workspace = open_workspace(start)
    request = routing.Request(task, _items(files), command, _items(skills), limit, subagent=subagent)
    chooser = routing.users_judge(workspace) if judge else None
    return routing.delegate(workspace, scan(workspace), request, judge=chooser)


def load(name: str, start: Folder = ".", *, arguments: Sequence[str] = (), all_members: bool = False) -> Loaded:
    """Read a skill, a folder's entry point or an MCP prompt, whose `arguments` are KEY=VALUE words.

    `all_members` reads a whole folder. Without it, a folder that leaves a choice gives `choices` and no text.
    """
    workspace = open_workspace(start)
    chosen = choose(scan(workspace), name, all_members=all_members)
    return chosen._replace(text=text_of(workspace, chosen.skills, _items(arguments)))


def _items(value: Folder | Sequence[Folder] | None) -> tuple[str, ...]:
    """One string or path is one item, not a sequence of letters. None and an empty string are no items."""
    if not value:
        return ()
    if isinstance(value, str | os.PathLike):
        value = [value]
    return tuple(os.fspath(item) for item in value)


def text_of(workspace: Workspace, skills: Sequence[Skill], arguments: Sequence[str]) -> str:
    """Not public: the command shares it with `load`."""
    texts = []
    for skill in skills:
        if skill.server:
            require_extra()
            from .mcp_client.sync import prompt_text

            texts.append(prompt_text(workspace.settings, skill, prompt_arguments(skill, arguments)))
        else:
            texts.append(skill_text(skill, arguments, workspace))
    return "\n".join(texts)
