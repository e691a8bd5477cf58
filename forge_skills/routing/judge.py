"""Asking a model of the user's choice which skills a task needs."""

import re
from collections.abc import Sequence

from .. import store
from ..checksums import content_hash
from ..errors import ForgeError
from ..settings import Workspace
from ..skills.model import Catalog, Skill
from ..skills.names import Names
from ..templates import template_text
from ..text import clean, one_line, some_of
from .model import ask_model, inert, plain_answer
from .prompt import names_in_line

MAX_SKILLS_TEXT = 80_000  # characters, as is the next
MAX_TASK_TEXT = 24_000
MAX_FILES = 200
# What models put around their line: a fence, a quotation's marks, or a label.
_WRAPPING = r"""(?im)^```.*|^[> \t]*(?:answer: *)?['\u2018]?|["“”«»]|['\u2019]\.?$"""


def ask_judge(
    workspace: Workspace, seconds: float, task: str, files: Sequence[str], skills: Sequence[Skill]
) -> Sequence[str]:
    settings = workspace.settings.judge
    question = question_for(task, files, skills)
    key = content_hash(repr((settings.use, settings.command, question)).encode())
    names: list[str] | None = store.load("judge", key)
    if names is None:
        names = names_in(ask_model(workspace, question, seconds, is_cheap=True))
        if not names or any(map(Names(Catalog(tuple(skills))).get, names)):  # else it has failed
            store.save("judge", key, names)
    return names


def question_for(task: str, files: Sequence[str], skills: Sequence[Skill]) -> str:
    """The template is filled in without Jinja, which would slow a hook down."""
    return template_text("questions/judge.md").format(
        skills=inert("\n".join(_skill_lines(skills))),
        task=inert(_shortened(clean(task).strip())),
        files=inert(some_of(list(map(one_line, files)), MAX_FILES, "\n")) or "not known",
    )


def _skill_lines(skills: Sequence[Skill]) -> list[str]:
    """Whole descriptions, as many as fit. They are sorted, so that their order tells the judge nothing."""
    lines = []
    room = MAX_SKILLS_TEXT
    for skill in skills:
        line = one_line(f"- {skill.name}: {skill.description} {skill.when_to_use}")
        if len(line) < room:
            lines.append(line)
            room -= len(line) + 1
    return sorted(lines)


def _shortened(task: str) -> str:
    """A long task says what it wants at its start or its end."""
    if len(task) <= MAX_TASK_TEXT:
        return task
    half = MAX_TASK_TEXT // 2
    return f"{task[:half]}\n[the middle of the task is left out]\n{task[-half:]}"


def names_in(answer: str) -> list[str]:
    names = names_in_line(re.sub(_WRAPPING, "", plain_answer(answer)))
    if names is None:
        raise ForgeError("What it printed has no `Skills:` line")
    return names
