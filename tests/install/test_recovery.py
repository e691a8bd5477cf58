"""Stop a real process before each change that it makes to the disk, and look at what the next command finds."""

import itertools
import json
import os
import shutil
import signal
import sys

import pytest
from skill_sources import configure, contents, locked, skill_md

from forge_skills.cli.main import main

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
COMMANDS = {
    "install": ["skill-discover", "--install", "team/other"],
    "update": ["skill", "update"],
    "remove": ["skill", "remove", "tidy"],
}


def stopped_at(step, stop, arguments, project):
    """Run a command in a child that gets the signal `stop` just before its change number `step`. Say if it did."""
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        assert status in (0, 130, -signal.SIGKILL)
        return status != 0
    steps, signalled = itertools.count(), []

    def watch(event, details):
        is_write = event == "open" and details[2] & os.O_CREAT and not isinstance(details[0], int)
        if is_write or event in ("os.rename", "os.mkdir", "os.remove", "os.rmdir"):
            path = str(details[0])
            if (path.startswith(str(project.path)) or not os.path.isabs(path)) and next(steps) == step:
                signalled.append(stop)
                signal.raise_signal(stop)

    code = 1
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(watch)
        code = main(arguments) or (130 if signalled else 0)
    finally:
        os._exit(code)


@pytest.fixture
def reset(project, shelf, run, tmp_path):
    """Lock version 1 and publish version 2. Return a function that goes back to that state."""
    for name in "tidy", "other":
        shelf.write(f"{name}/SKILL.md", skill_md(name))
        shelf.write(f"{name}/docs/old.md", "old")
    configure(project, team={"path": shelf.path})
    run("skill-discover", "--install", "team/tidy")
    shelf.write("tidy/SKILL.md", skill_md("tidy", "Version 2."))
    (shelf / "tidy/docs/old.md").rename(shelf / "tidy/docs/new.md")
    shutil.copytree(project / ".forge", tmp_path / "saved")

    def go_back():
        shutil.rmtree(project / ".forge")
        shutil.copytree(tmp_path / "saved", project / ".forge")

    return go_back


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
@pytest.mark.parametrize("command", COMMANDS)
def test_the_next_command_finds_the_old_state_or_the_new(project, run, reset, command, stop):
    old = contents(project.path)
    run(*COMMANDS[command])
    new = contents(project.path)
    seen = []
    for step in itertools.count():
        reset()
        if not stopped_at(step, getattr(signal, stop), COMMANDS[command], project):
            break
        assert ".staging" not in project.git("status", "--porcelain", "-uall") + run("list", "--json").stdout
        run("skill", "outdated")
        seen.append([old, new].index(contents(project.path)))
    assert set(seen) == {0, 1}
    assert seen == sorted(seen)


def test_a_kill_during_recovery_is_recovered_from(project, run, reset):
    old = contents(project.path)

    def kill_with_the_skill_moved_aside(step):
        reset()
        assert stopped_at(step, signal.SIGKILL, COMMANDS["update"], project)
        return not (project / ".forge/skills/tidy").exists()

    gap = next(filter(kill_with_the_skill_moved_aside, itertools.count()))
    for step in itertools.count():
        assert kill_with_the_skill_moved_aside(gap)
        if not stopped_at(step, signal.SIGKILL, ["skill", "outdated"], project):
            break
        run("skill", "outdated")
        assert contents(project.path) == old


@pytest.mark.parametrize("stop", ["SIGKILL", "SIGINT"])
def test_running_a_stopped_batch_again_finishes_it(project, run, reset, shelf, stop):
    shelf.write("third/SKILL.md", skill_md("third"))
    command = ["skill", "add", "team", "other", "third", "--link", "claude"]
    run(*command)
    new = contents(project.path)
    for step in itertools.count():
        reset()
        shutil.rmtree(project / ".claude")
        if not stopped_at(step, getattr(signal, stop), command, project):
            break
        run(*command)
        assert contents(project.path) == new
    assert step > 10


def test_a_pull_after_a_killed_restore_stands(project, run, reset):
    lock = project / ".forge/skills.lock"
    run("skill", "update")
    pulled = lock.read_bytes()
    for step in itertools.count():
        reset()
        shutil.rmtree(project / ".forge/skills")
        if not stopped_at(step, signal.SIGKILL, ["skill", "restore"], project):
            break
        lock.write_bytes(pulled)
        run("skill", "list")
        assert lock.read_bytes() == pulled
    assert step > 5


def test_a_stage_that_the_released_version_left_is_undone(project, run, reset):
    before = contents(project.path)
    project.write(".forge/.staging/new/SKILL.md", skill_md("tidy", "Version 2."))
    (project / ".forge/skills/tidy").rename(project / ".forge/.staging/old")
    journal = {"version": 1, "name": "tidy", "entry": locked(project)["tidy"]}
    project.write(".forge/.staging/journal", json.dumps(journal))

    run("skill", "list")

    assert contents(project.path) == before


def test_a_journal_from_a_repository_replaces_nothing(project, run, reset):
    before, entry = contents(project.path), locked(project)["tidy"]
    for name in "tidy", "../../escaped":
        for part in "old", "new":
            project.write(f".forge/.staging/{part}/SKILL.md", "planted")
        project.write(".forge/.staging/journal", json.dumps({"name": name, "entry": entry}))

        run("skill", "restore")

        assert contents(project.path) == before
