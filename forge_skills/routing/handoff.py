"""Moved to delegate.py."""

from forge_skills.routing.delegate import hand_off

__all__ = ["hand_off"]
