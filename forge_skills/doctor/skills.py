"""The checks on skills' files, one by one and side by side."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from forge_skills.doctor.findings import Finding
from forge_skills.doctor.header import header_findings
from forge_skills.doctor.links import is_too_much, relative_links, resolve
from forge_skills.files import content, is_inside, is_own, is_skill_md, real_path
from forge_skills.invisible import described, invisible_characters
from forge_skills.places import DEPENDENCY_FOLDERS, find_project, is_in_dependency, portable
from forge_skills.skills import fences
from forge_skills.skills.model import Skill
from forge_skills.text import counted, decode, one_line
from forge_skills.tracked import Checkout
from forge_skills.watchdog import TimeLimit

INVISIBLE = "invisible characters"
SHADOWED = "a skill of the same name comes first"
_SAMPLE = "(?i)asset|example|template|sample|fixture|eval|test"  # in the path of a file whose links mean nothing there


def skill_findings(skills: Sequence[Skill], checkout: Checkout, *, is_published: bool) -> list[Finding]:
    findings: list[Finding] = []
    allowance = 0
    with TimeLimit("Checking the skills") as limit:
        for skill in skills:
            limit.work = f"Checking {skill.file}"
            is_ours = is_own(skill.file, checkout.project)  # else the files beside it may be private
            findings += header_findings(skill, content(skill.file), is_published=is_published)
            for path in skill.file, *(_side_files(skill) if is_ours else ()):
                text = decode(content(path))
                findings += _invisible(path, text)
                if not re.search(_SAMPLE, os.path.relpath(path, skill.folder)) or path == skill.file:
                    findings += _dead_links(path, text, skill, checkout)
                allowance += 1 + min(len(text) // 500, 30)  # parsing takes time in line with a file's size
                limit.check(items=allowance)
    return findings


def _side_files(skill: Skill) -> Iterator[str]:
    """The other Markdown files in a SKILL.md's folder, short of any skill within it."""
    top = os.path.dirname(skill.file)
    if not skill.is_skill_md or os.path.basename(top) == "skills":
        return
    for folder, folders, files in os.walk(top):
        if folder != top and any(map(is_skill_md, files)):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in DEPENDENCY_FOLDERS)
        for file in sorted(files):
            path = os.path.join(folder, file)
            if file.lower().endswith(".md") and path != skill.file and is_inside(path, top):
                yield path


def _invisible(path: str, text: str) -> Iterator[Finding]:
    if hidden := list(invisible_characters(text)):
        line, character = hidden[0]
        message = f"it holds the invisible character {described(character)}"
        if len(hidden) > 1:
            message += f", and more on {counted(len(hidden) - 1, 'other line')}"
        fix = "Delete it: a model reads what a reviewer cannot see."
        yield Finding(path, "warning", message, fix, INVISIBLE, line=line)


def _dead_links(path: str, text: str, skill: Skill, checkout: Checkout) -> Iterator[Finding]:
    if is_too_much(text):
        message = "it is so large that its links were not checked"
        yield Finding(path, "note", message, "Split it into several files.", is_mistake=False)
        return
    body = fences.split(text).body
    header_lines = text.count("\n") - body.count("\n")
    folder = os.path.dirname(real_path(path))
    # An agent tries a path from the skill's folder, and from the project's top, where it works.
    bases = [os.path.dirname(path), folder, os.path.dirname(skill.file), find_project(folder) or folder]
    for link in relative_links(body):
        line = header_lines + link.line
        targets = list(resolve(link.target, bases))
        if not targets:
            fix = "Add the file or correct the path. If the link is only an example, put it in backticks."
            yield Finding(path, "warning", f"the link to {link.target} leads nowhere", fix, "dead links", line=line)
        elif checkout.is_shared(path) and all(_is_lost_in_clone(target, checkout) for target in targets):
            message = f"git ignores {link.target}, so the link to it leads nowhere in a clone"
            fix = "Commit the file. If it is generated or personal, name it in backticks instead."
            yield Finding(path, "warning", message, fix, "links to what git ignores", line=line)


def _is_lost_in_clone(path: str, checkout: Checkout) -> bool:
    real = real_path(path)
    is_ours = os.path.isfile(real) and is_own(real, checkout.project) and not is_in_dependency(real, checkout.project)
    return is_ours and not checkout.is_shared(real)


def duplicates(skills: Sequence[Skill], base: str | None) -> Iterator[Finding]:
    """Different skills with one name or one description. Paths within messages are spelled from `base`."""
    by_name: dict[tuple[str, Path], Skill] = {}
    by_description: dict[str, Skill] = {}
    for skill in skills:
        first = by_name.setdefault((skill.name, _namespace(skill, base)), skill)
        is_variant = first.root != skill.root and first.description == skill.description  # for another agent
        if first.digest != skill.digest and not is_variant:
            message = f"{skill.name} is hidden by {portable(first.file, base)}"
            yield Finding(skill.file, "shadowed", message, "Rename or remove one of them.", SHADOWED)
        first = by_description.setdefault(one_line(skill.description).casefold().rstrip("."), skill)
        if skill.description and first.name != skill.name:
            message = f"it has the same description as {portable(first.file, base)}"
            fix = "Say in each description what sets that skill apart, or remove one."
            yield Finding(skill.file, "warning", message, fix, "two skills have one description")


def _namespace(skill: Skill, base: str | None) -> Path:
    """A plugin has names of its own in its `skills` folder, and a package in all its agents' folders."""
    root = Path(skill.root or "")
    if root.name != "skills":
        return Path(base or "")
    return root.parent.parent if root.parent.name.startswith(".") else root.parent
