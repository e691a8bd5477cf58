"""Putting forge's hooks in an agent's hook file, and taking them out. They are known by their commands."""

import re
from copy import deepcopy

from ..agents.base import Agent, Hook, Json
from ..agents.hook_files import Action, forge_actions
from ..agents.settings import load, text
from ..templates import render
from .json_editor import drop_if_empty, editing, lines_to_add, list_at
from .own_files import set_own_file
from .plan import Plan

PROGRAM = "forge-skills"  # never `forge`, which may be another product
_COMMAND_KEYS = ("command", "commandWindows", "bash", "powershell")
# What any release has written under one of those keys.
_OUR_COMMAND = re.compile(rf"(command -v {PROGRAM} >/dev/null \|\| .*; )?{PROGRAM} hook \w+ \w+(; exit 0)?|exit 0")


def set_hooks(plan: Plan, agent: Agent, hooks: dict[str, Hook]) -> None:
    """Make these the hooks that forge has in the file. One whose command the user has edited stays as it is."""
    path = agent.path(plan.project, agent.wiring.hook_file)
    if agent.wiring.hook_form == "script":
        seconds = agent.wiring.hook_seconds
        script = render(f"agents/{agent.key}.js.j2", program=PROGRAM, hooks=hooks, tools=agent.tools, seconds=seconds)
        set_own_file(plan, path, script if hooks else None)
        return
    present = load(path)
    for action in forge_actions(agent, present):
        if action.hook not in hooks and not is_unedited(action):
            plan.warnings.append(f"kept the hook `{action.fields['command']}` in {plan.shown(path)}, which is yours.")
    by_hand = f"Take out the entries that run `{PROGRAM} hook` by hand."
    if hooks:
        by_hand = "Replace any entries of forge's. " + lines_to_add(_merge(agent, {}, hooks))
    with plan.attempt(path, by_hand):
        is_current = _merge(agent, deepcopy(present), hooks) == present  # perhaps by hand, in a file with comments
        if not is_current or (hooks and not agent.reads_comments):
            with editing(plan, path) as settings:
                _merge(agent, settings, hooks)


def is_unedited(action: Action) -> bool:
    return all(_OUR_COMMAND.fullmatch(text(action.fields[key])) for key in _COMMAND_KEYS if key in action.fields)


def _merge(agent: Agent, settings: Json, hooks: dict[str, Hook]) -> Json:
    """An entry that stays keeps its place and what the user has added to it, such as a timeout."""
    is_grouped = agent.wiring.hook_form == "grouped"
    missing = dict(hooks)
    for action in reversed(list(forge_actions(agent, settings))):  # a removal shifts the entries after it
        hook = hooks.get(action.hook)
        if not is_unedited(action):
            missing.pop(action.hook, None)
        elif hook and hook.event == action.event:
            missing.pop(action.hook, None)
            commands = _commands(agent, action.hook, hook)
            for key in set(_COMMAND_KEYS) - set(commands):
                action.fields.pop(key, None)
            action.fields.update(commands)
        else:
            _remove(settings, action)
            if settings == {"version": 1} and not hooks:
                settings.clear()
    for name, hook in missing.items():
        fields = {} if agent.wiring.hook_form == "flat" else {"type": "command"}
        fields |= _commands(agent, name, hook)
        entry: Json = {"matcher": hook.matcher} if hook.matcher else {}
        entry.update({"hooks": [fields]} if is_grouped else fields)
        if not is_grouped:
            settings.setdefault("version", 1)
        list_at(settings, "hooks", hook.event).append(entry)
    return settings


def _remove(settings: Json, action: Action) -> None:
    entries = settings["hooks"][action.event]
    group = entries[action.entry].get("hooks")
    if isinstance(group, list) and len(group) > 1:
        del group[action.position]
    else:
        del entries[action.entry]
    drop_if_empty(settings, "hooks", action.event)


def _commands(agent: Agent, name: str, hook: Hook) -> dict[str, str]:
    """They hold no machine's path, and sh and PowerShell read them alike.

    A project and a user get the same, since Claude Code runs equal commands once.
    """
    command = f"{PROGRAM} hook {agent.key} {name}"
    commands = {"command": f"{command}; exit 0" if hook.is_quiet else command}
    if hook.is_quiet and agent.wiring.windows_key:
        commands[agent.wiring.windows_key] = command
    if hook.borrowed:  # Copilot prefers these keys to `command`, and Claude Code ignores them
        commands |= {"bash": "exit 0", "powershell": "exit 0"}
    return commands
