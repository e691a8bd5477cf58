"""Walking a root for the files that may be skills."""

import os
import stat
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from forge_skills.agents.table import POLICY_FOLDER
from forge_skills.files import TOO_MANY_LINKS, is_below, is_skill_md, real_path, reason
from forge_skills.memo import Memo, Stamp
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, is_in_dependency
from forge_skills.skills.checkout import Checkout
from forge_skills.skills.model import Problem, Root

FOREIGN_LINK = "a link that git tracks leads out of the project, to something that is not a SKILL.md with a header"
FOREIGN_FIX = "Copy it into the project. If the link is your own, take it out of git with `git rm --cached`."
_PLUGIN_FOLDER = ".claude-plugin"
_MAX_FOREIGN_FOLDERS = 5000  # that a clone's links lead to
RESOURCE_FOLDERS = frozenset({"assets", "examples", "references", "scripts", "templates", "tests", "evals"})
NOT_SKILLS = frozenset({"agents", "commands", "output-styles"})  # their files have a name and a description too
MAX_FOLDERS = 100_000  # in one root: a link to somewhere vast must not stall a session's start


class Contents(NamedTuple):
    """The names in a folder, each kind sorted."""

    files: tuple[str, ...]  # Markdown only
    folders: tuple[str, ...]
    links: tuple[str, ...]


class Found(NamedTuple):
    path: str
    is_entry: bool  # its folder's entry point; any other file is a skill only if it declares itself one
    is_link: bool
    has_policy: bool  # beside it is the folder where Codex keeps a skill's invocation policy
    is_foreign: bool = False  # a clone's link leads to it from outside, so it is a skill only if it has a header
    plugin: str | None = None  # the plugin that lies in the root and holds it


class _Place(NamedTuple):
    path: str
    depth: int
    in_skill: bool  # below any entry point
    in_skill_md: bool  # below a SKILL.md
    is_above: bool = False  # a link to a folder that holds the link, so its subfolders are not walked
    is_foreign: bool = False
    is_linked: bool = False  # some link leads here
    plugin: str | None = None


def list_folder(path: str) -> Contents:
    files, folders, links = [], [], []
    with os.scandir(path) as entries:
        for entry in entries:
            if entry.is_symlink():
                links.append(entry.name)
            elif entry.is_dir():
                folders.append(entry.name)
            elif entry.name[-3:].lower() == ".md":
                files.append(entry.name)
    return Contents(tuple(sorted(files)), tuple(sorted(folders)), tuple(sorted(links)))


def entry_point(folder_name: str, files: tuple[str, ...]) -> str | None:
    """SKILL.md, else the file named after the folder, else index.md, in any letter case."""
    if "SKILL.md" in files:
        return "SKILL.md"
    by_lower_case = {name.lower(): name for name in reversed(files)}
    wanted = ("skill.md", f"{folder_name.lower()}.md", "index.md")
    return next((by_lower_case[name] for name in wanted if name in by_lower_case), None)


def leads_to_markdown(path: str) -> bool:
    return not os.path.islink(path) or real_path(path).lower().endswith((".md", ".markdown", ".mdx"))


class Walker:
    """Walks one root after another, and never yields a file twice, by whatever links it is reached."""

    def __init__(self, memo: Memo, problems: list[Problem], checkout: Checkout | None = None) -> None:
        self._memo, self._problems = memo, problems
        self._checkouts = {checkout.folder: checkout} if checkout else {}
        self._links = memo.links
        self._depth_left: dict[object, int] = {}
        self._files: set[object] = set()
        self._foreign_folders = 0
        self.passed_over: dict[str, str] = {}  # the reason, by folder

    def checkout(self, folder: str) -> Checkout:
        if folder not in self._checkouts:
            self._checkouts[folder] = Checkout(folder, self._memo)
        return self._checkouts[folder]

    def walk(self, root: Root) -> Iterator[Found]:
        """Yield shallow files before deep ones, and real folders before links, in name order."""
        is_linked = bool(root.checkout and self._memo.stamp(root.path) and self._memo.real_path(root.path) != root.path)
        queue = deque([_Place(root.path, depth=0, in_skill=False, in_skill_md=False, is_linked=is_linked)])
        for _ in range(MAX_FOLDERS):
            if not queue:
                return
            place = queue.popleft()
            if place.is_linked and root.checkout:
                if root.only == "committed" and not self.checkout(root.checkout).shares_links(place.path):
                    continue
                place = place._replace(is_foreign=self.checkout(root.checkout).is_foreign(place.path))
            if self._enter(place, root):
                try:
                    yield from self._visit(place, root, queue)
                except OSError as error:
                    self._skip(place.path, f"cannot be listed: {reason(error)}", "Check the folder's permissions.")
        self._skip(root.path, f"has over {MAX_FOLDERS:,} folders", "Move out what is not a skill, or lower max-depth.")

    def may_read(self, path: str, root: Root) -> bool:
        """Whether a file that is no entry point may be loaded as a member of its folder."""
        if root.checkout is None:
            return True
        checkout = self.checkout(root.checkout)
        return bool(self._memo.stamp(path)) and checkout.selects(path, root.only) and not checkout.is_foreign(path)

    def _enter(self, place: _Place, root: Root) -> bool:
        stamp = self._memo.stamp(place.path)
        if stamp is None:
            self._explain_absence(place.path)
        if stamp is None or not stat.S_ISDIR(stamp.mode):
            return False
        # Less is taken from a folder that a clone links to, so the user's own way to it must still be walked.
        identity = _identity(place.path, stamp), place.is_foreign, root.only
        depth_left = root.max_depth - place.depth
        if self._depth_left.get(identity, -1) >= depth_left:
            return False
        self._depth_left[identity] = depth_left
        if place.is_foreign:
            self._foreign_folders += 1
            if self._foreign_folders == _MAX_FOREIGN_FOLDERS + 1:
                message = f"links that git tracks lead to over {_MAX_FOREIGN_FOLDERS:,} folders outside the project"
                self._skip(root.path, message, "Point them at folders of skills, or remove them.")
            return self._foreign_folders <= _MAX_FOREIGN_FOLDERS
        return True

    def _explain_absence(self, path: str) -> None:
        fix = "Check the path's links and permissions."
        if self._memo.leads_nowhere(path):
            self._skip(path, f"cannot be reached: {TOO_MANY_LINKS}", fix)
            return
        try:
            os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as error:
            self._memo.distrust(path)
            self._skip(path, f"cannot be reached: {reason(error)}", fix)

    def _visit(self, place: _Place, root: Root, queue: deque[_Place]) -> Iterator[Found]:
        contents = self._memo.read(place.path, list_folder, Contents)
        if contents.links:
            contents = self._with_links(place, root, contents)
        files, folders, linked = contents.files, contents.folders, frozenset(contents.links)
        if root.only == "committed":  # first, since an ignored SKILL.md must not change what its neighbours are
            files = tuple(file for file in files if self.may_read(place.path + os.sep + file, root))
        name = os.path.basename(place.path)
        entry = entry_point(name, files)
        has_skill_md = entry is not None and is_skill_md(entry)
        # A stray SKILL.md directly in a folder of skills must not turn its neighbours into its resources.
        encloses = place.depth > 0 or (has_skill_md and name != "skills")
        in_skill = place.in_skill or (encloses and entry is not None)
        in_skill_md = place.in_skill_md or (encloses and has_skill_md)

        others = () if in_skill_md else [file for file in files if file != entry and _may_be_skill(file)]
        for file in (entry, *others) if entry else others:
            path = place.path + os.sep + file
            is_entry = file == entry and (has_skill_md or (encloses and not place.in_skill_md))
            has_policy = file == entry and POLICY_FOLDER in folders
            found: Found | None = Found(path, is_entry, file in linked, has_policy, plugin=place.plugin)
            if found and root.checkout and (place.is_linked or file in linked or root.only == "ignored"):
                found = self._vetted(found, root, self.checkout(root.checkout))
            if found:
                # A file that was no skill where it lies may still be one where a SKILL.md links to it.
                identity = _identity(path, self._memo.stamp(path)), is_entry, found.is_foreign
                if identity not in self._files:
                    self._files.add(identity)
                    yield found

        plugin = place.plugin
        if place.depth == 1 and _PLUGIN_FOLDER in folders and not (root.plugin or place.is_foreign):
            plugin = self._plugin_of(place.path, root)
        for folder in () if place.is_above else folders:
            path = place.path + os.sep + folder
            if why := self._why_passed_over(path, folder, in_skill, is_deep=place.depth >= root.max_depth):
                if not place.is_foreign and root.only != "ignored":
                    self.passed_over[path] = why
                continue
            is_above = folder in linked and is_below(self._links.route(place.path).real, self._links.route(path).real)
            # A link to a folder above is a loop, but a repository that is one skill installs itself that way.
            if not is_above or self._memo.stamp(os.path.join(path, "SKILL.md")):
                is_linked = place.is_linked or folder in linked
                queue.append(_Place(path, place.depth + 1, in_skill, in_skill_md, is_above, False, is_linked, plugin))

    def _vetted(self, found: Found, root: Root, checkout: Checkout) -> Found | None:
        """None for a file that the root is not for, or that a clone has no right to bring in."""
        if root.only == "committed":
            self._memo.real_path(found.path)  # so that a folder on the way is noticed when it is moved out
        if not checkout.selects(found.path, root.only):
            return None
        if not checkout.is_foreign(found.path):
            return found
        if found.is_entry and is_skill_md(found.path) and is_skill_md(checkout.links.route(found.path).real):
            return found._replace(is_foreign=True)
        # The names of the files that lie further out are private too.
        folder = os.path.dirname(found.path)
        if (found.is_entry or found.is_link) and checkout.holds(checkout.links.route(os.path.dirname(folder)).real):
            self._skip(found.path, FOREIGN_LINK, FOREIGN_FIX)
        return None

    def _plugin_of(self, folder: str, root: Root) -> str | None:
        from forge_skills.agents.plugins import plugin_of

        manifest = os.path.join(folder, _PLUGIN_FOLDER, "plugin.json")
        if root.only == "committed" and not self.may_read(manifest, root):
            return None
        return plugin_of(folder, self._memo)

    def _why_passed_over(self, path: str, name: str, in_skill: bool, *, is_deep: bool) -> str:
        if name.startswith("."):
            return "hidden"
        if in_skill and name.lower() in RESOURCE_FOLDERS:
            return "resources"
        if name.lower() in DEPENDENCY_FOLDERS and not self._is_skill_named_venv(path, name):
            return "dependencies"
        return "deep" if is_deep else ""

    def _is_skill_named_venv(self, path: str, folder: str) -> bool:
        return folder == "venv" and self._memo.stamp(os.path.join(path, "SKILL.md")) is not None

    def _with_links(self, place: _Place, root: Root, contents: Contents) -> Contents:
        """Add each link to the files or to the folders, by what it leads to."""
        linked_files, linked_folders = [], []
        holds_skill = place.in_skill or any(map(is_skill_md, contents.files))
        for name in contents.links:
            path = place.path + os.sep + name
            stamp = self._memo.stamp(path)
            if stamp is None:
                may_be_skill = is_skill_md(name) or not (holds_skill or name.startswith("."))
                if may_be_skill and self._is_ours_to_mend(path, place, root):
                    self._problems.append(self._dead_link(path, root))
            elif not stat.S_ISDIR(stamp.mode):
                if name[-3:].lower() == ".md":
                    linked_files.append(name)
            else:
                linked_folders.append(name)
        return Contents((*contents.files, *linked_files), (*contents.folders, *linked_folders), contents.links)

    def _dead_link(self, link: str, root: Root) -> Problem:
        project = root.checkout or find_project(root.path)
        if project and is_in_dependency(self._links.route(link).real, project):
            return Problem(link, "note", "a link into a dependency that is not installed", "Install the dependencies.")
        return Problem(link, "skipped", "a link that leads nowhere", "Point the link at a skill, or remove it.")

    def _is_ours_to_mend(self, link: str, place: _Place, root: Root) -> bool:
        if root.only == "committed" and root.checkout:
            checkout = self.checkout(root.checkout)
            if self._memo.leads_nowhere(link):  # a loop is the same in every clone
                return checkout.would_commit(os.path.join(self._links.route(place.path).real, os.path.basename(link)))
            return checkout.shares_links(link)
        return root.only == "all" and not place.is_foreign

    def _skip(self, path: str, message: str, fix: str) -> None:
        self._problems.append(Problem(path, "skipped", message, fix))


def _may_be_skill(name: str) -> bool:
    return not name.startswith((".", "README")) and name.lower().partition(".")[0] != "readme"


def _identity(path: str, stamp: Stamp | None) -> object:
    # Some network and FAT drives have no inode numbers.
    return (stamp.device, stamp.inode) if stamp and stamp.inode else real_path(path)
