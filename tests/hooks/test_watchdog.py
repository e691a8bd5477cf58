"""Whatever the work does, a hook exits 0 with a valid reply."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hooks.calls import TASK, call

# Runs a real hook whose scan does something else first, with a fuse that is lit as the scan starts.
SCRIPT = """
import re, sys, time
from forge_skills.skills.scan import Scanner
from forge_skills.hooks import runner as hook
hook._WORK_SECONDS, hook._LAST_SECONDS = {work}, 600
class Watchdog(hook.Watchdog):
    def __init__(self, *arguments):
        global watchdog
        watchdog = self
        super().__init__(*arguments)
hook.Watchdog = Watchdog
real = Scanner.scan
def scan(*arguments, **options):
    watchdog.postpone(time.monotonic() + {last} - watchdog._end)
    {fault}
    return real(*arguments, **options)
Scanner.scan = scan
sys.exit(hook.run_hook(sys.argv[1:]))
"""
STALLS = ["while True: pass", "time.sleep(600)", "re.match('(a+)+b', 'a' * 80)"]


def run(agent, event, fault="pass", *, work=600, last=600):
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
    assert "`Skills: NAME, NAME`" in context


def test_a_hook_past_its_deadline_leaves_the_prompt_as_it_was(skill):
    done = run("claude", "delegate", work=-1)
    assert done.stdout == ""
    assert "The next run carries on" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the heap")
def test_a_hook_cannot_take_400_mib(skill):
    done = run("cursor", "delegate", "bytearray(400 * 2**20)")
    assert json.loads(done.stdout) == {"permission": "allow"}
    assert "out of memory" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_a_program_that_the_hook_started_ends_with_it(skill, tmp_path):
    pid = tmp_path / "pid"
    program = ["/bin/sh", "-c", f"echo $$ >{pid}.new; mv {pid}.new {pid}; exec sleep 600"]
    is_late = f"lambda: __import__('os').path.exists({str(pid)!r}) and watchdog.postpone(-1200)"
    fault = f"from forge_skills.programs import run_program; run_program({program}, '.', None, feed=b'', is_late={is_late}, max_output=9)"  # noqa: E501

    assert "Gave up" in run("claude", "delegate", fault).stderr

    status = Path(f"/proc/{pid.read_text().strip()}/status")
    for _ in range(1000):
        with suppress(OSError):
            if "State:\tZ" not in status.read_text():
                time.sleep(0.05)
                continue
        return
    pytest.fail("the program is still running")
