"""What a check finds."""

from typing import NamedTuple

from ..skills.model import ProblemKind


class Finding(NamedTuple):
    """Its first fields are those of a Problem."""

    path: str
    kind: ProblemKind
    message: str
    fix: str
    mistake: bool = True  # false for advice, and for whatever may differ from one machine to the next
    line: int | None = None
