import hashlib
import marshal
import shutil
import zlib

from skill_sources import installed, run, shelf, skill_md  # noqa: F401

from forge_skills import migrations

STATE = ".local/state/forge-skills"


def test_what_the_first_release_kept_in_the_cache_moves_out(project, home, run, shelf):  # noqa: F811
    def store(path, key, value):
        data = marshal.dumps((key, value))
        home.write(f".cache/forge-skills/sources/{path}", zlib.crc32(data).to_bytes(4) + data)

    locked, placed = skill_md("tidy", "One."), skill_md("tidy", "Two.")
    shelf.write("tidy/SKILL.md", locked)
    run("skill", "add", shelf.path)
    shutil.rmtree(shelf.path)
    shutil.rmtree(home / ".local")
    folder = project.write(".forge/skills/tidy/SKILL.md", placed).parent
    store("placed/1-2/files", str(folder), {"SKILL.md": f"sha256:{hashlib.sha256(placed).hexdigest()}"})
    store("installed/abc", ("url", "", "", "digest"), {"SKILL.md": locked})
    home.write(".cache/forge-skills/sources/installed/damaged", "not marshal's")
    home.write(".cache/forge-skills/discarded/20200101-000000-x/old/mine.md", "my work")

    run("skill", "list")
    shutil.rmtree(home / ".cache")
    run("skill", "restore")

    assert installed(project) == {"SKILL.md": locked}
    assert (home / STATE / "discarded/20200101-000000-x/old/mine.md").read_text() == "my work"


def test_each_step_runs_once_and_one_that_fails_runs_again(monkeypatch):
    ran = []

    def fails_at_first():
        ran.append(1)
        if ran == [1]:
            raise PermissionError

    monkeypatch.setattr(migrations, "_STEPS", {1: fails_at_first, 2: lambda: ran.append(2)})

    for _ in range(3):
        migrations.migrate()

    assert ran == [1, 2, 1]
