"""Real clients as the program that forge asks."""

import shlex

from e2e.clients import CLIENTS

PRIVATE = "NOT-FOR-THE-MODEL"


def put_on_path(home, name):
    program = CLIENTS[name].command("")[: 2 if name == "codex" else 1]
    home.write(f"bin/{name}", f'#!/bin/sh\nexec {shlex.join(program)} "$@"\n').chmod(0o755)
    return program
