"""The tool hook: it brings the skills that govern a file to the agent that opens it, and records reads of skills.

It runs after every tool call. So it first consults a small summary of the rules and the last scan, and loads the
settings and the catalog only when there is something to say or to record.
"""

import os
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from .. import places, store
from ..agents.base import MAX_CONTEXT, Json
from ..agents.table import project_skill_folders
from ..checksums import digest_of
from ..files import content, is_below, is_skill_md, real_path
from ..routing.globs import GlobMatcher
from ..text import markdown_name
from ..worktrees import from_own_top
from . import history
from .call import HookCall
from .notices import HANDED, READ, READ_ONLY, RECEIVER, REMINDED, RULED_OUT, SEEN, skill_key

if TYPE_CHECKING:
    from ..skills.model import Catalog


class Summary(NamedTuple):
    scanned_at: int
    settings: str  # their checksum
    keeps_history: bool
    other_files: list[str]  # the paths of the skills that are not a SKILL.md
    scopes: list[tuple[str, list[str], bool]]  # a skill's key, its globs, and whether they are in its header
    always: list[str]  # skills' keys


def answer_tool(call: HookCall) -> Json | None:
    if not call.agent.marks_subagents and call.is_delegation():
        call.notices().forget()  # the subagent has returned, so the lead is at work again
        return None
    return call.context(_ToolCall(call).answer())


class _ToolCall:
    def __init__(self, call: HookCall) -> None:
        self._call = call
        self._use = call.agent.tool_use(call.payload)
        self._notices = call.notices()
        paths = [*self._use.changed, *self._use.looked]
        if paths:
            call.follow(paths[0])
        self._top = call.project or call.place[0]
        self._files = {path: file for path in paths if (file := self._from_top(path))}
        self._paths = [os.path.join(self._top, file) for file in self._files.values()]
        self._summary = self._current_summary()

    def answer(self) -> str:
        call, use = self._call, self._use
        if self._summary.keeps_history and call.actor.session and self._notices.mark(RECEIVER, SEEN):
            history.record_reads(call.project, call.origin)
        skill_files = list(filter(self._is_skill_file, use.looked))
        if skill_files or use.skills or use.loaded:
            from .reads import note_tool_reads

            note_tool_reads(call, use, skill_files, self._catalog)
        looked = [path for path in use.looked if path not in skill_files]  # a rule for Markdown is not about those
        text = self._with_notice("", use.changed, is_change=True)
        return self._with_notice(text, looked, is_change=False).strip()

    def _from_top(self, path: str) -> str | None:
        """A file of the project's as globs see it. The agent may have named the project through a link."""
        if not is_below(path, self._top):
            path = os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))
        if path == self._top or not is_below(path, self._top):
            return None
        return from_own_top(self._top, places.portable(path, self._top))

    def _is_skill_file(self, path: str) -> bool:
        return is_skill_md(path) or real_path(path) in self._summary.other_files

    @cached_property
    def _catalog(self) -> "Catalog":
        from ..skills.copies import for_agent
        from ..skills.scan import scan, with_packages

        workspace = self._call.workspace
        return for_agent(with_packages(workspace, scan(workspace), self._paths), self._call.agent.key)

    def _current_summary(self) -> Summary:
        """It holds for a session, until the settings change or any run of forge finds that skills have."""
        call = self._call
        settings_files = places.user_settings_path(), places.project_settings_path(self._top)
        checksum = digest_of(list(map(content, settings_files)))
        folders = {call.place[0], *map(os.path.dirname, self._paths)}
        packages = {self._top} | {_package_of(folder, self._top) for folder in folders}
        key = call.agent.key, call.actor.session, sorted(packages)
        saved = store.load("summaries", key)
        is_current = saved and saved[:2] == (store.changed_at(store.SCANS), checksum)
        if is_current and not any(map(is_skill_md, self._use.changed)):
            return Summary(*saved)
        from ..routing.rules import always_skills, scopes

        catalog, settings = self._catalog, call.workspace.settings
        other_files = [skill.file for skill in catalog.skills if not skill.is_skill_md]
        summary = Summary(store.changed_at(store.SCANS), checksum, settings.history, other_files, scopes=[], always=[])
        if settings.file_hook:
            for scope in scopes(settings, catalog):
                summary.scopes.append((skill_key(scope.skill, call.project), list(scope.globs), scope.in_header))
            summary.always.extend(skill_key(skill, call.project) for skill in always_skills(settings, catalog))
        store.save("summaries", key, tuple(summary))
        return summary

    def _due(self, paths: list[str], is_change: bool) -> dict[str, list[str]]:
        """The keys of the skills that these files may still bring, each with its files."""
        files = [self._files[path] for path in paths if path in self._files]
        if not files:
            return {}
        matcher = GlobMatcher(files, self._top)
        due = dict.fromkeys(self._summary.always if is_change else (), files)
        for key, globs, in_header in self._summary.scopes:
            if covered := matcher.hits(globs, in_header=in_header):
                due[key] = [*due.get(key, ()), *covered]
        settled = REMINDED if is_change else HANDED, READ, RULED_OUT, self._summary.settings
        return {key: covered for key, covered in due.items() if not self._notices.has(key, *settled)}

    def _with_notice(self, earlier: str, paths: list[str], *, is_change: bool) -> str:
        """An agent is told of a skill once, and once more if it then makes a change without having read it."""
        call, notices = self._call, self._notices
        due = self._due(paths, is_change)
        if not due or notices.has(RECEIVER, READ_ONLY) or call.is_repeat:
            return earlier
        from ..routing.block import FILE_HEADING, item
        from ..routing.delegate import Request, for_rules

        files = tuple(dict.fromkeys(file for covered in due.values() for file in covered))
        request = Request("", files, agent=call.agent.profile, subagent=call.actor.subagent_type or None)
        result = for_rules(call.workspace, self._catalog, request)
        named = ", ".join(map(markdown_name, files[:3]))
        sentence = f"Read these exact files before you change {named}:"
        if is_change:
            sentence = f"Read these exact files, and check your change to {named} against them:"
        opening, items, new = f"{earlier}\n{FILE_HEADING}\n\n{sentence}\n\n", "", []
        for match in result.selected:
            key = skill_key(match.skill, call.project)
            due.pop(key, None)
            size = call.agent.context_size(opening + items + item(match))
            if size > MAX_CONTEXT or notices.has(key, READ, RULED_OUT):
                continue
            if notices.mark(key, HANDED):
                new.append(match)
                items += item(match)
            elif is_change and notices.mark(key, REMINDED):
                items += item(match)
        for key in due:  # off, preloaded or not for a read-only subagent, while the settings stay
            notices.mark(key, self._summary.settings)
        history.record(call.workspace, result._replace(selected=tuple(new)), call.origin)
        return opening + items if items else earlier


def _package_of(folder: str, top: str) -> str:
    """The nearest folder upwards that has skills of its own, or the project's top."""
    while len(folder) > len(top):
        if any(os.access(root, os.F_OK) for root in project_skill_folders(folder)):
            return folder
        folder = os.path.dirname(folder)
    return top
