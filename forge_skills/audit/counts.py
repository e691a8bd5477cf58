"""Counting the changes that a skill governs, and whether the agent had the skill first."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from math import inf
from pathlib import Path

from ..agents.table import CLAUDE
from ..agents.tools import line_count
from ..checksums import content_hash
from ..files import content, is_below, is_skill_md, real_path
from ..git import ask_git
from ..settings import Workspace
from ..skills.model import Skill
from ..skills.names import Names
from ..skills.scan import scan
from ..tune.coverage import governed_files, project_rules
from .checkouts import Checkouts
from .sessions import SavedSession, Step, saved_files


@dataclass
class Change:
    """One agent's changes to the files that one skill governs."""

    session: str
    time: float
    read_first: bool
    read_later: bool = False


@dataclass
class Counts:
    changed: int = 0
    read_first: int = 0
    read_later: int = 0


class Audit:
    def __init__(self, workspace: Workspace) -> None:
        catalog = scan(workspace)
        self.rules = project_rules(workspace, catalog)
        self.sessions: dict[str, bool] = {}  # by id: whether forge's text is in it
        self.unreadable = 0  # files
        self.total, self.with_forge, self.without_forge = Counts(), Counts(), Counts()
        self.by_skill: dict[str, Counts] = defaultdict(Counts)
        self._checkouts = Checkouts(workspace.require_project())
        self._changes: dict[Skill, dict[str, Change]] = defaultdict(dict)  # by the first call's key
        self._by_agent: dict[tuple[str, str], Change] = {}  # and by digest, so that copies are one skill
        self._read_at: dict[tuple[str, str], float] = {}
        self._skill_at = cache(self._find_skill)
        self._line_count = cache(line_count)
        self._copies = catalog.copies
        self._names = Names(catalog)
        self._governing: dict[str, list[Skill]] = {}  # by each changed file

    def run(self, days: float | None, progress: Callable[[int, int], None]) -> None:
        since = time.time() - days * 86400 if days else 0
        files = saved_files(self._checkouts)
        for done, path in enumerate(files):
            progress(done, len(files))
            saved = SavedSession(path)
            try:
                if path.stat().st_mtime >= since:
                    saved.read(self._checkouts)
            except (OSError, ValueError):
                self.unreadable += 1
                continue
            if saved.id and saved.last_time >= since:
                self.sessions[saved.id] = self.sessions.get(saved.id) or saved.has_forge
                self._find_changes(saved, since)
        for skill, changes in self._changes.items():
            created = self._created(skill, min(change.time for change in changes.values()))
            for change in changes.values():
                group = self.with_forge if self.sessions[change.session] else self.without_forge
                if change.time >= created:
                    for counts in self.total, group, self.by_skill[skill.name]:
                        counts.changed += 1
                        counts.read_first += change.read_first
                        counts.read_later += change.read_later

    def _find_changes(self, saved: SavedSession, since: float) -> None:
        self._match({path for step in saved.steps for path in step.use.changed} - self._governing.keys())
        lines: Counter[tuple[str, str]] = Counter()
        for step in saved.steps:
            for skill in self._skills_read(step, lines):
                self._read_at.setdefault((step.agent, skill.digest), step.time)
                if change := self._by_agent.get((step.agent, skill.digest)):
                    change.read_later = not change.read_first
            for path in step.use.changed if step.time >= since else ():
                for skill in self._governing[path]:
                    key = step.agent, skill.digest
                    if key not in self._by_agent:
                        is_inherited = self._read_at.get((saved.parent, skill.digest), inf) <= saved.start
                        change = Change(saved.id, step.time, key in self._read_at or is_inherited)
                        self._by_agent[key] = self._changes[skill].setdefault(step.key, change)

    def _match(self, paths: set[str]) -> None:
        """To edit a skill is not to change a file that it, or a rule for Markdown, governs."""
        files = {path: file for path in paths if not is_skill_md(path) and (file := self._checkouts.from_top(path))}
        governed = governed_files(self.rules, list(files.values()), self._checkouts.project) if files else {}
        for path in paths:
            self._governing[path] = [skill for skill, hits in governed.items() if files.get(path) in hits]

    def _skills_read(self, step: Step, lines: Counter[tuple[str, str]]) -> list[Skill]:
        """`lines` has how far the agent has read each skill, since a file may come in pages."""
        skills = [skill for name in step.use.loaded for skill in self._called(name)]
        for name in step.use.skills:  # Claude Code loads the user's own skill in place of a project's namesake
            personal = os.path.join(CLAUDE.user_skills(), name, "SKILL.md")
            skills += [self._skill_at(personal)] if os.path.isfile(personal) else self._called(name)
        for path, _ in step.use.printed:
            if skill := self._skill_at(path):
                count = self._line_count(path if os.path.isfile(path) else skill.file)
                key = step.agent, skill.file
                lines[key] = step.use.lines_read(path, count, lines[key])
                if lines[key] >= count:
                    skills.append(skill)
        return list(filter(None, skills))

    def _called(self, name: str) -> list[Skill | None]:
        """A session does not say which package's skill a name stood for."""
        listed = self._names.get(name)
        return [listed] if listed else [skill for skill in self.rules if skill.name == name]

    def _find_skill(self, path: str) -> Skill | None:
        """A skill is its file: in any of the checkouts, in another agent's folder, or where it lay before a move."""
        file = self._checkouts.from_top(path)
        data = content(real_path(Path(self._checkouts.project, file) if file else path))
        digest = content_hash(data)
        copies = {copy.name for copy in self._copies if copy.digest == digest}
        for skill in self.rules:
            if skill.digest == digest or (skill.name in copies and bool(file) == skill.in_repository):
                return skill
            if file and not data and skill.in_repository and Path(file).parts[-2:] == Path(skill.file).parts[-2:]:
                return skill
        return None

    def _created(self, skill: Skill, first_change: float) -> float:
        """The earliest time at which the skill is known to have been there, by git or by the disk."""
        path, project = Path(real_path(skill.file)), self._checkouts.project
        times = [time.time()]
        with suppress(OSError):
            for status in path.stat(), path.parent.stat():
                times += [status.st_mtime, getattr(status, "st_birthtime", status.st_mtime)]
        if min(times) > first_change and is_below(path, project):
            anywhere = ":(glob)**/" + re.sub(r"[][*?\\]", r"\\\g<0>", "/".join(path.parts[-2:]))
            done = ask_git(project, "rev-list", "--format=%at", "HEAD", "--", anywhere)
            times += map(int, re.findall(rb"(?m)^\d+$", done.stdout if done else b""))
        return min(times)
