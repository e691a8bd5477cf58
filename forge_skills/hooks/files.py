"""The tool hook: it brings the skills that govern a file to the agent that opens it, and records reads of skills.

It runs after every tool call. So it first consults a small summary of the rules and the last scan, and loads the
settings and the catalog only when there is something to say or to record.
"""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from forge_skills import cache, places
from forge_skills.agents.base import MAX_CONTEXT, Json
from forge_skills.agents.table import project_skill_folders
from forge_skills.files import content, forge_path, is_below, is_skill_md, real_path
from forge_skills.hooks import history
from forge_skills.hooks.call import HookCall
from forge_skills.hooks.offers import HANDED, READ, READ_ONLY, RECEIVER, SEEN, SUGGESTED, Offers, receiver_of, skill_key
from forge_skills.routing.globs import GlobMatcher
from forge_skills.text import markdown_name
from forge_skills.worktrees import from_own_top

if TYPE_CHECKING:
    from forge_skills.settings import Workspace
    from forge_skills.skills.model import Catalog, Skill
    from forge_skills.skills.scan import Scanner

_MAX_FILES = 200  # of one call
_FILES_NAMED = 3
_BEFORE_A_CHANGE = "Read these exact files before you change {files}:"
_AFTER_A_CHANGE = "Read these exact files, and check your change to {files} against them:"


def answer(call: HookCall) -> Json | None:
    return _ToolCall(call).answer()


class _ToolCall:
    def __init__(self, call: HookCall) -> None:
        agent, payload = call.agent, call.payload
        actor = agent.actor(payload)
        self._call = call
        self._use = agent.tool_use(payload)
        paths = list(dict.fromkeys((*self._use.changed, *self._use.read)))[:_MAX_FILES]
        if paths:
            call.follow(paths[0])
        self._start, self._project = call.place()
        self._top = self._project or self._start
        receiver = receiver_of(agent, payload)
        self._origin = history.Origin(agent.host.key, call.event, actor.subagent_type, "", actor.session, receiver)
        self._offers = Offers(agent.host.key, actor.session, receiver, self._project)
        self._files = {path: file for path in paths if (file := self._from_top(path))}
        self._scanned: tuple[Workspace, Catalog, Scanner] | None = None

    def answer(self) -> Json | None:
        if self._call.is_duplicate(self._project):
            return None
        if self._call.agent.reports_returns and self._call.is_for_a_subagent():
            self._offers.forget()  # the lead is at work again
            return None
        summary = self._summary()
        if summary["history"] and self._origin.session and not self._offers.has(RECEIVER, SEEN):
            self._offers.mark(RECEIVER, SEEN)
            history.record_reads(self._project, self._origin)
        names = (os.path.basename(path) for path in self._use.read)
        if self._use.skills or any(is_skill_md(name) or f"/{name}/" in summary["other files"] for name in names):
            self._note_reads(is_logged=summary["history"])
        is_read_only = self._origin.subagent.strip().casefold() in summary["read-only"]
        if not summary["files"] or is_read_only or self._offers.has(RECEIVER, READ_ONLY):
            return None
        passed = f"passed-{summary['settings']}"  # under other settings, it may be for this receiver after all
        settled = self._offers.keys(HANDED, READ, passed)
        matcher = GlobMatcher(self._files.values())
        keys: list[str] = []
        covered: dict[str, str] = {}
        for key, globs, in_header in summary["scopes"]:
            if key not in settled and (hits := matcher.hits(globs, in_header=in_header)):
                keys.append(key)
                covered |= hits
        return self._tell(list(covered), keys, passed) if keys else None

    def _from_top(self, path: str) -> str | None:
        """A file of the project's as globs see it. The agent may have named the project through a link."""
        if not is_below(path, self._top):
            path = os.path.join(real_path(os.path.dirname(path)), os.path.basename(path))
        if path == self._top or not is_below(path, self._top):
            return None
        return from_own_top(self._top, places.portable(path, self._top))

    def _summary(self) -> dict[str, Any]:
        """It holds until the settings change, or until any run of forge finds that the skills have."""
        settings_files = [os.path.join(places.config_folder(), "config.toml")]
        if self._project:
            settings_files.append(forge_path(self._project, "config.toml"))
        settings = cache.digest_of(list(map(content, settings_files)))
        folders = [self._start, *(os.path.dirname(os.path.join(self._top, file)) for file in self._files.values())]
        packages = sorted({_package_of(folder, self._top) for folder in folders} - {self._top})
        key = cache.code_digest("hooks/files.py", "routing/rules.py", "routing/globs.py"), settings, packages
        path = cache.project_cache(self._project, f"files-{cache.digest_of(packages)}")
        summary: dict[str, Any] | None = cache.load(path, key)
        has_changed_a_skill = any(map(is_skill_md, self._use.changed))
        if summary and not has_changed_a_skill and summary["scan"] == _stamps(summary["scan"]):
            return summary
        summary = _summarised(*self._scan()) | {"settings": settings}
        cache.store(path, key, summary)
        return summary

    def _scan(self) -> "tuple[Workspace, Catalog, Scanner]":
        from forge_skills.skills.scan import Scanner, with_packages

        if self._scanned is None:
            workspace, scanner = self._call.workspace(), Scanner()
            catalog = scanner.scan(workspace, deadline=self._call.deadline)
            paths = [os.path.join(self._top, file) for file in self._files.values()]
            self._scanned = workspace, with_packages(workspace, catalog, paths, scanner=scanner), scanner
        return self._scanned

    def _note_reads(self, *, is_logged: bool) -> None:
        from forge_skills.skills.names import Names

        catalog = self._scan()[1]
        skills = list(filter(None, map(Names(catalog).get, self._use.skills)))
        for path in self._use.read[:_MAX_FILES]:
            if skill := _skill_at(path, catalog):
                skills.append(skill)
                self._files.pop(path, None)  # a rule for Markdown is not about reading a skill
        keys = {skill.name: skill_key(skill, self._project) for skill in skills}
        new = [name for name, key in keys.items() if self._offers.mark(key, READ)]
        if new and is_logged:
            told = [name for name in new if self._offers.has(keys[name], HANDED, SUGGESTED)]
            history.record_reads(self._project, self._origin, new, told)

    def _tell(self, files: list[str], keys: list[str], passed: str) -> Json | None:
        """`keys` are of the skills whose `paths` cover these files. Those that are off are marked as `passed`."""
        from forge_skills.routing.delegation import Request, for_files
        from forge_skills.routing.results import FILE_HEADING, item

        workspace, catalog, _ = self._scan()
        request = Request("", tuple(files), host=self._call.agent.host, subagent=self._origin.subagent or None)
        result = for_files(workspace, catalog, request)
        self._call.warnings += result.warnings
        for key in set(keys) - {skill_key(match.skill, self._project) for match in result.selected}:
            self._offers.mark(key, passed)
        changed = [self._files[path] for path in self._use.changed if self._files.get(path) in files]
        sentence = (_AFTER_A_CHANGE if changed else _BEFORE_A_CHANGE).format(files=_named(changed or files))
        result = self._offers.make(result, MAX_CONTEXT - len(sentence))
        if not result.selected:
            return None
        history.record(workspace, result, self._origin)
        return self._call.context(f"{FILE_HEADING}\n\n{sentence}\n\n{''.join(map(item, result.selected))}")


def _summarised(workspace: "Workspace", catalog: "Catalog", scanner: "Scanner") -> dict[str, Any]:
    """Plain data, which loads faster than any record can be defined."""
    from forge_skills.routing.rules import read_only_types, scopes

    settings = workspace.settings
    governed = []
    for scope in scopes(settings, catalog):
        governed.append((skill_key(scope.skill, workspace.project), list(scope.globs), scope.in_header))
    other_files = {os.path.basename(skill.path) for skill in catalog.skills if skill.path and not skill.is_skill_md}
    return {
        "scan": _stamps(scanner.cache_files),
        "history": settings.history,
        "files": settings.file_hook,
        "read-only": read_only_types(settings),
        "scopes": governed,
        "other files": f"/{'/'.join(other_files)}/",
    }


def _stamps(paths: Sequence[str]) -> dict[str, tuple[int, int] | None]:
    """A cache file is replaced whenever it changes."""
    stamps: dict[str, tuple[int, int] | None] = dict.fromkeys(paths)
    for path in paths:
        try:
            status = os.stat(path)
        except OSError:
            continue
        stamps[path] = status.st_ino, status.st_mtime_ns
    return stamps


def _package_of(folder: str, top: str) -> str:
    """The nearest folder upwards that has skills of its own, or the project's top."""
    while len(folder) > len(top):
        if any(os.access(root, os.F_OK) for root in project_skill_folders(folder)):
            return folder
        folder = os.path.dirname(folder)
    return top


def _skill_at(path: str, catalog: "Catalog") -> "Skill | None":
    """The skill whose file this is. An agent may read it through a link, or read a copy in a folder of its own."""
    if skill := next((skill for skill in catalog.skills if skill.path == path), None):
        return skill
    digest = cache.content_hash(content(path))
    return next((skill for skill in catalog.skills if skill.digest == digest), None)


def _named(files: list[str]) -> str:
    named = ", ".join(map(markdown_name, files[:_FILES_NAMED]))
    return f"{named} and {len(files) - _FILES_NAMED} more" if len(files) > _FILES_NAMED else named
