"""Settings and headers that name a skill or a file which is not there."""

from collections.abc import Iterator
from itertools import chain

from ..git import project_files
from ..places import project_settings_path, user_settings_path
from ..routing.globs import GlobMatcher, glob_fault
from ..routing.rules import rule_warnings
from ..settings import Settings, load_settings
from ..skills.names import Names
from ..watchdog import TimeLimit
from .findings import Finding


def missing_sub_skills(names: Names) -> Iterator[Finding]:
    for skill in names.catalog.skills:
        for name in skill.required_sub_skills:
            if names.required(name, skill) is None:
                message = f"the required sub-skill {name} is missing"
                fix = "Install it, or take it out of `required-sub-skills`."
                yield Finding(skill.location, "warning", message, fix, mistake=_comes_with_clone(name))


def settings_findings(project: str | None, names: Names) -> list[Finding]:
    path = project_settings_path(project) if project else user_settings_path()
    settings = load_settings(project, personal=project is None)
    findings = []
    with TimeLimit("Checking the settings"):
        for warning in *settings.warnings, *rule_warnings(settings):
            message = warning.removeprefix(path).lstrip(": ")
            findings.append(Finding(path, "warning", message, "Correct or remove it."))
        for name in dict.fromkeys(chain(settings.rules, *settings.commands.values())):
            if names.get(name) is None:
                fix = "Correct the name or add the skill. A setting for a personal skill belongs in your own settings."
                findings.append(Finding(path, "warning", f"{name} matches no skill", fix, _comes_with_clone(name)))
        if project:  # the user's rules serve many projects, so need not match a file in this one
            findings += _rules_without_files(path, settings, project)
    return findings


def _comes_with_clone(name: str) -> bool:
    """A plugin's skill or a server's prompt does not."""
    return ":" not in name and not name.startswith("mcp__")


def _rules_without_files(path: str, settings: Settings, project: str) -> Iterator[Finding]:
    rules = {name: rule.paths for name, rule in settings.rules.items() if not all(map(glob_fault, rule.paths))}
    files = project_files(project) if rules else []
    matcher = GlobMatcher(files, project)
    for name, globs in rules.items():
        if matcher.hits(globs):
            continue
        # Git lists a submodule as one file, whether or not it is populated.
        if not any(glob.startswith(f"{file}/") for file in files for glob in globs):
            message = f"[route.{name}] paths matches no file: {', '.join(globs)}"
            fix = "Correct the globs, which start at the project's top, or remove them."
            yield Finding(path, "warning", message, fix)
