"""Moved to block.py."""

from forge_skills.routing.block import Delegation, Match

__all__ = ["Delegation", "Match"]
