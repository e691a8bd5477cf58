import click

from forge_skills.cli.display import say_wrapped
from forge_skills.cli.output import advise, say, say_json
from forge_skills.skills.model import Catalog


@click.command("doctor")
@click.argument("path", required=False, type=click.Path(exists=True))
@click.option("--strict", is_flag=True, help="Exit 1 on any mistake in the project's skills, or in those under PATH.")
@click.option("--verbose", "-v", is_flag=True, help="List every root and every file, not just a few examples.")
@click.option("--json", "as_json", is_flag=True, help="Print roots and problems as JSON.")
def command(path: str | None, strict: bool, verbose: bool, as_json: bool) -> int:
    """Find mistakes in skills, and explain a missing one.

    Shows the roots, each agent's hooks, and each cause of trouble with its fix. Exits 1 if any file was skipped.

    PATH is one skill, a collection or a plugin repository to check instead. --strict leaves out your own skills and
    settings, so that it answers alike on every machine.
    """
    from forge_skills.doctor import report as checkup  # the checks load YAML and more, which --help does not need

    report = checkup.check_path(path) if path else checkup.check_workspace(strict=strict)
    if as_json:
        say_json(checkup.as_json(report))
    else:
        if not path and not strict:
            checkup.say_setup(report, verbose=verbose)
            _say_rules(report.project, report.catalog)
        checkup.say_findings(report, strict=strict, verbose=verbose)
    if strict and not path and not report.catalog.skills and not report.has_skipped:
        advise(
            "The project's roots hold no skill that git would commit.",
            "To check other skills, name their folder, as in `forge doctor --strict .`",
        )
    if strict:
        return int(any(finding.is_mistake for finding in report.findings))
    return int(report.has_skipped)


def _say_rules(project: str | None, catalog: Catalog) -> None:
    from forge_skills.doctor.references import rules_status

    if project and (lines := rules_status(project, catalog)):
        say("Rules:")
        for line in lines:
            say_wrapped(line, indent=2, hanging=4)
        say("")
