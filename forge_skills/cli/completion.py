"""Completing skills' names in bash, zsh and fish. These are `shell_complete` functions for click."""

import os
import shlex

import click
from click.shell_completion import CompletionItem

from forge_skills.errors import ForgeError
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

_MAX_HELP_LENGTH = 80


def complete_skill(context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For a parameter that takes one skill, such as `delegate --skill` or `verify`'s."""
    return _names(context, typed, for_user=False)


def complete_loadable(context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For `load`'s name: user-invocable skills and folders."""
    return _names(context, typed, for_user=True)


def complete_after_colon(context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For the argument after `load`'s name, which is where click thinks the cursor is once bash splits the name."""
    is_name = not context.params.get("arguments") or context.params["arguments"][0] == ":"
    return _names(context, typed, for_user=True) if is_name and _split_off(context) else []


def complete_installed(context: click.Context, _parameter: click.Parameter, typed: str) -> list[CompletionItem]:
    """For the commands that take the skills in the lock file."""
    from forge_skills.install.lockfile import read_lock

    try:
        names = [name for name in read_lock(open_workspace().require_project()) if name.startswith(typed)]
    except (ForgeError, OSError):
        return []
    return [CompletionItem(_as_word(context, name)) for name in names]


def _as_word(context: click.Context, value: str) -> str:
    """Bash inserts a completion as it stands, and a name comes from a file that anyone may have written."""
    if _is_bash(context) and not all(letter.isalnum() or letter in "-_:./@+" for letter in value):
        return shlex.quote(value)
    return value


def _is_bash(context: click.Context) -> bool:
    program = (context.find_root().info_name or "").replace("-", "_").upper()
    return os.environ.get(f"_{program}_COMPLETE") == "bash_complete"


def _split_off(context: click.Context) -> str:
    """The `plugin:` before the cursor. Bash makes each colon a word, and replaces only what follows the last."""
    if not _is_bash(context):
        return ""
    words = os.environ["COMP_WORDS"].split()
    position = int(os.environ["COMP_CWORD"])
    words = words[: position + (words[position : position + 1] == [":"])]
    head = ""
    while len(words) > 2 and words[-1] == ":":
        head, words = f"{words[-2]}:{head}", words[:-2]
    return head


def _names(context: click.Context, typed: str, *, for_user: bool) -> list[CompletionItem]:
    from forge_skills.skills.folders import completions
    from forge_skills.skills.names import spelling

    try:
        offered = completions(scan(open_workspace()), for_user=for_user)
    except (ForgeError, OSError):
        return []  # a message would land in the middle of the user's command line
    head = _split_off(context)
    typed = head + ("" if head and typed == ":" else typed)
    slash, wanted = "/" * typed.startswith("/"), spelling(typed)
    found = {offer.name: offer for offer in offered if spelling(offer.name).startswith(wanted)}
    if not found and not head:  # try it as a plugin's skill without the plugin
        bare = [(offer.name.partition(":")[2], offer) for offer in offered]
        bare = [(name, offer) for name, offer in bare if name and spelling(name).startswith(wanted)]
        found = {offer.name if len(bare) == 1 else name: offer for name, offer in bare}
    items = []
    for name, offer in found.items():
        value = _as_word(context, (slash + name)[len(head) :])
        about = f"{offer.argument_hint} {offer.description}".strip()[:_MAX_HELP_LENGTH]
        items.append(CompletionItem(value, help=about.replace(",", ";") or None))  # fish's script cuts at a comma
    return items
