import os

import pytest
from skill_sources import contents, skill_md

from forge_skills.errors import WriteRefused
from forge_skills.install.transaction import create_all
from forge_skills.settings import open_workspace


def create_two(project, second=".claude/agents/tidy.md", files=None):
    skill = {"SKILL.md": skill_md("tidy"), **(files or {})}
    return create_all(open_workspace(), {str(project / ".claude/skills/tidy"): skill, str(project / second): b"agent"})


def test_files_are_created_and_the_registry_lists_them(project):
    assert create_two(project) == []

    assert (project / ".claude/agents/tidy.md").read_bytes() == b"agent"
    assert "tidy" in (project / ".forge/skill-registry.md").read_text()
    assert os.listdir(project / ".forge") == ["skill-registry.md"]


@pytest.mark.parametrize(
    ("second", "files"),
    [("mine.md", None), ("mine.md/below", None), ("out/x.md", None), (".git/hooks/x", None), ("x.md", {"../x": b""})],
)
def test_one_bad_target_stops_them_all(project, shelf, second, files):
    project.write("mine.md", "mine")
    project.link("out", shelf.path)
    before = contents(project.path)

    with pytest.raises(WriteRefused):
        create_two(project, second, files)

    assert contents(project.path) == before
    assert contents(shelf.path) == {}


def test_ctrl_c_between_two_renames_leaves_nothing(project, monkeypatch):
    rename = os.rename

    def interrupted(source, target):
        rename(source, target)
        if target.endswith("tidy.md"):
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        create_two(project)

    assert contents(project.path) == {}


def test_a_failed_refresh_is_a_warning(project):
    project.write(".forge/skill-registry.md/in-the-way", "")

    (warning,) = create_two(project)

    assert "not refreshed" in warning
    assert (project / ".claude/skills/tidy/SKILL.md").exists()
