"""Stop a real process before one of its changes to the disk, and repeat the command."""

import itertools
import os
import random
import shutil
import signal
import sys

import pytest
from skill_sources import configure, contents, installed, skill_md

from forge_skills.cli.main import main

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
STEPS = "".join(f"Step {number}.\n" for number in range(12))
CHANGES = ("os.rename", "os.mkdir", "os.remove", "os.rmdir", "os.link", "os.symlink")
COMMANDS = {
    "add": ["skill", "add", "team", "other", "third", "--link", "claude"],
    "update": ["skill", "update"],
    "restore": ["skill", "restore", "--force"],
    "remove": ["skill", "remove", "tidy", "--force"],
}


def stopped_at(step, stop, arguments):
    """Run a command in a child that gets the signal `stop` just before its change number `step`. Say if it did."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] != 0
    steps, signalled = itertools.count(), []

    def watch(event, details):
        is_change = event in CHANGES or (event == "open" and details[2] & os.O_CREAT)
        is_idle = event == "os.mkdir" and os.path.isdir(details[0])
        if is_change and not is_idle and ".cache" not in str(details[0]) and next(steps) == step:
            signalled.append(stop)
            signal.raise_signal(stop)

    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        sys.addaudithook(watch)
        main(arguments)
    finally:
        step = -1  # coverage writes files as the child exits, and those are no step of the command
        os._exit(len(signalled))


@pytest.fixture
def reset(project, home, shelf, run, tmp_path):
    """Lock version 1, edit it and publish version 2. Return a function that goes back to that state."""
    for name in "tidy", "other", "third":
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    shelf.write("tidy/steps.md", STEPS)
    configure(project, team={"path": shelf.path})
    run("skill", "add", "team", "tidy", "--link", "claude")
    shelf.write("tidy/SKILL.md", skill_md("tidy", "Version 2."))
    shelf.write("tidy/steps.md", STEPS.replace("Step 9.", "Theirs."))
    project.write(".forge/skills/tidy/steps.md", STEPS.replace("Step 1.", "Ours."))
    project.write(".forge/skills/tidy/mine.md", "my work")
    folders = project / ".forge", project / ".claude", home / ".local"
    for folder in folders:
        shutil.copytree(folder, tmp_path / "saved" / folder.name, symlinks=True)

    def go_back():
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(tmp_path / "saved" / folder.name, folder, symlinks=True)

    return go_back


def settled(project):
    """A write that was killed leaves a temporary file, which a later one sweeps away."""
    return {path: data for path, data in contents(project.path).items() if "forge-tmp" not in path}


@pytest.mark.parametrize(("command", "stop"), [*itertools.product(COMMANDS, ["SIGKILL"]), ("update", "SIGINT")])
def test_wherever_a_command_stops_no_edit_is_lost_and_repeating_it_finishes(project, home, run, reset, command, stop):
    old = installed(project)
    run(*COMMANDS[command])
    new, finished = installed(project), settled(project)
    for step in itertools.count(0, 1 if (command, stop) == ("update", "SIGKILL") else 3):
        reset()
        if not stopped_at(step, getattr(signal, stop), COMMANDS[command]):
            break
        assert installed(project) in (old, new, {})
        assert ".staging" not in project.git("status", "--porcelain", "-uall")

        main(COMMANDS[command])

        assert settled(project) == finished, step
        if "--force" in COMMANDS[command]:
            assert old in [contents(copy) for copy in home.path.glob(".local/state/forge-skills/discarded/*/tidy")]
    assert step > 10


@pytest.mark.parametrize("seed", range(3))
def test_edits_between_kills_at_random_points_all_survive(project, run, reset, seed):
    chance = random.Random(seed)
    folder = project / ".forge/skills/tidy"
    notes = {}
    for turn in range(6):
        stopped_at(chance.randrange(40), signal.SIGKILL, chance.choice([["skill", "update"], ["skill", "restore"]]))
        if folder.exists():
            notes[f"{turn}.md"] = project.write(f".forge/skills/tidy/{turn}.md", f"note {turn}").read_bytes()

    run("skill", "update")

    steps = STEPS.replace("Step 1.", "Ours.").replace("Step 9.", "Theirs.").encode()
    wanted = {"SKILL.md": skill_md("tidy", "Version 2."), "steps.md": steps, "mine.md": b"my work"}
    assert installed(project) == wanted | notes


@pytest.mark.parametrize("name", ["old", "old-1"])
def test_what_an_earlier_release_left_in_the_stage_is_kept_and_named(project, home, run, reset, name):
    (project / ".forge/.staging").mkdir()
    (project / ".forge/skills/tidy").rename(project / ".forge/.staging" / name)

    assert "interrupted command" in run("skill", "restore").stderr

    assert [path.read_text() for path in home.path.rglob("mine.md")] == ["my work"]
    assert not (project / ".forge/.staging").exists()


def test_a_stage_that_came_with_a_clone_installs_nothing(project, run, reset):
    before = contents(project.path)
    project.write(".forge/.staging/old/planted/SKILL.md", skill_md("planted"))

    run("skill", "restore")

    assert contents(project.path) == before
