"""The one walker: it finds the files under some roots that may be skills, and says what it passed over."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .. import store
from ..agents.plugins import plugin_of
from ..agents.table import PLUGIN_FOLDER, POLICY_FILE, POLICY_FOLDER
from ..files import is_below, is_own, is_skill_md, real_path, reason
from ..places import DEPENDENCY_FOLDERS, find_project, is_in_dependency
from ..tracked import Checkout
from ..watchdog import TimeLimit
from .model import Problem, Root

FOREIGN_LINK = "a link that came with the project leads out of it, to something that is not a SKILL.md with a header"
FOREIGN_FIX = "Copy it into the project. A link of your own is followed in a git repository that does not track it."
RESOURCE_FOLDERS = frozenset({"assets", "examples", "references", "scripts", "templates", "tests", "evals"})
NOT_SKILLS = frozenset({"agents", "commands", "output-styles"})  # their files have a name and a description too
_MAX_FOREIGN_FOLDERS = 5000  # that a clone's links lead to


class Found(NamedTuple):
    path: str
    root: Root
    is_entry: bool  # its folder's entry point; any other file is a skill only if it declares itself one
    is_foreign: bool  # a clone's link leads to it from outside, so it is a skill only if it has a header
    plugin: str | None  # the plugin that lies in the root and holds it
    policy: str | None  # where Codex would keep its invocation policy, if that folder exists


class _Place(NamedTuple):
    path: str
    real: str
    depth: int = 0
    enclosing: str = ""  # the name of the entry point above it
    plugin: str | None = None
    is_foreign: bool = False
    is_loop: bool = False  # a link to a folder above, so its subfolders are not walked


def entry_point(folder_name: str, files: Sequence[str]) -> str | None:
    for wanted in "skill.md", f"{folder_name.lower()}.md", "index.md":
        for file in sorted(files):
            if file.lower() == wanted:
                return file
    return None


def walk(roots: Iterable[Root]) -> "Walk":
    return Walk().through(roots)


class Walk:
    """No file is found twice, by whatever links it is reached."""

    def __init__(self, suffix: str = ".md", within: "Walk | None" = None) -> None:
        self.files: list[Found] = []  # in each root, shallow before deep and real folders before links
        self.markdown: dict[str, list[str]] = {}  # by folder, the names of the files that may be read
        self.passed_over: dict[str, str] = {}  # the reason, by folder
        self.foreign: list[str] = []  # where a clone's links lead out of the project
        self.problems: list[Problem] = []
        self.stamps: store.Stamps = within.stamps if within else {}
        self.checkouts: dict[str, Checkout] = within.checkouts if within else {}
        self._suffix = suffix
        self._depth_left: dict[object, int] = {}
        self._seen: set[object] = set()
        self._foreign_folders = 0

    def through(self, roots: Iterable[Root]) -> "Walk":
        with TimeLimit("Searching for skills") as limit:
            for root in roots:
                limit.work = f"Searching {root.path}"
                queue = deque([self._linked(_Place(root.path, root.path), root)])
                while queue:
                    place = queue.popleft()
                    if place and self._is_new(place, root):
                        queue += self._visit(place, root)
                    limit.check(items=len(self.files))
        return self

    def checkout(self, project: str | None) -> Checkout:
        assert project  # only a project's roots are judged
        return self.checkouts.setdefault(project, Checkout(project))

    def _linked(self, place: _Place, root: Root) -> _Place | None:
        """Judge a folder that links may lead to. None if the root is not for it."""
        if self._exists(place.path):
            place = place._replace(real=real_path(place.path))
        if root.checkout is None or place.real == place.path:
            return place
        checkout = self.checkout(root.checkout)
        if root.only == "committed" and not checkout.shares_links(place.path):
            return None
        is_foreign = checkout.is_foreign(place.path)
        if is_foreign and not place.is_foreign:
            self.foreign.append(place.path)
        return place._replace(is_foreign=is_foreign)

    def _is_new(self, place: _Place, root: Root) -> bool:
        self.stamps[place.path] = store.stamp(place.path)
        # Less is taken from a folder that a clone links to, so the user's own way to it must still be walked.
        identity = place.real, place.is_foreign, root.only
        if self._depth_left.get(identity, -1) >= root.max_depth - place.depth:
            return False
        self._depth_left[identity] = root.max_depth - place.depth
        self._foreign_folders += place.is_foreign
        if place.is_foreign and self._foreign_folders == _MAX_FOREIGN_FOLDERS + 1:
            message = f"links that came with the project lead to over {_MAX_FOREIGN_FOLDERS:,} folders outside it"
            self._skip(root.path, message, "Point them at folders of skills, or remove them.")
        return not place.is_foreign or self._foreign_folders <= _MAX_FOREIGN_FOLDERS

    def _visit(self, place: _Place, root: Root) -> list[_Place | None]:
        files, folders, links = self._list(place, root)
        name = os.path.basename(place.path)
        entry = entry_point(name, files) or ""
        # A stray SKILL.md directly in a folder of skills must not turn its neighbours into its resources.
        encloses = place.depth > 0 or (is_skill_md(entry) and name != "skills")
        starts_skill = bool(entry) and encloses and not is_skill_md(place.enclosing)
        enclosing = entry if starts_skill else place.enclosing
        policy = os.path.join(place.path, POLICY_FOLDER, POLICY_FILE) if POLICY_FOLDER in folders else None

        self.markdown[place.path] = []
        for file in sorted(files, key=lambda file: file != entry):
            path = place.path + os.sep + file
            if root.only == "ignored" and not self.checkout(root.checkout).is_ignored(path):
                continue
            leads_out = file in links and root.checkout is not None and self.checkout(root.checkout).is_foreign(path)
            if leads_out:
                self.foreign.append(path)
            elif not place.is_foreign:
                self.markdown[place.path].append(file)
            if file == entry or (may_be_skill(file) and not is_skill_md(enclosing)):
                is_entry = file == entry and (starts_skill or is_skill_md(file))
                found = Found(path, root, is_entry, leads_out or place.is_foreign, place.plugin, policy)
                self._take(found, real_path(path) if file in links else place.real + os.sep + file, leads_out)

        if place.is_loop or not folders:
            return []
        place = place._replace(enclosing=enclosing)
        if place.depth == 1 and PLUGIN_FOLDER in folders and not (root.plugin or place.is_foreign):
            manifest = os.path.join(place.path, PLUGIN_FOLDER, "plugin.json")
            is_for_root = root.only != "committed" or self.checkout(root.checkout).is_shared(manifest)
            if self._exists(manifest) and is_for_root:
                place = place._replace(plugin=plugin_of(place.path))
        return [self._subfolder(place, folder, root, is_link=folder in links) for folder in folders]

    def _take(self, found: Found, real: str, leads_out: bool) -> None:
        if found.is_foreign and not (found.is_entry and is_skill_md(found.path) and is_skill_md(real)):
            above = os.path.dirname(os.path.dirname(found.path))
            # The names of the files that lie further out are private too.
            if (found.is_entry or leads_out) and is_own(above, found.root.checkout or ""):
                self._skip(found.path, FOREIGN_LINK, FOREIGN_FIX)
        # A file that was no skill where it lies may still be one where a SKILL.md links to it.
        elif (real, found.is_entry, found.is_foreign) not in self._seen:
            self._seen.add((real, found.is_entry, found.is_foreign))
            self.files.append(found)

    def _subfolder(self, above: _Place, name: str, root: Root, *, is_link: bool) -> _Place | None:
        path = above.path + os.sep + name
        if why := self._why_passed_over(above, name, root):
            self.passed_over[path] = why
            return None
        place = above._replace(path=path, real=above.real + os.sep + name, depth=above.depth + 1)
        if not is_link:
            return place
        linked = self._linked(place, root)
        if linked and is_below(above.real, linked.real):
            # A link to a folder above is a loop, but a repository that is one skill installs itself that way.
            return linked._replace(is_loop=True) if self._exists(os.path.join(path, "SKILL.md")) else None
        return linked

    def _why_passed_over(self, above: _Place, name: str, root: Root) -> str:
        if name.startswith("."):
            return "hidden"
        if above.enclosing and name.lower() in RESOURCE_FOLDERS:
            return "resources"
        is_skill_named_venv = name == "venv" and self._exists(os.path.join(above.path, name, "SKILL.md"))
        if name.lower() in DEPENDENCY_FOLDERS and not is_skill_named_venv:
            return "dependencies"
        return "deep" if above.depth >= root.max_depth else ""

    def _list(self, place: _Place, root: Root) -> tuple[list[str], list[str], set[str]]:
        """A folder's files, its subfolders, and which of those are links. Each list is sorted, links last."""
        files, folders, links = [], [], set()
        for entry in self._entries(place.path):
            if entry.is_symlink():
                links.add(entry.name)
            elif entry.is_dir():
                folders.append(entry.name)
            elif entry.name.lower().endswith(self._suffix):
                files.append(entry.name)
        for name in sorted(links):
            path = place.path + os.sep + name
            if not self._exists(path):
                is_in_skill = place.enclosing or any(map(is_skill_md, files))
                may_matter = is_skill_md(name) or not (is_in_skill or name.startswith("."))
                if may_matter and root.only != "ignored" and not place.is_foreign:
                    self._report_dead_link(path, root)
            elif os.path.isdir(path):
                folders.append(name)
            elif name.lower().endswith(self._suffix):
                files.append(name)
        if root.only == "committed":  # here, since an ignored SKILL.md must not change what its neighbours are
            checkout = self.checkout(root.checkout)
            is_plain = place.real == place.path and not links
            files = [file for file in files if checkout.is_shared(place.path + os.sep + file, is_plain=is_plain)]
        return files, folders, links

    def _entries(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            return sorted(os.scandir(folder), key=lambda entry: entry.name)
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            self.stamps[folder] = store.UNTRUSTED  # the cause may pass without the stamp changing
            self._skip(folder, f"cannot be listed: {reason(error)}", "Check the folder's links and permissions.")
            return []

    def _report_dead_link(self, link: str, root: Root) -> None:
        if root.only == "committed" and not self.checkout(root.checkout).shares_links(link):
            return
        project = root.checkout or find_project(root.path)
        if project and is_in_dependency(real_path(link), project):
            message = "a link into a dependency that is not installed"
            self.problems.append(Problem(link, "note", message, "Install the dependencies."))
        else:
            self._skip(link, "a link that leads nowhere", "Point the link at a skill, or remove it.")

    def _exists(self, path: str) -> bool:
        """It also stamps the path, so that the next run notices a change."""
        self.stamps[path] = store.stamp(path)
        return self.stamps[path] is not None

    def _skip(self, path: str, message: str, fix: str) -> None:
        self.problems.append(Problem(path, "skipped", message, fix))


def may_be_skill(name: str) -> bool:
    return not name.startswith((".", "README")) and name.lower().partition(".")[0] != "readme"
