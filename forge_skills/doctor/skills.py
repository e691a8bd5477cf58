"""The checks on skills' files, one by one and side by side."""

import os
import re
from collections.abc import Iterator

from ..files import content, is_inside, is_own, is_skill_md, real_path
from ..invisible import described, invisible_characters
from ..places import DEPENDENCY_FOLDERS, is_in_dependency
from ..skills import fences
from ..skills.model import NOT_UNICODE, Catalog, Skill
from ..text import decode, one_line
from ..tracked import Checkout
from ..watchdog import TimeLimit
from .findings import Finding
from .header import header_findings
from .links import is_too_much, leads_somewhere, relative_links

INVISIBLE_FIX = "Delete it, and any later ones: a model reads what a reviewer cannot see."
_SAMPLE = "(?i)asset|example|template|sample|fixture|eval|test"  # in the path of a file whose links mean nothing there


def skill_findings(catalog: Catalog, checkout: Checkout, *, is_published: bool = False) -> list[Finding]:
    """The scan's own problems, and those of each skill that is the user's to mend: no plugin's or dependency's."""
    project = checkout.project
    skills = []
    for skill in *catalog.skills, *catalog.copies:
        is_plugins = skill.plugin and not skill.in_repository
        if skill.path and not is_plugins and not is_in_dependency(real_path(skill.path), project):
            skills.append(skill)
    findings = list(_duplicates(skills))
    clashes = {finding.path for finding in findings if finding.kind == "shadowed"}
    for problem in catalog.problems:
        mistake = problem.kind in ("skipped", "repaired") or problem.message == NOT_UNICODE
        if problem.kind != "shadowed" or problem.path not in clashes:
            findings.append(Finding(*problem, mistake=mistake))
    allowance = 0
    with TimeLimit("Checking the skills") as limit:
        for skill in skills:
            limit.work = f"Checking {skill.file}"
            findings += header_findings(skill, content(skill.file), is_published=is_published)
            for path in _markdown_files(skill, project):
                text = decode(content(path))
                findings += _text_findings(path, text, os.path.dirname(skill.file), project)
                allowance += 1 + min(len(text) // 500, 30)  # parsing takes time in line with a file's size
                limit.check(items=allowance)
    return findings


def _markdown_files(skill: Skill, project: str) -> Iterator[str]:
    """Its own, and the others in its folder, short of any skill within it. Outside the project those may be private."""
    yield skill.file
    top = os.path.dirname(skill.file)
    if not skill.is_skill_md or os.path.basename(top) == "skills" or not is_own(skill.file, project):
        return
    for folder, folders, files in os.walk(top):
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in DEPENDENCY_FOLDERS)
        if folder != top and any(map(is_skill_md, files)):
            folders.clear()
            continue
        for file in sorted(files):
            path = os.path.join(folder, file)
            if file.lower().endswith(".md") and path != skill.file and is_inside(path, top):
                yield path


def _text_findings(path: str, text: str, top: str, project: str) -> Iterator[Finding]:
    for line, character in invisible_characters(text):
        yield Finding(path, "warning", f"it holds the invisible {described(character)}", INVISIBLE_FIX, line=line)
        break
    if is_too_much(text):
        yield Finding(path, "note", "it is so large that its links were not checked", "Split it.", mistake=False)
    elif not re.search(_SAMPLE, path[len(top) :]):
        body = fences.split(text).body
        # An agent tries a path from the skill's folder, and from the project's top, where it works.
        bases = os.path.dirname(path), os.path.dirname(real_path(path)), top, project
        for target, line in relative_links(body):
            if not leads_somewhere(target, bases):
                fix = "Add the file or correct the path. If the link is only an example, put it in backticks."
                line += text.count("\n") - body.count("\n")
                yield Finding(path, "warning", f"the link to {target} leads nowhere", fix, line=line)


def _duplicates(skills: list[Skill]) -> Iterator[Finding]:
    """Under two roots, skills with one name may be variants for two agents."""
    by_name: dict[tuple[str, str | None], Skill] = {}
    by_description: dict[str, Skill] = {}
    for skill in skills:
        first = by_name.setdefault((skill.name, skill.root), skill)
        if first.digest != skill.digest:
            yield Finding(skill.file, "shadowed", f"{skill.name} is hidden by {first.file}", "Rename or remove one.")
        first = by_description.setdefault(one_line(skill.description).casefold().rstrip("."), skill)
        if skill.description and first.name != skill.name:
            fix = "Say in each description what sets that skill apart, or remove one."
            yield Finding(skill.file, "warning", f"it has the same description as {first.name}", fix)
