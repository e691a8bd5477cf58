"""Moved to block.py."""

from forge_skills.routing.block import (
    BLOCK_HEADING,
    CONSIDER,
    FILE_HEADING,
    LOAD,
    MAX_SUGGESTED,
    RECOMMEND,
    SUGGESTIONS_HEADING,
    Delegation,
    Match,
    Signal,
    item,
    location,
    skill_identity,
)

__all__ = [
    "BLOCK_HEADING",
    "CONSIDER",
    "FILE_HEADING",
    "LOAD",
    "MAX_SUGGESTED",
    "RECOMMEND",
    "SUGGESTIONS_HEADING",
    "Delegation",
    "Match",
    "Signal",
    "item",
    "location",
    "skill_identity",
]
