"""Merging a lock file that git left in conflict. Git merges by lines, which cut through entries; this goes by skill."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

from forge_skills.errors import ForgeError
from forge_skills.git import ask_git
from forge_skills.install.locked import Conflicted, lock_path
from forge_skills.install.lockfile import Lock, LockFile, check_lock, read_lock
from forge_skills.install.state import set_aside
from forge_skills.text import decode, parse_json

# The versions of the lock file that met in a merge conflict, as git has them.
#
# The conflicted text cannot stand in for them: it does not tell a skill that one side added from one that the other
# removed, and a line that merged cleanly may lie in the wrong entry.

_LOCK = ".forge/skills.lock"
_HUNK = re.compile(
    r"^<{7,}(?: .*)?\n(?P<ours>(?s:.*?))(?:^\|{7,}(?: .*)?\n(?s:.*?))?"
    r"^={7,}\n(?P<theirs>(?s:.*?))^>{7,}(?: .*)?$\n?",
    re.MULTILINE,
)


class Conflict(NamedTuple):
    base: str | None  # None if both sides created the file
    ours: str
    theirs: str
    written: str  # the file as it was before any edit by hand; "" if git has not kept that


def find_conflict(project: str) -> Conflict | None:
    """The merge that is under way, else the one whose markers were committed or staged."""
    if conflict := _from_index(project, "--unmerged"):
        return conflict
    staged = _blob(project, f":0:./{_LOCK}")
    committed = _from_history(project)
    if committed and committed.written == staged and _explains(committed, staged):
        return committed
    undone = _from_index(project, "--resolve-undo")
    if undone and _explains(undone, staged):
        return undone._replace(written=undone.written or staged)
    return None


def marked_side(text: str, side: str) -> str:
    """The text with each conflict decided for "ours" or for "theirs"."""
    return _HUNK.sub(lambda hunk: hunk[side], text)


def _explains(conflict: Conflict, text: str) -> bool:
    """Whether the markers in `text` come from this conflict, and not from another one."""
    hunks = list(_HUNK.finditer(text))
    return bool(hunks) and all(hunk["ours"] in conflict.ours and hunk["theirs"] in conflict.theirs for hunk in hunks)


def _from_index(project: str, option: str) -> Conflict | None:
    texts = {}
    for line in _git(project, "ls-files", option, "--", _LOCK).splitlines():
        _mode, blob, stage, *_ = line.split()
        texts[stage] = _blob(project, blob)
    if "2" not in texts or "3" not in texts:
        return None
    return Conflict(texts.get("1"), texts["2"], texts["3"], _blob(project, f"AUTO_MERGE:./{_LOCK}"))


def _from_history(project: str) -> Conflict | None:
    """The last commit that changed the file, if it merged two others."""
    merge = _git(project, "rev-list", "--max-count=1", "HEAD", "--", _LOCK).strip()
    parents = _git(project, "rev-parse", f"{merge}^@").split() if merge else []
    if len(parents) != 2:
        return None
    bases = _git(project, "merge-base", "--all", *parents).split()
    if len(bases) != 1:
        return None
    base, ours, theirs, written = (_blob(project, f"{commit}:./{_LOCK}") for commit in (*bases, *parents, merge))
    had_lock = _git(project, "ls-tree", bases[0], "--", _LOCK)
    return Conflict(base if had_lock else None, ours, theirs, written)


def _blob(project: str, name: str) -> str:
    return _git(project, "cat-file", "blob", name)


def _git(project: str, *command: str) -> str:
    """What a command prints, or "" if it fails."""
    done = ask_git(project, *command)
    with suppress(UnicodeError):
        if done and done.returncode == 0:
            return decode(done.stdout, "strict")
    return ""


_Skills = dict[str, Any]  # a lock file's entries by name, not yet checked
_VERSION_KEYS = ("commit", "digest", "source", "name", "links")  # these may differ while the files and their home agree


class _Sides(NamedTuple):
    base: Lock
    ours: Lock
    theirs: Lock


class _Merged(NamedTuple):
    lock: Lock
    disputes: dict[str, str]  # by skill, what each side wants


def merge_lock(project: str) -> list[str]:
    """Within `holding_lock`, merge the lock file if it is in conflict. Return what to tell the user, if it was."""
    try:
        read_lock(project)
        return []
    except Conflicted as conflict:
        text = conflict.text
    path = lock_path(project)
    found = find_conflict(project)
    sides = _sides(path, found) if found else None
    if not found or not sides:
        raise _undecidable(path, text)
    merged = _merge(sides)
    may_be_edited = text != found.written
    if may_be_edited:
        merged = _settled(merged, sides, _marked_skills(path, text))
    if merged.disputes:
        lines = [f"  {name}: {wants}" for name, wants in merged.disputes.items()]
        advice = "Keep one side's lines for those skills alone, and run `forge skill restore` again to merge the rest."
        raise ForgeError("\n".join([f"The two sides of the merge conflict in {path} disagree:", *lines, advice]))
    notes = ["Merged both sides of the conflict in .forge/skills.lock. `git add` it, and the registry too."]
    if may_be_edited:
        notes.append(f"Edits by hand count only where the sides disagree. The conflicted copy is in {set_aside(path)}.")
    return notes + LockFile(project, merged.lock).save()


def _sides(path: str, conflict: Conflict) -> _Sides | None:
    base = {"skills": {}} if conflict.base is None else _parsed(path, conflict.base)
    ours, theirs = _parsed(path, conflict.ours), _parsed(path, conflict.theirs)
    return _Sides(base, ours, theirs) if base and ours and theirs else None


def _marked_skills(path: str, text: str) -> tuple[_Skills, _Skills] | None:
    """Our skills and theirs as the conflict markers show them, if each side is a whole lock file."""
    ours, theirs = (_parsed(path, marked_side(text, side)) for side in ("ours", "theirs"))
    return (ours["skills"], theirs["skills"]) if ours and theirs else None


def _undecidable(path: str, text: str) -> ForgeError:
    lines = [
        f"{path} has a merge conflict, and git does not have its two sides, as after a rebase or in a shallow clone.",
        "The markers alone do not tell what each side added, removed or changed, so nothing was merged.",
    ]
    ours, theirs = _marked_skills(path, text) or ({}, {})
    for name in sorted(ours.keys() | theirs.keys()):
        if ours.get(name) != theirs.get(name):
            lines.append(f"  {name}: {_both(ours.get(name), theirs.get(name), 'lacks it')}")
    lines.append("Get the last good lock file back from git, then repeat the other side's changes with `forge skill`.")
    return ForgeError("\n".join(lines))


def _settled(merged: _Merged, sides: _Sides, marked: tuple[_Skills, _Skills] | None) -> _Merged:
    """Take from the file each dispute that the user has settled there, so that both sides show one version."""
    if marked is None:
        return merged
    ours, theirs = marked
    known = [item for lock in sides for item in lock["skills"].items()]
    # Where git has shuffled lines between entries, one can vanish without anyone having removed it.
    is_intact = all(item in known for item in (*ours.items(), *theirs.items()))
    skills, disputes = dict(merged.lock["skills"]), dict(merged.disputes)
    for name in merged.disputes:
        entry = ours.get(name)
        versions = sides.ours["skills"].get(name), sides.theirs["skills"].get(name)
        if entry != theirs.get(name) or entry not in versions:
            continue
        if entry:
            skills[name] = entry
        if entry or is_intact:
            del disputes[name]
    return _Merged(merged.lock | {"skills": skills}, disputes)


def _parsed(path: str, text: str) -> Lock | None:
    try:
        return check_lock(path, parse_json(text))
    except ValueError:
        return None


def _merge(sides: _Sides) -> _Merged:
    base, ours, theirs = sides
    lock = ours | {key: value for key, value in theirs.items() if ours.get(key) == base.get(key)}
    skills, disputes = {}, {}
    for name in sorted(ours["skills"].keys() | theirs["skills"].keys()):
        was, our_entry, their_entry = (side["skills"].get(name) for side in sides)
        old, one, other = (_without(entry, "links") for entry in (was, our_entry, their_entry))
        if one == old:
            chosen = their_entry
        elif other == old or _without(one, *_VERSION_KEYS) == _without(other, *_VERSION_KEYS):
            chosen = our_entry
        else:
            disputes[name] = _both(one, other, "removes it")
            continue
        if chosen is not None:
            skills[name] = _with_links(chosen, _links(was), _links(our_entry), _links(their_entry))
    return _Merged(lock | {"skills": skills}, disputes)


def _without(entry: Any, *keys: str) -> Any:
    return {key: value for key, value in entry.items() if key not in keys} if isinstance(entry, dict) else entry


def _links(entry: Any) -> set[str]:
    links = entry.get("links") if isinstance(entry, dict) else None
    return set(map(str, links)) if isinstance(links, list) else set()


def _with_links(entry: Any, old: set[str], ours: set[str], theirs: set[str]) -> Any:
    links = (ours & theirs) | ((ours | theirs) - old)
    if links == _links(entry):
        return entry
    return _without(entry, "links") | ({"links": sorted(links)} if links else {})


def _both(ours: Any, theirs: Any, if_absent: str) -> str:
    return f"ours {_described(ours) or if_absent}; theirs {_described(theirs) or if_absent}"


def _described(entry: Any) -> str | None:
    if not isinstance(entry, dict):
        return None
    revision = str(entry.get("commit") or entry.get("digest")).removeprefix("sha256:")[:12]
    return f"has {entry.get('path', 'it')} from {entry.get('url')} at {revision}"
