"""Completing skills' names in bash, zsh and fish. These are `shell_complete` functions for click."""

import os
import re
import shlex

import click
from click.shell_completion import CompletionItem

from forge_skills.errors import ForgeError
from forge_skills.places import home
from forge_skills.settings import open_workspace
from forge_skills.skills.names import spelling
from forge_skills.skills.scan import scan

_MAX_HELP_LENGTH = 80


def complete_skill(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    """`load` also takes folders, and offers only what is for users."""
    from forge_skills.skills.folders import completions

    try:
        known = completions(scan(open_workspace()), for_user=context.command.name == "load")
    except (ForgeError, OSError):
        return []  # a message would land in the middle of the user's command line
    head = _split_off()
    typed = head + ("" if head and typed == ":" else typed)
    slash = "/" * typed.startswith("/")
    found = [each for each in known if spelling(each.name).startswith(spelling(typed))]
    if not found:  # try it as a plugin's skill without the plugin
        found = [each for each in known if f":{spelling(typed)}" in spelling(each.name)]
    items = []
    for name, description, hint in found:
        about = f"{hint} {description}".strip()[:_MAX_HELP_LENGTH].replace(",", ";")  # fish's script cuts at a comma
        items.append(CompletionItem(_as_word((slash + name)[len(head) :]), help=about or None))
    return items


def complete_after_colon(context: click.Context, parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For the argument after `load`'s name, which is where click thinks the cursor is once bash splits the name."""
    is_name = not context.params.get("arguments") or context.params["arguments"][0] == ":"
    return complete_skill(context, parameter, typed) if is_name and _split_off() else []


def complete_installed(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
    from forge_skills.install.lockfile import read_lock

    try:
        names = read_lock(home() if context.params.get("user") else open_workspace().require_project())
    except (ForgeError, OSError):
        return []
    return [CompletionItem(_as_word(name)) for name in names if name.startswith(typed)]


def _as_word(value: str) -> str:
    """Bash inserts a completion as it stands, and a name comes from a file that anyone may have written."""
    return shlex.quote(value) if _is_bash() and not re.fullmatch(r"[\w:./@+-]*", value) else value


def _is_bash() -> bool:
    return "bash_complete" in (os.environ.get("_FORGE_COMPLETE"), os.environ.get("_FORGE_SKILLS_COMPLETE"))


def _split_off() -> str:
    """The `plugin:` before the cursor. Bash makes a colon a word, and replaces only what follows it."""
    words = os.environ["COMP_WORDS"].split()[: int(os.environ["COMP_CWORD"]) + 1] if _is_bash() else []
    found = re.search(r"(\S+) :( \S+)?$", " ".join(words))
    return f"{found[1]}:" if found else ""
