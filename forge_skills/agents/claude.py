"""Claude Code."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from forge_skills import places
from forge_skills.agents.base import (
    Agent,
    Blockers,
    Exchange,
    Hook,
    Json,
    ReadRules,
    ReadsRoot,
    Tool,
    Wiring,
    agent_for,
    covers_tool,
)
from forge_skills.agents.settings import (
    Layers,
    SettingsFile,
    deciding_file,
    load,
    names_in,
    owned_by,
    plugin_switches,
    shared_and_local,
    table,
    tables,
    text,
    texts,
)
from forge_skills.agents.table import HOST_BY_KEY, MANAGED_FOLDERS, PLUGIN_FOLDER, folder_in_root, is_claudes_root
from forge_skills.files import is_below, is_inside, read_json, real_path

if TYPE_CHECKING:
    from forge_skills.agents.plugins import PluginFinder
    from forge_skills.memo import Memo
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Scope, Skill

_TOOLS = {
    "Read": Tool("read", "file_path"),
    "Edit": Tool("change", "file_path"),
    "MultiEdit": Tool("change", "file_path"),
    "Write": Tool("change", "file_path"),
    "NotebookEdit": Tool("change", "notebook_path"),
    "Bash": Tool("shell", "command"),
    "PowerShell": Tool("shell", "command"),
    "Skill": Tool("skill", "skill"),
}
SKILL_OPENING = "Base directory for this skill:"  # how it gives a skill's text to a model, preloaded or asked for
_OWN_MESSAGES = (
    "<task-notification",
    "<teammate-message",
    "<cross-session-message",
    "<agent-message",
    "<channel source=",
    "<local-command-",
    "<command-name>",
    "<command-message>",
    "<bash-input>",
    "<bash-stdout>",
    "<bash-stderr>",
    "<tick>",
    "<user-prompt-submit-hook>",
    "[SYSTEM NOTIFICATION",
    "[Request interrupted",
    "[Cross-session",
    "Another Claude session sent a message",
    "Caveat: The messages below were generated",
    "Stop hook feedback:",
    SKILL_OPENING,
    "This session is being continued from a previous conversation",
)
_PLUGINS_ONLY = "strictPluginOnlyCustomization"


class ClaudeCode(Agent):
    host = HOST_BY_KEY["claude"]
    tools = _TOOLS
    wiring = Wiring(
        signs=(".claude", "CLAUDE.md"),
        hook_file="settings.json",
        hook_form="grouped",
        hooks={
            "start": Hook("SessionStart"),
            "delegate": Hook("PreToolUse", matcher="Agent|Task", borrowed=True),
            "prompt": Hook("UserPromptSubmit", on_request=True),
            "tool": Hook("PostToolUse", matcher="|".join(_TOOLS), borrowed=True, optional=True),
        },
        protocol=Exchange(rewrite="updatedInput", tools=("agent", "task"), default_subagent="general-purpose"),
        command_form="md",
        command_spelling="/forge.{}",
        arguments="$ARGUMENTS",
        read_rules=ReadRules(keys=("permissions", "allow"), form="permission", local_file="settings.local.json"),
        project_step="start it in the project's top folder. In a subfolder it runs only hooks installed with --user.",
        local_hook_file="settings.local.json",
        posix_key="command",  # on Windows, Git Bash runs it
        notice_key="systemMessage",
        hook_seconds=600,
    )
    listing_characters = 8000  # a hundredth of the usual context window
    own_messages = _OWN_MESSAGES
    preambles = ("system-reminder", "ide_opened_file", "ide_selection")
    preloads = True
    manifest_folders = (PLUGIN_FOLDER,)

    def caller(self, payload: Json) -> Agent:
        """Cursor runs these hooks too, and takes only its own form of reply."""
        cursor = agent_for("cursor")
        return cursor if cursor.is_calling(payload) else self

    def runner(self) -> Agent:
        copilot = agent_for("copilot")
        return copilot if copilot.is_calling({}) else self

    def session_folder(self, payload: Json) -> str:
        return os.environ.get("CLAUDE_PROJECT_DIR", "")

    def delegation_id(self, payload: Json) -> str:
        return text(payload.get("tool_use_id"))

    def delegated_by(self, payload: Json) -> str:
        """A record beside the subagent's transcript has it. A session that is not saved has none."""
        session = text(payload.get("transcript_path")).removesuffix(".jsonl")
        subagent = self.actor(payload).subagent
        if not session or not subagent:
            return ""
        try:
            record = read_json(os.path.join(session, "subagents", f"agent-{subagent}.meta.json"))
        except (OSError, ValueError):
            return ""
        return text(table(record).get("toolUseId"))

    def judge_arguments(self, instructions_file: str) -> list[str]:
        # --bare would lose the login, and --safe-mode alone still applies a project's `env`.
        isolated = ["--safe-mode", "--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"]
        return ["-p", *isolated, "--tools", "", "--model", "haiku", "--system-prompt-file", instructions_file]

    def settings_paths(self, folders: Sequence[str], main_checkout: str | None, memo: "Memo") -> list[SettingsFile]:
        files = [SettingsFile(os.path.join(self.host.user_folder.path(), "settings.json"), "user")]
        files += shared_and_local(folders, ".claude", main_checkout)
        files.append(SettingsFile(os.path.join(MANAGED_FOLDERS["claude"], "managed-settings.json"), "administrator"))
        drop_ins = os.path.join(MANAGED_FOLDERS["claude"], "managed-settings.d")
        for name in memo.read(drop_ins, names_in):
            if name.endswith(".json"):
                files.append(SettingsFile(os.path.join(drop_ins, name), "administrator"))
        return files

    def settings_files(
        self, workspace: "Workspace", memo: "Memo", folders: Sequence[str], main_checkout: str | None = None
    ) -> list[SettingsFile]:
        files = super().settings_files(workspace, memo, folders, main_checkout)
        return [file for file in files if not memo.read(file.path, self.fault_in)]

    def fault_in(self, hook_file: str) -> str:
        try:
            read_json(hook_file)
        except OSError:
            pass
        except ValueError:
            if load(hook_file):
                return "it has a comment or a trailing comma"
        return ""

    def denied(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        from forge_skills.budget import NameMatcher

        states: dict[str, object] = {}
        rules: list[str] = []
        for settings in layers.values():
            states |= table(settings, "skillOverrides")
            rules += texts(table(settings, "permissions").get("deny"))
        hidden = {name for name, state in states.items() if state in ("off", "user-invocable-only")}
        patterns = list(filter(None, map(_denied_by, rules)))
        if not hidden and not patterns:
            return
        names = {skill: _names_of(skill) for skill in catalog.skills}
        matcher = NameMatcher(name for known in names.values() for name in known)
        denied = {name for pattern in patterns for name in matcher.matching(pattern.replace("[", "[[]"))}
        for skill, known in names.items():
            is_hidden = skill.plugin is None and known & hidden  # skillOverrides does not reach a plugin's skill
            if is_hidden or known & denied:
                yield skill

    def disabled(self, layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
        yield from _in_disabled_skills_folders(layers, catalog)
        if _locking_file(layers, "skills"):
            for skill in catalog.skills:
                is_installed = skill.plugin and not skill.is_in_root
                if skill.path and not is_installed and not is_below(skill.path, MANAGED_FOLDERS["claude"]):
                    yield skill

    def hook_blockers(self, workspace: "Workspace") -> Blockers:
        layers = self.layers(workspace)
        blockers = {}
        if file := deciding_file(layers, "disableAllHooks", value=True):
            blockers[file.path] = "disableAllHooks is true"
        if file := deciding_file(owned_by(layers, "administrator"), "allowManagedHooksOnly", value=True):
            blockers[file.path] = "allowManagedHooksOnly is true"
        if file := _locking_file(layers, "hooks"):
            blockers[file.path] = f"{_PLUGINS_ONLY} covers hooks"
        return blockers

    def find_plugins(self, workspace: "Workspace", projects: list[str], finder: "PluginFinder") -> None:
        store = os.path.join(self.host.user_folder.path(), "plugins")
        installed = finder.memo.read(os.path.join(store, "installed_plugins.json"), _installs)
        if not installed:
            return
        for key, scope in finder.enabled(self.settings_files(workspace, finder.memo, projects)).items():
            name, installs = key.partition("@")[0], installed.get(key, [])
            install = _install_for(projects, installs)
            if install and os.path.isabs(install["folder"]):
                _add_plugin(key, scope, install, store, finder)
            elif install:  # another system's spelling
                finder.add(name, scope, install["folder"], absent=install["folder"])
            elif installs and scope == "project" and not os.path.isdir(installs[0]["project"]):
                finder.add(name, scope, installs[0]["folder"], absent=installs[0]["project"])

    def lists(self, skill: "Skill", reads_root: ReadsRoot) -> bool:
        """A skill with `paths` is listed only once a file that they cover has been opened."""
        is_own_plugin = skill.is_in_root
        return not skill.paths and (is_own_plugin or super().lists(skill, reads_root))


def _locking_file(layers: Layers, kind: str) -> SettingsFile | None:
    """The administrator's file by which "skills" or "hooks" may come from plugins alone."""
    for file, settings in owned_by(layers, "administrator").items():
        if settings.get(_PLUGINS_ONLY) is True or kind in texts(settings.get(_PLUGINS_ONLY)):
            return file
    return None


def _denied_by(rule: str) -> str | None:
    """The pattern for the names that a deny rule covers, if it is about skills."""
    if rule == "Skill(*)" or covers_tool(rule, "Skill"):
        return "*"
    if not (rule.startswith("Skill(") and rule.endswith(")")):
        return None
    name = rule[len("Skill(") : -1].removeprefix("/")
    if name.startswith("skill:"):  # a rule on the tool's parameter, where * may stand anywhere
        return name.removeprefix("skill:").strip()
    if name.endswith((" *", ":*")):  # these stand for any name that starts so
        return name[:-2] + "*"
    return None if "*" in name or "?" in name else name


def _names_of(skill: "Skill") -> set[str]:
    """Claude Code names a skill by its folder, whatever the header says."""
    plugin, colon, bare = skill.name.rpartition(":")
    folder = os.path.basename(os.path.dirname(skill.file)) if skill.is_skill_md else bare
    return {skill.name, bare, folder, plugin + colon + folder}


def _in_disabled_skills_folders(layers: Layers, catalog: "Catalog") -> "Iterator[Skill]":
    """A plugin that lies in a skills folder is on, unless its manifest or a setting for NAME@skills-dir says not."""
    states = plugin_switches(*layers.values())
    any_is_off = any(key.endswith("@skills-dir") and not is_on for key, is_on in states.items())
    folders: dict[str, list[Skill]] = {}
    for skill in catalog.skills:
        # Without such a setting, a look at every skill's folder would cost each hook too much.
        if (any_is_off or skill.is_in_root) and skill.path and skill.root and is_claudes_root(skill.root):
            folders.setdefault(folder_in_root(skill.path, skill.root), []).append(skill)
    if not folders:
        return
    from forge_skills.agents.plugins import skills_folder_manifest
    from forge_skills.memo import Memo

    for folder, skills in folders.items():
        manifest = skills_folder_manifest(folder, Memo())
        is_on = states.get(f"{manifest.name}@skills-dir", manifest.is_on_by_default)
        if manifest.name and (not is_on or (skills[0].scope == "project" and _awaits_trust(folder))):
            yield from skills


def _awaits_trust(folder: str) -> bool:
    """Whether its own record shows that the user has not trusted the project that holds a folder.

    It loads a plugin from a project's skills folder only after that. A linked worktree has no record of its own.
    """
    project = places.repository_top(folder) or places.find_project(folder) or folder
    record = load(os.path.join(places.from_variable(ClaudeCode.host.user_folder.variable), ".claude.json"))
    if not record or os.path.isfile(os.path.join(project, ".git")):
        return False
    for path, facts in table(record, "projects").items():
        if table(facts).get("hasTrustDialogAccepted") is True and is_inside(path, project):
            return False
    return True


def _add_plugin(key: str, scope: "Scope", install: Json, store: str, finder: "PluginFinder") -> None:
    name, _, market = key.partition("@")
    known = finder.memo.read(os.path.join(store, "known_marketplaces.json"), _marketplaces)
    market_folder, is_live = known.get(market, (os.path.join(store, "marketplaces", market), False))
    declared = install["declared"]
    listing = finder.declared(declared.get("relativeSource"), declared)
    if is_live or not listing.source:  # older clients leave the listing, or its source, in the marketplace's copy
        listing = finder.listing(market_folder, name) or listing
    folder = install["folder"]
    if is_live and listing.source and (live := finder.present(market_folder, [listing.source])):
        folder = live[0]
    manifest = finder.manifest(folder)
    # Plugins that share the marketplace's top folder are told apart only by the skills that they declare.
    if listing.is_at_top and finder.present(folder, listing.skills):
        skills = listing.skills
    else:
        skills = finder.or_itself(folder, ["skills", *listing.skills, *manifest.skills])
    finder.add(manifest.name or name, scope, folder, skills)


def _install_for(projects: list[str], installs: list[Json]) -> Json | None:
    """The project's own version, else the main checkout's, else the user's."""
    for project in reversed(projects):
        for install in installs:
            theirs = install["project"] and real_path(install["project"])
            if os.path.normcase(theirs) == os.path.normcase(project):
                return install
    return next((install for install in installs if not install["project"]), None)


def _installs(path: str) -> dict[str, list[Json]]:
    """Each plugin's installs. One that is for all of the user's projects has "" as its project."""
    installs: dict[str, list[Json]] = {}
    for key, records in table(load(path), "plugins").items():
        for record in tables(records):
            project = "" if record.get("scope") == "user" else text(record.get("projectPath"))
            given = table(record, "entryDeclarations")
            declared = {name: given[name] for name in ("relativeSource", "skills", "strict") if name in given}
            if folder := text(record.get("installPath")):
                installs.setdefault(key, []).append({"project": project, "folder": folder, "declared": declared})
    return installs


def _marketplaces(path: str) -> dict[str, tuple[str, bool]]:
    """Each one's folder, and whether that is the user's own, whose plugins are read where they lie."""
    markets = {}
    for name, record in load(path).items():
        if os.path.isabs(folder := text(table(record).get("installLocation"))):
            markets[name] = folder, table(record, "source").get("source") in ("directory", "file")
    return markets


AGENT = ClaudeCode()
