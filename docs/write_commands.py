"""Rewrite commands.md from the commands' own help."""

from pathlib import Path

import click

from forge_skills.cli.app import forge

PAGE = Path(__file__).with_name("commands.md")
INTRODUCTION = """\
# Commands

<!-- Written by `python docs/write_commands.py`. -->

Stdout holds the result alone, and advice goes to stderr.

| Exit | Meaning |
|---|---|
| 0 | success, which includes skipped skills and no match; `forge hook` always exits 0 |
| 1 | a check failed |
| 2 | bad usage |
| 3 | it could not be done; the message names the cause and the next step |
"""


def sections(command, name, parent=None):
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    is_group = isinstance(command, click.Group)
    if parent is None or not is_group:
        yield f"\n## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child in command.list_commands(context) if is_group else ():
        yield from sections(command.get_command(context, child), child, context)


def page():
    return INTRODUCTION + "".join(sections(forge, "forge"))


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8", newline="\n")
