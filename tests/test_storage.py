import os
import stat
import sys
import time

import pytest

from forge_skills.storage import evict, make_room, write_private


@pytest.fixture
def kept(tmp_path):
    """Entries of 10 bytes that are 0 to 3 days old. The oldest is a folder."""
    folder = tmp_path / "kept"
    for days in range(4):
        entry = folder / str(days)
        write_private(str(entry / "inner" if days == 3 else entry), b"x" * 10)
        os.utime(entry, (0, time.time() - days * 86400))
    return folder


@pytest.mark.parametrize(
    ("limits", "left"),
    [
        ({}, "0123"),
        ({"most": 2}, "01"),
        ({"most": 1, "keep": ["3"]}, "03"),
        ({"max_bytes": 35}, "012"),
        ({"max_bytes": 1}, "0"),
        ({"max_seconds": 1.5 * 86400}, "01"),
    ],
)
def test_the_oldest_entries_go_first(kept, limits, left):
    evict(str(kept), **limits)
    assert sorted(os.listdir(kept)) == list(left)


def test_room_is_made_for_one_more(kept):
    make_room(str(kept / "new"), 3)
    assert sorted(os.listdir(kept)) == ["0", "1"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs permission bits")
def test_every_folder_that_is_made_is_private(kept):
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (kept, kept / "3", kept / "3/inner")]
    assert modes == [0o700, 0o700, 0o600]
