import json
import os
import shutil

import pytest
from skill_sources import contents, locked, skill_md

pytestmark = pytest.mark.skipif(os.name == "nt", reason="links need a privilege there")
LINK = ".claude/skills/tidy"


@pytest.fixture
def add(run, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    return ["skill", "add", shelf.path, "tidy", "--link", "claude"]


def test_a_linked_skill_is_relative_and_listed_once(project, run, add):
    run(*add, "--link", "agents")

    listed = json.loads(run("list", "--json").stdout)

    assert os.readlink(project / LINK) == os.readlink(project / ".agents/skills/tidy") == "../../.forge/skills/tidy"
    assert [skill["path"] for skill in listed["skills"]] == [str(project / ".forge/skills/tidy/SKILL.md")]


@pytest.mark.parametrize("verb", ["restore", "update"])
@pytest.mark.parametrize("lost", [".claude", ".forge/skills"])
def test_a_lost_link_comes_back(project, run, add, verb, lost):
    run(*add)
    shutil.rmtree(project / lost)

    run("skill", verb)

    assert (project / LINK / "SKILL.md").exists()


def test_an_update_shows_through_the_link(project, run, shelf, add):
    run(*add)
    shelf.write("tidy/new.md", "new")

    run("skill", "update")

    assert (project / LINK / "new.md").exists()
    assert locked(project)["tidy"]["links"] == ["claude"]


@pytest.mark.parametrize("kind", ["folder", "file", "dangling link"])
def test_what_has_the_links_place_is_never_replaced_or_removed(project, run, add, kind):
    def occupy():
        if kind == "dangling link":
            project.link(LINK, "nowhere")
        else:
            project.write(f"{LINK}/mine.txt" if kind == "folder" else LINK, "mine")

    occupy()
    theirs = contents(project / ".claude")

    assert "already exists" in run(*add, "--force").stderr
    assert "not linked" in run("skill", "restore", "--force").stderr
    run("skill", "remove", "tidy", "--force")

    assert contents(project / ".claude") == theirs


@pytest.mark.parametrize("link", [".claude", ".claude/skills"])
@pytest.mark.parametrize("target", ["../outside", ".git/hooks"])
def test_a_clone_cannot_lead_a_link_outside(project, run, add, link, target):
    outside = (project / target).resolve()
    outside.mkdir(exist_ok=True)
    before = sorted(os.listdir(outside))
    run(*add)
    shutil.rmtree(project / ".claude")
    project.link(link, outside)

    assert "outside" in run("skill", "restore").stderr
    run("skill", "remove", "tidy")
    assert "outside" in run(*add).stderr

    assert sorted(os.listdir(outside)) == before


@pytest.mark.parametrize("target", [".forge/skills", "deep/er/skills"])
def test_an_agents_folder_may_itself_be_a_link(project, run, add, target):
    (project / target).mkdir(parents=True)
    project.link(".claude/skills", f"../{target}")

    run(*add)
    assert (project / LINK / "SKILL.md").exists()
    run("skill", "remove", "tidy")

    assert os.listdir(project / ".claude/skills") == []


def test_a_refused_removal_keeps_the_link(project, run, refused, add):
    run(*add)
    project.write(f"{LINK}/mine.md", "mine")

    assert "local edits" in refused("skill", "remove", "tidy")
    assert (project / LINK).is_symlink()


def test_a_skill_is_linked_for_the_users_agents_else_the_projects(project, home, run, shelf):
    for name in "one", "two", "three", "four":
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    project.write(".claude/settings.json", "{}")
    run("skill", "add", shelf.path, "one")
    home.write(".codex/config.toml", "")
    run("skill-discover", "--install", shelf / "two")
    run("skill", "add", shelf.path, "three", "--no-link")
    run("skill", "add", shelf.path, "four", "--link", "agents")
    run("skill", "add", shelf.path, "--all")

    links = {name: entry.get("links") for name, entry in locked(project).items()}
    assert links == {"one": ["claude"], "two": ["codex"], "three": None, "four": ["agents"]}
    assert (project / ".claude/skills/one/SKILL.md").is_file() and (project / ".codex/skills/two/SKILL.md").is_file()
    run("skill", "add", shelf.path, "one", "--no-link", "--link", "claude", code=2)


@pytest.mark.parametrize("obstacle", [".claude", ".claude/skills", LINK])
def test_a_default_link_that_cannot_be_made_is_named_and_the_rest_goes_on(project, home, run, add, obstacle):
    for agent in "claude", "codex":
        (home / f".{agent}").mkdir()
    project.write(obstacle, "mine")

    assert "not linked for claude" in run(*add[:-2]).stderr

    assert (project / ".codex/skills/tidy/SKILL.md").is_file()
    assert (project / obstacle).read_text() == "mine"


def test_a_skill_that_expects_an_unlinked_folder_says_so_and_can_be_linked_later(project, run, shelf, add):
    shelf.write("tidy/SKILL.md", skill_md("tidy") + b"Run `python .claude/skills/tidy/find.py`.")

    assert "--link claude" in run(*add[:-2]).stderr
    run(*add)

    assert (project / LINK).is_symlink() and locked(project)["tidy"]["links"] == ["claude"]
