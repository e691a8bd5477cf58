"""Answering agents' hooks, and the history of what they handed out."""
