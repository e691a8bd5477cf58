"""Loading a skill by its name, with its placeholders filled as Claude Code fills them.

What is filled in is text, and is never read again. Nothing in a skill is ever executed.
"""

import os
import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from ..errors import ForgeError
from ..files import read_bytes, reason
from ..settings import Workspace
from ..text import decode
from .folders import find_folders
from .model import Catalog, Skill
from .names import Names, spelling

MAX_NAMES = 100
_FOLDER = r"\$\{CLAUDE_\w+\}"
_END = "(?![A-Za-z0-9_])"


def in_order(values: Mapping[str, str], names: Sequence[str]) -> list[str]:
    """Values by position: each declared name's in its place, and the others, as they come, in the places left."""
    others = [value for key, value in values.items() if key not in names]
    ordered = []
    for position, name in enumerate(names):
        if name in values:
            ordered.append(values[name])
        elif others or not values.keys().isdisjoint(names[position:]):
            ordered.append(others.pop(0) if others else "")
    return ordered + others


def _filled(text: str, arguments: Sequence[str] | Mapping[str, str], folders: dict[str, str]) -> str:
    """With no arguments, their placeholders stay. Arguments that no placeholder takes go on a last line."""
    from . import fences, parse

    declared = parse.text_of(parse.header_fields(text.encode()).get("arguments"))  # a list, or words on one line
    names = [name for name in declared.split() if not name.isdigit()][:MAX_NAMES]
    words = in_order(arguments, names) if isinstance(arguments, Mapping) else arguments
    values = {}
    if words:
        values = {f"${name}": word for name, word in zip_longest(names, words[: len(names)], fillvalue="")}
        values["$ARGUMENTS"] = " ".join(words)
    for index, word in enumerate(words):
        values[f"${index}"] = values[f"$ARGUMENTS[{index}]"] = word
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    forms = (
        rf"(?<!\\)\\\$(?=[0-9]|ARGUMENTS|\{{CLAUDE_|(?:{name}){_END})",  # elsewhere, \$ is a shell's
        rf"\$ARGUMENTS(?:\[[0-9]+\]|{_END})",
        rf"\$[0-9]+{_END}(?![.,][0-9])",  # $1.50 and $1,000 are prices
        rf"\$(?:{name}){_END}(?!\[)",
        _FOLDER,
    )
    body = fences.split(text).body
    places = {f"${{{name}}}": folder for name, folder in folders.items()}
    header = re.sub(_FOLDER, lambda found: places.get(found[0], found[0]), text[: len(text) - len(body)])
    placeholder = re.compile("|".join(forms))
    replacements = {**values, **places, "\\$": "$"}
    text = header + placeholder.sub(lambda found: replacements.get(found[0], found[0]), body)
    if words and values.keys().isdisjoint(placeholder.findall(body)):
        return f"{text}\nARGUMENTS: {' '.join(words)}\n"
    return text


class Loaded(NamedTuple):
    """What a name loads. For a folder with several members and no entry point, only `choices` is filled."""

    skills: tuple[Skill, ...]
    choices: tuple[Skill, ...] = ()
    text: str = ""


def choose(catalog: Catalog, name: str, *, all_members: bool = False) -> Loaded:
    """The skills that a name loads, or those to choose from. No text is read yet."""
    found = Names(catalog).resolve(name)
    if all_members and isinstance(found, Skill):
        for folder in find_folders(catalog)[0]:
            if folder.entry == found or (folder.path == found.folder and spelling(folder.name) == spelling(name)):
                return Loaded(folder.members)
    if isinstance(found, Skill):
        return Loaded((found,))
    if all_members:
        return Loaded(found.members)
    return Loaded((found.default,)) if found.default else Loaded((), found.members)


def skill_text(skill: Skill, arguments: Sequence[str] | Mapping[str, str], workspace: Workspace) -> str:
    text = file_text(skill.file).removesuffix("\n") + "\n"
    if arguments or "$" in text:
        text = _filled(text, arguments, placeholder_values(skill, skill.placeholders, workspace))
    folder, file = os.path.split(skill.file)
    which = "" if skill.is_skill_md else f"File: {file}\n"  # members share a folder, and may have no header
    return f"Base directory for this skill: {folder}\n{which}\n{text}"


def file_text(path: str) -> str:
    try:
        return decode(read_bytes(path))
    except OSError as error:
        raise ForgeError(f"Cannot read {path}: {reason(error)}. Run `forge doctor`.") from error


def placeholder_values(skill: Skill, names: Sequence[str], workspace: Workspace) -> dict[str, str]:
    """The folders that some placeholders stand for. Skills put them in commands, so they have forward slashes."""
    folders = {"CLAUDE_SKILL_DIR": skill.folder, "CLAUDE_PROJECT_DIR": workspace.top}
    if "CLAUDE_PLUGIN_ROOT" in names:
        from ..agents.roots import plugin_folder

        folders["CLAUDE_PLUGIN_ROOT"] = plugin_folder(skill, workspace)
    return {name: folder.replace(os.sep, "/") for name in names if (folder := folders.get(name))}


def prompt_arguments(prompt: Skill, arguments: Sequence[str]) -> dict[str, str]:
    values = {}
    for argument in arguments:
        key, equals, value = argument.partition("=")
        if not key or not equals:
            usage = f"forge load {prompt.name} {prompt.argument_hint}".strip()
            raise ForgeError(f"An MCP prompt takes KEY=VALUE arguments, not {argument!r}. Run `{usage}`.")
        values[key] = value
    return values
