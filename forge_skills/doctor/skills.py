"""The checks on skills' files, one by one and side by side."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import unquote

from forge_skills.doctor import Finding, advice
from forge_skills.doctor.header import header_findings
from forge_skills.doctor.sharing import Sharing
from forge_skills.files import is_inside, is_skill_md, read_bytes, real_path
from forge_skills.invisible import described, invisible_characters
from forge_skills.memo import Memo
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, portable
from forge_skills.skills import fences, parse
from forge_skills.skills.collect import Reader, is_plumbing
from forge_skills.skills.model import NOT_UNICODE, Catalog, Root, Skill
from forge_skills.text import counted, decode, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


# A Markdown file's relative links, and whether they lead anywhere.

_MAX_CHARACTERS = 2**20
_MAX_MARKS = 20_000  # the parser's time goes on these, and on little else
_MARKS = "[<`\n"
_MAY_HAVE_LINKS = re.compile(r"\][(:]\s*+(?!https?:|#)")  # parsing is slow, and most skills have none
_NOT_RELATIVE = re.compile(r"(?i)[a-z][a-z0-9+.-]*:|[/\\~#?]|www\.|[\w.@+-]+\.(com|org|net|io|dev|ai|edu|gov)(/|$)")
_PLACEHOLDER = re.compile(
    r"[{}<>$*|]|^\[|\.\.\.|…|%s|%\w+%[/\\]"  # a template's marks
    r"|(^|/)path(/to/|\.md$)|YYYY|NNN|XXX"  # stand-in words
    r"|^[\w -]*$"  # a word alone, such as URL
)


class Link(NamedTuple):
    target: str  # as written, less its anchor and query
    line: int


def is_too_much(text: str) -> bool:
    """Whether finding its links could take seconds."""
    is_large = len(text) > _MAX_CHARACTERS or sum(map(text.count, _MARKS)) > _MAX_MARKS
    return is_large and bool(_MAY_HAVE_LINKS.search(text))


def relative_links(text: str) -> Iterator[Link]:
    """Links and images, each once, outside code and comments. A placeholder such as `{file}` or `URL` is none."""
    if not _MAY_HAVE_LINKS.search(text):
        return
    lines = text.split("\n")
    seen = set()
    for block in _parser().parse(text):
        for token in block.children or ():
            written = str(token.attrs.get("href") or token.attrs.get("src") or "")
            target = re.sub(r"[#?].*|:\d+(-\d+)?$", "", written)
            if target in seen or _NOT_RELATIVE.match(target) or _PLACEHOLDER.search(unquote(target)):
                continue
            seen.add(target)
            first, end = block.map or (0, 0)
            index = next((index for index in range(first, end) if written in lines[index]), first)
            yield Link(target, index + 1)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url  # as written, not percent-encoded

    return Parser("commonmark").disable(["emphasis", "entity"])


def resolve(target: str, bases: Sequence[str]) -> Iterator[str]:
    """The files or folders that a link names, from each of these folders."""
    for base in dict.fromkeys(bases):
        for relative in {unquote(target), target}:
            path = os.path.normpath(os.path.join(base, relative))
            if os.path.exists(path) and _has_this_case(path, base):
                yield path


def _has_this_case(path: str, base: str) -> bool:
    """macOS and Windows forgive the wrong letter case, and a teammate's Linux does not."""
    folder = os.path.commonpath([path, base])
    for name in filter(None, path[len(folder) :].split(os.sep)):
        try:
            names = os.listdir(folder)
        except OSError:
            return True
        if name not in names and any(other.lower() == name.lower() for other in names):
            return False
        folder = os.path.join(folder, name)
    return True


# What is in these is a sample, or is copied elsewhere before its links mean anything.
_SAMPLE_WORDS = ("asset", "example", "template", "sample", "fixture", "eval", "test")
_SHADOWED = "a skill of the same name comes first"


def scan_findings(catalog: Catalog, checked: Iterable[Skill]) -> Iterator[Finding]:
    """The scan's own problems, less the repairs that `skill_findings` explains more fully."""
    paths = {skill.path for skill in checked}
    for problem in catalog.problems:
        if problem.kind != "repaired" or problem.path not in paths:
            is_mistake = problem.kind in ("skipped", "repaired") or problem.message == NOT_UNICODE
            cause = _SHADOWED if problem.kind == "shadowed" else ""
            yield advice(problem)._replace(is_mistake=is_mistake, cause=cause)


def unlisted_skills(catalog: Catalog) -> Iterator[Skill]:
    """Skills that agents load although forge does not list them: those shadowed, and orchestrators' plumbing."""
    for problem in catalog.problems:
        folder = os.path.basename(os.path.dirname(problem.path))
        is_orchestrators = problem.kind == "excluded" and is_plumbing(folder) and folder != "_shared"
        root = next((root for root in catalog.roots if problem.path.startswith(root.path + os.sep)), None)
        if root and (problem.kind == "shadowed" or is_orchestrators) and (skill := read_skill(problem.path, root)):
            yield skill


def read_skill(path: str, root: Root) -> Skill | None:
    file = Reader(Memo()).read(path)
    if file.fault:
        return None
    return file.as_skill(file.name or os.path.basename(os.path.dirname(path)), path, root)


def skill_findings(skills: Sequence[Skill], base: str | None, sharing: Sharing | None) -> Iterator[Finding]:
    """Paths within messages are spelled from `base`."""
    for skill in skills:
        try:
            data = read_bytes(skill.file)
            document = parse.parse_document(data)
        except (OSError, parse.MalformedSkill):
            continue  # changed since the scan
        yield from header_findings(skill.file, skill, data, document)
        if not skill.in_repository or (sharing and not sharing.shares(skill)):
            # No clone has it, and the files beside it may be private.
            yield from _text_findings(skill.file, document.text, skill, None)
            continue
        yield from _text_findings(skill.file, document.text, skill, sharing)
        for path in _side_files(skill.file):
            try:
                yield from _text_findings(path, decode(read_bytes(path)), skill, sharing)
            except OSError:
                continue
    yield from _same_descriptions(skills, base)


def _side_files(entry: str) -> Iterator[str]:
    """The other Markdown files in a SKILL.md's folder, short of any skill within it."""
    top = os.path.dirname(entry)
    if not is_skill_md(entry) or os.path.basename(top) == "skills":
        return
    for folder, folders, files in os.walk(top):
        if folder != top and any(map(is_skill_md, files)):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in DEPENDENCY_FOLDERS)
        for path in (os.path.join(folder, file) for file in sorted(files) if file.lower().endswith(".md")):
            if path != entry and is_inside(path, top):
                yield path


def _text_findings(path: str, text: str, skill: Skill, sharing: Sharing | None) -> Iterator[Finding]:
    if hidden := list(invisible_characters(text)):
        line, character = hidden[0]
        message = f"it holds the invisible character {described(character)}"
        if len(hidden) > 1:
            message += f", and more on {counted(len(hidden) - 1, 'other line')}"
        fix = "Delete it: a model reads what a reviewer cannot see."
        yield Finding(path, "warning", message, fix, cause="invisible characters", line=line)
    below = os.path.relpath(path, skill.folder).lower()
    if path == skill.path or not any(word in below for word in _SAMPLE_WORDS):
        yield from _dead_links(path, text, skill, sharing)


def _dead_links(path: str, text: str, skill: Skill, sharing: Sharing | None) -> Iterator[Finding]:
    if is_too_much(text):
        message = "it is so large that its links were not checked"
        yield Finding(path, "note", message, "Split it into several files.", is_mistake=False)
        return
    assert skill.folder
    body = fences.split(text).body
    header_lines = text.count("\n") - body.count("\n")
    folder = os.path.dirname(real_path(path))
    # An agent tries a path from the skill's folder, and from the project's top, where it works.
    bases = [os.path.dirname(path), folder, skill.folder, find_project(folder) or folder]
    for link in relative_links(body):
        line = header_lines + link.line
        targets = list(resolve(link.target, bases))
        if not targets:
            fix = "Add the file or correct the path. If the link is only an example, put it in backticks."
            yield Finding(path, "warning", f"the link to {link.target} leads nowhere", fix, "dead links", line=line)
        elif sharing and all(map(sharing.is_lost_in_clone, targets)):
            message = f"git ignores {link.target}, so the link to it leads nowhere in a clone"
            fix = "Commit the file. If it is generated or personal, name it in backticks instead."
            yield Finding(path, "warning", message, fix, "links to what git ignores", line=line)


def _same_descriptions(skills: Sequence[Skill], base: str | None) -> Iterator[Finding]:
    first_with: dict[str, Skill] = {}
    for skill in skills:
        if not skill.description:
            continue
        first = first_with.setdefault(one_line(skill.description).casefold().rstrip("."), skill)
        if first.name != skill.name:  # else it is one skill, copied for another agent
            message = f"it has the same description as {portable(first.file, base)}"
            fix = "Say in each description what sets that skill apart, or remove one."
            yield Finding(skill.file, "warning", message, fix, cause="two skills have one description")


def name_clashes(skills: Sequence[Skill], base: str | None) -> Iterator[Finding]:
    """Different skills with one name. Under two roots, one description marks them as variants for two agents.

    A package's skill may have any name, since it wins that name in its package.
    """
    first_with: dict[tuple[str, str | None], Skill] = {}
    for skill in skills:
        first = first_with.setdefault((skill.name, _package_of(skill, base)), skill)
        if first.digest != skill.digest and (first.root == skill.root or first.description != skill.description):
            message = f"{skill.name} is hidden by {portable(first.file, base)}"
            yield Finding(skill.file, "shadowed", message, "Rename or remove one of them.", cause=_SHADOWED)


def _package_of(skill: Skill, project: str | None) -> str | None:
    """The folder below the project's top whose own agent folder holds the skill, as web does web/.claude/skills."""
    package, agent_folder = os.path.split(os.path.dirname(skill.root or ""))
    return package if project and agent_folder.startswith(".") and package.startswith(project + os.sep) else None
