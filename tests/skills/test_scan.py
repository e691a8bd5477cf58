import os

import pytest

from forge_skills import list_skills, scan_folder
from forge_skills.skills.copies import for_agent

TEXT = "---\ndescription: Something.\n---\n"


def names(catalog):
    return sorted(skill.name for skill in catalog.skills)


def kinds(catalog):
    return [problem.kind for problem in catalog.problems]


def test_project_skill_hides_global_namesake_and_says_so(project, home):
    ours = project.add_skill("review", "Ours.", root="skills")
    theirs = home.add_skill("review", "Theirs.")
    catalog = list_skills()
    assert [(skill.path, skill.scope) for skill in catalog.skills] == [(str(ours), "project")]
    assert [(problem.path, problem.kind, str(ours) in problem.message) for problem in catalog.problems] == [
        (str(theirs), "shadowed", True)
    ]


def test_an_identical_copy_or_a_second_link_is_no_problem(project):
    first = project.add_skill("a", "Same.", root=".forge/skills")
    project.add_skill("a", "Same.", root=".agents/skills")
    project.link(".claude/skills", "../.forge/skills")
    catalog = list_skills()
    assert ([skill.path for skill in catalog.skills], catalog.problems) == ([str(first)], ())


def test_a_skipped_file_shadows_nothing(project, home):
    project.write(".claude/skills/a/SKILL.md", "")
    home.add_skill("a", "Global.")
    assert [skill.scope for skill in list_skills().skills] == ["global"]


def test_agents_variables_move_their_roots(project, home, monkeypatch):
    home.add_skill("moved", "d", root="elsewhere/skills")
    home.add_skill("left", "d")
    assert names(list_skills()) == ["left"]
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    assert names(list_skills()) == ["moved"]


def test_plumbing_is_dropped_and_lookalikes_are_kept(project):
    for name in "skill-registry", "sdd-plan", "sdd", "skill-registry-tips":
        project.add_skill(name, "d")
    project.add_skill("inner", "d", root=".claude/skills/_shared")
    catalog = list_skills()
    assert (names(catalog), kinds(catalog)) == (["sdd", "skill-registry-tips"], ["excluded"] * 3)


def test_only_skill_folders_within_reach_count(project):
    listed = [
        "a/skill.md",
        "a/sub/SKILL.md",
        "g/h/deep/SKILL.md",
        "tests/SKILL.md",
        "e/e.md",
        "i/index.md",
        "venv/SKILL.md",
    ]
    unlisted = [
        "g/h/i/far/SKILL.md",
        ".old/x/SKILL.md",
        "node_modules/y/SKILL.md",
        "a/examples/z/SKILL.md",
        "a/docs/index.md",
    ]
    for path in listed + unlisted:
        project.write(f"skills/{path}", TEXT)
    for path in "loose.md", "README.md", "a/resource.md":
        project.write(f"skills/{path}", f"---\nname: {path}\ndescription: d\n---\n")
    assert names(list_skills()) == ["a", "deep", "e", "i", "loose.md", "sub", "tests", "venv"]
    assert "far" in names(scan_folder(project / "skills", max_depth=4))
    assert "deep" not in names(scan_folder(project / "skills", max_depth=2))


def test_links_are_followed_without_loops_or_repeats(project, home):
    home.write("dotfiles/linked/SKILL.md", TEXT)
    project.link("skills/linked", home / "dotfiles/linked")
    project.write("skills/real/SKILL.md", TEXT)
    project.write("outside/SKILL.md", TEXT)
    for name, target in {"alias": "real", "up": "..", "real/self": ".", "ping": "pong", "pong": "ping"}.items():
        project.link(f"skills/{name}", target)
    catalog = list_skills()
    assert [(skill.name, skill.scope) for skill in catalog.skills] == [("real", "project"), ("linked", "project")]
    assert kinds(catalog) == ["skipped"] * 2


def test_a_link_cannot_put_a_private_file_in_the_catalog(project, home):
    project.link("skills/key/SKILL.md", home.write(".ssh/id_rsa", "PRIVATE KEY\nabc def\n"))
    catalog = list_skills()
    assert (catalog.skills, kinds(catalog)) == ((), ["skipped"])


@pytest.mark.skipif(os.name != "posix", reason="needs FIFOs and odd file names")
def test_unreasonable_files_are_skipped_and_stop_nothing(project):
    project.add_skill("good", "d")
    os.mkfifo(project.write("skills/pipe/x", "").with_name("SKILL.md"))
    os.truncate(project.write("skills/huge/SKILL.md", TEXT), 2**30)
    project.link("skills/zero/SKILL.md", "/dev/zero")
    project.write("skills/two\n- lines/SKILL.md", TEXT)
    project.link(".agents/skills", "skills")  # a root that is a loop
    catalog = list_skills()
    assert (names(catalog), kinds(catalog)) == (["good"], ["skipped"] * 5)


def test_codex_policy_reserves_a_skill_for_manual_use(project):
    project.add_skill("a", "d")
    project.write(".claude/skills/a/agents/openai.yaml", "policy:\n  allow_implicit_invocation: false\n")
    assert [skill.model_invocable for skill in list_skills().skills] == [False]


def test_a_repository_that_is_one_skill_may_link_to_itself(project):
    project.write("SKILL.md", TEXT)
    project.write("vendor/other/SKILL.md", TEXT)
    project.link(".claude/skills/whole", "../..")
    catalog = list_skills()
    assert (names(catalog), catalog.problems) == (["whole"], ())


def test_a_linked_entry_point_counts_though_its_target_was_passed_by(project):
    project.write("skills/notes.md", TEXT)
    project.link("skills/guide/SKILL.md", "../notes.md")
    assert names(list_skills()) == ["guide"]


def test_the_fingerprint_changes_with_the_agent_files(project):
    fingerprints = {list_skills().fingerprint}
    for description in "Reviews.", "Reviews Go.":
        project.write(".claude/agents/reviewer.md", f"---\ndescription: {description}\n---\n")
        fingerprints.add(list_skills().fingerprint)
    assert len(fingerprints) == 3


def test_within_a_root_the_folder_that_bears_the_name_wins(project):
    live = project.add_skill("report", "New.")
    backup = project.write(".claude/skills/backup/SKILL.md", "---\nname: report\ndescription: Old.\n---\n")
    catalog = list_skills()
    assert [skill.path for skill in catalog.skills] == [str(live)]
    assert [(problem.path, problem.kind) for problem in catalog.problems] == [(str(backup), "shadowed")]


@pytest.mark.parametrize("scope", ["project", "home"])
@pytest.mark.parametrize(
    ("agent", "own"), [("claude", ".claude"), ("codex", ".agents"), ("gemini", ".gemini"), (None, ".forge")]
)
def test_an_agent_gets_the_copy_in_its_own_folders(project, home, scope, agent, own):
    top = {"project": project, "home": home}[scope]
    top.write(".agents/skills/backup/SKILL.md", "---\nname: review\ndescription: Old.\n---\n")
    for folder in ".forge", ".claude", ".agents", ".gemini":
        top.add_skill("review", folder, root=f"{folder}/skills")
    for _ in "cold", "warm":
        assert [skill.description for skill in for_agent(list_skills(), agent).skills] == [own]


def test_an_agents_own_copy_beats_no_nearer_scope_or_package(project, home):
    for folder in home, project:
        folder.add_skill("review", "Shared.", root=".agents/skills")
        folder.add_skill("review", "Claude's.")
    nearest = project.add_skill("review", "Nearest.", root="web/.claude/skills")
    assert [skill.path for skill in for_agent(list_skills(project / "web"), "codex").skills] == [str(nearest)]


def test_a_skill_that_is_installed_for_all_projects_and_linked_is_listed_once(project, home):
    installed = home.add_skill("pdf", "d", root=".forge/skills")
    for folder in home, project:
        folder.link(".claude/skills/pdf", installed.parent)
    catalog = list_skills()
    assert (names(catalog), catalog.problems) == (["pdf"], ())


def test_forges_own_commands_are_not_skills(project):
    for name in "forge-tune", "forge-build", "forge-discover", "forge-ahead":
        project.add_skill(name, "d", root=".agents/skills")
    assert (names(list_skills()), list_skills().problems) == (["forge-ahead"], ())
