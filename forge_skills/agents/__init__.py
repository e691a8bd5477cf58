"""Wiring forge into coding agents, and answering their hooks."""
