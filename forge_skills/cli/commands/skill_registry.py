import click

from forge_skills.cli.refresh import run_check, run_refresh


@click.group("skill-registry")
def command() -> None:
    """Keep the index .forge/skill-registry.md."""


@command.command()
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if the project's rows are out of date.")
@click.option("--force", is_flag=True, help="Read every skill again, trusting no cache.")
@click.option("--quiet", is_flag=True, help="For hooks: print no summary, and leave folders that are no project alone.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
def refresh(check: bool, force: bool, quiet: bool, as_json: bool) -> int:
    """Scan project and global skills, and write the registry."""
    return (run_check if check else run_refresh)(force=force, quiet=quiet, as_json=as_json)
