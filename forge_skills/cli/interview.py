"""The interview of `forge new`."""

from collections.abc import Callable
from typing import NamedTuple

import questionary

from ..agents.subagent_files import AGENT_FORMATS
from ..builder.answers import Answers, BadAnswer, Kind, with_answer
from .interactive import asking
from .output import advise


class _Question(NamedTuple):
    key: str
    label: str
    text: str
    only_for: Kind | None = None
    repeats: bool = False


_TOOLS = "For example: Read, Grep, Bash(git diff:*)"
_AGENTS = f"Any of {', '.join(AGENT_FORMATS)}, or all"
_QUESTIONS = (
    _Question("name", "Name", "What is it called? Use lower-case letters, digits and hyphens."),
    _Question("purpose", "Purpose", "What does it do? Its description starts with these words."),
    _Question("trigger", "Trigger", 'When should it be used? Finish the sentence "Use when ...".'),
    _Question("paths", "Files", "Which files does it govern? Enter for none.\nFor example: db/**, *.sql", "skill"),
    _Question("tools", "Tools", f"Which tools may it use unasked? Enter for none.\n{_TOOLS}", "skill"),
    _Question("tools", "Tools", f"Which tools may it use? Enter for all of them.\n{_TOOLS}", "agent"),
    _Question("adapters", "Adapters", f"Which agents is it for? Enter for claude.\n{_AGENTS}"),
    _Question("persona", "Persona", "What persona and tone should it have? Enter for none."),
    _Question("must", "MUST", "What must it always do? One rule a line; an empty line ends.", repeats=True),
    _Question("must_not", "MUST NOT", "What must it never do? One rule a line; an empty line ends.", repeats=True),
)


def interview(kind: Kind, require_room: Callable[[Answers], None]) -> Answers:
    advise(f"A new {kind}. Nothing is written until you confirm the preview. Ctrl-C quits.")
    questions = [question for question in _QUESTIONS if question.only_for in (None, kind)]
    answers = Answers()
    with asking():
        for number, question in enumerate(questions, 1):
            advise("", *f"[{number}/{len(questions)}] {question.text}".split("\n"))
            answers = _ask(question, answers, require_room)
    return answers


def _ask(question: _Question, answers: Answers, require_room: Callable[[Answers], None]) -> Answers:
    while True:
        line = questionary.text(f"{question.label}:").unsafe_ask()
        try:
            if not question.repeats:
                answered = with_answer(answers, question.key, line)
                if question.key in ("name", "adapters"):
                    require_room(answered)
                return answered
            if not line.strip():
                return answers
            answers = with_answer(answers, question.key, [*getattr(answers, question.key), line])
        except BadAnswer as error:
            advise(f"Try again: {error}")
