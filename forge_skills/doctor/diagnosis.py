"""Running every check, on a workspace or under a path, and deciding which findings are the project's mistakes."""

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from forge_skills.agents.roots import is_synced
from forge_skills.doctor import unlisted
from forge_skills.doctor.findings import Finding, advice
from forge_skills.doctor.header import dropped
from forge_skills.doctor.settings import missing_sub_skills, settings_findings
from forge_skills.doctor.sharing import Sharing
from forge_skills.doctor.skills import INVISIBLE, SHADOWED, duplicates, skill_findings
from forge_skills.errors import ForgeError
from forge_skills.files import forge_path, is_below, is_skill_md, list_names, real_path
from forge_skills.init.status import agent_problems
from forge_skills.install.locked import managed_by_another_tool
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, is_marked, portable
from forge_skills.registry import REGISTRY
from forge_skills.registry.refresh import registry_notes
from forge_skills.routing.globs import GlobMatcher
from forge_skills.settings import Settings, Workspace, load_settings, project_settings_path
from forge_skills.skills.collect import collect, is_plumbing
from forge_skills.skills.model import NOT_UNICODE, Catalog, Problem, Root, Skill
from forge_skills.skills.names import Names
from forge_skills.skills.reading import read_file
from forge_skills.skills.scan import scan, unnamed_roots
from forge_skills.skills.walk import NOT_SKILLS, RESOURCE_FOLDERS
from forge_skills.watchdog import TimeLimit

_DEPTH = 8  # below a folder of skills
_TOOLS_FOLDERS = DEPENDENCY_FOLDERS | {".git", ".hg", ".venv", ".tox", ".nox", ".cache"}


class Diagnosis(NamedTuple):
    catalog: Catalog
    findings: list[Finding]
    project: str | None  # whose `[doctor] ignore` counts


def diagnose(workspace: Workspace) -> Diagnosis:
    """Check all that a workspace has. One that is not `personal` gives the same mistakes on every machine."""
    project = workspace.project
    sharing = Sharing(project or os.devnull)
    catalog = scan(workspace, fresh=True)
    packages = [root for root in unnamed_roots(workspace) if not unlisted.is_sample(root)]
    search = workspace.settings.project_search
    catalogs = [catalog]
    for package in packages:
        root = Root(str(Path(sharing.project, package)), "project", search.max_depth, search.exclude, checkout=project)
        if root.path not in {scanned.path for scanned in catalog.roots}:
            catalogs.append(collect([root._replace(only="committed")]))
    every = [skill for each in catalogs for skill in _skills_of(each)]
    # Neither a plugin's files nor a dependency's are the user's to mend.
    skills = [skill for skill in every if skill.in_repository or not skill.plugin]
    skills = [skill for skill in skills if not sharing.is_dependency(skill.file)]
    shared = [skill for skill in skills if skill.in_repository and sharing.has(skill.file)]
    names = _names(catalog._replace(skills=(*catalog.skills, *every)), sharing)

    findings = list(duplicates(shared, project))
    findings += _scan_findings(catalogs, skills, {finding.path for finding in findings if finding.kind == "shadowed"})
    findings += unlisted.passed_over_skills(catalog, sharing)
    findings += skill_findings(skills, sharing, is_published=False)
    findings += _nested(skills)
    findings += missing_sub_skills(names)
    for each in catalogs:
        findings += unlisted.plain_folders(each, _reached(workspace.settings, names))
    if workspace.personal:
        findings += settings_findings(None, names)
        findings += unlisted.plugins_elsewhere(workspace, catalog)
    if project:
        findings += settings_findings(project, names)
    findings = _with_own_mistakes(findings, catalog, sharing)
    if project:
        findings += sharing.broken_links(root for root in catalog.roots if root.checkout == project)
        findings += _left_out(workspace, catalog, packages, sharing)
    for problem in agent_problems(workspace, catalog):
        findings.append(advice(problem)._replace(is_mistake=not workspace.personal and problem.kind == "warning"))
    return Diagnosis(catalog, _less_accepted(findings, project), project)


def diagnose_path(path: str) -> Diagnosis:
    """Check one skill's file, or the skills under a folder, as they would be published."""
    real = real_path(path)
    folder = real if os.path.isdir(real) else os.path.dirname(real)
    project = find_project(folder) or folder
    sharing = Sharing(project, asked_for=real)
    if os.path.isdir(path):
        with TimeLimit(f"Searching {path}", "Name a folder that is nearer to the skills."):
            roots = list(_roots_under(path))
        catalog = collect(roots)
        skills = [skill for skill in _skills_of(catalog) if _is_meant_as_skill(skill) and sharing.has(skill.file)]
    else:
        catalog = _one_file(path)
        skills = list(catalog.skills)
    names = _names(catalog._replace(skills=tuple(skills)), sharing)
    settings = load_settings(project, personal=False)

    findings = [each for each in _scan_findings([catalog], skills) if each.kind not in ("shadowed", "excluded")]
    findings += duplicates(skills, os.getcwd())
    findings += skill_findings(skills, sharing, is_published=True)
    findings += unlisted.plain_folders(catalog, _reached(settings, names))
    is_one_skill = not os.path.isdir(path) or _is_skill(path)  # what it requires lies outside the path
    for finding in missing_sub_skills(names):
        findings.append(finding._replace(is_mistake=finding.is_mistake and not is_one_skill))
    if os.path.isfile(project_settings_path(path)):
        findings += settings_findings(project, names)
    findings = [finding for finding in findings if sharing.has(finding.path)]
    findings += sharing.broken_links(catalog.roots)
    if not skills and not any(finding.kind == "skipped" for finding in findings):
        fix = "Name a folder that has a SKILL.md in it or below it."
        findings.append(Finding(path, "skipped", "there is no skill here", fix))
    return Diagnosis(catalog._replace(skills=tuple(skills)), _less_accepted(findings, project), project)


def _one_file(path: str) -> Catalog:
    file, folder = read_file(path), os.path.dirname(path)
    if file.fault:
        return Catalog((), (Problem(path, "skipped", file.fault, file.fix),))
    return Catalog((file.as_skill(file.name or os.path.basename(folder), path, Root(folder, "project")),))


def _roots_under(top: str) -> Iterator[Root]:
    """Each folder of skills, and each skill's own folder. The walker finds no file twice."""
    names = list_names(top)
    is_repository = is_marked(top) or not {"skills", "plugins", ".claude-plugin"}.isdisjoint(names)
    holds_skills = "skills" in Path(top).parts[-3:] or any(_is_skill(os.path.join(top, name)) for name in names)
    if holds_skills and not is_repository:
        yield Root(top, "project", _DEPTH)
    for folder, folders, files in os.walk(top):
        is_skill = any(map(is_skill_md, files))
        if is_skill or os.path.basename(folder) == "skills":
            yield Root(folder, "project", 0 if is_skill and os.path.basename(folder) != "skills" else _DEPTH)
        skipped = _TOOLS_FOLDERS | (RESOURCE_FOLDERS if is_skill else set())
        for name in folders[:]:
            is_fixtures = name.lower() in unlisted.FIXTURES and not _is_skill(os.path.join(folder, name))
            if is_fixtures or name.lower() in skipped:
                folders.remove(name)
        folders.sort()


def _is_skill(folder: str) -> bool:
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


def _names(catalog: Catalog, sharing: Sharing) -> Names:
    """A locked skill may be named before it is restored."""
    locked = [Skill(os.path.basename(folder), "project", "", None) for folder in sharing.locked]
    by_name: dict[str, Skill] = {}
    for skill in *catalog.skills, *locked:
        by_name.setdefault(skill.name, skill)
    return Names(catalog._replace(skills=tuple(by_name.values())))


def _reached(settings: Settings, names: Names) -> Iterator[str]:
    """The files that a rule, a command or another skill asks for by name."""
    wanted = set(settings.rules).union(*settings.commands.values())
    wanted = wanted.union(*(skill.required_sub_skills for skill in names.catalog.skills))
    return (skill.file for skill in map(names.get, wanted) if skill and skill.path)


def _scan_findings(catalogs: list[Catalog], checked: list[Skill], clashes: Collection[str] = ()) -> Iterator[Finding]:
    """The scans' own problems, less those that other checks explain more fully."""
    paths = {skill.path for skill in checked}
    for catalog in catalogs:
        for problem in dict.fromkeys(catalog.problems):
            if problem.kind == "shadowed":
                if problem.path not in clashes:
                    yield advice(problem)._replace(cause=SHADOWED)
            elif problem.path not in paths or (problem.kind != "repaired" and problem.message != NOT_UNICODE):
                yield advice(problem)._replace(is_mistake=problem.kind == "skipped")


def _nested(skills: Sequence[Skill]) -> Iterator[Finding]:
    for skill in skills:
        folder = os.path.dirname(skill.file)
        if skill.root not in (folder, os.path.dirname(folder)) and not skill.plugin and not is_synced(folder):
            yield dropped(skill.file, "nested")._replace(is_mistake=False)  # forge itself reads it


def _left_out(workspace: Workspace, catalog: Catalog, packages: list[str], sharing: Sharing) -> list[Finding]:
    """What the registry, or a teammate's clone, lacks."""
    outside = unlisted.Unlisted(workspace, catalog, packages)
    with TimeLimit("Searching for skills outside the roots"):
        findings = list(outside.committed())
        if workspace.personal:
            findings += outside.shipped()
    if workspace.personal:
        findings += sharing.not_shared(skill.file for skill in catalog.skills if skill.in_repository)
    for note in registry_notes(workspace):
        findings.append(Finding(forge_path(sharing.project, REGISTRY), "warning", note, "", is_mistake=False))
    return findings


def _with_own_mistakes(findings: list[Finding], catalog: Catalog, sharing: Sharing) -> list[Finding]:
    """A fault is no mistake of the project's in a file that teammates lack, nor in how another author wrote a skill."""
    others = [root.path for root in catalog.roots if root.scope != "project" or root.plugin]
    installed = sharing.locked[:]
    with suppress(ForgeError):  # `skill list` warns of a damaged file
        names = managed_by_another_tool(sharing.project)
        installed += [real_path(skill.folder) for skill in catalog.skills if skill.name in names and skill.folder]
    judged = []
    for finding in findings:
        is_mistake = finding.is_mistake and sharing.has(finding.path)
        if is_mistake and any(is_below(finding.path, root) for root in others):
            is_mistake = False
        if is_mistake and any(is_below(real_path(finding.path), folder) for folder in installed):
            is_mistake = finding.kind in ("skipped", "shadowed") or finding.cause == INVISIBLE
        judged.append(finding._replace(is_mistake=is_mistake))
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
