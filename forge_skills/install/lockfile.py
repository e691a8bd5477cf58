""".forge/skills.lock: where each installed skill came from, and the hash of each of its files.

The file arrives with a cloned repository, so every value is checked before it is used.
"""

import json
import os
from functools import lru_cache
from typing import Any, NamedTuple

from forge_skills.catalog.locked import lock_path
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import read_bytes, reason, require_inside, write_atomically
from forge_skills.core.text import is_printable_path
from forge_skills.hosts.table import HOSTS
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

Lock = dict[str, Any]
VERSION = 2  # the newest; a file is written in the oldest format that can hold it
LINKABLE = tuple(host.key for host in HOSTS if host.project_folder not in (None, ".forge"))
_TEXT_KEYS = ("source", "type", "url", "ref", "name", "path", "commit", "digest", "download", "format")
_MAX_BYTES = 2**26
_MOST_REMEMBERED = 10_000  # entries: the file is read and written again for each skill that one command changes
_ADVICE = "Fix it, or get the last good one back from git."


class Conflicted(ForgeError):
    """The lock file holds git's conflict markers."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(f"{path} has an unresolved merge conflict. Run `forge skill restore` to merge it.")
        self.text = text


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


def read_lock(project: str) -> dict[str, Entry]:
    """The entries by the skill's name."""
    path = lock_path(project)
    return _entries(path, _load(path))


def _load(path: str) -> Lock:
    if os.path.islink(path):
        raise ForgeError(f"{path} is a link. Replace it with a real file.")
    try:
        data = read_bytes(path, _MAX_BYTES)
        text = data.decode(json.detect_encoding(data))  # strictly, since it is written back
        lock = json.loads(text)
    except (FileNotFoundError, NotADirectoryError):
        return {"version": 1, "skills": {}}
    except OSError as error:
        raise ForgeError(f"Cannot read {path}: {reason(error)}. {_ADVICE}") from error
    except UnicodeDecodeError as error:
        raise ForgeError(f"{path} is not Unicode text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        if "\n<<<<<<<" in f"\n{text}":
            raise Conflicted(path, text) from error
        raise ForgeError(f"{path} is not valid JSON ({error}). {_ADVICE}") from error
    return check_lock(path, lock)


def check_lock(path: str, lock: Any) -> Lock:
    version = lock.get("version") if isinstance(lock, dict) else None
    if type(version) is int and version > VERSION:
        raise ForgeError(f"A newer forge wrote {path} (format version {version}). Upgrade forge.")
    if version not in range(1, VERSION + 1) or not isinstance(lock.get("skills"), dict):
        raise ForgeError(f"{path} has no format version or no table of skills. {_ADVICE}")
    return dict(lock)


def _entries(path: str, lock: Lock) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    folders: dict[str, str] = {}
    for name, fields in lock["skills"].items():
        try:
            entries[name] = _parse_once(name, json.dumps(fields))
            if (other := folders.setdefault(folder_key(name), name)) != name:
                raise Refused(f"it shares its folder with {other!r}")
        except Refused as error:
            raise ForgeError(f"{path}: the entry {name!r} is refused: {error}. {_ADVICE}") from error
    return entries


@lru_cache(maxsize=_MOST_REMEMBERED)
def _parse_once(name: str, fields: str) -> Entry:
    return parse_entry(name, json.loads(fields))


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


def lock_with(project: str, name: str, entry: Entry | None) -> bytes | None:
    """The lock file's bytes with one entry set or dropped, or None if it is so already. Call `read_lock` first."""
    lock = _load(lock_path(project))
    old = parse_entry(name, lock["skills"][name]) if name in lock["skills"] else None
    if old == entry:
        return None
    if entry:
        lock["skills"][name] = entry.as_json()
    else:
        del lock["skills"][name]
    return _encode(lock)


def write_lock(project: str, lock: Lock) -> None:
    path = lock_path(project)
    _entries(path, lock)
    require_inside(path, project)
    write_atomically(path, _encode(lock))


def _encode(lock: Lock) -> bytes:
    """Sorted, one value a line and with no date, so that diffs are small and merges easy."""
    skills = [_encode_once(name, json.dumps(fields)) for name, fields in sorted(lock["skills"].items())]
    version = max((skill.version for skill in skills), default=1)
    text = _indented(lock | {"version": version, "skills": {}})
    if skills:
        table = ",\n".join(skill.text for skill in skills)
        text = text.replace('\n  "skills": {}', f'\n  "skills": {{\n{table}\n  }}')
    return f"{text}\n".encode("utf-8", "backslashreplace")


class _Encoded(NamedTuple):
    text: str  # its lines in the table of skills
    version: int  # the oldest format that can hold it


@lru_cache(maxsize=_MOST_REMEMBERED)
def _encode_once(name: str, compact: str) -> _Encoded:
    fields = json.loads(compact)
    text = f"    {_indented(name)}: " + _indented(fields).replace("\n", "\n    ")
    # Format 1 has no links, no slash in a name, and no space in a value but the plain one.
    values = "".join(fields.get(key, "") for key in _TEXT_KEYS)
    is_new = fields.get("links") or "/" in name or not values.isprintable()
    return _Encoded(text, 2 if is_new else 1)


def _indented(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
