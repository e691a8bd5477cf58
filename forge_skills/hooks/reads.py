"""Which skill an agent has read. A skill is its file, so a namesake never stands in for it."""

import os

from ..agents.tools import ToolUse, line_count
from ..checksums import content_hash, digest_of
from ..files import content, real_path
from ..skills.model import Catalog, Skill
from ..skills.names import Names
from . import history
from .call import HookCall
from .notices import HANDED, READ, SUGGESTED, skill_key


def note_tool_reads(call: HookCall, use: ToolUse, skill_files: list[str], catalog: Catalog) -> None:
    names, notices = Names(catalog), call.notices()
    skills = [skill_named(call, name, names) for name in use.skills]
    skills += map(names.get, use.loaded)
    for path in skill_files:
        pages = f"lines-{digest_of(path)}"  # how far it has read from the top, since a file may come in pages
        count = line_count(path)
        lines = use.lines_read(path, count, max(map(int, notices.kinds(pages)), default=0))
        if lines >= count:
            skills.append(_skill_at(path, catalog))
        elif lines:
            notices.mark(pages, str(lines))
    note_reads(call, skills)


def note_reads(call: HookCall, skills: list[Skill | None]) -> None:
    notices = call.notices()
    new, told = [], []
    for skill in filter(None, skills):
        key = skill_key(skill, call.project)
        if notices.mark(key, READ):
            new.append(skill.name)
            if notices.has(key, HANDED, SUGGESTED):
                told.append(skill.name)
    if new and call.workspace.settings.history:
        history.record_reads(call.project, call.origin, new, told)


def skill_named(call: HookCall, name: str, names: Names) -> Skill | None:
    """The skill that the agent itself loads by a name. It looks only in its own folders and plugins."""
    agent = call.agent
    profiles = agent.listed_profiles
    personal = [profile.user_skills() for profile in profiles]
    shared = [profile.project_skills(folder) for folder in filter(None, call.place) for profile in profiles]
    for root in personal + shared if agent.prefers_personal_skills else shared + personal:
        if os.path.isfile(path := os.path.join(root, name, "SKILL.md")):
            return _skill_at(path, names.catalog)
    skill = names.get(name)
    own_roots = (*personal, *(profile.project_skills(os.sep) for profile in profiles))
    if skill and (skill.plugin or skill.server or agent.root_settings or (skill.root or "").endswith(own_roots)):
        return skill
    return None


def _skill_at(path: str, catalog: Catalog) -> Skill | None:
    """An agent may read a skill through a link, or read an exact copy of it."""
    real, digest = real_path(path), content_hash(content(path))
    same_text = [skill for skill in catalog.skills if skill.path == real or skill.digest == digest]
    return max(same_text, key=lambda skill: skill.path == real, default=None)
