import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hooks.calls import DOUBTFUL, TASK, call, handed
from terminals import Terminal, needs_pty

from forge_skills.hooks import history
from forge_skills.hooks.usage import read_history
from forge_skills.routing.results import Delegation
from forge_skills.settings import open_workspace


@pytest.fixture
def report(forge):
    return lambda *options, **more: json.loads(forge("history", "--json", *options, **more).stdout)


def record(label, folder="."):
    history.record(open_workspace(folder), Delegation((), ()), history.Origin("claude", "delegate", label=label))


def labels(folder="."):
    return [handoff.task for handoff in read_history(open_workspace(folder)).handoffs]


def logs(home):
    return list((home / ".local/state/forge-skills/history").iterdir())


def test_handoffs_are_listed_newest_first_with_the_skills_that_none_had(project, rule, hook, report):
    rule("house", 'paths = ["*.go"]')
    rule("review", 'subagents = ["critic"]')
    rule("look", "always = true")
    rule("release", "manual = true")
    project.add_skill("by-hand", "Deploy.", header="disable-model-invocation: true\n")
    assert (report()["handoffs"], report()["unused"]) == ([], ["house", "look", "review"])

    hook("copilot", "delegate", **call("copilot", DOUBTFUL, "critic", "first"))
    hook("claude", "delegate", **call("claude", DOUBTFUL, "Explore", "second"))

    newest, oldest = report()["handoffs"]
    assert datetime.fromisoformat(newest.pop("time")) <= datetime.now(UTC)
    assert newest.pop("read") is None
    assert newest == {"agent": "claude", "subagent": "Explore", "task": "second", "selected": [], "suggested": ["look"]}
    assert (oldest["agent"], sorted(oldest["selected"])) == ("copilot", ["look", "review"])
    limited = report("--limit", 1)
    assert (len(limited["handoffs"]), limited["unused"]) == (1, ["house"])


def test_the_log_is_private_and_never_holds_a_prompt(home, project, skill, hook, report):
    hook("claude", "delegate", tool_input={"prompt": f"{TASK} hunter2"})
    hook("claude", "prompt", prompt=f"{TASK} hunter2")

    (log,) = logs(home)
    assert [handoff["task"] for handoff in report()["handoffs"]] == ["", ""]
    assert "hunter2" not in log.read_text()
    assert (log.stat().st_mode & 0o777, log.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert not (project / ".forge").exists()


def test_a_project_cannot_turn_on_what_the_user_turned_off(home, project, forge):
    home.write(".config/forge-skills/config.toml", "[hooks]\nhistory = false\n")
    project.write(".forge/config.toml", "[hooks]\nhistory = true\n")
    record("a")
    assert not (home / ".local").exists()
    assert "history = false" in forge("history").stderr


@pytest.mark.parametrize("block", [Path.mkdir, os.mkfifo, lambda path: path.symlink_to("nowhere/log")])
def test_a_log_that_cannot_be_written_costs_the_subagent_nothing(block, skill, hook, report):
    path = Path(history.log_path(open_workspace().project))
    path.parent.mkdir(parents=True)
    block(path)
    assert str(skill) in handed(hook("claude", "delegate", **call("claude", TASK)))
    assert report()["handoffs"] == []


@pytest.mark.parametrize("damage", [b"\xff\0\n[]\n", b'{"time":"2026-01-', b'{"time":7}\n', b'{"time":' + b"[" * 9999])
def test_damage_costs_no_other_line(damage, home, project):
    record('{"time":1}')
    with logs(home)[0].open("ab") as log:
        log.write(damage)
    record("after")
    assert labels() == ["after", '{"time":1}']


def test_the_log_stays_bounded_and_keeps_the_newest(home, project, monkeypatch):
    monkeypatch.setattr(history, "MAX_LOG_BYTES", 2000)
    for number in range(200):
        record(str(number))
    kept = labels()
    assert len(kept) > 10
    assert kept == [str(199 - back) for back in range(len(kept))]
    assert sum(log.stat().st_size for log in logs(home)) < 4400


def test_parallel_hooks_lose_no_line_even_as_the_log_fills(project, home, monkeypatch):
    monkeypatch.setattr(history, "MAX_LOG_BYTES", 25_000)
    wanted = [str(number) for number in range(250)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(record, wanted))
    assert len(logs(home)) == 2
    assert sorted(labels()) == sorted(wanted)


def test_a_hook_that_was_held_up_as_the_log_filled_takes_no_newer_line_away(project, monkeypatch):
    monkeypatch.setattr(history, "MAX_LOG_BYTES", 1000)
    while len(history.logs(str(project.path))) < 2:
        before = history.logs(str(project.path))
        record("old")
    record("new")
    with monkeypatch.context() as late:
        late.setattr(history, "logs", lambda _: before)
        record("held up")
    assert labels()[:3] == ["held up", "new", "old"]


def test_the_newest_lines_survive_a_clock_that_goes_back(home, project, monkeypatch):
    monkeypatch.setattr(history, "MAX_LOG_BYTES", 2000)
    monkeypatch.setattr(history, "MAX_LOGS", 2)
    first = Path(history.log_path(str(project.path)))
    record("from the future")
    first.rename(f"{first}.{2**62}")  # as the last release set a log aside
    home.write(first.with_name("other.jsonl"), "")
    for number in range(60):
        record(str(number))
        for log in logs(home):
            os.utime(log, (0, 2**32 if log.name == "other.jsonl" else 10**9 - number))
    kept = labels()
    assert len(kept) > 10
    assert kept == [str(59 - back) for back in range(len(kept))]


def test_logs_that_the_last_release_set_aside_still_open(home, project):
    first = history.log_path(str(project.path))
    line = '{"time":"2026-01-01T00:00:00Z","agent":"codex","subagent":"","task":"%s","selected":[],"suggested":[]}\n'
    for label, ending in ("a", ".1790000000000000001"), ("b", ".1790000000000000002"), ("c", ""):
        home.write(first + ending, line % label)
    record("d")
    assert labels() == ["d", "c", "b", "a"]


def test_only_so_many_projects_are_kept(home, monkeypatch):
    monkeypatch.setattr(history, "MAX_LOGS", 3)
    for name in "abcde":
        record(name, home.write(f"{name}/.forge/config.toml", "").parent)
    assert len(logs(home)) == 3
    assert labels(home / "e") == ["e"]


def test_a_worktrees_handoffs_belong_to_its_project_and_outlive_it(project, home):
    project.write("tool/.forge/config.toml", "")
    project.git("add", "-A")
    project.git("commit", "-qm", "work")
    project.git("worktree", "add", "-q", home / "linked")
    project.git("clone", "-q", ".", home / "clone")
    for folder in "linked", "linked/tool", "clone":
        record(folder, home / folder)
    record("main")

    assert labels(home / "linked") == ["main", "linked"]
    project.git("worktree", "remove", home / "linked")
    assert (labels(), labels("tool"), labels(home / "clone")) == (["main", "linked"], ["linked/tool"], ["clone"])


@needs_pty
def test_the_report_fits_80_columns_with_whole_names_and_no_control_codes(rule, hook):
    names = [f"a-rather-long-skill-name-{number}" for number in range(30)]
    for name in names:
        rule(name, "always = true" if name in names[:5] else "")
    hook("claude", "delegate", **call("claude", DOUBTFUL, label="\x1b[2J a label\n" * 40))
    hook("claude", "prompt", prompt=DOUBTFUL)

    with Terminal("forge", "history", env={"COLUMNS": "80"}) as terminal:
        _, said = terminal.finish()

    assert max(map(len, said.splitlines())) <= 80
    assert all(said.count(f"{name},") + said.count(f"{name}\n") == 2 for name in names[:5])
    assert "\x1b" not in said
    assert "your prompt" in said
    assert "Never handed out (25)" in said
