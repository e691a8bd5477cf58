import marshal
import shutil
import zlib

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


def test_what_the_released_version_kept_in_the_cache_moves_out(project, home, run, pulled):
    def store(path, key, value):
        data = marshal.dumps((key, value))
        home.write(f".cache/forge-skills/sources/{path}", zlib.crc32(data).to_bytes(4) + data)

    first, second = pulled
    shutil.rmtree(home / ".local")
    store("placed/1-2/files", str(project / ".forge/skills/tidy"), second["files"])
    store("installed/abc", (first["url"], "", "", first["digest"]), {"SKILL.md": skill_md("tidy", "One.")})
    home.write(".cache/forge-skills/discarded/20200101-000000-x/old/mine.md", "my work")

    run("skill", "list")
    shutil.rmtree(home / ".cache")
    run("skill", "restore")

    assert installed(project) == {"SKILL.md": skill_md("tidy", "One.")}
    assert (home / ".local/state/forge-skills/discarded/20200101-000000-x/old/mine.md").read_text() == "my work"


def test_a_sound_kept_copy_is_never_written_again_and_a_damaged_one_is_replaced_whole(project, home, run, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    run("skill", "add", shelf.path)
    (kept,) = home.path.glob(".local/state/forge-skills/versions/*/*")
    before = kept.stat()
    shutil.rmtree(project / ".forge/skills")
    run("skill", "restore")
    assert (kept.stat().st_ino, kept.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)

    kept.write_bytes(b"damaged")
    (home / "reader").hardlink_to(kept)
    shutil.rmtree(project / ".forge/skills")
    run("skill", "restore")

    assert (kept.read_bytes(), (home / "reader").read_bytes()) == (skill_md("tidy"), b"damaged")


def test_damaged_state_loses_no_work(project, home, refused, pulled):
    for path in (home / ".local").rglob("*"):
        if path.is_file():
            path.write_bytes(b"[damaged")

    assert "Cannot restore" in refused("skill", "restore")
    assert "local edits" in refused("skill", "remove", "tidy")
