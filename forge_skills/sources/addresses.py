"""The addresses of sources: their shorthands and browser pages, their checks, and hiding their credentials."""

import os
import re
from urllib.parse import quote, unquote, urlsplit

from ..text import is_printable_path
from .records import Refused

GIT_SCHEMES = ("https", "http", "ssh", "git", "file")
# The user part is taken off first, since urlsplit would end it at a password's bare ? or #.
_SCHEME_AND_USER = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(?:([^/]*)@)?")
_SCP = re.compile(r"(?:[^/@]+@)?(\[[^/\]]+\]|[^/\\:]{2,}):")  # one letter before a colon is a Windows drive
GIT_HOSTS = ("https://github.com/", "https://gitlab.com/", "https://bitbucket.org/", "https://codeberg.org/")
_OWNER_REPO = r"[A-Za-z0-9][A-Za-z0-9_-]*/(?!\.+(?:/|$))[A-Za-z0-9_.-]+"
_ON_GITHUB = rf"{_OWNER_REPO}(?:/|/(?:tree|blob)/.+)?"
_ON_A_HOST = r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+/[^/]+/.+"
_ON_SKILLS_SH = rf"(?:https?://)?(?:www\.)?skills\.sh/({_OWNER_REPO})(?:/([^/?#]*))?/?(?:[?#].*)?"
_RAW_ON_GITHUB = r"https://raw\.githubusercontent\.com/([^/]+/[^/]+)/([^?#]+\.(?i:md))(?:[?#].*)?"
_REPOSITORY = r"(\w+://[^/]+/[^/?#]+/[^/?#]+)"
_PAGES = (  # each gives the repository and REF/PATH; GitLab's groups nest, so its own mark is looked for first
    r"(\w+://[^/]+/[^?#]+?)/-/(?:tree|blob|raw|commits?|tags|releases)/([^?#]+)",
    r"(\w+://[^/]+/[^?#]+?)/-/archive/([^?#]+)/",
    rf"(?!.*//(?:www\.)?github\.com/){_REPOSITORY}/(?:src|raw|commits)/(?:branch|tag|commit)/([^?#]+)",  # Gitea
    rf"(?=.*//bitbucket\.org/){_REPOSITORY}/(?:src|branch)/([^?#]+)",
    rf"{_REPOSITORY}/(?:tree|blob|raw|commits?|releases/tag)/([^?#]+)",
    rf"{_REPOSITORY}/(?:archive|get)/(?:refs/(?:heads|tags)/)?([^?#]+)\.(?:zip|tar\.gz)",
)


def scheme_of(address: str) -> str:
    """The scheme in lower case, "ssh" for host:path, "name::" for one of git's helpers, and "" for a path."""
    if found := _SCHEME_AND_USER.match(address):
        return found[1].lower()
    if found := re.match(r"[\w+.-]*::", address):
        return found[0]
    return "ssh" if _SCP.match(address) else ""


def is_web(address: str) -> bool:
    return scheme_of(address) in ("http", "https")


def is_index(url: str) -> bool:
    plain = without_secrets(url).rstrip("/")
    return plain.endswith(".json") or "/.well-known/" in plain


def is_local(address: str) -> bool:
    return scheme_of(address) in ("", "file")


def local_path(address: str) -> str:
    host, slash, path = address.partition("://")[2].partition("/")
    path = unquote(path if slash else host).replace("\0", "%00")  # a host alone must not stand for the whole disk
    return path if os.name == "nt" else f"/{path}"


def without_secrets(address: str) -> str:
    """Drop passwords, tokens and the query. An ssh user's name stays, since it is needed and is no secret."""
    found = _SCHEME_AND_USER.match(address)
    if not found:
        return re.sub("://[^/]*@", "://", address)  # a URL inside something else, as in helper::URL
    scheme, user, rest = found[1], found[2], address[found.end() :]
    if scheme.lower() == "file":
        return address
    try:
        url = urlsplit(f"//{rest}")
        _ = url.port  # it is checked only when it is read
        place = url.netloc + url.path
    except ValueError:
        if "@" in rest:  # a password with a bare slash in it
            return without_secrets(f"{scheme}://{rest.rpartition('@')[2]}")
        place = re.split("[?#]", rest)[0]
    if user and scheme.lower() == "ssh":
        return f"{scheme}://{user.partition(':')[0]}@{place}"
    return f"{scheme}://{place}"


def scrub(message: str, address: str) -> str:
    """Take credentials out of what another program said about `address`."""
    message = re.sub(r"[A-Za-z][A-Za-z0-9+.-]{0,15}://[^\s'\"]+", lambda found: without_secrets(found[0]), message)
    found = _SCHEME_AND_USER.match(address)
    for secret in (found and (found[2] or "").rpartition(":")[2], address.partition("?")[2]):
        if secret and len(secret) > 3:
            message = message.replace(secret, "***")
    return message


def check_git(address: str, ref: str = "") -> None:
    """Refuse what git or ssh would take for an option, or for a command to run."""
    if re.match(r"(?:[\w+.-]+://)?(?:[^/]*@)?\[?(?:-|%2[dD])", address):
        raise Refused("the git address would be read as an option")
    if scheme_of(address) not in ("", *GIT_SCHEMES):
        raise Refused(f"the git address uses a transport that may run a command; use {', '.join(GIT_SCHEMES)}")
    if not address or not is_printable_path(address):
        raise Refused("the git address is empty or has control characters")
    if ref and (not re.fullmatch(r"\w[\w./+@-]*", ref) or ".." in ref):
        raise Refused(f"the ref {ref!r} is not a branch, a tag or a commit")


def is_commit(text: str) -> bool:
    return re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text) is not None


def is_digest(text: str) -> bool:
    return re.fullmatch("sha256:[0-9a-f]{64}", text) is not None


def expand_shorthand(word: str) -> str | None:
    if re.fullmatch(_ON_GITHUB, word):
        return f"https://github.com/{word.rstrip('/')}"
    if re.fullmatch(_ON_A_HOST, word):
        return f"https://{word.rstrip('/')}"
    return None


def split_skill(word: str) -> tuple[str, str]:
    """The repository and the skill's name in OWNER/REPO@NAME or in a page of skills.sh. Other words have no name."""
    if found := re.fullmatch(_ON_SKILLS_SH, word):
        return f"https://github.com/{found[1]}", unquote(found[2] or "")
    if found := re.fullmatch(rf"((?:github:)?{_OWNER_REPO})@([^#/]+)(#.+)?", word):
        return found[1] + (found[3] or ""), found[2]
    return word, ""


def expand_typed(word: str) -> str:
    """Spell out what other installers take. In a file these stay what they were: an ssh host's path, or a folder."""
    if found := re.fullmatch(rf"(?:github:)?({_OWNER_REPO})/(?!(?:tree|blob)/)([^#]+)(?:#(.+))?", word):
        return f"https://github.com/{found[1]}/tree/{found[3] or 'HEAD'}/{quote(found[2])}"
    if found := re.fullmatch(r"(github|gitlab):(?!/)(.+/.+)", word):
        return f"https://{found[1]}.com/{found[2]}"
    return word


def split_page(address: str) -> tuple[str, str] | None:
    """The repository and the REF/PATH in the address of a page on GitHub, GitLab or their like."""
    if not is_web(address) or address.endswith(".git"):
        return None
    if found := re.fullmatch(_RAW_ON_GITHUB, address):
        return f"https://github.com/{found[1]}", unquote(found[2])
    for pattern in _PAGES:
        if found := re.match(pattern, address):
            return found[1].replace("://www.github.com/", "://github.com/"), unquote(found[2]).strip("/")
    return None
