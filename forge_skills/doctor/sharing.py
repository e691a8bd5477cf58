"""Which of a project's files a teammate's clone will lack."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from forge_skills.doctor.findings import Finding
from forge_skills.files import is_below, is_own, real_path
from forge_skills.install.locked import locked_skills
from forge_skills.places import is_in_dependency
from forge_skills.skills.model import Root
from forge_skills.skills.walk import walk
from forge_skills.tracked import Checkout, links_to

_FILES_SAMPLED = 1000


class Sharing:
    """A path is judged by where it leads, since an ignored link to a committed skill hides no mistake in it."""

    def __init__(self, project: str, asked_for: str | None = None) -> None:
        """Git's ignore rules do not apply if they cover the very path that the user `asked_for`."""
        self.project = project
        self.locked = list(locked_skills(project) or ())
        self._checkout = Checkout(project)
        self._heeds_git = not (asked_for and self._is_uncommitted(asked_for))

    def has(self, path: str) -> bool:
        """Whether a clone has it, at the latest once the locked skills are restored."""
        if not os.path.exists(path):  # a link that leads nowhere
            link = os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))
            return is_own(os.path.dirname(path), self.project) and not (self._is_ignored(link) or self._is_locked(path))
        return is_own(path, self.project) and (self._is_locked(path) or not self._is_ignored(real_path(path)))

    def is_lost_in_clone(self, path: str) -> bool:
        """Whether git ignores it, and neither `forge skill restore` nor a package manager would bring it."""
        return is_own(path, self.project) and not self.has(path) and not self.is_dependency(path)

    def is_dependency(self, path: str) -> bool:
        return is_in_dependency(real_path(path), self.project)

    def broken_links(self, roots: Iterable[Root]) -> Iterator[Finding]:
        """Committed links to what git ignores."""
        files = walk(root._replace(only="all") for root in roots).files
        for link in sorted({link for file in files for link in links_to(file.path)}):
            if is_below(link, self.project) and not self._is_ignored(link) and self.is_lost_in_clone(link):
                message = "a link to what git ignores, so it leads nowhere in a clone"
                yield Finding(link, "warning", message, "Commit what it leads to, or have git ignore the link too.")

    def not_shared(self, paths: Iterable[str]) -> Iterator[Finding]:
        for path in paths:
            if not is_own(path, self.project):
                message = f"it links outside the project, to {real_path(path)}"
                fix = "Copy it into the project if teammates should have it."
                yield Finding(path, "note", message, fix, "links lead out of the project", is_mistake=False)
            elif self.is_lost_in_clone(path):
                message = "git ignores it, so teammates do not get it, and Gemini CLI refuses to read it"
                fix = "If it is for the team, take it out of the ignore rules."
                yield Finding(path, "note", message, fix, is_mistake=False)

    def _is_ignored(self, path: str) -> bool:
        return self._heeds_git and self._is_uncommitted(path)

    def _is_uncommitted(self, path: str) -> bool:
        if path == self.project:
            return False
        if os.path.islink(path) or not os.path.isdir(path):
            return not self._checkout.would_commit(path)
        # Git answers for files alone. An empty folder may be an unpopulated submodule.
        files = [str(file) for file in islice(Path(path).rglob("*"), _FILES_SAMPLED)]
        return bool(files) and not any(map(self._checkout.would_commit, files))

    def _is_locked(self, path: str) -> bool:
        real = real_path(path)
        return any(is_below(real, folder) or is_below(folder, real) for folder in self.locked)
