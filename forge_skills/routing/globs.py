"""Matching files against `paths` globs. The tool hook imports this module, so its imports must stay cheap."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

MAX_LENGTH = 1024
MAX_ALTERNATIVES = 64


class GlobMatcher:
    def __init__(self, paths: Iterable[str], project: str | None = None) -> None:
        self._lowered = {path: path.lower() for path in paths}
        self._ignores_case = project is not None and _ignores_case(project)

    def hits(self, globs: Sequence[str], *, in_header: bool = False) -> dict[str, str]:
        """The paths that the globs cover, each with its glob. As in .gitignore, the last match decides.

        Globs `in_header` are read as Claude Code reads them: in any letter case, and covering all of a matching folder.
        """
        covered: dict[str, str] = {}
        for glob in globs:
            for path in self._matching(glob.removeprefix("!"), in_header):
                if glob.startswith("!"):
                    covered.pop(path, None)
                else:
                    covered[path] = glob
        return covered

    def _matching(self, glob: str, in_header: bool) -> list[str]:
        ignores_case = in_header or self._ignores_case
        found = []
        for alternative in expand_braces(glob[:MAX_LENGTH]):
            # Plain text rules out most paths, which spares compiling the glob.
            text = _longest_plain_text(alternative.lower())
            likely = [path for path, lowered in self._lowered.items() if text in lowered]
            if not likely or glob_fault(glob):
                continue
            parts = _parts(alternative.lower() if ignores_case else alternative, in_header)
            for path in likely:
                if _fits(parts, self._lowered[path] if ignores_case else path):
                    found.append(path)
        return found


def glob_fault(glob: str) -> str | None:
    """What is wrong with a glob, if anything is. A bad glob matches nothing."""
    if len(glob) > MAX_LENGTH:
        return f"is longer than {MAX_LENGTH:,} characters"
    plain = re.sub(r"\\.", "_", glob.removeprefix("!"))
    if not plain.strip():
        return "is empty"
    if plain.rfind("[") > plain.rfind("]") or plain.count("{") != plain.count("}"):
        return "has a bracket that is not closed"
    if "/" not in glob and re.search(r"\\[\w*]", glob):
        return "has backslashes between its folders, where it needs /"
    if plain.startswith("^") or plain.endswith("$"):
        return "looks like a regular expression"
    if ", " in plain and "{" not in plain:
        return "looks like several globs in one string"
    if ".." in plain.split("/"):
        return "leads out of the project"
    if not expand_braces(plain):
        return f"has more than {MAX_ALTERNATIVES} alternatives"
    return None


def expand_braces(text: str) -> list[str]:
    """Each spelling of a text such as `src/{a,b}.c`, or none if there are too many."""
    if "{" not in text:
        return [text]
    spellings: list[str] = []
    waiting = [text]
    while waiting:
        if len(spellings) + len(waiting) > MAX_ALTERNATIVES:
            return []
        text = waiting.pop()
        group = re.search(r"(?<!\\)\{([^{},]*,[^{}]*)\}", text)
        if group is None:
            spellings.append(text)
            continue
        for choice in reversed(group[1].split(",")):
            waiting.append(text[: group.start()] + choice.strip() + text[group.end() :])
    return spellings


def _ignores_case(project: str) -> bool:
    """Whether the project's file system does, as is usual on macOS and Windows."""
    return os.path.lexists(os.path.join(project, ".GIT")) or os.path.lexists(os.path.join(project, ".FORGE"))


def _longest_plain_text(glob: str) -> str:
    before_brackets = glob.removeprefix("./").partition("[")[0].partition("\\")[0]
    pieces = before_brackets.replace("?", "*").split("*")
    return max((piece.strip("/") for piece in pieces), key=len)


def _parts(glob: str, in_header: bool) -> list[str]:
    """One pattern for each name along a path, with ** for any number of names."""
    parts = glob.removeprefix("./").strip("/").split("/")
    anchor = glob.removesuffix("/**") if in_header else glob
    if "/" not in anchor.rstrip("/"):
        parts.insert(0, "**")
    if parts[-1] == "**":
        parts.append("*")
    elif in_header or "*" not in parts[-1]:  # a folder covers what is in it
        parts.append("**")
    return parts


def _fits(parts: list[str], path: str) -> bool:
    names = path.split("/")
    depths = [0]  # how many names the parts so far can have taken
    for part in parts:
        if part == "**":
            depths = list(range(depths[0], len(names) + 1))
        else:
            depths = [depth + 1 for depth in depths if depth < len(names) and _fits_name(part, names[depth])]
        if not depths:
            return False
    return len(names) in depths


def _fits_name(part: str, name: str) -> bool:
    if "[" in part or "\\" in part:
        # Brackets are a set of characters, or else they spell out a name such as [locale].
        as_set = re.sub(r"\\(.)", r"[\1]", part.replace("[^", "[!"))
        return fnmatchcase(name, as_set) or fnmatchcase(name, part.replace("[", "[[]"))
    if "*" in part or "?" in part:
        return fnmatchcase(name, part)
    return name == part
