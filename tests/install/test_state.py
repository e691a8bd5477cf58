import os
import shutil

import pytest
from skill_sources import installed, locked, skill_md


@pytest.fixture
def pulled(project, run, shelf):
    """The folder has version 2 and the lock file version 1, which its source no longer has. Return both entries."""
    shelf.write("tidy/SKILL.md", skill_md("tidy", "One."))
    run("skill", "add", shelf.path)
    lock, first = (project / ".forge/skills.lock").read_bytes(), locked(project)["tidy"]
    shelf.write("tidy/SKILL.md", skill_md("tidy", "Two."))
    run("skill", "update")
    second = locked(project)["tidy"]
    project.write(".forge/skills.lock", lock)
    return first, second


def test_deleting_the_cache_changes_nothing(project, home, run, pulled):
    shutil.rmtree(home / ".cache")
    assert "stale" in run("skill", "list").stdout
    run("skill", "restore")
    assert installed(project) == {"SKILL.md": skill_md("tidy", "One.")}

    project.write(".forge/skills/tidy/mine.md", "my work")
    run("skill", "remove", "tidy", "--force")
    shutil.rmtree(home / ".cache")

    assert [path.read_text() for path in home.path.rglob("mine.md")] == ["my work"]


def test_a_sound_kept_copy_is_never_written_again_and_a_damaged_one_is_replaced_whole(project, home, run, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    run("skill", "add", shelf.path)
    (kept,) = home.path.glob(".local/state/forge-skills/versions/*")
    before = kept.stat()
    shutil.rmtree(project / ".forge/skills")
    run("skill", "restore")
    assert kept.stat().st_ino == before.st_ino

    kept.write_bytes(b"damaged")
    (home / "reader").hardlink_to(kept)
    shutil.rmtree(project / ".forge/skills")
    run("skill", "restore")

    assert (kept.read_bytes(), (home / "reader").read_bytes()) == (skill_md("tidy"), b"damaged")


def test_damaged_state_loses_no_work(project, home, run, refused, pulled):
    for path in (home / ".local").rglob("*"):
        if path.is_file():
            path.write_bytes(b"[damaged")

    assert "left alone" in run("skill", "restore").stdout
    assert "local edits" in refused("skill", "remove", "tidy")


def test_an_old_version_is_dropped_unless_a_folder_started_from_it(home, run, shelf, pulled):
    versions = home / ".local/state/forge-skills/versions"
    for path in versions.iterdir():
        os.utime(path, (0, 0))
    shelf.write("other/SKILL.md", skill_md("other"))

    run("skill", "add", shelf.path, "other")

    assert {path.read_bytes() for path in versions.iterdir()} == {skill_md("tidy", "Two."), skill_md("other")}
