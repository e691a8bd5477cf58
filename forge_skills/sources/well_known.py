"""A /.well-known/agent-skills index, in version 0.2 of that format or in 0.1."""

from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from forge_skills.files import MAX_FILE_BYTES
from forge_skills.skills.model import Skill
from forge_skills.sources.addresses import is_digest, is_web, without_secrets
from forge_skills.sources.archive import unpack
from forge_skills.sources.paths import check_paths, folder_name
from forge_skills.sources.records import Found, Offer, Pin, Refused, Source
from forge_skills.sources.tree import MAX_BYTES, MAX_FILES, Tree, check_size, sha256
from forge_skills.sources.web import Absent, NotThere, get
from forge_skills.text import clean, decode, one_line, parse_json

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_MAX_INDEX_BYTES = 16 * 2**20
_INDEX_TIMEOUTS = 3  # every other source's answer waits for this one
_DOWNLOAD_TIMEOUTS = 12
_MAX_ARCHIVE_BYTES = MAX_BYTES + 10 * 2**20  # an archive can be a little larger than its files
_MAX_DESCRIPTION = 16 * 1024


def list_index(source: Source, *, at_root: bool = False) -> Found:
    """Read the index below the source's address, or with `at_root` the one at the top of its host."""
    if not is_web(source.location):
        raise Refused("an index needs an http or https URL")
    failures = []
    for url in _index_urls(source.location, at_root=at_root):
        try:
            return _read_index(source, url)
        except NotThere as error:
            failures.append(error)
    raise min(failures, key=lambda failure: isinstance(failure, Absent))


def _index_urls(address: str, *, at_root: bool) -> list[str]:
    try:
        parts = urlsplit(address)
    except ValueError as error:
        raise Refused("it is not a valid URL") from error
    base = parts.path.rstrip("/")
    is_exact = base.endswith(".json") or "/.well-known/" in base
    if at_root and (is_exact or not base):
        raise Absent("there is no other place for an index")
    if is_exact:
        paths = [base if base.endswith(".json") else f"{base}/index.json"]
    else:
        paths = [f"{'' if at_root else base}/.well-known/{name}/index.json" for name in ("agent-skills", "skills")]
    return [parts._replace(path=path).geturl() for path in paths]


def _read_index(source: Source, url: str) -> Found:
    reply = get(source, url, _MAX_INDEX_BYTES, source.timeout * _INDEX_TIMEOUTS)
    text = decode(reply.data)
    try:
        index = parse_json(text)
    except ValueError as error:
        failure = Absent if text.lstrip().startswith("<") else NotThere  # many sites answer any path with a page
        raise failure("the index is not JSON") from error
    if not isinstance(index, dict) or not isinstance(index.get("skills"), list):
        raise NotThere("the index has no list of skills")
    if index.get("$schema", SCHEMA) != SCHEMA:
        raise Refused("the index has a $schema that this version of forge does not know")
    offers, refused = [], {}
    for position, entry in enumerate(index["skills"], 1):
        name = entry.get("name") if isinstance(entry, dict) else None
        try:
            offers.append(_offer(entry, reply.url, is_old="$schema" not in index))
        except (Refused, ValueError) as error:
            refused[one_line(name) if isinstance(name, str) else f"entry {position}"] = str(error)
    return Found(offers, refused)


def _offer(entry: Any, index_url: str, *, is_old: bool) -> Offer:
    if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str) or name != one_line(name):
        raise Refused("it has no plain name")
    folder_name(name)
    if is_old and "url" not in entry:
        files = entry.get("files")
        if not isinstance(files, list) or not all(isinstance(path, str) for path in files) or len(files) > MAX_FILES:
            raise Refused(f"it has no list of at most {MAX_FILES:,} files")
        check_paths(files)
        pin = Pin("index", url=urljoin(index_url, f"./{quote(name)}/"), format="files", files=tuple(files))
    else:
        kind, url, digest = (str(entry.get(key) or "") for key in ("type", "url", "digest"))
        if not url.isprintable():
            raise Refused("its url is not plain text")
        if not url or not is_web(url := urljoin(index_url, url)):
            raise Refused(f"it points to {without_secrets(url)[:200] or 'nothing'}, which is not on the web")
        if kind not in ("skill-md", "archive"):
            raise Refused("its type is neither skill-md nor archive")
        if not is_digest(digest.lower()):
            raise Refused("its digest is not a sha256 digest")
        pin = Pin("index", digest=digest.lower(), url=url, format=kind)
    description, metadata = entry.get("description"), entry.get("metadata")
    text = clean(description[:_MAX_DESCRIPTION]).strip() if isinstance(description, str) else ""
    internal = entry.get("internal", metadata.get("internal") if isinstance(metadata, dict) else None)
    return Offer(Skill(name, "global", text, None, internal=internal in (True, "true")), pin)


def download(source: Source, pin: Pin) -> Tree:
    seconds = source.timeout * _DOWNLOAD_TIMEOUTS
    if pin.format == "files":
        tree = {}
        size = 0
        for path in pin.files:
            tree[path] = get(source, pin.url + quote(path), MAX_BYTES, seconds).data
            size += len(tree[path])
            check_size(len(tree), size)
        return tree
    data = get(source, pin.url, MAX_FILE_BYTES if pin.format == "skill-md" else _MAX_ARCHIVE_BYTES, seconds).data
    if sha256(data) != pin.digest:
        raise Refused(f"the download's digest is {sha256(data)}, not the expected {pin.digest}")
    if pin.format == "skill-md":
        return {"SKILL.md": data}
    return unpack(data)
