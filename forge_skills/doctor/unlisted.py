"""The skills that forge does not list, each with the reason, and with the setting that would list it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import tomlkit

from forge_skills.agents.roots import lost_plugins
from forge_skills.budget import Budget
from forge_skills.discover.profile import dependency_names
from forge_skills.doctor import Finding
from forge_skills.files import holds, is_below, is_skill_md, list_names, read_bytes, read_own
from forge_skills.git import project_files
from forge_skills.links import Links
from forge_skills.memo import Memo
from forge_skills.places import DEPENDENCY_FOLDERS, is_in_dependency, portable
from forge_skills.settings import Workspace, user_settings_path
from forge_skills.skills.collect import Exclusions, Reader
from forge_skills.skills.folders import Folder, base_name, find_folders
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan_folder
from forge_skills.skills.walk import NOT_SKILLS, RESOURCE_FOLDERS, Walker
from forge_skills.text import counted, decode

FIXTURES = frozenset({"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__"})  # broken on purpose
_SAMPLES = FIXTURES | {"examples", "templates"}
_PASSED_OVER = {
    "hidden": ("it is in a hidden folder", "Move it to a folder whose name does not start with a dot."),
    "resources": ("it is among another skill's resources", "Move it out of that folder if it is a skill of its own."),
    "deep": ("it lies too deep below its root", "Move it up, or raise `max-depth` under [registry] in config.toml."),
}
_MAY_BE_SKILL = r"(?:^|/)(?:(?i:skill\.md)|skills/[^/]+\.md)$"
_MAX_FOLDERS_PEEKED = 200
_MOST_SPELLED_OUT = 3
_MOST_NAMED = 5
_SUPPORTING = RESOURCE_FOLDERS | NOT_SKILLS | {"doc", "docs", "hooks"}
_OURS = "under [registry] in .forge/config.toml"


class Unlisted:
    """What a project has outside its roots. Paths in `files` and in entries start at its top."""

    def __init__(self, workspace: Workspace, catalog: Catalog) -> None:
        self._project = workspace.require_project()
        self._search = workspace.settings.project_search
        self._links, self._reader = Links(), Reader(Memo())
        self._exclusions = Exclusions(self._search.exclude)
        self._digests = {skill.digest for skill in catalog.skills if skill.in_repository}
        known = [root.path for root in catalog.roots]
        known += [problem.path for problem in catalog.problems if problem.kind != "warning"]
        self._known = set(map(self._links.real_path, known))
        self._files = project_files(self._project)
        if ".gitmodules" in self._files:
            self._files += list(self._files_of_submodules())

    def committed(self, packages: Sequence[str]) -> Iterator[Finding]:
        """`packages` are the roots that count only for work in their package."""
        self._known.update(self._links.real_path(self._absolute(root)) for root in packages)
        by_entry: dict[str, list[str]] = {}
        for file in filter(re.compile(_MAY_BE_SKILL).search, self._files):
            above = set(file.lower().split("/")[:-2])
            name = self._unlisted_name(self._absolute(file))
            if name is None or not above.isdisjoint(DEPENDENCY_FOLDERS):
                continue
            if above.isdisjoint(_SAMPLES):
                by_entry.setdefault(_entry_for(file), []).append(name)
            else:
                fix = "If it is a skill for work here, name its folder in `extra-roots`."
                yield Finding(self._absolute(file), "excluded", "it lies among tests or samples", fix, is_mistake=False)
        line = _line(self._search.extra_roots, self._project, _as_globs([*packages, *by_entry]))
        fix = f"To list them, write this {_OURS}. To keep one out, add its name to `exclude` there.\n{line}"
        for root in packages:
            message = "the registry leaves out these committed skills, which count only for work in their package"
            yield Finding(self._absolute(root), "warning", message, fix, is_mistake=False)
        for entry, names in by_entry.items():
            message = f"forge does not list {_named(names)}"
            yield Finding(self._absolute(entry), "warning", message, fix, "skills outside the roots", is_mistake=False)

    def shipped(self) -> Iterator[Finding]:
        """The skills of direct dependencies."""
        offers = {}
        for shipped in _Dependencies(self._project).roots(self._files):
            skills = scan_folder(shipped.root, max_depth=self._search.max_depth).skills
            if names := [skill.name for skill in skills if self._unlisted_name(skill.file)]:
                offers[shipped] = names
        line = _line(self._search.extra_roots, self._project, [shipped.entry for shipped in offers])
        fix = f"None is handed out unless you ask. For those that you trust, write {_OURS}:\n{line}"
        for shipped, names in offers.items():
            message = f"the dependency {shipped.package} ships {_named(names)}"
            yield Finding(shipped.root, "note", message, fix, "dependencies ship skills", is_mistake=False)

    def _unlisted_name(self, path: str) -> str | None:
        """None for a skill that is listed, a copy of one, excluded, explained by the scan, or not the project's."""
        real = self._links.real_path(path)
        if not holds(self._project, real) or not os.path.isfile(real):
            return None
        while len(real) >= len(self._project):
            if real in self._known:
                return None
            real = os.path.dirname(real)
        file = self._reader.read(path, is_limited=True)
        if not is_skill_md(path) and not (file.name and file.description):
            return None
        name = file.name or base_name(os.path.dirname(path))
        return None if file.digest in self._digests or self._exclusions.problem(path, name, name) else name

    def _files_of_submodules(self) -> Iterator[str]:
        """Git lists each as one file. A clone that merely lies in the project ends in a slash."""
        for folder in self._files:
            path = self._absolute(folder)
            if not folder.endswith("/") and os.path.exists(os.path.join(path, ".git")) and not os.path.islink(path):
                yield from (f"{folder}/{file}" for file in project_files(path) if is_skill_md(file))

    def _absolute(self, relative: str) -> str:
        return os.path.normpath(os.path.join(self._project, relative))


def _entry_for(file: str) -> str:
    """The `skills` folder that holds a skill, else its SKILL.md, so that no other Markdown comes along."""
    parts = file.split("/")
    if not is_skill_md(file):
        return "/".join(parts[:-1])
    for length in range(len(parts) - 2, max(len(parts) - 5, 0), -1):
        if parts[length].startswith("."):
            break
        if parts[length - 1] == "skills":
            return "/".join(parts[:length])
    return file


def _as_globs(entries: list[str]) -> list[str]:
    """Many that lie side by side share one glob, such as apps/*/.claude/skills or kit/*/SKILL.md."""
    by_glob: dict[str, list[str]] = {}
    for entry in entries:
        parts = entry.split("/")
        plain = [index for index, part in enumerate(parts[:-1]) if not part.startswith(".")]
        if plain:
            parts[plain[-1]] = "*"
        by_glob.setdefault("/".join(parts), []).append(entry)
    written = []
    for glob, alike in by_glob.items():
        written += [glob] if len(alike) > _MOST_SPELLED_OUT else alike
    return written


def _line(present: Iterable[str], project: str | None, added: Iterable[str]) -> str:
    """The whole setting, since a key may stand in a file only once."""
    entries = [portable(root, project) or "." for root in present]
    return tomlkit.dumps({"extra-roots": list(dict.fromkeys([*entries, *added]))}).strip()


def _named(names: Sequence[str]) -> str:
    more = " and more" if len(names) > _MOST_NAMED else ""
    return f"{counted(len(names), 'skill')}: {', '.join(name[:100] for name in names[:_MOST_NAMED])}{more}"


def plugins_elsewhere(workspace: Workspace, catalog: Catalog) -> Iterator[Finding]:
    """Enabled plugins whose record was written on another machine, as when a container mounts an agent's folder."""
    scanned = {root.path for root in catalog.roots}
    lost = [plugin for plugin in lost_plugins(workspace) if not plugin.roots or not scanned.issuperset(plugin.roots)]
    added = [portable(root) for plugin in lost for root in plugin.roots]
    line = _line(workspace.settings.global_search.extra_roots, None, added)
    for plugin in lost:
        message = f"the plugin {plugin.name} is recorded with {plugin.recorded}, which is not on this machine"
        fix = "Install it again from here."
        if plugin.roots:
            fix += f" Or list the copy that is here, under [registry] in {portable(user_settings_path())}:\n{line}"
        yield Finding(plugin.agent_folder, "warning", message, fix, is_mistake=False)


def passed_over_skills(workspace: Workspace, catalog: Catalog) -> Iterator[Finding]:
    """The skills in the folders that a scan leaves out."""
    walker = Walker(Memo(), [])
    reached = {found.path for root in catalog.roots for found in walker.walk(root)}
    missed: dict[str, str] = {}  # the reason, by file
    for top, why in walker.passed_over.items():
        if why in _PASSED_OVER and os.path.basename(top) not in (".git", ".venv"):
            for folder, _, files in islice(os.walk(top), _MAX_FOLDERS_PEEKED):
                paths = {os.path.join(folder, file) for file in files if is_skill_md(file)}
                missed |= dict.fromkeys(sorted(paths - reached), why)
    project = workspace.project
    hidden = [path for path, why in missed.items() if why == "hidden" and project and is_below(path, project)]
    entries = [_entry_for(portable(path, project)) for path in hidden]
    line = _line(workspace.settings.project_search.extra_roots, project, _as_globs(entries))
    for path, why in missed.items():
        message, fix = _PASSED_OVER[why]
        if path in hidden:
            fix += f" Or write {_OURS}:\n{line}"
        yield Finding(path, "excluded", message, fix, is_mistake=why == "deep")


def plain_folders(catalog: Catalog, named: Iterable[str] = ()) -> Iterator[Finding]:
    """Folders of Markdown with no skill in or above them, unless a skill mentions them or the settings name them."""
    listed = [skill for skill in catalog.skills if skill.path and (skill.is_in_root or not skill.plugin)]
    known = [skill.file for skill in listed]
    known += [problem.path for problem in catalog.problems if problem.kind != "note"]  # skills that are not listed
    homes = {skill.folder or "" for skill in listed if skill.folder != skill.root}
    plain: list[Folder] = []
    for folder in find_folders(catalog)[0]:
        if folder.entry or folder.plugin or _is_supporting(folder):
            continue
        holds_skill = any(path.startswith(folder.path + os.sep) for path in known)
        if not holds_skill and not any(is_below(folder.path, home) for home in homes):
            plain.append(folder)
    if not plain:
        return
    wanted = {*named, *(name for skill in listed for name in skill.required_sub_skills)}
    reached = [skill.file for skill in map(Names(catalog).get, wanted) if skill]
    mentioned = _mentioned(plain, listed)
    for folder in plain:
        is_within_another = any(folder.path.startswith(other.path + os.sep) for other in plain)
        if is_within_another or folder.path in mentioned or any(is_below(path, folder.path) for path in reached):
            continue
        message = f"no task can reach its {counted(len(folder.members), 'Markdown file')}, since it has no SKILL.md"
        fix = "Add a SKILL.md with a name, a description and links to the files."
        yield Finding(folder.path, "warning", message, fix, cause="no task can reach a folder of plain files")


def _is_supporting(folder: Folder) -> bool:
    parts = os.path.relpath(folder.path, folder.root).lower().split(os.sep)
    return any(part in _SUPPORTING or part.startswith("_") for part in parts)


def _mentioned(folders: Sequence[Folder], skills: Sequence[Skill]) -> set[str]:
    found = set()
    for skill in skills:
        try:
            text = decode(read_bytes(skill.file))
        except OSError:
            continue
        found |= {folder.path for folder in folders if f"/{os.path.basename(folder.path)}/" in text}
    return found


# Where direct npm and PyPI dependencies ship skills. Nothing of theirs is run or imported.

_NPM_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
_NPM_ROOTS = ("skills", "dist/skills", ".agents/skills")
_MANIFEST = r"(?:^|/)(?:package\.json|pyproject\.toml|Pipfile|setup\.(?:py|cfg)|[\w-]*requirements.{0,99}\.(?:txt|in))$"
_RECORDED_ROOT = r"(?m)^((?:\w+/)+\.agents/skills)/"  # in the list of a wheel's files


class Shipped(NamedTuple):
    package: str
    root: str
    entry: str  # for `extra-roots`; the same on every system, and for every version of Python


class _Dependencies:
    """Links can make a few files look like millions, so all that this looks at is paid for from one budget."""

    def __init__(self, project: str) -> None:
        self._project, self._memo, self._budget = project, Memo(), Budget()

    def roots(self, files: Sequence[str]) -> list[Shipped]:
        """`files` are the project's own, from its top. A package is sought beside its manifest, and then upwards."""
        found: dict[str, Shipped] = {}
        for manifest in sorted(filter(re.compile(_MANIFEST).search, files), key=lambda file: file.count("/")):
            *parts, name = manifest.split("/")
            folders = [os.path.join(self._project, *parts[:length]) for length in range(len(parts), -1, -1)]
            text = self._text(os.path.join(folders[0], name), steps_a_byte=5)
            packages = dependency_names("requirements.txt" if name.endswith((".txt", ".in")) else name, text)
            finder = self._from_npm if name == "package.json" else self._from_pypi
            for shipped in finder(packages, folders) if packages else ():
                real = self._memo.real_path(shipped.root)
                if holds(self._project, real) and is_in_dependency(real, self._project):
                    found.setdefault(real, shipped)
        return list(found.values())

    def _from_npm(self, packages: list[str], folders: list[str]) -> Iterator[Shipped]:
        stores = list(filter(self._exists, (os.path.join(folder, "node_modules") for folder in folders)))
        for package in filter(re.compile(_NPM_NAME).fullmatch, packages):
            top = next(filter(self._exists, (os.path.join(store, *package.split("/")) for store in stores)), None)
            if top is None:
                continue
            roots = [os.path.join(top, *below.split("/")) for below in _NPM_ROOTS]
            if self._exists(os.path.join(top, "SKILL.md")):
                roots.append(top)
            for root in filter(self._exists, roots):
                yield Shipped(package, root, portable(root, self._project))

    def _from_pypi(self, packages: list[str], folders: list[str]) -> Iterator[Shipped]:
        wanted = {_normal(package): package for package in packages}
        for environment, site in self._sites(folders):
            for path in self._paths_in(site):
                package = wanted.get(_normal(os.path.basename(path).partition("-")[0]))
                if package is None or not path.endswith(".dist-info"):
                    continue
                record = self._text(os.path.join(path, "RECORD"), steps_a_byte=0.2)
                for below in dict.fromkeys(re.findall(_RECORDED_ROOT, record)):
                    entry = f"{portable(environment, self._project)}/**/site-packages/{below}"
                    yield Shipped(package, os.path.join(site, *below.split("/")), entry)

    def _sites(self, folders: list[str]) -> Iterator[tuple[str, str]]:
        """Each virtual environment in some folders, with where its packages may be."""
        for folder in folders:
            for environment in self._paths_in(folder):
                if self._exists(os.path.join(environment, "pyvenv.cfg")):
                    for parent in os.path.join(environment, "Lib"), *self._paths_in(os.path.join(environment, "lib")):
                        yield environment, os.path.join(parent, "site-packages")

    def _exists(self, path: str) -> bool:
        return self._budget.allows(100) and self._memo.stamp(path) is not None

    def _paths_in(self, folder: str) -> list[str]:
        names = self._memo.read(folder, list_names) if self._exists(folder) else []
        return [os.path.join(folder, name) for name in names] if self._budget.allows(20 * len(names)) else []

    def _text(self, path: str, *, steps_a_byte: float) -> str:
        stamp = self._memo.stamp(path)
        if stamp is None or not self._budget.allows(2000 + int(stamp.size * steps_a_byte)):
            return ""
        try:
            return decode(read_own(path, self._project))
        except OSError:
            return ""


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "_", package).lower()
