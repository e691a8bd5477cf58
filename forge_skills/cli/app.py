"""The click application. A command's module is imported only when that command is asked for."""

import importlib
import os
import pkgutil
import sys

import click

from forge_skills import __version__
from forge_skills.cli import commands

# Guessing which command a wrong word was meant to be.

# What other tools call a command, and the command that does it here.
_SYNONYMS = {
    "skill add": ("add", "install", "get"),
    "skill remove": ("uninstall", "rm", "delete"),
    "skill update": ("upgrade",),
    "skill-discover": ("search", "find", "discover", "browse"),
    "skill-registry refresh": ("refresh", "registry", "index", "scan"),
    "list": ("ls", "skills"),
    "load": ("show", "cat", "read", "info"),
    "new skill": ("create",),
    "init": ("setup",),
    "delegate": ("route", "match"),
    "doctor": ("lint", "check", "validate", "status"),
    "eval": ("test",),
    "history": ("log",),
    "--help": ("help",),
    "--version": ("version",),
}


def likely_commands(typed: str, group: str, known: list[str]) -> list[str]:
    """What a word may have been meant as. `group` is the command that it followed, if any."""
    from difflib import get_close_matches  # a right command never needs it

    meanings: dict[str, list[str]] = {}
    for words in known:
        meanings.setdefault(words.rpartition(" ")[2], []).append(words)
        meanings.setdefault(words.replace(" ", "-"), [words])
    for words, synonyms in _SYNONYMS.items():
        meanings |= {synonym: [words] for synonym in synonyms}
    word = typed[:100].lower().replace("_", "-")
    starting = [name for name in meanings if len(word) > 2 and name.startswith(word)]
    close = [word] if word in meanings else starting or get_close_matches(word, meanings, n=1, cutoff=0.7)
    likely = list(dict.fromkeys(words for name in close for words in meanings[name]))
    nearest = [words for words in likely if words.rpartition(" ")[0] == group]
    return (nearest or likely)[:3]


# For --help, in order. A command that is not named here is listed last.
_GROUPS = {
    "Start here": ("init", "list", "delegate", "history", "doctor"),
    "Write and test skills": ("new", "eval", "verify"),
    "Install skills": ("skill", "skill-discover"),
    "For agents and scripts": ("load", "skill-registry", "mcp", "serve", "hook"),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.replace("_", "-") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """One `Commands:` section, in which commands alone are indented by two spaces, as tools expect."""
        names = self.list_commands(ctx)
        grouped = {name for group in _GROUPS.values() for name in group}
        groups = {**_GROUPS, "More": [name for name in names if name not in grouped]}
        width = max(map(len, names))
        formatter.write_paragraph()
        formatter.write_heading("Commands")
        sections = []
        for title, group in groups.items():
            lines = [f" {title}"]
            for name in group:
                if command := self.get_command(ctx, name):
                    lines.append(f"  {name:<{width}}  {command.get_short_help_str(formatter.width - width - 4)}")
            if len(lines) > 1:
                sections.append("\n".join(lines))
        formatter.write("\n\n".join(sections) + "\n")

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing:
            self._refuse_unknown(ctx, args)
        return super().resolve_command(ctx, args)

    def _refuse_unknown(self, ctx: click.Context, args: list[str]) -> None:
        """Fail with a hint if the first word is no command, or the second is none of its group's."""
        typed, group = args[0], ""
        command = self.get_command(ctx, typed)
        if isinstance(command, click.Group) and len(args) > 1:
            typed, group = args[1], args[0]
            command = command.get_command(ctx, typed)
        if command or typed.startswith("-"):
            return
        if likely := likely_commands(typed, group, self._all_commands(ctx)):
            hint = " or ".join(f"`{ctx.command_path} {words}`" for words in likely)
            ctx.fail(f"No such command {f'{group} {typed}'.strip()!r}. Did you mean {hint}?")

    def _all_commands(self, ctx: click.Context) -> list[str]:
        found = []
        for name in self.list_commands(ctx):
            found.append(name)
            if isinstance(command := self.get_command(ctx, name), click.Group):
                found += [f"{name} {child}" for child in command.list_commands(ctx)]
        return found


def _change_folder(_context: click.Context, _parameter: click.Parameter, folder: str | None) -> None:
    if folder:
        os.chdir(folder)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "-C",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    callback=_change_folder,
    expose_value=False,
    help="Run as if started in DIR.",
)
@click.version_option(__version__, message="forge %(version)s")
def forge() -> None:
    """Index your coding agents' skills, and hand each subagent the right ones."""


def run_click(arguments: list[str]) -> int:
    """A command's exit code is what it returns, or what it passes to Context.exit."""
    name = "forge-skills" if os.path.basename(sys.argv[0]).startswith("forge-skills") else "forge"
    stdout = sys.stdout
    try:
        code = forge.main(arguments, name, standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
    except SystemExit:
        if sys.stdout is not stdout:  # click met a closed pipe, wrapped the stream and would call it a failure
            raise BrokenPipeError from None
        raise
    return code if isinstance(code, int) else 0
