"""Running every check on a workspace. They are too slow for an ordinary scan."""

import os
from collections.abc import Iterator, Sequence

import tomlkit

from forge_skills.catalog.roots import skill_roots
from forge_skills.catalog.scan import survey, unnamed_roots
from forge_skills.core import places
from forge_skills.core.files import is_below
from forge_skills.core.memo import Memo
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.workspace import Workspace
from forge_skills.hosts.roots import is_synced
from forge_skills.lint import reach, references
from forge_skills.lint.collection import check_folder
from forge_skills.lint.findings import Diagnosis, Finding
from forge_skills.lint.header import dropped
from forge_skills.lint.sharing import Sharing
from forge_skills.lint.skills import name_clashes, scan_findings, skill_findings, unlisted_skills
from forge_skills.registry.layout import REGISTRY, forge_path
from forge_skills.registry.refresh import registry_notes

_MOST_SPELLED_OUT = 3


def diagnose(workspace: Workspace) -> Diagnosis:
    """Check all that a workspace has. One that is not `personal` gives the same mistakes on every machine."""
    project = workspace.project
    sharing = Sharing(project) if project else None
    passed_over: dict[str, str] = {}
    catalog = survey(workspace, skill_roots(workspace), Memo(), passed_over)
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
        named = references.with_expected(named, project, [skill for each in packages for skill in each.catalog.skills])
    findings = [
        *_with_clashes(list(scan_findings(catalog, checked)), list(name_clashes(shared, project))),
        *reach.passed_over_skills(passed_over),
        *skill_findings(checked, project, sharing),
        *(finding for package in packages for finding in package.findings),
        *_nested(checked),
        *reach.plain_folders(catalog, references.named_in(workspace.settings)),
        *references.missing_sub_skills(named),
        *references.settings_findings(workspace, named),
    ]
    findings = _only_shared_mistakes(findings, catalog, sharing)
    if sharing:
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
        assert skill.path and skill.folder
        is_nested = skill.root not in (skill.folder, os.path.dirname(skill.folder))
        if is_nested and not skill.plugin and not is_synced(skill.folder):
            yield dropped(skill.path, "nested")._replace(is_mistake=False)  # forge itself reads it


def _project_findings(
    workspace: Workspace, sharing: Sharing, catalog: Catalog, unnamed: list[str]
) -> Iterator[Finding]:
    project = sharing.project
    skipped = {problem.path for problem in catalog.problems if problem.kind == "skipped"}
    for finding in sharing.broken_links(root for root in catalog.roots if root.checkout == project):
        if finding.path not in skipped:
            yield finding
    if workspace.personal:
        paths = [skill.path for skill in catalog.skills if skill.in_repository and skill.path]
        yield from sharing.not_shared(paths, team=workspace.settings.team)
    for note in registry_notes(workspace):
        yield Finding(forge_path(project, REGISTRY), "warning", note, "", is_mistake=False)
    fix = f"Under [registry] in .forge/config.toml, write:\n{_extra_roots_line(workspace, unnamed)}"
    for root in unnamed:
        path = os.path.join(project, *root.split("/"))
        message = "the registry leaves out these committed skills, which count only for work in their package"
        yield Finding(path, "warning", message, fix, is_mistake=False)


def _extra_roots_line(workspace: Workspace, unnamed: list[str]) -> str:
    named = [places.portable(root, workspace.project) for root in workspace.settings.project_search.extra_roots]
    return tomlkit.dumps({"extra-roots": [*named, *_as_globs(unnamed)]}).strip()


def _as_globs(roots: list[str]) -> list[str]:
    """Many packages that lie side by side share one glob."""
    by_glob: dict[str, list[str]] = {}
    for root in roots:
        parts = root.split("/")
        glob = "/".join([*parts[:-3], "*", *parts[-2:]])
        by_glob.setdefault(glob, []).append(root)
    written = []
    for glob, alike in by_glob.items():
        written += [glob] if len(alike) > _MOST_SPELLED_OUT else alike
    return written


def _only_shared_mistakes(findings: list[Finding], catalog: Catalog, sharing: Sharing | None) -> list[Finding]:
    """What is wrong with a file that teammates do not get is no mistake of the project's."""
    others = [root.path for root in catalog.roots if root.scope != "project" or root.plugin]

    def is_shared(path: str) -> bool:
        if sharing is None or not is_below(path, sharing.project) or any(is_below(path, root) for root in others):
            return False
        return not sharing.is_personal(path)

    shared = set(filter(is_shared, {finding.path for finding in findings if finding.is_mistake}))
    return [finding._replace(is_mistake=finding.is_mistake and finding.path in shared) for finding in findings]
