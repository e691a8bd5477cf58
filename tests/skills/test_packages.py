"""Monorepos, globs in extra-roots, and linked worktrees."""

import os

import pytest
from support import Folder

from forge_skills import list_skills, refresh
from forge_skills.settings import open_workspace
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan, unnamed_roots, with_packages

pytestmark = pytest.mark.usefixtures("trusting")


def descriptions(catalog):
    return {skill.name: skill.description for skill in catalog.skills}


def about(project, *files, start=".", personal=True):
    workspace = open_workspace(project / start, personal=personal)
    return descriptions(with_packages(workspace, scan(workspace), [str(project / file) for file in files]))


def name_roots(folder, *patterns):
    folder.write(".forge/config.toml", f"[registry]\nextra-roots = {list(patterns)}\n")


@pytest.fixture
def monorepo(project):
    for package in ".", "web", "web/cart", "api":
        project.add_skill("testing", package, root=f"{package}/.claude/skills")
    project.add_skill("forms", "web", root="web/.agents/skills")
    return project


def test_the_nearest_skill_wins_a_name(monorepo):
    assert about(monorepo, start="web/cart") == {"testing": "web/cart", "forms": "web"}
    assert about(monorepo, "web/cart/new/file.ts") == {"testing": "web/cart", "forms": "web"}
    assert about(monorepo, "api", start="web") == {"testing": "api", "forms": "web"}
    assert about(monorepo, "web/page.ts", start="web/cart")["testing"] == "web/cart"
    assert about(monorepo) == {"testing": "."}


def test_files_with_no_package_give_the_very_same_catalog(monorepo, home):
    monorepo.add_skill("theirs", "d", root="node_modules/lib/.claude/skills")
    monorepo.add_skill("code", "d", root="src/skills")
    workspace = open_workspace()
    catalog = scan(workspace)
    files = [monorepo / "node_modules/lib/a.js", monorepo / "src/a.ts", monorepo / "no/\0such", home / "web/a"]
    assert with_packages(workspace, catalog, list(map(str, files))) is catalog
    filtered = catalog._replace(roots=())
    assert with_packages(workspace, filtered, [str(monorepo / "web/a.ts")]) is filtered


def test_a_packages_folder_members_can_be_named(monorepo):
    member = monorepo.write("web/.agents/skills/forms/fields.md", "# Fields\n")
    assert Names(list_skills(monorepo / "web")).get("fields").path == str(member)


def test_the_registry_does_not_depend_on_the_start_folder(monorepo):
    refresh()
    assert not refresh(monorepo / "web/cart").changed


def test_an_impersonal_scan_has_only_what_the_repository_holds(monorepo, home):
    home.add_skill("diary", "d")
    monorepo.write(".gitignore", "mine\nnotes.md\n")
    monorepo.add_skill("mine", "d")
    monorepo.add_skill("mine", "d", root="api/.claude/skills")
    monorepo.write(".claude/skills/testing/notes.md", "# Notes\n")
    assert about(monorepo, start="web", personal=False) == {"testing": "."}
    assert about(monorepo, "api/a.go", personal=False) == {"testing": "api"}
    assert Names(scan(open_workspace(personal=False))).get("notes") is None
    assert Names(list_skills()).get("notes")


def test_unnamed_roots_are_those_whose_skills_the_registry_lacks(monorepo):
    monorepo.write(".gitignore", "scratch/\n")
    for root in "scratch", "node_modules/lib", ".claude/skills/testing/examples":
        monorepo.add_skill("x", "d", root=f"{root}/.claude/skills")
    monorepo.link("docs/.claude/skills", "../../.claude/skills")
    monorepo.write("empty/.claude/skills/.gitkeep", "")
    name_roots(monorepo, "*/.claude/skills")
    assert unnamed_roots(open_workspace()) == ["web/.agents/skills", "web/cart/.claude/skills"]


def test_a_glob_notices_new_matches_and_stays_in_the_project(home, tmp_path):
    project = Folder(tmp_path.resolve() / "odd [1] *")
    name_roots(project, "apps/*/skills", "**/.agents/skills", "pages/[id]")
    project.add_skill("literal", "d", root="pages/[id]")
    project.add_skill("dependency", "d", root="apps/node_modules/skills")
    project.add_skill("dependency", "d", root="a/node_modules/b/.agents/skills")
    home.add_skill("outside", "d", root="private/skills")
    project.link("apps/out", home / "private")
    project.link("apps/loop", "..")
    assert set(descriptions(list_skills(project.path))) == {"literal"}
    project.add_skill("shop", "d", root="apps/shop/skills")
    project.add_skill("deep", "d", root="a/b/c/.agents/skills")
    assert set(descriptions(list_skills(project.path))) == {"literal", "shop", "deep"}


def test_the_users_own_roots_take_globs(project, home):
    home.write(".config/forge-skills/config.toml", '[registry]\nextra-roots = ["~/src/*/skills"]\n')
    home.add_skill("mine", "d", root="src/one/skills")
    assert [(skill.name, skill.scope) for skill in list_skills().skills] == [("mine", "global")]


def test_agent_files_in_subfolders_count_and_take_no_name(project):
    for path in ".claude/agents/team/a.md", ".claude/agents/team/deep/b.md", ".gemini/agents/a.md":
        project.write(path, "---\ndescription: Helps.\n---\n")
    project.link(".claude/agents/team/loop", "..")
    paths = [os.path.relpath(agent.path, project.path) for agent in list_skills().agents]
    assert paths == [".gemini/agents/a.md", ".claude/agents/team/deep/b.md"]


def test_a_plugin_in_a_skills_folder_names_its_skills_and_is_the_repositorys(project):
    project.write(".claude/skills/kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    project.add_skill("lint", "d", root=".claude/skills/kit/skills")
    assert [(skill.name, skill.in_repository) for skill in list_skills().skills] == [("kit:lint", True)]


@pytest.fixture
def worktree(project):
    project.write(".gitignore", "mine*\n/.claude/worktrees\n/.forge/skills\n")
    project.write(".forge/config.toml", '[registry]\nglobals = "local"\n')
    project.write("web/file", "")
    project.add_skill("shared", "d")
    project.add_skill("mine", "Main.")
    project.add_skill("mine-web", "Main.", root="web/.claude/skills")
    project.link(".forge/skills/shared", "../../.claude/skills/shared")
    refresh()
    project.git("add", "-A")
    project.git("commit", "-qm", "Add skills")
    project.git("worktree", "add", "-q", ".claude/worktrees/fix")
    return Folder(project / ".claude/worktrees/fix")


def test_a_worktree_keeps_the_main_checkouts_ignored_skills_as_personal(project, worktree):
    project.add_skill("unfinished", "Not ignored, and not on this branch.")
    worktree.git("rm", "-rq", ".claude/skills/shared")
    catalog = list_skills(worktree.path)
    assert [(skill.name, skill.in_repository) for skill in catalog.skills] == [("mine", False)]
    assert "mine-web" in about(worktree, "web/file")
    assert about(worktree, "web/file", personal=False) == {}
    worktree.add_skill("mine", "Own.")
    project.write(".git/info/exclude", "unfinished\n")
    assert about(worktree) == {"mine": "Own.", "unfinished": "Not ignored, and not on this branch."}


def test_a_worktrees_refresh_leaves_it_clean(worktree):
    refresh(worktree.path)
    assert worktree.git("status", "--porcelain") == ""
    assert "| mine |" in (worktree / ".forge/local/skill-registry.md").read_text()


@pytest.mark.parametrize("target", ["../project/.git/worktrees/fix", "../project/.git", "own/.git/worktrees/w"])
def test_a_fake_git_file_gets_no_other_folders_skills(project, worktree, tmp_path, target):
    fake = Folder(tmp_path / "fake")
    fake.write(".git", f"gitdir: {target}\n")
    fake.write("own/.git/worktrees/w/gitdir", f"{fake / '.git'}\n")
    fake.write("own/.git/worktrees/w/commondir", f"{project / '.git'}\n")
    fake.link("own/.claude", project / ".claude")
    assert list_skills(fake.path).skills == ()
