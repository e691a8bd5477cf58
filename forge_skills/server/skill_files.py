"""Reading the files that come with a skill, and no others."""

import os

from forge_skills.core import places
from forge_skills.core.errors import ForgeError
from forge_skills.core.files import is_inside, read_bytes, reason
from forge_skills.core.model import Skill
from forge_skills.core.text import decode
from forge_skills.server import limits


def own_folder(skill: Skill, project: str | None) -> str | None:
    """The real folder whose files are this skill's, or None if the skill is a single file among strangers."""
    if skill.path is None:
        return None
    folder, file = os.path.split(skill.path)
    real = os.path.realpath(folder)
    if is_inside(places.home(), real):
        return None
    if file.lower() == "skill.md":
        return None if folder == skill.root and os.path.basename(folder) == "skills" else real
    # A repository chooses the name of a link, so it could make any folder with a Markdown file pass for a skill.
    leaves_project = skill.in_repository and not (project and is_inside(real, project))
    is_entry = folder != skill.root and file.lower() in ("index.md", f"{os.path.basename(folder).lower()}.md")
    return real if is_entry and not leaves_project else None


def read_skill_file(skill: Skill, project: str | None, file: str) -> str:
    """The text of `file`, which is relative to the skill's folder, or absolute and inside it."""
    folder = own_folder(skill, project)
    if folder is None:
        raise ForgeError(f"{skill.name} has no folder of its own. Load it without a file.")
    path = "" if "\0" in file else os.path.realpath(os.path.join(folder, file))
    if not path or not is_inside(path, folder) or ".git" in path[len(folder) :].lower().split(os.sep):
        raise ForgeError(f"{file!r} is not among the files of {skill.name}. Give a path inside its folder.")
    try:
        if os.path.isdir(path):
            return _listing(path)
        text = decode(read_bytes(path, limits.MAX_SKILL_FILE_BYTES))
    except OSError as error:
        raise ForgeError(f"Cannot read {file!r} of {skill.name}: {reason(error)}. The file '.' lists them.") from error
    if "\0" in text:
        raise ForgeError(f"{file!r} of {skill.name} is binary. Only text can be loaded.")
    return text


def _listing(folder: str) -> str:
    names = sorted(name + "/" * os.path.isdir(os.path.join(folder, name)) for name in os.listdir(folder))
    shown = [name for name in names if name.isprintable() and name != ".git/"]
    cut = f"[Cut at {limits.MAX_RESOURCES} of {len(shown):,}.]\n" if len(shown) > limits.MAX_RESOURCES else ""
    return "".join(f"{name}\n" for name in shown[: limits.MAX_RESOURCES]) + cut
