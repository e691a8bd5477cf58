"""What forge asks of a wired agent, and the answers that hold unless the agent's own module says otherwise.

A hook loads this and one agent's module after every tool call, so they import what is slow only where it is used.
"""

import os
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from .settings import (
    Layers,
    SettingsFile,
    deciding_file,
    json_table,
    load,
    owned_by,
    setting,
    text,
    texts,
)
from .table import PROFILES, WIRED
from .tools import Tool, ToolUse

if TYPE_CHECKING:
    from ..settings import Workspace
    from ..skills.model import Catalog, Skill

Json = dict[str, Any]

MAX_CONTEXT = 9500  # by `Agent.context_size`: past about 10,000, agents cut a hook's text or show only a preview


class Hook(NamedTuple):
    event: str
    matcher: str = ""
    user_only: bool = False  # the agent blocks when the command is missing, which would stop a teammate without forge
    committed_event: str = ""  # what a project gets in place of a user-only event
    borrowed: bool = False  # Copilot runs this entry too, and would block in the same way
    is_quiet: bool = False  # it runs often, so it must not show an error to a teammate without forge


class Exchange(NamedTuple):
    envelope: str = "hookSpecificOutput"  # the object that a reply goes in, or "" for the top level
    context: str = "additionalContext"
    tool_name: str = "tool_name"
    tool_input: str = "tool_input"
    rewrite: str = ""  # the reply's key for a new tool input, or "" if a subagent's task is out of reach
    tools: tuple[str, ...] = ()  # the tools that start a subagent, in lower case
    tells_subagents: bool = False  # the hook may also run as a subagent starts, and give it context
    subagent_type: str = "subagent_type"  # the tool input's key for it
    default_subagent: str = ""  # the type that starts when the input names none
    go_ahead: dict[str, dict[str, object]] | None = None  # by hook: what every reply holds, even one that adds nothing


class Wiring(NamedTuple):
    """What `forge init` installs. Files are named from the agent's project folder or user folder."""

    signs: tuple[str, ...]  # paths in a project that show the agent is in use
    hook_file: str
    hook_form: Literal["grouped", "flat", "typed", "script"]
    hooks: dict[str, Hook]  # by forge's name: start, delegate, subagent, prompt, tool or compact
    protocol: Exchange
    command_form: Literal["md", "toml", "skill"] = "skill"
    command_spelling: str = "/forge-{}"  # how a user types one of forge's commands
    read_rules: str = ""  # the dotted setting that lets subagents read a folder outside the project
    read_advice: str = ""  # for an agent that guards such folders
    shared_roots: tuple[str, ...] = ()  # the roots under home, beside its own, that it reads unasked
    next_step: str = ""
    project_step: str = ""  # one that hooks installed with --user do not need
    local_file: str = ""  # a project's uncommitted settings, which may hold hooks too
    windows_key: str = ""  # that of a hook's command for Windows, where its shell is not PowerShell
    notice_key: str = ""  # that of a start hook's reply whose text reaches the user
    hook_seconds: float = 30  # how long it waits for a hook

    def hooks_for(self, project: str | None, *, prompts: bool = False) -> dict[str, Hook]:
        """The hooks to install for the user, or for a project those that are safe to commit."""
        hooks = {}
        for name, hook in self.hooks.items():
            if name == "prompt" and not prompts:
                continue
            if not project or not hook.user_only:
                hooks[name] = hook
            elif hook.committed_event:
                hooks[name] = Hook(hook.committed_event)
        return hooks


class Actor(NamedTuple):
    session: str
    subagent: str = ""  # its id, which is empty for the lead and where the agent marks no subagent
    subagent_type: str = ""


class Agent:
    """A coding agent that forge can wire itself into. Its module has one, named AGENT."""

    key: str
    wiring: Wiring
    tools: dict[str, Tool]  # those that read or change files, or load skills, by name

    project_variable: str = ""  # the one that tells a hook where the session began
    marks_subagents: bool = True  # a tool hook can tell a subagent's call from the lead's

    own_messages: tuple[str, ...] = ()  # how those begin that it sends itself, and that a prompt hook gets too
    nudges: tuple[str, ...] = ()  # such messages, whole
    preambles: tuple[str, ...] = ()  # the elements that it puts before what the user typed

    settings_file: str = ""  # in its folder of a project. The user's has the same name.
    has_local_settings: bool = False  # a settings.local.json beside a project's
    reads_comments: bool = True  # else it ignores a whole file of JSON settings that has one
    root_settings: tuple[str, ...] = ()  # the dotted settings that add folders of skills
    skills_switch: str = ""  # the dotted setting that switches all skills off when it is false
    disabled_skills: str = ""  # the dotted setting that lists the names of skills to switch off
    hook_switches: tuple[tuple[str, bool], ...] = ()  # each dotted setting, with the value that stops all hooks
    managed_hooks_only: str = ""  # the setting by which an administrator stops all hooks but their own

    lists_folders_of: tuple[str, ...] = ()  # the other agents whose skills folders it reads, by key
    prefers_personal_skills: bool = False  # a name stands for the user's skill rather than the project's
    lists_scoped_skills: bool = True  # else a skill with `paths` shows only once a file that they cover is open
    lists_nested_skills: bool = True  # else only those whose folder lies directly in a root
    listing_characters: int = sys.maxsize  # past this, its own list of skills leaves descriptions out

    def __init__(self) -> None:
        self.profile = PROFILES[self.key]
        self.title = self.profile.title
        self.listed_profiles = [PROFILES[key] for key in (self.key, *self.lists_folders_of)]

    def path(self, project: str | None, relative: str) -> str:
        """A file in its folder of a project, or without one in its user folder."""
        if project is None:
            return os.path.join(self.profile.user_folder.path(), *relative.split("/"))
        return os.path.join(project, self.profile.project_folder or "", *relative.split("/"))

    def context_size(self, context: str) -> int:
        return len(context)

    def caller(self, payload: Json) -> "Agent":
        """The agent to answer, which may be another that runs this one's hooks."""
        return self

    def folder(self, payload: Json) -> str:
        """Where the agent is working now, or "" if it does not say."""
        return text(payload.get("cwd"))

    def session_folder(self, payload: Json) -> str:
        """Where the session began, or "" if the agent does not say."""
        return os.environ.get(self.project_variable, "")

    def open_folders(self, payload: Json) -> list[str]:
        return [self.session_folder(payload)]

    def actor(self, payload: Json) -> Actor:
        return Actor(text(payload.get("session_id")), text(payload.get("agent_id")), text(payload.get("agent_type")))

    def delegation_id(self, payload: Json) -> str:
        """At a delegation, the value that `delegated_by` will give for its subagent. Empty if there is no such tie."""
        return ""

    def delegated_by(self, payload: Json) -> str:
        """At a subagent's tool call, the `delegation_id` of the call that started it, or ""."""
        return ""

    def tool_input(self, payload: Json) -> object:
        given = payload.get(self.wiring.protocol.tool_input)
        if isinstance(given, str) and given.lstrip().startswith("{"):  # JSON inside the JSON
            return json_table(given)
        return given

    def tool_failed(self, payload: Json) -> bool:
        """Most agents run the tool hook only after a success."""
        return False

    def tool_use(self, payload: Json) -> ToolUse:
        tool = self.tools.get(text(payload.get(self.wiring.protocol.tool_name)))
        if tool is None or self.tool_failed(payload):
            return ToolUse()
        return tool.use(self.tool_input(payload), os.path.abspath(self.folder(payload)))

    def possible_settings(self, folders: Sequence[str], main_checkout: str | None) -> list[SettingsFile]:
        """Where its settings may be, each overriding those before it. `folders` are the project's, top first."""
        if not self.settings_file:
            return []
        files = [SettingsFile(self.path(None, os.path.basename(self.settings_file)), "user")]
        local_file = self.settings_file.replace(".json", ".local.json")
        for folder in folders:
            files.append(SettingsFile(self.path(folder, self.settings_file), "shared"))
            if self.has_local_settings:
                if main_checkout and folder == folders[0]:  # a worktree has its own copy of all but this one
                    files.append(SettingsFile(self.path(main_checkout, local_file), "local"))
                files.append(SettingsFile(self.path(folder, local_file), "local"))
        return files + [SettingsFile(path, "administrator") for path in self.managed_settings()]

    def managed_settings(self) -> list[str]:
        return []

    def read_settings(self, workspace: "Workspace", folders: Sequence[str], main_checkout: str | None = None) -> Layers:
        layers = {}
        for file in self.possible_settings(folders, main_checkout):
            if workspace.personal or file.owner == "shared":
                layers[file] = load(file.path, comments=self.reads_comments)
        return layers

    def layers(self, workspace: "Workspace", main_checkout: str | None = None) -> Layers:
        """Its settings, when it is started in `workspace.start`."""
        folders = [workspace.start] if workspace.project else []
        while workspace.project and len(folders[0]) > len(workspace.project):
            folders.insert(0, os.path.dirname(folders[0]))
        return self.read_settings(workspace, folders, main_checkout)

    def for_subagent(self, layers: Layers, subagent: str, header: Json) -> Layers:
        """The settings as they hold for a type of subagent, whose own file has this `header`."""
        return layers

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterable[Skill]":
        """The skills that these settings switch off. It is asked apart about an administrator's."""
        if deciding_file(layers, self.skills_switch, False):
            return catalog.skills
        off: set[str] = set()
        for settings in layers.values():
            off.update(map(str.lower, texts(setting(settings, self.disabled_skills))))
        return [skill for skill in catalog.skills if off and not off.isdisjoint(map(str.lower, spellings(skill)))]

    def hook_blockers(self, layers: Layers) -> dict[str, str]:
        """What stops forge's hooks, such as "disableAllHooks is true", by the file that says it."""
        blockers = {}
        for switch, value in self.hook_switches:
            if file := deciding_file(layers, switch, value):
                blockers[file.path] = f"{switch} is {str(value).lower()}"
        if file := deciding_file(owned_by(layers, "administrator"), self.managed_hooks_only, True):
            blockers[file.path] = f"{self.managed_hooks_only} is true"
        return blockers

    def lacks_trust(self, project: str | None) -> bool:
        """Whether it has run, yet would skip a project's hooks, or with None the user's, for want of trust."""
        return False

    def described(self, skills: "Sequence[Skill]") -> set[str]:
        """The names of the skills whose descriptions the lead is sure to find in the agent's own list."""
        roots = tuple(profile.project_skills(os.sep) for profile in self.listed_profiles)
        user_roots = [profile.user_skills() for profile in self.listed_profiles]
        user_folder = self.path(None, "")
        names, room = set(), self.listing_characters
        for skill in skills:
            root = skill.root or ""
            if skill.plugin:
                is_found = root.startswith(user_folder) or (skill.is_in_root and self.key == "claude")
            elif not self.lists_nested_skills and skill.file.count(os.sep, len(root)) != 2:
                is_found = False
            else:
                is_found = root in user_roots or (skill.scope == "project" and root.endswith(roots))
            is_shown = skill.model_invocable and (self.lists_scoped_skills or not skill.paths)
            if is_found and is_shown and skill.file.endswith("SKILL.md"):
                names.add(skill.name)
                room -= len(skill.name) + len(skill.description) + len(skill.when_to_use)
                if room < 0:
                    return set()
        return names


def spellings(skill: "Skill") -> set[str]:
    return {skill.name, skill.name.rpartition(":")[2]}


def covers_tool(pattern: str, tool: str) -> bool:
    start, star, end = pattern.partition("*")
    return tool.startswith(start) and tool[len(start) :].endswith(end) if star else pattern == tool


def agent_for(key: str) -> Agent:
    """`key` is one of WIRED."""
    name = f"forge_skills.agents.{key}"
    __import__(name)  # importlib would cost a hook more than the module does
    agent: Agent = sys.modules[name].AGENT
    return agent


def all_agents() -> list[Agent]:
    return [agent_for(key) for key in WIRED]
