"""Completing skills' names in bash, zsh and fish. These are `shell_complete` functions for click."""

import os
import re
import shlex

import click
from click.shell_completion import CompletionItem

from ..errors import ForgeError
from ..places import home
from ..settings import open_workspace
from ..skills.names import spelling
from ..skills.scan import scan

_MAX_HELP_LENGTH = 80


def complete_skill(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """`load` also takes folders, and offers only what is for users."""
    from ..skills.folders import completions

    try:
        known = completions(scan(open_workspace()), for_user=context.command.name == "load")
    except (ForgeError, OSError):
        return []  # a message would land in the middle of the user's command line
    slash = "/" * typed.startswith("/")
    found = [each for each in known if spelling(each.name).startswith(spelling(typed))]
    if not found:  # a plugin's skill without the plugin, since bash ends a word at the colon
        found = [each for each in known if f":{spelling(typed)}" in spelling(each.name)]
    items = []
    for name, description, hint in found:
        about = f"{hint} {description}".strip()[:_MAX_HELP_LENGTH].replace(",", ";")  # fish's script cuts at a comma
        items.append(CompletionItem(_as_word(slash + name), help=about or None))
    return items


def complete_installed(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from ..install.lockfile import read_lock

    try:
        names = read_lock(home() if context.params.get("user") else open_workspace().require_project())
    except (ForgeError, OSError):
        return []
    return [CompletionItem(_as_word(name)) for name in names if name.startswith(typed)]


def _as_word(value: str) -> str:
    """Bash inserts a completion as it stands, and a name comes from a file that anyone may have written."""
    is_bash = "bash_complete" in (os.environ.get("_FORGE_COMPLETE"), os.environ.get("_FORGE_SKILLS_COMPLETE"))
    return shlex.quote(value) if is_bash and not re.fullmatch(r"[\w:./@+-]*", value) else value
