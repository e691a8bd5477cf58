"""A clone has the lock file and the settings, an empty home, and whatever git made of the skills."""

import os
import shutil
import sys

import pytest
from skill_sources import configure, contents, locked, skill_md, tar, zipped
from support import Folder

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
    assert "(changed SKILL.md)" in run("skill", verb, "tidy", code=3).stderr
    theirs.write(".forge/skills/tidy/SKILL.md", converted)
    run("skill", verb, "tidy")

    assert skill(theirs) == (FILES | {"new.md": b"new"} if verb == "update" else {})


def test_a_folder_source_in_the_repository_restores_after_its_line_ends_were_converted(project, run, clone):
    project.write("shelf/tidy/SKILL.md", skill_md("tidy"))
    theirs = clone("true", with_skills=False, path="shelf")

    run("skill", "restore")

    assert skill(theirs) == {"SKILL.md": skill_md("tidy")}


def test_restore_finds_the_locked_files_in_a_rewritten_history(project, run, clone, upstream):
    theirs = clone(with_skills=False, url=upstream.url)
    upstream.git("commit", "-q", "--amend", "-m", "Squashed")
    upstream.git("reflog", "expire", "--expire=now", "--all")
    upstream.git("gc", "-q", "--prune=now")

    run("skill", "restore")

    assert (skill(theirs), locked(theirs)) == (FILES, locked(project))


def test_restore_finds_the_locked_files_in_a_repacked_archive(run, clone, server):
    server.publish("tidy", tar(FILES), "archive")
    theirs = clone(with_skills=False, url=server.url)
    server.routes.clear()
    server.publish("tidy", zipped(FILES), "archive")

    run("skill", "restore")

    assert skill(theirs) == FILES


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
    run("skill-discover", "--source", upstream.url)
    run("-C", project.path, "skill", "update")
    theirs.write(".forge/skills.lock", (project / ".forge/skills.lock").read_bytes())

    run("-C", theirs.path, "skill", verb, "tidy")

    assert skill(theirs) == ({} if verb == "remove" else skill(project))
