"""Reading the brief, ticket or plan that a task says to carry out."""

import re
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..files import read_own, real_path
from ..text import decode
from .paths import DATA_FILES, DOCUMENTS, TEXTS, is_in_project
from .prompt import split_sections, split_skills_line
from .quotes import blank_fences
from .words.terms import with_digits

_SHORT_TASK = 400  # characters: such a task has little else to say
_NO_BRIEFS = frozenset({"readme", "changelog", "contributing", "agents", "claude", "gemini", "skill", "cmakelists"})

_JOB = r"(?<![a-z])(?:brief|ticket|plan|task|assignment)s?(?![a-z])"
_KIND = rf"{_JOB}|(?<![a-z])(?:spec|issue|story|step|phase|instruction|prd|todo)s?(?![a-z])"
_LABEL = r"task|step|phase|part|section|milestone|stage|item|ticket|story|chunk"
_ORDER = (
    r"\b(?:carry(?:ing)? out|implement(?:ing)?|execut(?:e|ing)|follow(?:ing)?|complete|do what|do|doing|work(?:ing)? on"
    r"|(?:described|specified|outlined|detailed) in|according to)\b"
)
_ORDER_AFTER = r"\b(?:do (?:what|as) it|(?:follow|implement|execute) its?|carry it out)\b|^\W*and (?:implement|do)\b"
_EDIT = (
    r"\b(?:update|edit|write|rewrite|save|append|create|modify|fix(?! the (?:bug|issue|ticket))|add|delete|move|rename"
    r"|record|put|shorten|summari[sz]e|translate|explain|review|proofread|format) "
)
_UP_TO_ITS_OBJECT = r"(?:(?:[a-z]+ ){1,3}(?:in|to|into|at) |the (?:\w+ )?)?$"
_ONE_JOB = r"\b(?:brief|ticket)\b|\b(?:task|step)[-_]?\d"  # its numbered lines are not a plan's parts

_NUMBER = r"\d{1,4}(?:\.\d{1,3}){0,3}[a-z]?\b"
_UP_TO = r" ?(?:[-–—]|\.\.|to|through|thru) ?"
_MENTION = (
    rf"\b(?:({_LABEL})s?[ :#-]*|(?=t\d))(t?{_NUMBER}(?:(?:,? (?:and|or) |, ?| ?[&+/] ?|{_UP_TO})[#t]?{_NUMBER})*)"
)
_OPEN_ENDED = rf"\b(?:(?:next|remaining|last|final|other|all(?: the)?) (?:\w+ )?(?:{_LABEL})|the rest\b|onwards?\b)"
_MARKS = r"(?:\[[a-z ]*\]|:\w+:|[\W_])*+"  # bullets, emphasis, check boxes and emoji
_PART_START = rf"(?i)(?:#.*?\b|{_MARKS})({_LABEL})[ #-]*({_NUMBER})|{_MARKS}(?:t|(?=\d+[.):*]|.*(?<=#)))?({_NUMBER})"


class _Part(NamedTuple):
    """A numbered part of a plan."""

    label: str  # such as "task", or ""
    number: str
    depth: int  # a heading's level. Other lines lie deeper, by their indentation.
    start: int  # its first line


def is_brief(task: str, file: str) -> bool:
    """Whether a task says to carry out one of its files, unlike to edit it or to sum it up."""
    task, file = task.lower(), file.lower()
    is_document = file.endswith(DOCUMENTS) or (file.endswith(DATA_FILES) and re.search(_JOB, Path(file).name))
    if not is_document or Path(file).stem in _NO_BRIEFS:
        return False
    for before, after in pairwise(task.split(Path(file).name, 5)):
        before = before[-200:].rpartition(" ")[0] + " "  # less the rest of the path
        before, after = re.split(r"[.!?]\s|(?<![:\n])\n", before)[-1], after[:160]
        if re.search(rf"{_ORDER}:? $", before) or re.search(_ORDER_AFTER, after):
            return True
        if re.search(_EDIT + _UP_TO_ITS_OBJECT, before) or re.search(rf"^[^.]*{_EDIT}it\b", after):
            continue
        # A long task names specifications for reference too.
        is_pointer = len(task) <= _SHORT_TASK or re.search(_ORDER, before) or re.search(_MENTION, task)
        if re.search(_KIND if is_pointer else _JOB, f"{before} {file} {after[:20]}"):
            return True
    return False


def read_brief(file: str, project: str | None) -> str:
    """Without a `Skills:` line or forge's sections, which count in the prompt alone. Raises OSError."""
    if project is None or not is_in_project(file):
        raise OSError("it is outside the project")
    path = Path(project, file)
    if not real_path(path).lower().endswith(TEXTS):  # a link may lead to any of the project's files
        raise OSError("it is not a Markdown or text file")
    text, _, _ = split_sections("\n".join(decode(read_own(path, project, 2**20)).splitlines()))
    return split_skills_line(text, bool)[0]


def mentioned_parts(task: str, file: str, plan: str) -> tuple[str, list[str]]:
    """The text of the numbered parts that a task mentions, or else of the whole plan, and those that it lacks."""
    said = with_digits(task.lower())
    mentions = _mentions(said)
    is_one_job = re.search(_ONE_JOB, Path(file).name.lower())
    if not mentions or is_one_job or re.search(_OPEN_ENDED, said):
        return plan, []
    lines = plan.split("\n")
    parts = _parts(plan)
    labels = {label for label, _ in mentions}
    found = {}
    for label, number in mentions:
        found[label, number] = [_lines_of(part, parts, len(lines)) for part in _called(parts, label, number, labels)]
    taken: set[int] = set()
    for mention, spans in found.items():
        # "Step 2 of Task 3" means no other task's Step 2.
        others = [span for other in found if other[0] != mention[0] for span in found[other]]
        inner = [span for span in spans if any(span.start in outer for outer in others)]
        taken.update(*(inner or spans))
    missing = [f"{label} {number}" for (label, number), spans in found.items() if not spans]
    return "\n".join(lines[place] for place in sorted(taken)), missing


def _mentions(said: str) -> list[tuple[str, str]]:
    mentions = []
    said = re.sub(rf"(\d{_UP_TO})(?:{_LABEL}) ", r"\1", said)
    for label, listed in re.findall(_MENTION, said):
        numbers = re.findall(_NUMBER, listed)
        for prefix, first, last in re.findall(rf"([\d.]*\.)?(\d+){_UP_TO}[#t]?(?:[\d.]*\.)?(\d+)", listed):
            numbers += [f"{prefix}{number}" for number in range(int(first), int(last))[:100]]
        mentions += [(label or "task", number.lstrip("0") or "0") for number in numbers]
    return list(dict.fromkeys(mentions))[:200]


def _parts(plan: str) -> list[_Part]:
    """Every numbered line, and every heading, which has no number if it is no part."""
    parts = []
    for place, line in enumerate(blank_fences(plan).split("\n")):
        level = len(line) - len(line.lstrip("#"))
        depth = level or 7 + len(line) - len(line.lstrip())
        found = re.match(_PART_START, line[:120])
        rest = line[found.end() :] if found else ""
        is_prose = not level and rest[:1] == " " and rest[1:2].islower()  # "Task 1 must be done first"
        if found and not is_prose:
            number = (found[2] or found[3]).lower().lstrip("0") or "0"
            parts.append(_Part((found[1] or "").lower(), number, depth, place))
        elif level:
            parts.append(_Part("", "", depth, place))
    return parts


def _called(parts: list[_Part], label: str, number: str, mentioned_labels: set[str]) -> list[_Part]:
    """Task 2 stands for 2.1 and 2a too. A plan may call its parts by another word than the task does."""
    numbered = [
        part for part in parts if f"{part.number.rstrip('abcdefgh')}.".startswith(f"{number}.") or part.number == number
    ]
    if any(part.label == label for part in parts):
        return [part for part in numbered if part.label == label or (not part.label and "." in number)]
    numbered = [part for part in numbered if part.label not in mentioned_labels]
    depth = min((part.depth for part in numbered), default=0)
    return [part for part in numbered if part.depth == depth]


def _lines_of(part: _Part, parts: list[_Part], line_count: int) -> range:
    """A part runs to the next of its kind, or to a heading above its own."""
    for other in parts[parts.index(part) + 1 :]:
        is_next = other.number and other.label == part.label and not other.number.startswith(f"{part.number}.")
        if (is_next and other.depth <= part.depth) or other.depth < part.depth <= 6:
            return range(part.start, other.start)
    return range(part.start, line_count)
