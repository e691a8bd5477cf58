"""Reading the brief, ticket or plan that a task says to carry out."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from forge_skills.files import read_own, real_path
from forge_skills.routing.task import DOCUMENT_ENDINGS, MAX_READ, own_lines, unquoted
from forge_skills.text import decode

MAX_BYTES = 2**18  # of a document. What counts of it may have MAX_READ characters.
MAX_DOCUMENTS = 8  # that are looked at
_SHORT_TASK = 400  # characters: such a task has little else to say
_NEAR = 160  # characters before and after a document's name
_NO_BRIEFS = frozenset({"readme", "changelog", "contributing", "agents", "claude", "gemini", "skill", "cmakelists"})

_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_LABEL = r"task|step|phase|part|section|milestone|stage|item|ticket|story|chunk"
_NUMBER = r"\d{1,4}(?:\.\d{1,3}){0,3}[a-z]?\b"
_PARTS = rf"\b({_LABEL})s?[ -]#?({_NUMBER}(?:(?:,? and |, | & |-| to | through ){_NUMBER}){{0,9}})"
_PART_START = rf"(#*)(\s*)(?:[-*+] )?(?:\[.\] )?[*_]*(?:({_LABEL}) #?|t(?=\d))?({_NUMBER})"
_ONE_JOB = r"\b(?:brief|ticket)\b|\b(?:task|step)[-_]?\d\S*$"  # its numbered lines are not a plan's parts
_KIND = r"(?<![a-z])(?:brief|ticket|plan|spec|task|issue|story|step|phase|instruction|assignment|prd|todo)s?(?![a-z])"
_ORDER = (
    r"\b(?:carry(?:ing)? out|implement(?:ing)?|execut(?:e|ing)|follow|complete|do|doing|work(?:ing)? (?:on|through))\b"
)
_POINTER = (
    r"\b(?:(?:described|specified|outlined|detailed|laid out) in|according to|do what"
    r"|(?:fix|resolve|address|(?:bug|problem|feature) (?:in|from)) (?:the )?(?:ticket|issue|brief)(?: in| at)?"
    r"|your (?:\w+ )?(?:brief|task|ticket|assignment|instructions|job) ?(?:is in|is at|first|file|in|at|:))[\s:`'\"(]*$"
)
_ORDER_AFTER = (
    r"\b(?:do (?:what|as) it|(?:follow|implement|execute) (?:it|its)|carry (?:it|them) out|for your (?:task|brief)"
    r"|(?:holds|has|is|contains) (?:your|the (?:whole|full)) (?:\w+ )?(?:task|brief|requirements))\b"
    r"|^\W{0,3}(?: first)?,? (?:and|then|and then) (?:implement|do|carry out|complete|execute)\b"
)
_OTHER_USE = (
    r"\b(?:update|edit|write|rewrite|save|append|create|modify|fix|add|delete|move|rename|record|mark|put|shorten"
    r"|summari[sz]e|translate|explain|review|proofread|format)\b"
)


class _Part(NamedTuple):
    """A numbered part of a plan."""

    label: str  # such as "task", or ""
    number: str


def briefs_of(task: str, documents: Sequence[str], project: str) -> dict[str, str]:
    """The text that counts as the task, by its document. `documents` are those in the task, from the project's top."""
    said = task.lower()
    for number, ordinal in enumerate(_ORDINALS, 1):
        if f"the {ordinal} " in said:
            said = re.sub(rf"the {ordinal} ({_LABEL})\b", rf"\1 {number}", said)
    briefs = {}
    for document in documents[:MAX_DOCUMENTS]:
        before, after = _around(said, document.lower())
        parts = _named_parts(f"{before} {after.partition('. ')[0]}", unquoted(said))
        is_only_pointer = bool(parts) or len(task) <= _SHORT_TASK
        if _is_to_carry_out(document.lower(), before, after, is_only_pointer=is_only_pointer):
            text = _read(os.path.join(project, document), project)
            if parts and not re.search(_ONE_JOB, f"{before[-30:]} {os.path.basename(document).lower()}"):
                text = _parts_of(text, parts)
            if text.strip() and len(text) <= MAX_READ:
                briefs[document] = text
    return briefs


def _around(said: str, document: str) -> tuple[str, str]:
    """The sentence up to the document's path, and what follows the path."""
    start, _, after = said.partition(document if document in said else os.path.basename(document))
    start = start[-4 * _NEAR :].rpartition(" ")[0]  # less the rest of the path
    return re.split(r"[.!?]\s|(?<![:\n])\n", start)[-1][-_NEAR:], after[:_NEAR]


def _is_to_carry_out(document: str, before: str, after: str, *, is_only_pointer: bool) -> bool:
    """Unlike a document to edit or to sum up. One that is just named counts if the task `is_only_pointer`."""
    if os.path.splitext(os.path.basename(document))[0] in _NO_BRIEFS:
        return False
    if re.search(_POINTER, before):
        return True
    _, *orders = re.split(_ORDER, before)
    since_order = orders[-1] if orders else before
    if re.search(_OTHER_USE, since_order) and not re.search(rf"\b(?:of|for|against) (?:{_LABEL}) #?\d", before):
        return False
    is_object = bool(orders) and not since_order.strip()  # but "follow" may end a task with a style guide
    if re.search(_ORDER_AFTER, after) or (is_object and (before == "follow" or not before.endswith("follow"))):
        return True
    if not re.search(_KIND, f"{since_order} {document}"):
        return False
    return bool(orders) or (is_only_pointer and not re.search(_OTHER_USE, after.partition(". ")[0]))


def _read(path: str, project: str) -> str:
    if not real_path(path).lower().endswith(DOCUMENT_ENDINGS):  # a link may lead to any of the project's files
        return ""
    try:
        return decode(read_own(path, project, MAX_BYTES))
    except OSError:
        return ""


def _named_parts(sentence: str, said: str) -> list[_Part]:
    """Those that follow an order, as in "Task 2 is done, so implement tasks 3 and 4", or else the first.

    The `sentence` that names the document goes before the rest of what is said.
    """
    text = f"{sentence}\n{said}"
    found = re.search(rf"{_ORDER}[^.\n]{{0,20}}?{_PARTS}", text) or re.search(_PARTS, text)
    if not found:
        return []
    label, listed = found.groups()
    numbers = re.findall(_NUMBER, listed)
    if span := re.fullmatch(r"(\d\d?)(?:-| to | through )(\d\d?)", listed):
        numbers = list(map(str, range(int(span[1]), int(span[2]) + 1)))
    return [_Part(label, number) for number in numbers]


def _parts_of(text: str, parts: Sequence[_Part]) -> str:
    """All of a document, unless it is a plan of such parts."""
    lines = text.splitlines()
    own = sorted(own_lines(lines))
    starts = {place: found for place in own if (found := re.match(_PART_START, lines[place][:80].lower()))}
    taken: dict[int, str] = {}
    for part in parts:
        if (start := _start_of(part, starts)) is not None:
            end = next(_ends(lines, [place for place in own if place > start], starts, starts[start]), len(lines))
            taken |= {place: lines[place] for place in range(start, end)}
    if taken or any(found[3] == parts[0].label for found in starts.values()):
        return "\n".join(taken.values())
    return text


def _start_of(part: _Part, starts: dict[int, re.Match[str]]) -> int | None:
    """A heading goes before a list's item. A plan may call its parts by another word than the task does."""
    has_label = any(found[3] == part.label for found in starts.values())
    fitting = [
        place
        for place, found in starts.items()
        if found[4].lstrip("0") == part.number.lstrip("0") and (found[3] == part.label or not has_label)
    ]
    return min(fitting, key=lambda place: len(starts[place][1]) or 7, default=None)


def _ends(lines: list[str], later: list[int], starts: dict[int, re.Match[str]], start: re.Match[str]) -> Iterator[int]:
    """The places of the lines that cannot belong to the part that begins at `start`."""
    level, indent, label, number = start.groups()
    for place in later:
        heading = re.match(r"#+(?= )", lines[place])
        if heading and (not level or len(heading[0]) <= len(level)):
            yield place
        other = starts.get(place)
        is_alike = other and other[3] == label and len(other[2]) <= len(indent)
        if not level and other and is_alike and not other[4].startswith(f"{number}."):
            yield place
