"""Asking on a terminal: the picker, the prompt of `forge load`, and the interview of `forge new`.

prompt_toolkit is slow to load, so import this only once there is something to ask.
"""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from prompt_toolkit import PromptSession
from prompt_toolkit.application import Application, create_app_session, get_app
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion, WordCompleter
from prompt_toolkit.data_structures import Point
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import Dimension, FormattedTextControl, HSplit, Layout, Window
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from forge_skills.builder.answers import Answers, BadAnswer, Kind, with_answer
from forge_skills.catalog.folders import KnownName, completions
from forge_skills.catalog.names import UnknownSkill, resolve, spelling
from forge_skills.cli.output import advise
from forge_skills.core.errors import ForgeError
from forge_skills.core.model import Catalog, Skill
from forge_skills.core.text import one_line
from forge_skills.hosts.agent_files import AGENT_FORMATS, TOOLS

_MAX_ROWS = 15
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


class _Picker:
    def __init__(self, members: Sequence[Skill], verb: str, *, several: bool) -> None:
        self.members, self.verb, self.several = members, verb, several
        self.shown = list(range(len(members)))  # the positions of those that the search leaves
        self.row = 0
        self.marked: set[int] = set()
        self.search, self.is_typing = "", False

    def rows(self) -> StyleAndTextTuples:
        width = min(40, max(len(member.name) for member in self.members))
        room = max(10, get_app().output.get_size().columns - width - len("> [x]   "))
        parts: StyleAndTextTuples = []
        for row, position in enumerate(self.shown):
            member = self.members[position]
            cursor, style = (">", "bold ansicyan") if row == self.row else (" ", "")
            box = f"[{'x' if position in self.marked else ' '}] " if self.several else ""
            parts.append((style, f"{cursor} {box}{member.name:<{width}}"))
            about = one_line(member.description)
            parts.append(("", f"  {about if len(about) <= room else about[: room - 3] + '...'}\n"))
        return parts

    def status(self) -> str:
        if self.is_typing:
            return f"/{self.search}  ({len(self.shown):,} found. Enter keeps them, Esc shows all)"
        if not self.several:
            return f"Up/Down move, Enter {self.verb}, Esc cancels"
        keys = f"Up/Down move, Space marks, a marks all, / searches, Enter {self.verb}, Esc cancels"
        return f"{len(self.marked)}/{len(self.members)} marked. {keys}"

    def narrow(self, search: str) -> None:
        """Show the members that hold every word, first those that hold them in their name."""
        self.search, self.row = search, 0
        words = search.casefold().split()
        named, described = [], []
        for position, member in enumerate(self.members):
            if all(word in member.name.casefold() for word in words):
                named.append(position)
            elif all(word in f"{member.name} {member.description}".casefold() for word in words):
                described.append(position)
        self.shown = named + described

    def keys(self) -> KeyBindings:
        keys = KeyBindings()
        typing = Condition(lambda: self.is_typing)
        choosing = ~typing
        steps = {"up": -1, "k": -1, "c-p": -1, "down": 1, "j": 1, "c-n": 1, "pageup": -10, "pagedown": 10}
        for key, step in steps.items():

            @keys.add(key, filter=choosing if len(key) == 1 else True)
            def move(_: KeyPressEvent, step: int = step) -> None:
                self.row = max(0, min(len(self.shown) - 1, self.row + step))

        @keys.add("space", filter=choosing & Condition(lambda: self.several))
        def mark(_: KeyPressEvent) -> None:
            self.marked ^= {self.shown[self.row]}

        @keys.add("a", filter=choosing & Condition(lambda: self.several))
        def mark_all(_: KeyPressEvent) -> None:
            shown = set(self.shown)
            self.marked = self.marked - shown if shown <= self.marked else self.marked | shown

        @keys.add("enter", filter=choosing)
        @keys.add("c-j", filter=choosing)
        def accept(event: KeyPressEvent) -> None:
            chosen = sorted(self.marked or {self.shown[self.row]})
            event.app.exit(result=tuple(self.members[position] for position in chosen))

        @keys.add("escape", eager=True, filter=choosing)
        @keys.add("q", filter=choosing)
        @keys.add("c-c")
        @keys.add("c-d")
        def cancel(event: KeyPressEvent) -> None:
            event.app.exit(exception=KeyboardInterrupt)

        @keys.add("/", filter=choosing)
        def start_search(_: KeyPressEvent) -> None:
            self.is_typing = True
            self.narrow("")

        @keys.add("<any>", filter=typing)
        def type_letter(event: KeyPressEvent) -> None:
            if event.data.isprintable():
                self.narrow(self.search + event.data)

        @keys.add("backspace", filter=typing)
        def erase_letter(_: KeyPressEvent) -> None:
            self.narrow(self.search[:-1])

        @keys.add("enter", filter=typing)
        @keys.add("c-j", filter=typing)
        def keep_search(_: KeyPressEvent) -> None:
            self.is_typing = not self.shown

        @keys.add("escape", eager=True, filter=typing)
        def drop_search(_: KeyPressEvent) -> None:
            self.is_typing = False
            self.narrow("")

        return keys


def pick(title: str, members: Sequence[Skill], verb: str = "loads", *, several: bool = True) -> tuple[Skill, ...]:
    """Return the marked members in order, or else the one under the cursor. Cancelling raises KeyboardInterrupt."""
    picker = _Picker(members, verb, several=several)
    rows = FormattedTextControl(
        picker.rows, focusable=True, show_cursor=False, get_cursor_position=lambda: Point(0, picker.row)
    )
    windows = [
        Window(FormattedTextControl([("bold", one_line(title))]), wrap_lines=True, dont_extend_height=True),
        Window(rows, height=Dimension(min=1, max=min(_MAX_ROWS, len(members))), dont_extend_height=True),
        Window(FormattedTextControl(picker.status), style="dim", wrap_lines=True, dont_extend_height=True),
    ]
    with _asking():
        application: Application[tuple[Skill, ...]] = Application(
            Layout(HSplit(windows)), key_bindings=picker.keys(), erase_when_done=True
        )
        return application.run()


class _Names(Completer):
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
    names = _Names(offered)
    with _asking():
        session: PromptSession[str] = PromptSession("load> ", completer=names, key_bindings=_tab_chooses(names))
        while True:
            words = _words(session.prompt())
            if words and words[0] != "/":
                try:
                    resolve(catalog, words[0])
                except UnknownSkill as error:
                    started = [offer.name for offer in offered if spelling(offer.name).startswith(spelling(words[0]))]
                    if len(started) != 1:
                        advise(str(error))
                        continue
                    words[0] = started[0]  # the menu had narrowed to it
                return words[0], tuple(words[1:])


def _tab_chooses(names: _Names) -> KeyBindings:
    """The menu opens in the background, and the stock Tab is lost if it comes before the menu does."""
    keys = KeyBindings()

    @keys.add("tab")
    def choose(event: KeyPressEvent) -> None:
        buffer = event.current_buffer
        if not (buffer.complete_state and buffer.complete_state.completions):
            found = list(names.get_completions(buffer.document, CompleteEvent(completion_requested=True)))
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
