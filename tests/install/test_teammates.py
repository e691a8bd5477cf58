"""A clone has the lock file and the settings, an empty home, and whatever git made of the skills."""

import hashlib
import os
import shutil
import sys

import pytest
from skill_sources import configure, contents, locked, skill_md
from support import Folder

from forge_skills import refresh

FILES = {"SKILL.md": skill_md("tidy"), "run.sh": b"#!/bin/sh\ntrue\n", "run.bat": b"echo\r\nexit\r\n"}


@pytest.fixture
def clone(project, home, run, tmp_path, monkeypatch):
    """Install team/tidy and commit. Return the folder of a teammate's clone, which becomes the current one."""

    def make(autocrlf="false", *, with_skills=True, **source):
        configure(project, team=source)
        run("skill-discover", "--install", "team/tidy")
        project.write(".gitignore", "" if with_skills else "/.forge/skills/\n")
        project.git("-c", f"core.autocrlf={autocrlf}", "add", "-A")
        project.git("commit", "-qm", "Add a skill")
        project.git("clone", "-q", "-c", f"core.autocrlf={autocrlf}", ".", str(tmp_path / "clone"))
        shutil.rmtree(home / ".cache")
        shutil.rmtree(home / ".local")
        monkeypatch.chdir(tmp_path / "clone")
        return Folder(tmp_path / "clone")

    return make


@pytest.fixture
def upstream(repository):
    for path, data in FILES.items():
        repository.write(f"tidy/{path}", data)
    (repository / "tidy/run.sh").chmod(0o755)
    repository.commit()
    return repository


def skill(folder):
    return contents(folder / ".forge/skills/tidy")


@pytest.mark.parametrize("autocrlf", ["true", "input"])
def test_restore_undoes_converted_line_ends_without_the_source(run, clone, upstream, autocrlf):
    theirs = clone(autocrlf, url=upstream.url)
    lock = (theirs / ".forge/skills.lock").read_bytes()
    assert skill(theirs) != FILES
    upstream.path.rename(upstream.path.with_name("gone"))

    run("skill", "restore")

    assert skill(theirs) == FILES
    assert (theirs / ".forge/skills.lock").read_bytes() == lock


@pytest.mark.parametrize("verb", ["update", "remove"])
def test_converted_line_ends_are_no_edit_but_hide_none(run, clone, upstream, verb):
    theirs = clone("true", url=upstream.url)
    upstream.write("tidy/new.md", "new")
    upstream.commit()
    converted = skill(theirs)["SKILL.md"]
    run("skill-discover", "--source", upstream.url)

    theirs.write(".forge/skills/tidy/SKILL.md", converted + b"Mine.\r\n")
    assert "(changed SKILL.md)" in run("skill", "remove", "tidy", code=3).stderr
    theirs.write(".forge/skills/tidy/SKILL.md", converted)
    run("skill", verb, "tidy")

    assert skill(theirs) == (FILES | {"new.md": b"new"} if verb == "update" else {})


def test_a_folder_source_in_the_repository_restores_after_its_line_ends_were_converted(project, run, clone):
    project.write("shelf/tidy/SKILL.md", skill_md("tidy"))
    theirs = clone("true", with_skills=False, path="shelf")

    run("skill", "restore")

    assert skill(theirs) == {"SKILL.md": skill_md("tidy")}


def test_a_commit_that_a_rewritten_history_lost_is_mended_by_update(project, run, clone, upstream):
    theirs = clone(with_skills=False, url=upstream.url)
    upstream.git("commit", "-q", "--amend", "-m", "Squashed")
    upstream.git("reflog", "expire", "--expire=now", "--all")
    upstream.git("gc", "-q", "--prune=now")

    run("skill-discover", "--source", upstream.url)

    assert "`update`" in run("skill", "restore", code=3).stderr
    run("skill", "update")

    assert skill(theirs) == FILES
    assert locked(theirs)["tidy"]["commit"] == upstream.git("rev-parse", "HEAD").strip()


@pytest.mark.skipif(sys.platform == "win32", reason="has no executable bit")
def test_restore_makes_scripts_executable_again(run, clone, upstream):
    script = clone(url=upstream.url) / ".forge/skills/tidy/run.sh"
    script.chmod(0o644)

    run("skill", "restore")

    assert os.access(script, os.X_OK)
    assert "already matches" in run("skill", "restore").stdout


@pytest.mark.parametrize("verb", ["restore", "update", "remove"])
def test_a_copy_that_a_pull_left_behind_is_no_edit(project, run, clone, upstream, verb):
    theirs = clone(with_skills=False, url=upstream.url)
    run("skill", "restore")
    upstream.write("tidy/new.md", "new")
    upstream.commit()
    for folder in theirs, project:
        run("-C", folder.path, "skill-discover", "--source", upstream.url)
    run("skill", "update")
    theirs.write(".forge/skills.lock", (project / ".forge/skills.lock").read_bytes())

    run("-C", theirs.path, "skill", verb, "tidy")

    assert skill(theirs) == ({} if verb == "remove" else skill(project))


def steps(**changed):
    return skill_md("tidy") + "".join(changed.get(f"s{n}", f"Step {n}.") + "\n" for n in range(20)).encode()


@pytest.mark.parametrize("with_skills", [True, False], ids=["skills committed", "skills ignored"])
def test_after_a_pull_edits_merge_against_the_version_that_the_folder_has(project, run, clone, upstream, with_skills):
    def release(**changed):
        upstream.write("tidy/SKILL.md", steps(**changed))
        upstream.commit()

    release()
    theirs = clone(with_skills=with_skills, url=upstream.url)
    run("skill", "restore")
    release(s5="Second.", s15="Stays.")
    for folder in theirs, project:
        run("-C", folder.path, "skill-discover", "--source", upstream.url)
    run("skill", "update")
    project.git("commit", "-qam", "Update")
    theirs.git("pull", "-q")
    path = theirs / ".forge/skills/tidy/SKILL.md"
    path.write_bytes(path.read_bytes().replace(b"Step 10.", b"Mine."))
    release(s5="Third.", s15="Stays.")

    assert "left alone" in run("-C", theirs.path, "skill", "restore").stdout
    run("skill", "update")

    assert path.read_bytes() == steps(s5="Third.", s10="Mine.", s15="Stays.")


@pytest.fixture
def dropped(project, run, clone, upstream):
    """A teammate's restored and linked copy of a skill that a pull has taken out of the lock file."""
    theirs = clone(with_skills=False, url=upstream.url)
    run("skill", "add", upstream.url, "--link", "claude")
    theirs.write(".forge/skills.lock", '{"version": 2, "skills": {}}')
    return theirs


def test_restore_removes_a_skill_that_left_the_lock_file(run, dropped):
    own = dropped.write(".forge/skills/own/SKILL.md", skill_md("own"))

    assert "Removed tidy" in run("skill", "restore").stdout

    assert os.listdir(dropped / ".forge/skills") == ["own"] and own.exists()
    assert os.listdir(dropped / ".claude/skills") == []


@pytest.mark.parametrize("reason", ["edited", "committed", "no lock file"])
def test_restore_spares_one_that_may_be_somebodys_own(run, dropped, reason):
    if reason == "edited":
        dropped.write(".forge/skills/tidy/mine.md", "my work")
    elif reason == "committed":
        dropped.git("add", "-f", ".forge/skills")
    else:
        (dropped / ".forge/skills.lock").unlink()
    before = skill(dropped)

    said = run("skill", "restore").stdout

    assert skill(dropped) == before
    assert ("remove --force" in said) == (reason != "committed")


def test_an_edit_to_an_ignored_skill_keeps_the_pinned_row_and_needs_no_restore(run, project, upstream):
    project.write(".gitignore", "/.forge/skills/\n")
    run("skill", "add", upstream.url, "tidy")
    project.write(".forge/skills/tidy/SKILL.md", skill_md("tidy", "My own words."))

    assert refresh(force=True).notes == ()
    assert "Tidy notes." in (project / ".forge/skill-registry.md").read_text()


def test_a_committed_edit_that_equals_an_older_version_is_still_an_edit(run, project, upstream):
    run("skill", "add", upstream.url, "tidy")
    project.git("add", "-A")
    lock = project / ".forge/skills.lock"
    old, new = (hashlib.sha256(data).hexdigest() for data in (FILES["SKILL.md"], b"newer"))
    lock.write_text(lock.read_text().replace(old, new))  # as after a pull

    run("skill", "restore")

    assert skill(project) == FILES


def test_a_users_file_beside_a_virtual_environment_is_an_edit(run, project, upstream):
    run("skill", "add", upstream.url, "tidy")
    project.write(".forge/skills/tidy/tools/pyvenv.cfg", "")
    mine = project.write(".forge/skills/tidy/tools/mine.py", "work")

    run("skill", "remove", "tidy", code=3)

    assert mine.read_text() == "work"
