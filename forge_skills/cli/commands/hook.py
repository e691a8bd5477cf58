import click

from forge_skills.hooks.runner import run_hook


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="AGENT start|delegate|prompt|tool", nargs=-1)
def command(words: tuple[str, ...]) -> int:
    """Answer an agent's hook; `forge init` installs these calls.

    Reads the agent's JSON on stdin. start refreshes the registry, delegate adds the skills to a subagent's prompt,
    prompt offers skills for the user's own, and tool offers them for a file and records reads. It always exits 0, with
    the cause of any failure on stderr.
    """
    return run_hook(words)
