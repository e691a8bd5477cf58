"""Asking git about a project, which may not be trusted."""

import subprocess


def ask_git(project: str, *arguments: str, feed: bytes = b"") -> subprocess.CompletedProcess[bytes] | None:
    """None if git is missing or does not finish."""
    # A repository's own config must not get to run a file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "-C", project, *arguments]
    try:
        return subprocess.run(command, input=feed, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return None
