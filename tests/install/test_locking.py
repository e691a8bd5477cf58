import subprocess
import sys

import pytest

from forge_skills.errors import WriteRefused
from forge_skills.lock import locked

HOLD = """
import sys
from forge_skills.lock import locked
with locked(sys.argv[1], "it", timeout=60): print(flush=True); input()
"""


def test_a_lock_keeps_others_out_until_its_holder_is_killed(tmp_path):
    path = str(tmp_path / "locks/a.lock")

    with subprocess.Popen([sys.executable, "-c", HOLD, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(WriteRefused, match="still changing the skills"), locked(path, "the skills", timeout=0.1):
            pass
        holder.kill()

    with locked(path, "the skills", timeout=0.1):
        pass
