"""Whatever the work does, a hook exits 0 with a valid reply."""

import json
import subprocess
import sys

import pytest
from hooks.calls import TASK, call

# Runs a real hook whose scan does something else first, with a short fuse.
SCRIPT = """
import re, sys, time
from forge_skills.catalog.scan import Scanner
from forge_skills.cli import hook
import forge_skills.registry.refresh, forge_skills.routing.delegation
hook._WORK_SECONDS, hook._LAST_SECONDS = {work}, {last}
real = Scanner.scan
def scan(*arguments, **options):
    {fault}
    return real(*arguments, **options)
Scanner.scan = scan
sys.exit(hook.run_hook(sys.argv[1:]))
"""
STALLS = ["while True: pass", "time.sleep(600)", "re.match('(a+)+b', 'a' * 80)"]


def run(agent, event, fault="pass", *, work=60, last=60):
    command = [sys.executable, "-c", SCRIPT.format(fault=fault, work=work, last=last), agent, event]
    stdin = json.dumps(call(agent, TASK))
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=100, check=True)


@pytest.mark.parametrize("stall", STALLS[: 2 if sys.platform == "win32" else None])
def test_a_stalled_hook_lets_the_task_go_ahead(stall, skill):
    done = run("cursor", "delegate", stall, last=0.5)
    assert json.loads(done.stdout) == {"permission": "allow"}
    assert "Gave up" in done.stderr


@pytest.mark.parametrize("options", [{"work": -1}, {"fault": STALLS[0], "last": 1}, {"fault": "raise OSError"}])
def test_a_start_that_cannot_finish_still_says_how_to_delegate(options, skill):
    context = json.loads(run("claude", "start", **options).stdout)["hookSpecificOutput"]["additionalContext"]
    assert "may be missing or out of date" in context
    assert "forge-skills delegate --agent claude --suggest" in context


def test_a_hook_past_its_deadline_leaves_the_prompt_as_it_was(skill):
    done = run("claude", "delegate", work=-1)
    assert done.stdout == ""
    assert "The next run carries on" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the heap")
def test_a_hook_cannot_take_400_mib(skill):
    done = run("cursor", "delegate", "bytearray(400 * 2**20)")
    assert json.loads(done.stdout) == {"permission": "allow"}
    assert "out of memory" in done.stderr
