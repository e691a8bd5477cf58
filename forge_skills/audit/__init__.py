"""Holding the sessions that agents have saved against today's rules."""
