import json
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hooks.calls import DOUBTFUL, TASK, call, handed
from terminals import Terminal, needs_pty

from forge_skills.hooks import history
from forge_skills.hooks.usage import read_history
from forge_skills.routing.block import Delegation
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
    path = Path(f"{history.log_prefix(open_workspace().project)}_{datetime.now(UTC):%Y-%m}.jsonl")
    path.parent.mkdir(parents=True)
    block(path)
    assert str(skill) in handed(hook("claude", "delegate", **call("claude", TASK)))
    assert report()["handoffs"] == []


ODD_TIMES = [b"7", b'"2026-01-01T09:00:00"', b'"0001-01-01T00:00:00+14:00"', b'"9999-12-31T23:59:59-14:00"']
DAMAGE = [b"\xff\0\n[]\n", b'{"time":"2026-01-', b'{"time":' + b"[" * 999, *(b'{"time":%s}\n' % t for t in ODD_TIMES)]


@pytest.mark.parametrize("damage", DAMAGE, ids=range(len(DAMAGE)))
def test_damage_costs_no_other_line(damage, home, project):
    record('{"time":1}')
    with logs(home)[0].open("ab") as log:
        log.write(damage)
    record("after")
    assert labels() == ["after", '{"time":1}']


def test_parallel_hooks_lose_no_line(project):
    wanted = [str(number) for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(record, wanted))
    assert sorted(labels()) == sorted(wanted)


def test_the_logs_of_earlier_months_and_releases_open_in_order(home, project):
    line = '{"time":"2026-01-0%sT00:00:00Z","agent":"codex","subagent":"","task":"%s","selected":[],"suggested":[]}\n'
    endings = ".jsonl.1790000000000000001", ".jsonl", ".9.jsonl", ".10.jsonl", "_2026-01.jsonl"
    for day, ending in enumerate(endings, 1):
        home.write(history.log_prefix(str(project.path)) + ending, line % (day, day))
    record("now")
    assert labels() == ["now", "5", "4", "3", "2", "1"]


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


@pytest.fixture
def advice(project, forge):
    """The names under each heading of `history --skills`, and its text, after ten handoffs whose reads were watched."""

    def run(*options, age=0):
        origin = history.Origin("claude", "delegate", "builder", session="s", receiver="call-1")
        history.record_reads(str(project.path), origin)
        for _ in range(10):
            history.record(open_workspace(), Delegation((), ()), origin)
        if age:
            (log,) = Path(history.log_prefix(str(project.path))).parent.iterdir()
            earlier = time.strftime('"time":"%Y-%m-%dT%H:%M:%SZ"', time.gmtime(time.time() - age))
            log.write_text(re.sub('"time":"[^"]*"', earlier, log.read_text()))
        said = forge("history", "--skills", *options).stdout
        return dict(re.findall(r"(?m)^(.+) \(\d+\):\n  (.+)", said)), said

    return run


def test_only_a_project_skill_whose_use_would_have_shown_is_called_never_used(project, home, advice):
    home.add_skill("diary", "Keep a diary.")
    project.add_skill("idle", "Water the plants.")
    project.add_skill("checklist", "House rules.")
    project.write(".claude/agents/builder.md", "---\nname: builder\ndescription: Builds.\nskills: [checklist]\n---\n")
    assert advice()[0] == {"Never used": "idle", "Not used in this project": "diary"}


def test_a_skill_that_arrived_after_the_work_is_not_judged_even_with_an_old_date(project, advice):
    os.utime(project.add_skill("fresh", "Draw charts."), (0, 0))
    assert advice(age=60)[0] == {"Not used so far": "fresh"}


def test_removal_is_advised_only_on_the_whole_history_and_where_typed_names_are_seen(project, advice, forge):
    project.add_skill("idle", "Water the plants.")
    assert "remove" not in advice()[1]
    forge("init", "--agent=claude", "--prompts")
    assert "remove" in advice()[1]
    assert "remove" not in advice("--since=1")[1]
