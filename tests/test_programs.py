import os
import signal
import subprocess
import sys

import pytest

from forge_skills.programs import Stopped, run_program

# A program whose own child holds a FIFO open, so that the FIFO's end shows that both are gone.
FAMILY = ["sh", "-c", "(echo started; exec sleep 600) >fifo & wait"]


def test_a_program_gets_its_input_and_gives_its_output(home):
    done = run_program(["sh", "-c", "cat; echo no >&2; exit 4"], str(home.path), os.environ, feed=b"yes", timeout=60)
    assert (done.returncode, done.stdout, done.stderr) == (4, b"yes", b"no\n")


def test_a_program_that_never_ends_is_stopped(home):
    with pytest.raises(Stopped, match="sleep timed out"):
        run_program(["sleep", "600"], str(home.path), os.environ, timeout=0.1)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP, signal.SIGKILL])
def test_a_program_and_its_children_end_with_forge(home, ending):
    os.mkfifo(home / "fifo")
    code = f"import os, forge_skills.programs as p; p.run_program({FAMILY}, '.', os.environ, timeout=600)"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.DEVNULL) as parent, open("fifo") as fifo:
        assert fifo.readline() == "started\n"
        parent.send_signal(ending)
        assert fifo.read() == ""
