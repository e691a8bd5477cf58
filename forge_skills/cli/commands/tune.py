import shlex
import sys
from pathlib import Path
from typing import BinaryIO

import click
from rich.console import Console

from ... import store
from ...errors import ForgeError
from ...files import write_own
from ...git import project_files
from ...places import project_settings_path
from ...routing.model import ask_model, model_program
from ...settings import RouteRule, Workspace, load_settings
from ...skills.model import Catalog
from ...skills.names import Names
from ...skills.scan import scan
from ...storage import write_private
from ...text import counted
from ...tune.answer import MAX_ANSWER_BYTES, rules_from, settings_with
from ...tune.coverage import project_rules
from ...tune.question import question_for, skills_to_tune
from ..display import advise_wrapped
from ..output import advise, can_ask, current_workspace, read_input, warn_if_ignored
from .rules import say_rules

_SECONDS = 300
_BY_HAND = "Nothing was changed. Try again, or give `forge tune --question` to any model and its reply to --answer."


@click.command("tune")
@click.option("--yes", "-y", is_flag=True, help="Write the rules without asking.")
@click.option("--question", "prints_question", is_flag=True, help="Print the question, and call no model.")
@click.option("--answer", type=click.File("rb"), metavar="FILE", help="Take the reply from FILE, or with - from stdin.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=_SECONDS,
    metavar="SECONDS",
    show_default=True,
    help="How long to wait for the model.",
)
def command(yes: bool, prints_question: bool, answer: BinaryIO | None, timeout: float) -> None:
    """Have your model propose the project's rules.

    Puts one question to the program that [judge] names, else claude or codex. It holds the description and opening of
    each of the project's skills, the names of the main folders, and the lines of AGENTS.md that name a skill.
    """
    if prints_question and answer:
        raise click.UsageError("Give --question or --answer, not both.")
    tuning = _Tuning(current_workspace())
    if not tuning.skills:
        raise ForgeError(
            "This project has no skills to write rules for. Personal skills, those that git ignores and those for "
            "manual use do not count. `forge doctor` names those that forge does not list, and `forge new` adds one."
        )
    if prints_question:
        sys.stdout.write(tuning.question())
    else:
        tuning.propose(read_input(MAX_ANSWER_BYTES, "answer", answer) if answer else tuning.ask(timeout), yes=yes)


def offer_tune(workspace: Workspace) -> bool:
    """On a terminal, offer to tune a project that has skills and no rules. True if it is such a project afterwards."""
    rules = load_settings(workspace.project, personal=False).rules
    if any(rule.paths or rule.always for rule in rules.values()):
        return False
    tuning = _Tuning(workspace)
    if all(skill.paths for skill in tuning.skills):
        return False
    if not can_ask():
        return True
    from ..interactive import confirm

    try:
        advise("")
        advise_wrapped(
            f"No rule ties this project's {counted(len(tuning.skills), 'skill')} to files yet. `forge tune` proposes "
            f"rules from one question to {model_program(workspace)}, which draws on your plan. It sends the skills' "
            "descriptions and openings, names of folders and files, and what AGENTS.md and its like say of them."
        )
        if confirm("Ask it now?"):
            return not tuning.propose(tuning.ask(_SECONDS), yes=False)
    except ForgeError as error:
        advise_wrapped(f"forge tune: {error}")
    return True


class _Tuning:
    def __init__(self, workspace: Workspace) -> None:
        self.project = workspace.require_project()
        self.workspace = workspace.from_top()
        self.catalog = scan(self.workspace)
        self.skills = skills_to_tune(self.workspace, self.catalog)
        self.files = project_files(self.project)

    def question(self) -> str:
        return question_for(self.project, self.skills, self.files, self.catalog)

    def ask(self, seconds: float) -> str:
        settings_with(self.project, {})  # a file that cannot take the rules should cost no call
        question = self.question()
        try:
            name = Path(model_program(self.workspace)).stem
            advise(f"Asking {name} about {counted(len(self.skills), 'skill')}. It has {seconds:g} seconds (--timeout).")
            with Console(stderr=True, force_terminal=sys.stderr.isatty()).status("Waiting for the answer"):
                return ask_model(self.workspace, question, seconds, is_cheap=False)
        except ForgeError as error:
            raise ForgeError(f"{str(error).rstrip('.')}. {_BY_HAND}") from error

    def propose(self, answer: str, *, yes: bool) -> bool:
        """Show the answer's rules, and write them after a yes. True if any were written."""
        project, settings = self.project, self.workspace.settings
        tables, notes = rules_from(answer, project, self.skills, self.files)
        advise(*(f"note: {note}" for note in notes))
        if not tables:
            advise("The answer has no new rule, so nothing was changed.")
            return False
        new = {name: RouteRule(**rule) for name, rule in tables.items()}
        proposed = self.workspace._replace(settings=settings._replace(rules={**settings.rules, **new}))
        rules = project_rules(proposed, self.catalog)
        names = Names(Catalog(tuple(self.skills)))
        changed = {names.find(name).name for name in new}
        say_rules(rules, [skill for skill in rules if skill.name in changed], self.files, project)
        count = counted(len(new), "rule")
        if not yes and can_ask():
            from ..interactive import confirm

            yes = confirm(f"Add {count} to .forge/config.toml?")
        if not yes:
            advise(f"Nothing was written. To write them, run: forge tune --yes --answer {_kept(project, answer)}")
            return False
        path = project_settings_path(project)
        write_own(path, project, settings_with(project, tables))
        advise(f"Added {count} to .forge/config.toml. Commit it; `forge audit` shows how past sessions kept to them.")
        warn_if_ignored(project, [path])
        return True


def _kept(project: str, answer: str) -> str:
    """The file that an answer is kept in, since another call would give another answer."""
    path = store.path_of("answers", project)
    try:
        write_private(path, answer.encode())
    except OSError:
        return "FILE"
    return shlex.quote(path)
