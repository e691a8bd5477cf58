import json
import signal
import subprocess

import pytest
from mcp_rig import FORGE, Remote, eventually, is_running

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "agent", "version": "1"}}
LOAD = {"name": "skill_load", "arguments": {"name": "mcp__docs__review", "arguments": {"plan": "a"}}}
AGENT = [
    {"id": 1, "method": "initialize", "params": HELLO},
    {"method": "notifications/initialized"},
    {"id": 2, "method": "tools/call", "params": LOAD},
]


def all_gone(remote):
    return not (remote.is_running or is_running(int(remote.file.with_suffix(".child").read_text())))


@pytest.mark.parametrize(
    ("command", "number"),
    [
        ("mcp sync", signal.SIGTERM),
        ("mcp sync", signal.SIGINT),
        ("load mcp__docs__review plan=a", signal.SIGTERM),
        ("mcp serve", None),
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
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, text=True, preexec_fn=as_from_a_terminal) as process:
        print(*(json.dumps({"jsonrpc": "2.0", **line}) for line in AGENT), sep="\n", file=process.stdin, flush=True)
        eventually(remote.file.with_suffix(".stuck").exists)
        if number:
            process.send_signal(number)
            process.wait(60)

    assert process.returncode == (128 + number if number else 0)
    eventually(lambda: all_gone(remote), 20)
