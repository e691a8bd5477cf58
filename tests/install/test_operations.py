import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from skill_sources import configure, contents, locked, skill_md, tar

from forge_skills.install.transaction import Transaction


@pytest.fixture
def publish(request, project, run, repository, server):
    """Install version 1 of a skill, and return a function that publishes others."""
    kind = getattr(request, "param", "path")

    def release(version):
        files = {"SKILL.md": skill_md("tidy", f"Version {version}."), f"v{version}.txt": b"x"}
        shutil.rmtree(repository / "tidy", ignore_errors=True)
        for path, data in files.items():
            repository.write(f"tidy/{path}", data)
        repository.commit()
        server.publish("tidy", tar(files), "archive")
        return files

    release(1)
    configure(project, team={"type": kind, "url": server.url if kind == "index" else repository.path})
    run("skill-discover", "--install", "team/tidy")
    return release


def skill(project):
    return contents(project / ".forge/skills/tidy")


@pytest.mark.parametrize("publish", ["git", "index"], indirect=True)
def test_a_teammate_restores_the_locked_bytes_after_upstream_moved(project, home, run, publish):
    before = contents(project.path)
    publish(2)
    shutil.rmtree(project / ".forge/skills")
    shutil.rmtree(home / ".cache")
    shutil.rmtree(home / ".local")

    run("skill", "restore")

    assert contents(project.path) == before


@pytest.mark.parametrize("publish", ["path", "git", "index"], indirect=True)
def test_restore_needs_no_cache_and_says_so_when_the_bytes_are_gone(project, home, run, publish, repository, server):
    before = skill(project)
    server.routes.clear()
    shutil.rmtree(repository / ".git")
    repository.git("init", "-q")
    publish(2)
    shutil.rmtree(project / ".forge/skills")
    shutil.rmtree(home / ".cache")
    run("skill", "restore")
    assert skill(project) == before

    shutil.rmtree(project / ".forge/skills")
    shutil.rmtree(home / ".local")

    assert "Cannot restore tidy" in run("skill", "restore", code=3).stderr
    assert not (project / ".forge/skills").exists()


@pytest.mark.parametrize("publish", ["path", "git", "index"], indirect=True)
def test_outdated_only_reads_and_update_moves_the_lock(project, run, publish, repository):
    repository.write("unrelated.txt", "")
    repository.commit()
    assert "tidy" not in run("skill", "outdated").stdout
    before, old = contents(project.path), locked(project)
    new = publish(2)

    assert "tidy" in run("skill", "outdated").stdout
    assert contents(project.path) == before
    run("skill", "update")

    assert skill(project) == new
    assert locked(project) != old
    assert "Version 2" in (project / ".forge/skill-registry.md").read_text()
    assert not json.loads(run("skill", "outdated", "--json").stdout)["skills"][0]["outdated"]


@pytest.mark.parametrize("verb", ["restore", "update", "remove"])
@pytest.mark.parametrize("file", ["SKILL.md", "notes/mine.md"])
def test_local_edits_go_only_with_force_and_then_leave_a_copy(project, run, publish, verb, file):
    publish(2)
    project.write(f".forge/skills/tidy/{file}", "my work")
    before = contents(project.path)

    if (verb, file) != ("update", "notes/mine.md"):  # that would merge
        said = run("skill", verb, "tidy", code=0 if verb == "restore" else 3)
        assert file in said.stdout + said.stderr
    assert contents(project.path) == before
    said = run("skill", verb, "tidy", "--force").stderr

    assert b"my work" not in contents(project.path).values()
    assert (Path(said.partition(" is in ")[2].removesuffix(".\n")) / file).read_text() == "my work"


def test_a_deleted_file_is_an_edit_that_restore_mends(project, run, publish):
    (project / ".forge/skills/tidy/v1.txt").unlink()

    assert "deleted v1.txt" in run("skill", "remove", "tidy", code=3).stderr
    run("skill", "restore")

    assert "v1.txt" in skill(project)


def test_running_a_skills_script_is_no_edit(project, run, publish):
    project.write(".forge/skills/tidy/__pycache__/a.pyc", "")

    run("skill", "remove", "tidy")

    assert locked(project) == {}
    assert "tidy" not in (project / ".forge/skill-registry.md").read_text()


def test_restore_follows_a_lock_file_that_a_pull_changed(project, run, publish):
    old, lock = skill(project), (project / ".forge/skills.lock").read_bytes()
    publish(2)
    run("skill", "update")
    project.write(".forge/skills.lock", lock)

    run("skill", "restore")

    assert skill(project) == old


def test_remove_reaches_nothing_outside_its_folder(project, run, shelf):
    theirs, elsewhere = shelf.write("SKILL.md", skill_md("linked")), project.add_skill("review", "Review.")
    project.link(".forge/skills/linked", shelf.path)

    for name in "..", "../../.claude", "", "review":
        run("skill", "remove", name, "--force", code=3)
    run("skill", "remove", "linked", "--force")

    assert theirs.exists() and elsewhere.exists()


def test_one_lost_source_does_not_stop_the_others(project, run, publish, shelf):
    shelf.write("other/SKILL.md", skill_md("other"))
    run("skill-discover", "--install", f"{shelf.path}/other")
    shutil.rmtree(shelf.path)
    new = publish(2)

    assert "Cannot check other" in run("skill", "outdated", code=3).stderr
    assert "Cannot update other" in run("skill", "update", code=3).stderr

    assert skill(project) == new


@pytest.mark.parametrize("publish", ["git"], indirect=True)
def test_a_damaged_or_unusable_cache_costs_only_time(project, home, run, publish, monkeypatch):
    before = skill(project)
    for path in filter(Path.is_file, (home / ".cache").rglob("*")):
        path.unlink()
        path.write_bytes(b"damaged")
    for cache in home / ".cache", home.write("a-file", ""):
        monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
        shutil.rmtree(project / ".forge/skills")
        assert "team/tidy" in run("skill-discover").stdout
        run("skill", "restore")
        assert skill(project) == before


def test_update_follows_a_source_that_the_project_moved(project, run, publish, repository):
    configure(project, team={"type": "git", "url": repository.url, "ref": "main"})

    run("skill", "update")

    assert (locked(project)["tidy"]["url"], locked(project)["tidy"]["ref"]) == (repository.url, "main")


def test_an_edit_stays_an_edit_after_another_project_installs_it(project, run, publish, shelf):
    project.write(".forge/skills/tidy/mine.md", "my work")
    shelf.git("init", "-q")
    run("-C", shelf.path, "skill-discover", "--install", project / ".forge/skills/tidy")

    assert "added mine.md" in run("-C", project.path, "skill", "restore").stdout
    assert skill(project)["mine.md"] == b"my work"


@pytest.mark.parametrize("command", ["skill update", "skill remove tidy", "skill-discover --install team/other"])
def test_a_file_that_is_saved_while_the_change_is_staged_is_kept(
    project, run, publish, repository, monkeypatch, command
):
    publish(2)
    repository.write("other/SKILL.md", skill_md("other"))
    mine = f".forge/skills/{'other' if 'other' in command else 'tidy'}/mine.md"
    lock, swap = locked(project), Transaction.swap
    monkeypatch.setattr(Transaction, "swap", lambda *a, **k: project.write(mine, "my work") and swap(*a, **k))

    assert "edited just now" in run(*command.split(), code=3).stderr

    assert (project / mine).read_text() == "my work"
    assert locked(project) == lock


def test_a_discarded_file_outlives_the_run_even_without_a_state_folder(project, home, forge, shelf):
    project.write(".forge/skills/loose.md", "my work")
    environment = {"XDG_STATE_HOME": str(home.write("a-file", "")), "TMPDIR": str(shelf.path)}

    said = forge("skill", "remove", "loose.md", "--force", env=environment).stderr

    assert Path(said.partition(" is in ")[2].removesuffix(".\n")).read_text() == "my work"


def test_force_discards_nothing_that_it_cannot_copy(project, home, run, publish, monkeypatch):
    project.write(".forge/skills/tidy/mine.md", "my work")
    monkeypatch.setattr(tempfile, "tempdir", str(home.write(".local/state/forge-skills/discarded", "in the way")))

    assert "Cannot keep a copy" in run("skill", "remove", "tidy", "--force", code=3).stderr
    assert skill(project)["mine.md"] == b"my work"


def test_a_folders_own_name_never_stands_for_a_locked_skill(project, run, publish):
    if (project / ".forge/skills/TIDY").exists():
        pytest.skip("this disk ignores letter case")
    project.write(".forge/skills/TIDY/notes.md", "my work")

    assert "did not install TIDY" in run("skill", "remove", "TIDY", code=3).stderr
    assert "tidy" in locked(project)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs permissions that bind")
def test_an_unreadable_folder_stops_only_its_own_skill(project, run, publish, repository):
    repository.write("zoo/SKILL.md", skill_md("zoo"))
    run("skill-discover", "--install", "team/zoo")
    (closed := project / ".forge/skills/tidy/closed").mkdir(mode=0)
    try:
        run("skill", "outdated")
        assert "tidy has local edits" in run("skill", "remove", "tidy", "zoo", code=3).stderr
    finally:
        closed.chmod(0o700)

    assert list(locked(project)) == ["tidy"]


@pytest.mark.parametrize("publish", ["path", "git", "index"], indirect=True)
def test_the_diff_is_from_the_locked_version_and_changes_nothing(project, run, publish):
    publish(2)
    project.write(".forge/skills/tidy/SKILL.md", "my work")
    before = contents(project.path)

    shown = run("skill", "outdated", "--diff").stdout
    (row,) = json.loads(run("skill", "outdated", "--diff", "--json").stdout)["skills"]

    assert "-description: Version 1.\n+description: Version 2.\n" in row["diff"]
    assert "--- a/tidy/v1.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n--- /dev/null\n+++ b/tidy/v2.txt\n" in row["diff"]
    assert shown.endswith(row["diff"])
    assert contents(project.path) == before


@pytest.mark.parametrize(
    ("text", "names"),
    [('{"version": 1, "skills": {"pdf": {}, "csv": {}}}', ["csv", "pdf"]), ('{"skills": 1}', []), ("[", [])],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_list_says_what_another_tool_manages(project, run, text, names, encoding):
    project.write("skills-lock.json", text.encode(encoding))

    said = run("skill", "list")

    assert ("another tool manages csv, pdf" in said.stdout) == bool(names)
    assert json.loads(run("skill", "list", "--json").stdout).get("managed_elsewhere", []) == names


def test_a_link_in_place_of_the_other_tools_lock_is_not_followed(project, run, shelf):
    project.link("skills-lock.json", shelf.write("skills-lock.json", '{"skills": {"private": {}}}'))

    assert "private" not in run("skill", "list").stdout


def test_a_skill_that_forge_did_not_install_is_never_updated_and_goes_only_with_force(project, run, refused, publish):
    (project / ".forge/skills.lock").unlink()

    assert "did not install" in refused("skill", "update", "tidy", "--force")
    assert "did not install" in refused("skill", "remove", "tidy")
    run("skill", "remove", "tidy", "--force")

    assert skill(project) == {}
