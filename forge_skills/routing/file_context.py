"""What the files that a task is about say: the globs that they match, and their languages."""

import os
import re

from forge_skills.core.files import is_below
from forge_skills.core.places import portable
from forge_skills.core.text import from_system
from forge_skills.core.workspace import Workspace

_LANGUAGES = {
    "bash shell": "sh bash zsh",
    "c": "c h",
    "c# .net": "cs csproj sln",
    "c++": "cpp cc cxx hpp",
    "css": "css scss less",
    "dart flutter": "dart",
    "docker": "dockerfile",
    "elixir": "ex exs",
    "excel xlsx spreadsheet": "xlsx xls xlsm",
    "golang": "go go.mod",
    "html": "html htm",
    "javascript": "js mjs cjs",
    "javascript react": "jsx",
    "jupyter notebook": "ipynb",
    "kotlin": "kt kts",
    "latex": "tex",
    "markdown": "md mdx",
    "powerpoint pptx": "pptx",
    "powershell": "ps1",
    "protobuf": "proto",
    "python": "py pyi pyproject.toml",
    "ruby": "rb gemfile",
    "rust": "rs cargo.toml",
    "terraform": "tf tfvars",
    "typescript": "ts mts",
    "typescript react": "tsx",
}
_BY_ENDING = {ending: language for language, endings in _LANGUAGES.items() for ending in endings.split()}
_MAX_ALTERNATIVES = 256
_MAX_GLOB = 1024  # fnmatch takes quadratic time on some patterns


def language_of(file: str) -> str:
    """Words for a file's language. An extension that is not listed, such as pdf or swift, speaks for itself."""
    name = os.path.basename(file).lower()
    extension = os.path.splitext(name)[1][1:]
    return _BY_ENDING.get(name) or _BY_ENDING.get(extension, extension)


def project_path(workspace: Workspace, file: str) -> str:
    """A file as globs see it: from the project's root, with forward slashes."""
    folder, name = os.path.split(os.path.join(workspace.start, file))
    base = workspace.project or workspace.start
    path = os.path.normpath(os.path.join(folder, name))
    if not is_below(path, base):  # the project may have been named through a link
        path = os.path.join(os.path.realpath(folder), name)
    return from_system(portable(path, base))


def matches_glob(path: str, glob: str) -> bool:
    """Match as in .gitignore, with {a,b} too: `**` spans folders, and a glob without a slash matches at any depth."""
    from fnmatch import fnmatchcase

    if len(glob) > _MAX_GLOB:
        return False
    parts = path.split("/")
    for alternative in _alternatives(glob):
        segments = alternative.removeprefix("./").strip("/").split("/")
        reached = {0} if "/" in alternative.rstrip("/") else set(range(len(parts)))
        for segment in segments:
            if segment == "**":
                reached = set(range(min(reached, default=len(parts) + 1), len(parts) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(parts) and fnmatchcase(parts[at], segment)}
        # A plain folder covers what is in it, but src/* stops at src's own files.
        if len(parts) in reached or (reached and "*" not in segments[-1]):
            return True
    return False


def _alternatives(glob: str) -> list[str]:
    waiting, done = [glob], list[str]()
    for _ in range(_MAX_ALTERNATIVES):
        if not waiting:
            break
        text = waiting.pop()
        if braces := re.search(r"\{([^{}]*)\}", text):
            waiting += [text[: braces.start()] + choice + text[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(text)
    return done
