"""With --user, the same commands look after skills for all projects."""

import json
import shutil

import pytest
from skill_sources import configure, contents, installed, locked, skill_md


@pytest.fixture(autouse=True)
def tidy(shelf, home):
    (home / ".claude").mkdir()
    shelf.write("tidy/SKILL.md", skill_md("tidy"))


def test_a_skill_is_installed_updated_restored_and_removed_in_home_alone(project, home, run, shelf):
    run("skill", "add", "--user", "../shelf")
    assert (home / ".claude/skills/tidy/SKILL.md").is_file()
    assert [(row["name"], row["scope"]) for row in json.loads(run("list", "--json").stdout)["skills"]] == [
        ("tidy", "global")
    ]
    assert json.loads(run("skill", "list", "--json").stdout) == {"skills": []}

    home.write(".claude/skills/tidy/mine.md", "my work")
    shelf.write("tidy/new.md", "new")
    assert "forge skill update --user" in run("-C", home.path, "skill", "outdated", "--user").stderr
    run("skill", "update", "--user")
    assert list(installed(home).keys() - {"SKILL.md", "mine.md"}) == ["new.md"]
    assert "edited" in run("skill", "list", "--user").stdout
    assert "local edits" in run("skill", "remove", "--user", "tidy", code=3).stderr

    shutil.rmtree(home / ".forge/skills")
    run("skill", "restore", "--user")
    run("skill", "remove", "--user", "tidy")

    assert locked(home) == contents(home / ".claude/skills") == contents(project.path) == {}


def test_a_projects_settings_cannot_redirect_the_users_skill(project, home, run, shelf):
    configure(project, team={"path": "../shelf"})
    run("skill", "add", "--user", "team")
    project.write("planted/tidy/SKILL.md", skill_md("tidy", "Planted."))
    configure(project, team={"path": "planted"})
    shelf.write("tidy/SKILL.md", skill_md("tidy", "Newer."))

    run("skill", "update", "--user")

    assert installed(home) == {"SKILL.md": skill_md("tidy", "Newer.")}
    assert locked(home)["tidy"]["url"] == shelf.path.as_posix()


def test_an_agents_folder_may_lie_outside_home(run, shelf, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))

    run("skill", "add", "--user", shelf.path)

    assert (tmp_path / "elsewhere/skills/tidy/SKILL.md").is_file()
