"""The bound on the work that a clone can cause.

Work is counted in steps, never timed, so the same input is cut at the same place on any machine and in any thread.
"""

import re
from collections.abc import Iterable

MAX_STEPS = 20_000_000  # about a second's work


class Budget:
    """The steps that one job may take, such as one scan or the rules for one task."""

    def __init__(self) -> None:
        self._left = MAX_STEPS
        self.has_refused = False

    def allows(self, steps: int) -> bool:
        """Pay for a piece of work before doing it. None gets over half of what is left, so cheap ones outlast it."""
        if steps > self._left // 2:
            self.has_refused = True
            return False
        self._left -= steps
        return True

    def allows_compiling(self, pattern: str) -> bool:
        """Pay for turning a glob into a regular expression. A range in brackets is compiled a character at a time."""
        ranges = re.findall(r"(?s)(?=(.)-(.))", pattern) if "[" in pattern else ()
        width = sum(abs(ord(last) - ord(first)) for first, last in ranges)
        return self.allows(1000 + 200 * len(pattern) + 4 * width)

    def allows_search(self, pattern: str, texts: int, characters: int) -> bool:
        """Pay for trying a pattern on some texts, which have that many characters in all.

        The search must take no more than the pattern's length times the text's.
        """
        return self.allows(5 * texts + characters * (8 + len(pattern)) // 64)


class NameMatcher:
    """Tries shell patterns on some names, within one budget. Try first the patterns that matter most."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)
        self._characters = sum(map(len, self._names))
        self.budget = Budget()

    def matching(self, pattern: str) -> list[str]:
        """The names that match. A pattern that the budget refuses matches none, and a plain name is never refused."""
        if not is_glob(pattern):
            return [pattern] if pattern in self._names else []
        from fnmatch import translate

        budget = self.budget
        if budget.allows_search(pattern, len(self._names), self._characters) and budget.allows_compiling(pattern):
            return list(filter(re.compile(translate(pattern)).match, self._names))
        return []


def is_glob(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text
