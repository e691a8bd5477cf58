"""Asking on a terminal: a picker, and a yes or no.

prompt_toolkit is slow to load, so import this only once there is something to ask.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import cast

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output
from prompt_toolkit.output.vt100 import Vt100_Output

from ..skills.model import Skill
from ..text import one_line
from .display import brief
from .output import advise

_MAX_NAME_WIDTH = 40


@contextmanager
def asking() -> Iterator[None]:
    """Draw on stderr, so that stdout holds the result alone. Ctrl-D cancels, as Ctrl-C does."""
    sys.stdout.flush()
    output = create_output(sys.stderr)
    if isinstance(output, Vt100_Output):
        output.enable_cpr = False  # nothing here needs the cursor's position, and a mute terminal would stall us
    try:
        with create_app_session(output=output):
            yield
    except EOFError:
        raise KeyboardInterrupt from None


def pick(title: str, members: Sequence[Skill], verb: str = "loads") -> tuple[Skill, ...]:
    """Return the marked members in order, or else the one under the cursor. Cancelling raises KeyboardInterrupt."""
    import questionary
    from questionary.prompts.common import InquirerControl

    width = min(_MAX_NAME_WIDTH, max(len(member.name) for member in members))
    choices = []
    for position, member in enumerate(members):
        choices.append(questionary.Choice(one_line(member.name).ljust(width + 2) + brief(member.description), position))
    keys = f"(Type to search, Up/Down move, Space marks, Ctrl-A marks all, Enter {verb}, Esc cancels)"
    with asking():
        question = questionary.checkbox(
            one_line(title), choices, instruction=keys, use_search_filter=True, use_jk_keys=False
        )
        application = question.application
        application.erase_when_done = True
        bindings = cast(KeyBindings, application.key_bindings)
        for key in "escape", "c-d":
            bindings.add(key, eager=True)(lambda event: event.app.exit(exception=KeyboardInterrupt))
        question.unsafe_ask()
    rows = next(each for each in application.layout.find_all_controls() if isinstance(each, InquirerControl))
    chosen = rows.get_selected_values() or [rows.get_pointed_at()]
    return tuple(members[cast(int, choice.value)] for choice in chosen)


def confirm(question: str, *, default: bool = False) -> bool:
    keys = "[Y/n]" if default else "[y/N]"
    with asking():
        session: PromptSession[str] = PromptSession([("bold", f"{question} {keys} ")])
        while (reply := session.prompt().strip().lower()) not in ("y", "yes", "n", "no", ""):
            advise("Answer y or n.")
    return reply.startswith("y") if reply else default
