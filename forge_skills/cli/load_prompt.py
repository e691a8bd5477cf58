"""The prompt of `forge load`, with its menu of skills."""

import shlex

from prompt_toolkit import PromptSession
from prompt_toolkit.buffer import CompletionState
from prompt_toolkit.completion import CompleteEvent, WordCompleter
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from ..errors import ForgeError
from ..skills.folders import completions
from ..skills.model import Catalog
from ..skills.names import Names, UnknownSkill
from .interactive import asking
from .output import advise

_MAX_HINT_LENGTH = 24


def ask_for_skill(catalog: Catalog) -> tuple[str, tuple[str, ...]]:
    """Ask until the user names something that exists. Return that name and the arguments after it."""
    known = completions(catalog)
    if not known:
        raise ForgeError("There is no skill to offer. Make one with `forge new skill`, or run `forge doctor`.")
    shown, about = {}, {}
    for name, description, hint in known:
        text = f'/"{name}"' if " " in name else f"/{name}"
        shown[text], about[text] = f"{text} {hint[:_MAX_HINT_LENGTH]}", description
    menu = WordCompleter(
        [*shown], ignore_case=True, display_dict=shown, meta_dict=about, sentence=True, match_middle=True
    )
    keys = KeyBindings()

    @keys.add("tab")
    def choose(event: KeyPressEvent) -> None:
        """The menu opens in the background, and the stock Tab is lost if it comes before the menu does."""
        buffer = event.current_buffer
        if not (buffer.complete_state and buffer.complete_state.completions):
            found = list(menu.get_completions(buffer.document, CompleteEvent()))
            buffer.complete_state = CompletionState(buffer.document, found) if found else None
        buffer.complete_next()

    advise("Type / for skills, Tab to choose, then any arguments and Enter. Ctrl-C quits.")
    with asking():
        session: PromptSession[str] = PromptSession("load> ", completer=menu, key_bindings=keys)
        while True:
            typed, *arguments = _words(session.prompt()) or ["/"]
            if typed == "/":
                continue
            try:
                Names(catalog).resolve(typed)
                return typed, tuple(arguments)
            except UnknownSkill as error:
                advise(str(error))


def _words(line: str) -> list[str]:
    """Double quotes group words. Apostrophes and backslashes are only text, as in prose and Windows paths."""
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters, lexer.escape, lexer.quotes = True, "", "", '"'
    try:
        return list(lexer)
    except ValueError:
        return line.split()
