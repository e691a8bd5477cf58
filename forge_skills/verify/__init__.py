"""Judging from its output or transcript whether a subagent followed a skill."""
