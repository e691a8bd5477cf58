"""Running every check, on a workspace or under a path, and deciding which findings are the project's mistakes."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ..files import forge_path, is_below, is_skill_md, real_path
from ..init.status import agent_problems
from ..install.locked import locked_skills, managed_by_another_tool
from ..places import DEPENDENCY_FOLDERS, FIXTURES, find_project, is_in_dependency, is_sample, portable
from ..registry import REGISTRY
from ..registry.refresh import registry_notes
from ..routing.globs import GlobMatcher
from ..settings import Workspace, load_settings
from ..skills.collect import collect
from ..skills.model import Catalog, Root, Skill
from ..skills.names import Names
from ..skills.roots import project_roots
from ..skills.scan import scan, unnamed_roots
from ..skills.walk import RESOURCE_FOLDERS
from ..tracked import Checkout
from ..watchdog import TimeLimit
from . import unlisted
from .findings import Finding
from .settings import missing_sub_skills, settings_findings
from .skills import INVISIBLE_FIX, skill_findings

_DEPTH = 8  # below a folder of skills
_NOT_SEARCHED = DEPENDENCY_FOLDERS | FIXTURES | {".git", ".hg", ".venv", ".tox", ".nox", ".cache"}


class Diagnosis(NamedTuple):
    catalog: Catalog
    findings: list[Finding]
    project: str  # whose `[doctor] ignore` counts


def diagnose(workspace: Workspace) -> Diagnosis:
    """Check all that a workspace has. One that is not `personal` gives the same mistakes on every machine."""
    project = workspace.project
    checkout = Checkout(project or os.devnull)
    catalog = scan(workspace, fresh=True)
    packages = [root for root in unnamed_roots(workspace) if not is_sample(root)]
    roots = [project_roots(workspace)[0]._replace(path=str(Path(checkout.project, root))) for root in packages]
    in_packages = _without_shadows(collect([root for root in roots if root not in catalog.roots]))
    names = _names(catalog, in_packages.skills, checkout.project)
    findings = skill_findings(catalog, checkout) + skill_findings(in_packages, checkout)
    findings += missing_sub_skills(names)
    findings += unlisted.plain_folders(catalog)
    if workspace.personal:
        findings += settings_findings(None, names)
    if project:
        findings += settings_findings(project, names)
        findings += unlisted.outside_roots(workspace, catalog, packages)
        for note in registry_notes(workspace):
            findings.append(Finding(forge_path(project, REGISTRY), "warning", note, "", mistake=False))
    for skill in catalog.skills:
        is_ours = skill.in_repository and not is_in_dependency(real_path(skill.file), checkout.project)
        if is_ours and _is_personal(skill.file, checkout):
            message = "git ignores it, or its link works only on this machine, so teammates do not get it"
            findings.append(Finding(skill.file, "note", message, "Commit it, if it is for the team.", False))
    installed = _installed_folders(catalog, checkout.project)
    for index, finding in enumerate(findings):
        if _is_personal(finding.path, checkout) or _is_another_authors(finding, installed):
            findings[index] = finding._replace(mistake=False)
    for problem in agent_problems(workspace, catalog):
        findings.append(Finding(*problem, mistake=not workspace.personal and problem.kind == "warning"))
    return Diagnosis(catalog, _less_accepted(findings, checkout.project), checkout.project)


def diagnose_path(path: str) -> Diagnosis:
    is_file = not os.path.isdir(path)
    top = real_path(os.path.dirname(path) if is_file else path)
    project = find_project(top) or top
    checkout = Checkout(project)
    roots = _roots_under(top, project)
    catalog = collect([root._replace(only="committed") for root in roots])
    if not catalog.skills or not checkout.top:  # git may ignore the very folder that was asked for
        catalog = collect(roots)
    if is_file:
        file = os.path.join(top, os.path.basename(path))
        skills = [skill for skill in (*catalog.skills, *catalog.copies) if skill.path == file]
        catalog = Catalog(tuple(skills), tuple(problem for problem in catalog.problems if problem.path == file))
    names = _names(catalog, (), project)
    findings = skill_findings(_without_shadows(catalog), checkout, is_published=True)
    findings += unlisted.plain_folders(catalog)
    if len(catalog.skills) > 1:  # what one skill requires lies outside the path
        findings += missing_sub_skills(names)
    if top == project and not is_file:
        findings += settings_findings(project, names)
    if not catalog.skills and not any(finding.kind == "skipped" for finding in findings):
        findings.append(Finding(path, "skipped", "there is no skill here", "Name a folder with a SKILL.md below it."))
    return Diagnosis(catalog, _less_accepted(findings, project), project)


def _roots_under(top: str, project: str) -> list[Root]:
    """Each folder of skills is a root, and so is each skill's own folder. The walker finds no file twice."""
    roots = []
    with TimeLimit(f"Searching {top}", "Name a folder that is nearer to the skills."):
        for folder, folders, files in os.walk(top):
            is_skill = any(map(is_skill_md, files))
            holds_skills = "skills" in Path(folder).parts[-2:] if folder == top else Path(folder).name == "skills"
            if holds_skills or is_skill:
                roots.append(Root(folder, "project", _DEPTH if holds_skills else 0, checkout=project))
            passed_over = _NOT_SEARCHED | RESOURCE_FOLDERS if is_skill else _NOT_SEARCHED
            folders[:] = sorted(name for name in folders if name.lower() not in passed_over)
    return roots


def _without_shadows(catalog: Catalog) -> Catalog:
    """Each plugin or package has names of its own."""
    return catalog._replace(problems=tuple(problem for problem in catalog.problems if problem.kind != "shadowed"))


def _names(catalog: Catalog, others: Iterable[Skill], project: str) -> Names:
    """A locked skill may be named before it is restored."""
    locked = [Skill(Path(folder).name, "project", "", None) for folder in locked_skills(project) or ()]
    by_name = {skill.name: skill for skill in (*locked, *others, *catalog.skills)}
    return Names(catalog._replace(skills=tuple(by_name.values())))


def _is_personal(path: str, checkout: Checkout) -> bool:
    return not is_below(path, checkout.project) or (os.path.isfile(path) and not checkout.is_shared(path))


def _installed_folders(catalog: Catalog, project: str) -> set[Path]:
    names = managed_by_another_tool(project)
    folders = [real_path(skill.folder) for skill in catalog.skills if skill.name in names and skill.folder]
    folders += locked_skills(project) or ()
    return set(map(Path, folders))


def _is_another_authors(finding: Finding, installed: set[Path]) -> bool:
    """How an installed skill is written is no mistake of the project's, unless it is unreadable or hides text."""
    real = Path(real_path(finding.path))
    is_grave = os.path.exists(real) and (finding.kind == "skipped" or finding.fix == INVISIBLE_FIX)
    return not is_grave and not installed.isdisjoint([real, *real.parents])


def _less_accepted(findings: list[Finding], project: str) -> list[Finding]:
    """What `[doctor] ignore` covers is still shown, as advice."""
    globs = load_settings(project, personal=False).doctor_ignore
    with TimeLimit("Matching `[doctor] ignore`"):
        accepted = GlobMatcher((portable(finding.path, project) for finding in findings), project).hits(globs)
    return [each._replace(mistake=False) if portable(each.path, project) in accepted else each for each in findings]
