"""Taking the sound rules from a model's answer, and adding them to the project's settings."""

import re
from contextlib import suppress

import tomlkit

from ..agents.settings import table, texts
from ..config_editor import edited
from ..errors import ForgeError, UnsafeEdit
from ..files import read_own, reason
from ..places import project_settings_path
from ..routing.globs import GlobMatcher, glob_fault
from ..routing.model import plain_answer
from ..settings import Table, loads
from ..skills.model import Catalog, Skill
from ..skills.names import Names
from ..text import decode, one_line
from ..watchdog import TimeLimit

MAX_ANSWER_BYTES = 2**20
_TABLE_START = r"(?m)^(?=[ \t]*(?:\[ *route\b|route\.))"
_UNQUOTED_NAME = r"""(?m)^([ \t]*\[route\.)([^\]"'\n]+)\]"""
_PASTED = str.maketrans("“”\xa0", '"" ')
_MAX_LINES = 200  # of one table
_DOUBTED = r"(?!0\.)[0-6]\b"  # a rule that a model rates below 7 is more often wrong than right


def rules_from(answer: str, project: str, skills: list[Skill], files: list[str]) -> tuple[dict[str, Table], list[str]]:
    """The rules, by the project's own spelling of each [route.NAME] that it has, and notes on what was dropped."""
    names, matcher = Names(Catalog(tuple(skills))), GlobMatcher(files, project)
    present = table(loads(decode(_settings_bytes(project))), "route")
    spelled = {names.get(name): name for name in present}
    rules: dict[str, Table] = {}
    notes = []
    with TimeLimit("Checking the answer", "Ask for fewer globs.") as limit:
        for given, rule in _tables_in(plain_answer(answer).translate(_PASTED)).items():
            skill = names.get(given)
            if skill is None:
                notes.append(f"{given} is not among the question's skills, so it gets no rule.")
                continue
            name, needed = spelled.get(skill, skill.name), rule.get("needed")
            if {"paths", "always"} & table(present, name).keys():
                notes.append(f"{name} keeps the rule that it has.")
            elif re.match(_DOUBTED, str(needed)):
                notes.append(f"{name} gets no rule: the answer says that only {needed} in 10 changes would need it.")
            elif rule.get("always") is True:
                rules[name] = {"always": True}
            elif globs := _sound_globs(name, texts(rule.get("paths")), matcher, notes):
                rules[name] = {"paths": globs}
            limit.next_item(len(files) // 200)
    return rules, notes


def _sound_globs(name: str, globs: list[str], matcher: GlobMatcher, notes: list[str]) -> list[str]:
    sound = []
    for glob in globs:
        fault = glob_fault(glob)
        if fault or not matcher.hits([glob.removeprefix("!")]):
            notes.append(f"{name}: {glob[:80]} {fault or 'matches no file'}, so it is dropped.")
        else:
            sound.append(glob)
    if matcher.hits(sound):
        return sound
    if sound or not globs:
        notes.append(f"{name}: the answer has no valid `paths` that cover a file, so it gets no rule.")
    return []


def _tables_in(answer: str) -> Table:
    """Each table is read by itself, as far as it is TOML. So fences, words and one bad table spoil nothing else."""
    tables: Table = {}
    block: Table = {}
    is_toml = False
    for piece in re.split(_TABLE_START, re.sub(_UNQUOTED_NAME, r'\1"\2"]', answer))[1:]:
        document = _leading_toml(piece)
        is_toml |= bool(document)
        for name, rule in table(document, "route").items():
            earlier = texts(table(block, name).get("paths"))  # namesakes may have a table each
            block[name] = table(rule) | {"paths": earlier + texts(table(rule).get("paths"))}
        tables |= block
        if "\n```" in piece:  # a later block corrects this one
            block = {}
    if not is_toml:
        start = one_line(answer)[:120]
        raise ForgeError(
            f'The answer has no [route] table in TOML, so nothing was changed. It begins "{start}". Ask again.'
        )
    return tables


def _leading_toml(piece: str) -> Table:
    lines = piece.split("\n")[:_MAX_LINES]
    for end in range(len(lines), 0, -1):
        with suppress(ValueError):
            return loads("\n".join(lines[:end]))
    return {}


def settings_with(project: str, rules: dict[str, Table]) -> bytes:
    """The project's settings with the rules added. All else in the file stays as it is."""
    data = _settings_bytes(project)
    present = table(loads(decode(data)), "route")
    new = {name: rule for name, rule in rules.items() if name not in present}
    if re.search(rb"(?m)^route *=", data):  # an inline table cannot be extended from below
        new = {}

    def complete(document: Table) -> None:
        for name in rules.keys() - new.keys():
            document["route"].setdefault(name, {}).update(rules[name])

    try:
        return edited(data, complete, tomlkit.dumps({"route": new}) if new else "")
    except UnsafeEdit as error:
        raise ForgeError(f"Cannot add rules to {project_settings_path(project)}: {error}. Mend that first.") from error


def _settings_bytes(project: str) -> bytes:
    path = project_settings_path(project)
    try:
        return read_own(path, project)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise ForgeError(f"Cannot add rules to {path}: {reason(error)}. Make it a plain file.") from error
