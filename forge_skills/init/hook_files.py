"""Installing forge's hooks in a host's hook file."""

import json
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

import tomlkit

from forge_skills.agents.base import Json, agent_for
from forge_skills.agents.settings import load, table, tables, text
from forge_skills.init.plan import Plan, WiredHost
from forge_skills.init.settings_file import Keys, SettingsFile, lines_to_add
from forge_skills.templates import render

# Files that forge writes whole: slash commands, the skills that stand in for them, and a plugin.
#
# Each carries a checksum of itself in a comment, so that any version of forge can tell whether a user has edited it.

_WORKFLOWS = {
    "discover": "Find skills that would help with the current work, and install the ones that the user picks.",
    "build": "Build a new skill or agent by interview.",
    "tune": "Propose rules that send this project's skills to the right subagents, and check them.",
}
_FILTERS: dict[str, Callable[..., str]] = {
    "quoted": json.dumps,
    "toml": lambda text: tomlkit.string(f"{text}\n", multiline=True).as_string(),
}
_CHECKSUM = re.compile(r"(Written by forge init, format 1, checksum )([0-9a-f-]*)")


class _CommandFile(NamedTuple):
    path: str
    workflow: str
    template: str
    purpose: str


def set_commands(plan: Plan, host: WiredHost, *, wanted: bool) -> None:
    for file in _command_files(plan, host):
        text = _command_text(host, file.workflow, file.template) if wanted else None
        set_own_file(plan, file.path, text, f"{host.title}: {file.purpose}")


def installed_commands(plan: Plan, host: WiredHost) -> list[str]:
    """The paths of the command files that init wrote, edited since or not."""
    return [file.path for file in _command_files(plan, host) if _CHECKSUM.search(plan.peek(file.path))]


def _command_files(plan: Plan, host: WiredHost) -> Iterator[_CommandFile]:
    for workflow in _WORKFLOWS:
        if host.wiring.command_form == "skill":  # a skill's name may not have a dot
            purpose, folder = f"the forge-{workflow} skill", f"skills/forge-{workflow}"
            files = {f"{folder}/SKILL.md": "skill.md", f"{folder}/agents/openai.yaml": "openai.yaml"}
        else:
            purpose, form = f"the /forge.{workflow} command", host.wiring.command_form
            files = {f"commands/forge.{workflow}.{form}": f"command.{form}"}
        for file, template in files.items():
            yield _CommandFile(plan.path(host, file), workflow, template, purpose)


def _command_text(host: WiredHost, workflow: str, template: str) -> str:
    body = render(f"workflows/forge.{workflow}.md.j2", arguments=host.wiring.arguments).strip()
    return render(f"agents/{template}.j2", _FILTERS, name=workflow, description=_WORKFLOWS[workflow], body=body)


def set_own_file(plan: Plan, path: str, text: str | None, purpose: str) -> None:
    """Write, update or (with None) remove the file, unless it is the user's by now."""
    with plan.attempt(path, "Move it aside and run forge init again." if text else "Remove it by hand."):
        present = plan.read(path)
        if present is not None:
            present = present.replace("\r\n", "\n")  # git may check it out either way
            if not _CHECKSUM.search(present) or with_checksum(present) != present:
                if text or _CHECKSUM.search(present):
                    plan.warnings.append(f"kept {plan.shown(path)}, which is yours or has your edits.")
                return
        if text is None or with_checksum(text) != present:
            plan.write(path, text and with_checksum(text), purpose)


def with_checksum(text: str) -> str:
    """Fill in the file's checksum. Users commit these files, so the formula must never change."""
    data = _CHECKSUM.sub(r"\1", text).encode()
    return _CHECKSUM.sub(rf"\g<1>{len(data):x}-{zlib.crc32(data):08x}", text)


PROGRAM = "forge-skills"  # never `forge`, which may be another product
_IF_MISSING = f"command -v {PROGRAM} >/dev/null || "
_GO_ON = "; exit 0"  # PowerShell reads this too
_NOT_INSTALLED = (
    "This project hands skills to agents with forge, which is not installed here, so its hooks do nothing. "
    "To install it, ask a teammate for its git URL and run: pipx install git+URL"
)
# The receipt's facts about a hook file. They tell hooks that were erased from hooks that were never there.
_HOOKS, _PROMPT_BY_FLAG, _PROMPT_BY_SETTING = "hooks", "prompt hook by flag", "prompt hook"


def hook_path(plan: Plan, host: WiredHost) -> str:
    return plan.path(host, host.wiring.hook_file)


def wants_prompt_hook(plan: Plan, host: WiredHost, *, flag: bool, setting: bool) -> bool:
    """A prompt hook that only the setting asked for goes when the setting does. Any other stays until --remove."""
    if "prompt" not in plan.fitted(host).wiring.hooks:
        return flag or setting
    path = hook_path(plan, host)
    is_installed = "prompt" in installed_hooks(plan, host, path)
    if flag:
        plan.receipt.take(_PROMPT_BY_SETTING, path)
        plan.receipt.note(_PROMPT_BY_FLAG, path)
    if plan.receipt.has(_PROMPT_BY_FLAG, path):
        return True
    if setting and not is_installed:
        plan.receipt.note(_PROMPT_BY_SETTING, path)
    return setting or (is_installed and not plan.receipt.has(_PROMPT_BY_SETTING, path))


def add_hooks(plan: Plan, host: WiredHost, names: Collection[str]) -> None:
    path, purpose = hook_path(plan, host), f"{host.title}: hooks for {', '.join(names)}"
    drops_prompt = "prompt" not in names and plan.receipt.take(_PROMPT_BY_SETTING, path)
    if host.wiring.hook_form == "script":
        script = render(
            f"agents/{host.key}.js.j2",
            _FILTERS,
            program=PROGRAM,
            hooks=names,
            tools=list(agent_for(host.key).tools),
            seconds=host.wiring.hook_seconds,
            not_installed=_NOT_INSTALLED,
        )
        set_own_file(plan, path, script, purpose)
    else:
        _merge_hooks(plan, host, names, purpose, drops_prompt=drops_prompt and "prompt" in host.wiring.hooks)
    if has_hooks(plan, host):
        plan.receipt.note(_HOOKS, path)


def _merge_hooks(plan: Plan, host: WiredHost, names: Collection[str], purpose: str, *, drops_prompt: bool) -> None:
    path = hook_path(plan, host)
    outdated = [name for name in names if _is_outdated(plan, path, host, name)]
    missing = [name for name in names if name in outdated or not _installed(path, host, name)]
    if not missing and not drops_prompt:  # perhaps merged by hand, into a file with comments
        return
    added = {name: _entry(host, name, _guard(plan, host, name)) for name in missing}
    entries: dict[str, list[Json]] = {}
    for name, entry in added.items():
        entries.setdefault(host.wiring.hooks[name].event, []).append(entry)
    by_hand = lines_to_add(_required(host) | {"hooks": entries}) if missing else _by_hand(host, "prompt")
    with plan.attempt(path, by_hand):
        file = SettingsFile(plan, path, _required(host))
        for name in [*outdated, "prompt"] if drops_prompt else outdated:
            _remove(file, host, name)
        for name, entry in added.items():
            file.add(("hooks", host.wiring.hooks[name].event), entry)
        file.save(purpose)


def remove_hooks(plan: Plan, host: WiredHost) -> None:
    path, purpose = hook_path(plan, host), f"{host.title}: hooks"
    for kind in _HOOKS, _PROMPT_BY_FLAG, _PROMPT_BY_SETTING:
        plan.receipt.take(kind, path)
    if host.wiring.hook_form == "script":
        set_own_file(plan, path, None, purpose)
        return
    for name in host.wiring.hooks:
        for command in sorted({text(action.get("command")) for action in _installed(path, host, name)}):
            if not _is_unedited(command, host, name):
                kept = f"kept the hook `{command}` in {plan.shown(path)}, which is yours or has your edits."
                plan.warnings.append(kept)
    if has_hooks(plan, host):
        with plan.attempt(path, _by_hand(host)):
            file = SettingsFile(plan, path, _required(host))
            for name in host.wiring.hooks:
                _remove(file, host, name)
            file.drop_required()
            file.save(purpose)


def has_hooks(plan: Plan, host: WiredHost, name: str = "") -> bool:
    """Whether the hook file, as planned, runs the bare program."""
    return (PROGRAM if host.wiring.hook_form == "script" else _command(host, name)) in plan.peek(hook_path(plan, host))


def installed_hooks(plan: Plan, host: WiredHost, path: str) -> tuple[str, ...]:
    """The names of the hooks that a file on disk runs."""
    if host.wiring.hook_form == "script":
        script = plan.peek(path)
        return tuple(name for name in host.wiring.hooks if f'ask("{name}"' in script or f"ask('{name}'" in script)
    wirings = host.wiring, host.wiring.in_project()  # one hook may have either of two events
    found = (name for each in wirings for name in each.hooks if _installed(path, WiredHost.of(host, each), name))
    return tuple(dict.fromkeys(found))


def receipted_hooks(plan: Plan, host: WiredHost) -> set[str]:
    """The names of the hooks that init's receipt says it put in the hook file."""
    path = hook_path(plan, host)
    if plan.receipt.has(_PROMPT_BY_FLAG, path) or plan.receipt.has(_PROMPT_BY_SETTING, path):
        return essential_hooks(host) | {"prompt"}
    return essential_hooks(host) if plan.receipt.has(_HOOKS, path) else set()


def essential_hooks(host: WiredHost) -> set[str]:
    """Those that every release has installed unasked."""
    return {name for name, hook in host.wiring.hooks.items() if not hook.optional and not hook.on_request}


def _command(host: WiredHost, name: str) -> str:
    """A bare command, which every shell reads alike and which holds no machine's path."""
    return f"{PROGRAM} hook {host.key} {name}"


def _required(host: WiredHost) -> dict[str, object]:
    return {} if host.wiring.hook_form == "grouped" else {"version": 1}


def _entry(host: WiredHost, name: str, guard: Json) -> Json:
    hook, form = host.wiring.hooks[name], host.wiring.hook_form
    matcher = {"matcher": hook.matcher} if hook.matcher else {}
    action = {} if form == "flat" else {"type": "command"}
    action["command"] = _command(host, name)
    if hook.borrowed:  # Copilot prefers these keys to `command`, and Claude Code ignores them
        action |= {"bash": "exit 0", "powershell": "exit 0"}
    action |= guard
    return {**matcher, "hooks": [action]} if form == "grouped" else {**matcher, **action}


def _guard(plan: Plan, host: WiredHost, name: str) -> Json:
    """The keys by which a teammate without forge hears of it as a session starts, and not at each tool call.

    The other hooks have none. Cursor runs Claude Code's too, and goes on after a failure but not after silence.
    """
    wiring = host.wiring
    if not plan.project or name not in ("start", "tool"):
        return {}
    if not wiring.posix_key:
        return {"command": _command(host, name) + _GO_ON} if name == "tool" else {}
    otherwise = "exit 0"
    if name == "start":
        otherwise = f"{{ echo '{json.dumps({wiring.notice_key: _NOT_INSTALLED})}'; exit 0; }}"
    guard = {wiring.posix_key: f"{_IF_MISSING}{otherwise}; {_command(host, name)}"}
    if wiring.windows_key:
        guard[wiring.windows_key] = _command(host, name)
    return guard


def _is_unedited(command: str, host: WiredHost, name: str) -> bool:
    plain = _command(host, name)
    return command in (plain, plain + _GO_ON) or (command.startswith(_IF_MISSING) and command.endswith(f"; {plain}"))


def _is_outdated(plan: Plan, path: str, host: WiredHost, name: str) -> bool:
    """Whether the file has this hook just as an earlier release wrote it."""
    hook = host.wiring.hooks[name]
    event = hook.event if _guard(plan, host, name) else hook.earlier_event
    return _entry(host, name, guard={}) in tables(table(load(path), "hooks").get(event))


def _by_hand(host: WiredHost, name: str = "") -> str:
    return f"Take out the entries that run `{_command(host, name).strip()}` by hand."


def _installed(path: str, host: WiredHost, name: str) -> list[Json]:
    """The actions that run this hook. A user may have given the program a path or a launcher."""
    hook, hooks = host.wiring.hooks[name], table(load(path), "hooks")
    variant = rf"\bforge(-skills)?(\.exe)?[\"']? (.* )?hook {host.key} {name}\b"
    actions: list[Json] = []
    for event in hook.event, hook.earlier_event:
        actions += _actions(hooks.get(event), event).values()
    return [action for action in actions if re.search(variant, text(action.get("command")))]


def _actions(entries: object, event: str) -> dict[Keys, Json]:
    """The actions that run on an event, each by the keys to delete in order to remove it and no other."""
    found: dict[Keys, Json] = {}
    for position, entry in enumerate(entries if isinstance(entries, list) else []):
        group = table(entry).get("hooks")
        actions = group if isinstance(group, list) else [entry]
        for inner, action in enumerate(actions):
            within = ("hooks", inner) if len(actions) > 1 else ()
            found["hooks", event, position, *within] = table(action)
    return found


def _remove(file: SettingsFile, host: WiredHost, name: str) -> None:
    hook = host.wiring.hooks[name]
    for event in filter(None, (hook.event, hook.earlier_event)):
        while True:  # a removal shifts the entries after it, so they are listed afresh
            actions = _actions(file.json.items(("hooks", event)), event)
            ours = [keys for keys in actions if _is_unedited(text(actions[keys].get("command")), host, name)]
            if not ours:
                break
            file.remove(ours[0])
