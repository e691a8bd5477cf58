import click

from ...hooks.runner import run_hook


@click.command("hook", context_settings={"ignore_unknown_options": True})
@click.argument("words", metavar="AGENT start|delegate|subagent|prompt|tool|compact", nargs=-1)
def command(words: tuple[str, ...]) -> int:
    """Answer an agent's hook; `forge init` installs these calls.

    Reads the agent's JSON on stdin, and prints its reply. It always exits 0, with the cause of any failure on stderr.
    """
    return run_hook(words)
