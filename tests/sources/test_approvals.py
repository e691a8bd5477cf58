"""What the user allowed in one project must not open more, or open it to a stranger's clone."""

import hashlib
import json
import shutil

import pytest
from skill_sources import Repository, configure, contents, installed, skill_md
from support import Folder

ASKS = "only the repository names it"
ANY_HASH = "sha256:" + "a" * 64


@pytest.fixture
def private(shelf):
    for name in "pdf", "deploy":
        shelf.write(f"{name}/SKILL.md", skill_md(name, "PRIVATE steps."))
    return shelf


def add_to_lock(folder, private, name):
    path = folder / ".forge/skills.lock"
    lock = json.loads(path.read_text()) if path.exists() else {"version": 2, "skills": {}}
    entry = {"type": "path", "url": str(private.path), "path": name, "digest": ANY_HASH}
    lock["skills"][name] = entry | {"files": {"SKILL.md": ANY_HASH}}
    folder.write(".forge/skills.lock", json.dumps(lock))


@pytest.mark.parametrize("name", ["pdf", "deploy"])
def test_a_strangers_lock_copies_nothing_that_was_allowed_elsewhere(run, private, tmp_path, name):
    run("skill-discover", "--source", private.path)
    run("skill", "add", private.path, "pdf")
    clone = Repository(tmp_path / "clone")
    add_to_lock(clone, private, name)

    said = run("-C", clone.path, "skill", "update", code=3)

    assert ASKS in said.stderr
    assert "PRIVATE" not in str(contents(clone.path))


def test_installing_one_skill_does_not_allow_its_neighbours(project, run, private):
    run("skill", "add", private.path, "pdf")
    add_to_lock(project, private, "deploy")

    assert ASKS in run("skill", "update", code=3).stderr
    assert not (project / ".forge/skills/deploy").exists()


def test_a_second_clone_of_the_users_project_may_update(project, run, private, tmp_path):
    run("skill", "add", private.path, "pdf")
    clone = Repository(tmp_path / "clone")
    shutil.copytree(project / ".forge", clone / ".forge")
    private.write("pdf/new.md", "New.")

    run("-C", clone.path, "skill", "update")

    assert installed(clone, "pdf")["new.md"] == b"New."


@pytest.mark.parametrize("where", ["archive", "project/archive"])
def test_an_unpacked_archive_is_trusted_no_more_than_a_clone(run, private, tmp_path, where):
    archive = Folder(tmp_path.resolve() / where)
    configure(archive, team={"path": private.path})
    archive.link("vendor", private.path)
    add_to_lock(archive, private, "deploy")

    for command in "skill update", "skill add team --all":
        assert ASKS in run("-C", archive.path, *command.split(), code=3).stderr
    if where == "archive":
        assert ASKS in run("-C", archive.path, "skill", "add", "./vendor", "--all", code=3).stderr
    assert not (archive / ".forge/skills").exists()

    run("-C", archive.path, "skill-discover", "--source", private.path)
    run("-C", archive.path, "skill", "add", "team", "pdf")


def test_an_approval_of_the_last_release_keeps_only_what_was_installed(project, home, run, private, tmp_path):
    run("skill", "add", private.path, "pdf")
    state = home / ".local/state/forge-skills"
    for path in state.iterdir():
        if path.name not in ("placed", "versions"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    old_name = hashlib.sha256(bytes(private.path)).hexdigest()[:32]
    home.write(f".local/state/forge-skills/sources/{old_name}", str(private.path))
    clone = Repository(tmp_path / "clone")
    add_to_lock(clone, private, "deploy")

    run("skill", "update")

    assert ASKS in run("-C", clone.path, "skill", "update", code=3).stderr
