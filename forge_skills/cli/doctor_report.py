"""What `forge doctor` prints."""

import os
import re
from collections import Counter
from collections.abc import Sequence

from ..doctor.diagnosis import Diagnosis
from ..doctor.findings import Finding
from ..init.status import HookStatus
from ..places import portable
from ..settings import Workspace
from ..skills.model import Catalog
from ..text import counted
from .display import say_wrapped
from .output import say

_EXAMPLES = 3


def as_json(diagnosis: Diagnosis, project: str | None, statuses: Sequence[HookStatus]) -> dict[str, object]:
    found = Counter(skill.root for skill in diagnosis.catalog.skills)
    roots = [
        {"path": root.path, "scope": root.scope, "exists": os.path.isdir(root.path), "skills": found[root.path]}
        for root in diagnosis.catalog.roots
    ]
    problems = [finding._asdict() for finding in diagnosis.findings]
    hooks = []
    for status in statuses:
        installed, lost = [file._asdict() for file in status.installed], [file._asdict() for file in status.lost]
        hooks.append({"agent": status.agent, "installed": installed, "lost": lost})
    return {"project": project, "roots": roots, "problems": problems, "hooks": hooks}


def say_roots(catalog: Catalog, project: str | None, *, verbose: bool) -> None:
    say(f"Project: {project or 'none here'}", "", "Roots scanned:")
    found = Counter(skill.root for skill in catalog.skills)
    present = [root for root in catalog.roots if os.path.isdir(root.path)]
    for root in present:
        origin = "plugin" if root.plugin else root.scope
        say(f"  {origin:<8} {portable(root.path, project)}: {counted(found[root.path], 'skill')}")
    absent = [portable(root.path, project) for root in catalog.roots if root not in present]
    if verbose and absent:
        say_wrapped(f"not there: {', '.join(absent)}", indent=2)
    elif not present:
        say_wrapped("none is there. Skills go in .claude/skills/NAME/SKILL.md; --verbose lists every root.", indent=2)
    say("")


def say_hooks(statuses: Sequence[HookStatus], project: str | None) -> None:
    say("Hooks:" if statuses else "Hooks: no agent is in use here")
    for status in statuses:
        states = [f"{', '.join(file.hooks)} installed in {portable(file.path, project)}" for file in status.installed]
        if status.user_only:
            states.append(f"{', '.join(status.user_only)} need `forge init --user --agent {status.agent}`")
        say_wrapped(f"{status.title}: {'; '.join(states) or 'none; `forge init` adds them'}", indent=2, hanging=4)
    say("")


def say_rules(workspace: Workspace, catalog: Catalog) -> None:
    """These are no findings, since a project may do without rules."""
    if not workspace.project or not any(skill.in_repository for skill in catalog.skills):
        return
    say("Rules:")
    if workspace.settings.rules:
        say("  `forge rules` shows what they cover")
    else:
        say("  none yet; `forge tune` writes them")
    for folder in ".claude", ".claude/skills", ".claude/hooks":
        if os.path.isfile(os.path.join(workspace.project, folder, "skill-rules.json")):
            say_wrapped(f"forge does not follow {folder}/skill-rules.json; `forge tune` carries it over", indent=2)
    say("")


def say_findings(diagnosis: Diagnosis, base: str | None, *, strict: bool, verbose: bool) -> None:
    """Paths are spelled from `base`."""
    findings = diagnosis.findings
    mistakes = [finding for finding in findings if finding.mistake]
    sections = {"Problems": findings}
    total = counted(len(findings), "problem")
    if strict:
        sections = {"Advice, which does not fail the check": [each for each in findings if not each.mistake]}
        sections["Mistakes"] = mistakes
        total = counted(len(mistakes), "mistake")
    for title, section in sections.items():
        by_cause: dict[str, list[Finding]] = {}
        for finding in section:
            by_cause.setdefault(finding.fix or finding.message, []).append(finding)
        if section:
            say(f"{title}:")
            for group in by_cause.values():
                _say_cause(group, base, verbose)
            say("")
    say(f"{counted(len(diagnosis.catalog.skills), 'skill')}, {re.sub('^0 ', 'no ', total)}.")


def _say_cause(group: list[Finding], base: str | None, verbose: bool) -> None:
    shown = group if verbose else group[:_EXAMPLES]
    for finding in shown:
        place = (portable(finding.path, base) or ".") + (f":{finding.line}" if finding.line else "")
        message = finding.message.replace(f" {base}{os.sep}", " ")
        say_wrapped(f"{finding.kind}: {place}: {message}", indent=2, hanging=6)
    if len(shown) < len(group):
        say(f"    and {len(group) - len(shown):,} more, which --verbose lists")
    if group[0].fix:
        words, *to_copy = group[0].fix.split("\n")
        say_wrapped(f"fix: {words}", indent=4, hanging=9)
        say(*(" " * 9 + line for line in to_copy))
