"""Downloads that are bounded in size and time, and follow redirects to the web only."""

import os
import ssl
import time
from functools import cache
from typing import NamedTuple

import httpx
import truststore

from forge_skills import __version__
from forge_skills.sources.addresses import scrub, without_secrets
from forge_skills.sources.parallel import run_until
from forge_skills.sources.records import Refused, Source

_MAX_REQUESTS = 10
_HEADERS = {"User-Agent": f"forge/{__version__}", "Accept-Encoding": "gzip"}


class NotThere(Refused):
    """The server answered, but not with what was asked for."""


class Absent(NotThere):
    """The server has no such file, rather than one that it withholds or that is broken."""


class Reply(NamedTuple):
    url: str  # after redirects
    data: bytes


def get(source: Source, url: str, limit: int, seconds: float) -> Reply:
    """Download at most `limit` bytes. The source's credentials go to its own server and to no other."""
    try:
        # On a thread, because httpx times each read alone: a server that drips its answer would never time out.
        return run_until(lambda: _download(source, httpx.URL(url), limit), seconds)
    except httpx.TimeoutException as error:
        raise Refused("it timed out") from error
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError, ImportError) as error:
        cause = "it is not a valid URL" if isinstance(error, httpx.InvalidURL) else scrub(str(error), url)
        raise Refused(f"{without_secrets(url)} cannot be read: {cause}") from error


def _download(source: Source, url: httpx.URL, limit: int) -> Reply:
    home = httpx.URL(source.location)
    deadline = time.monotonic() + source.timeout
    for _ in range(_MAX_REQUESTS):
        shown = without_secrets(str(url))
        if url.scheme not in ("http", "https"):
            raise Refused(f"it points to {shown}, which is not on the web")
        if (home.scheme, url.scheme) == ("https", "http"):
            raise Refused(f"it points from https to the unencrypted {shown}")
        is_home = (url.scheme, url.host, url.port) == (home.scheme, home.host, home.port)
        auth = (home.username, home.password) if is_home and home.userinfo else None
        # Following a redirect by itself, httpx would read its body, however large.
        with _client(url.scheme).stream("GET", url, auth=auth, timeout=source.timeout) as response:
            wait = response.headers.get("Retry-After", "")
            pause = int(wait) if wait.isdigit() else 1
            if response.has_redirect_location:
                url = url.join(response.headers["Location"])
            elif response.status_code == 429 and time.monotonic() + pause < deadline:
                time.sleep(pause)
            elif response.status_code == 200:
                return Reply(str(url), _body(response, limit))
            else:
                failure = {404: Absent, 410: Absent, 429: Refused}.get(response.status_code, NotThere)
                raise failure(f"{shown} answered HTTP {response.status_code}")
    raise Refused("it redirects, or asks to wait, without end")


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
def _client(scheme: str) -> httpx.Client:
    if scheme != "https":  # loading certificates costs more than a whole plain request; an empty context trusts nobody
        return httpx.Client(headers=_HEADERS, verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:  # the stores of macOS and Windows do not look at these
        context.load_verify_locations(file or None, folder or None)
    return httpx.Client(headers=_HEADERS, verify=context)
