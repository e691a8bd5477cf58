""".forge/skills.lock: where each installed skill came from, and the hash of each of its files.

The file arrives with a cloned repository, so every value is checked before it is used.
"""

import json
from typing import Any, NamedTuple

from forge_skills.agents.table import HOSTS
from forge_skills.errors import ForgeError
from forge_skills.files import write_own
from forge_skills.install.locked import LOCK_ADVICE, load_lock, lock_path
from forge_skills.sources.addresses import (
    Refused,
    check_git,
    check_path,
    check_paths,
    folder_key,
    folder_name,
    is_commit,
    is_digest,
    is_web,
)
from forge_skills.sources.records import Pin
from forge_skills.text import is_printable_path

Lock = dict[str, Any]
VERSION = 2  # the newest; a file is written in the oldest format that can hold it
LINKABLE = tuple(host.key for host in HOSTS if host.project_folder not in (None, ".forge"))
_TEXT_KEYS = ("source", "type", "url", "ref", "name", "path", "commit", "digest", "download", "format")
_NEWER_FORMAT = (
    ".forge/skills.lock now has format 2, which links and unusual names need. "
    "An older forge may not read it, so teammates should upgrade to 0.2.0 or later."
)


class Entry(NamedTuple):
    source: str  # the source's name in the settings, if it had one
    type: str
    url: str
    ref: str
    name: str  # the skill's name in the source
    pin: Pin
    files: dict[str, str]
    executable: tuple[str, ...]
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
            "files": self.files,
            "executable": list(self.executable),
            "links": list(self.links),
        }
        return {key: value for key, value in fields.items() if value}


class LockFile:
    """The file in memory, so that any number of changes cost one read and one write."""

    def __init__(self, project: str, lock: Lock | None = None) -> None:
        """A `lock` stands in for what the file holds."""
        self._project, self._path = project, lock_path(project)
        self._lock = check_lock(self._path, load_lock(project) if lock is None else lock)
        self.entries: dict[str, Entry] = {}  # by the skill's name
        self._names: dict[str, str] = {}  # by `folder_key`
        for name, fields in self._lock["skills"].items():
            try:
                self._add(name, parse_entry(name, fields))
            except Refused as error:
                raise ForgeError(f"{self._path}: the entry {name!r} is refused: {error}. {LOCK_ADVICE}") from error

    def holder(self, name: str) -> str | None:
        """The locked skill that has the folder which a skill of this name would have."""
        return self._names.get(folder_key(name))

    def set(self, name: str, entry: Entry | None) -> None:
        """None drops the entry. One that is the same keeps the keys that people added to it."""
        if self.entries.get(name) == entry:
            return
        if entry:
            self._add(name, entry)
            self._lock["skills"][name] = entry.as_json()
        else:
            del self.entries[name], self._names[folder_key(name)], self._lock["skills"][name]

    def save(self) -> list[str]:
        """Write it sorted, one value a line and with no date, so that diffs are small. Return warnings."""
        skills = dict(sorted(self._lock["skills"].items()))
        version = max(map(_oldest_format, skills, skills.values()), default=1)
        text = json.dumps(self._lock | {"version": version, "skills": skills}, ensure_ascii=False, indent=2)
        write_own(self._path, self._project, f"{text}\n".encode("utf-8", "backslashreplace"))
        return [_NEWER_FORMAT] if version > self._lock["version"] else []

    def _add(self, name: str, entry: Entry) -> None:
        if (other := self._names.setdefault(folder_key(name), name)) != name:
            raise Refused(f"it shares its folder with {other!r}")
        self.entries[name] = entry


def read_lock(project: str) -> dict[str, Entry]:
    return LockFile(project).entries


def check_lock(path: str, lock: Any) -> Lock:
    version = lock.get("version") if isinstance(lock, dict) else None
    if type(version) is int and version > VERSION:
        raise ForgeError(f"A newer forge wrote {path} (format version {version}). Upgrade forge.")
    if version not in range(1, VERSION + 1) or not isinstance(lock.get("skills"), dict):
        raise ForgeError(f"{path} has no format version or no table of skills. {LOCK_ADVICE}")
    return dict(lock)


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
    return Entry(text("source"), kind, url, ref, text("name") or name, pin, files, tuple(executable), tuple(links))


def _oldest_format(name: str, fields: dict[str, Any]) -> int:
    """Format 1 has no links, no slash in a name, and no space in a value but the plain one."""
    values = "".join(fields.get(key, "") for key in _TEXT_KEYS)
    is_new = fields.get("links") or "/" in name or not values.isprintable()
    return 2 if is_new else 1
