import json

import pytest
from support import Folder

from forge_skills.agents import table
from forge_skills.agents.subagents import preloaded, switched_off
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

ALL = {"pdf", "pdf-forms", "go"}


@pytest.fixture(autouse=True)
def skills(project):
    for name in ALL:
        project.add_skill(name, f"Work with {name}.")


def off(agent, start=".", subagent=None, personal=True):
    workspace = open_workspace(start, personal=personal)
    return switched_off(workspace, scan(workspace), table.PROFILES[agent], subagent)


def deny(*rules):
    return json.dumps({"permissions": {"deny": rules}})


def permit(rules):
    return json.dumps({"permission": {"skill": rules}})


@pytest.mark.parametrize(
    ("rule", "denied"),
    [
        *((rule, {"pdf"}) for rule in ("Skill(pdf)", "Skill(/pdf)", "Skill(skill:pdf)", "Skill(skill:*df)")),
        *((rule, {"pdf", "pdf-forms"}) for rule in ("Skill(pdf *)", "Skill(pdf:*)")),
        *((rule, ALL) for rule in ("Skill", "Skill(*)", "*")),
        *((rule, set()) for rule in ("Skill(PDF)", "Skill(pdf x)", "Skill(p*)", "Skill()", "Bash(pdf)", "mcp__*")),
    ],
)
def test_claudes_deny_rules(home, project, rule, denied):
    home.write(".claude/settings.json", deny(rule))
    project.write(".claude/settings.local.json", '{"permissions": {"allow": ["Skill(pdf)"], "deny": []}}')
    assert off("claude") == denied


def test_claude_denies_by_folder_or_header_and_with_or_without_the_plugin(home, project):
    for folder in "one", "two":
        project.write(f".claude/skills/{folder}/SKILL.md", f"---\nname: {folder}-header\ndescription: D.\n---\n")
    for plugin in "kit", "box":
        home.write(f".gemini/extensions/{plugin}/gemini-extension.json", "{}")
        for name in "lint", "draw":
            home.add_skill(name, "D.", root=f".gemini/extensions/{plugin}/skills")
    project.write(".claude/settings.json", deny("Skill(one)", "Skill(two-header)", "Skill(lint)", "Skill(kit:*)"))
    assert off("claude") == {"one-header", "two-header", "kit:lint", "kit:draw", "box:lint"}


def test_a_plugin_that_one_agent_disables_is_off_for_it_alone(home):
    home.add_skill("lint", "Lint.", root=".codex/plugins/cache/market/kit/1/skills")
    home.write(".codex/config.toml", '[plugins."kit@market"]')
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@market": false}}')
    assert (off("claude"), off("codex")) == ({"kit:lint"}, set())


def test_a_disabled_plugin_in_a_skills_folder_takes_all_its_skills(home):
    home.add_skill("folder", "Its own.")
    home.add_skill("inner", "Below.", root=".claude/skills/folder/skills")
    home.write(".claude/skills/folder/.claude-plugin/plugin.json", '{"name": "kit"}')
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@market": false, "pdf@skills-dir": false}}')
    assert off("claude") == set()
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@skills-dir": false}}')
    assert {name.removeprefix("kit:") for name in off("claude")} == {"folder", "inner"}
    assert off("opencode") == set()


SWITCHES = {  # an agent's file in a project, an administrator's, and what turns pdf off and on
    "claude": (
        ".claude/settings.json",
        "managed-settings.json",
        '{"skillOverrides": {"pdf": "off"}}',
        '{"skillOverrides": {"pdf": "on"}}',
    ),
    "codex": (
        ".codex/config.toml",
        "config.toml",
        '[[skills.config]]\nname = "pdf"\nenabled = false',
        '[[skills.config]]\nname = "pdf"\nenabled = true',
    ),
    "gemini": (".gemini/settings.json", "settings.json", '{"skills": {"disabled": ["pdf"]}}', '{"skills": {}}'),
    "opencode": ("opencode.jsonc", "opencode.json", permit({"pdf": "deny"}), permit({"pdf": "allow", "*": "allow"})),
    "copilot": (".github/copilot/settings.json", None, '{"disabledSkills": ["pdf"]}', "{}"),
}


@pytest.mark.parametrize("agent", ["claude", "gemini", "opencode", "copilot"])
@pytest.mark.parametrize("folder", [".", "apps", "apps/web"])
def test_settings_count_from_the_top_down_to_the_start_folder_for_that_agent_alone(project, agent, folder):
    file, _, switch, _ = SWITCHES[agent]
    project.write("apps/web/file", "")
    project.write(f"{folder}/{file}", switch)
    assert {name: off(name, "apps/web") for name in table.WIRED if off(name, "apps/web")} == {agent: {"pdf"}}
    assert bool(off(agent)) == (folder == ".")


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode"])
def test_a_project_cannot_undo_an_administrators_denial(project, tmp_path, monkeypatch, agent):
    file, managed_file, switch, undoing = SWITCHES[agent]
    monkeypatch.setitem(table.MANAGED_FOLDERS, agent, str(tmp_path / "managed"))
    Folder(tmp_path / "managed").write(managed_file, switch)
    project.write(file, undoing)
    assert off(agent) == {"pdf"}
    assert off(agent, personal=False) == set()


def test_a_worktree_keeps_the_main_checkouts_local_denials(home, project):
    project.git("add", "-A")
    project.git("commit", "-qm", "skills")
    project.git("worktree", "add", "-q", home / "linked")
    project.write(".claude/settings.json", deny("Skill(go)"))
    project.write(".claude/settings.local.json", deny("Skill(pdf)"))
    assert off("claude", home / "linked") == {"pdf"}


def test_codex_takes_switches_from_the_user_and_none_from_a_project(home, project):
    project.write(".codex/config.toml", SWITCHES["codex"][2])
    assert off("codex") == set()
    home.write(".codex/config.toml", SWITCHES["codex"][2])
    project.write(".codex/config.toml", SWITCHES["codex"][3])
    assert off("codex") == {"pdf"}


def test_claudes_overrides_do_not_reach_a_plugins_skill(home):
    home.write(".gemini/extensions/kit/gemini-extension.json", "{}")
    home.add_skill("lint", "D.", root=".gemini/extensions/kit/skills")
    home.write(".claude/settings.json", '{"skillOverrides": {"kit:lint": "off", "lint": "off", "go": "off"}}')
    assert off("claude") == {"go"}


@pytest.mark.parametrize(("text", "denied"), [("// ours\n{}", set()), ("{} /* ours */", set()), ("\ufeff{}", {"go"})])
def test_claude_drops_a_file_of_settings_that_has_comments(project, text, denied):
    project.write(".claude/settings.json", text.replace("{}", deny("Skill(go)")))
    assert off("claude") == denied


@pytest.mark.parametrize(("value", "denied"), [(True, ALL), (["skills"], ALL), (["hooks"], set())])
def test_an_administrator_may_allow_claude_only_plugins_skills(home, tmp_path, monkeypatch, value, denied):
    monkeypatch.setitem(table.MANAGED_FOLDERS, "claude", str(tmp_path / "managed"))
    managed, lock = Folder(tmp_path / "managed"), json.dumps({"strictPluginOnlyCustomization": value})
    managed.add_skill("policy", "Ours.")
    home.write(".claude/settings.json", lock)
    assert off("claude") == set()
    managed.write("managed-settings.json", lock)
    assert off("claude") == denied


@pytest.mark.parametrize("rules", ["permission:\n  skill:\n    pdf*: deny", 'permission: {"skill": {"pdf*": "deny"}}'])
def test_an_opencode_subagents_own_file_may_hide_skills_from_it(project, rules):
    project.write(".opencode/agents/docs.md", f"---\ndescription: Docs.\n{rules}\n---\n")
    assert off("opencode", subagent="docs") == {"pdf", "pdf-forms"}
    assert off("opencode") == off("claude", subagent="docs") == set()


@pytest.mark.parametrize("names", ["[pdf, go]", "pdf, go", "\n  - pdf\n  - go"])
@pytest.mark.parametrize("file", ["project/.claude/agents/team/any.md", "home/.claude/agents/printer.md"])
def test_a_subagents_file_names_the_skills_that_it_starts_with(tmp_path, file, names):
    Folder(tmp_path).write(file, f"---\nname: printer\ndescription: Paper.\nskills: {names}\n---\n")
    workspace = open_workspace()
    catalog = scan(workspace)
    assert preloaded(workspace, catalog, None, "printer") == ["pdf", "go"]
    assert preloaded(workspace, catalog, None, "../agents/printer") == []
    assert preloaded(workspace, catalog, table.PROFILES["gemini"], "printer") == []


def test_claudes_managed_settings_may_be_in_several_files(tmp_path, monkeypatch):
    monkeypatch.setitem(table.MANAGED_FOLDERS, "claude", str(tmp_path / "managed"))
    Folder(tmp_path / "managed").write("managed-settings.d/10-skills.json", deny("Skill(go)"))
    assert off("claude") == {"go"}


def test_a_clones_flood_of_rules_does_not_crowd_out_the_users(home, project):
    home.write(".claude/settings.json", deny("Skill(skill:*df)"))
    project.write(".claude/settings.json", deny(*(f"Skill(skill:{'*a' * 30}{n})" for n in range(5000))))
    assert off("claude") == {"pdf"}


@pytest.mark.parametrize(
    ("settings", "denied"),
    [
        ({"permission": {"skill": {"*": "allow", "pdf-*": "deny"}}}, {"pdf-forms"}),
        ({"permission": {"skill": {"pdf-*": "deny", "*": "allow"}}}, set()),
        ({"permission": {"skill": {"*": "deny", "g?": "ask"}}}, {"pdf", "pdf-forms"}),
        ({"permission": {"skill": {"[gp]*": "deny"}, "bash": "deny"}}, set()),
        ({"permission": {"skill": "deny"}}, ALL),
        ({"permission": "deny"}, ALL),
        ({"permission": {"*": "deny", "skill": {"pdf*": "allow"}}}, {"go"}),
        ({"tools": {"skill": False}}, ALL),
        ({"permission": {"skill": [7]}, "tools": 7, "agent": 7}, set()),
    ],
)
def test_opencodes_last_matching_rule_decides(project, settings, denied):
    project.write(".opencode/opencode.json", json.dumps(settings))
    assert off("opencode") == denied


def test_opencodes_sources_override_each_other_in_its_order(home, project, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG", str(home / "custom.json"))
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "folder"))
    sources = [
        lambda action: home.write(".config/opencode/opencode.json", permit({"pdf": action})),
        lambda action: home.write(".config/opencode/opencode.jsonc", "// mine\n" + permit({"pdf": action})),
        lambda action: home.write("custom.json", permit({"pdf": action})),
        lambda action: project.write("opencode.json", permit({"pdf": action})),
        lambda action: project.write(".opencode/opencode.jsonc", permit({"pdf": action})),
        lambda action: home.write("folder/opencode.json", permit({"pdf": action})),
        lambda action: monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", permit({"pdf": action})),
        lambda action: monkeypatch.setenv("OPENCODE_PERMISSION", json.dumps({"skill": {"pdf": action}})),
    ]
    for position, source in enumerate(sources):
        source("allow" if position % 2 else "deny")
        assert off("opencode") == (set() if position % 2 else {"pdf"})


def test_opencode_may_ignore_the_projects_settings(project, monkeypatch):
    project.write("opencode.json", permit("deny"))
    monkeypatch.setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "true")
    assert off("opencode") == set()


def test_opencodes_rules_for_a_type_of_subagent_come_last(project):
    own = {"permission": {"skill": {"go": "deny", "pdf": "allow"}}}
    project.write("opencode.json", json.dumps({"permission": {"skill": {"pdf": "deny"}}, "agent": {"docs": own}}))
    assert (off("opencode"), off("opencode", subagent="docs")) == ({"pdf"}, {"go"})


def test_gemini_may_have_skills_off_altogether(home):
    home.write(".gemini/settings.json", '{"skills": {"enabled": false}}')
    assert off("gemini") == ALL


def test_copilot_keeps_its_own_switches_when_it_runs_claudes_hook(home, monkeypatch):
    home.write(".copilot/settings.json", '{"disabledSkills": ["pdf"]}')
    home.write(".claude/settings.json", deny("Skill(go)"))
    monkeypatch.setenv("COPILOT_PROJECT_DIR", ".")
    assert off("claude") == {"pdf"}
    monkeypatch.setenv("CLAUDECODE", "1")
    assert off("claude") == {"go"}


def test_a_denied_skill_is_not_loaded_suggested_or_pulled_in(project, forge):
    project.add_skill("report", "Write the quarterly report.", header="required-sub-skills: [pdf, go]\n")
    project.write(".forge/config.toml", "[route.pdf]\nalways = true\n")
    project.write(".claude/settings.json", deny("Skill(pdf)"))
    block = forge("delegate", "--agent", "claude", "--suggest", "Write it as a pdf.\nSkills: report, pdf").stdout
    assert "/go/" in block
    assert "/pdf/" not in block
