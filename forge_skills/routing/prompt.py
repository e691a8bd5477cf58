"""The parts of a prompt that are not its task: a `Skills:` line, and the sections that forge wrote."""

import re
from collections.abc import Callable, Iterator

from .block import BLOCK_HEADING, FILE_HEADING, SUGGESTIONS_HEADING
from .quotes import blank_fences, blank_quotations

IsSkill = Callable[[str], object]

_MAX_LINE = 8000  # characters: a longer line is data
_BULLET = r"\s*(?:[-*+•]|\d+[.)])\s+"
_LABEL = rf"(?i)(?:{_BULLET}|\s*#+\s+|\s*)[*_`]*skills[*_`]*\s*[:：]"
_ASIDE = r"\([^()]*\)|（[^（）]*）"
_REASON = r"\s(?:[-–]{1,2}|[-=]>|for|because|since|to)\s|[—→]|\s#|[.:][*_`]*\s"  # as in "pdf - it has the steps"
_SEPARATOR = r"(?i)[,;，；、|]|\s(?:and|[&+/])\s|(?<=\.)\s(?=\S+(?: [-–—]|:))"
_WRAPPING = " \t\xa0\u200b*_`[]<>().。!\"'“”‘’"
_NONE = frozenset({"none", "none needed", "none required", "none apply", "n/a"})

_HEADINGS = (BLOCK_HEADING, SUGGESTIONS_HEADING, FILE_HEADING)
_IN_A_SECTION = r"(?i)$|(?:read these exact|read one of these|run these) |[-*] (?:.*\.md`?$|(?:run: )?`?forge\S* load )"


def split_skills_line(text: str, is_skill: IsSkill) -> tuple[str, list[str] | None]:
    """A text without its last `Skills:` line that counts, and that line's names: [] for `none`.

    If no line counts, the text stays whole, and the names are those of the last line. They are None if there is none.
    """
    lines = text.split("\n")
    found = list(_skills_lines(text, is_skill))
    for names, start, end in reversed(found):
        if 2 * len(list(filter(is_skill, names))) >= len(names):
            return "\n".join(lines[:start] + lines[end:]).rstrip(), names
    return text, found[-1][0] if found else None


def names_in_line(text: str) -> list[str] | None:
    """The names in a text's last `Skills:` line: [] if it says `none`, and None if there is no such line."""
    _, names = split_skills_line("\n".join(text.splitlines()), lambda name: " " not in name)
    return names


def split_sections(text: str) -> tuple[str, str, str]:
    """A text without forge's sections, then its block, then its suggestions.

    A section counts even where it is quoted or fenced, since agents paste it in those ways too.
    """
    if not any(heading in text for heading in _HEADINGS):
        return text, "", ""
    lines = []
    for line in text.split("\n"):
        is_escaped = any(f"{heading}\\n" in line for heading in _HEADINGS)  # an agent wrote its line ends as \n
        lines += line.split("\\n") if is_escaped else [line]
    kept = []
    taken: dict[str, list[str]] = {heading: [] for heading in _HEADINGS}
    section: list[str] = []  # the one that is being read
    for line in lines:
        bare = line.strip(" \t>")
        headings = [heading for heading in _HEADINGS if bare.startswith(heading) or bare.endswith(heading)]
        is_about_item = section and section[-1] and line.lstrip(">").startswith("  ")
        if is_about_item or (section and re.match(_IN_A_SECTION, bare)):
            section.append(bare)
        elif headings:
            section = taken[headings[0]]
            section.append(bare)
            kept.append(bare.partition(headings[0])[0])
        else:
            section = []
            kept.append(line)
    return "\n".join(kept).rstrip(), "\n".join(taken[BLOCK_HEADING]), "\n".join(taken[SUGGESTIONS_HEADING])


def _skills_lines(text: str, is_skill: IsSkill) -> Iterator[tuple[list[str], int, int]]:
    """Each line's names, with the range of lines that hold them: they may be a list below the label."""
    if "skills" not in text.lower():
        return
    lines = text.expandtabs(4).split("\n")
    margin = min((len(line) - len(line.lstrip()) for line in lines[1:] if line.strip()), default=0)
    for start, own in enumerate(blank_quotations(blank_fences(text)).split("\n")):
        line = lines[start]
        if "skills" not in own[:40].lower() or len(line) > _MAX_LINE or line.startswith(" " * (margin + 4)):
            continue
        if not (label := re.match(_LABEL, line)):
            continue
        names = _names(line[label.end() :], is_skill)
        end = start + 1
        if line.rstrip().endswith(",") and lines[end:]:  # the line was wrapped
            names += _names(lines[end][:_MAX_LINE], is_skill)
            end += 1
        for place in range(end, len(lines)) if not names else ():
            bullet = re.match(_BULLET, lines[place])
            if bullet and not re.match(_LABEL, lines[place]):
                names += _names(lines[place][bullet.end() : _MAX_LINE], is_skill)
                end = place + 1
            elif names or lines[place].strip():
                break
        if names:
            yield [name for name in names if name.lower() not in _NONE], start, end


def _names(text: str, is_skill: IsSkill) -> list[str]:
    if _bare(text).lower() in _NONE:  # "(none)" is no aside
        return ["none"]
    names: list[str] = []
    is_in_reason = False
    for item in re.split(_SEPARATOR, re.sub(_ASIDE, "", text)):
        name, *reason = re.split(_REASON, f"{item.strip()} ", maxsplit=1)
        name = _bare(name)
        if not names and name.lower() in _NONE:  # "none, since it only reads"
            return ["none"]
        words = [_bare(word) for word in name.split()]
        if len(words) > 1 and not is_skill(name) and all(map(is_skill, words)):
            names += words
        elif name and (not is_in_reason or is_skill(name) or (len(words) == 1 and (reason or "-" in name))):
            names.append(name)  # a reason may hold commas too, so what follows one must look like a name
        is_in_reason = is_in_reason or bool(reason)
    return names


def _bare(name: str) -> str:
    return name.strip(_WRAPPING).lstrip("$@")
