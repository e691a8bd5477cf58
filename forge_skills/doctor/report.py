"""What `forge doctor` gathers and prints."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, get_args

from forge_skills.cli.display import say_wrapped
from forge_skills.cli.output import say
from forge_skills.doctor import Finding, advice, by_cause, without_echoes
from forge_skills.doctor.doctor import diagnose, diagnose_path
from forge_skills.init.checkup import HookFile, HookStatus, hook_status, host_problems
from forge_skills.places import portable
from forge_skills.settings import open_workspace
from forge_skills.skills.model import Catalog, ProblemKind
from forge_skills.text import counted

_EXAMPLES = 3


class Report(NamedTuple):
    catalog: Catalog
    findings: list[Finding]
    base: str | None  # paths are spelled from here
    has_skipped: bool
    project: str | None = None
    hooks: Sequence[HookStatus] = ()


def check_path(path: str) -> Report:
    here = os.getcwd()
    catalog, findings = diagnose_path(os.path.abspath(path), here)
    return Report(catalog, findings, here, has_skipped=any(finding.kind == "skipped" for finding in findings))


def check_workspace(*, strict: bool) -> Report:
    """A strict check sees nothing of this machine, nor of the folder that it was started in."""
    workspace = open_workspace(personal=not strict)
    if strict:
        workspace.require_project()
        workspace = workspace.from_top()
    catalog, findings = diagnose(workspace)
    report = Report(catalog, findings, workspace.project, bool(catalog.skipped), workspace.project)
    for problem in host_problems(workspace, catalog):
        findings.append(advice(problem)._replace(is_mistake=strict and problem.kind == "warning"))
    return report if strict else report._replace(hooks=hook_status(workspace))


def as_json(report: Report) -> dict[str, object]:
    found = Counter(skill.root for skill in report.catalog.skills)
    roots = [
        {"path": root.path, "scope": root.scope, "exists": os.path.isdir(root.path), "skills": found[root.path]}
        for root in report.catalog.roots
    ]
    problems = [
        {
            "path": finding.path,
            "kind": finding.kind,
            "message": finding.message,
            "fix": finding.fix,
            "line": finding.line,
            "mistake": finding.is_mistake,
        }
        for finding in report.findings
    ]
    hooks = [
        {
            "agent": status.agent,
            "installed": [file._asdict() for file in status.installed],
            "lost": [file._asdict() for file in status.lost],
        }
        for status in report.hooks
    ]
    return {"project": report.project, "roots": roots, "problems": problems, "hooks": hooks}


def say_setup(report: Report, *, verbose: bool) -> None:
    say(f"Project: {report.project or 'none here'}", "", "Roots scanned:")
    _say_roots(report, verbose=verbose)
    say("", "Hooks:")
    _say_hooks(report)
    say("")


def _say_hooks(report: Report) -> None:
    without = []
    for status in report.hooks:
        states = [_hooks_in(file, "installed in", report.project) for file in status.installed]
        states += [_hooks_in(file, "missing from", report.project) for file in status.lost]
        if status.user_only:
            states.append(f"{', '.join(status.user_only)} need `forge init --user --agent {status.agent}`")
        if states:
            say_wrapped(f"{status.title}: {'; '.join(states)}", indent=2, hanging=4)
        else:
            without.append(status.agent)
    if without:
        command = "forge init" if report.project else "forge init --user"
        say_wrapped(f"not installed for {', '.join(without)}; `{command}` adds them", indent=2, hanging=4)
    if not report.hooks:
        say("  no agent is in use here")


def _hooks_in(file: HookFile, state: str, project: str | None) -> str:
    return f"{', '.join(file.hooks)} {state} {portable(file.path, project)}"


def _say_roots(report: Report, *, verbose: bool) -> None:
    found = Counter(skill.root for skill in report.catalog.skills)
    present = [root for root in report.catalog.roots if os.path.isdir(root.path)]
    plugins = [root for root in present if root.plugin]
    sums_up_plugins = not verbose and len(plugins) > _EXAMPLES
    for root in present:
        if not (root.plugin and sums_up_plugins):
            origin = "plugin" if root.plugin else root.scope
            say(f"  {origin:<8} {portable(root.path, report.base)}: {counted(found[root.path], 'skill')}")
    if sums_up_plugins:
        skills = sum(found[root.path] for root in plugins)
        say(f"  plugin   {counted(len(plugins), 'root')}: {counted(skills, 'skill')}")
    absent = [portable(root.path, report.base) for root in report.catalog.roots if root not in present]
    if verbose and absent:
        say_wrapped(f"not there: {', '.join(absent)}", indent=2)
    elif not present:
        say_wrapped("none is there. Skills go in .claude/skills/NAME/SKILL.md; --verbose lists every root.", indent=2)


def say_findings(report: Report, *, strict: bool, verbose: bool) -> None:
    findings = without_echoes(report.findings)
    totals = [counted(len(report.catalog.skills), "skill")]
    if strict:
        mistakes = [finding for finding in findings if finding.is_mistake]
        sections = {"Advice, which does not fail the check": [each for each in findings if not each.is_mistake]}
        sections["Mistakes"] = mistakes
        totals.append(counted(len(mistakes), "mistake") if mistakes else "no mistakes")
    else:
        sections = {}
        for kind in get_args(ProblemKind):
            if of_kind := [finding for finding in findings if finding.kind == kind]:
                is_noun = kind in ("warning", "note")
                sections[kind.capitalize() + ("s" if is_noun else "")] = of_kind
                totals.append(counted(len(of_kind), kind) if is_noun else f"{len(of_kind):,} {kind}")
        if not findings:
            totals.append("no problems")
    is_cut = False
    for title, section in sections.items():
        if section:
            say(f"{title}:")
            for group in by_cause(section):
                # One more example takes no more room than saying that there is one more.
                shown = group if verbose or len(group) <= _EXAMPLES + 1 else group[:_EXAMPLES]
                is_cut = is_cut or len(shown) < len(group)
                _say_cause(group, shown, report.base)
            say("")
    say_wrapped(", ".join(totals) + (". --verbose lists them all." if is_cut else "."))


def _say_cause(group: list[Finding], shown: list[Finding], base: str | None) -> None:
    first = group[0]
    if len(group) == 1:
        say_wrapped(f"{_place(first, base)}: {_message(first, base)}", indent=2, hanging=6)
    else:
        is_one_message = all(finding.message == first.message for finding in group)
        cause = _message(first, base) if is_one_message else first.cause or "these have one fix"
        say_wrapped(f"{cause} ({len(group):,})", indent=2, hanging=6)
        shared_start = cause.partition(": ")[0] + ": "
        for finding in shown:
            particulars = "" if is_one_message else f": {_message(finding, base).removeprefix(shared_start)}"
            say_wrapped(_place(finding, base) + particulars, indent=4, hanging=6)
        if len(shown) < len(group):
            say(f"    and {len(group) - len(shown):,} more")
    if first.fix:
        words, *to_copy = first.fix.split("\n")
        say_wrapped(f"fix: {words}", indent=4, hanging=9)
        say(*(" " * 9 + line for line in to_copy))


def _place(finding: Finding, base: str | None) -> str:
    path = portable(finding.path, base) or "."
    return f"{path}:{finding.line}" if finding.line else path


def _message(finding: Finding, base: str | None) -> str:
    return finding.message.replace(f" {base}{os.sep}", " ") if base else finding.message
