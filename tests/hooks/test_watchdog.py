"""Whatever the work does, a hook exits 0 with a valid reply, and a command says why it stopped."""

import json
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hooks.calls import TASK, call

from forge_skills import watchdog

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the tests set the timer's signal")

# Runs a real hook whose scan does something else first. The timer is set as the scan starts, however busy the machine.
SCRIPT = """
import re, signal, sys, time
from forge_skills.skills import scan
from forge_skills.hooks.runner import run_hook
def scan_roots(*arguments, **options):
    signal.setitimer(signal.ITIMER_REAL, {seconds})
    {fault}
scan.scan_roots = scan_roots
sys.exit(run_hook(sys.argv[1:]))
"""
STALLS = ["while True: pass", "time.sleep(600)", "re.match('(a+)+b', 'a' * 80)"]


def run(agent, event, fault, *, seconds=600):
    command = [sys.executable, "-c", SCRIPT.format(fault=fault, seconds=seconds), agent, event]
    stdin = json.dumps(call(agent, TASK))
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=100, check=True)


@pytest.mark.parametrize("stall", STALLS)
def test_a_stalled_hook_lets_the_task_go_ahead(stall, skill):
    done = run("cursor", "delegate", stall, seconds=0.2)
    assert json.loads(done.stdout) == {"permission": "allow"}
    assert "Gave up" in done.stderr


@pytest.mark.parametrize("options", [{"fault": STALLS[0], "seconds": 0.2}, {"fault": "raise OSError"}])
def test_a_start_that_cannot_finish_still_says_how_to_delegate(options, skill):
    context = json.loads(run("claude", "start", **options).stdout)["hookSpecificOutput"]["additionalContext"]
    assert "`Skills: NAME, NAME`" in context


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the heap")
def test_a_hook_cannot_take_400_mib(skill):
    done = run("cursor", "delegate", "bytearray(400 * 2**20)")
    assert json.loads(done.stdout) == {"permission": "allow"}
    assert "out of memory" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_program_that_the_hook_started_ends_with_it(skill, tmp_path):
    pid = tmp_path / "pid"
    program = ["/bin/sh", "-c", f"echo $$ >{pid}; kill -ALRM $PPID; exec sleep 600"]
    fault = f"from forge_skills.programs import run_program; run_program({program}, '.', None, feed=b'', timeout=600)"

    assert "Gave up" in run("claude", "delegate", fault).stderr

    status = Path(f"/proc/{pid.read_text().strip()}/status")
    for _ in range(1000):
        with suppress(OSError):
            if "State:\tZ" not in status.read_text():
                time.sleep(0.05)
                continue
        return
    pytest.fail("the program is still running")


@pytest.fixture
def short_limit(monkeypatch):
    monkeypatch.delenv("FORGE_TIME_LIMIT")
    monkeypatch.setattr(watchdog, "_CPU_SECONDS", 0.01)


def test_a_time_limit_stops_a_runaway_pattern_and_leaves_no_timer(short_limit):
    handler = signal.getsignal(signal.SIGPROF)
    with pytest.raises(watchdog.TooCostly, match="Matching takes too long"), watchdog.TimeLimit("Matching"):
        re.match("(a+)+b", "a" * 80)
    assert (signal.getsignal(signal.SIGPROF), signal.getitimer(signal.ITIMER_PROF)) == (handler, (0, 0))


def test_many_cheap_items_and_waiting_are_within_any_limit(short_limit):
    with watchdog.TimeLimit("Reading") as limit:
        time.sleep(0.05)
        end = time.thread_time() + 0.05
        while time.thread_time() < end:
            limit.next_item()
    assert time.thread_time() >= end
