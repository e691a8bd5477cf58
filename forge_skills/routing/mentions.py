"""Finding the skills that a task asks for by name, and those that it declines."""

import re

_NAME = r"\w[\w-]*+(?::\w[\w-]*+)?"
_ASKING = r"use|using|apply|follow|following|load|loading|invoke|run|per|call"
_REFUSING = r"skip|skipping|without|avoid|ignore|ignoring|disregard|omit|exclude|bypass|forget|leave out|instead of"
_MENTION = (
    rf"(?<![^\s(])[/$](?P<command>{_NAME})(?![/\w]|\.\w| (?:endpoint|route|handler|page|folder|variable|returns))"
    rf"|(?<![\w-])(?P<listed>{_NAME}(?:(?:,|,? and|,? or) {_NAME}){{0,5}}(?= skills\b)|{_NAME}(?= skill\b))"
    rf"|(?<=skill: )(?P<labelled>{_NAME})"
    rf"|\b(?:{_ASKING}|{_REFUSING}|need for) (?:the )?(?:skill |(?=\w+[-:]\w))(?P<object>{_NAME})(?![./]\w)"
)
_BEFORE_A_ROUTE = ("get", "post", "put", "patch", "delete", "on", "at", "under", "rename")
_CLAUSE_END = rf"[.,;!?(\n]|\b(?:but|then)\b|\band (?=(?:{_ASKING})\b)"
_NEGATION = rf"\b(?:{_REFUSING}|not|dont|never|no|neither|except|away|rather|hesitate)\b|n't\b"
_DISMISSAL = (" skill is not", " skill isn't", " skill won't", " skill does not", " skill doesn't", " is not", " isn't")


def mentions_in(prose: str) -> tuple[frozenset[str], frozenset[str]]:
    """The names that are asked for, and those that are declined. They are in lower case, and may be no skill's.

    A name is declined if an odd number of negations come before it in its clause, as they do not in "don't skip".
    """
    text = prose.lower().translate(str.maketrans("", "", '`"*')).replace(" '", " ").replace("' ", " ")
    asked = {text.strip(" \n.!?")}
    declined: set[str] = set()
    if not any(mark in text for mark in ("skill", "/", "$", "-", ":")):
        return frozenset(asked), frozenset()
    for found in re.finditer(_MENTION, text):
        group = found.lastgroup or ""
        clause = re.split(_CLAUSE_END, text[max(0, found.start() - 200) : found.start(group)])[-1]
        previous = "".join(clause.rstrip("/$").split()[-1:])
        if group == "command" and previous in _BEFORE_A_ROUTE:
            continue
        names = set(re.findall(_NAME, found[group]))
        if group == "listed":  # "the code review skill"
            names.add(f"{previous}-{found[group]}")
        if len(re.findall(_NEGATION, clause)) % 2 or text.startswith(_DISMISSAL, found.end()):
            declined |= names
        else:
            asked |= names
    return frozenset(asked - declined), frozenset(declined)
