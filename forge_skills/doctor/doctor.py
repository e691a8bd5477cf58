"""Running every check on a workspace. They are too slow for an ordinary scan."""

import os
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from forge_skills.agents.roots import is_synced
from forge_skills.doctor import Finding, unlisted
from forge_skills.doctor.header import dropped
from forge_skills.doctor.references import missing_sub_skills, named_in, settings_findings, with_expected
from forge_skills.doctor.sharing import Sharing
from forge_skills.doctor.skills import name_clashes, read_skill, scan_findings, skill_findings, unlisted_skills
from forge_skills.errors import ForgeError
from forge_skills.files import forge_path, is_below, is_skill_md, list_names, real_path, reason_with_path
from forge_skills.memo import Memo
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, is_marked
from forge_skills.registry import REGISTRY
from forge_skills.registry.refresh import registry_notes
from forge_skills.settings import (
    Workspace,
    open_workspace,
    project_settings_path,
)
from forge_skills.skills.collect import Reader
from forge_skills.skills.model import NOT_UNICODE, Catalog, Root, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan, scan_folder, unnamed_roots
from forge_skills.skills.walk import NOT_SKILLS, RESOURCE_FOLDERS

# Finding and checking the skills under any path: one skill, a collection, or a repository of plugins.

MAX_FOLDERS = 100_000
_ABOUT_ABSENCE = ("skipped", "shadowed", "note")
_DEPTH = 8  # below a folder of skills
_TOOLS_FOLDERS = DEPENDENCY_FOLDERS | {".git", ".hg", ".venv", ".tox", ".nox", ".cache"}


class Diagnosis(NamedTuple):
    catalog: Catalog
    findings: list[Finding]


def diagnose_path(path: str, base: str | None) -> Diagnosis:
    """Check one skill's file, or the skills under a folder. Paths within messages are spelled from `base`."""
    if not os.path.isdir(path):
        return _check_file(path, base)
    catalog, findings = check_folder(path, base)
    names = Names(with_expected(catalog, path))
    is_one_skill = _is_skill(list_names(path))  # what it requires lies outside the path
    for finding in missing_sub_skills(names):
        findings.append(finding._replace(is_mistake=finding.is_mistake and not is_one_skill))
    if os.path.isfile(project_settings_path(path)):
        findings += settings_findings(open_workspace(path, personal=False), names)
    if not catalog.skills and not any(finding.kind == "skipped" for finding in findings):
        fix = "Name a folder that has a SKILL.md in it or below it."
        findings.append(Finding(path, "skipped", "there is no skill here", fix))
    return Diagnosis(catalog, findings)


def _check_file(path: str, base: str | None) -> Diagnosis:
    root = Root(os.path.dirname(path), "project")
    file, skill = Reader(Memo()).read(path), read_skill(path, root)
    if skill is None:
        return Diagnosis(Catalog(()), [Finding(path, "skipped", file.fault, file.fix)])
    findings = list(skill_findings([skill], base, _sharing_around(path)))
    if not file.is_unicode:
        findings.append(Finding(path, "warning", NOT_UNICODE, "Save it as UTF-8."))
    return Diagnosis(Catalog((skill,), roots=(root,)), findings)


def check_folder(top: str, base: str | None, exclude: Sequence[str] = ()) -> Diagnosis:
    """All the checks that need nothing from outside the folder. `exclude` has globs for the names to leave out."""
    named = named_in(open_workspace(top, personal=False).settings)
    skills: dict[str, Skill] = {}  # by real path, since a link for another agent is no second skill
    findings: list[Finding] = []
    roots: list[Root] = []
    for place in sorted(_places(top), key=lambda place: real_path(place) != place):  # links last
        scanned = scan_folder(place, max_depth=_DEPTH)
        roots += scanned.roots
        found = [skill for skill in (*scanned.skills, *unlisted_skills(scanned)) if _is_meant_as_skill(skill)]
        findings += [each for each in scan_findings(scanned, found) if each.kind not in ("shadowed", "excluded")]
        if os.path.basename(place) == "skills" or not _is_skill(list_names(place)):
            findings += unlisted.plain_folders(scanned, named)
        for skill in found:
            if not any(fnmatchcase(skill.name, glob) for glob in exclude):
                skills.setdefault(real_path(skill.file), skill)
    sharing = _sharing_around(top)
    checked = [skill for skill in skills.values() if not sharing or sharing.shares(skill)]
    findings += _clashes(checked, base)
    findings += skill_findings(checked, base, sharing)
    kept = [finding for finding in dict.fromkeys(findings) if not sharing or not sharing.is_personal(finding.path)]
    if sharing:
        kept += sharing.broken_links(roots)
    return Diagnosis(Catalog(tuple(checked), roots=tuple(roots)), kept)


def _clashes(skills: list[Skill], base: str | None) -> Iterator[Finding]:
    """Each `skills` folder has names of its own, as a plugin does."""
    namespaces: dict[str | None, list[Skill]] = {}
    for skill in skills:
        has_own_names = os.path.basename(skill.root or "") == "skills"
        namespaces.setdefault(skill.root if has_own_names else None, []).append(skill)
    for neighbours in namespaces.values():
        yield from name_clashes(neighbours, base)


def _is_meant_as_skill(skill: Skill) -> bool:
    below = os.path.relpath(skill.file, skill.root).lower().split(os.sep)
    return skill.is_skill_md or NOT_SKILLS.isdisjoint(below)


def _sharing_around(path: str) -> Sharing | None:
    real = real_path(path)
    project = find_project(real if os.path.isdir(real) else os.path.dirname(real))
    if project is None or not is_marked(project):
        return None
    return Sharing(project, asked_for=real)


def _places(top: str) -> Iterator[str]:
    """The outermost folders that are a skill or hold skills."""
    try:
        os.listdir(top)
    except OSError as error:
        raise ForgeError(f"Cannot list {reason_with_path(error)}. Check its permissions.") from error
    pending = [(top, False)]  # a folder, and whether a scan of some place above will reach it
    for _ in range(MAX_FOLDERS):
        if not pending:
            return
        folder, is_covered = pending.pop()
        names = list_names(folder)
        is_skill = _is_skill(names)
        if not is_covered and (is_skill or _holds_skills(folder, names, top)):
            yield folder
            is_covered = True
        if os.path.islink(folder):
            continue
        for name in reversed(names):
            path = os.path.join(folder, name)
            if name.lower() in _TOOLS_FOLDERS or not os.path.isdir(path):
                continue
            if is_skill and name.lower() in RESOURCE_FOLDERS:
                continue
            if not is_covered and name.lower() in unlisted.FIXTURES and not _is_skill(list_names(path)):
                continue
            pending.append((path, is_covered and not name.startswith(".")))  # a scan enters no hidden folder
    raise ForgeError(f"{top} has over {MAX_FOLDERS:,} folders. Name one that is nearer to the skills.")


def _holds_skills(folder: str, names: list[str], top: str) -> bool:
    """In a repository's or a plugin's own folder, skills lie among things that were never meant to be skills."""
    if os.path.basename(folder) == "skills":
        return True
    if folder != top and os.path.basename(os.path.dirname(folder)) != "skills":
        return False
    if is_marked(folder) or not {"skills", "plugins", ".claude-plugin"}.isdisjoint(names):
        return False
    return "skills" in folder.split(os.sep)[-3:] or any(
        _is_skill(list_names(os.path.join(folder, name))) for name in names
    )


def _is_skill(names: list[str]) -> bool:
    return any(map(is_skill_md, names))


def diagnose(workspace: Workspace) -> Diagnosis:
    """Check all that a workspace has. One that is not `personal` gives the same mistakes on every machine."""
    project = workspace.project
    sharing = Sharing(project) if project else None
    catalog = scan(workspace, fresh=True)
    skills = [*catalog.skills, *unlisted_skills(catalog)]
    # A plugin's files are not the user's to mend.
    editable = [skill for skill in skills if skill.path and (skill.in_repository or not skill.plugin)]
    shared = [skill for skill in editable if sharing and sharing.shares(skill)]
    if workspace.personal:
        checked = list(dict.fromkeys([*shared, *editable]))  # so that of two alike, the personal one is blamed
        named = catalog
    else:
        checked = shared
        named = catalog._replace(skills=tuple(shared))
    unnamed = unnamed_roots(workspace)
    packages = _check_packages(workspace, catalog, unnamed)
    if project:
        named = with_expected(named, project, [skill for each in packages for skill in each.catalog.skills])
    names = Names(named)
    findings = [
        *_with_clashes(list(scan_findings(catalog, checked)), list(name_clashes(shared, project))),
        *unlisted.passed_over_skills(workspace, catalog),
        *skill_findings(checked, project, sharing),
        *(finding for package in packages for finding in package.findings),
        *_nested(checked),
        *unlisted.plain_folders(catalog, named_in(workspace.settings)),
        *missing_sub_skills(names),
        *settings_findings(workspace, names),
    ]
    findings = _only_shared_mistakes(findings, catalog, sharing)
    if workspace.personal:
        findings += unlisted.plugins_elsewhere(workspace, catalog)
    if sharing:
        # What a dependency ships is not the user's to mend.
        findings = [each for each in findings if each.kind in _ABOUT_ABSENCE or not sharing.is_dependencys(each.path)]
        findings += _project_findings(workspace, sharing, catalog, unnamed)
    return Diagnosis(catalog, findings)


def _check_packages(workspace: Workspace, catalog: Catalog, unnamed: list[str]) -> list[Diagnosis]:
    """The committed roots that the catalog lacks."""
    scanned = {root.path for root in catalog.roots}
    paths = [os.path.join(workspace.project or "", *root.split("/")) for root in unnamed]
    exclude = workspace.settings.project_search.exclude
    present = [path for path in paths if path not in scanned and os.path.isdir(path)]  # a checkout may be sparse
    return [check_folder(path, workspace.project, exclude) for path in present]


def _with_clashes(findings: list[Finding], clashes: list[Finding]) -> list[Finding]:
    """A clash takes the place of the scan's word on the same file."""
    paths = {clash.path for clash in clashes}
    return [*clashes, *(each for each in findings if each.kind != "shadowed" or each.path not in paths)]


def _nested(skills: Sequence[Skill]) -> Iterator[Finding]:
    for skill in skills:
        folder = os.path.dirname(skill.file)
        if skill.root not in (folder, os.path.dirname(folder)) and not skill.plugin and not is_synced(folder):
            yield dropped(skill.file, "nested")._replace(is_mistake=False)  # forge itself reads it


def _project_findings(
    workspace: Workspace, sharing: Sharing, catalog: Catalog, unnamed: list[str]
) -> Iterator[Finding]:
    project = sharing.project
    yield from sharing.broken_links(root for root in catalog.roots if root.checkout == project)
    outside = unlisted.Unlisted(workspace, catalog)
    yield from outside.committed(unnamed)
    if workspace.personal:
        yield from outside.shipped()
        paths = [skill.file for skill in catalog.skills if skill.in_repository]
        yield from sharing.not_shared(paths, team=workspace.settings.team)
    for note in registry_notes(workspace):
        yield Finding(forge_path(project, REGISTRY), "warning", note, "", is_mistake=False)


def _only_shared_mistakes(findings: list[Finding], catalog: Catalog, sharing: Sharing | None) -> list[Finding]:
    """What is wrong with a file that teammates do not get is no mistake of the project's."""
    others = [root.path for root in catalog.roots if root.scope != "project" or root.plugin]

    def is_shared(path: str) -> bool:
        if sharing is None or not is_below(path, sharing.project) or any(is_below(path, root) for root in others):
            return False
        return not sharing.is_personal(path)

    shared = set(filter(is_shared, {finding.path for finding in findings if finding.is_mistake}))
    return [finding._replace(is_mistake=finding.is_mistake and finding.path in shared) for finding in findings]
