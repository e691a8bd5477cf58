"""Telling from a skill's words which of the stacks that a project can reveal it is made for."""

import re
from functools import cache

from forge_skills.routing.terms import STACKS, Stack, without_go_as_verb

STACKS = [stack for stack in STACKS if stack.markers]
_BY_WORD = {word: stack for stack in STACKS for word in stack.words.split()}


def stacks_in_name(name: str) -> list[Stack]:
    words = re.findall(r"[a-z0-9+#]+", without_go_as_verb(name).lower())
    return [_BY_WORD[word] for word in words if word in _BY_WORD]


def stack_called(word: str) -> Stack | None:
    """The stack of which `word` is the very name, rather than the name of one of its tools."""
    word = word.lower()
    stack = _BY_WORD.get(word)
    if stack and word.removesuffix("lang") == stack.title.lower():
        return stack
    return None


def is_mentioned(stack: Stack, text: str) -> bool:
    return _pattern(stack.mention).search(without_go_as_verb(text)) is not None


@cache
def _pattern(mention: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{mention})(?!\w)")
