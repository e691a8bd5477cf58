"""These tests need what .ci/e2e sets up: the pinned npm packages, and a network that has only loopback."""

import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import threading

import pytest
from e2e.clients import CLIENTS
from e2e.mock_model import MARKER, TASK, MockModel

if not os.environ.get("E2E_NODE_MODULES"):
    collect_ignore_glob = ["*"]

SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


@pytest.fixture(scope="session", autouse=True)
def loopback():
    """A new namespace starts with its loopback down. Any other network is left as it is."""
    import fcntl

    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        with socket.socket() as handle:
            fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


@pytest.fixture
def session(home, project, tmp_path):
    """Run one client to its end in an empty environment, and return the model with the requests that it saw."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "Run these through .ci/e2e, which cuts the network."

    def run(name, prompt=MARKER, *, with_forge=True, task=TASK, options=(), folder=None, program=None, **script):
        client = CLIENTS[name]
        for registry in project.path.glob(".forge/**/skill-registry.md"):
            registry.unlink()  # so that only the startup hook can have written one
        programs = [os.path.dirname(sys.executable)] * with_forge + [os.path.dirname(shutil.which("node"))]
        programs.append(str(home / "bin"))
        (tmp_path / "tmp").mkdir(exist_ok=True)
        with MockModel(client, task, **script) as model, open(tmp_path / "client.log", "w+") as log:
            threading.Thread(target=model.serve_forever, daemon=True).start()
            env = {"HOME": str(home.path), "PATH": ":".join([*programs, "/usr/bin", "/bin"])}
            env |= {
                "TMPDIR": str(tmp_path / "tmp"),
                "MOCK_URL": model.url,
                "FORGE_TIME_LIMIT": "25",
            } | client.configure(home, project, model.url)
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            command = program or [*client.command(prompt), *options]
            process = subprocess.Popen(command, cwd=folder, env=env, start_new_session=True, **streams)
            try:
                process.wait(240)
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                model.shutdown()
                log.seek(0)
                print(log.read())
        assert process.returncode == 0
        model.printed = (tmp_path / "client.log").read_text()
        return model

    return run
