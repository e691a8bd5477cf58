"""A /.well-known/agent-skills index, in version 0.2 of that format or in 0.1."""

import gzip
import io
import os
import ssl
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin, urlsplit

import httpx
import truststore

from forge_skills import __version__
from forge_skills.files import MAX_FILE_BYTES
from forge_skills.skills.model import Skill
from forge_skills.sources.addresses import (
    Refused,
    check_path,
    check_paths,
    folder_name,
    is_digest,
    is_web,
    scrub,
    without_secrets,
)
from forge_skills.sources.folder import Scanned
from forge_skills.sources.parallel import run_until
from forge_skills.sources.records import FIRST_PAUSE, SLOWEST_RATE, TOO_MANY, Offer, Pin, Source
from forge_skills.sources.tree import MAX_BYTES, MAX_FILES, Budget, Members, Tree, flatten, sha256, with_mode
from forge_skills.text import clean, decode, one_line, parse_json

# HTTP downloads that are bounded in size and time, and follow redirects to the web only.

_MAX_REDIRECTS = 8
_HEADERS = {"User-Agent": f"forge/{__version__}", "Accept-Encoding": "gzip"}


class NotThere(Refused):
    """The server answered, but not with what was asked for."""


class Absent(NotThere):
    """The server has no such file, rather than one that it withholds or that is broken."""


class Reply(NamedTuple):
    url: str  # after redirects
    data: bytes


def get(source: Source, url: str, limit: int, timeouts: int = 12) -> Reply:
    """Download `url` within that many timeouts. The source's credentials go to its own server and to no other."""
    received = bytearray()
    started = time.monotonic()

    def is_late() -> bool:
        allowed = source.timeout + len(received) / SLOWEST_RATE
        return time.monotonic() - started > min(allowed, source.timeout * timeouts)

    def download() -> str:
        try:
            return _download(source, url, received, limit, is_late)
        except httpx.TimeoutException as error:
            raise Refused("it timed out") from error
        except (httpx.HTTPError, httpx.InvalidURL, zlib.error, ValueError, OverflowError, ImportError) as error:
            cause = "it is not a valid URL" if isinstance(error, httpx.InvalidURL) else scrub(str(error), url)
            raise Refused(f"{without_secrets(url)} cannot be read: {cause}") from error

    # On a thread, because httpx times each read alone: a server that drips its headers would never time out.
    return Reply(run_until(download, is_late), bytes(received))


def _download(source: Source, address: str, received: bytearray, limit: int, is_late: Callable[[], bool]) -> str:
    home, url = httpx.URL(source.location), httpx.URL(address)
    redirects, pause, deadline = 0, FIRST_PAUSE, time.monotonic() + source.timeout
    while redirects < _MAX_REDIRECTS:
        if url.scheme not in ("http", "https"):
            raise Refused(f"it points to {without_secrets(str(url))}, which is not on the web")
        if (home.scheme, url.scheme) == ("https", "http"):
            raise Refused(f"it points from https to the unencrypted {without_secrets(str(url))}")
        is_home = (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)
        auth = (home.username, home.password) if is_home and home.userinfo else None
        with _client(url.scheme).stream("GET", url, auth=auth, timeout=source.timeout) as response:
            if response.has_redirect_location:
                url = url.join(response.headers["Location"])
                redirects += 1
                continue
            if response.status_code == 429:
                seconds = max(pause, _retry_after(response))
                if time.monotonic() + seconds > deadline:
                    raise Refused(TOO_MANY)
                time.sleep(seconds)
                pause *= 2
                continue
            if response.status_code != 200:
                failure = Absent if response.status_code in (404, 410) else NotThere
                raise failure(f"{without_secrets(str(url))} answered HTTP {response.status_code}")
            _read(response, received, limit, is_late)
            return str(url)
    raise Refused("it redirects without end")


def _retry_after(response: httpx.Response) -> float:
    value = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return int(value) if value.isdigit() else parsedate_to_datetime(value).timestamp() - time.time()
    return 0


def _read(response: httpx.Response, received: bytearray, limit: int, is_late: Callable[[], bool]) -> None:
    # httpx would inflate a chunk whole, however large it grew.
    is_packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip")
    inflater, sent = zlib.decompressobj(16 + zlib.MAX_WBITS), 0
    for chunk in response.iter_raw():
        sent += len(chunk)
        received += inflater.decompress(chunk, limit + 1 - len(received)) if is_packed else chunk
        if max(sent, len(received)) > limit:
            raise Refused(f"the reply is larger than {limit / 2**20:.3g} MiB")
        if is_late():
            raise Refused("it timed out")


@cache
def _client(scheme: str) -> httpx.Client:
    if scheme != "https":  # loading certificates costs more than a whole plain request; an empty context trusts nobody
        return httpx.Client(headers=_HEADERS, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:  # the stores of macOS and Windows do not look at these
        context.load_verify_locations(file or None, folder or None)
    return httpx.Client(headers=_HEADERS, verify=context)


# Unpacking a tar.gz or zip archive in memory. Nothing in it touches the disk until all of it has passed.

_MAX_TAR_BYTES = MAX_BYTES + MAX_FILES * 4096  # the files, with room for their headers and padding
_MAX_ENTRIES = 3 * MAX_FILES  # folders included


def unpack(data: bytes) -> Tree:
    try:
        members = _read_zip(data) if data.startswith(b"PK") else _read_tar(data)
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
        raise Refused("the archive is not a sound tar.gz or zip file") from error
    tree = {path: content for path, content in flatten(members).items() if not path.startswith("__MACOSX/")}
    tops = {path.partition("/")[0] for path in tree}
    if len(tops) == 1 and not tops & tree.keys():  # packed with its folder, as `tar czf a.tgz a` does
        return {path.partition("/")[2]: content for path, content in tree.items()}
    return tree


def _read_tar(data: bytes) -> Members:
    if data.startswith(b"\x1f\x8b"):
        # tarfile reads long names and other headers whole, so the limit has to come before it.
        data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(_MAX_TAR_BYTES + 1)
    if len(data) > _MAX_TAR_BYTES:
        Budget().spend(len(data))
    members, budget = Members({}, {}), Budget()
    with tarfile.open(fileobj=io.BytesIO(data), mode="r:", encoding="utf-8") as archive:
        for position, entry in enumerate(archive):
            path = _place(entry.name, position, members, is_folder=entry.isdir())
            if entry.isdir():
                continue
            budget.spend(entry.size)
            if entry.issym():
                members.links[path] = entry.linkname
            elif entry.islnk():  # a hard link's target is spelled from the archive's top
                members.links[path] = "../" * path.count("/") + check_path(entry.linkname.removeprefix("./"))
            elif entry.isreg() and (file := archive.extractfile(entry)):
                members.files[path] = with_mode(file.read(), entry.mode)
            else:
                raise Refused(f"the archive entry {path!r} is not a regular file")
    return members


def _read_zip(data: bytes) -> Members:
    members, budget = Members({}, {}), Budget()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        for position, entry in enumerate(archive.infolist()):
            is_folder = entry.filename.endswith("/")
            path = _place(entry.filename, position, members, is_folder=is_folder)
            if is_folder:
                continue
            budget.spend(entry.file_size)
            if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # the others unpack unbounded
                raise Refused(f"the archive entry {path!r} is compressed by a method other than deflate")
            with archive.open(entry) as file:
                content = file.read(entry.file_size + 1)
            mode = entry.external_attr >> 16
            if stat.S_ISLNK(mode):
                members.links[path] = content[:4096].decode("utf-8", "replace")
            else:
                members.files[path] = with_mode(content, mode)
    return members


def _place(name: str, position: int, members: Members, *, is_folder: bool) -> str:
    if position >= _MAX_ENTRIES:
        raise Refused(f"the archive has more than {_MAX_ENTRIES:,} entries")
    path = name.removeprefix("./")
    if is_folder and path in ("", "."):
        return ""
    path = check_path(path.removesuffix("/") if is_folder else path)
    if path in members.files or path in members.links:
        raise Refused(f"the archive holds {path!r} twice")
    return path


SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_MAX_INDEX_BYTES = 16 * 2**20
_INDEX_TIMEOUTS = 3  # every other source's answer waits for this one
_MAX_ARCHIVE_BYTES = MAX_BYTES + 10 * 2**20  # an archive can be a little larger than its files
_MAX_DESCRIPTION = 16 * 1024


def list_index(source: Source, *, at_root: bool = False) -> Scanned:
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


def _read_index(source: Source, url: str) -> Scanned:
    reply = get(source, url, _MAX_INDEX_BYTES, _INDEX_TIMEOUTS)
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
    return Scanned(offers, refused, [])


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
    if pin.format == "files":
        tree, budget = {}, Budget()
        for path in pin.files:
            tree[path] = get(source, pin.url + quote(path), MAX_BYTES).data
            budget.spend(len(tree[path]))
        return tree
    data = get(source, pin.url, MAX_FILE_BYTES if pin.format == "skill-md" else _MAX_ARCHIVE_BYTES).data
    if sha256(data) != pin.digest:
        raise Refused(f"the download's digest is {sha256(data)}, not the expected {pin.digest}")
    if pin.format == "skill-md":
        return {"SKILL.md": data}
    return unpack(data)
