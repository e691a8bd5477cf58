"""Matching a task to skills."""
