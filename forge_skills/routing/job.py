"""Working out what a task is about: its own text and paths, and what those point to in the project."""

import os
import time
from collections.abc import Sequence
from functools import cached_property

from forge_skills.routing import paths
from forge_skills.routing.prompt import without_lines_for_forge
from forge_skills.routing.task import DOCUMENT_ENDINGS, read_task
from forge_skills.routing.words.terms import words
from forge_skills.routing.words.work import LOOK_UP, REVIEW, Work, ordered_kinds, orders_only_a_look, work_of
from forge_skills.settings import Workspace
from forge_skills.worktrees import from_own_top, worktree_around

MAX_FOUND = 1000  # files of a review, and of all folders together
_CHECKING = frozenset({"assess", "check", "evaluate", "examine", "inspect", "look", "verify"})
_FEW_WORDS = 8
_GIT_SECONDS = 10.0
_SIGNS_OF_CHANGES = """against branch change changes commit commits diff edits git head pr pull since staged uncommitted
unstaged vs working"""


class Job:
    """`text` is the task with its briefs, and `task` is that taken apart. `files` has those under review too."""

    def __init__(
        self, workspace: Workspace, text: str, files: Sequence[str], subagent: str, deadline: float | None
    ) -> None:
        self._workspace, self._subagent = workspace, subagent
        self._deadline = min(time.monotonic() + _GIT_SECONDS, deadline or float("inf"))
        self._project = workspace.project or workspace.start
        self._has_work = False  # a brief to carry out, or changes to review
        self.text = text
        self.task = read_task(text, workspace, files)
        self.files = self.task.files
        if not workspace.marked:
            return
        changed = self._under_review(has_given_files=bool(files))
        self._has_work = bool(changed)
        self._add_briefs(files)
        given = {paths.given_file(workspace, file) for file in files}
        found = [file if file in given else self._by_name(file) for file in self.task.files]
        found = [from_own_top(self._project, file) for file in found]
        self.task = self.task._replace(files=tuple(filter(None, dict.fromkeys(found))))
        self.files = tuple(dict.fromkeys([*self.task.files, *changed]))

    @property
    def only_looks(self) -> bool:
        return self._work.only_looks and not self._has_work and orders_only_a_look(self.task.request)

    def folders(self) -> dict[str, list[str]]:
        """The files in each of the task's folders that has any. An even sample stands for a large one."""
        named = [path for path in self.files if path.endswith("/") and not path.startswith(("/", "~/"))]
        folders = {}
        for folder in named if self._workspace.marked else ():
            if os.path.isdir(os.path.join(self._project, folder)):
                files = [file for file in self._project_files if file.startswith(folder)]
                folders[folder] = files[:: len(files) * len(named) // MAX_FOUND + 1]
        return {folder: files for folder, files in folders.items() if files}

    @property
    def _work(self) -> Work:
        return work_of(self.task.request, self._subagent, is_read_only=False, has_files=bool(self.task.files))

    def _add_briefs(self, given: Sequence[str]) -> None:
        """A brief is not among the files that the task is about."""
        inside = [file for file in self.task.files if not file.startswith(("/", "~/")) and ":" not in file]
        documents = [self._by_name(file) for file in inside if file.lower().endswith(DOCUMENT_ENDINGS)]
        documents = [document for document in documents if paths.exists(self._workspace, document)]
        if not documents:
            return
        from forge_skills.routing.briefs import briefs_of

        briefs = briefs_of(self.task.text, documents, self._project)
        if not briefs:
            return
        texts = list(map(without_lines_for_forge, briefs.values()))
        # A request says first what it wants, which "read your brief" does not.
        texts.insert(len(texts) if self._work.first in (None, LOOK_UP) else 0, self.text)
        self.text, self._has_work = "\n\n".join(texts), True
        task = read_task(self.text, self._workspace, given)
        self.task = task._replace(files=tuple(file for file in task.files if self._by_name(file) not in briefs))

    def _under_review(self, *, has_given_files: bool) -> list[str]:
        """A task that names a worktree in the project is about that one's changes."""
        work, request = self._work, self.task.request
        is_review = work.first == REVIEW or REVIEW in work.of_subagent
        if REVIEW in work.kinds and not has_given_files:  # "address the review's comments" asks for none
            is_review = is_review or not work.is_change or REVIEW in ordered_kinds(request)
        is_check = work.first in (None, LOOK_UP) and not _CHECKING.isdisjoint(words(request[:30]))
        if not is_review and not is_check:
            return []
        if "diff --git " in self.text or not _may_name_changes(self.task.text, is_review=is_review):
            return []  # a pasted diff names its own files
        from forge_skills.routing.changes import changed_files

        worktrees = (worktree_around(self._project, file) for file in self.task.files)
        folder = os.path.join(self._project, next(filter(None, worktrees), ""))
        names_files = any(not file.endswith(("/", *DOCUMENT_ENDINGS)) for file in self.task.files)
        text = f"{self.task.text}\n{self.task.code}"
        return changed_files(text, folder, self._deadline, names_files=names_files)[:MAX_FOUND]

    def _by_name(self, path: str) -> str:
        """A name with no file where the task starts stands for the project's only file of that name."""
        name = os.path.basename(path)
        if not name or "*" in name or path != paths.project_path(self._workspace, name):
            return path
        if os.path.lexists(os.path.join(self._project, path)):
            return path
        namesakes = self._files_by_name.get(name, [])
        return namesakes[0] if len(namesakes) == 1 else path

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for file in self._project_files:
            found.setdefault(file.rpartition("/")[2], []).append(file)
        return found

    @cached_property
    def _project_files(self) -> list[str]:
        from forge_skills.git import project_files  # slow to import

        return project_files(self._project, timeout=self._deadline - time.monotonic())


def _may_name_changes(text: str, *, is_review: bool) -> bool:
    """Asking git costs more than all the rest, and many reviews are of files."""
    said = words(text)
    has_hash = any(len(word) >= 7 and not word.strip("0123456789abcdef") for word in said)
    is_short = is_review and len(said) <= _FEW_WORDS  # "review fix/login"
    has_range = any(".." in word.strip("\"'`.,)}]") and "../" not in word for word in text.split())
    return has_hash or has_range or is_short or not set(_SIGNS_OF_CHANGES.split()).isdisjoint(said)
