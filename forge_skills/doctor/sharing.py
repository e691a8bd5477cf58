"""Which of a project's files a teammate's clone will lack, by the catalog's account of the checkout."""

import os
from collections.abc import Iterable, Iterator
from itertools import islice

from forge_skills.agents.table import HOSTS
from forge_skills.doctor import Finding
from forge_skills.doctor.header import titles
from forge_skills.files import is_below, real_path
from forge_skills.memo import Memo
from forge_skills.places import is_in_dependency
from forge_skills.skills.checkout import Checkout
from forge_skills.skills.model import Root, Skill
from forge_skills.skills.walk import Walker

_FILES_SAMPLED = 100


class Sharing:
    """A path is judged by where it leads, since an ignored link to a committed skill hides no mistake in it."""

    def __init__(self, project: str, asked_for: str | None = None) -> None:
        """Git's ignore rules do not apply if they cover the very path that the user `asked_for`."""
        self.project = project
        self._checkout = Checkout(project, Memo())
        self._heeds_git = not (asked_for and self._is_uncommitted(asked_for))

    def shares(self, skill: Skill) -> bool:
        return skill.in_repository and not self.is_personal(skill.file)

    def is_personal(self, path: str) -> bool:
        return self.leads_out(path) or self.is_ignored(path)

    def leads_out(self, path: str) -> bool:
        return os.path.exists(path) and not self._checkout.holds(real_path(path))

    def is_ignored(self, path: str) -> bool:
        if not self._heeds_git:
            return False
        if os.path.exists(path):
            return self._is_uncommitted(real_path(path))
        # A link that leads nowhere may be ignored itself, or lead to a locked skill that is not yet restored.
        folder, name = os.path.split(path)
        return self._is_uncommitted(os.path.join(real_path(folder), name)) or self._is_locked(path)

    def is_lost_in_clone(self, path: str) -> bool:
        """Whether git ignores it, and neither `forge skill restore` nor a package manager would bring it."""
        return self.is_ignored(path) and not self._is_locked(path) and not self.is_dependencys(path)

    def is_dependencys(self, path: str) -> bool:
        return is_in_dependency(real_path(path), self.project)

    def _is_uncommitted(self, real: str) -> bool:
        checkout = self._checkout
        if real == self.project or not checkout.holds(real):
            return False
        if not os.path.isdir(real):
            return not checkout.would_commit(real)
        if checkout.commits_files_in(real):
            return False
        # Within a submodule, git answers for files alone. An empty folder may be an unpopulated submodule.
        files = (os.path.join(folder, name) for folder, _, names in os.walk(real) for name in names)
        sample = list(islice(files, _FILES_SAMPLED))
        return bool(sample) and not any(map(checkout.would_commit, sample))

    def _is_locked(self, path: str) -> bool:
        real = real_path(path)
        return any(is_below(real, folder) or is_below(folder, real) for folder in self._checkout.locked or ())

    def broken_links(self, roots: Iterable[Root]) -> Iterator[Finding]:
        """Committed links to what git ignores, unless a lock file or a package manager brings it."""
        walker = Walker(Memo(), [], self._checkout)
        paths = [found.path for root in roots for found in walker.walk(root._replace(only="all"))]
        route = self._checkout.links.route
        for link in sorted({link for path in paths for link in route(path).links}):
            is_committed = self._checkout.holds(link) and self._checkout.would_commit(link)
            if is_committed and self.is_lost_in_clone(link):
                message = "a link to what git ignores, so it leads nowhere in a clone"
                yield Finding(link, "warning", message, "Commit what it leads to, or have git ignore the link too.")

    def not_shared(self, paths: Iterable[str], *, team: bool) -> Iterator[Finding]:
        effect = "teammates do not get it" if team else "teammates' registries will differ"
        hosts = titles(host for host in HOSTS if not host.reads_ignored_files)
        for path in paths:
            if self.leads_out(path):
                message = f"it links outside the project, to {real_path(path)}"
                fix = "Copy it into the project if teammates should have it."
                yield Finding(path, "note", message, fix, cause="links lead out of the project", is_mistake=False)
            elif self.is_ignored(path) and not self.is_dependencys(path):
                message = f"git ignores it, so {effect}, and {hosts} refuses to read it"
                fix = "Take it out of the ignore rules, or move it to a global root."
                yield Finding(path, "note" if team else "warning", message, fix, is_mistake=False)
