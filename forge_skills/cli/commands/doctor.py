import json
import os

import click

from ...places import portable, project_settings_path
from ...settings import open_workspace
from ..options import json_option
from ..output import advise, say_json


@click.command("doctor")
@click.argument("path", required=False, type=click.Path(exists=True))
@click.option("--strict", is_flag=True, help="Exit 1 on any mistake in the project's skills, or in those under PATH.")
@click.option("--verbose", "-v", is_flag=True, help="List every root and every file, not just a few examples.")
@json_option
def command(path: str | None, strict: bool, verbose: bool, as_json: bool) -> int:
    """Find mistakes in skills, and explain a missing one.

    Shows the roots, each agent's hooks, and each cause of trouble with its fix. Exits 1 if any file was skipped.

    PATH is one skill, a collection or a plugin repository to check instead. --strict leaves out your own skills and
    settings, so that it answers alike on every machine. `[doctor] ignore` in the settings accepts findings.
    """
    # These load YAML and more, which --help does not need.
    from ...doctor.diagnosis import diagnose, diagnose_path
    from ...init.status import hook_status
    from .. import doctor_report as report

    project, hooks = None, []
    if path:
        diagnosis = diagnose_path(os.path.abspath(path))
    elif strict:
        workspace = open_workspace(personal=False)
        project = workspace.require_project()
        diagnosis = diagnose(workspace.from_top())
    else:
        workspace = open_workspace()
        project, hooks = workspace.project, hook_status(workspace)
        diagnosis = diagnose(workspace)
    if as_json:
        say_json(report.as_json(diagnosis, project, hooks))
    else:
        if not path and not strict:
            report.say_roots(diagnosis.catalog, project, verbose=verbose)
            report.say_hooks(hooks, project)
            report.say_rules(workspace, diagnosis.catalog)
        report.say_findings(diagnosis, os.getcwd() if path else project, strict=strict, verbose=verbose)
    has_skipped = any(finding.kind == "skipped" for finding in diagnosis.findings)
    if not strict:
        return int(has_skipped)
    mistakes = [finding.path for finding in diagnosis.findings if finding.mistake]
    if mistakes:
        example = json.dumps(portable(mistakes[0], diagnosis.project), ensure_ascii=False)
        settings = portable(project_settings_path(diagnosis.project), os.getcwd())
        advise(f"To accept a file's findings, add a glob in {settings}:", "[doctor]", f"ignore = [{example}]")
    elif not diagnosis.catalog.skills and not has_skipped:
        advise("The project's roots hold no skill that git would commit. For others, try `forge doctor --strict .`")
    return int(bool(mistakes))
