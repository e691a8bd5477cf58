"""Checking the addresses of sources, and keeping their credentials out of sight."""

import os
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote, unquote, urlsplit

from forge_skills.errors import ForgeError
from forge_skills.install.locked import NOT_ON_WINDOWS, folder_for
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.text import is_printable_path

# Checking the names and paths that come from sources, archives and lock files.

_DEVICE = r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\.|$)"
_MAX_PART_BYTES = 255
_MAX_DEPTH = 50


class Refused(ForgeError):
    """A source or a skill cannot be used. The message is the cause alone: callers add the subject and next step."""


def path_fault(path: str) -> str | None:
    """Say why `path` is not a plain relative path that stays in its folder on every system, if it is not."""
    parts = path.split("/")
    if ".." in parts or "\\" in path or re.match("/|[A-Za-z]:", path):
        return "leads outside its folder"
    if "" in parts or "." in parts or not is_printable_path(path):
        return "is not a plain file name"
    if len(parts) > _MAX_DEPTH or any(len(os.fsencode(part)) > _MAX_PART_BYTES for part in parts):
        return "is too long"
    if any(map(is_git_folder, parts)):
        return "is one of git's own files"
    if os.name == "nt" and any(re.search(NOT_ON_WINDOWS, part) or re.match(_DEVICE, part) for part in parts):
        return "is not allowed on Windows"
    return None


def is_git_folder(name: str) -> bool:
    # macOS ignores format characters in names; Windows ignores trailing dots and has short names.
    plain = name if name.isascii() else "".join(c for c in name if unicodedata.category(c) != "Cf")
    return plain.lower().rstrip(". ") in (".git", "git~1")


def check_path(path: str) -> str:
    if fault := path_fault(path):
        raise Refused(f"the path {path!r} {fault}")
    return path


def check_paths(paths: Iterable[str]) -> None:
    """Check one folder's files, which must also stay apart on disks that ignore letter case."""
    files: dict[str, str] = {}
    for path in paths:
        if (other := files.setdefault(folded(check_path(path)), path)) != path:
            raise Refused(f"{other!r} and {path!r} are one file on macOS and Windows")
    for key, path in files.items():
        while key := key.rpartition("/")[0]:
            if key in files:
                raise Refused(f"{path!r} lies below {files[key]!r}, which is a file")


def folded(path: str) -> str:
    return unicodedata.normalize("NFC", path).casefold()


@cache
def folder_key(name: str) -> str:
    """Equal for the skills that would share a folder on some system."""
    return folded(folder_name(name))


def folder_name(name: str) -> str:
    """The folder for a skill, if its name can have one."""
    if "\\" in name or name == ".." or ("/" in name and path_fault(name)):
        raise Refused(f"the name {name!r} is a path, which could lead outside .forge/skills")
    folder = folder_for(name)
    is_passed_over = name.startswith(".") or (folder.lower() in DEPENDENCY_FOLDERS and folder != "venv")
    if is_passed_over or path_fault(folder):
        raise Refused(f"the name {name!r} cannot name a skill's folder")
    return folder


GIT_SCHEMES = ("https", "http", "ssh", "git", "file")
# The user part is taken off first, since urlsplit would end it at a password's bare ? or #.
_SCHEME_AND_USER = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*)://(?:([^/]*)@)?")
_SCP = re.compile(r"(?:[^/@]+@)?(\[[^/\]]+\]|[^/\\:]{2,}):")  # one letter before a colon is a Windows drive
_ON_GITHUB = re.compile(r"[A-Za-z0-9][\w-]*/(?!\.+(?:/|$))[\w.-]+(?:/|/(?:tree|blob)/.+)?", re.ASCII)
_ON_A_HOST = re.compile(r"[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+/[^/]+/.+")
_TYPED_HOST = re.compile(r"(github|gitlab):(?!/)(.+/.+)")
_FOLDER_ON_GITHUB = re.compile(r"([A-Za-z0-9][\w-]*/(?!\.+/)[\w.-]+)/(?!(?:tree|blob)/)([^#]+)(?:#(.+))?", re.ASCII)
_RAW_ON_GITHUB = re.compile(r"https://raw\.githubusercontent\.com/([^/]+/[^/]+)/([^?#]+\.(?i:md))(?:[?#].*)?")
_REPOSITORY = r"(\w+://[^/]+/[^/?#]+/[^/?#]+)"
_PAGES = (  # each gives the repository and REF/PATH; GitLab's groups nest, so its own mark is looked for first
    r"(\w+://[^/]+/[^?#]+?)/-/(?:tree|blob|raw|commits?|tags|releases)/([^?#]+)",
    rf"(?!.*//(?:www\.)?github\.com/){_REPOSITORY}/(?:src|raw)/(?:branch|tag|commit)/([^?#]+)",  # Codeberg and Gitea
    rf"(?=.*//bitbucket\.org/){_REPOSITORY}/(?:src|branch)/([^?#]+)",
    rf"{_REPOSITORY}/(?:tree|blob|raw|releases/tag)/([^?#]+)",
    rf"{_REPOSITORY}/commits?/([0-9a-f]{{7,64}}\b[^?#]*)",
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


def is_local(address: str) -> bool:
    return scheme_of(address) in ("", "file")


def expand_shorthand(word: str) -> str | None:
    """The URL that OWNER/REPO or HOST/OWNER/REPO stands for."""
    if _ON_GITHUB.fullmatch(word):
        return f"https://github.com/{word.rstrip('/')}"
    if _ON_A_HOST.fullmatch(word):
        return f"https://{word.rstrip('/')}"
    return None


def expand_typed(word: str) -> str:
    """Spell out what other installers take. In a file these stay what they were: an ssh host's path, or a folder."""
    if found := _TYPED_HOST.fullmatch(word):
        if found[1] == "gitlab":
            return f"https://gitlab.com/{found[2]}"
        word = found[2]
        if not _FOLDER_ON_GITHUB.fullmatch(word):
            return f"https://github.com/{word}"
    if found := _FOLDER_ON_GITHUB.fullmatch(word):
        return f"https://github.com/{found[1]}/tree/{found[3] or 'HEAD'}/{quote(found[2])}"
    return word


def split_page(address: str) -> tuple[str, str] | None:
    """The repository and the REF/PATH in the address of a page on GitHub, GitLab or their like."""
    if not is_web(address) or address.endswith(".git"):
        return None
    if found := _RAW_ON_GITHUB.fullmatch(address):
        return f"https://github.com/{found[1]}", unquote(found[2])
    for pattern in _PAGES:
        if found := re.match(pattern, address):
            return found[1].replace("://www.github.com/", "://github.com/"), unquote(found[2]).strip("/")
    return None


def local_path(address: str) -> str:
    """The path that a file:// URL stands for, as git reads it."""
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
