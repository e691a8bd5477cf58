"""Codex."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from forge_skills.agents.base import Agent, Blockers, Exchange, Hook, Tool, Wiring
from forge_skills.agents.settings import (
    Layers,
    SettingsFile,
    deciding_file,
    load,
    names_in,
    owned_by,
    table,
    tables,
    text,
)
from forge_skills.agents.table import HOST_BY_KEY, MANAGED_FOLDERS, PLUGIN_FOLDER

if TYPE_CHECKING:
    from forge_skills.agents.plugins import PluginFinder
    from forge_skills.memo import Memo
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Skill

_TOOLS = {"Bash": Tool("shell", "command"), "apply_patch": Tool("patch", "command")}
_OWN_MESSAGES = (
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<hook_prompt",
    "<codex_internal_context",
    "<codex_delegation>",
)
_OFF_FOR_A_JUDGE = ("hooks", "plugins", "apps", "shell_tool", "view_image", "goals", "sleep_tool", "image_generation")
_JUDGE_SETTINGS = (
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    'web_search="disabled"',
    "agents.enabled=false",
    "analytics.enabled=false",  # offline, it would linger for five seconds
)


class Codex(Agent):
    host = HOST_BY_KEY["codex"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".codex",),
        hook_file="hooks.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("SubagentStart"),
            "prompt": Hook("UserPromptSubmit", on_request=True),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), optional=True),
        },
        # The task travels encrypted, and the older tool takes a rewrite only with an approval.
        protocol=Exchange(tells_subagents=True),
        posix_key="command",
        windows_key="commandWindows",
        notice_key="systemMessage",
        hook_seconds=600,
        command_spelling="$forge-{}",
        next_step="trust the new hooks with /hooks. Until you do, it skips them without a word.",
    )
    lists_folders_of = ("agents",)
    listing_characters = 0  # it lists names and paths alone
    manifest_folders = (".codex-plugin", PLUGIN_FOLDER)
    own_messages = _OWN_MESSAGES
    preambles = ("environment_context",)

    def judge_arguments(self, instructions_file: str) -> list[str]:
        arguments = ["exec", "--ephemeral", "--ignore-user-config", "--skip-git-repo-check"]
        arguments += ["-s", "read-only", "-m", "gpt-6-luna"]
        for feature in _OFF_FOR_A_JUDGE:
            arguments += ["--disable", feature]
        instructions = f"model_instructions_file={json.dumps(instructions_file, ensure_ascii=False)}"
        for setting in *_JUDGE_SETTINGS, instructions:
            arguments += ["-c", setting]
        return arguments

    def settings_paths(self, folders: Sequence[str], main_checkout: str | None, memo: "Memo") -> list[SettingsFile]:
        files = [SettingsFile(os.path.join(self.host.user_folder.path(), "config.toml"), "user")]
        for folder in folders:
            files.append(SettingsFile(os.path.join(folder, ".codex", "config.toml"), "shared"))
        for name in "config.toml", "managed_config.toml":
            files.append(SettingsFile(os.path.join(MANAGED_FOLDERS["codex"], name), "administrator"))
        return files

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        """It ignores a project's [[skills.config]], even in a project that it trusts."""
        states: dict[object, object] = {}  # by a skill's name, or by its file's identity
        for file, settings in owned_by(layers, "user", "administrator").items():
            for entry in tables(table(settings, "skills").get("config")):
                if named := text(entry.get("path")):
                    path = os.path.join(os.path.dirname(file.path), os.path.expanduser(named))
                    states[_identity(os.path.join(path, "SKILL.md")) or _identity(path)] = entry.get("enabled")
                else:
                    states[text(entry.get("name"))] = entry.get("enabled")
        off = {named for named, enabled in states.items() if enabled is False and named}
        has_files = any(not isinstance(named, str) for named in off)
        for skill in catalog.skills:
            if skill.name in off or (has_files and _identity(skill.file) in off):
                yield skill

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        requirements = SettingsFile(os.path.join(MANAGED_FOLDERS["codex"], "requirements.toml"), "administrator")
        required = {requirements: load(requirements.path)} if workspace.personal else {}
        blockers = {}
        if file := deciding_file(self.layers(workspace) | required, "features", "hooks", value=False):
            blockers[file.path] = "features.hooks is false"
        if file := deciding_file(required, "allow_managed_hooks_only", value=True):
            blockers[file.path] = "allow_managed_hooks_only is true"
        return blockers

    def lacks_trust(self, hook_file: str, names: Sequence[str], project: str | None) -> bool:
        """It keeps a record for each hook, under a key such as FILE:session_start:0:0."""
        settings = load(os.path.join(self.host.user_folder.path(), "config.toml"))
        trusted = {key.rsplit(":", 2)[0].replace("_", "").lower() for key in table(settings, "hooks", "state")}
        wanted = {f"{hook_file}:{self.wiring.hooks[name].event}".replace("_", "").lower() for name in names}
        return bool(settings) and not wanted <= trusted

    def find_plugins(self, workspace: "Workspace", projects: list[str], finder: "PluginFinder") -> None:
        store = os.path.join(self.host.user_folder.path(), "plugins", "cache")
        markets = finder.memo.read(store, names_in)
        if not markets:
            return
        for key, scope in finder.enabled(self.settings_files(workspace, finder.memo, projects)).items():
            name, _, market = key.partition("@")
            # Only names that are there are joined, so a project's settings cannot spell a path.
            if market in markets and name in finder.memo.read(os.path.join(store, market), names_in):
                versions = os.path.join(store, market, name)
                if newest := max(finder.subfolders(versions), key=_version_order, default=""):
                    folder = os.path.join(versions, newest)
                    finder.add(name, scope, folder, finder.manifest(folder).skills or ["skills"])


def _version_order(version: str) -> tuple[bool, list[int], bool, str]:
    """A development copy comes before any release, and a release before its previews."""
    release, _, preview = version.partition("-")
    return version == "local", [int(number) for number in re.findall("[0-9]+", release)], not preview, version


def _identity(path: str) -> tuple[object, ...] | None:
    """One stat finds a file by any of its links, at a fraction of the cost of resolving its path."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else (os.path.realpath(path),)


AGENT = Codex()
