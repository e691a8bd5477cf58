"""Finding the paths in a task's text, and the files that they stand for."""

import os
import re
from collections.abc import Collection

from ..files import is_below, real_path
from ..places import portable
from ..settings import Workspace
from .globs import expand_braces
from .words.stacks import ENDINGS, stack_of_marker

TEXTS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc")
DOCUMENTS = (*TEXTS, ".pdf", ".docx")  # what a brief may be
DATA_FILES = (".json", ".yaml", ".yml")  # and these, if they are named as one is
_WORD = r"""(?:[^\s`"'<>,;=|{]|\{(?:[\w./*{}-]|, ?){1,400}\}|\{)+"""  # a comma ends one, except within braces
_MAX_LENGTH = 1024
_TOP = "/\x01/"  # stands for the project's top in a task's text
_SPACE = "\0"  # stands for a space in a path

_OTHER_ENDINGS = """adoc astro cfg conf csv docx feature gif gql gradle graphql ini jpeg jpg json jsonc jsonl lock mp3
mp4 nix parquet pdf png prisma properties rst snap sol sql svg toml tsv txt wav xml yaml yml zip"""
_ENDINGS = ENDINGS.union(_OTHER_ENDINGS.split())
_DOMAINS = frozenset({"ai", "app", "co", "com", "dev", "edu", "gov", "io", "net", "org", "rs", "sh"})
_LIBRARIES = frozenset({"alpine", "chart", "d3", "express", "nest", "next", "node", "nuxt", "react", "three", "vue"})
_RECEIVERS = frozenset({"r", "req", "request", "res", "resp", "response", "self", "this"})  # as in res.json
_DEPENDENCIES = ("/site-packages/", "/node_modules/", "/usr/lib/")  # a stack trace passes through these
# What may stand before a path, as in file:///a.c, f(a/b.c), File:a/b.c and $TOP/a.c.
_PREFIX = r"^\w+://(?=/)|^[\w.$<>-]{2,}[(@:](?=[\w.]*/)|^\$\{?\w+\}?(?=/)"
_POSITION = r"(?<=\w\w)(?::|#L?\d|(?<=\.md)#|\(\d).*"  # as in a.py:41, a.py::test, a.py#L4, a.md#top and a.cs(4,2)
_GLUED_PATH = r"[^!-~]*+([!-~][^.]*+(?:\.[!-~]+))[^!-~]*"  # Chinese and Japanese put no space around a path


def named_files(text: str, workspace: Workspace | None = None, *, in_code: bool = False) -> list[str]:
    """The files that a text names, from the project's top. Without a workspace, they stay as they are written."""
    written = []
    for word in dict.fromkeys(re.findall(_WORD, _join_paths(text, workspace))):
        word = _trimmed(word)
        # In code, a word is most often an attribute or an import, unless it has a folder or a line number.
        has_folder = ("/" in word or "\\" in word) and not word.startswith(".")
        if not in_code or ("." in word and (has_folder or ":" in word)):
            written += _paths_in(word, workspace)
    if workspace:
        written = [_named_file(workspace, path) for path in written]
    return list(filter(None, dict.fromkeys(written)))


def without_paths(prose: str, workspace: Workspace, commands: Collection[str]) -> tuple[str, str]:
    """A text without its paths, web addresses, and routes that are not `commands`; and its names from code."""
    identifiers = []

    def take_out(found: re.Match[str]) -> str:
        word = _trimmed(found[0])
        is_route = word.startswith(("/", "$")) and word[1:].lower() not in commands
        if not word.isalpha() and (_is_address(word) or _paths_in(word, workspace)):
            return found[0].replace(word, " ")
        if is_route or "_" in word or "(" in word:
            identifiers.append(word)
        return found[0].replace(word, " ") if is_route else found[0]

    return re.sub(_WORD, take_out, _join_paths(prose, workspace)), " ".join(identifiers)


def given_file(workspace: Workspace, file: str) -> str:
    path = file.replace("\\", "/")
    return _marked_if_folder(workspace, _from_top(workspace, path), path)


def _join_paths(text: str, workspace: Workspace | None) -> str:
    """Make one word of each path that starts with the project's, and of each quoted one with a space that exists."""
    if workspace and (top := workspace.project):  # its own path may hold any mark
        text = text.replace(f"{top}/", _TOP).replace(f"{top}\\", _TOP)
    for quote in "`\"'":
        parts = text.split(quote)
        for place, part in enumerate(parts):
            if " " in part and "." in part[-8:] and _exists(workspace, part.removeprefix(_TOP)):
                parts[place] = part.replace(" ", _SPACE)
        text = quote.join(parts)
    return text


def _trimmed(word: str) -> str:
    """A word without the punctuation and emphasis around it. The brackets of [id]/page.tsx and {a,b}.c stay."""
    if word.isascii() and word.isalnum():
        return word
    word = word.rstrip(".:!?").removeprefix("@").rpartition("](")[2]
    for opener, closer in "()", "[]", "{}", "()":
        is_list = opener == "{" and "," in word
        if word.startswith(opener) and (word.endswith(closer) or closer not in word) and not is_list:
            word = word[1:]
        if word.endswith(closer) and word.count(closer) > word.count(opener):
            word = word[:-1].rstrip(".:!?")
    is_bold = word.startswith("**") and not word.startswith("**/")
    if is_bold or (word[:1] in "*_" and word[:1] == word[-1:] and "__" not in word):
        word = word.strip(word[:1]).rstrip(".:")
    if not word.isascii() and (glued := re.fullmatch(_GLUED_PATH, word)):
        return glued[1]
    return word


def _is_address(word: str) -> bool:
    if "://" in word:
        return ":///" not in word and not word.startswith("file://")
    host, slash, _ = word.partition("/")
    name, _, domain = host.partition(":")[0].rpartition(".")
    return host.startswith(("www.", "localhost:")) or (bool(name) and domain in _DOMAINS and bool(slash or "@" in name))


def _paths_in(word: str, workspace: Workspace | None) -> list[str]:
    """The paths that a trimmed word spells, with forward slashes. Such words as and/or and Node.js spell none."""
    if len(word) > _MAX_LENGTH or not any(mark in word for mark in (".", "/", "\\", "file")) or _is_address(word):
        return []
    path = word.replace("\\\\", "/").replace("\\", "/").replace(_SPACE, " ")
    path = re.sub(_POSITION, "", re.sub(_PREFIX, "", path))
    spellings = expand_braces(path) or [path.partition("{")[0]]  # past the limit, the folder stands for them
    return [spelling for spelling in spellings if _is_path(spelling, workspace)]


def _is_path(path: str, workspace: Workspace | None) -> bool:
    folder, _, name = path.rpartition("/")
    stem, _, ending = name.rpartition(".")
    is_range = ".." in path and "../" not in path and "[..." not in path  # of commits, such as origin/main..HEAD
    if is_range or not path.strip("./*~") or any(part in path for part in _DEPENDENCIES):
        return False
    is_library = ending == "js" and stem.lower() in _LIBRARIES
    has_known_ending = bool(stem) and ending.lower() in _ENDINGS
    if "/" not in path:
        if is_library or stem in _RECEIVERS:
            return False
        if has_known_ending or name.startswith(".env") or stack_of_marker(name) or stack_of_marker(stem):
            return True
        return ("." in name or (name.istitle() and name.endswith("file"))) and _exists(workspace, name)
    if not folder:
        return has_known_ending  # /review is a command
    if stem and ending[:1].isalpha() and ending.isalnum():
        return not (is_library and stem[0].isupper())
    if not name or path.startswith(("/", "./", "../", "~/")) or path[1:3] == ":/" or stack_of_marker(name):
        return True
    is_deep = path.count("/") > 1 or "*" in name
    return _exists(workspace, path.partition("/")[0]) and (is_deep or _exists(workspace, path))


def _named_file(workspace: Workspace, path: str) -> str:
    """The file that a path most likely means. A folder ends in a slash."""
    top = workspace.from_top()
    parts = [part for part in path.split("/") if part not in ("", ".")] or ["."]
    if _TOP in path:
        found = _from_top(top, path.rpartition(_TOP)[2].lstrip("/"))
    elif not is_in_project(path):
        path = os.path.expanduser(path)
        found = _from_top(top, path) if os.path.isabs(path) else path
        if not is_in_project(found):  # a stack trace from another machine ends in a path of this project
            tails = ("/".join(parts[start:]) for start in range(max(0, len(parts) - 8), len(parts) - 1))
            found = next((tail for tail in tails if _exists(top, tail)), found)
    elif parts[0] in ("a", "b") and parts[1:] and not _exists(workspace, parts[0]) and _exists(workspace, parts[1]):
        found = "/".join(parts[1:])  # from a diff
    elif _exists(top, parts[0]) and not os.path.lexists(os.path.join(workspace.start, os.path.dirname(path) or path)):
        found = _from_top(top, path)
    else:
        found = _from_top(workspace, path)
    return _marked_if_folder(workspace, found, path)


def is_in_project(file: str) -> bool:
    return not file.startswith(("/", "~/")) and file[1:3] != ":/"


def _marked_if_folder(workspace: Workspace, found: str, written: str) -> str:
    """Only the project's own paths are looked at: on Windows, a look at //host/share would use the network."""
    is_folder = is_in_project(found) and os.path.isdir(os.path.join(workspace.top, found))
    if found and (is_folder or written.endswith("/")):
        return f"{found.rstrip('/')}/"
    return found


def _from_top(workspace: Workspace, file: str) -> str:
    top = workspace.top
    path = os.path.normpath(os.path.join(workspace.start, file))
    if not is_below(path, top) and workspace.personal and not path.startswith("\\\\"):
        # The project may have been named through a link.
        real = os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))
        if is_below(real, top):
            path = real
    return portable(path, top)


def _exists(workspace: Workspace | None, path: str) -> bool:
    if workspace is None or len(path) > _MAX_LENGTH or path.startswith(("/", "\\")) or ":" in path:
        return False
    bases = {workspace.start, workspace.top}
    return ".." not in re.split(r"[/\\]", path) and any(os.path.lexists(os.path.join(base, path)) for base in bases)
