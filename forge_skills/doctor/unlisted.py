"""The skills that forge does not list, each with the reason, and with the setting that would list it."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from textwrap import shorten

import tomlkit

from ..files import content, is_own, is_skill_md, real_path
from ..git import project_files
from ..places import DEPENDENCY_FOLDERS, is_sample, portable
from ..settings import Workspace
from ..skills.collect import exclusion
from ..skills.model import Catalog
from ..skills.reading import read_file
from ..skills.walk import NOT_SKILLS, RESOURCE_FOLDERS, walk
from ..text import counted, decode
from ..watchdog import TimeLimit
from .findings import Finding
from .header import letters_of

_NameOf = Callable[[Path], str | None]
_SUPPORTING = RESOURCE_FOLDERS | NOT_SKILLS | {"doc", "docs", "hooks"}
_MAY_BE_SKILL = re.compile(r"(?:^|/)(?:(?i:skill\.md)|skills/[^/]+\.md)$")
_MANIFEST = re.compile(r"(package\.json|pyproject\.toml|Pipfile|setup\.(py|cfg)|requirements[\w/.-]{0,99}\.(txt|in))$")
_MOST_SPELLED_OUT = 3
_OURS = "under [registry] in .forge/config.toml"


def outside_roots(workspace: Workspace, catalog: Catalog, packages: Sequence[str]) -> list[Finding]:
    project, search = workspace.require_project(), workspace.settings.project_search
    files = project_files(project)
    digests = {skill.digest for skill in catalog.skills if skill.in_repository}
    known = {real_path(skill.file) for skill in catalog.skills if skill.path}
    known |= {real_path(problem.path) for problem in catalog.problems}

    def unlisted_name(path: Path) -> str | None:
        """None for a skill that is listed, a copy of one, excluded, explained by the scan, or not the project's."""
        real = real_path(path)
        if real in known or not is_own(path, project) or not os.path.isfile(real):
            return None
        known.add(real)  # however many links lead to it
        file = read_file(real)
        if file.digest in digests or not (is_skill_md(path) or (file.name and file.description)):
            return None
        name = file.name or path.parent.name
        return None if exclusion(name, search.exclude) else name

    with TimeLimit("Searching for skills outside the roots"):
        findings = _committed(project, files, search.extra_roots, packages, unlisted_name)
        if workspace.personal:
            findings += _shipped(project, files, search.extra_roots, unlisted_name)
    return findings


def _committed(
    project: str, files: list[str], present: Sequence[str], packages: Sequence[str], name_of: _NameOf
) -> list[Finding]:
    by_entry: dict[str, list[str]] = {root: [] for root in packages}
    samples = []
    findings = []
    for file in filter(_MAY_BE_SKILL.search, files):
        above = file.lower().split("/")[:-2]
        name = name_of(Path(project, file)) if DEPENDENCY_FOLDERS.isdisjoint(above) else None
        if name and is_sample("/".join(above)):
            samples.append(file)
            fix = "If it is a skill for work here, name its folder in `extra-roots`."
            findings.append(Finding(str(Path(project, file)), "excluded", "it lies among samples", fix, False))
        elif name:
            by_entry.setdefault(_entry_for(file), []).append(name)
    line = _line(present, project, _as_globs(list(by_entry), samples))
    fix = f"To list them, write this {_OURS}. To keep one out, add its name to `exclude` there.\n{line}"
    for entry, names in by_entry.items():
        message = "its skills count only for work in their package"
        if entry not in packages:
            message = f"forge does not list {_named(names)}"
        findings.append(Finding(str(Path(project, entry)), "warning", message, fix, mistake=False))
    return findings


def _shipped(project: str, files: list[str], present: Sequence[str], name_of: _NameOf) -> Iterator[Finding]:
    """The skills of the installed packages that a manifest names. Nothing of theirs is run or imported."""
    manifests = [Path(project, file) for file in files if _MANIFEST.search(file)]
    words: set[str] = set()
    for manifest in {real_path(path) for path in manifests if is_own(path, project)}:
        words.update(map(letters_of, re.findall(r"[@\w./-]+", decode(content(manifest)))))
    offers = {}
    for folder in dict.fromkeys([Path(project), *(manifest.parent for manifest in manifests)]):
        for package, root in _installed_roots(folder):
            skills = sorted([*root.glob("SKILL.md"), *root.glob("*/SKILL.md")]) if letters_of(package) in words else []
            if names := list(filter(None, map(name_of, skills))):
                offers[root] = f"the dependency {package} ships {_named(names)}"
    # The same entry must serve every system, and every version of Python.
    entries = [re.sub("/(lib/[^/]+|Lib)/site-", "/**/site-", portable(root, project)) for root in offers]
    fix = f"None is handed out unless you ask. For those you trust, write {_OURS}:\n{_line(present, project, entries)}"
    for root, message in offers.items():
        yield Finding(str(root), "note", message, fix, mistake=False)


def _installed_roots(folder: Path) -> Iterator[tuple[str, Path]]:
    modules = folder / "node_modules"
    for package in sorted([*modules.glob("[!@.]*"), *modules.glob("@*/*")]):
        name = package.relative_to(modules).as_posix()
        for below in "skills", "dist/skills", ".agents/skills", ".":
            yield name, package / below
    for marker in sorted(folder.glob("*/pyvenv.cfg")):
        for library in "lib/*", "Lib":
            for root in sorted(marker.parent.glob(f"{library}/site-packages/*/.agents/skills")):
                yield root.parent.parent.name, root


def _entry_for(file: str) -> str:
    """The `skills` folder that holds a skill, else its SKILL.md, so that no other Markdown comes along."""
    found = re.fullmatch(r"((?:.*/)?skills)/(?:[^./][^/]*/){0,3}[^/]+", file)
    return found[1] if found else file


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
    return f"{counted(len(names), 'skill')}: {shorten(', '.join(names), 100)}"


def plain_folders(catalog: Catalog) -> Iterator[Finding]:
    """A root's folders that have Markdown and no skill. They may well serve another skill, so this is only advice."""
    files = walk(root for root in catalog.roots if not root.plugin).files
    skills = {skill.path for skill in (*catalog.skills, *catalog.copies)}
    has_skill: dict[Path, bool] = {}
    for found in files:
        name, *below = Path(found.path).relative_to(found.root.path).parts
        if below and name.lower() not in _SUPPORTING and not name.startswith("_"):
            folder = Path(found.root.path, name)
            has_skill[folder] = has_skill.get(folder) or found.is_entry or found.path in skills
    for folder in has_skill:
        if not has_skill[folder]:
            fix = "Add a SKILL.md with a name, a description and links to the files."
            yield Finding(str(folder), "warning", "no task can reach its Markdown files", fix, mistake=False)
