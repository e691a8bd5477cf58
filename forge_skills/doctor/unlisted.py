"""The skills that forge does not list, each with the reason, and with the setting that would list it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import tomlkit

from forge_skills.doctor.findings import Finding
from forge_skills.files import content, is_below, is_own, is_skill_md, real_path
from forge_skills.git import project_files
from forge_skills.places import DEPENDENCY_FOLDERS, portable
from forge_skills.settings import Settings, Workspace
from forge_skills.skills.collect import exclusion
from forge_skills.skills.model import Catalog
from forge_skills.skills.names import Names
from forge_skills.skills.reading import read_file
from forge_skills.skills.walk import NOT_SKILLS, RESOURCE_FOLDERS, walk
from forge_skills.text import counted, decode
from forge_skills.tracked import Checkout

FIXTURES = frozenset({"test", "tests", "__tests__", "testdata", "fixtures", "__fixtures__"})  # broken on purpose
_SAMPLES = FIXTURES | {"example", "examples", "samples", "templates"}
_SUPPORTING = RESOURCE_FOLDERS | NOT_SKILLS | {"doc", "docs", "hooks"}
_PASSED_OVER = {
    "hidden": ("it is in a hidden folder", "Move it out, or name that folder in `extra-roots`."),
    "resources": ("it is among another skill's resources", "Move it out of that folder if it is a skill of its own."),
    "deep": ("it lies too deep below its root", "Move it up, or raise `max-depth` under [registry] in config.toml."),
}
_MAY_BE_SKILL = re.compile(r"(?:^|/)(?:(?i:skill\.md)|skills/[^/]+\.md)$")
_MANIFEST = re.compile(r"(package\.json|pyproject\.toml|Pipfile|setup\.(py|cfg)|requirements[\w/.-]{0,99}\.(txt|in))$")
_MAX_FOLDERS_PEEKED = 200
_MOST_SPELLED_OUT = 3
_OURS = "under [registry] in .forge/config.toml"


def is_sample(relative: str) -> bool:
    """Whether a folder, spelled from the project's top, lies among tests, examples or templates."""
    return not _SAMPLES.isdisjoint(relative.lower().split("/"))


class Unlisted:
    """What a project has outside its roots. Paths in `_files` and in entries of `extra-roots` start at its top."""

    def __init__(self, workspace: Workspace, catalog: Catalog, packages: Sequence[str]) -> None:
        """`packages` are the roots that count only for work in their package."""
        self._project = Path(workspace.require_project())
        self._search = workspace.settings.project_search
        self._packages = packages
        self._digests = {skill.digest for skill in catalog.skills if skill.in_repository}
        explained = [problem.path for problem in catalog.problems if problem.kind != "warning"]
        known = [*(skill.file for skill in catalog.skills if skill.path), *explained]
        self._known = set(map(real_path, known))
        self._roots = [real_path(root.path) for root in catalog.roots]
        self._roots += [real_path(self._project / root) for root in packages]
        self._files = project_files(str(self._project))
        for name in self._files[:] if ".gitmodules" in self._files else ():  # git lists a submodule as one file
            folder = self._project / name
            if not name.endswith("/") and not folder.is_symlink() and os.path.exists(folder / ".git"):
                self._files += [f"{name}/{file}" for file in project_files(str(folder)) if is_skill_md(file)]

    def committed(self) -> Iterator[Finding]:
        by_entry: dict[str, list[str]] = {}
        samples = []
        for file in filter(_MAY_BE_SKILL.search, self._files):
            above = file.lower().split("/")[:-2]
            name = self._unlisted_name(self._project / file) if DEPENDENCY_FOLDERS.isdisjoint(above) else None
            if name and is_sample("/".join(above)):
                samples.append(file)
            elif name:
                by_entry.setdefault(_entry_for(file), []).append(name)
        for file in samples:
            fix = "If it is a skill for work here, name its folder in `extra-roots`."
            yield Finding(str(self._project / file), "excluded", "it lies among tests or samples", fix, "", False)
        line = _line(self._search.extra_roots, str(self._project), _as_globs([*self._packages, *by_entry], samples))
        fix = f"To list them, write this {_OURS}. To keep one out, add its name to `exclude` there.\n{line}"
        for root in self._packages:
            message = "the registry leaves out these committed skills, which count only for work in their package"
            yield Finding(str(self._project / root), "warning", message, fix, is_mistake=False)
        for entry, names in by_entry.items():
            message = f"forge does not list {_named(names)}"
            yield Finding(str(self._project / entry), "warning", message, fix, "skills outside the roots", False)

    def shipped(self) -> Iterator[Finding]:
        """The skills of the installed packages that a manifest names. Nothing of theirs is run or imported."""
        manifests = [self._project / file for file in self._files if _MANIFEST.search(file)]
        words: set[str] = set()
        for manifest in {real_path(path) for path in manifests if is_own(path, self._project)}:
            words.update(map(_letters, set(re.findall(r"[@\w./-]+", decode(content(manifest))))))
        offers = {}
        for folder in dict.fromkeys([self._project, *(manifest.parent for manifest in manifests)]):
            for package, root in _installed_roots(folder):
                if _letters(package) in words:
                    files = sorted({*root.glob("SKILL.md"), *root.glob("*/SKILL.md"), *root.glob("*/*/SKILL.md")})
                    offers[package, root] = list(filter(None, map(self._unlisted_name, files)))
        offers = {key: names for key, names in offers.items() if names}
        entries = [portable(root, str(self._project)) for _, root in offers]
        # The same entry must serve every system, and every version of Python.
        entries = [re.sub("/(lib/[^/]+|Lib)/site-packages/", "/**/site-packages/", entry) for entry in entries]
        line = _line(self._search.extra_roots, str(self._project), entries)
        fix = f"None is handed out unless you ask. For those that you trust, write {_OURS}:\n{line}"
        for (package, root), names in offers.items():
            message = f"the dependency {package} ships {_named(names)}"
            yield Finding(str(root), "note", message, fix, "dependencies ship skills", is_mistake=False)

    def _unlisted_name(self, path: Path) -> str | None:
        """None for a skill that is listed, a copy of one, excluded, explained by the scan, or not the project's."""
        real = real_path(path)
        if real in self._known or not is_own(path, self._project) or not os.path.isfile(real):
            return None
        self._known.add(real)  # however many links lead to it
        for root in self._roots:
            if is_below(real, root) and f"{os.sep}." not in real[len(root) :]:
                return None
        file = read_file(real)
        if not is_skill_md(path) and not (file.name and file.description):
            return None
        name = file.name or path.parent.name
        return None if file.digest in self._digests or exclusion(name, self._search.exclude) else name


def _installed_roots(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each npm or PyPI package in a folder, with each place where it has skills."""
    modules = folder / "node_modules"
    for package in sorted([*modules.glob("[!@.]*"), *modules.glob("@*/*")]):
        name = package.relative_to(modules).as_posix()
        for below in "skills", "dist/skills", ".agents/skills":
            if os.path.isdir(package / below):
                yield name, package / below
        if os.path.isfile(package / "SKILL.md"):
            yield name, package
    for marker in sorted(folder.glob("*/pyvenv.cfg")):
        for library in "lib/*", "Lib":
            for root in sorted(marker.parent.glob(f"{library}/site-packages/*/.agents/skills")):
                yield root.parent.parent.name, root


def _letters(package: str) -> str:
    return re.sub("[-_.]", "", package).lower()


def _entry_for(file: str) -> str:
    """The `skills` folder that holds a skill, else its SKILL.md, so that no other Markdown comes along."""
    parts = file.split("/")
    if not is_skill_md(file):
        return "/".join(parts[:-1])
    for length in range(len(parts) - 2, max(len(parts) - 5, 0), -1):
        if parts[length].startswith(".") or is_sample("/".join(parts[length:-2])):
            break
        if parts[length - 1] == "skills":
            return "/".join(parts[:length])
    return file


def _as_globs(entries: list[str], unwanted: list[str]) -> list[str]:
    """Many that lie side by side share one glob, such as apps/*/.claude/skills, unless it takes in an unwanted file."""
    by_glob: dict[str, list[str]] = {}
    for entry in entries:
        parts = entry.split("/")
        plain = [index for index, part in enumerate(parts[:-1]) if not part.startswith(".")]
        if plain:
            parts[plain[-1]] = "*"
        by_glob.setdefault("/".join(parts), []).append(entry)
    written = []
    for glob, alike in by_glob.items():
        covered = re.compile(re.escape(glob).replace(r"\*", "[^/]+") + "(/|$)")
        if len(alike) > _MOST_SPELLED_OUT and not any(map(covered.match, unwanted)):
            written.append(glob)
        else:
            written += alike
    return written


def _line(present: Iterable[str], project: str, added: Iterable[str]) -> str:
    """The whole setting, since a key may stand in a file only once."""
    entries = [portable(root, project) or "." for root in present]
    return tomlkit.dumps({"extra-roots": list(dict.fromkeys([*entries, *added]))}).strip()


def _named(names: Sequence[str]) -> str:
    more = " and more" if names[5:] else ""
    return f"{counted(len(names), 'skill')}: {', '.join(name[:100] for name in names[:5])}{more}"


def passed_over_skills(catalog: Catalog, checkout: Checkout) -> Iterator[Finding]:
    """The skills in the folders that a scan leaves out. The committed ones in hidden folders are `Unlisted`."""
    walked = walk(catalog.roots)
    reached = {found.path for found in walked.files}
    for top, why in walked.passed_over.items():
        if why in _PASSED_OVER and os.path.basename(top) not in (".git", ".venv") and not checkout.is_foreign(top):
            for folder, _, files in islice(os.walk(top), _MAX_FOLDERS_PEEKED):
                for path in {os.path.join(folder, file) for file in files if is_skill_md(file)} - reached:
                    if why != "hidden" or not checkout.is_shared(path):
                        yield Finding(path, "excluded", *_PASSED_OVER[why], is_mistake=why == "deep")


def plain_folders(catalog: Catalog, settings: Settings, names: Names) -> Iterator[Finding]:
    """A root's folders of Markdown that hold no skill, unless a skill mentions them or the settings name them."""
    roots = [root for root in catalog.roots if not root.plugin]
    skills = [skill.file for skill in catalog.skills if skill.path and (skill.is_in_root or not skill.plugin)]
    wanted = set(settings.rules).union(*settings.commands.values())
    wanted = wanted.union(*(skill.required_sub_skills for skill in catalog.skills))
    reached = [skill.file for skill in map(names.get, wanted) if skill and skill.path]
    files = walk(roots).files
    known = [*skills, *reached, *(found.path for found in files if found.is_entry)]
    known += [problem.path for problem in catalog.problems if problem.kind != "note"]
    used = {folder for path in known for folder in Path(real_path(path)).parents}
    tops = {Path(root.path) for root in roots if not os.path.exists(os.path.join(root.path, "SKILL.md"))}
    counts: dict[Path, int] = {}
    for found in files:
        top = Path(found.root.path)
        name, *below = Path(found.path).relative_to(top).parts
        if below and top in tops and name.lower() not in _SUPPORTING and not name.startswith("_"):
            counts[top / name] = counts.get(top / name, 0) + 1
    plain = [folder for folder in counts if Path(real_path(folder)) not in used]
    for path in skills if plain else ():
        text = decode(content(path))
        plain = [folder for folder in plain if f"/{folder.name}/" not in text]
    for folder in plain:
        message = f"no task can reach its {counted(counts[folder], 'Markdown file')}, since it has no SKILL.md"
        fix = "Add a SKILL.md with a name, a description and links to the files."
        yield Finding(str(folder), "warning", message, fix, "no task can reach a folder of plain files")
