"""The committed registry depends on what git would commit, and on nothing else."""

import hashlib
import json
import random
import shutil
import time
from contextlib import suppress

import pytest
from support import Folder

import forge_skills
from forge_skills import git
from forge_skills.registry.refresh import differences, refresh, registry_notes
from forge_skills.settings import open_workspace
from forge_skills.skills.folders import find_folders

pytestmark = pytest.mark.usefixtures("trusting")
REGISTRY, LOCAL = ".forge/skill-registry.md", ".forge/local/skill-registry.md"
AGENT = "---\ndescription: Helps.\n---\n"


@pytest.fixture
def team(project):
    project.add_skill("ours", "Shared.", root=".agents/skills")
    return project


def commit(folder):
    forge_skills.refresh(folder.path)
    folder.git("add", "-A")
    folder.git("commit", "-qm", "Work")


def clone(folder, *options):
    folder.git("clone", "-q", *options, ".", "../clone")
    return Folder(folder.path.with_name("clone"))


def notes_of_clean(folder):
    """Refresh, cold and warm, and insist that the committed registry is as it was."""
    before = (folder / REGISTRY).read_text()
    workspace = open_workspace(folder.path)
    notes = {registry_notes(workspace), *(refresh(workspace).notes for _ in range(3))}
    assert (folder / REGISTRY).read_text() == before
    assert differences(workspace) == []
    (only,) = notes
    return " ".join(only)


def listed(folder, name, file=REGISTRY):
    forge_skills.refresh(folder.path)
    return f"| {name} |" in (folder / file).read_text()


def test_ignored_skills_and_agents_go_in_the_local_registry(team, home):
    team.write(".gitignore", "mine*\n/.claude/skills\n")
    commit(team)
    team.add_skill("mine", "d", root=".agents/skills")
    team.add_skill("ours", "My own version.")
    team.write(".claude/agents/mine-helper.md", AGENT)
    team.link(".agents/skills/outside", home.add_skill("outside", "d", root="dotfiles").parent)
    team.link(".agents/skills/via", team.add_skill("mine-too", "d", root="lib").parent)
    assert notes_of_clean(team) == ""
    assert all(listed(team, name, LOCAL) for name in ("mine", "ours", "mine-helper", "outside", "mine-too"))


@pytest.mark.parametrize(
    ("link", "target"), [(".claude/skills", "../.agents/skills"), (".claude/skills/ours", "../../.agents/skills/ours")]
)
def test_an_ignored_link_to_a_committed_folder_changes_no_row(team, link, target):
    team.write(".gitignore", "/.claude\n")
    team.add_skill("unlisted", "d", root="lib")
    commit(team)
    team.link(link, target)
    team.link(".claude/skills/unlisted", team / "lib/unlisted")
    assert notes_of_clean(team) == ""
    assert listed(team, "unlisted", LOCAL)


@pytest.mark.parametrize("seed", range(5))
def test_nothing_that_git_ignores_changes_a_row(team, seed):
    choice = random.Random(seed).choice
    places = [f"{root}/skills/{name}" for root in (".forge", ".claude", ".agents") for name in ("a", "b", "a/b", "b/a")]
    for number in range(4):
        team.write(f"{choice(places)}/{choice(['SKILL.md', 'index.md'])}", f"---\ndescription: Ours {number}.\n---\n")
    commit(team)
    team.write(".git/info/exclude", "*\n")
    for _ in range(8):
        place = choice(places)
        if not (team / place).exists():
            team.link(place, choice([path for path in places if (team / path).exists()]).replace(".", f"{team.path}/."))
        elif not (team / place / "SKILL.md").exists():
            team.write(f"{place}/SKILL.md", "---\ndescription: Mine.\n---\n")
    assert notes_of_clean(team) == ""


def test_a_committed_link_keeps_its_row(team):
    team.link(".claude/skills/ours", "../../.agents/skills/ours")
    commit(team)
    assert "| .claude/skills/ours/SKILL.md |" in (team / REGISTRY).read_text()
    assert notes_of_clean(clone(team)) == ""


def test_an_edit_to_a_skill_that_an_ignored_one_hides_is_noticed(team):
    team.write(".gitignore", "/.claude\n")
    team.add_skill("ours", "Mine.")
    commit(team)
    team.add_skill("ours", "Edited.", root=".agents/skills")
    assert listed(team, "Edited.")


@pytest.mark.parametrize(
    "file",
    [
        "project/.gitignore",
        "project/.agents/.gitignore",
        "project/.agents/skills/.gitignore",
        "project/.agents/skills/ours/.gitignore",
        "project/.git/info/exclude",
        "home/.config/git/ignore",
        "home/named-in-config",
    ],
)
def test_a_change_to_any_ignore_file_or_to_the_index_is_noticed(team, file):
    top = Folder(team.path.parent)
    assert listed(team, "ours") and listed(team, "ours")
    if file.endswith("config"):
        team.git("config", "--global", "core.excludesFile", "~/named-in-config")
    top.write(file, "SKILL.md\n")
    assert not listed(team, "ours")
    top.write(file, "# nothing\n")
    assert listed(team, "ours")
    top.write(file, "SKILL.md\n")
    assert not listed(team, "ours")
    team.git("add", "--force", ".agents")
    assert listed(team, "ours")


def test_a_new_ignore_file_is_noticed_where_many_links_made_git_list_everything(team):
    for number in range(9):
        team.add_skill(f"s{number}", "d", root=f"lib{number}")
        team.link(f"skills/s{number}", f"../lib{number}/s{number}")
    assert listed(team, "ours") and listed(team, "ours")
    team.write(".agents/.gitignore", "ours\n")
    assert not listed(team, "ours")


def test_a_warm_refresh_runs_no_git(team, home, monkeypatch):
    team.link("skills/a", home.write("notes/a.md", AGENT).parent)
    commit(team)
    forge_skills.refresh()
    monkeypatch.delattr(git, "run_git")
    assert not forge_skills.refresh().changed


def lock(folder, description):
    path = folder.add_skill("csv", description, root=".forge/skills")
    files = {"SKILL.md": f"sha256:{hashlib.sha256(path.read_bytes()).hexdigest()}"}
    folder.write(".forge/skills.lock", json.dumps({"version": 1, "skills": {"csv": {"files": files}}}))


def test_a_locked_skills_row_stays_while_it_is_absent_or_out_of_date(team):
    team.write(".gitignore", "/.forge/skills/\n")
    team.add_skill("csv", "A namesake in a later root.", root="skills")
    lock(team, "Clean *CSV* | `a\\b` <files>.")
    commit(team)
    assert "Clean" in (team / REGISTRY).read_text() and notes_of_clean(team) == ""
    mate = clone(team)
    assert "forge skill restore" in notes_of_clean(mate)
    mate.add_skill("csv", "An older version.", root=".forge/skills")
    assert "forge skill restore" in notes_of_clean(mate)
    mate.write(".forge/skills.lock", "<<<<<<< HEAD\n")
    assert "skills.lock" in notes_of_clean(mate)
    shutil.rmtree(mate / ".forge/skills")
    (mate / ".forge/skills.lock").unlink()
    assert listed(mate, "A namesake in a later root.")


@pytest.mark.parametrize("place", ["skills", "skills/vendored", "vendor/lib"])
def test_a_submodules_rows_stay_until_it_is_checked_out(team, tmp_path, place):
    library = Folder(tmp_path / "library")
    library.git("init", "-q")
    library.add_skill("theirs", "d", root=".")
    library.git("add", "-A")
    library.git("commit", "-qm", "Work")
    team.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, place)
    if place == "vendor/lib":
        team.link(".claude/skills/theirs", "../../vendor/lib/theirs")
    commit(team)
    assert listed(team, "theirs")
    mate = clone(team)
    assert notes_of_clean(mate) == ""
    mate.git("-c", "protocol.file.allow=always", "submodule", "update", "-q", "--init")
    mate.add_skill("untracked", "d", root=place)
    assert notes_of_clean(mate) == ""


def test_a_sparse_checkout_keeps_the_rows_that_it_leaves_out(team):
    commit(team)
    mate = clone(team)
    mate.git("sparse-checkout", "set", ".forge")
    assert not (mate / ".agents").exists() and notes_of_clean(mate) == ""


@pytest.mark.parametrize(
    ("link", "target"),
    [
        (".claude/skills", "../.agents/skills"),
        (".claude/skills/ours", "../../.agents/skills/ours"),
        (".claude/skills/far", "../../lib/far"),
        (".claude/skills/far/SKILL.md", "../../../lib/far/SKILL.md"),
        (".claude/agents/far.md", "../../lib/far/SKILL.md"),
    ],
)
def test_a_clone_without_links_keeps_the_rows_behind_them(team, link, target):
    team.add_skill("far", "Elsewhere.", root="lib")
    team.link(link, target)
    commit(team)
    assert notes_of_clean(clone(team, "-c", "core.symlinks=No")) == ""


def test_a_deleted_skill_loses_its_row(team):
    commit(team)
    shutil.rmtree(team / ".agents")
    assert not listed(team, "ours")


def test_with_no_repository_all_that_is_in_the_project_counts(team):
    team.write(".gitignore", "ours\n")
    shutil.rmtree(team / ".git")
    assert listed(team, "ours") and notes_of_clean(team) == ""
    team.git("init", "-q")
    assert not listed(team, "ours")


@pytest.mark.parametrize(("rules", "is_listed"), [("inner/\n", True), ("ours/\n", False)])
def test_a_project_within_a_repository_follows_its_rules_unless_all_of_it_is_ignored(project, rules, is_listed):
    project.write(".gitignore", rules)
    inner = Folder(project / "inner")
    inner.write(".forge/config.toml", '[registry]\nglobals = "local"\n')
    inner.add_skill("ours", "d")
    assert listed(inner, "ours") == is_listed


@pytest.mark.parametrize("unasked", [True, False])
@pytest.mark.parametrize("is_there", [True, False])
def test_a_refresh_that_cannot_ask_git_publishes_no_guess(team, monkeypatch, unasked, is_there):
    team.write(".gitignore", "mine\n")
    if is_there:
        commit(team)
    before = is_there and (team / REGISTRY).read_text()
    team.add_skill("mine", "d")
    monkeypatch.setenv("PATH", "")
    result = refresh(open_workspace(), unasked=unasked)
    assert ("git could not be asked" in " ".join(result.notes)) == (is_there or not unasked)
    assert ((team / REGISTRY).exists() and (team / REGISTRY).read_text()) == before
    assert "| mine |" in (team / LOCAL).read_text()


def test_a_folder_that_is_moved_out_and_linked_back_loses_its_rows(team, home):
    assert listed(team, "ours") and listed(team, "ours")
    team.link(".agents", (team / ".agents").rename(home / "moved"))
    assert not listed(team, "ours") and listed(team, "ours", LOCAL)


@pytest.mark.parametrize("seed", range(3))
def test_after_any_change_a_warm_run_equals_a_cold_one(team, home, monkeypatch, tmp_path, seed):
    choice = random.Random(seed).choice
    roots = ".claude/skills", ".agents/skills", "lib", "../home/.claude/skills", "../home/notes"

    def place():
        return team / choice(roots) / choice(["", "a", "b", "a/b"])

    def file():
        return place() / choice(["SKILL.md", "SKILL.md", "index.md", "more.md"])

    changes = [
        *[lambda: team.write(file(), f"---\nname: {choice('abc')}\ndescription: {choice('xyz')}\n---\n")] * 3,
        lambda: team.write(place() / ".gitignore", choice(["a", "b", "*.md", ""])),
        lambda: team.link(place(), choice([place(), "../../lib/a", "b"])),
        lambda: team.link(file(), file()),
        lambda: shutil.rmtree(place()),
        lambda: place().rename(place()),
        lambda: team.git("add", "-A"),
    ]

    def seen():
        catalog = forge_skills.refresh().catalog
        return catalog, find_folders(catalog), (team / REGISTRY).read_text()

    for step in range(12):
        time.sleep(0.02)  # the disk's clock must tick, since stamps are trusted at once here
        with suppress(OSError):
            choice(changes)()
        warm = seen()
        with monkeypatch.context() as cold:
            cold.setenv("XDG_CACHE_HOME", str(tmp_path / f"cache{step}"))
            assert seen() == warm
