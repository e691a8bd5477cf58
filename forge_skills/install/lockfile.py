""".forge/skills.lock: where each installed skill came from, and the hash of each of its files.

The file arrives with a cloned repository, so every value is checked before it is used.
"""

import json
import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from ..agents.table import PROFILES
from ..errors import ForgeError
from ..files import write_own
from ..git import ask_git
from ..sources.addresses import check_git, is_commit, is_digest, is_web
from ..sources.paths import check_path, check_paths, folder_key, folder_name
from ..sources.records import Pin, Refused
from ..sources.tree import Executable, Tree, sha256
from ..text import is_printable_path, parse_json
from .locked import LOCK_ADVICE, Hashes, load_lock, lock_path

Lock = dict[str, Any]  # the file's JSON, with the keys that people added
FORMAT = 2
LINKABLE = tuple(agent.key for agent in PROFILES.values() if agent.project_folder not in (None, ".forge"))
_IN_GIT = ".forge/skills.lock"


class Version(NamedTuple):
    """One version of a skill, known by the hash of each of its files."""

    files: Hashes
    executable: tuple[str, ...] = ()

    @property
    def digest(self) -> str:
        lines = [f"{self.files[path]} {path}\n" for path in sorted(self.files)]
        return sha256(os.fsencode("".join(lines)))

    def is_same(self, other: "Version") -> bool:
        return self.files == other.files and (self.executable == other.executable or os.name == "nt")


def version_of(tree: Tree) -> Version:
    files = {path: sha256(tree[path]) for path in sorted(tree)}
    return Version(files, tuple(path for path in files if isinstance(tree[path], Executable)))


class Entry(NamedTuple):
    source: str  # the source's name in the settings, if it had one
    type: str
    url: str
    ref: str
    name: str  # the skill's name in the source
    pin: Pin
    version: Version
    links: tuple[str, ...] = ()  # the agents whose folders link to it

    @property
    def revision(self) -> str:
        return (self.pin.commit or self.pin.digest.removeprefix("sha256:"))[:12]

    def as_json(self) -> dict[str, Any]:
        fields = {
            "source": self.source,
            "type": self.type,
            "url": self.url,
            "ref": self.ref,
            "name": self.name,
            "path": self.pin.path,
            "commit": self.pin.commit,
            "digest": self.pin.digest,
            "download": self.pin.url,
            "format": self.pin.format,
            "files": self.version.files,
            "executable": list(self.version.executable),
            "links": list(self.links),
        }
        return {key: value for key, value in fields.items() if value}


def read_lock(project: str) -> dict[str, Entry]:
    return entries_of(project, load_lock(project))


def entries_of(project: str, lock: Any) -> dict[str, Entry]:
    path = lock_path(project)
    version = lock.get("version") if isinstance(lock, dict) else None
    if type(version) is int and version > FORMAT:
        raise ForgeError(f"A newer forge wrote {path} (format version {version}). Upgrade forge.")
    if version not in (1, FORMAT) or not isinstance(lock.get("skills"), dict):
        raise ForgeError(f"{path} has no format version or no table of skills. {LOCK_ADVICE}")
    entries = {}
    names_by_folder: dict[str, str] = {}
    for name, fields in lock["skills"].items():
        try:
            entries[name] = parse_entry(name, fields)
            other = names_by_folder.setdefault(folder_key(name), name)
            if other != name:
                raise Refused(f"it shares its folder with {other!r}")
        except Refused as error:
            raise ForgeError(f"{path}: the entry {name!r} is refused: {error}. {LOCK_ADVICE}") from error
    return entries


def change_lock(project: str, changes: Mapping[str, Entry | None]) -> None:
    """None drops an entry. The file is read afresh, since a pull may have changed it meanwhile."""
    lock = load_lock(project)
    entries_of(project, lock)
    for name, entry in changes.items():
        lock["skills"].pop(name, None)
        if entry:
            lock["skills"][name] = entry.as_json()
    write_lock(project, lock)


def write_lock(project: str, lock: Lock) -> None:
    """Sorted, one value a line and with no date, so that diffs are small."""
    skills = dict(sorted(lock["skills"].items()))
    text = json.dumps(lock | {"version": FORMAT, "skills": skills}, ensure_ascii=False, indent=2)
    write_own(lock_path(project), project, f"{text}\n".encode("utf-8", "backslashreplace"))


def parse_entry(name: str, fields: Any) -> Entry:
    folder_name(name)
    if not isinstance(fields, dict):
        raise Refused("it is not a table")

    def text(key: str) -> str:
        value = fields.get(key, "")
        if not isinstance(value, str) or not is_printable_path(value):
            raise Refused("a value is not plain text")
        return value

    kind, url, ref, path = text("type"), text("url"), text("ref"), text("path")
    commit, digest, download, form = text("commit"), text("digest"), text("download"), text("format")
    files, executable = fields.get("files"), fields.get("executable", [])
    if not isinstance(files, dict) or not files or not all(is_digest(str(value)) for value in files.values()):
        raise Refused("it has no sha256 hash for each file")
    if not isinstance(executable, list) or not all(isinstance(file, str) and file in files for file in executable):
        raise Refused("`executable` is not a list of its files")
    links = fields.get("links", [])
    if not isinstance(links, list) or not all(agent in LINKABLE for agent in links):
        raise Refused("`links` is not a list of agents that this version of forge knows")
    check_paths(files)
    if path:
        check_path(path)
    if kind not in ("path", "git", "index") or not url:
        raise Refused("it has no source type or no url")
    if not (is_commit(commit) if commit or kind == "git" else is_digest(digest)):
        raise Refused("it has no valid commit or digest")
    if kind == "index":
        if commit or not is_web(url) or not is_web(download) or form not in ("skill-md", "archive", "files"):
            raise Refused("an index needs a format, and http or https addresses")
    elif commit:
        for address in filter(None, (url if kind == "git" else "", download)):
            check_git(address, ref)
    pin = Pin("git" if commit else kind, path, commit, digest, download, form, tuple(files) if form == "files" else ())
    version = Version(files, tuple(executable))
    return Entry(text("source"), kind, url, ref, text("name") or name, pin, version, tuple(links))


def merged_lock(project: str) -> Lock:
    """Merge a conflict skill by skill. The markers do not tell an added skill from a removed one, so git is asked."""
    base, ours, theirs = (_side(project, stage) for stage in (1, 2, 3))
    then = "then repeat the other side's changes with `forge skill`."
    if not ours or not theirs:
        cause = f"{_IN_GIT} has a merge conflict, but git no longer has its two sides."
        raise ForgeError(f"{cause} Get the last good lock file back from git, {then}")
    our_entries, their_entries = entries_of(project, ours), entries_of(project, theirs)
    old_entries = entries_of(project, base) if base else {}
    skills, disputes = {}, []
    for name in sorted(our_entries | their_entries):
        old, our, their = (_identity(entries.get(name)) for entries in (old_entries, our_entries, their_entries))
        winner = theirs if our == old != their else ours
        if len({old, our, their}) == 3:
            disputes.append(name)
        elif name in winner["skills"]:
            skills[name] = winner["skills"][name]
            if our and their and our_entries[name].links != their_entries[name].links:
                skills[name]["links"] = sorted({*our_entries[name].links, *their_entries[name].links})
    if disputes:
        cause = f"The two sides of the merge conflict in {_IN_GIT} disagree on {', '.join(disputes)}."
        raise ForgeError(f"{cause} Take one with `git checkout --ours {_IN_GIT}` or `--theirs`, {then}")
    return theirs | ours | {"skills": skills}


def _side(project: str, stage: int) -> Lock:
    done = ask_git(project, "cat-file", "blob", f":{stage}:./{_IN_GIT}")
    try:
        return dict(parse_json(done.stdout)) if done else {}
    except (TypeError, ValueError):
        return {}


def _identity(entry: Entry | None) -> object:
    """The same files from the same place are the same skill, whatever the commit and the links."""
    return entry and (entry.url, entry.ref, entry.pin.path, entry.version.digest, entry.version.executable)
