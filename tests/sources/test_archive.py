import gzip
import posixpath
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from skill_sources import skill_md, tar, zipped

from forge_skills.sources.archive import unpack
from forge_skills.sources.paths import check_path
from forge_skills.sources.records import Refused

SKILL = {"SKILL.md": skill_md("tidy")}


ARCHIVES = {
    "parent": (lambda: tar(SKILL | {"../x": b""}), "leads outside"),
    "absolute": (lambda: tar(SKILL | {"/x": b""}), "leads outside"),
    "zip parent": (lambda: zipped(SKILL | {"a/../../x": b""}), "leads outside"),
    "backslash": (lambda: zipped(SKILL | {"..\\x": b""}), "leads outside"),
    "link": (lambda: tar(SKILL | {"x": (tarfile.SYMTYPE, "../y")}), "leads outside"),
    "hard link": (lambda: tar(SKILL | {"x": (tarfile.LNKTYPE, "../y")}), "leads outside"),
    "loop": (lambda: tar(SKILL | {"a/x": (tarfile.SYMTYPE, "../b"), "b/x": (tarfile.SYMTYPE, "../a")}), "not a sound"),
    "through a link": (lambda: tar(SKILL | {"a": (tarfile.SYMTYPE, "b"), "a/x": b""}), "leads outside"),
    "fifo": (lambda: tar(SKILL | {"x": (tarfile.FIFOTYPE, "")}), "not a regular file"),
    "git": (lambda: tar(SKILL | {".GIT/config": b""}), "git's own"),
    "case": (lambda: tar(SKILL | {"skill.md": b"x"}), "one file"),
    "large tar": (lambda: tar(SKILL | {"x": bytes(50 * 2**20)}), "50 MiB"),
    "large zip": (lambda: zipped(SKILL | {"x": bytes(50 * 2**20)}), "50 MiB"),
    "many": (lambda: zipped(SKILL | dict.fromkeys(map(str, range(5000)), b"")), "5,000 files"),
    "cut short": (lambda: tar(SKILL)[:40], "not a sound"),
    "no skill": (lambda: tar({"README.md": b"x"}), "no SKILL.md"),
    "empty skill": (lambda: tar({"SKILL.md": b""}), "empty"),
    "another name": (lambda: tar({"SKILL.md": skill_md("review")}), "calls it 'review'"),
    "internal": (lambda: tar({"SKILL.md": skill_md("tidy", header="metadata:\n  internal: true\n")}), "internal"),
}


@pytest.mark.parametrize("case", ARCHIVES)
def test_a_bad_archive_is_refused(refused, server, case):
    build, cause = ARCHIVES[case]
    server.publish("tidy", build(), "archive")

    assert cause in refused("skill-discover", "--install", f"{server.url}/tidy")


PATHS = st.lists(st.sampled_from(["a", "b", "..", ".", "", "C:", "a\\b"]), min_size=1, max_size=3).map("/".join)


@given(st.dictionaries(PATHS, st.just(b"x") | st.tuples(st.just(tarfile.SYMTYPE), PATHS), max_size=4))
def test_whatever_unpacks_stays_in_its_folder(files):
    try:
        tree = unpack(tar(SKILL | files))
    except Refused:
        return
    assert all(posixpath.normpath(f"/top/{path}") == f"/top/{path}" and check_path(path) for path in tree)


@given(st.sampled_from([tar(SKILL), gzip.decompress(tar(SKILL))[:1024], zipped(SKILL)]), st.data())
def test_a_damaged_archive_unpacks_or_is_refused(archive, data):
    position = data.draw(st.integers(0, len(archive) - 1))
    try:
        tree = unpack(archive[:position] + data.draw(st.binary(max_size=4)) + archive[position + 2 :])
    except Refused:
        return
    assert all(map(check_path, tree))
