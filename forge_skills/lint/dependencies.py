"""The skills that a project's direct npm and PyPI dependencies ship. Nothing of theirs is run or imported."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forge_skills.core.files import is_own, list_names, read_own
from forge_skills.core.links import real_path
from forge_skills.core.places import is_in_dependency, portable
from forge_skills.core.text import decode
from forge_skills.discover.profile import dependency_names

_NPM_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
_NPM_ROOTS = ("skills", "dist/skills", ".agents/skills")
_PYTHON_MANIFEST = r"pyproject\.toml|Pipfile|setup\.(?:py|cfg)|requirements.*\.(?:txt|in)"
_RECORDED_ROOT = r"(?m)^((?:\w+/)+\.agents/skills)/"  # in the list of a wheel's files
_MAX_MANIFESTS = 500
_MAX_MANIFEST_BYTES = 2**18


class Shipped(NamedTuple):
    package: str
    root: str
    entry: str  # for `extra-roots`; the same on every system, and for every version of Python


def shipped_roots(project: str, files: Sequence[str]) -> list[Shipped]:
    """`files` are the project's own, from its top. A package is sought beside its manifest, and then upwards."""
    manifests = [file for file in files if re.fullmatch(rf"package\.json|{_PYTHON_MANIFEST}", os.path.basename(file))]
    manifests.sort(key=lambda file: file.count("/"))
    found: dict[str, Shipped] = {}
    for manifest in manifests[:_MAX_MANIFESTS]:
        *parts, name = manifest.split("/")
        folders = [os.path.join(project, *parts[:length]) for length in range(len(parts), -1, -1)]
        packages = dependency_names(name, _text(os.path.join(folders[0], name), project, _MAX_MANIFEST_BYTES))
        finder = _from_npm if name == "package.json" else _from_pypi
        for shipped in finder(packages, folders, project):
            if is_own(shipped.root, project) and is_in_dependency(real_path(shipped.root), project):
                found.setdefault(real_path(shipped.root), shipped)
    return list(found.values())


def _from_npm(packages: list[str], folders: list[str], project: str) -> Iterator[Shipped]:
    for package in filter(re.compile(_NPM_NAME).fullmatch, packages):
        places = (os.path.normpath(os.path.join(folder, "node_modules", package)) for folder in folders)
        top = next(filter(os.path.isdir, places), None)
        if top is None:
            continue
        roots = [os.path.normpath(os.path.join(top, below)) for below in _NPM_ROOTS]
        if os.path.isfile(os.path.join(top, "SKILL.md")):
            roots.append(top)
        for root in filter(os.path.isdir, roots):
            yield Shipped(package, root, portable(root, project))


def _from_pypi(packages: list[str], folders: list[str], project: str) -> Iterator[Shipped]:
    wanted = {_normal(package): package for package in packages}
    for environment in _environments(folders):
        lib = os.path.join(environment, "lib")
        parents = [os.path.join(environment, "Lib"), *(os.path.join(lib, name) for name in list_names(lib))]
        for site in (os.path.join(parent, "site-packages") for parent in parents):
            for name in list_names(site):
                package = wanted.get(_normal(name.partition("-")[0]))
                if package is None or not name.endswith(".dist-info"):
                    continue
                record = _text(os.path.join(site, name, "RECORD"), project, 2**23)
                for below in dict.fromkeys(re.findall(_RECORDED_ROOT, record)):
                    entry = f"{portable(environment, project)}/**/site-packages/{below}"
                    yield Shipped(package, os.path.normpath(os.path.join(site, below)), entry)


def _environments(folders: list[str]) -> Iterator[str]:
    for folder in folders:
        for name in list_names(folder):
            if os.path.isfile(os.path.join(folder, name, "pyvenv.cfg")):
                yield os.path.join(folder, name)


def _normal(package: str) -> str:
    return re.sub(r"[-_.]+", "_", package).lower()


def _text(path: str, project: str, limit: int) -> str:
    try:
        return decode(read_own(path, project, limit))
    except OSError:
        return ""
