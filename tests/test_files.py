import os
import stat

import pytest

from forge_skills.files import read_bytes, write_atomically


def test_a_rewrite_keeps_the_mode_and_leaves_no_temporary_file(home):
    path = home.write("folder/file", "old")
    path.chmod(0o640)
    write_atomically(str(path), b"new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode), os.listdir(path.parent)) == ("new", 0o640, ["file"])


def test_a_failed_write_leaves_nothing_behind(home):
    taken = home.write("folder/taken/x", "").parent
    with pytest.raises(OSError):
        write_atomically(str(taken), b"new")
    assert os.listdir(taken.parent) == ["taken"]


def test_a_read_takes_its_limit_and_no_more(home):
    path = str(home.write("file", "12345"))
    assert read_bytes(path, 5) == b"12345"
    with pytest.raises(OSError, match="larger"):
        read_bytes(path, 4)
