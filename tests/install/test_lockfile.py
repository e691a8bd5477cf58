import json

import pytest
from skill_sources import locked, skill_md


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

    assert json.loads(path.read_bytes()) == lock | {"version": 2}


@pytest.mark.parametrize("names", [[], ["tidy"], ["日本語", "tidy"]])
def test_the_file_is_plain_indented_json(project, run, shelf, names):
    for name in "gone", *names:
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    lock = {"version": 1, "note": {"skills": {}}, "skills": {}, "later": ["a\nb"]}
    project.write(".forge/skills.lock", json.dumps(lock))
    run("skill", "add", shelf.path, "--all")
    run("skill", "remove", "gone")

    wanted = json.dumps(lock | {"version": 2, "skills": locked(project)}, ensure_ascii=False, indent=2)
    assert (project / ".forge/skills.lock").read_bytes() == f"{wanted}\n".encode()
    assert list(locked(project)) == sorted(names)


def test_a_command_that_changes_no_entry_leaves_the_bytes_alone(project, run, repository):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.commit()
    run("skill", "add", repository.url)
    text = json.dumps({"version": 1, "skills": locked(project)})
    path = project.write(".forge/skills.lock", text)
    repository.write("unrelated.txt", "")
    repository.commit()

    for command in ["restore"], ["update"], ["add", repository.url]:
        run("skill", *command)
        (project / ".forge/skills/tidy/SKILL.md").unlink()
        run("skill", "restore")

    assert path.read_text() == text
