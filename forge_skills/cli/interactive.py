"""Asking on a terminal: the picker, the prompt of `forge load`, and the interview of `forge new`.

prompt_toolkit is slow to load, so import this only once there is something to ask.
"""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, cast

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, WordCompleter
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from forge_skills.builder.answers import Answers, BadAnswer, Kind, with_answer
from forge_skills.catalog.folders import KnownName, completions
from forge_skills.catalog.names import Names, UnknownSkill, spelling
from forge_skills.cli.display import brief
from forge_skills.cli.output import advise
from forge_skills.core.errors import ForgeError
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.text import one_line
from forge_skills.hosts.agent_files import AGENT_FORMATS, TOOLS

_MAX_NAME_WIDTH = 40
_MAX_HINT_LENGTH = 24


@contextmanager
def _asking() -> Iterator[None]:
    """Draw on stderr, so that stdout holds the result alone. Ctrl-D cancels, as Ctrl-C does."""
    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # nothing here needs the cursor's position, and a mute terminal would stall us
    try:
        with create_app_session(output=output):
            yield
    except EOFError:
        raise KeyboardInterrupt from None


def pick(title: str, members: Sequence[Skill], verb: str = "loads", *, several: bool = True) -> tuple[Skill, ...]:
    """Return the marked members in order, or else the one under the cursor. Cancelling raises KeyboardInterrupt."""
    import questionary
    from questionary.prompts.common import InquirerControl

    width = min(_MAX_NAME_WIDTH, max(len(member.name) for member in members))
    choices = []
    for position, member in enumerate(members):
        choices.append(questionary.Choice(one_line(member.name).ljust(width + 2) + brief(member.description), position))
    marking = "Space marks, Ctrl-A marks all, " if several else ""
    keys = f"(Type to search, Up/Down move, {marking}Enter {verb}, Esc cancels)"
    ask = questionary.checkbox if several else questionary.select
    with _asking():
        question = ask(one_line(title), choices, instruction=keys, use_search_filter=True, use_jk_keys=False)
        application = question.application
        application.erase_when_done = True
        bindings = cast(KeyBindings, application.key_bindings)
        for key in "escape", "c-d":
            bindings.add(key, eager=True)(lambda event: event.app.exit(exception=KeyboardInterrupt))
        question.unsafe_ask()
    rows = next(each for each in application.layout.find_all_controls() if isinstance(each, InquirerControl))
    chosen = rows.get_selected_values() or [rows.get_pointed_at()]
    return tuple(members[cast(int, choice.value)] for choice in chosen)


class _Menu(Completer):
    def __init__(self, offered: list[KnownName]) -> None:
        self._offered = [(spelling(offer.name), offer) for offer in offered]

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor.lstrip()
        if " " in typed or not (typed or complete_event.completion_requested):
            return
        wanted = spelling(typed)
        starting = [offer for key, offer in self._offered if key.startswith(wanted)]
        containing = [offer for key, offer in self._offered if wanted in key and not key.startswith(wanted)]
        for offer in starting + containing:
            hint = offer.argument_hint
            hint = hint if len(hint) <= _MAX_HINT_LENGTH else f"{hint[: _MAX_HINT_LENGTH - 3]}..."
            text = f'/"{offer.name}"' if " " in offer.name else f"/{offer.name}"
            display = f"/{offer.name} {hint}".rstrip()
            yield Completion(text, -len(typed), display=display, display_meta=offer.description)


def ask_for_skill(catalog: Catalog) -> tuple[str, tuple[str, ...]]:
    """Ask until the user names something that exists. Return that name and the arguments after it."""
    offered = completions(catalog)
    if not offered:
        raise ForgeError("There is no skill to offer. Make one with `forge new skill`, or run `forge doctor`.")
    advise("Type / for skills, Tab to choose, then any arguments and Enter. Ctrl-C quits.")
    menu = _Menu(offered)
    with _asking():
        session: PromptSession[str] = PromptSession("load> ", completer=menu, key_bindings=_tab_chooses(menu))
        while True:
            words = _words(session.prompt())
            if words and words[0] != "/":
                try:
                    Names(catalog).resolve(words[0])
                except UnknownSkill as error:
                    started = [offer.name for offer in offered if spelling(offer.name).startswith(spelling(words[0]))]
                    if len(started) != 1:
                        advise(str(error))
                        continue
                    words[0] = started[0]  # the menu had narrowed to it
                return words[0], tuple(words[1:])


def _tab_chooses(menu: _Menu) -> KeyBindings:
    """The menu opens in the background, and the stock Tab is lost if it comes before the menu does."""
    keys = KeyBindings()

    @keys.add("tab")
    def choose(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not (buffer.complete_state and buffer.complete_state.completions):
            found = list(menu.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
            buffer.complete_state = CompletionState(buffer.document, found) if found else None
        buffer.complete_next()

    return keys


def _words(line: str) -> list[str]:
    """Double quotes group words. Apostrophes and backslashes are only text, as in prose and Windows paths."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape, lexer.quotes = True, "", "", '"'
    try:
        return list(lexer)
    except ValueError:
        return line.split()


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
    with _asking():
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


def confirm(question: str) -> bool:
    with _asking():
        session: PromptSession[str] = PromptSession([("bold", f"{question} [y/N] ")])
        while (reply := session.prompt().strip().lower()) not in ("y", "yes", "n", "no", ""):
            advise("Answer y or n.")
    return reply.startswith("y")
