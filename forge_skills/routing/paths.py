"""Finding the paths in a task's text, and the files that they stand for."""

import os
import re

from forge_skills.files import is_below, real_path
from forge_skills.places import portable
from forge_skills.routing.words.terms import ENDINGS, stack_of_marker
from forge_skills.settings import Workspace

MAX_LENGTH = 400
TOP = "/\x01/"  # stands for the project's top in a task's text

_OTHER_ENDINGS = """astro cfg conf csv docx feature gif gql gradle graphql ini jpeg jpg json jsonc jsonl lock mp3
mp4 nix parquet pdf png prisma properties rst snap sol sql svg toml tsv txt wav xml yaml yml zip"""
_ENDINGS = ENDINGS | frozenset(_OTHER_ENDINGS.split())
_DOMAINS = frozenset({"ai", "app", "co", "com", "dev", "edu", "gov", "io", "net", "org", "rs", "sh"})
_LIBRARIES = frozenset(
    {"alpine", "chart", "d3", "ember", "express", "nest", "next", "node", "nuxt", "p5", "react", "three", "vue"}
)
_RECEIVERS = frozenset({"r", "req", "request", "res", "resp", "response", "self", "this"})  # as in res.json
_FOREIGN = ("/site-packages/", "/node_modules/", "/usr/lib/")  # a stack trace passes through these
# What may stand before a path, as in file:///a.c, f(a/b.c), File:a/b.c and $TOP/a.c.
_LEAD = r"^\w+://(?=/)|^[\w.$<>-]{2,}[(@:](?=[\w.]*/)|^\$\{?\w+\}?(?=/)"
_POSITION = r"(?<=\w\w)(?::|#L?\d|(?<=\.md)#|\(\d).*"  # as in a.py:41, a.py::test, a.py#L4, a.md#top and a.cs(4,2)


def is_address(token: str) -> bool:
    """Whether a word is a web or mail address, with or without its scheme."""
    if "://" in token:
        return ":///" not in token and not token.startswith("file://")
    host, slash, _ = token.partition("/")
    if host.startswith(("www.", "localhost:")):
        return True
    name, _, domain = host.partition(":")[0].rpartition(".")
    return bool(name) and domain in _DOMAINS and bool(slash or "@" in name)


def as_path(token: str, workspace: Workspace | None) -> str | None:
    """The path that a word spells, with forward slashes, or None for such words as and/or, Node.js and user.name."""
    if len(token) > 2 * MAX_LENGTH or not any(mark in token for mark in (".", "/", "\\", "file")):
        return None
    path = re.sub(_POSITION, "", re.sub(_LEAD, "", token.replace("\\\\", "/").replace("\\", "/")))
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.rpartition(".")
    if len(path) > MAX_LENGTH or not path.strip("./*~") or "..." in name or any(part in path for part in _FOREIGN):
        return None
    if "/" not in path:
        return path if _is_file_name(name, workspace) else None
    if ".." in path and "../" not in path:  # a range of commits, such as origin/main..HEAD
        return None
    if not folder:
        return path if stem and ending.lower() in _ENDINGS else None  # /review is a command
    if stem and ending[:1].isalpha() and ending.isalnum():
        is_library = ending == "js" and stem.lower() in _LIBRARIES and stem[0].isupper()
        return None if is_library else path
    if not name or path.startswith(("/", "./", "../", "~/")) or path[1:3] == ":/" or stack_of_marker(name):
        return path
    top = path.partition("/")[0]
    return path if exists(workspace, top) and (exists(workspace, path) or path.count("/") > 1) else None


def _is_file_name(name: str, workspace: Workspace | None) -> bool:
    stem, _, ending = name.rpartition(".")
    if stem in _RECEIVERS or (ending == "js" and stem.lower() in _LIBRARIES):
        return False
    if (stem and ending.lower() in _ENDINGS) or name.startswith(".env"):
        return True
    if stack_of_marker(name) or stack_of_marker(stem):  # go.mod, or Dockerfile.dev
        return True
    return ("." in name or (name.istitle() and name.endswith("file"))) and exists(workspace, name)


def named_file(workspace: Workspace, path: str) -> str:
    """The file that a path in a task most likely means, as globs see it. A folder ends in a slash."""
    top = workspace.project or workspace.start
    path = os.path.expanduser(path) if path.startswith("~/") else path
    parts = [part for part in path.split("/") if part not in ("", ".")] or ["."]
    if TOP in path:
        found = project_path(workspace, os.path.join(top, path.rpartition(TOP)[2].lstrip("/")))
    elif path.startswith("/") or path[1:3] == ":/":
        found = project_path(workspace, path) if os.path.isabs(path) else path
        if found.startswith(("/", "~/")) or found[1:3] == ":/":
            # A stack trace from another machine ends in a path of this project.
            tails = ("/".join(parts[start:]) for start in range(max(0, len(parts) - 8), len(parts) - 1))
            found = next((tail for tail in tails if exists(workspace._replace(start=top), tail)), found)
    elif _is_from_diff(workspace, parts):
        found = "/".join(parts[1:])
    elif workspace.start != top and _is_from_top(workspace.start, top, parts):
        found = project_path(workspace, os.path.join(top, path))
    else:
        found = project_path(workspace, path)
    return _with_folder_mark(top, found, is_folder=path.endswith("/"))


def given_file(workspace: Workspace, file: str) -> str:
    """A file that was passed beside the task, spelled as `named_file` spells one."""
    found = project_path(workspace, file.replace("\\", "/"))
    return _with_folder_mark(workspace.project or workspace.start, found, is_folder=file.endswith("/"))


def _with_folder_mark(top: str, found: str, *, is_folder: bool) -> str:
    """Only the project's own paths are looked at: on Windows, a look at //host/share would use the network."""
    if not is_folder and not found.startswith(("/", "~/")) and ":" not in found:
        is_folder = "." not in os.path.basename(found) and os.path.isdir(os.path.join(top, found))
    return f"{found.rstrip('/')}/" if is_folder and found else found


def project_path(workspace: Workspace, file: str) -> str:
    """A file as globs see it: from the project's root, with forward slashes."""
    folder, name = os.path.split(os.path.join(workspace.start, file))
    base = workspace.project or workspace.start
    path = os.path.normpath(os.path.join(folder, name))
    if not is_below(path, base) and workspace.personal and not path.startswith("\\\\"):
        real = os.path.join(real_path(folder), name)  # the project may have been named through a link
        path = real if is_below(real, base) else path
    return portable(path, base)


def _is_from_diff(workspace: Workspace, parts: list[str]) -> bool:
    if len(parts) < 2 or parts[0] not in ("a", "b"):
        return False
    return not exists(workspace, parts[0]) and exists(workspace, parts[1])


def _is_from_top(start: str, top: str, parts: list[str]) -> bool:
    """Whether more of a relative path exists from the project's top than from the start folder."""
    for end in range(min(len(parts), 8), 0, -1):
        if os.path.lexists(os.path.join(start, *parts[:end])):
            return False
        if os.path.lexists(os.path.join(top, *parts[:end])):
            return True
    return False


def exists(workspace: Workspace | None, path: str) -> bool:
    """Whether a path names something in the project."""
    if workspace is None or os.path.isabs(path) or ".." in path or ":" in path:
        return False
    return any(
        os.path.lexists(os.path.join(base, path)) for base in {workspace.start, workspace.project or workspace.start}
    )
