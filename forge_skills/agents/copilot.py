"""Copilot CLI."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from forge_skills.agents.base import Actor, Agent, Blockers, Exchange, Hook, Json, Tool, Wiring, spellings
from forge_skills.agents.settings import (
    Layers,
    SettingsFile,
    deciding_file,
    load,
    shared_and_local,
    table,
    tables,
    text,
    texts,
)
from forge_skills.agents.table import HOST_BY_KEY, PLUGIN_FOLDER, absolute_path
from forge_skills.files import is_inside

if TYPE_CHECKING:
    from forge_skills.agents.plugins import PluginFinder
    from forge_skills.memo import Memo
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Skill

_TOOLS = {
    "view": Tool("read", "path"),
    "edit": Tool("change", "path"),
    "create": Tool("change", "path"),
    "apply_patch": Tool("patch", "input", "patch"),
    "bash": Tool("shell", "command"),
    "powershell": Tool("shell", "command"),
    "skill": Tool("skill", "skill"),
}


class Copilot(Agent):
    host = HOST_BY_KEY["copilot"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(
            ".github/copilot-instructions.md",
            ".github/instructions",
            ".github/agents",
            ".github/hooks",
            ".github/skills",
        ),
        hook_file="hooks/forge.json",
        hook_form="typed",
        hooks={
            "start": Hook("sessionStart"),
            "delegate": Hook(
                "preToolUse",
                matcher="task",
                user_only=True,
                committed_event="userPromptSubmitted",
                earlier_event="subagentStart",
            ),
            "prompt": Hook("userPromptSubmitted", on_request=True),
            "tool": Hook("postToolUse", matcher="|".join(_TOOLS), optional=True),
        },
        protocol=Exchange(
            envelope="",
            tool_name="toolName",
            tool_input="toolArgs",
            rewrite="modifiedArgs",
            tools=("task",),
            tells_subagents=True,
            subagent_type="agent_type",
        ),
        read_advice="allow those folders when it asks, or start it with --add-dir",
        shared_roots=(".agents/skills",),
        project_step="trust the project's folder when it asks, or the project's hooks do not run.",
        posix_key="bash",
        notice_key="additionalContext",
    )
    lists_folders_of = ("claude", "agents")
    listing_characters = 12000
    names_roots = True
    manifest_folders = (".plugin", "", ".github/plugin", PLUGIN_FOLDER)
    own_messages = ("<system_notification>",)

    def is_calling(self, payload: Json) -> bool:
        """It sets a variable for hooks alone.

        A project's settings could have Claude Code set it too, so Claude Code's own mark counts for more.
        """
        return bool(os.environ.get("COPILOT_PROJECT_DIR")) and "CLAUDECODE" not in os.environ

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("COPILOT_PROJECT_DIR", "")

    def actor(self, payload: Json) -> Actor:
        subagent_type = text(payload.get("agentType")) or text(payload.get("agentName"))
        return Actor(text(payload.get("sessionId")), text(payload.get("agentId")), subagent_type)

    def delegation_id(self, payload: Json) -> str:
        """Only the event that fires in the subagent has one. In a call of the task tool, the id is the caller's."""
        return "" if "toolName" in payload else self.actor(payload).subagent

    def delegated_by(self, payload: Json) -> str:
        return self.actor(payload).subagent

    def tool_failed(self, payload: Json) -> bool:
        return text(table(payload, "toolResult").get("resultType")) not in ("", "success")

    def settings_paths(self, folders: Sequence[str], main_checkout: str | None, memo: "Memo") -> list[SettingsFile]:
        names = "config.json", "settings.json"  # older clients keep their settings in the first
        files = [SettingsFile(os.path.join(self.host.user_folder.path(), name), "user") for name in names]
        return files + shared_and_local(folders, os.path.join(".github", "copilot"), main_checkout)

    def denied(self, layers: Layers, catalog: "Catalog") -> "list[Skill]":
        off = {name for settings in layers.values() for name in texts(settings.get("disabledSkills"))}
        return [skill for skill in catalog.skills if off and spellings(skill) & off]

    def named_roots(self, settings: Json) -> list[str]:
        return texts(settings.get("skillDirectories"))

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        file = deciding_file(self.layers(workspace), "disableAllHooks", value=True)
        return {file.path: "disableAllHooks is true"} if file else {}

    def lacks_trust(self, hook_file: str, names: Sequence[str], project: str | None) -> bool:
        settings = load(os.path.join(self.host.user_folder.path(), "config.json"))
        folders = texts(settings.get("trustedFolders") or settings.get("trusted_folders"))
        return bool(project and settings and not any(is_inside(project, folder) for folder in folders))

    def find_plugins(self, workspace: "Workspace", projects: list[str], finder: "PluginFinder") -> None:
        memo, user_folder = finder.memo, self.host.user_folder.path()
        if memo.stamp(os.path.join(user_folder, "config.json")) is None:
            return
        installed = memo.read(os.path.join(user_folder, "config.json"), _copilot_installs)
        live_markets = memo.read(os.path.join(user_folder, "settings.json"), _live_marketplaces)
        if not installed and not live_markets:
            return
        on_unless_named = [key for key, (_, is_on) in installed.items() if is_on]
        for key, scope in finder.enabled(self.settings_files(workspace, memo, projects), on_unless_named).items():
            name, _, market = key.partition("@")
            folders = [installed[key][0]] if key in installed else []
            listing = finder.listing(live_markets[market], name) if market in live_markets else None
            if listing and listing.source:
                folders = finder.present(live_markets[market], [listing.source]) or folders
            for folder in folders:
                finder.add(name, scope, folder, finder.manifest(folder).skills or finder.or_itself(folder, ["skills"]))


def _copilot_installs(path: str) -> dict[str, tuple[str, bool]]:
    """Each plugin's folder, and whether it is on."""
    settings = load(path)
    installs = {}
    for record in tables(settings.get("installedPlugins") or settings.get("installed_plugins")):
        name, market = text(record.get("name")), text(record.get("marketplace"))
        usual = os.path.join(os.path.dirname(path), "installed-plugins", market or "_direct", name)
        folder = absolute_path(text(record.get("cache_path"))) or usual
        installs[f"{name}@{market}" if market else name] = folder, record.get("enabled") is not False
    return installs


def _live_marketplaces(path: str) -> dict[str, str]:
    """The folders of those that are folders of the user's."""
    markets = {}
    for name, record in table(load(path), "extraKnownMarketplaces").items():
        source = table(record, "source")
        if source.get("source") == "directory" and (folder := absolute_path(text(source.get("path")))):
            markets[name] = folder
    return markets


AGENT = Copilot()
