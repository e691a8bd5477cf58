"""The weakest evidence, for plain text: a skill's name, with no negation in its sentence. An echo of forge is none."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_SENTENCE = re.compile(r"(?:e\.g\.|i\.e\.|(?<=\d)\.|[.!?;](?!\s|$)|(?<=\bor)\n|(?<=\bnot)\n|[^.!?;\n])+\??")
_NEGATION = re.compile(
    r"n['\u2019]t\b|\b(?:no|not|never|cannot|none|nothing|neither|without|instead of|rather than|unable|failed|denied"
    r"|skipp(?:ed|ing)|ignor(?:ed|ing)|unused|unread|against|yet to|should|may|lacked|forgot|available)\b(?!-)|\?$",
    re.IGNORECASE,
)
_CLAIM = r"(?:(?:\bI|,|\band) (?:followed|applied|used)|, as|, per)"  # a negation beside it is of something else
_BULLET = re.compile(r"\s*(?:[-*+•]|\d+[.)]) ")
_LIST = r"(?:[\w:-]+(?:,|,? and) ){0,30}"
_NAME_ENDS = r"(?![\w-]| (?!(?:and|to|for|as|but|throughout)\b)\w)"  # not "applied pdf compression"

_BLOCK_SENTENCES = (
    "Skills to load before work",
    "Read these exact files before reading, writing, reviewing, testing, or creating artifacts:",
    "Run these commands and follow what they print:",
)
_SUGGESTION_SENTENCES = (
    "Skills that may apply",
    "Read one of these files before you start only if its description fits your task.",
    "Often none does.",
)

# An echo may be quoted, indented, put on one line, or have its line ends written as \n.
_GAP = r"(?:[\s>*]|\\n)"
_LINE_END = r"(?:\n|\\n)"
_PATH = r"`?(?:[/~\\]|\.\S|\w:).{0,1000}?\.(?i:md)(?![\w./-])`?"
_COMMAND = r"(?:Run: )?`?forge\S* load (?:'[^'\n]*'|[^\s\\]+)"
_ITEM = rf"[-*] (?:{_PATH}|{_COMMAND})"
_NAME_AND_DESCRIPTION = r"[^\s-][^\n\\]{0,200}?: (?:(?!\\n).)*"
_NAME_ALONE = rf"[\w:.-]+(?=$|{_LINE_END}| - )"
_ABOUT = rf"(?:{_LINE_END}[ >]* )? (?:{_NAME_ALONE}|{_NAME_AND_DESCRIPTION})"


def _section(sentences: tuple[str, ...], item: str) -> str:
    sentence = "|".join(f"{_GAP}+".join(map(re.escape, text.split())) for text in sentences)
    return rf"(?:{sentence})(?:{_GAP}*(?:{sentence}|{item}))*"


_BLOCK = _section(_BLOCK_SENTENCES, _ITEM)
_SUGGESTIONS = _section(_SUGGESTION_SENTENCES, f"{_ITEM}(?:{_ABOUT})?")
_ECHO = re.compile(f"{_BLOCK}|{_SUGGESTIONS}", re.MULTILINE)


def without_echoes(text: str) -> str:
    """An echo's line ends stay, to keep the numbering."""
    return _ECHO.sub(lambda echo: "\n" * echo[0].count("\n"), text)


class Mention(NamedTuple):
    start: int
    end: int
    is_denial: bool


def last_mention(text: str, names: Sequence[str]) -> Mention | None:
    """The last sentence that speaks of the skill decides. A list's heading counts as part of each item."""
    speaks_of_it = re.compile("|".join(map(_as_a_skill, names)), re.IGNORECASE)
    claims_it = re.compile(rf"{_CLAIM} (?:the )?(?:{'|'.join(map(re.escape, names))})\b", re.IGNORECASE)
    mention = None
    heading = ""
    for found in _SENTENCE.finditer(text):
        sentence = re.sub(r"""[`"'“”[\]]|\*\*""", "", found[0].replace("n't", " not"))
        if bullet := _BULLET.match(sentence):
            sentence = f"{heading}: {sentence[bullet.end() :]}"
        elif sentence.endswith(":") or sentence.startswith("#"):
            heading = sentence.rstrip(":")[-200:]
        else:
            heading = ""
        if speaks_of_it.search(sentence) or text.strip() in names:
            is_denial = bool(_NEGATION.search(sentence)) and not claims_it.search(sentence)
            mention = Mention(found.start(), found.end(), is_denial)
    return mention


def _as_a_skill(name: str) -> str:
    """An everyday word, as a name of one word may be, needs a sign that it stands for the skill."""
    exact = re.escape(name)
    spelled = exact.replace(r"\-", "[-_ ]")
    patterns = [
        rf"\b{spelled}(?: and [\w:-]+)?(?:[ -]skills?\b|/SKILL\.md|: followed)",
        rf"\b(?:skills?(?: \w+)?:|skill|followed|applied|consulted) {_LIST}{exact}{_NAME_ENDS}",
        rf"(?:^|ran |used )[/$]{exact}\b",
    ]
    if not name.isalnum() or name.lower() == name.upper():  # Chinese has no letter case, and none of these signs
        patterns.append(rf"(?<![a-z0-9_/-])(?<!\ba ){exact}(?![a-z0-9_/-]|\.\w)")
    return "|".join(patterns)
