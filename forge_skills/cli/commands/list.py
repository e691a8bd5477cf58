from collections import Counter

import click

from ...skills.scan import scan
from ...text import counted, one_line
from ..display import say_table, say_wrapped
from ..options import json_option
from ..output import advise, current_workspace, say, say_json
from ..refresh import counts, problems


@click.command("list")
@click.argument("text", metavar="[FILTER]", default="")
@click.option("--scope", type=click.Choice(["project", "global"]), help="Show one scope only.")
@click.option("--long", "is_long", is_flag=True, help="Show whole descriptions on a terminal too.")
@json_option
def command(text: str, scope: str | None, is_long: bool, as_json: bool) -> None:
    """Show the catalog.

    FILTER keeps the skills whose name, description or type holds it, in any letter case.
    """
    catalog = scan(current_workspace())
    wanted = one_line(text).casefold()
    skills = [skill for skill in catalog.skills if scope in (None, skill.scope)]
    if wanted:
        skills = [s for s in skills if wanted in one_line(f"{s.name} {s.description} {s.type}").casefold()]
    skills.sort(key=lambda skill: (not skill.in_repository, skill.name))
    origins = counts(catalog._replace(skills=tuple(skills)))
    types = dict(sorted(Counter(skill.type for skill in skills).items()))
    if as_json:
        records = [skill.as_json() for skill in skills]
        say_json({"skills": records, "problems": problems(catalog), "counts": origins, "types": types})
        return
    if skills:
        rows = [(skill.name, skill.scope, skill.description) for skill in skills]
        say_table(("Name", "Scope", "Description"), rows, is_brief=not is_long)
        say("")
    total = counted(len(catalog.skills), "skill")
    if wanted or scope:
        total = f"{len(skills):,} of {total}"
    shown = ", ".join(f"{count:,} {origin}" for origin, count in origins.items() if count)
    say(f"{total}: {shown}" if shown else total)
    if len(types) > 1:
        say_wrapped("By type: " + ", ".join(f"{count:,} {name}" for name, count in types.items()))
    if stale := sorted({skill.server for skill in skills if skill.stale and skill.server}):
        advise(f"The prompts of {', '.join(stale)} are stale. `forge mcp sync` tries again.")
    if catalog.skipped:
        advise(f"{counted(catalog.skipped, 'file')} skipped. `forge doctor` says why.")
    elif not catalog.skills:
        advise("`forge doctor` shows where forge looks.")
