import hashlib
import json
import random
import subprocess

import pytest
from skill_sources import locked, skill_md

from forge_skills.errors import ForgeError
from forge_skills.install.merging import merge_lock

LOCK = ".forge/skills.lock"


def entry(name, version=1, **more):
    digest = hashlib.sha256(f"{name}{version}".encode()).hexdigest()
    fields = {"type": "git", "url": "https://example.org/kit", "name": name, "path": name, "commit": str(version) * 40}
    return fields | {"files": {"LICENSE": "sha256:" + "0" * 64, "SKILL.md": f"sha256:{digest}"}} | more


def merge(project, base, ours, theirs, style="merge"):
    """Have git merge three tables of skills. Say whether it met a conflict."""

    def commit(skills):
        project.write(LOCK, json.dumps({"version": 1, "skills": dict(sorted(skills.items()))}, indent=2) + "\n")
        project.git("add", "-A")
        project.git("commit", "-qm", "change", "--allow-empty")

    commit(base)
    project.git("checkout", "-qB", "theirs")
    commit(theirs)
    project.git("checkout", "-qB", "ours", "HEAD~")
    commit(ours)
    command = ["git", "-c", f"merge.conflictStyle={style}", "merge", "-q", "--no-edit", "theirs"]
    return subprocess.run(command, cwd=project.path, capture_output=True).returncode != 0


@pytest.mark.parametrize("style", ["merge", "diff3"])
@pytest.mark.parametrize("autocrlf", ["false", "true"])
@pytest.mark.parametrize("is_committed", [False, True])
def test_restore_keeps_what_each_branch_added(project, run, refused, shelf, style, autocrlf, is_committed):
    project.git("config", "core.autocrlf", autocrlf)
    project.write(".gitignore", "/.forge/skills/\n/.claude/\n")
    tables = []
    for names in ["zip"], ["csv", "zip"], ["pdf", "zip"]:
        for name in names:
            shelf.write(f"{name}/SKILL.md", skill_md(name))
        run("skill", "add", shelf.path, *names, *(["--link", "claude"] if "pdf" in names else []))
        tables.append(locked(project))
        run("skill", "remove", *names)
    assert merge(project, *tables, style)
    if is_committed:
        project.git("commit", "-qam", "with its markers")

    assert "forge skill restore" in refused("skill", "list")
    said = run("skill", "restore").stderr

    assert "Merged" in said and "conflicted copy" not in said
    assert locked(project) == tables[1] | tables[2]
    assert json.loads((project / LOCK).read_text())["version"] == 2
    assert (project / ".forge/skills/csv").exists() and (project / ".claude/skills/pdf/SKILL.md").exists()


@pytest.mark.parametrize("seed", range(30))
def test_changes_to_different_skills_always_merge(project, seed):
    chance = random.Random(seed)
    base = {name: entry(name) for name in chance.sample("abcde", chance.randrange(5))}
    sides, wanted = [dict(base), dict(base)], dict(base)
    for name in "abcde":
        change = chance.choice(
            [None, entry(name, 2), entry(name, 3, executable=["LICENSE"]), entry(name, links=["claude"])]
        )
        for table in chance.choice(sides), wanted:
            table.pop(name, None)
            table.update({name: change} if change else {})

    is_conflict = merge(project, base, *sides, chance.choice(["merge", "diff3"]))
    if is_conflict:
        project.git(*chance.choice([["status"], ["add", "-A"], ["commit", "-qam", "with its markers"]]))

    assert bool(merge_lock(str(project.path))) == is_conflict
    assert locked(project) == wanted


@pytest.mark.parametrize("theirs", [{"b": entry("b", 3)}, {}], ids=["another version", "removed"])
def test_a_true_disagreement_is_named_and_nothing_changes(project, refused, theirs):
    same = {"a": entry("a")}
    assert merge(project, same | {"b": entry("b")}, same | {"b": entry("b", 2), "c": entry("c")}, same | theirs)

    said = refused("skill", "restore", "--force")

    assert [line.split(":")[0] for line in said.splitlines() if line.startswith("  ")] == ["  b"]


@pytest.mark.parametrize("seed", range(20))
def test_an_update_against_a_removal_is_never_passed_over(project, seed):
    chance = random.Random(seed)
    base = {name: entry(name) for name in "bd"}
    ours = base | {name: entry(name, 2) for name in ["b", *chance.sample("ad", chance.randrange(3))]}
    theirs = {"d": entry("d")} | {name: entry(name, chance.choice([1, 3])) for name in chance.sample(["aa", "c"], 1)}
    merge(project, base, ours, theirs, chance.choice(["merge", "diff3"]))

    with pytest.raises(ForgeError, match=r"b: ours has .* theirs removes it"):
        merge_lock(str(project.path))


def test_a_disagreement_that_git_left_outside_its_markers_is_named(project):
    base = {name: entry(name) for name in "abcef"}
    ours = {"a": entry("a"), "c": entry("c", 4), "d": entry("d", 2), "e": entry("e"), "f": entry("f", 2)}
    assert merge(project, base, ours, {name: base[name] for name in "abef"}, "diff3")

    with pytest.raises(ForgeError, match="c: ours"):
        merge_lock(str(project.path))


def test_a_disagreement_that_was_settled_by_hand_lets_the_rest_merge(project):
    base = {name: entry(name) for name in "ab"}
    merge(project, base, base | {"a": entry("a", 2), "c": entry("c")}, base | {"a": entry("a", 3), "d": entry("d")})
    with pytest.raises(ForgeError, match="a: ours"):
        merge_lock(str(project.path))
    text = (project / LOCK).read_text().replace("3" * 40, "2" * 40)
    project.write(LOCK, text.replace(entry("a", 3)["files"]["SKILL.md"], entry("a", 2)["files"]["SKILL.md"]))

    assert "conflicted copy" in merge_lock(str(project.path))[-1]

    assert locked(project) == base | {"a": entry("a", 2), "c": entry("c"), "d": entry("d")}


def test_the_same_files_from_two_commits_are_no_disagreement(project):
    assert merge(project, {}, {"a": entry("a", links=["codex"])}, {"a": entry("a", commit="9" * 40, links=["claude"])})

    merge_lock(str(project.path))

    assert locked(project) == {"a": entry("a", links=["claude", "codex"])}


def test_a_side_is_checked_like_any_lock_file(project, refused):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b", path="../x")})

    assert "is refused" in refused("skill", "restore")


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_removal_holds_in_a_clone_of_committed_markers(project, tmp_path, style):
    base = {name: entry(name) for name in "abz"}
    ours = {name: entry(name) for name in "az"}
    assert merge(project, base, ours, base | {"c": entry("c")}, style)
    project.git("commit", "-qam", "with its markers")
    project.git("commit", "-qm", "later", "--allow-empty")
    project.git("clone", "-q", ".", str(tmp_path / "clone"))

    merge_lock(str(tmp_path / "clone"))

    assert list(locked(tmp_path / "clone")) == ["a", "c", "z"]


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_markers_whose_sides_git_lacks_are_refused_with_the_cause(project, tmp_path, style):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b")}, style)
    project.git("commit", "-qam", "with its markers")
    project.git("clone", "-q", "--depth=1", project.path.as_uri(), str(tmp_path / "clone"))

    with pytest.raises(ForgeError, match=r"(?s)does not have its two sides.*a: ours has .* theirs lacks it"):
        merge_lock(str(tmp_path / "clone"))

    assert (tmp_path / "clone" / LOCK).read_text() == (project / LOCK).read_text()


def test_an_earlier_conflict_does_not_stand_in_for_other_markers(project):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b")})
    project.git("commit", "-qam", "with its markers")
    project.write(LOCK, (project / LOCK).read_text().replace('"b"', '"c"'))
    project.git("commit", "-qam", "other markers")

    with pytest.raises(ForgeError, match="does not have its two sides"):
        merge_lock(str(project.path))


def test_a_killed_change_and_a_conflict_are_both_mended(project, run):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b")})
    project.write(".forge/.staging/journal", json.dumps({"version": 1, "name": "a", "entry": None}))

    run("skill", "restore", "a", code=3)

    assert list(locked(project)) == ["b"]
