"""Ranking skills by the words that they share with a task."""
