"""Putting skills into a project whole, and fetching them from sources."""
