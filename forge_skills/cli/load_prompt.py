"""The prompt of `forge load`, with its menu of skills."""

import shlex
from collections.abc import Iterator

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from forge_skills.cli.interactive import asking
from forge_skills.cli.output import advise
from forge_skills.errors import ForgeError
from forge_skills.skills.folders import KnownName, completions
from forge_skills.skills.model import Catalog
from forge_skills.skills.names import Names, UnknownSkill, spelling

_MAX_HINT_LENGTH = 24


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
    with asking():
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
