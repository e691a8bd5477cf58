from collections.abc import Sequence

import click

from ...git import project_files
from ...routing.globs import GlobMatcher
from ...routing.paths import given_file
from ...routing.rules import rule_warnings
from ...skills.model import Skill
from ...skills.scan import scan
from ...text import counted
from ...tune.coverage import Rule, costliest_folders, dead_globs, governed_files, project_rules, tokens
from ...tune.question import skills_to_tune
from ...watchdog import TimeLimit
from ..display import say_table, say_wrapped
from ..options import json_option
from ..output import advise, current_workspace, say, say_json, warn


@click.command("rules")
@click.argument("named", metavar="[FILE]...", nargs=-1, type=click.Path())
@json_option
def command(named: tuple[str, ...], as_json: bool) -> None:
    """Show what each rule covers and costs.

    With FILE, which need not exist, show the skills that govern it. A folder stands for its files.
    """
    workspace = current_workspace()
    project = workspace.require_project()
    warn(*rule_warnings(workspace.settings))
    top = workspace.from_top()
    catalog = scan(top)
    rules = project_rules(top, catalog)
    files = project_files(project)
    wanted = _files_meant([given_file(workspace, file) for file in named], files)
    matches = governed_files(rules, wanted, project)
    if named:
        rules = {skill: rule for skill, rule in rules.items() if matches[skill]}
    if as_json:
        rows = []
        for skill, covered in governed_files(rules, files, project).items():
            row = {"name": skill.name, "paths": rules[skill].globs, "always": rules[skill].always}
            row |= {"files": len(covered), "tokens": tokens(skill)}
            rows.append(row | {"matches": matches[skill]} if named else row)
        say_json({"rules": rows})
    elif named and rules:
        cells = [
            (file, skill.name, f"{tokens(skill):,}", glob) for skill in rules for file, glob in matches[skill].items()
        ]
        say_table(("File", "Skill", "Tokens", "Rule"), sorted(cells))
    elif named:
        advise(f"No skill governs {', '.join(named)}.")
    else:
        say_rules(rules, list(rules), files, project)
        if without := [skill for skill in skills_to_tune(top, catalog) if skill not in rules]:
            say_wrapped(f"With no rule: {counted(len(without), 'skill')} of the project. `forge tune` proposes rules.")
        elif not rules:
            advise("This project shares no skill that a model may load. `forge new` writes one.")


def _files_meant(named: list[str], files: list[str]) -> list[str]:
    """A file outside the project is governed by nothing."""
    meant = []
    for name in named:
        if not name.startswith(("/", "~/")):
            folder = f"{name.rstrip('/')}/" if name not in ("", ".") else ""
            meant += [file for file in files if file.startswith(folder)] or [name.rstrip("/")]
    return meant


def say_rules(rules: dict[Skill, Rule], shown: Sequence[Skill], files: list[str], project: str) -> None:
    if not shown:
        return
    governed = governed_files(rules, files, project)
    rows = []
    for skill in sorted(shown, key=lambda skill: skill.name):
        globs = ["always"] * rules[skill].always + rules[skill].globs
        rows.append((skill.name, f"{len(governed[skill]):,}", f"{tokens(skill):,}", ", ".join(globs)))
    say_table(("Skill", "Files", "Tokens", "Rule"), rows)
    say("")
    matcher = GlobMatcher(files, project)
    with TimeLimit("Matching the rules"):
        for skill in shown:
            if dead := ", ".join(dead_globs(rules[skill], matcher, governed[skill])):
                say_wrapped(f"No file matches {dead}, in the rule for {skill.name}.")
    if folders := costliest_folders(governed):
        costs = ", ".join(f"{folder} ({cost:,})" for folder, cost in folders.items())
        say_wrapped(f"One change costs the most tokens in {costs}.")
