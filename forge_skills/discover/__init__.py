"""Suggesting skills for a project: what it needs, what the sources offer, and the overlap."""
