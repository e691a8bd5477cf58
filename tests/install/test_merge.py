"""An update keeps the user's edits, or changes nothing."""

import os
import random
import shutil
from pathlib import Path

import pytest
from skill_sources import installed, locked, skill_md

from forge_skills.install.edits import Contents, LocalCopy, merge
from forge_skills.install.lockfile import version_of

TIDY = ".forge/skills/tidy"
needs_posix = pytest.mark.skipif(os.name == "nt", reason="needs links and modes")


def steps(end="\n", **changed):
    return "".join(changed.get(f"s{number}", f"Step {number}.") + end for number in range(12)).encode()


def write(folder, files):
    """None deletes a file or a folder, and a string is a link's target."""
    for name, data in files.items():
        path = folder / name
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(data, str):
            path.symlink_to(data)
        elif data is not None:
            path.write_bytes(data)


BASE = {"SKILL.md": skill_md("tidy"), "docs/a.md": steps(), "logo.bin": b"\0" + steps()}


@pytest.fixture
def change(project, run, shelf):
    """Install BASE, and return a function that changes the user's copy and the source."""
    write(shelf / "tidy", BASE)
    run("skill", "add", shelf.path)

    def both(ours, theirs):
        write(project / TIDY, ours)
        write(shelf / "tidy", theirs)

    return both


MERGES = {
    "far apart": (steps(s1="Ours."), steps(s9="Theirs."), steps(s1="Ours.", s9="Theirs.")),
    "the same change": (steps(s1="Both."), steps(s1="Both."), steps(s1="Both.")),
    "deleted by the user": (None, steps(), None),
    "deleted by the source": (steps(), None, None),
    "deleted by both": (None, None, None),
    "a CRLF checkout": (steps("\r\n", s1="Ours."), steps(s9="Theirs."), steps("\r\n", s1="Ours.", s9="Theirs.")),
    "LF added to CRLF": (steps("\r\n") + b"Ours.\n", steps(s1="Theirs."), steps("\r\n", s1="Theirs.") + b"Ours.\r\n"),
    "a source that turns CRLF": (steps(s1="Ours."), steps("\r\n", s9="Theirs."), steps(s1="Ours.", s9="Theirs.")),
    "Latin-1": (b"caf\xe9\n" + steps(), steps(s9="Theirs."), b"caf\xe9\n" + steps(s9="Theirs.")),
}


@pytest.mark.parametrize(("ours", "theirs", "merged"), MERGES.values(), ids=MERGES)
def test_changes_that_agree_are_merged(project, run, change, ours, theirs, merged):
    change({"docs/a.md": ours, "logo.bin": b"\0ours", "both.md": b"x"}, {"docs/a.md": theirs, "both.md": b"x"})

    run("skill", "update")

    assert installed(project).get("docs/a.md") == merged
    assert installed(project)["logo.bin"] == b"\0ours"
    assert "both.md" in locked(project)["tidy"]["files"]


CONFLICTS = {
    "one line": ({"docs/a.md": steps(s1="Ours.")}, {"docs/a.md": steps(s1="Theirs.")}),
    "binary": ({"logo.bin": b"\0" + steps(s1="Ours.")}, {"logo.bin": b"\0" + steps(s9="Theirs.")}),
    "UTF-16": ({"docs/a.md": steps(s1="Ours.").decode().encode("utf-16")}, {"docs/a.md": steps(s9="Theirs.")}),
    "deleted by the user": ({"docs/a.md": None}, {"docs/a.md": steps(s1="Theirs.")}),
    "deleted by the source": ({"docs/a.md": steps(s1="Ours.")}, {"docs/a.md": None}),
    "added by both": ({"b.md": b"ours"}, {"b.md": b"theirs"}),
    "another letter case": ({"B.md": b"ours"}, {"b.md": b"theirs"}),
    "a file for a folder": ({"b": b"ours"}, {"b/c.md": b"theirs"}),
    "a folder for a file": ({"b/c.md": b"ours"}, {"b": b"theirs"}),
    "a link for a file": ({"docs/a.md": "../SKILL.md"}, {"docs/a.md": steps(s1="Theirs.")}),
    "a link for a folder": ({"docs": "../.."}, {"docs/b.md": b"theirs"}),
    "a link in a cache": ({"node_modules/x": "../../.."}, {"node_modules/x/b.md": b"theirs"}),
}


@needs_posix
@pytest.mark.parametrize(("ours", "theirs"), CONFLICTS.values(), ids=CONFLICTS)
def test_a_conflict_is_named_and_changes_nothing(refused, change, ours, theirs):
    change(ours, theirs | {"harmless.md": b""})

    (named,) = [line for line in refused("skill", "update").splitlines() if line.startswith("  ")]

    assert named.startswith(f"  {next(iter(theirs))}: ")


@needs_posix
def test_links_caches_and_a_repository_of_the_users_stay(project, run, change):
    ours = {"node_modules/a/b.js": b"1", ".venv/pyvenv.cfg": b"", "docs/.git/HEAD": b"2", "link": "../nowhere"}
    change(ours, {"docs": None, "new.md": b"new"})

    assert "added docs/.git, added link." in run("skill", "update").stdout

    assert all(os.path.lexists(project / TIDY / path) for path in [*ours, "new.md"])


def test_caches_are_no_edits(project, run, change):
    change({"node_modules/a/b.js": b"", "docs/any/CACHEDIR.TAG": b"", "docs/any/x": b"", "docs/.DS_Store": b""}, {})

    assert "unchanged" in run("skill", "list").stdout
    run("skill", "remove", "tidy")

    assert os.listdir(project / ".forge/skills") == []


def test_the_source_may_turn_a_folder_into_a_file_and_back(project, run, change):
    change({"docs/__pycache__/a.pyc": b""}, {"docs": b"file"})
    run("skill", "update")
    assert installed(project)["docs"] == b"file"

    change({}, {"docs": None, "docs/a.md": steps()})
    run("skill", "update")

    assert installed(project) == BASE


@needs_posix
@pytest.mark.parametrize(
    ("ours", "theirs", "merged"), [(0o755, 0o644, 0o700), (0o600, 0o755, 0o700), (0o600, 0o644, 0o600)]
)
def test_a_change_of_mode_on_either_side_holds(project, run, shelf, change, ours, theirs, merged):
    change({"docs/a.md": steps(s1="Ours.")}, {"docs/a.md": steps(s9="Theirs.")})
    (project / TIDY / "docs/a.md").chmod(ours & 0o700)
    (shelf / "tidy/docs/a.md").chmod(theirs)

    run("skill", "update")

    assert (project / TIDY / "docs/a.md").stat().st_mode & 0o777 == merged


@pytest.mark.parametrize("has_history", [True, False])
def test_a_lost_base_version_is_fetched_or_else_is_a_conflict(project, home, run, refused, repository, has_history):
    write(repository / "tidy", BASE)
    repository.commit()
    source = repository.url if has_history else repository.path
    run("skill", "add", source)
    shutil.rmtree(home / ".local")
    run("skill-discover", "--source", source)
    write(project / TIDY, {"docs/a.md": steps(s1="Ours.")})
    write(repository / "tidy", {"docs/a.md": steps(s9="Theirs.")})
    repository.commit()

    if has_history:
        run("skill", "update")
        assert installed(project)["docs/a.md"] == steps(s1="Ours.", s9="Theirs.")
    else:
        assert "docs/a.md: changed on both sides, and the version" in refused("skill", "update")


@pytest.mark.parametrize("seed", range(12))
def test_no_series_of_edits_and_updates_loses_an_edit(project, run, shelf, seed):
    """Each side rewrites lines, and adds and deletes files. A model says what a merge must give, if anything."""
    chance = random.Random(seed)
    base = {name: dict.fromkeys(range(4), "first") for name in ("a.md", "docs/b.md")}

    def edited(files, mark):
        files = {name: dict(lines) for name, lines in files.items()}
        for name in chance.sample(["a.md", "docs/b.md", "docs/c.md"], chance.randrange(3)):
            if name in files and chance.random() < 0.15:
                del files[name]
            else:
                files.setdefault(name, dict.fromkeys(range(4), mark))[chance.randrange(4)] = mark
        return files

    def rendered(files):
        texts = {name: "".join(f"{n} {line}\n{n}a\n{n}b\n" for n, line in files[name].items()) for name in files}
        return {name: text.encode() for name, text in texts.items()} | {"SKILL.md": skill_md("tidy")}

    def merged(old, ours, theirs):
        if ours in (old, theirs) or theirs == old:
            return theirs if ours == old else ours
        if not all(isinstance(side, dict) for side in (old, ours, theirs)):
            raise ValueError
        parts = {key: merged(old.get(key), ours.get(key), theirs.get(key)) for key in old | ours | theirs}
        return {key: part for key, part in parts.items() if part}

    write(shelf / "tidy", rendered(base))
    run("skill", "add", shelf.path)
    ours = theirs = base
    for turn in range(6):
        ours, theirs = edited(ours, f"ours {turn}"), edited(theirs, f"theirs {turn}")
        for folder, files in (project / TIDY, ours), (shelf / "tidy", theirs):
            write(folder, {"a.md": None, "docs": None} | rendered(files))
        try:
            ours, base = merged(base, ours, theirs), theirs
            run("skill", "update")
        except ValueError:
            run("skill", "update", code=3)
            theirs = base
        assert installed(project) == rendered(ours)


@pytest.mark.parametrize("seed", range(40))
def test_an_update_that_stopped_before_its_records_merges_nothing_twice(seed):
    chance = random.Random(seed)
    base = chance.choices([b"\n", b"```\n", b"- a\n", b"Text.\n"], k=30)

    def edited(start):
        lines = list(base)
        for place in chance.sample(range(start, start + 10), 2):
            lines[place : place + chance.randrange(3)] = chance.choices(base, k=chance.randrange(4))
        return b"".join(lines)

    def merged(ours):
        contents = Contents(frozenset(old), {"a": ours}, {"a": (0, 0)})
        return merge(LocalCopy(Path("tidy"), contents, "edited", version_of(old), []), old, new)

    old, new = {"a": b"".join(base)}, {"a": edited(15)}
    ours = edited(0)
    changes, conflicts = merged(ours)

    assert merged(changes.get("a", ours)) == ({}, conflicts)
