"""Reading a task: what it asks for, and which files it is about."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from ..files import reason
from ..settings import Workspace
from ..worktrees import from_own_top, worktree_around
from . import kinds, paths
from .globs import GlobMatcher
from .kinds import CHANGE, LOOK_UP, REFACTOR, REVIEW, TEST
from .mentions import mentions_in
from .prompt import IsSkill, split_sections, split_skills_line
from .quotes import split_code, unquoted
from .rules import is_read_only_subagent
from .words.terms import words

MAX_FILES = 5000
_MAX_MATCHED = 24_000  # characters. In a longer task the request is at an end, and the middle is pasted material.
_CHECKING = r"\b(?:assess|check|evaluate|examine|go over|inspect|look|verify)\b"
_SIGNS_OF_CHANGES = """against branch change changes commit commits diff edits git head merge pr pull since staged
uncommitted unstaged vs working"""
_WIDE_MARKS = str.maketrans(
    {"。": ". ", "！": ". ", "？": ". ", "；": "; ", "，": ", ", "、": ", ", "：": ": ", "（": " (", "）": ") "}
    | dict.fromkeys("“”「」", '"')
    | dict.fromkeys("‘’", "'")
    | dict.fromkeys("—–…→", " ")
)
# An order, not a statement such as "I don't know": it starts its sentence, list item or clause.
_PROHIBITION = (
    r"(?m)(^[ \t*-]{0,9}|[.!?;:,] | but )(?:but |and |[Pp]lease )?"
    r"(?:[Dd]o (?:not|NOT)|DO NOT|[Dd]on't|Never|NEVER|[Nn]o need to|(?<=, )not) (?!forget|skip|omit|mind)"
    r"(?:(?! (?:while|when|but|until) )[^.!?;,\n]|\.\w)*"
    r"|\b[Ww]ithout (?:touch|chang|modify|edit)ing \S*[^\s.,;]|\b[Ll]eave \S+ alone"
)


class Task(NamedTuple):
    """Files are spelled from the project's top, and a folder ends in a slash."""

    text: str = ""  # with its briefs, and without a `Skills:` line or forge's sections
    request: str = ""  # the same without paths, addresses, pasted code and what it forbids
    code: str = ""  # pasted code, and names from code
    files: tuple[str, ...] = ()  # those that it names
    changed: tuple[str, ...] = ()  # those under review, which count for rules and a judge, but not for words
    doubtful: tuple[str, ...] = ()  # those that only suggest: it forbids them, or a plan lacks the part that it names
    asked: frozenset[str] = frozenset()  # the names that its text asks for
    declined: frozenset[str] = frozenset()
    skills_line: list[str] | None = None
    block: str = ""  # forge's own sections, if the prompt came with them
    suggestions: str = ""
    request_kinds: Mapping[str, float] = {}  # of work, earliest first, each with how clearly it is asked for
    subagent_kinds: Sequence[str] = ()  # those that the subagent's type announces
    is_read_only: bool = False  # the subagent is one that looks things up
    only_looks: bool = False
    warnings: tuple[str, ...] = ()

    @property
    def all_files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.files + self.changed))[:MAX_FILES]

    @property
    def kinds(self) -> dict[str, float]:
        return {**self.request_kinds, **{kind: 1.0 for kind in self.subagent_kinds if kind != LOOK_UP}}

    @property
    def first_kind(self) -> str | None:
        return next(iter(self.request_kinds), None)

    @property
    def is_change(self) -> bool:
        if self.first_kind is None:
            return bool(self.files) and not self.is_read_only
        return self.first_kind in (CHANGE, REFACTOR, TEST) and not self.is_read_only


def read_task(
    prompt: str,
    workspace: Workspace,
    files: Sequence[str] = (),
    subagent: str = "",
    is_skill: IsSkill = bool,
) -> Task:
    """`files` were passed beside the prompt."""
    text, block, suggestions = split_sections("\n".join(prompt.removeprefix("\ufeff").splitlines()))
    text, skills_line = split_skills_line(text, is_skill)
    reader = _Reader(workspace, files, subagent)
    own = reader.parse(text)
    task = reader.with_briefs(own)
    task = reader.with_changes(task, task if task.first_kind == REVIEW else own)
    if len(task.files) + len(task.changed) > MAX_FILES:
        reader.warnings.append(f"The task has more than {MAX_FILES:,} files, so only the first count.")
    return task._replace(skills_line=skills_line, block=block, suggestions=suggestions, warnings=tuple(reader.warnings))


def file_groups(workspace: Workspace, files: Sequence[str]) -> dict[str, list[str]]:
    """The project's files behind each folder and glob. An even sample stands for a large one."""
    groups = [file for file in files if paths.is_in_project(file) and (file.endswith("/") or "*" in file)][:200]
    if not workspace.marked or not groups:
        return {}
    matcher = GlobMatcher(_project_files(workspace), workspace.project)
    found = {group: list(matcher.hits([group if group.startswith("*") else f"/{group}"])) for group in groups}
    return {group: inside[:: len(inside) // 500 + 1] for group, inside in found.items() if inside}


class _Reader:
    def __init__(self, workspace: Workspace, given: Sequence[str], subagent: str) -> None:
        self._workspace = workspace
        self._top = workspace.top
        self._given = [paths.given_file(workspace, file) for file in given]
        self._subagent = subagent
        self._worktree = ""  # the first that a path lies in
        self.warnings: list[str] = []

    def parse(self, text: str) -> Task:
        plain = text.replace("\0", " ").encode(errors="replace").decode().translate(_WIDE_MARKS)
        prose, code = split_code(plain)
        wanted = re.sub(_PROHIBITION, r"\1", prose)
        named = paths.named_files(wanted, self._workspace) + paths.named_files(code, self._workspace, in_code=True)
        files = self._located(named, self._given)
        forbidden = self._located(paths.named_files(prose, self._workspace)) if wanted != prose else ()
        asked, declined = mentions_in(unquoted(_clipped(prose)))
        request, identifiers = paths.without_paths(_clipped(wanted), self._workspace, asked)

        work = kinds.kinds_of_request(request)
        subagent_kinds = kinds.kinds_in_name(self._subagent)
        is_read_only = LOOK_UP in subagent_kinds or is_read_only_subagent(self._workspace.settings, self._subagent)
        is_look = is_read_only or (next(iter(work), None) == LOOK_UP and work.keys().isdisjoint((CHANGE, REFACTOR)))
        return Task(
            text=text,
            request=request,
            code=f"{identifiers} {code[:_MAX_MATCHED]}",
            files=files,
            doubtful=tuple(file for file in forbidden if file not in files),
            asked=asked,
            declined=declined,
            request_kinds=work,
            subagent_kinds=subagent_kinds,
            is_read_only=is_read_only,
            only_looks=is_look and REVIEW not in (*work, *subagent_kinds) and kinds.orders_only_a_look(request),
        )

    def with_briefs(self, task: Task) -> Task:
        """A brief's text counts as the task, and the brief itself is not among its files."""
        if not any(file.lower().endswith(paths.DOCUMENTS + paths.DATA_FILES) for file in task.files):
            return task
        from . import briefs

        said = _clipped(task.text)
        texts: dict[str, str] = {}
        doubtful: list[str] = []
        for file in task.files:
            if not briefs.is_brief(said, file):
                continue
            in_worktree = os.path.lexists(os.path.join(self._top, self._worktree + file))
            try:
                whole = briefs.read_brief(self._worktree + file if in_worktree else file, self._workspace.project)
            except OSError as error:
                self.warnings.append(f"{file} was not read, so the files that it names do not count: {reason(error)}.")
                continue
            texts[file], missing = briefs.mentioned_parts(said, file, whole)
            if missing:
                self.warnings.append(f"{file} has no {', '.join(missing[:5])}.")
            if not texts[file]:
                doubtful += self.parse(whole).files
        if not texts:
            return task
        # A request says first what it wants, which "read your brief" does not.
        pieces = [*texts.values(), task.text] if task.first_kind in (None, LOOK_UP) else [task.text, *texts.values()]
        task = self.parse("\n\n".join(pieces))
        files = tuple(file for file in task.files if file not in texts)
        return task._replace(files=files, doubtful=(*task.doubtful, *doubtful), only_looks=False)

    def with_changes(self, task: Task, asking: Task) -> Task:
        """A task that names a worktree in the project is about that one's changes."""
        request = asking.request.lower()
        is_review = asking.first_kind == REVIEW or REVIEW in asking.subagent_kinds
        if "review" in request and not self._given:  # "address the review's comments" asks for none
            is_review |= not asking.is_change or REVIEW in asking.kinds.keys() & kinds.ordered_kinds(request)
        if asking.first_kind not in (CHANGE, REFACTOR, TEST):
            is_review |= bool(re.search(_CHECKING, request[:40]))
        if not is_review or not _may_name_changes(asking.text):
            return task
        from .changes import changed_files

        names_files = any(not file.endswith(("/", *paths.DOCUMENTS)) for file in asking.files)
        checkout = os.path.join(self._top, self._worktree)
        changed, warnings = changed_files(_clipped(asking.text), checkout, names_files=names_files)
        self.warnings += warnings
        return task._replace(changed=tuple(changed), only_looks=task.only_looks and not changed)

    def _located(self, named: Sequence[str], given: Sequence[str] = ()) -> tuple[str, ...]:
        """A worktree in the project is the project again."""
        files = list(given)
        for file in named[: MAX_FILES + 1]:
            files += self._meant_by(file)
        for file in files:
            self._worktree = self._worktree or worktree_around(self._top, file)
        return tuple(filter(None, dict.fromkeys(from_own_top(self._top, file) for file in files)))

    def _meant_by(self, file: str) -> list[str]:
        """A name alone, or a path whose start or middle is left out, stands for the only file that ends so."""
        written = file.removeprefix(paths.given_file(self._workspace, "."))
        place = os.path.dirname(file) if "/" in written else file  # a folder that exists may be getting a new file
        if "/" in written and not self._workspace.settings.rules:  # words gain too little to pay for asking git
            return [file]
        can_be_partial = self._workspace.marked and paths.is_in_project(file) and not file.endswith("/")
        if not can_be_partial or os.path.lexists(os.path.join(self._top, place)):
            return [file]
        start, _, end = written.rpartition(".../")
        namesakes = self._files_by_name.get(os.path.basename(file), ())
        fitting = [other for other in namesakes if start in other and f"/{other}".endswith(f"/{end}")]
        if len(fitting) != 1:
            return [file]
        return [*fitting, file] if "/" in written else fitting  # its folder, too, may be new

    @cached_property
    def _files_by_name(self) -> dict[str, list[str]]:
        by_name: dict[str, list[str]] = {}
        for file in _project_files(self._workspace):
            by_name.setdefault(os.path.basename(file), []).append(file)
        return by_name


def _may_name_changes(text: str) -> bool:
    """Asking git costs more than all the rest, and many reviews are of files. A short one may be "review fix/login"."""
    said = set(words(text))
    has_revision = re.search(r"\b[0-9a-f]{7}|\w\.\.\.?\w", text)
    return len(said) < 8 or bool(has_revision) or not said.isdisjoint(_SIGNS_OF_CHANGES.split())


def _clipped(text: str) -> str:
    if len(text) <= _MAX_MATCHED:
        return text
    return f"{text[: _MAX_MATCHED * 2 // 3]}\n\n{text[-_MAX_MATCHED // 3 :]}"


def _project_files(workspace: Workspace) -> list[str]:
    from ..git import project_files  # slow to import

    return project_files(workspace.top, timeout=3)
