import hashlib
import json
import random
import subprocess

import pytest
from skill_sources import locked, skill_md

from forge_skills.errors import ForgeError
from forge_skills.install.lockfile import merged_lock, write_lock

LOCK = ".forge/skills.lock"


def entry(name, version=1, **more):
    digest = hashlib.sha256(f"{name}{version}".encode()).hexdigest()
    fields = {"type": "git", "url": "https://example.org/kit", "name": name, "path": name, "commit": str(version) * 40}
    return fields | {"files": {"LICENSE": "sha256:" + "0" * 64, "SKILL.md": f"sha256:{digest}"}} | more


def merge_lock(project):
    write_lock(project, merged_lock(project))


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
def test_restore_keeps_what_each_branch_added(project, run, refused, shelf, style, autocrlf):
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

    assert "forge skill restore" in refused("skill", "list")
    said = run("skill", "restore").stderr

    assert "Merged" in said
    assert locked(project) == tables[1] | tables[2]
    assert json.loads((project / LOCK).read_text())["version"] == 2
    assert (project / ".forge/skills/csv").exists() and (project / ".claude/skills/pdf/SKILL.md").exists()


@pytest.mark.parametrize("seed", range(12))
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

    if merge(project, base, *sides, chance.choice(["merge", "diff3"])):
        merge_lock(str(project.path))

    assert locked(project) == wanted


@pytest.mark.parametrize("theirs", [{"b": entry("b", 3)}, {}], ids=["another version", "removed"])
def test_a_true_disagreement_is_named_and_nothing_changes(project, refused, theirs):
    same = {"a": entry("a")}
    assert merge(project, same | {"b": entry("b")}, same | {"b": entry("b", 2), "c": entry("c")}, same | theirs)

    said = refused("skill", "restore", "--force")

    assert "disagree on b." in said


@pytest.mark.parametrize("seed", range(6))
def test_an_update_against_a_removal_is_never_passed_over(project, seed):
    chance = random.Random(seed)
    base = {name: entry(name) for name in "bd"}
    ours = base | {name: entry(name, 2) for name in ["b", *chance.sample("ad", chance.randrange(3))]}
    theirs = {"d": entry("d")} | {name: entry(name, chance.choice([1, 3])) for name in chance.sample(["aa", "c"], 1)}
    merge(project, base, ours, theirs, chance.choice(["merge", "diff3"]))

    with pytest.raises(ForgeError, match=r"disagree on b\."):
        merge_lock(str(project.path))


def test_a_disagreement_that_git_left_outside_its_markers_is_named(project):
    base = {name: entry(name) for name in "abcef"}
    ours = {"a": entry("a"), "c": entry("c", 4), "d": entry("d", 2), "e": entry("e"), "f": entry("f", 2)}
    assert merge(project, base, ours, {name: base[name] for name in "abef"}, "diff3")

    with pytest.raises(ForgeError, match="disagree on c"):
        merge_lock(str(project.path))


def test_the_same_files_from_two_commits_are_no_disagreement(project):
    assert merge(project, {}, {"a": entry("a", links=["codex"])}, {"a": entry("a", commit="9" * 40, links=["claude"])})

    merge_lock(str(project.path))

    assert locked(project) == {"a": entry("a", links=["claude", "codex"])}


def test_a_side_is_checked_like_any_lock_file(project, refused):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b", path="../x")})

    assert "is refused" in refused("skill", "restore")


def test_committed_markers_are_refused_with_the_next_step(project, refused):
    assert merge(project, {}, {"a": entry("a")}, {"b": entry("b")})
    project.git("commit", "-qam", "with its markers")

    assert "Get the last good lock file back" in refused("skill", "restore")
