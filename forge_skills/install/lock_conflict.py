"""Merging a lock file that git left in conflict. Git merges by lines, which cut through entries; this goes by skill."""

from pathlib import Path
from typing import Any

from forge_skills.errors import ForgeError
from forge_skills.git import ask_git
from forge_skills.install.locked import lock_path
from forge_skills.install.lockfile import Entry, Lock, entries_of, write_lock
from forge_skills.install.state import set_aside
from forge_skills.sources.listing import place_of
from forge_skills.text import parse_json

_LOCK = ".forge/skills.lock"
_THEN = "then repeat the other side's changes with `forge skill`."


def merge_lock(project: str) -> str:
    """Return what to tell the user. The markers do not tell an added skill from a removed one, so git is asked."""
    base = _side(project, stage=1) or {"version": 2, "skills": {}}
    ours, theirs = _side(project, stage=2), _side(project, stage=3)
    if ours is None or theirs is None:
        cause = f"{_LOCK} has a merge conflict, but git no longer has its two sides."
        raise ForgeError(f"{cause} Get the last good lock file back from git, {_THEN}")
    old_entries, our_entries, their_entries = (entries_of(project, side) for side in (base, ours, theirs))
    skills, disputes = {}, []
    for name in sorted(our_entries.keys() | their_entries.keys()):
        old, our, their = old_entries.get(name), our_entries.get(name), their_entries.get(name)
        side = theirs if _identity(our) == _identity(old) != _identity(their) else ours
        if len({_identity(old), _identity(our), _identity(their)}) == 3:
            disputes.append(f"  {name}: ours {_wish(our)}; theirs {_wish(their)}")
        elif name in side["skills"]:
            fields = skills[name] = dict(side["skills"][name])
            fields.pop("links", None)
            if links := (_links(our) & _links(their)) | ((_links(our) | _links(their)) - _links(old)):
                fields["links"] = sorted(links)
    if disputes:
        advice = f"Take one side with `git checkout --ours {_LOCK}` or `--theirs`, {_THEN}"
        raise ForgeError("\n".join([f"The two sides of the merge conflict in {_LOCK} disagree:", *disputes, advice]))
    copy = set_aside(Path(lock_path(project)))
    write_lock(project, theirs | ours | {"skills": skills})
    return f"Merged the conflict in {_LOCK}. `git add` it, and the registry too. The conflicted copy is in {copy}."


def _side(project: str, stage: int) -> Lock | None:
    done = ask_git(project, "cat-file", "blob", f":{stage}:./{_LOCK}")
    try:
        return dict(parse_json(done.stdout)) if done else None
    except (TypeError, ValueError):
        return None


def _identity(entry: Entry | None) -> Any:
    """The same files from the same place are the same skill, whatever the commit and the links."""
    return entry and (entry.url, entry.ref, entry.pin.path, entry.version.digest, entry.version.executable)


def _links(entry: Entry | None) -> set[str]:
    return set(entry.links if entry else ())


def _wish(entry: Entry | None) -> str:
    return f"has {place_of(entry.pin)} from {entry.url} at {entry.revision}" if entry else "removes it"
