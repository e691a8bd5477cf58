"""The interview of `forge new`."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import WordCompleter

from forge_skills.agents.agent_files import AGENT_FORMATS, TOOLS
from forge_skills.builder.answers import Answers, BadAnswer, Kind, with_answer
from forge_skills.cli.interactive import asking
from forge_skills.cli.output import advise


class _Question(NamedTuple):
    key: str
    label: str
    text: str
    words: Sequence[str] = ()  # what Tab completes
    repeats: bool = False


def _questions(kind: Kind) -> list[_Question]:
    tools = "Which tools may it use without asking? Enter for none."
    if kind != "skill":
        tools = "Which tools may it use? Enter for all of its caller's."
    hosts = f"Which agents is it for? Enter for claude.\nAny of: {', '.join(AGENT_FORMATS)}, or all"
    return [
        _Question("name", "Name", f"What is the {kind} called? Use lower-case letters, digits and hyphens."),
        _Question("purpose", "Purpose", "What does it do? Its description starts with these words."),
        _Question("trigger", "Trigger", 'When should it be used? Finish the sentence "Use when ...".'),
        _Question("tools", "Tools", f"{tools}\nFor example: Read, Grep, Bash(git diff:*)", list(TOOLS)),
        _Question("adapters", "Adapters", hosts, [*AGENT_FORMATS, "all"]),
        _Question("persona", "Persona", "What persona and tone should it have? Enter for none."),
        _Question("must", "MUST", "What must it always do? One rule a line; an empty line ends.", repeats=True),
        _Question("must_not", "MUST NOT", "What must it never do? One rule a line; an empty line ends.", repeats=True),
    ]


def interview(kind: Kind, require_room: Callable[[Answers], None]) -> Answers:
    """Ask every question until it has a good answer. Cancelling raises KeyboardInterrupt."""
    advise(f"A new {kind}. Nothing is written until you confirm the preview. Ctrl-C quits.")
    answers, questions = Answers(), _questions(kind)
    with asking():
        for number, question in enumerate(questions, 1):
            advise("", *f"[{number}/{len(questions)}] {question.text}".split("\n"))
            answers = _ask(question, answers, require_room)
    return answers


def _ask(question: _Question, answers: Answers, require_room: Callable[[Answers], None]) -> Answers:
    session: PromptSession[str] = PromptSession(  # Up recalls a refused answer
        [("bold", f"{question.label}: ")],
        completer=WordCompleter(list(question.words), ignore_case=True) if question.words else None,
        complete_while_typing=False,
    )
    while True:
        line = session.prompt()
        try:
            if not question.repeats:
                answered = with_answer(answers, question.key, line)
                if question.key == "trigger" and not answered.trigger:
                    raise BadAnswer("tasks are routed by the trigger, so give one, such as: notes pile up.")
                if question.key in ("name", "adapters"):
                    require_room(answered)
                return answered
            if not line.strip():
                return answers
            answers = with_answer(answers, question.key, [*getattr(answers, question.key), line])
        except BadAnswer as error:
            advise(f"Try again: {error}")
