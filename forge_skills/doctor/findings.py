"""What a check finds, and how findings with one cause are gathered."""

from collections.abc import Iterable
from typing import NamedTuple

from forge_skills.skills.model import Problem, ProblemKind


class Finding(NamedTuple):
    path: str
    kind: ProblemKind
    message: str
    fix: str
    cause: str = ""  # what it has in common with others, where its message also holds particulars
    is_mistake: bool = True  # false for advice, and for whatever may differ from one machine to the next
    line: int | None = None


def advice(problem: Problem) -> Finding:
    return Finding(problem.path, problem.kind, problem.message, problem.fix, is_mistake=False)


def by_cause(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that name no cause have the same one if they have the same fix."""
    groups: dict[object, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(finding.cause or (finding.kind, finding.fix or finding.message), []).append(finding)
    return list(groups.values())
