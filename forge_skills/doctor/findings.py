"""What a check finds, and how findings with one cause are gathered."""

from collections.abc import Iterable
from typing import NamedTuple

from forge_skills.skills.model import Problem, ProblemKind


class Finding(NamedTuple):
    path: str
    kind: ProblemKind
    message: str
    fix: str
    mistake: bool = True  # false for advice, and for whatever may differ from one machine to the next
    line: int | None = None


def advice(problem: Problem) -> Finding:
    return Finding(problem.path, problem.kind, problem.message, problem.fix, mistake=False)


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings have the same cause if they have the same fix."""
    groups: dict[str, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.fix or finding.message, []).append(finding)
    return list(groups.values())
