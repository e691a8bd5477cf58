import sys

import click

from ...api import text_of
from ...errors import ForgeError
from ...skills.load import Loaded, choose
from ...skills.scan import scan
from ...text import clean, counted
from ..completion import complete_skill
from ..display import say_table
from ..options import json_option
from ..output import advise, can_ask, current_workspace, say, say_json


@click.command("load")
@click.argument("name", required=False, shell_complete=complete_skill)
@click.argument("arguments", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--all", "all_members", is_flag=True, help="Load every member of a folder, in order.")
@click.option("--path", "as_path", is_flag=True, help="Print the file's path instead of its text.")
@json_option
def command(name: str | None, arguments: tuple[str, ...], all_members: bool, as_path: bool, as_json: bool) -> None:
    """Print a skill's text, by its name or its folder's.

    Words after NAME fill $ARGUMENTS; an MCP prompt takes them as KEY=VALUE. Nothing in a skill is executed. Without
    NAME, a prompt opens in which / completes names.
    """
    if name is None and not can_ask():
        raise click.UsageError("Name a skill: the prompt needs a terminal. `forge list` shows them all.")
    workspace = current_workspace()
    catalog = scan(workspace)
    was_asked = name is None
    if name is None:
        from ..load_prompt import ask_for_skill

        name, arguments = ask_for_skill(catalog)
    loaded = choose(catalog, name, all_members=all_members)
    if loaded.choices and (was_asked or (can_ask() and sys.stdout.isatty() and not as_json)):
        from ..interactive import pick

        loaded = Loaded(pick(f"Which members of {name.removeprefix('/')}?", loaded.choices))
    if not as_path:
        loaded = loaded._replace(text=text_of(workspace, loaded.skills, arguments))
    elif prompt := next((skill for skill in loaded.skills if skill.path is None), None):
        raise ForgeError(f"{prompt.name} is an MCP prompt and has no path. Load it without --path.")

    if as_json:
        skills, choices = ([skill.as_json() for skill in each] for each in (loaded.skills, loaded.choices))
        first = {key: skills[0][key] if skills else None for key in ("name", "path", "folder")}
        say_json({**first, "text": loaded.text, "skills": skills, "choices": choices})
    elif as_path:
        say(*(skill.file for skill in loaded.skills or loaded.choices))
    elif loaded.choices:
        say_table(("Name", "Description"), [(member.name, member.description) for member in loaded.choices])
    else:  # a pipe gets the text as it is; a terminal must not obey escapes in it
        sys.stdout.write(clean(loaded.text) if sys.stdout.isatty() else loaded.text)
    if loaded.choices and not as_json:
        members = counted(len(loaded.choices), "member")
        advise(f"{name} is a folder of {members} with no entry point. Load one by its name, or add --all.")
