"""What `forge doctor` prints."""

import os
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from forge_skills.cli.display import say_wrapped
from forge_skills.cli.output import say
from forge_skills.doctor.diagnosis import Diagnosis
from forge_skills.doctor.findings import Finding, by_cause
from forge_skills.init.status import HookStatus
from forge_skills.places import portable
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, ProblemKind
from forge_skills.text import counted

_EXAMPLES = 3


def as_json(diagnosis: Diagnosis, project: str | None, statuses: Sequence[HookStatus]) -> dict[str, object]:
    found = Counter(skill.root for skill in diagnosis.catalog.skills)
    roots = [
        {"path": root.path, "scope": root.scope, "exists": os.path.isdir(root.path), "skills": found[root.path]}
        for root in diagnosis.catalog.roots
    ]
    problems = []
    for path, kind, message, fix, _, mistake, line in diagnosis.findings:
        problems.append({"path": path, "kind": kind, "message": message, "fix": fix, "line": line, "mistake": mistake})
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
        if verbose or not root.plugin:
            origin = "plugin" if root.plugin else root.scope
            say(f"  {origin:<8} {portable(root.path, project)}: {counted(found[root.path], 'skill')}")
    plugins = [found[root.path] for root in present if root.plugin]
    absent = [portable(root.path, project) for root in catalog.roots if root not in present]
    if plugins and not verbose:
        say(f"  plugin   {counted(len(plugins), 'root')}: {counted(sum(plugins), 'skill')}")
    if verbose and absent:
        say_wrapped(f"not there: {', '.join(absent)}", indent=2)
    elif not present:
        say_wrapped("none is there. Skills go in .claude/skills/NAME/SKILL.md; --verbose lists every root.", indent=2)
    say("")


def say_hooks(statuses: Sequence[HookStatus], project: str | None) -> None:
    say("Hooks:")
    without = []
    for status in statuses:
        states = [f"{', '.join(file.hooks)} installed in {portable(file.path, project)}" for file in status.installed]
        states += [f"{', '.join(file.hooks)} missing from {portable(file.path, project)}" for file in status.lost]
        if status.user_only:
            states.append(f"{', '.join(status.user_only)} need `forge init --user --agent {status.agent}`")
        if states:
            say_wrapped(f"{status.title}: {'; '.join(states)}", indent=2, hanging=4)
        else:
            without.append(status.agent)
    if without:
        command = "forge init" if project else "forge init --user"
        say_wrapped(f"not installed for {', '.join(without)}; `{command}` adds them", indent=2, hanging=4)
    if not statuses:
        say("  no agent is in use here")
    say("")


def say_rules(workspace: Workspace, catalog: Catalog) -> None:
    """These are no findings, since a project may do without rules."""
    if not workspace.project or not any(skill.in_repository for skill in catalog.skills):
        return
    say("Rules:")
    if count := len(workspace.settings.rules):
        say(f"  {counted(count, 'rule')}; `forge rules` shows what they cover")
    else:
        say_wrapped("none yet. Rules send each skill to the right tasks; `forge tune` writes them", indent=2)
    for folder in ".claude", ".claude/skills", ".claude/hooks", ".agents/skills":
        if os.path.isfile(os.path.join(workspace.project, folder, "skill-rules.json")):
            say_wrapped(f"forge does not follow {folder}/skill-rules.json; `forge tune` carries it over", indent=2)
    say("")


def say_findings(diagnosis: Diagnosis, base: str | None, *, strict: bool, verbose: bool) -> None:
    """Paths are spelled from `base`."""
    findings = diagnosis.findings
    totals = [counted(len(diagnosis.catalog.skills), "skill")]
    sections = {}
    if strict:
        sections["Advice, which does not fail the check"] = [each for each in findings if not each.is_mistake]
        mistakes = sections["Mistakes"] = [each for each in findings if each.is_mistake]
        totals.append(counted(len(mistakes), "mistake") if mistakes else "no mistakes")
    elif not findings:
        totals.append("no problems")
    for kind in () if strict else get_args(ProblemKind):
        if of_kind := [finding for finding in findings if finding.kind == kind]:
            is_noun = kind in ("warning", "note")
            sections[kind.capitalize() + ("s" if is_noun else "")] = of_kind
            totals.append(counted(len(of_kind), kind) if is_noun else f"{len(of_kind):,} {kind}")
    for title, section in sections.items():
        if section:
            say(f"{title}:")
            for group in by_cause(section):
                _say_cause(group, base, verbose)
            say("")
    say(f"{', '.join(totals)}.")


def _say_cause(group: list[Finding], base: str | None, verbose: bool) -> None:
    first = group[0]
    is_one_message = len(group) > 1 and all(finding.message == first.message for finding in group)
    if len(group) > 1:
        cause = _message(first, base) if is_one_message else first.cause or "these have one fix"
        say_wrapped(f"{cause} ({len(group):,})", indent=2, hanging=6)
    # One more example takes no more room than saying that there is one more.
    shown = group if verbose or len(group) <= _EXAMPLES + 1 else group[:_EXAMPLES]
    for finding in shown:
        text = portable(finding.path, base) or "."
        if finding.line:
            text += f":{finding.line}"
        if not is_one_message:
            text += f": {_message(finding, base)}"
        say_wrapped(text, indent=2 if len(group) == 1 else 4, hanging=6)
    if len(shown) < len(group):
        say(f"    and {len(group) - len(shown):,} more, which --verbose lists")
    if first.fix:
        words, *to_copy = first.fix.split("\n")
        say_wrapped(f"fix: {words}", indent=4, hanging=9)
        say(*(" " * 9 + line for line in to_copy))


def _message(finding: Finding, base: str | None) -> str:
    return finding.message.replace(f" {base}{os.sep}", " ") if base else finding.message
