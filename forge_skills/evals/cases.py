"""Gathering the cases: the project's own, and those in each skill's evals folder."""

import os
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ForgeError
from ..files import is_own, is_skill_md
from ..places import portable
from ..skills.model import Catalog, Skill
from ..skills.names import Names, UnknownSkill, spelling
from ..tracked import Checkout
from .documents import BrokenFile, parse_triggers, read_document

PROJECT_CASES = ".forge/evals.json"
MAX_CASES = 20_000
MAX_FILE_BYTES = 2 * 2**20
MAX_ALL_BYTES = 32 * 2**20  # any number of links may lead to one file
_KEYS = ("task", "files", "subagent", "expect", "allow")


class Case(NamedTuple):
    """A skill's case judges that skill alone. The project's judges the whole block."""

    file: str  # from the project's top
    task: str
    skill: str | None = None  # whose trigger file it is in
    expect: tuple[str, ...] = ()
    allow: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    subagent: str | None = None
    meant_for: tuple[str, ...] = ()  # where a prompt that should not trigger its skill belongs


class Remark(NamedTuple):
    file: str
    message: str


class Suite:
    """The cases that were found. An error fails the run, and a note does not."""

    def __init__(self, project: str, names: Names, manual: Collection[str]) -> None:
        self.cases: list[Case] = []
        self.errors: list[Remark] = []
        self.notes: list[Remark] = []
        self._project, self._names, self._manual = project, names, manual
        self._checkout = Checkout(project)
        self._bytes_read = 0

    def add_project_cases(self) -> None:
        path = Path(self._project, PROJECT_CASES)
        try:
            entries = self._read(path) if os.path.lexists(path) else []
            if not isinstance(entries, list):
                raise BrokenFile('it must hold an array, such as [{"task": "...", "expect": ["NAME"]}].')
        except BrokenFile as error:
            self.errors.append(Remark(PROJECT_CASES, str(error)))
            return
        for number, entry in enumerate(entries, 1):
            try:
                self.cases.append(self._project_case(entry, number))
            except BrokenFile as error:
                self.errors.append(Remark(PROJECT_CASES, f"case {number} {error}"))

    def add_skill_cases(self, skill: Skill, *, is_named: bool) -> None:
        folder = Path(skill.file).parent / "evals"
        if skill.folder == skill.root and not skill.is_skill_md:  # a loose file has no folder of its own
            return
        if not is_own(folder, self._project):
            self.notes.append(Remark(portable(folder, self._project), "skipped: a link leads it out of the project."))
            return
        for path in sorted(folder.glob("[!.]*.json")):
            file = portable(path, self._project)
            if not is_named and is_own(path, self._project) and not self._checkout.is_shared(str(path)):
                self.notes.append(Remark(file, "left out: git ignores it. Name its skill to run it anyway."))
                continue
            try:
                self._add_trigger_file(skill, file, self._read(path))
            except BrokenFile as error:
                self.errors.append(Remark(file, str(error)))

    def add_unreadable_skills(self, catalog: Catalog) -> None:
        """A skill that breaks would otherwise take its cases with it, and the run would pass."""
        for problem in catalog.problems:
            folder = Path(problem.path).with_name("evals")
            has_cases = is_skill_md(problem.path) and is_own(folder, self._project) and os.path.isdir(folder)
            if problem.kind == "skipped" and has_cases:
                message = f"its cases cannot run, as the skill was skipped: {problem.message}. {problem.fix}"
                self.errors.append(Remark(portable(problem.path, self._project), message))

    def _read(self, path: Path) -> Any:
        document = read_document(path, self._project, MAX_FILE_BYTES)
        self._bytes_read += path.stat().st_size
        if self._bytes_read > MAX_ALL_BYTES:
            raise ForgeError(f"The files of cases have over {MAX_ALL_BYTES // 2**20} MiB. Name the skills to test.")
        return document

    def _project_case(self, entry: Any, number: int) -> Case:
        if not isinstance(entry, dict):
            raise BrokenFile('is not an object, such as {"task": "...", "expect": ["NAME"]}.')
        for key in entry.keys() - _KEYS:  # a key that resembles none of ours is the author's own, such as "why"
            likely = get_close_matches(key[:40].lower(), _KEYS, n=1, cutoff=0.75)
            if likely and likely[0] not in entry:
                raise BrokenFile(f'has the key "{key[:40]}". Did you mean "{likely[0]}"?')
        if not isinstance(entry.get("task"), str) or not isinstance(entry.get("subagent"), str | None):
            raise BrokenFile('needs a "task", and any "subagent", as a string.')
        if entry.get("expect") is None:
            raise BrokenFile('needs "expect": the skills to load, or [] for none.')
        return Case(
            file=PROJECT_CASES,
            task=entry["task"],
            expect=self._skill_names(_strings(entry, "expect"), self.errors, f"case {number} expects"),
            allow=self._skill_names(_strings(entry, "allow"), self.notes, f"case {number} allows"),
            files=_strings(entry, "files"),
            subagent=entry.get("subagent") or None,
        )

    def _skill_names(self, written: tuple[str, ...], remarks: list[Remark], subject: str) -> tuple[str, ...]:
        names = []
        for name in written:
            try:
                names.append(self._names.find(name).name)
            except UnknownSkill as error:
                names.append(name)
                remarks.append(Remark(PROJECT_CASES, f"{subject} an unknown skill. {error}"))
        return tuple(dict.fromkeys(names))

    def _add_trigger_file(self, skill: Skill, file: str, document: Any) -> None:
        listed = self._names.listed
        own_names = spelling(skill.name), spelling(Path(skill.file).parent.name)

        def is_own_name(name: str) -> bool:
            return spelling(name.rpartition(":")[2]) in own_names  # its author may ship it in a plugin

        triggers = [] if skill.name in self._manual else parse_triggers(document, is_own_name)
        if not triggers:
            self.notes.append(Remark(file, "skipped: it has no trigger labels, or its skill is for manual use."))
        for prompt, should_trigger, others in triggers:
            expect = (skill.name,) if should_trigger else ()
            self.cases.append(Case(file, prompt, skill.name, expect, meant_for=tuple(filter(listed.get, others))))


def _strings(entry: dict[str, Any], key: str) -> tuple[str, ...]:
    value = entry.get(key)
    if value is None:
        return ()
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() and item.isprintable() for item in items):
        raise BrokenFile(f'needs "{key}" to be a list of {"paths" if key == "files" else "names"}.')
    return tuple(items)
