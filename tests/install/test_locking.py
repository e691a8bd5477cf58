"""Windows and network disks cannot lock a folder, so there a file in the state folder is locked."""

import subprocess
import sys

import pytest
from skill_sources import locked, skill_md

from forge_skills import lock
from forge_skills.errors import WriteRefused

NO_FOLDER_LOCKS = """
import errno, os, stat, sys
if sys.platform != "win32":
    import fcntl
    def flock(descriptor, operation, real=fcntl.flock):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(errno.EBADF, "as on NFS")
        real(descriptor, operation)
    fcntl.flock = flock
"""
FORGE = "from forge_skills.cli.main import main; sys.exit(main())"
HOLD = """
from forge_skills.lock import locked_project
with locked_project(sys.argv[1], "it", timeout=60): print(flush=True); input()
"""


def test_installs_at_once_keep_every_entry_without_folder_locks(project, home, shelf):
    names = [f"skill-{number}" for number in range(5)]
    for name in names:
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    command = [sys.executable, "-c", NO_FOLDER_LOCKS + FORGE, "skill-discover", "--install"]

    processes = [subprocess.Popen([*command, shelf / name]) for name in names]

    assert [process.wait() for process in processes] == [0] * len(names)
    assert list(locked(project)) == names
    assert list((home / ".local/state").rglob("project.lock"))


@pytest.mark.parametrize("prelude", ["import sys\n", NO_FOLDER_LOCKS], ids=["folder", "file"])
def test_a_lock_keeps_others_out_until_its_holder_is_killed(project, monkeypatch, prelude):
    if prelude is NO_FOLDER_LOCKS:
        monkeypatch.setattr(lock, "sys", type("Windows", (), {"platform": "win32"}))
    command = [sys.executable, "-c", prelude + HOLD, project.path]

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with (
            pytest.raises(WriteRefused, match="still changing the skills"),
            lock.locked_project(str(project.path), "the skills", timeout=0.1),
        ):
            pass
        holder.kill()

    with lock.locked_project(str(project.path), "the skills", timeout=0.1):
        pass
