import os
import shutil

import pytest

from forge_skills import list_skills, memo
from forge_skills.errors import OutOfTime
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan


def descriptions():
    return {skill.name: skill.description for skill in list_skills().skills}


def counting_reader(reads):
    def reader(path):
        reads.append(path)
        return len(reads)

    return reader


def twice(path, cache, reads):
    for _ in range(2):
        kept = memo.Memo(str(cache))
        kept.save("inputs", kept.read(str(path), counting_reader(reads)))


def test_a_settled_file_is_read_once(project, home, trusting):
    twice(project.write("file", "x"), home / "cache", reads := [])
    assert len(reads) == 1
    assert memo.Memo(str(home / "cache")).result("inputs") == 1
    assert memo.Memo(str(home / "cache")).result("other inputs") is None


@pytest.mark.parametrize(("age", "reads"), [(0, 2), (2, 2), (3, 1)])
def test_a_file_is_read_again_while_a_slow_disks_clock_may_not_have_ticked(project, home, monkeypatch, age, reads):
    path = project.write("file", "x")
    monkeypatch.setattr(memo.time, "time_ns", lambda: path.stat().st_ctime_ns + age * 10**9)
    twice(path, home / "cache", done := [])
    assert len(done) == reads


def test_an_edit_that_keeps_size_and_mtime_is_seen(project, trusting):
    path = project.add_skill("a", "zebra")
    assert descriptions() == {"a": "zebra"}
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(path.read_text().replace("zebra", "llama"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert descriptions() == {"a": "llama"}


def test_new_roots_deletions_links_and_settings_are_seen(project, home, trusting):
    project.link("skills/late", home / "late")
    assert descriptions() == {}
    home.add_skill("late", "Linked.", root=".")
    home.add_skill("b", "New root.", root=".gemini/skills")
    assert descriptions() == {"late": "Linked.", "b": "New root."}
    shutil.rmtree(home / "late")
    assert descriptions() == {"b": "New root."}
    project.write(".forge/config.toml", '[registry]\nexclude = ["b*"]\n')
    assert descriptions() == {}


def test_a_cache_with_one_wrong_byte_is_not_believed(project, home, trusting):
    project.add_skill("a", "zebra")
    descriptions()
    (cache,) = home.path.glob(".cache/forge-skills/projects/*/catalog")
    cache.write_bytes(cache.read_bytes().replace(b"zebra", b"zebrb"))
    assert descriptions() == {"a": "zebra"}


def test_a_scan_that_runs_out_of_time_carries_on_next_time(project, trusting):
    project.add_skill("a", "d")
    for _ in "root", "folder", "file":
        with pytest.raises(OutOfTime):
            scan(open_workspace(), deadline=0)
    assert [skill.name for skill in scan(open_workspace(), deadline=0).skills] == ["a"]


def test_a_deleted_projects_cache_is_dropped(project, home, tmp_path):
    for name in "first", "second":
        (tmp_path / name).mkdir()
        list_skills(tmp_path / name)
        (tmp_path / name).rmdir()
    assert len(list(home.path.glob(".cache/forge-skills/projects/*"))) == 1


def test_a_rescan_does_not_look_twice_at_what_it_found_unchanged(project, home, monkeypatch, trusting):
    paths = [str(project.write(name, "x")) for name in "abc"]
    first = memo.Memo(str(home / "cache"))
    before = list(map(first.stamp, paths))
    first.save("inputs", "result")
    project.write("b", "longer")
    project.write("c", "longer")

    second, looked_at, lstat = memo.Memo(str(home / "cache")), [], os.lstat
    assert second.result("inputs") is None
    monkeypatch.setattr(os, "lstat", lambda path: looked_at.append(path) or lstat(path))
    after = list(map(second.stamp, paths))
    assert after[0] == before[0] and [stamp.size for stamp in after] == [1, 6, 6]
    assert looked_at == paths[1:]


def test_a_result_needs_none_of_the_answers_that_it_was_made_from(project, home, trusting):
    twice(project.write("file", "x"), home / "cache", [])
    (home / "cache.answers").unlink()
    assert memo.Memo(str(home / "cache")).result("inputs") == 1


def test_an_older_runs_answers_beside_a_newer_result_are_not_believed(project, home, trusting):
    """Parallel runs may replace the two files in any order."""
    path, answers = project.write("file", "x"), home / "cache.answers"
    twice(path, home / "cache", reads := [])
    older = answers.read_bytes()
    project.write("file", "longer")
    twice(path, home / "cache", reads)
    answers.write_bytes(older)
    assert memo.Memo(str(home / "cache")).read(str(path), counting_reader(reads)) == 3
