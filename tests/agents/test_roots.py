import json

import pytest
from support import Folder

from forge_skills import list_skills
from forge_skills.agents import table
from forge_skills.agents.roots import configured_roots
from forge_skills.settings import open_workspace


def scopes():
    return {skill.name: skill.scope for skill in list_skills().skills}


def named_roots(personal=True):
    return {root.path: root.scope for root in configured_roots(open_workspace(personal=personal))}


@pytest.mark.parametrize("root", [".opencode/skill", ".cline/skills", ".clinerules/skills"])
def test_a_projects_less_usual_roots_are_read_and_take_no_name(project, root):
    project.add_skill("new", "New.", root=root)
    project.add_skill("old", "Second.", root=root)
    project.add_skill("old", "First.", root=".agent/skills")
    assert {skill.name: skill.description for skill in list_skills().skills} == {"old": "First.", "new": "New."}


def test_the_users_less_usual_roots_are_read(home, project, monkeypatch):
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(home / "custom"))
    monkeypatch.setenv("COPILOT_SKILLS_DIRS", f"{home / 'one'}, {home / 'two'},,relative")
    roots = ".config/opencode/skill .opencode/skills .opencode/skill .cline/skills custom/skills custom/skill one two"
    for number, root in enumerate(roots.split()):
        home.add_skill(f"s{number}", "Mine.", root=root)
    assert scopes() == {f"s{number}": "global" for number in range(8)}


@pytest.mark.parametrize(("agent", "root"), [("claude", ".claude/skills"), ("codex", "skills")])
def test_an_administrators_roots_are_global(project, tmp_path, monkeypatch, agent, root):
    monkeypatch.setitem(table.MANAGED_FOLDERS, agent, str(tmp_path / "managed"))
    Folder(tmp_path / "managed").add_skill("policy", "Follow it.", root=root)
    assert scopes() == {"policy": "global"}


def test_only_shared_settings_name_project_roots(home, project, monkeypatch):
    for folder in "team", "list", "mine", "local":
        project.write(f"{folder}/file", "")
    project.write("opencode.jsonc", '{"skills": {"paths": ["./team/"],}} // ours')
    project.write(".opencode/opencode.json", '{"skills": ["list", "https://example.invalid/skills"]}')
    project.write(".github/copilot/settings.local.json", '{"skillDirectories": ["local"]}')
    home.write(".config/opencode/opencode.json", '{"skills": {"paths": ["~/notes", "mine", "team"]}}')
    home.write(".copilot/settings.json", json.dumps({"skillDirectories": [str(home / "more"), 7]}))
    monkeypatch.setenv("OPENCODE_CONFIG_CONTENT", '{"skills": {"paths": ["~/inline"]}}')

    shared = {str(project / "team"): "project", str(project / "list"): "project"}
    personal = home / "notes", home / "more", home / "inline", project / "mine", project / "local"
    assert named_roots() == shared | dict.fromkeys(map(str, personal), "global")
    assert named_roots(personal=False) == shared


@pytest.mark.parametrize("file", ["opencode.json", ".github/copilot/settings.local.json"])
def test_a_project_cannot_name_a_root_outside_itself(home, project, file):
    home.add_skill("private", "Private.", root="private")
    project.link("link", home / "private")
    paths = ["~/private", str(home / "private"), "../home/private", "link", "link/private", "a\0b"]
    project.write(file, json.dumps({"skills": {"paths": paths}, "skillDirectories": paths}))
    assert named_roots() == {}


def test_a_changed_variable_moves_a_cached_root(home, project, monkeypatch, trusting):
    home.add_skill("moved", "Mine.", root="elsewhere/skills")
    assert scopes() == {}
    monkeypatch.setenv("CODEX_HOME", str(home / "elsewhere"))
    assert scopes() == {"moved": "global"}
