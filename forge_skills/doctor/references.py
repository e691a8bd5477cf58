"""Settings and headers that name a skill or a file which is not there."""

import os
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from forge_skills.doctor import Finding
from forge_skills.doctor.header import bad_glob
from forge_skills.errors import ForgeError
from forge_skills.git import project_files
from forge_skills.install.lockfile import read_lock
from forge_skills.places import portable
from forge_skills.routing.globs import GlobMatcher, glob_fault
from forge_skills.settings import (
    Settings,
    Workspace,
    load_settings,
    project_settings_path,
    user_settings_path,
)
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names
from forge_skills.text import counted


def with_expected(catalog: Catalog, project: str, others: Sequence[Skill] = ()) -> Catalog:
    """Add what may be named although the catalog lacks it: `others`, and locked skills that are not yet restored."""
    try:
        locked = [Skill(name, "project", "", None) for name in read_lock(project)]
    except ForgeError:
        locked = []  # the commands that need the lock file say what is wrong with it
    names = {skill.name for skill in catalog.skills}
    added = {skill.name: skill for skill in (*locked, *others) if skill.name not in names}
    return catalog._replace(skills=(*catalog.skills, *added.values()))


def missing_sub_skills(names: Names) -> Iterator[Finding]:
    for skill in names.catalog.skills:
        for name in skill.required_sub_skills:
            if names.required(name, skill) is None:
                yield Finding(
                    skill.path or skill.name,
                    "warning",
                    f"the required sub-skill {name} is missing",
                    "Install it, or take it out of `required-sub-skills`.",
                    cause="a required sub-skill is missing",
                    is_mistake=not _is_installed_apart(name),
                )


def named_in(settings: Settings) -> list[str]:
    """The skills that rules and commands name."""
    return [*settings.rules, *(name for names in settings.commands.values() for name in names)]


def settings_findings(workspace: Workspace, names: Names) -> Iterator[Finding]:
    """The project's settings, and the user's if the workspace has them."""
    if workspace.project:
        ours = load_settings(workspace.project, personal=False)
        path = project_settings_path(workspace.project)
        yield from _file_findings(path, ours, names)
        # The user's rules serve many projects, so need not match a file in this one.
        yield from _rules_without_files(path, ours, workspace.project)
    if workspace.personal:
        yield from _file_findings(user_settings_path(), load_settings(None), names)


def _file_findings(path: str, settings: Settings, names: Names) -> Iterator[Finding]:
    for warning in settings.warnings:
        message = warning.removeprefix(path).lstrip(": ")
        yield Finding(path, "warning", message, "Correct or remove it.", cause="a setting is ignored")
    for name, rule in settings.rules.items():
        yield from _absent(path, f"[route.{name}]", name, names)
        for glob in rule.paths:
            if fault := glob_fault(glob):
                yield bad_glob(path, f"[route.{name}] paths", glob, fault)
    for command, listed in settings.commands.items():
        for name in listed:
            yield from _absent(path, f"{name}, under [commands] for {command},", name, names)


def _absent(path: str, subject: str, name: str, names: Names) -> Iterator[Finding]:
    if names.get(name):
        return
    close = get_close_matches(name[:200], names.listed, n=1)
    message = f"{subject} matches no skill" + (f"; did you mean {close[0]}?" if close else "")
    fix = "Correct the name or add the skill. A setting for a personal skill belongs in your own config.toml."
    yield Finding(path, "warning", message, fix, "a setting names no skill", is_mistake=not _is_installed_apart(name))


def _is_installed_apart(name: str) -> bool:
    """A plugin's skill or a server's prompt, which no clone brings with it."""
    return ":" in name or name.startswith("mcp__")


def _rules_without_files(path: str, settings: Settings, project: str) -> Iterator[Finding]:
    rules = {name: rule.paths for name, rule in settings.rules.items() if not all(map(glob_fault, rule.paths))}
    files = project_files(project) if rules else []
    matcher = GlobMatcher(files)
    for name, globs in rules.items():
        if not matcher.hits(globs) and not matcher.budget.has_refused and not _reaches_into_submodule(globs, files):
            message = f"[route.{name}] paths matches no file: {', '.join(globs)}"
            fix = "Correct the globs, which start at the project's top, or remove them."
            yield Finding(path, "warning", message, fix, cause="a rule matches no file")


def _reaches_into_submodule(globs: Sequence[str], files: list[str]) -> bool:
    """Git lists a submodule as one file, whether or not it is populated."""
    return any(glob.startswith(f"{file}/") for file in files for glob in globs)


def rules_status(project: str, catalog: Catalog) -> list[str]:
    """A few sentences on the project's rules. They are no findings, since a project may do without rules."""
    count = len(load_settings(project, personal=False).rules)
    lines = [f"{counted(count, 'rule')} in .forge/config.toml"] if count else []
    if not count and any(skill.in_repository for skill in catalog.skills):
        lines.append("none yet. Rules send each skill to the right tasks; run /forge.tune in your agent to write them")
    roots = [root.path for root in catalog.roots if root.checkout == project]
    for folder in dict.fromkeys([*roots, os.path.join(project, ".claude"), os.path.join(project, ".claude", "hooks")]):
        if os.path.isfile(path := os.path.join(folder, "skill-rules.json")):
            lines.append(f"forge does not follow {portable(path, project)}; /forge.tune carries its rules over")
    return lines
