"""Gathering the cases: the project's own, and those in each skill's evals folder."""

import json
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from difflib import get_close_matches
from functools import cached_property
from typing import Any, NamedTuple

from forge_skills.agents.settings import texts
from forge_skills.errors import ForgeError
from forge_skills.files import is_own, is_skill_md, read_own, reason
from forge_skills.memo import Memo
from forge_skills.places import portable
from forge_skills.routing.delegation import is_too_large
from forge_skills.settings import Workspace
from forge_skills.skills.checkout import Checkout
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names, UnknownSkill, spelling
from forge_skills.skills.scan import unnamed_roots, with_packages
from forge_skills.text import counted, decode, parse_json

# Reading the JSON files of cases and of the baseline. They come with a clone, so none is trusted.


class BrokenFile(ValueError):
    """A file cannot be used. The message says why and what to do, and leaves naming the file to the caller."""


def read_document(path: str, project: str, limit: int) -> Any:
    """A file's value. It may have comments and trailing commas, and `limit` bytes at most."""
    try:
        source = decode(read_own(path, project, limit), "strict")
    except OSError as error:
        raise BrokenFile(f"it cannot be read: {reason(error)}.") from error
    except UnicodeError as error:
        raise BrokenFile("it is not saved as UTF-8. Save it as UTF-8.") from error
    try:
        return parse_json(source, comments=True)
    except json.JSONDecodeError as error:
        if not source.strip():
            raise BrokenFile("it is empty. Write [] in it, or delete it.") from error
        if source.lstrip().startswith("```"):
            raise BrokenFile("it is wrapped in a Markdown code fence. Remove the ``` lines.") from error
        place = f"line {error.lineno}, column {error.colno}"
        raise BrokenFile(f"it is not valid JSON: {error.msg.removesuffix(' at')} at {place}.") from error
    except ValueError as error:
        raise BrokenFile("it is nested too deeply, or holds an enormous number.") from error


# The trigger files that skills' authors commit. No standard covers them, so they are recognised by shape.

# Keys and labels are compared in the form that `_plain` gives them.
_ARRAYS = ("queries", "cases", "items", "evals", "tests", "testcases")
_LISTS = {"shouldtrigger": True, "shouldnottrigger": False}
_TEXTS = ("query", "prompt", "question", "q")
_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_EXPECTATIONS = {
    **dict.fromkeys(("trigger", "fire", "shouldtrigger"), True),
    **dict.fromkeys(("notrigger", "nofire", "shouldnottrigger"), False),
}


class Trigger(NamedTuple):
    prompt: str
    should_trigger: bool
    meant_for: tuple[str, ...] = ()  # the other skills that `expected_skill` names


class TriggerFile(NamedTuple):
    triggers: list[Trigger]
    unlabelled: int  # entries that say nothing about triggering


def parse_triggers(document: Any, is_own_name: Callable[[str], bool]) -> TriggerFile:
    """Raises BrokenFile for an entry that has a label and cannot be used."""
    triggers = []
    unlabelled = 0
    for number, fields in enumerate(_entries(document), 1):
        try:
            should_trigger = _label(fields, is_own_name)
            if should_trigger is None:
                unlabelled += 1
                continue
            named = texts(fields.get("expectedskill"))
            others = tuple(name for name in named if _plain(name) not in ("", "none", "null") and not is_own_name(name))
            triggers.append(Trigger(_prompt(fields), should_trigger, others))
        except BrokenFile as error:
            raise BrokenFile(f"case {number} {error}") from None
    return TriggerFile(triggers, unlabelled)


def _entries(document: Any, *, is_nested: bool = False) -> Iterator[dict[str, Any]]:
    """Every entry as a table. One from a `should_trigger` or `should_not_trigger` list gets that list's label."""
    if isinstance(document, list):
        yield from map(_fields, document)
        return
    if not isinstance(document, dict):
        return
    for key, value in _fields(document).items():
        if isinstance(value, list) and key in _ARRAYS:
            yield from map(_fields, value)
        elif isinstance(value, list) and key in _LISTS:
            yield from (_fields(item) | {"shouldtrigger": _LISTS[key]} for item in value)
        elif isinstance(value, dict) and not is_nested and (key in _ARRAYS or "trigger" in key):
            yield from _entries(value, is_nested=True)


def _fields(item: Any) -> dict[str, Any]:
    if not isinstance(item, dict):
        return {"query": item}
    return {_plain(key): value for key, value in item.items()}


def _label(fields: dict[str, Any], is_own_name: Callable[[str], bool]) -> bool | None:
    if fields.get("shouldtrigger") is not None:
        flag = _FLAGS.get(str(fields["shouldtrigger"]).strip().lower())
        if flag is None:
            raise BrokenFile("has a should_trigger that is neither true nor false.")
        return flag
    if "expectedskill" in fields:
        return any(map(is_own_name, texts(fields["expectedskill"])))
    for key in "expect", "expected":  # any other value describes the output
        value = fields.get(key)
        if isinstance(value, bool):
            return value
        if isinstance(value, str) and _plain(value) in _EXPECTATIONS:
            return _EXPECTATIONS[_plain(value)]
    return None


def _prompt(fields: dict[str, Any]) -> str:
    for key in _TEXTS:
        if isinstance(prompt := fields.get(key), str):
            return prompt
    raise BrokenFile("has a label but no text. Put the text under query, prompt, question or q.")


def _plain(word: str) -> str:
    """The same for should_trigger, shouldTrigger and "Should trigger"."""
    return "".join(filter(str.isalnum, word)).lower()


PROJECT_CASES = ".forge/evals.json"
MAX_CASES = 20_000
MAX_FILE_BYTES = 2 * 2**20
MAX_ALL_BYTES = 32 * 2**20
MAX_FILES = 100  # in one evals folder
_MOST_EXPLAINED = 50  # remarks, after which a likely name is no longer sought: that compares it with every skill's
_FEWER = "Remove some, or name the skills to test."
_KEYS = ("task", "files", "subagent", "expect", "allow")
_OTHER_FORMATS = (".jsonl", ".yaml", ".yml", ".csv")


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

    def __init__(self, workspace: Workspace, catalog: Catalog, manual: Collection[str]) -> None:
        self._workspace, self._catalog, self._manual = workspace, catalog, manual
        self._project = workspace.require_project()
        self._checkout = Checkout(self._project, Memo())
        self._listed = Names(catalog).listed
        self._bytes_read = 0
        self._skills_by_folder = Counter(skill.folder for skill in catalog.skills)
        self.cases: list[Case] = []
        self.errors: list[Remark] = []
        self.notes: list[Remark] = []

    def add_project_cases(self) -> None:
        path = os.path.join(self._project, PROJECT_CASES)
        if not os.path.lexists(path):
            return
        try:
            entries = self._read(path)
            if not isinstance(entries, list):
                raise BrokenFile('it must hold an array, such as [{"task": "...", "expect": ["NAME"]}].')
        except BrokenFile as error:
            self.errors.append(Remark(PROJECT_CASES, str(error)))
            return
        _require_room(len(entries))
        for number, entry in enumerate(entries, 1):
            try:
                self._add(self._project_case(entry, number))
            except BrokenFile as error:
                self.errors.append(Remark(PROJECT_CASES, f"case {number} {error}"))

    def add_skill_cases(self, skill: Skill, *, is_named: bool) -> None:
        for path in self._json_files(skill):
            file = portable(path, self._project)
            if not is_named and is_own(path, self._project) and not self._checkout.selects(path, "committed"):
                self.notes.append(Remark(file, "left out: git ignores it. Name its skill to run it anyway."))
                continue
            try:
                self._add_trigger_file(skill, file, self._read(path))
            except BrokenFile as error:
                self.errors.append(Remark(file, str(error)))

    def add_unreadable_skills(self) -> None:
        """A skill that breaks would otherwise take its cases with it, and the run would pass."""
        for problem in self._catalog.problems:
            folder = os.path.dirname(problem.path)
            if problem.kind != "skipped" or not is_skill_md(problem.path) or not is_own(folder, self._project):
                continue
            if os.path.isdir(os.path.join(folder, "evals")):
                message = f"its cases cannot run, as the skill was skipped: {problem.message}. {problem.fix}"
                self.errors.append(Remark(portable(problem.path, self._project), message))

    def _read(self, path: str) -> Any:
        """The files share a limit too, since any number of links may lead to one that is just within its own."""
        document = read_document(path, self._project, MAX_FILE_BYTES)
        self._bytes_read += os.path.getsize(path)
        if self._bytes_read > MAX_ALL_BYTES:
            raise ForgeError(f"The files of cases have over {MAX_ALL_BYTES // 2**20} MiB in all. {_FEWER}")
        return document

    def _add(self, case: Case) -> None:
        if is_too_large(case.task):
            raise BrokenFile("has a task larger than 1 MiB. Shorten it.")
        _require_room(len(self.cases) + 1)
        self.cases.append(case)

    def _project_case(self, entry: Any, number: int) -> Case:
        _check_keys(entry)
        subagent = entry.get("subagent")
        if not isinstance(subagent, str | None):
            raise BrokenFile('has a "subagent" that is not a string.')
        expect, allow, files = (_strings(entry, key) for key in ("expect", "allow", "files"))
        for names, remarks, verb in (expect, self.errors, "expects"), (allow, self.notes, "allows"):
            for name in names:
                if why := self._why_unknown(name):
                    remarks.append(Remark(PROJECT_CASES, f"case {number} {verb} an unknown skill. {why}"))
        return Case(
            file=PROJECT_CASES,
            task=entry["task"],
            expect=tuple(dict.fromkeys(map(self._listed_name, expect))),
            allow=tuple(map(self._listed_name, allow)),
            files=files,
            subagent=subagent or None,
        )

    def _json_files(self, skill: Skill) -> list[str]:
        if skill.path is None or skill.folder is None:
            return []
        is_loose = skill.folder == skill.root or self._skills_by_folder[skill.folder] > 1
        if is_loose and not skill.is_skill_md:
            return []
        folder = os.path.join(skill.folder, "evals")
        shown = portable(folder, self._project)
        if not os.path.isdir(folder):
            return []
        if not is_own(folder, self._project):
            self.notes.append(Remark(shown, "skipped: a link leads it out of the project's files."))
            return []
        try:
            names = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        except OSError as error:
            self.errors.append(Remark(shown, f"it cannot be read: {reason(error)}."))
            return []
        for name in names:
            if name.lower().endswith(_OTHER_FORMATS):
                self.notes.append(Remark(f"{shown}/{name}", "skipped: only .json files are read."))
        paths = [os.path.join(folder, name) for name in names if name.lower().endswith(".json")]
        if len(paths) > MAX_FILES:
            self.errors.append(Remark(shown, f"it has more than {MAX_FILES} JSON files. Move some to a subfolder."))
            return []
        return paths

    def _add_trigger_file(self, skill: Skill, file: str, document: Any) -> None:
        own_names = {spelling(skill.name), spelling(os.path.basename(skill.folder or ""))}

        def is_own_name(name: str) -> bool:
            if name in self._listed:
                return name == skill.name
            return spelling(name.rpartition(":")[2]) in own_names  # its author may ship it in a plugin

        triggers, unlabelled = parse_triggers(document, is_own_name)
        if not triggers:
            self.notes.append(Remark(file, "skipped: it has no trigger labels."))
            return
        if skill.name in self._manual:
            why = f"{skill.name} is for manual use, so no task loads it"
            self.notes.append(Remark(file, f"skipped {counted(len(triggers), 'case')}: {why}."))
            return
        if unlabelled:
            self.notes.append(Remark(file, f"skipped {counted(unlabelled, 'case')} with no trigger label."))
        for prompt, should_trigger, meant_for in triggers:
            expect = (skill.name,) if should_trigger else ()
            installed = tuple(name for name in meant_for if name in self._listed)
            self._add(Case(file, prompt, skill.name, expect, meant_for=installed))
        # A skill is often installed without the neighbours that its author tested it against.
        if absent := sorted({name for trigger in triggers for name in trigger.meant_for} - self._listed.keys()):
            self.notes.append(Remark(file, f"expected_skill names skills that are not here: {', '.join(absent[:5])}."))

    def _look_up(self, name: str) -> Skill | None:
        return self._listed.get(name) or self._nameable.get(name)

    @cached_property
    def _nameable(self) -> Names:
        """A case about a package's files may expect that package's skill."""
        return Names(with_all_packages(self._workspace, self._catalog))

    def _listed_name(self, name: str) -> str:
        skill = self._look_up(name)
        return skill.name if skill else name

    def _why_unknown(self, name: str) -> str:
        """Empty for a name that is known."""
        if self._look_up(name):
            return ""
        if len(self.errors) + len(self.notes) < _MOST_EXPLAINED:
            try:
                self._nameable.find(name)
            except UnknownSkill as error:
                return str(error)
        return f"No skill named {name!r}."


def with_all_packages(workspace: Workspace, catalog: Catalog) -> Catalog:
    roots = [os.path.join(workspace.require_project(), root) for root in unnamed_roots(workspace)]
    return with_packages(workspace, catalog, roots)


def _require_room(cases: int) -> None:
    if cases > MAX_CASES:
        raise ForgeError(f"There are more than {MAX_CASES:,} cases. {_FEWER}")


def _check_keys(entry: Any) -> None:
    if not isinstance(entry, dict):
        raise BrokenFile('is not an object, such as {"task": "...", "expect": ["NAME"]}.')
    for key in entry:  # a key that resembles none of ours is the author's own, such as "why"
        likely = get_close_matches(key[:40].lower(), _KEYS, n=1, cutoff=0.75)
        if likely and likely[0] not in entry:
            raise BrokenFile(f'has the key "{key[:40]}". Did you mean "{likely[0]}"?')
    if not isinstance(entry.get("task"), str):
        raise BrokenFile('needs a "task", as a string.')
    if entry.get("expect") is None:
        raise BrokenFile('needs "expect": the skills to load, or [] for none.')


def _strings(entry: dict[str, Any], key: str) -> tuple[str, ...]:
    value = entry.get(key)
    if value is None:
        return ()
    items = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) and item.strip() and item.isprintable() for item in items):
        raise BrokenFile(f'needs "{key}" to be a list of {"paths" if key == "files" else "names"}.')
    return tuple(items)
