import os
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..files import real_path
from .base import Agent, Exchange, Hook, Json, Wiring
from .settings import Layers, load, owned_by, table, tables, text
from .table import MANAGED_FOLDERS
from .tools import Tool

if TYPE_CHECKING:
    from ..skills.model import Catalog, Skill

_TOOLS = {"Bash": Tool("shell", "command"), "apply_patch": Tool("patch", "command")}
_HASHED_KEYS = ("type", "command", "timeout", "async", "statusMessage", "additionalContextLimit")
_OWN_MESSAGES = (
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_shell_command>",
    "<hook_prompt",
    "<codex_internal_context",
    "<codex_delegation>",
)


class Codex(Agent):
    key = "codex"
    tools = _TOOLS
    wiring = Wiring(
        signs=(".codex",),
        hook_file="hooks.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("SubagentStart"),
            "prompt": Hook("UserPromptSubmit"),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), is_quiet=True),
        },
        # The task travels encrypted, and the older tool takes a rewrite only with an approval.
        protocol=Exchange(tells_subagents=True),
        windows_key="commandWindows",
        notice_key="systemMessage",
        hook_seconds=600,
        command_spelling="$forge-{}",
        next_step="trust and enable the hooks with /hooks. Until you do, it skips them without a word.",
    )
    lists_folders_of = ("agents",)
    listing_characters = 0  # it lists names and paths alone
    settings_file = "config.toml"
    hook_switches = (("features.codex_hooks", False), ("features.hooks", False))
    managed_hooks_only = "allow_managed_hooks_only"
    own_messages = _OWN_MESSAGES
    preambles = ("environment_context",)

    def context_size(self, context: str) -> int:
        """It keeps 2,500 tokens, which it counts as four bytes each."""
        return len(context.encode(errors="replace"))

    def managed_settings(self) -> list[str]:
        names = "config.toml", "managed_config.toml", "requirements.toml"
        return [os.path.join(MANAGED_FOLDERS["codex"], name) for name in names]

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        """It ignores a project's [[skills.config]], even in a project that it trusts."""
        states: dict[str, object] = {}  # by a skill's name, or by the real path of its file or folder
        for file, settings in owned_by(layers, "user", "administrator").items():
            for entry in tables(table(settings, "skills").get("config")):
                if named := text(entry.get("path")):
                    path = os.path.join(os.path.dirname(file.path), os.path.expanduser(named))
                    states[real_path(path)] = entry.get("enabled")
                else:
                    states[text(entry.get("name"))] = entry.get("enabled")
        off = {named for named, enabled in states.items() if enabled is False and named}
        has_files = any(map(os.path.isabs, off))
        for skill in catalog.skills:
            real = real_path(skill.path) if has_files and skill.path else ""
            if not off.isdisjoint((skill.name, real, os.path.dirname(real))):
                yield skill

    def lacks_trust(self, project: str | None) -> bool:
        """It keeps a record of each hook, which /hooks can also switch off."""
        from ..worktrees import main_checkout
        from .hook_files import forge_actions

        settings = load(self.path(None, "config.toml"))
        # In a linked worktree, it runs the main checkout's hooks.
        hook_file = self.path(project and (main_checkout(project) or project), self.wiring.hook_file)
        for action in forge_actions(self, load(hook_file)) if settings else ():
            event = re.sub(r"\B([A-Z])", r"_\1", action.event).lower()
            record = table(settings, "hooks", "state", f"{hook_file}:{event}:{action.entry}:{action.position}")
            is_trusted = record.get("trusted_hash") == _hook_hash(event, action.matcher, action.fields)
            if not is_trusted or record.get("enabled") is False:
                return True
        return False


def _hook_hash(event: str, matcher: str, action: Json) -> str:
    """Trust is tied to this hash of a hook with its defaults filled in, so any change needs trust anew."""
    import hashlib
    import json

    handler = {"async": False, "timeout": 600} | {key: action[key] for key in _HASHED_KEYS if key in action}
    if os.name == "nt" and "commandWindows" in action:
        handler["command"] = action["commandWindows"]
    hook: Json = {"event_name": event, "hooks": [handler]}
    if matcher:
        hook["matcher"] = matcher
    canonical = json.dumps(hook, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(canonical.encode(errors="replace")).hexdigest()


AGENT = Codex()
