"""Turning an interview's answers into validated skill and agent files."""
