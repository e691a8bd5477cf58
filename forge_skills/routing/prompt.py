"""The parts of a prompt that are not its task: a `Skills:` line, and the sections that forge wrote."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from forge_skills.routing.block import BLOCK_HEADING, FILE_HEADING, SUGGESTIONS_HEADING, location
from forge_skills.routing.task import own_lines
from forge_skills.skills.model import Skill

Finder = Callable[[str], Skill | None]

_MAX_LINE = 8000  # characters: a longer line is data
_MAX_LINES = 20  # that are tried, from the end
_BULLET = r"\s*(?:[-*+•]|\d+[.)])\s+"
_LABEL = rf"(?i)(?:{_BULLET}|\s*#+\s+|\s*)[*_`]*skills[*_`]*\s*[:：]"
_ASIDE = r"\([^()]*\)|（[^（）]*）"
_REMARK = r"(?:\s[-–]{1,2}\s|—|\s#|[.:][*_`]*\s)[^;]*"  # as in "pdf - it has the steps"
_SEPARATOR = r"(?i)[,;，；、|]|\s(?:and|&|\+)\s"
_WRAPPING = " \t\xa0\u200b*_`[]<>().。!"
_QUOTES = ('""', "''", "“”", "‘’")
_NONE = frozenset({"none", "none needed", "none required", "none apply", "n/a"})

_HEADINGS = (BLOCK_HEADING, SUGGESTIONS_HEADING, FILE_HEADING)
_SENTENCES = ("Read these exact files", "Read one of these files", "Run these commands")
_ITEM = r"(?i)[-*] (?:.*\.md`?$|(?:Run: )?`?forge\S* load )"


class Named(NamedTuple):
    """What a lead or a judge named. No skills at all is a choice too."""

    skills: tuple[Skill, ...]
    unknown: tuple[str, ...] = ()

    @property
    def counts(self) -> bool:
        """A list of mostly other things, such as an applicant's skills, is not meant for forge."""
        return len(self.skills) >= len(self.unknown)


class Sections(NamedTuple):
    """The text of forge's own sections in a prompt, or "" for each that it lacks."""

    block: str = ""
    suggestions: str = ""

    def loads(self, skill: Skill) -> bool:
        return _lists(self.block, skill)

    def offers(self, skill: Skill) -> bool:
        return _lists(self.block, skill) or _lists(self.suggestions, skill)


class Prompt(NamedTuple):
    task: str  # without the sections, and without a line that counts
    sections: Sections
    line: Named | None  # the last that counts, or else the last


class _Line(NamedTuple):
    names: list[str]
    start: int  # the places of its lines: the names may be a list below the label
    end: int


def read_prompt(text: str, find: Finder) -> Prompt:
    if "skills" not in text.lower():
        return Prompt(text, Sections(), None)
    lines, sections = _without_sections(_lines_of(text))
    ignored = None
    for line in reversed(list(_skills_lines(lines))[-_MAX_LINES:]):
        named = look_up_names(line.names, find)
        if named.counts:
            rest = lines[: line.start] + lines[line.end :]
            return Prompt("\n".join(rest).rstrip(), sections, named)
        ignored = ignored or named
    return Prompt("\n".join(lines).rstrip(), sections, ignored)


def without_lines_for_forge(text: str) -> str:
    """A document less any `Skills:` lines and forge's sections, which count in the prompt alone."""
    lines, _ = _without_sections(_lines_of(text))
    for line in _skills_lines(lines.copy()):
        lines[line.start : line.end] = [""] * (line.end - line.start)
    return "\n".join(lines)


def names_in_line(text: str) -> list[str] | None:
    """The names in a text's last `Skills:` line: [] if it says `none`, and None if there is no such line."""
    found = list(_skills_lines(_lines_of(text)))
    return found[-1].names if found else None


def look_up_names(names: Sequence[str], find: Finder) -> Named:
    skills: list[Skill] = []
    unknown: list[str] = []
    for name in dict.fromkeys(names):
        if skill := find(name):
            skills.append(skill)
            continue
        # Names may have only spaces between them, but "pdf editing" does not name the skill pdf.
        parts = [find(_bare(word)) for word in name.split()]
        if parts and all(parts):
            skills += filter(None, parts)
        else:
            unknown.append(name)
    return Named(tuple(skills), tuple(unknown))


def _lines_of(text: str) -> list[str]:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def _skills_lines(lines: list[str]) -> Iterator[_Line]:
    labelled = [place for place, line in enumerate(lines) if "skills" in line[:40].lower()]
    own = own_lines(lines) if labelled else set()
    for place in labelled:
        line = lines[place]
        label = re.match(_LABEL, line) if place in own and len(line) <= _MAX_LINE else None
        if not label:
            continue
        end = place + 1
        names = _names(line[label.end() :])
        if not names:
            names, end = _listed_names(lines, end)
        if names:
            yield _Line([name for name in names if name.lower() not in _NONE], place, end)


def _listed_names(lines: list[str], place: int) -> tuple[list[str], int]:
    """The names in a list that starts at `place`, or after a blank line there, and the place after it."""
    if place < len(lines) and not lines[place].strip():
        place += 1
    names: list[str] = []
    while place < len(lines) and (bullet := re.match(_BULLET, lines[place])):
        if len(lines[place]) > _MAX_LINE or re.match(_LABEL, lines[place]):
            break
        names += _names(lines[place][bullet.end() :])
        place += 1
    return names, place


def _names(text: str) -> list[str]:
    if _bare(text).lower() in _NONE:  # "(none)" is no aside
        return ["none"]
    text = re.sub(_REMARK, "", re.sub(_ASIDE, "", text))
    names = [name for name in map(_bare, re.split(_SEPARATOR, text)) if name]
    if names and names[0].lower() in _NONE:  # "none, since it only reads"
        return ["none"]
    return names


def _bare(name: str) -> str:
    name = name.strip(_WRAPPING)
    if name[:1] + name[-1:] in _QUOTES:
        name = name[1:-1]
    return name.lstrip("$@")


def _without_sections(lines: list[str]) -> tuple[list[str], Sections]:
    """A section counts even where it is quoted or fenced, since agents paste it in those ways too."""
    if not any(heading in line for line in lines for heading in _HEADINGS):
        return lines, Sections()
    kept: list[str] = []
    taken: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    section: list[str] = []  # the one that is being read
    for line in _unescaped(lines):
        text = line.strip(" \t>")
        if section and _continues(section[-1], line):  # first, since a description may end in a heading
            section.append(text)
        elif heading := _heading_of(text):
            section = taken[heading]
            section.append(text)
            kept.append(text.partition(heading)[0])
        else:
            section = []
            kept.append(line)
    return kept, Sections("\n".join(taken[BLOCK_HEADING]), "\n".join(taken[SUGGESTIONS_HEADING]))


def _unescaped(lines: list[str]) -> Iterator[str]:
    """An agent may write the line ends of what it pastes as \\n."""
    for line in lines:
        if any(f"{heading}\\n" in line for heading in _HEADINGS):
            yield from line.split("\\n")
        else:
            yield line


def _heading_of(line: str) -> str | None:
    """A heading that is only quoted within a sentence does not count."""
    return next((heading for heading in _HEADINGS if line.startswith(heading) or line.endswith(heading)), None)


def _continues(previous: str, line: str) -> bool:
    """Whether a line belongs to the section that has the line before it."""
    text = line.strip(" \t>")
    if not text or text.startswith(_SENTENCES) or re.match(_ITEM, text):
        return True
    return bool(previous) and line.lstrip(">").startswith("  ")  # what an item says of its skill


def _lists(section: str, skill: Skill) -> bool:
    place = location(skill)
    return place in section and bool(re.search(rf"(?<![\w.-]){re.escape(place)}(?![\w:-])", section))
