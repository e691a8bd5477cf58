"""Matching files against `paths` globs. The hook for a file imports this alone, so its imports must stay cheap."""

import re
from collections.abc import Iterable, Sequence

from forge_skills.budget import Budget

MAX_LENGTH = 1024
MAX_GLOBS = 100  # in one list
MAX_WILDCARDS = 6  # each one multiplies the time that a failing match can take
MAX_ALTERNATIVES = 64


class GlobMatcher:
    """Tries lists of globs on some paths from the project's top. A glob that the budget refuses matches none."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._lowered = [path.lower() for path in self._paths]
        self._places: dict[tuple[str, bool], list[int]] = {}
        self.budget = Budget()

    def hits(self, globs: Sequence[str], *, in_header: bool = False) -> dict[str, str]:
        """The paths that the globs select, in order, each with its glob. As in .gitignore, the last match decides.

        Globs `in_header` are read as Claude Code reads them: in any letter case, and covering all of a matching folder.
        """
        deciding: dict[int, str] = {}
        for glob in globs[:MAX_GLOBS] if self._paths else ():
            key = glob.removeprefix("!"), in_header
            if key not in self._places:
                self._places[key] = self._matching(*key)
            if self.budget.allows(5 * len(self._places[key])):
                deciding |= dict.fromkeys(self._places[key], glob)
        return {self._paths[place]: glob for place, glob in sorted(deciding.items()) if not glob.startswith("!")}

    def _matching(self, glob: str, in_header: bool) -> list[int]:
        places = self._likely_places(glob) if self.budget.allows(100 + len(glob)) else []
        if not places or not self.budget.allows_compiling(glob) or glob_fault(glob):
            return []
        paths = self._lowered if in_header else self._paths
        found = []
        for alternative in _alternatives(glob.lower() if in_header else glob):
            if not self.budget.allows_compiling(alternative):
                break
            pattern = _compiled(alternative, in_header)
            stops = re.findall(r"\*+(.)", alternative)
            for place in places:
                if not self.budget.allows(_steps(paths[place], stops)):
                    return []
                if pattern.match(paths[place]):
                    found.append(place)
        return found

    def _likely_places(self, glob: str) -> Sequence[int]:
        """Most globs can be ruled out by their plain text, which spares importing wcmatch and compiling them."""
        places: Sequence[int] = range(len(self._paths))
        for choices in _plain_pieces(glob[:MAX_LENGTH].lower()):
            if not places or not self.budget.allows(len(choices) * (20 + len(places))):
                return []
            places = sorted({place for choice in choices for place in places if choice in self._lowered[place]})
        return places


def glob_fault(glob: str) -> str | None:
    """What is wrong with a glob, if anything is. A bad glob matches nothing."""
    plain = re.sub(r"\\.", "_", glob.removeprefix("!"))
    if not plain.strip():
        return "is empty"
    if len(plain) > MAX_LENGTH:
        return f"is longer than {MAX_LENGTH:,} characters"
    if plain.rfind("[") > plain.rfind("]") or plain.count("{") != plain.count("}"):
        return "has a bracket that is not closed"
    if re.search(r"\\[\w*]", glob) and "/" not in glob:
        return "has backslashes between its folders, where it needs /"
    if plain.startswith("^") or plain.endswith("$"):
        return "looks like a regular expression"
    if ", " in plain and "{" not in plain:
        return "looks like several globs in one string"
    if ".." in plain.split("/"):
        return "leads out of the project"
    alternatives = _alternatives(plain)
    if not alternatives:
        return f"has more than {MAX_ALTERNATIVES} alternatives"
    if any(len(re.findall(r"\*+", alternative)) > MAX_WILDCARDS for alternative in alternatives):
        return f"has more than {MAX_WILDCARDS} wildcards"
    return None


def _plain_pieces(glob: str) -> list[list[str]]:
    """Lists of texts, longest first. A matching path holds one text of each list."""
    known = re.split(r"[\[\\]|\{(?![\w,.-]*\})|\{\w*\.\.", glob.removeprefix("./"), maxsplit=1)[0]
    pieces = re.split(r"[*?{}/]", known)
    return [piece.split(",") for piece in sorted(pieces, key=len, reverse=True) if piece]


def _steps(path: str, stops: Sequence[str]) -> int:
    """The most that a match can cost. Each wildcard may end wherever the path has the character that follows it."""
    ways = 1
    for stop in stops:
        ways *= len(path) if stop in "?[\\" else max(1, path.count(stop))
    return 30 + ways * len(path) // 16


def _alternatives(glob: str) -> list[str]:
    """Empty if there are too many."""
    if "{" not in glob:
        return [glob]
    import bracex

    try:
        return bracex.expand(glob, keep_escapes=True, limit=MAX_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        return []


def _compiled(glob: str, in_header: bool) -> re.Pattern[str]:
    from wcmatch import glob as wcmatch

    pattern = glob.removeprefix("./").strip("/")
    if "/" not in (glob.removesuffix("/**") if in_header else glob).rstrip("/"):
        pattern = f"**/{pattern}"
    patterns = [pattern]
    if in_header or "*" not in pattern.rpartition("/")[2]:  # a folder covers what is in it
        patterns.append(f"{pattern}/**")
    expressions, _ = wcmatch.translate(patterns, flags=wcmatch.GLOBSTAR | wcmatch.DOTGLOB | wcmatch.FORCEUNIX)
    return re.compile("|".join(expressions))
