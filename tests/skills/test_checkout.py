"""A clone's links disclose nothing, and the user's own keep working."""

import shutil

import pytest
from support import Folder

from forge_skills import list_skills, refresh
from forge_skills.skills import walk
from forge_skills.skills.names import Names

pytestmark = pytest.mark.usefixtures("trusting")
PRIVATE = "---\nname: private\ndescription: PRIVATE\n---\n"
# A link in the project, and where it leads under home.
LINKS = {
    "entry point": (".claude/skills/a/SKILL.md", "notes/private.md"),
    "loose file": (".claude/skills/a.md", "notes/private.md"),
    "folder": (".claude/skills/a", "notes"),
    "root": (".claude/skills", "notes"),
    "folder above a root": (".claude", "agent"),
    "member": (".claude/skills/good/private.md", "notes/private.md"),
    "SKILL.md with no header": (".claude/skills/private", "bare"),
    "SKILL.md that is itself a link": (".claude/skills/a", "linked"),
    "agent file": (".claude/agents/a.md", "notes/private.md"),
    "agent folder": (".claude/agents", "notes"),
    "agent subfolder": (".claude/agents/team", "notes"),
    "TOML agent": (".codex/agents/a.toml", "notes/private.toml"),
}


@pytest.fixture(autouse=True)
def private_files(home):
    home.write("notes/private.md", PRIVATE)
    home.write("notes/private.toml", 'name = "private"\ndescription = "PRIVATE"\n')
    home.write("agent/skills/private.md", PRIVATE)
    home.write("bare/SKILL.md", "# Private\n")
    home.link("linked/SKILL.md", "../notes/private.md")


def discloses(start="."):
    catalog = list_skills(start)
    return bool(Names(catalog).get("private") or catalog.agents)


@pytest.mark.parametrize("kind", LINKS)
def test_a_link_works_until_git_tracks_it(project, home, kind):
    link, target = LINKS[kind]
    project.link(link, home / target)
    if kind == "member":
        project.add_skill("good", "d")
    assert discloses()
    project.git("add", "-A")
    assert not discloses()


def test_a_tracked_link_still_yields_real_skills_and_hides_no_global_one(project, home):
    home.add_skill("shared", "d", root="team")
    home.write("team/shared/private.md", "# Side file\n")
    home.write(".claude/skills/loose.md", "---\nname: loose\ndescription: d\n---\n")
    project.link("skills/team", home / "team")
    project.link("skills/global", home / ".claude/skills")
    project.git("add", "-A")
    assert {skill.name: skill.scope for skill in list_skills().skills} == {"shared": "project", "loose": "global"}
    assert not discloses()


@pytest.mark.parametrize("tracked", ["skills", "step"])
def test_any_tracked_link_of_a_chain_counts(project, home, tracked):
    project.link("skills", "step")
    project.link("step", home / "notes")
    project.git("add", tracked)
    assert not discloses()


def test_links_in_packages_and_in_nested_clones_count(project, home):
    nested = Folder(project / "skills/collection")
    nested.git("init", "-q")
    nested.link("a", home / "notes")
    nested.git("add", "-A")
    project.link("web/.claude/skills", home / "notes")
    project.git("add", "web")
    assert not discloses(project / "web")


def test_the_git_folder_is_outside_the_project(project):
    project.write(".git/private.md", PRIVATE)
    project.link("skills/a/SKILL.md", "../../.git/private.md")
    project.git("add", "-A")
    assert not discloses()


def test_an_agent_file_cannot_be_a_link_to_a_settings_file(project):
    project.write("secrets.yaml", "name: db\ndescription: PRIVATE\n")
    project.link(".claude/agents/a.md", "../../secrets.yaml")
    assert not discloses()


def test_without_git_a_clones_links_are_not_trusted(project, home, monkeypatch):
    project.link("skills", home / "notes")
    project.git("add", "-A")
    monkeypatch.setenv("PATH", "")
    assert not discloses()


def test_gits_variables_do_not_make_it_answer_for_another_checkout(project, home, monkeypatch):
    project.link("skills", home / "notes")
    project.git("add", "-A")
    monkeypatch.setenv("GIT_INDEX_FILE", str(home / "other-index"))
    assert not discloses()


def test_a_link_to_somewhere_vast_is_cut_short(project, home, monkeypatch):
    monkeypatch.setattr(walk, "_MAX_FOREIGN_FOLDERS", 3)
    project.link(".forge/skills/all", home.path)
    project.add_skill("good", "d")
    project.git("add", "-A")
    catalog = list_skills()
    assert [skill.name for skill in catalog.skills] == ["good"]
    assert any("over 3 folders" in problem.message for problem in catalog.problems)


@pytest.mark.parametrize("kind", LINKS)
@pytest.mark.parametrize("around", ["nothing", "an empty .git", "a repository", "a repository that ignores it"])
def test_an_unpacked_archive_is_trusted_no_more_than_a_clone(project, home, kind, around):
    archive = Folder(project / "unpacked")
    archive.write(".forge/config.toml", "")
    link, target = LINKS[kind]
    archive.link(link, home / target)
    if kind == "member":
        archive.add_skill("good", "d")
    project.write(".gitignore", "unpacked\n" if "ignores" in around else "")
    if "repository" not in around:
        shutil.rmtree(project / ".git")
    if around == "an empty .git":
        (archive / ".git").mkdir()
    assert not discloses(archive.path)


def test_an_archive_that_is_unpacked_as_a_package_brings_no_private_file(project, home):
    project.link("download/.claude/skills/a/SKILL.md", home.write("notes/private.md", PRIVATE))
    assert list_skills(project / "download").skills == ()


def test_an_ignore_rule_in_an_included_git_setting_is_noticed(project, home, forge):
    home.write(".gitconfig", "[include]\npath = ~/more\n")
    home.write("more", "")
    project.add_skill("mine", "PRIVATE")
    refresh()
    home.write("more", f"[core]\nexcludesFile = {home.write('ignored', 'mine/')}\n")

    refresh()

    assert "PRIVATE" not in (project / ".forge/skill-registry.md").read_text()
