"""Moved to delegate.py."""

from forge_skills.routing.delegate import CANDIDATES, MAX_TASK_BYTES, Judge, Request, delegate, is_too_large

__all__ = ["CANDIDATES", "MAX_TASK_BYTES", "Judge", "Request", "delegate", "is_too_large"]
