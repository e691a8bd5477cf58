import json

import pytest
from skill_sources import locked, skill_md

from forge_skills.cli import installing
from forge_skills.install.lockfile import LockFile


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("../../src", {}),
        ("tidy", {"files": {"../../x": "sha256:" + "0" * 64}}),
        ("tidy", {"path": "../x"}),
        ("tidy", {"type": "git", "commit": "--all"}),
        ("tidy", {"type": "git", "commit": "0" * 40, "url": "ext::x"}),
        ("tidy", {"type": "index", "format": "skill-md", "download": "file:///x"}),
        ("tidy", {"files": []}),
        ("tidy", {"links": ["../../outside"]}),
        ("tidy", {"links": [{"claude": "/tmp"}]}),
        ("tidy", {"links": "claude"}),
        ("a/../../src", {}),
    ],
)
def test_a_bad_lock_entry_is_refused(project, refused, run, shelf, name, changes):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    run("skill-discover", "--install", f"{shelf.path}/tidy")
    project.write("src/main.go", "")
    lock = {"version": 1, "skills": {name: locked(project)["tidy"] | changes}}
    project.write(".forge/skills.lock", json.dumps(lock))

    for verb in "restore", "update", "remove":
        assert "is refused" in refused("skill", verb, name, "--force")


@pytest.mark.parametrize(
    ("text", "cause"), [('{"version": 3}', "Upgrade"), ("{\n<<<<<<< HEAD\n", "merge conflict"), ("[]", "no format")]
)
def test_an_unreadable_lock_file_is_not_written_over(project, refused, shelf, text, cause):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    project.write(".forge/skills.lock", text)

    assert cause in refused("skill-discover", "--install", f"{shelf.path}/tidy")


def test_a_lock_file_that_is_not_unicode_is_not_written_over(project, refused, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    project.write(".forge/skills.lock", b'{"version": 1, "skills": {}, "note": "caf\xe9"}')

    assert "UTF-8" in refused("skill-discover", "--install", f"{shelf.path}/tidy")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_rewrite_keeps_what_people_added(project, run, shelf, encoding):
    for name in "tidy", "other":
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    run("skill-discover", "--install", f"{shelf.path}/tidy")
    lock = {"version": 1, "note": "café", "skills": {"tidy": locked(project)["tidy"] | {"why": "说明"}}}
    path = project.write(".forge/skills.lock", json.dumps(lock, ensure_ascii=False).encode(encoding))

    run("skill-discover", "--install", f"{shelf.path}/other")
    run("skill", "remove", "other")

    assert json.loads(path.read_bytes()) == lock


@pytest.mark.parametrize("names", [[], ["tidy"], ["日本語", "tidy"]])
def test_the_file_is_plain_indented_json(project, run, shelf, names):
    for name in "gone", *names:
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    lock = {"version": 1, "note": {"skills": {}}, "skills": {}, "later": ["a\nb"]}
    project.write(".forge/skills.lock", json.dumps(lock))
    run("skill", "add", shelf.path, "--all")
    run("skill", "remove", "gone")

    wanted = json.dumps(lock | {"skills": locked(project)}, ensure_ascii=False, indent=2)
    assert (project / ".forge/skills.lock").read_bytes() == f"{wanted}\n".encode()
    assert list(locked(project)) == sorted(names)


def test_the_change_that_needs_a_newer_forge_says_so(run, shelf):
    for name in "one", "two", "three":
        shelf.write(f"{name}/SKILL.md", skill_md(name))

    assert run("skill", "add", shelf.path, "one").stderr == ""
    assert "upgrade to 0.2.0" in run("skill", "add", shelf.path, "two", "--link", "claude").stderr
    assert run("skill", "add", shelf.path, "three", "--link", "claude").stderr == ""


@pytest.mark.parametrize(("batch_bytes", "writes"), [(2**20, 1), (60, 5)])
def test_many_skills_share_one_write_while_they_fit_in_memory(project, run, shelf, monkeypatch, batch_bytes, writes):
    for number in range(10):
        shelf.write(f"s{number}/SKILL.md", skill_md(f"s{number}"))
    saves, save = [], LockFile.save
    monkeypatch.setattr(LockFile, "save", lambda lock: saves.append(lock) or save(lock))
    monkeypatch.setattr(installing, "_BATCH_BYTES", batch_bytes)

    run("skill", "add", shelf.path, "--all")

    assert (len(locked(project)), len(saves)) == (10, writes)
