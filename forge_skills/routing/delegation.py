"""Moved to delegate.py."""

from forge_skills.routing.delegate import (
    CANDIDATES,
    MAX_TASK_BYTES,
    Judge,
    Request,
    delegate,
    for_files,
    is_too_large,
    off_limits,
    with_placeholders,
)

__all__ = [
    "CANDIDATES",
    "MAX_TASK_BYTES",
    "Judge",
    "Request",
    "delegate",
    "for_files",
    "is_too_large",
    "off_limits",
    "with_placeholders",
]
