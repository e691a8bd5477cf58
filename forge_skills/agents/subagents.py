"""What an agent's own files say about a subagent's skills: which are switched off, and which it starts with."""

import os

from ..files import content
from ..settings import Workspace
from ..skills.model import Catalog, Skill
from ..skills.roots import main_of
from ..watchdog import TimeLimit
from .base import Json, agent_for
from .plugins import plugin_of
from .settings import Layers, owned_by, plugin_switches
from .table import CLAUDE, Profile, folder_in_root


def switched_off(workspace: Workspace, catalog: Catalog, profile: Profile, subagent: str | None = None) -> set[str]:
    """The names of the skills that a user, a project or an administrator has switched off in this agent."""
    agent = agent_for(profile.key)
    # Copilot runs Claude Code's hooks too. A project's settings could set its variable, so CLAUDECODE counts for more.
    if profile == CLAUDE and os.environ.get("COPILOT_PROJECT_DIR") and "CLAUDECODE" not in os.environ:
        agent = agent_for("copilot")
    layers = agent.layers(workspace, main_of(workspace))
    layers = agent.for_subagent(layers, subagent or "", _header(workspace, catalog, profile, subagent))
    off: list[Skill] = []
    # An administrator's settings are judged apart, so that no order or spelling of other rules can undo them.
    with TimeLimit(f"Matching the skills that {agent.title}'s settings deny"):
        for group in owned_by(layers, "user", "shared", "local"), owned_by(layers, "administrator"):
            off += *agent.denied(group, catalog), *_in_disabled_plugins(group, catalog)
    return {skill.name for skill in off}


def preloaded(workspace: Workspace, catalog: Catalog, profile: Profile | None, subagent: str | None) -> list[str]:
    """The skills that the agent puts in this subagent's context by itself, named as its file names them."""
    header = _header(workspace, catalog, CLAUDE, subagent) if profile in (None, CLAUDE) else {}
    if "skills" not in header:
        return []
    from ..skills.parse import names_of

    return list(names_of(header["skills"]))


def _header(workspace: Workspace, catalog: Catalog, profile: Profile, subagent: str | None) -> Json:
    if not subagent or not profile.subagent_files or os.path.basename(subagent) != subagent:
        return {}
    below = os.path.join(*profile.subagent_files.folder.split("/"), "")
    name = subagent + profile.subagent_files.suffix
    paths = [agent.path for agent in catalog.agents if agent.name == subagent and below in agent.path]
    if workspace.project:
        paths.append(os.path.join(workspace.project, below, name))
    if workspace.personal:
        paths.append(os.path.join(profile.user_folder.path(), "agents", name))
    data = content(next(filter(os.path.isfile, paths), ""))
    # Most headers say nothing of skills, which spares a hook the YAML parser.
    if not any(word in data.replace(b"\0", b"") for word in (b"skills:", b"skill:", b'skill"', b"permission")):
        return {}
    from ..skills.parse import header_fields

    return header_fields(data)


def _in_disabled_plugins(layers: Layers, catalog: Catalog) -> list[Skill]:
    """The catalog has a plugin that another agent enables, or that is disabled only in the start folder."""
    switches = plugin_switches(*layers.values())
    off = {key.partition("@")[0] for key, is_on in switches.items() if not is_on}
    off -= {key.partition("@")[0] for key, is_on in switches.items() if is_on}
    in_roots = {name for name in off if f"{name}@skills-dir" in switches}  # plugins that lie in a skills folder
    skills = []
    for skill in catalog.skills:
        if skill.plugin and not skill.is_in_root:
            if skill.plugin in off:
                skills.append(skill)
        elif in_roots and skill.root and plugin_of(folder_in_root(skill.file, skill.root)) in in_roots:
            skills.append(skill)
    return skills
