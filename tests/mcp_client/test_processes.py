import signal
import subprocess

import pytest
from mcp_rig import FORGE, Remote, eventually, is_running


def all_gone(remote):
    return not (remote.is_running or is_running(int(remote.file.with_suffix(".child").read_text())))


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("mcp sync", signal.SIGTERM),
        ("mcp sync", signal.SIGINT),
        ("load mcp__docs__review plan=a", signal.SIGTERM),
        ("serve --port 0", signal.SIGTERM),
    ],
)
def test_ending_forge_stops_a_stuck_server(home, run, command, number):
    remote = Remote(home).grant()
    run("mcp", "sync")
    remote.change(fault="stuck", child=True)

    def as_from_a_terminal():  # the tests may run in the background
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    arguments = [FORGE, *command.split()]
    with subprocess.Popen(arguments, preexec_fn=as_from_a_terminal) as process:
        eventually(remote.file.with_suffix(".stuck").exists)
        process.send_signal(number)
        process.wait(60)

    assert process.returncode == 128 + number
    eventually(lambda: all_gone(remote), 20)
