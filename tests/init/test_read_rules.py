import json

import pytest

from forge_skills.agents.base import agent_for
from forge_skills.cli.main import main
from forge_skills.init import read_rules
from forge_skills.init.plan import Plan
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

LOCAL = ".claude/settings.local.json"


@pytest.fixture
def package(project):
    project.add_skill("top", "At the top.")
    return project.add_skill("own", "In the package.", root="web/.claude/skills").parents[3]


def allow(agent, start, user=False):
    workspace = open_workspace(start)
    plan = Plan(None if user else workspace.project)
    path = read_rules.rules_file(agent_for(agent), plan.project)
    read_rules.allow_reads(plan, agent_for(agent), path, workspace, scan(workspace))
    plan.apply()


def problems(agent, start):
    workspace = open_workspace(start)
    found = read_rules.read_problems(agent_for(agent), workspace, scan(workspace))
    return "".join(f"{problem.message}. {problem.fix}" for problem in found)


def allowed(folder, file=LOCAL):
    return json.loads((folder / file).read_text())["permissions"]["allow"]


@pytest.mark.parametrize(("agent", "user"), [("claude", False), ("claude", True), ("gemini", True)])
def test_an_agent_in_a_subfolder_may_read_the_projects_skills_once_allowed(project, package, agent, user):
    assert problems(agent, project.path) == ""
    assert "may not read 1 skill outside its folder, such as top" in problems(agent, package)
    assert "--allow-reads" in problems(agent, package)
    allow(agent, package, user)
    assert problems(agent, package) == ""
    project.git("add", "-A")
    assert not any(str(project.path) in (project / file).read_text() for file in project.git("ls-files").split())


def test_agents_that_read_the_whole_project_have_no_such_problem(package):
    assert [problems(agent, package) for agent in ("codex", "opencode", "copilot")] == ["", "", ""]


def test_claudes_rules_from_the_top_serve_a_subfolder_and_open_only_skills(project, package):
    project.link(".claude/skills/linked", project.add_skill("linked", "Linked.", root=".forge/skills").parent)
    allow("claude", project.path)
    assert allowed(project) == [f"Read(/{project.path}/{folder}/**)" for folder in (".forge/skills", ".claude/skills")]
    assert problems("claude", package) == ""


def test_the_tops_shared_settings_do_not_count_in_a_subfolder(project, package):
    project.write(".claude/settings.json", '{"permissions": {"allow": ["Read"]}}')
    assert problems("claude", package)
    project.write("web/.claude/settings.json", '{"permissions": {"additionalDirectories": ["../.claude"]}}')
    assert problems("claude", package) == ""


def test_gemini_gets_no_project_folder_from_the_top(home, project, package):
    allow("gemini", project.path, user=True)
    assert not (home / ".gemini/settings.json").exists()


def test_a_projects_rules_outlive_a_run_elsewhere_but_not_removal(home, project):
    project.add_skill("top", "At the top.", root=".agents/skills")
    project.link(".claude/skills", "../.agents/skills")
    allow("claude", project.path, user=True)
    rules = allowed(home, ".claude/settings.json")
    allow("claude", home.path, user=True)
    assert allowed(home, ".claude/settings.json") == rules
    assert len(rules) == 2
    assert main(["init", "--user", "--remove"]) == 0
    assert not [file for file in home.path.rglob("*.json") if ".cache" not in file.parts]


def test_a_folder_that_became_a_link_out_loses_its_rule(home, project, package):
    allow("gemini", package, user=True)
    (project / ".claude/skills").rename(home / "private")
    project.link(".claude/skills", home / "private")
    allow("gemini", package, user=True)
    folders = json.loads((home / ".gemini/settings.json").read_text())["context"]["includeDirectories"]
    assert folders == [str(package / ".claude/skills")]


def test_a_clones_receipt_opens_nothing_outside_it(home, project, package):
    facts = [["read rule for a project", LOCAL, str(path)] for path in (home.path, project / "../home", project.path)]
    project.write(".forge/local/init.json", json.dumps({"format": 1, "facts": facts}))
    allow("claude", project.path)
    assert allowed(project) == [f"Read(/{project.path}/.claude/skills/**)"]


def test_a_worktree_gets_no_rule_for_what_the_main_checkout_links_to(home, project, tmp_path):
    home.add_skill("private", "Private.", root="private")
    project.link(".agents/skills", home / "private")
    project.git("add", "-A")
    project.git("commit", "-qm", "Link")
    project.git("worktree", "add", "-q", str(tmp_path / "tree"))
    project.write(".git/info/exclude", ".claude/\n")
    project.add_skill("mine", "Mine.")
    allow("claude", tmp_path / "tree")
    assert allowed(tmp_path / "tree") == [f"Read(/{project.path}/.claude/skills/**)"]


def test_doctor_in_a_subfolder_names_the_command_that_mends_it(package, forge):
    assert "may not read" in forge("-C", package, "doctor", "--verbose").stdout
    forge("-C", package, "init", "--agent=claude", "--allow-reads")
    assert "may not read" not in forge("-C", package, "doctor", "--verbose").stdout
