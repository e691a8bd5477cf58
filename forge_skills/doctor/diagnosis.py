"""Running every check, on a workspace or under a path, and deciding which findings are the project's mistakes."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forge_skills.doctor import unlisted
from forge_skills.doctor.findings import Finding, advice
from forge_skills.doctor.settings import missing_sub_skills, settings_findings
from forge_skills.doctor.skills import INVISIBLE, SHADOWED, duplicates, skill_findings
from forge_skills.errors import ForgeError
from forge_skills.files import forge_path, is_below, is_skill_md, list_names, real_path
from forge_skills.init.status import agent_problems
from forge_skills.install.locked import locked_skills, managed_by_another_tool
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, is_in_dependency, is_marked, portable
from forge_skills.registry import REGISTRY
from forge_skills.registry.refresh import registry_notes
from forge_skills.routing.globs import GlobMatcher
from forge_skills.settings import Workspace, load_settings
from forge_skills.skills.collect import collect, is_plumbing
from forge_skills.skills.model import NOT_UNICODE, Catalog, Problem, Root, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.reading import read_file
from forge_skills.skills.roots import project_roots
from forge_skills.skills.scan import scan, unnamed_roots
from forge_skills.skills.walk import NOT_SKILLS, RESOURCE_FOLDERS
from forge_skills.tracked import Checkout, links_to
from forge_skills.watchdog import TimeLimit

_DEPTH = 8  # below a folder of skills
_TOOLS_FOLDERS = DEPENDENCY_FOLDERS | {".git", ".hg", ".venv", ".tox", ".nox", ".cache"}


class Diagnosis(NamedTuple):
    catalog: Catalog
    findings: list[Finding]
    project: str  # whose `[doctor] ignore` counts


def diagnose(workspace: Workspace) -> Diagnosis:
    """Check all that a workspace has. One that is not `personal` gives the same mistakes on every machine."""
    project = workspace.project
    checkout = Checkout(project or os.devnull)
    catalog = scan(workspace, fresh=True)
    packages = [root for root in unnamed_roots(workspace) if not unlisted.is_sample(root)]
    catalogs = [catalog]
    for package in packages:
        root = project_roots(workspace)[0]._replace(path=str(Path(checkout.project, package)))
        if root not in catalog.roots:
            catalogs.append(collect([root]))
    every = [skill for each in catalogs for skill in _skills_of(each)]
    names = _names(catalog, [*catalog.skills, *every], checkout.project)
    # Neither a plugin's files nor a dependency's are the user's to mend.
    skills = [skill for skill in every if skill.in_repository or not skill.plugin]
    skills = [skill for skill in skills if not is_in_dependency(real_path(skill.file), checkout.project)]

    findings = list(duplicates([skill for skill in skills if checkout.is_shared(skill.file)], project))
    clashes = {finding.path for finding in findings if finding.kind == "shadowed"}
    for each in catalogs:
        findings += _scan_findings(each, skills, clashes)
        findings += unlisted.plain_folders(each, workspace.settings, names)
    findings += unlisted.passed_over_skills(catalog, checkout)
    findings += skill_findings(skills, checkout, is_published=False)
    findings += missing_sub_skills(names)
    if project:
        findings += settings_findings(project, names)
        findings += _left_out(workspace, catalog, packages, checkout)
    if workspace.personal:
        findings += settings_findings(None, names)
    findings = _own_mistakes(_shared_mistakes(findings, checkout), catalog, checkout.project)
    for problem in agent_problems(workspace, catalog):
        findings.append(advice(problem)._replace(is_mistake=not workspace.personal and problem.kind == "warning"))
    return Diagnosis(catalog, _less_accepted(findings, project), checkout.project)


def diagnose_path(path: str) -> Diagnosis:
    """Check one skill's file, or the skills under a folder, as they would be published."""
    real = real_path(path)
    folder = real if os.path.isdir(real) else os.path.dirname(real)
    project = find_project(folder) or folder
    checkout = Checkout(project)
    catalog = _catalog_under(folder, checkout) if folder == real else _one_file(path)
    skills = [skill for skill in _skills_of(catalog) if _is_meant_as_skill(skill)]
    names = _names(catalog, skills, project)

    findings = [each for each in _scan_findings(catalog, skills) if each.kind not in ("shadowed", "excluded")]
    findings += duplicates(skills, os.getcwd())
    findings += skill_findings(skills, checkout, is_published=True)
    findings += unlisted.plain_folders(catalog, load_settings(project, personal=False), names)
    if folder == real and not _is_skill(folder):  # what one skill requires lies outside the path
        findings += missing_sub_skills(names)
    if real == project:
        findings += settings_findings(project, names)
    if checkout.is_shared(skills[0].file if skills else path):
        findings = _shared_mistakes(findings, checkout)
    if not skills and not any(finding.kind == "skipped" for finding in findings):
        findings.append(Finding(path, "skipped", "there is no skill here", "Name a folder with a SKILL.md below it."))
    return Diagnosis(catalog._replace(skills=tuple(skills)), _less_accepted(findings, project), project)


def _one_file(path: str) -> Catalog:
    file, folder = read_file(path), os.path.dirname(path)
    if file.fault:
        return Catalog((), (Problem(path, "skipped", file.fault, file.fix),))
    return Catalog((file.as_skill(file.name or os.path.basename(folder), path, Root(folder, "project")),))


def _catalog_under(top: str, checkout: Checkout) -> Catalog:
    """Each folder of skills is a root, and so is each skill's own folder. The walker finds no file twice."""
    depths = {}
    names = list_names(top)
    is_repository = is_marked(top) or not {"skills", "plugins", ".claude-plugin"}.isdisjoint(names)
    if not is_repository and ("skills" in Path(top).parts[-3:] or any(_is_skill(Path(top, name)) for name in names)):
        depths[top] = _DEPTH
    with TimeLimit(f"Searching {top}", "Name a folder that is nearer to the skills."):
        for folder, folders, files in os.walk(top):
            is_skill = any(map(is_skill_md, files))
            if is_skill or Path(folder).name == "skills":
                depths.setdefault(folder, _DEPTH if Path(folder).name == "skills" else 0)
            skipped = _TOOLS_FOLDERS | (RESOURCE_FOLDERS if is_skill else set())
            for name in folders[:]:
                if name.lower() in skipped or (name.lower() in unlisted.FIXTURES and not _is_skill(Path(folder, name))):
                    folders.remove(name)
    roots = [Root(folder, "project", depth, checkout=checkout.project) for folder, depth in sorted(depths.items())]
    committed = collect([root._replace(only="committed") for root in roots]) if checkout.top else Catalog(())
    return committed if committed.skills else collect(roots)  # git may ignore the very folder that was asked for


def _is_skill(folder: str | Path) -> bool:
    return any(map(is_skill_md, list_names(folder)))


def _is_meant_as_skill(skill: Skill) -> bool:
    return skill.is_skill_md or NOT_SKILLS.isdisjoint(os.path.relpath(skill.file, skill.root).lower().split(os.sep))


def _skills_of(catalog: Catalog) -> list[Skill]:
    """With those that agents load although forge does not list them: hidden copies, and orchestrators' plumbing."""
    skills = [skill for skill in (*catalog.skills, *catalog.copies) if skill.path]
    for problem in catalog.problems:
        name = Path(problem.path).parent.name
        if problem.kind == "excluded" and is_plumbing(name) and name != "_shared":
            root = next(root for root in catalog.roots if is_below(problem.path, root.path))
            skills.append(read_file(problem.path).as_skill(name, problem.path, root))
    return skills


def _names(catalog: Catalog, skills: list[Skill], project: str) -> Names:
    """A locked skill may be named before it is restored."""
    locked = [Skill(Path(folder).name, "project", "", None) for folder in locked_skills(project) or ()]
    by_name: dict[str, Skill] = {}
    for skill in *skills, *locked:
        by_name.setdefault(skill.name, skill)
    return Names(catalog._replace(skills=tuple(by_name.values())))


def _scan_findings(catalog: Catalog, checked: list[Skill], clashes: Collection[str] = ()) -> Iterator[Finding]:
    """The scan's own problems, less those that other checks explain more fully."""
    paths = {skill.path for skill in checked}
    for problem in dict.fromkeys(catalog.problems):
        if problem.kind == "shadowed":
            if problem.path not in clashes:
                yield advice(problem)._replace(cause=SHADOWED)
        elif problem.path not in paths or (problem.kind != "repaired" and problem.message != NOT_UNICODE):
            yield advice(problem)._replace(is_mistake=problem.kind == "skipped")


def _left_out(workspace: Workspace, catalog: Catalog, packages: list[str], checkout: Checkout) -> list[Finding]:
    """What the registry, or a teammate's clone, lacks."""
    with TimeLimit("Searching for skills outside the roots"):
        outside = unlisted.Unlisted(workspace, catalog, packages)
        findings = list(outside.committed())
        if workspace.personal:
            findings += outside.shipped()
    for skill in catalog.skills:
        if not skill.in_repository or checkout.is_shared(skill.file):
            continue
        if not is_in_dependency(real_path(skill.file), checkout.project):
            cause = "git ignores it" if checkout.is_ignored(skill.file) else "its link works only on this machine"
            fix = "If it is for the team, commit it in the project."
            findings.append(Finding(skill.file, "note", f"{cause}, so teammates do not get it", fix, cause, False))
    for note in registry_notes(workspace):
        findings.append(Finding(forge_path(checkout.project, REGISTRY), "warning", note, "", is_mistake=False))
    return findings


def _shared_mistakes(findings: list[Finding], checkout: Checkout) -> list[Finding]:
    """What is wrong with a file that teammates do not get is no mistake of the project's."""
    judged = []
    for finding in findings:
        path = Path(finding.path)
        if finding.is_mistake and os.path.islink(path):  # wherever it leads
            is_shared = is_below(path, checkout.project) and checkout.would_commit(links_to(finding.path)[0])
        else:
            files = path.rglob("*.md") if os.path.isdir(path) else [path]
            is_shared = finding.is_mistake and any(checkout.is_shared(str(file)) for file in files)
        judged.append(finding._replace(is_mistake=is_shared))
    return judged


def _own_mistakes(findings: list[Finding], catalog: Catalog, project: str) -> list[Finding]:
    """How another author wrote an installed skill is none either, unless it is unreadable or hides text."""
    installed = set(locked_skills(project) or ())
    with suppress(ForgeError):  # `skill list` warns of a damaged file
        names = managed_by_another_tool(project)
        installed |= {real_path(skill.folder) for skill in catalog.skills if skill.name in names and skill.folder}
    judged = []
    for finding in findings:
        real = real_path(finding.path)
        is_grave = finding.kind in ("skipped", "shadowed") or finding.cause == INVISIBLE
        is_installed = any(str(folder) in installed for folder in (real, *Path(real).parents))
        if is_installed and not (is_grave and os.path.exists(real)):
            finding = finding._replace(is_mistake=False)
        judged.append(finding)
    return judged


def _less_accepted(findings: list[Finding], project: str | None) -> list[Finding]:
    """What `[doctor] ignore` covers is still shown, as advice."""
    globs = load_settings(project, personal=False).doctor_ignore
    paths = {}
    for finding in findings:
        if finding.is_mistake and globs:  # with a slash, `folder/**` covers the folder itself
            paths[finding.path] = portable(finding.path, project) + ("/" if os.path.isdir(finding.path) else "")
    with TimeLimit("Matching `[doctor] ignore`"):
        accepted = GlobMatcher(paths.values(), project).hits(globs)
    return [each._replace(is_mistake=False) if paths.get(each.path) in accepted else each for each in findings]
