"""The skills that a user, a project or an administrator has switched off in one agent's settings."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from forge_skills.core.files import is_below
from forge_skills.core.memo import Memo
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.settings import Workspace
from forge_skills.hosts.name_patterns import NamePatterns
from forge_skills.hosts.settings import (
    SettingsFile,
    folders_to_start,
    load,
    parse_json,
    plugin_switches,
    settings_files,
    table,
    tables,
    text,
    texts,
)
from forge_skills.hosts.table import Host, folder_in_root, is_claudes_root


class _Layer(NamedTuple):
    """One source of settings."""

    file: SettingsFile
    settings: dict[str, Any]


def switched_off(
    host: Host, workspace: Workspace, catalog: Catalog, subagent: str | None = None, main_checkout: str | None = None
) -> frozenset[str]:
    """Their names in the catalog.

    OpenCode may have rules for the type of `subagent`. In a linked worktree, `main_checkout`'s local settings count.
    """
    key = "copilot" if host.key == "claude" and _is_copilots_hook() else host.key
    if key not in _FINDERS:
        return frozenset()
    files = settings_files(key, workspace, Memo(), folders_to_start(workspace), main_checkout)
    layers = [_Layer(file, load(file.path)) for file in files]
    if key == "opencode":
        layers = list(_opencode_layers(layers, workspace, subagent))
    # An administrator's settings are judged apart, so that no order or spelling of other rules can undo them.
    managed = [layer for layer in layers if layer.file.owner == "administrator"]
    others = [layer for layer in layers if layer.file.owner != "administrator"]
    off: list[Skill] = []
    for group in others, managed:
        if group:
            off += _FINDERS[key](group, catalog)
            off += _in_disabled_plugins(group, catalog)
    if key == "claude":
        off += _in_disabled_skills_folders(layers, catalog)
    return frozenset(skill.name for skill in off)


def _is_copilots_hook() -> bool:
    """Copilot also runs Claude Code's hooks, and sets a variable for hooks alone.

    A project's settings could have Claude Code set it too, so Claude Code's own mark counts for more.
    """
    return bool(os.environ.get("COPILOT_PROJECT_DIR")) and "CLAUDECODE" not in os.environ


def _plugin_states(layers: list[_Layer]) -> dict[str, bool]:
    return {key: is_on for layer in layers for key, is_on in plugin_switches(layer.settings).items()}


def _in_disabled_plugins(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    """The catalog has a plugin that another agent enables, or that is disabled only in the start folder."""
    states = {key: is_on for key, is_on in _plugin_states(layers).items() if not key.endswith("@skills-dir")}
    off = {key.partition("@")[0] for key, is_on in states.items() if not is_on}
    off -= {key.partition("@")[0] for key, is_on in states.items() if is_on}
    if not off:
        return []
    return [skill for skill in catalog.skills if skill.plugin in off and not skill.is_in_root]


def _bare(name: str) -> str:
    return name.rpartition(":")[2]


def _covers_tool(pattern: str, tool: str) -> bool:
    start, star, end = pattern.partition("*")
    return tool.startswith(start) and tool[len(start) :].endswith(end) if star else pattern == tool


def _claude(layers: list[_Layer], catalog: Catalog) -> Iterator[Skill]:
    states: dict[str, object] = {}
    for layer in layers:
        states |= table(layer.settings, "skillOverrides")
    hidden = {name for name, state in states.items() if state in ("off", "user-invocable-only")}
    rules = [rule for layer in layers for rule in texts(table(layer.settings, "permissions").get("deny"))]
    patterns = list(filter(None, map(_denied_by, rules)))
    denied = NamePatterns(patterns)
    for skill in catalog.skills if hidden or patterns else ():
        names = {skill.name, _by_folder(skill)}
        if names & hidden or denied.match(*names, *map(_bare, names)):
            yield skill


def _denied_by(rule: str) -> str | None:
    """The pattern for the names that one of Claude Code's deny rules covers, if it is about skills."""
    if rule == "Skill(*)" or _covers_tool(rule, "Skill"):
        return "*"
    if not (rule.startswith("Skill(") and rule.endswith(")")):
        return None
    name = rule[len("Skill(") : -1].removeprefix("/")
    if name.startswith("skill:"):  # a rule on the tool's parameter, where * may stand anywhere
        return name.removeprefix("skill:").strip()
    if name.endswith((" *", ":*")):  # Claude Code takes these for any name that starts so
        return name[:-2] + "*"
    return None if "*" in name or "?" in name else name


def _by_folder(skill: Skill) -> str:
    """Claude Code names a skill by its folder, whatever the header says."""
    if not (skill.path or "").lower().endswith("skill.md"):
        return skill.name
    plugin, colon, _ = skill.name.rpartition(":")
    return plugin + colon + os.path.basename(skill.folder or "")


def _in_disabled_skills_folders(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    """A plugin that lies in a skills folder is on, unless its manifest or a setting for NAME@skills-dir says not."""
    states = _plugin_states(layers)
    any_is_off = any(key.endswith("@skills-dir") and not is_on for key, is_on in states.items())
    folders: dict[str, list[Skill]] = {}
    for skill in catalog.skills:
        # Without such a setting, a look at every skill's folder would cost each hook too much.
        if (any_is_off or skill.is_in_root) and skill.path and skill.root and is_claudes_root(skill.root):
            folders.setdefault(folder_in_root(skill.path, skill.root), []).append(skill)
    if not folders:
        return []
    from forge_skills.hosts.plugins import skills_folder_manifest

    off = []
    for folder, skills in folders.items():
        manifest = skills_folder_manifest(folder, Memo())
        if manifest.name and not states.get(f"{manifest.name}@skills-dir", manifest.is_on_by_default):
            off += skills
    return off


def _codex(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    states: dict[object, object] = {}  # by a skill's name, or by its file's identity
    for layer in layers:
        for entry in tables(table(layer.settings, "skills").get("config")):
            if named := text(entry.get("path")):
                states[_named_file(named, layer.file)] = entry.get("enabled")
            else:
                states[text(entry.get("name"))] = entry.get("enabled")
    off = {named for named, enabled in states.items() if enabled is False and named}
    has_files = any(not isinstance(named, str) for named in off)
    # One stat a skill finds a file by any of its links, at a fraction of the cost of resolving every path.
    return [s for s in catalog.skills if s.name in off or (has_files and s.path and _identity(s.path) in off)]


def _named_file(named: str, file: SettingsFile) -> object:
    """The identity of the skill's file that a setting names, perhaps by its folder."""
    path = os.path.join(os.path.dirname(file.path), os.path.expanduser(named))
    drive = os.path.splitdrive(path)[0]
    if file.scope == "project" and len(drive) > len("C:") and not is_below(file.path, drive):
        return None  # on Windows, a look at a network path contacts its server
    return _identity(os.path.join(path, "SKILL.md")) or _identity(path)


def _identity(path: str) -> tuple[object, ...] | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if status.st_ino else (os.path.realpath(path),)


def _gemini(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    sections = [table(layer.settings, "skills") for layer in layers]
    switches = [section["enabled"] for section in sections if "enabled" in section]
    if switches and switches[-1] is False:
        return list(catalog.skills)
    off = {name.lower() for section in sections for name in texts(section.get("disabled"))}
    return [skill for skill in catalog.skills if off and {skill.name.lower(), _bare(skill.name).lower()} & off]


def _copilot(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    off = {name for layer in layers for name in texts(layer.settings.get("disabledSkills"))}
    return [skill for skill in catalog.skills if off and {skill.name, _bare(skill.name)} & off]


def _opencode_layers(layers: list[_Layer], workspace: Workspace, subagent: str | None) -> Iterator[_Layer]:
    """Add what OpenCode's variables hold, and set each layer's rules for this type of subagent under one key."""
    if workspace.personal:
        variable = SettingsFile("", "user")
        inline = parse_json(os.environ.get("OPENCODE_CONFIG_CONTENT", "{}"))
        permission = parse_json(os.environ.get("OPENCODE_PERMISSION", "{}"))
        layers = [*layers, _Layer(variable, inline), _Layer(variable, {"permission": permission})]
    for file, settings in layers:
        yield _Layer(file, {"all": settings, "subagent": table(settings, "agent", subagent or "")})


def _opencode(layers: list[_Layer], catalog: Catalog) -> list[Skill]:
    """The last rule that matches decides."""
    rules: list[tuple[str, object]] = []
    for part in "all", "subagent":
        for value in _permissions([layer.settings[part] for layer in layers]).values():
            rules += value.items() if isinstance(value, dict) else [("*", value)]
    if all(action != "deny" for _, action in rules):
        return []
    patterns = NamePatterns(pattern.removesuffix(" *") for pattern, _ in rules)
    deciding = [patterns.last_match({skill.name, _bare(skill.name)}) for skill in catalog.skills]
    denials = {position for position, (_, action) in enumerate(rules) if action == "deny"}
    return [skill for skill, position in zip(catalog.skills, deciding, strict=True) if position in denials]


def _permissions(sections: list[dict[str, Any]]) -> dict[str, Any]:
    """Those that bear on skills. As in OpenCode, a later value replaces an earlier one and keeps its place."""
    permissions: dict[str, Any] = {}
    for section in sections:  # the older form, which `permission` overrides
        if "skill" in (tools := table(section, "tools")):
            permissions["skill"] = "allow" if tools["skill"] else "deny"
    for section in sections:
        given = section.get("permission")
        for tool, value in ({"*": given} if isinstance(given, str) else table(given)).items():
            if _covers_tool(tool, "skill"):
                earlier = permissions.get(tool)
                permissions[tool] = table(earlier) | value if isinstance(value, dict) else value
    return permissions


_FINDERS: dict[str, Callable[[list[_Layer], Catalog], Iterable[Skill]]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "opencode": _opencode,
    "copilot": _copilot,
}
