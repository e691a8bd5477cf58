"""A /.well-known/agent-skills index, in version 0.2 or 0.1, and downloads from it that are bounded in size and time."""

import os
import ssl
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import quote, urljoin

import httpx
import truststore

from .. import __version__
from ..skills.model import Skill
from ..text import clean, decode, one_line, parse_json
from .addresses import is_digest, is_index, is_web, scrub, without_secrets
from .archive import unpack
from .parallel import run_until
from .paths import check_paths, folder_name
from .records import Found, Offer, Pin, Refused, Source
from .tree import MAX_BYTES, Tree, check_size, sha256

SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_MAX_INDEX_BYTES = 16 * 2**20
_INDEX_TIMEOUTS = 3  # every other source's answer waits for this one
_DOWNLOAD_TIMEOUTS = 12
_MAX_REQUESTS = 10


class NotThere(Refused):
    """The server answered, but not with what was asked for."""


class Absent(NotThere):
    """The server has no such file, rather than one that it withholds or that is broken."""


def list_index(source: Source, *, at_root: bool = False) -> Found:
    base, mark, query = source.location.partition("?")
    base = "/".join(base.split("/")[:3]) if at_root else base.rstrip("/")
    if is_index(source.location):
        return _read_index(source, source.location if base.endswith(".json") else f"{base}/index.json{mark}{query}")
    try:
        return _read_index(source, f"{base}/.well-known/agent-skills/index.json{mark}{query}")
    except NotThere:
        with suppress(Absent):
            return _read_index(source, f"{base}/.well-known/skills/index.json{mark}{query}")
        raise


def _read_index(source: Source, url: str) -> Found:
    url, data = _get(source, url, _MAX_INDEX_BYTES, source.timeout * _INDEX_TIMEOUTS)
    text = decode(data)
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
            offers.append(_offer(entry, url, is_old="$schema" not in index))
        except (Refused, ValueError, KeyError, TypeError) as error:
            refused[one_line(name) if isinstance(name, str) else f"entry {position}"] = str(error)
    return Found(offers, refused)


def _offer(entry: Any, index_url: str, *, is_old: bool) -> Offer:
    if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str) or name != one_line(name):
        raise Refused("it has no plain name")
    folder_name(name)
    if is_old and "url" not in entry:
        files = [str(path) for path in entry["files"]]
        check_size(len(files), 0)
        check_paths(files)
        pin = Pin("index", url=urljoin(index_url, f"./{quote(name)}/"), format="files", files=tuple(files))
    else:
        kind, url, digest = (str(entry.get(key) or "") for key in ("type", "url", "digest"))
        if not url.isprintable() or not is_web(url := urljoin(index_url, url)):
            raise Refused("its url is not plain text, or not on the web")
        if kind not in ("skill-md", "archive") or not is_digest(digest.lower()):
            raise Refused("it needs the type skill-md or archive, and a sha256 digest")
        pin = Pin("index", digest=digest.lower(), url=url, format=kind)
    description, metadata = entry.get("description"), entry.get("metadata")
    text = clean(description).strip() if isinstance(description, str) else ""
    internal = entry.get("internal", metadata.get("internal") if isinstance(metadata, dict) else None)
    return Offer(Skill(name, "global", text, None, internal=internal in (True, "true")), pin)


def download(source: Source, pin: Pin) -> Tree:
    seconds = source.timeout * _DOWNLOAD_TIMEOUTS
    if pin.format == "files":
        tree = {}
        size = 0
        for path in pin.files:
            tree[path] = _get(source, pin.url + quote(path), MAX_BYTES, seconds)[1]
            size += len(tree[path])
            check_size(len(tree), size)
        return tree
    data = _get(source, pin.url, MAX_BYTES, seconds)[1]
    if sha256(data) != pin.digest:
        raise Refused(f"the download's digest is {sha256(data)}, not the expected {pin.digest}")
    if pin.format == "skill-md":
        return {"SKILL.md": data}
    return unpack(data)


def _get(source: Source, url: str, limit: int, seconds: float) -> tuple[str, bytes]:
    """The address after redirects, and the body. The source's credentials go to its own server and to no other."""
    try:
        # On a thread, because httpx times each read alone: a server that drips its answer would never time out.
        return run_until(lambda: _download(source, httpx.URL(url), limit), seconds)
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ImportError) as error:
        cause = "it is not a valid URL" if isinstance(error, httpx.InvalidURL) else scrub(str(error), url)
        raise Refused(f"{without_secrets(url)} cannot be read: {cause}") from error


def _download(source: Source, url: httpx.URL, limit: int) -> tuple[str, bytes]:
    home = httpx.URL(source.location)
    for _ in range(_MAX_REQUESTS):
        shown = without_secrets(str(url))
        if url.scheme not in ("http", "https"):
            raise Refused(f"it points to {shown}, which is not on the web")
        if (home.scheme, url.scheme) == ("https", "http"):
            raise Refused(f"it points from https to the unencrypted {shown}")
        is_home = (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)
        auth = (home.username, home.password) if is_home and home.userinfo else None
        # Following a redirect by itself, httpx would read its body, however large.
        with _client().stream("GET", url, auth=auth, timeout=source.timeout) as response:
            if response.has_redirect_location:
                url = url.join(response.headers["Location"])
            elif response.status_code == 200:
                return str(url), _body(response, limit)
            else:
                failure = Absent if response.status_code in (404, 410) else NotThere
                raise failure(f"{shown} answered HTTP {response.status_code}")
    raise Refused("it redirects without end")


def _body(response: httpx.Response, limit: int) -> bytes:
    # httpx unpacks each chunk whole. Gzip cannot make one huge, but other encodings can, and so can gzip twice.
    if response.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "identity", "utf-8"):
        raise Refused("the reply has an encoding that was not asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > limit:
            raise Refused(f"the reply is larger than {limit / 2**20:.3g} MiB")
    return bytes(body)


@cache
def _client() -> httpx.Client:
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:  # the stores of macOS and Windows do not look at these
        context.load_verify_locations(file or None, folder or None)
    return httpx.Client(headers={"User-Agent": f"forge/{__version__}", "Accept-Encoding": "gzip"}, verify=context)
