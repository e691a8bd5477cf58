"""The click application. A command's module is imported only when that command is asked for."""

import importlib
import os
import sys

import click

from .. import __version__

# Every command, in the order of --help. Each is a module in cli/commands.
_GROUPS = {
    "Start here": ("init", "tune", "rules", "audit", "list", "delegate", "history", "doctor"),
    "Write and test skills": ("new", "eval", "verify"),
    "Install skills": ("skill", "skill-discover"),
    "For agents and scripts": ("load", "skill-registry", "mcp", "serve", "hook"),
}
# Words that people try, which no likeness of spelling would lead to their command.
_MEANT = {
    "add": "skill add",
    "install": "skill add",
    "remove": "skill remove",
    "uninstall": "skill remove",
    "restore": "skill restore",
    "update": "skill update",
    "search": "skill-discover",
    "refresh": "skill-registry refresh",
    "help": "--help",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for names in _GROUPS.values() for name in names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in _MEANT and not ctx.resilient_parsing:
            ctx.fail(f"No such command {cmd_name!r}. Did you mean `{ctx.command_path} {_MEANT[cmd_name]}`?")
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__package__}.commands.{cmd_name.replace('-', '_')}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """One `Commands:` section, in which commands alone are indented by two spaces, as tools expect."""
        width = max(map(len, self.list_commands(ctx)))
        sections = []
        for title, names in _GROUPS.items():
            section = f" {title}\n"
            for name in names:
                if command := self.get_command(ctx, name):
                    section += f"  {name:<{width}}  {command.get_short_help_str(formatter.width - width - 4)}\n"
            sections.append(section)
        formatter.write("\nCommands:\n" + "\n".join(sections))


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
    try:
        code = forge.main(arguments, name, standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
    return code if isinstance(code, int) else 0
