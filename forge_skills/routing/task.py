"""Reading a task: what it asks for, and which files it is about."""

import os
import re
from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from forge_skills.routing import kinds, paths
from forge_skills.routing.globs import GlobMatcher
from forge_skills.routing.kinds import CHANGE, LOOK_UP, REFACTOR, REVIEW, TEST
from forge_skills.routing.mentions import mentions_in
from forge_skills.routing.prompt import IsSkill, split_sections, split_skills_line
from forge_skills.routing.quotes import split_code, unquoted
from forge_skills.routing.rules import is_read_only_subagent
from forge_skills.settings import Workspace
from forge_skills.worktrees import from_own_top, worktree_around

MAX_FILES = 5000
_MAX_MATCHED = 24_000  # characters. In a longer task the request is at an end, and the middle is pasted material.
_MAX_BRIEFS = 8
_DOCUMENTS = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".pdf", ".docx", ".html")
_CHECKING = frozenset({"assess", "check", "evaluate", "examine", "inspect", "look", "verify"})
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
    """The project's files behind each folder, glob, and path that lacks its start, such as storage/pager.rs."""
    top = workspace.project or workspace.start
    globs = {}
    for file in files if workspace.marked else ():
        if not paths.is_in_project(file):
            continue
        if not os.path.lexists(Path(top, file.partition("/")[0])):
            globs[file] = f"**/{file}"
        elif file.endswith("/") or "*" in file:
            globs[file] = f"/{file}"
    matcher = GlobMatcher(_project_files(top) if globs else (), top)
    groups = {}
    for file, glob in list(globs.items())[:200]:
        if inside := list(matcher.hits([glob])):
            groups[file] = inside[:: len(inside) // 500 + 1]  # an even sample stands for a large folder
    return groups


class _Reader:
    def __init__(self, workspace: Workspace, given: Sequence[str], subagent: str) -> None:
        self._workspace = workspace
        self._top = workspace.project or workspace.start
        self._given = [paths.given_file(workspace, file) for file in given]
        self._subagent = subagent
        self._project_files = cache(partial(_project_files, self._top))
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
        request, identifiers = self._without_paths(_clipped(wanted), asked)

        work = kinds.kinds_of_request(request)
        subagent_kinds = kinds.kinds_in_name(self._subagent)
        is_read_only = LOOK_UP in subagent_kinds or is_read_only_subagent(self._workspace.settings, self._subagent)
        is_look = is_read_only or (next(iter(work), None) == LOOK_UP and work.keys().isdisjoint((CHANGE, REFACTOR)))
        return Task(
            text=text,
            request=request,
            code=" ".join([*identifiers, _clipped(code)]),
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
        documents = [file for file in task.files if file.lower().endswith(_DOCUMENTS)]
        if not documents:
            return task
        from forge_skills.routing import briefs

        said = _clipped(task.text)
        texts: dict[str, str] = {}
        doubtful: list[str] = []
        for file in documents:
            if not briefs.is_brief(said, file):
                continue
            try:
                if len(texts) == _MAX_BRIEFS:
                    raise ValueError(f"only {_MAX_BRIEFS} documents are read")
                in_worktree = os.path.lexists(Path(self._top, self._worktree + file))
                whole = briefs.read_brief(self._worktree + file if in_worktree else file, self._workspace.project)
            except ValueError as error:
                self.warnings.append(f"{file} was not read, so the files that it names do not count: {error}.")
                continue
            whole, _ = split_skills_line(split_sections(whole)[0], bool)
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
        is_review = asking.first_kind == REVIEW or REVIEW in asking.subagent_kinds
        if not is_review and not self._given:  # "address the review's comments" asks for none
            is_ordered = REVIEW in kinds.ordered_kinds(asking.request) if "review" in asking.request.lower() else False
            is_review = is_ordered + (REVIEW in asking.kinds) + (not asking.is_change) >= 2
        is_check = asking.first_kind in (None, LOOK_UP) and _CHECKING.intersection(asking.request[:40].lower().split())
        if not is_review and not is_check:
            return task
        from forge_skills.routing.changes import changed_files

        names_files = any(not file.endswith(("/", *_DOCUMENTS)) for file in asking.files)
        checkout = str(Path(self._top, self._worktree))
        changed, warnings = changed_files(_clipped(asking.text), checkout, names_files=names_files)
        self.warnings += warnings
        return task._replace(changed=tuple(changed), only_looks=task.only_looks and not changed)

    def _without_paths(self, prose: str, asked: frozenset[str]) -> tuple[str, list[str]]:
        """The prose without paths, addresses and routes, and the names from code that it has."""
        identifiers = []

        def take_out(found: re.Match[str]) -> str:
            word = paths.trimmed(found[0])
            if word.isalpha():
                return found[0]
            rest = found[0].replace(word, " ")
            if paths.is_address(word) or paths.paths_in(word, self._workspace):
                return rest
            is_route = word.startswith(("/", "$")) and word[1:].lower() not in asked  # or a variable
            if is_route or "_" in word or "(" in word:
                identifiers.append(word)
            return rest if is_route else found[0]

        return re.sub(paths.WORD, take_out, paths.join_paths(prose, self._workspace)), identifiers

    def _located(self, named: Sequence[str], given: Sequence[str] = ()) -> tuple[str, ...]:
        """A worktree in the project is the project again, and a bare name stands for the only file that has it."""
        if not self._workspace.marked:
            return tuple(filter(None, dict.fromkeys([*given, *named])))
        files = list(given)
        for file in named[: MAX_FILES + 1]:
            name = Path(file).name
            if file == paths.given_file(self._workspace, name) and not os.path.lexists(Path(self._top, file)):
                namesakes = [other for other in self._project_files() if other.endswith(f"/{name}") or other == name]
                file = namesakes[0] if len(namesakes) == 1 else file
            files.append(file)
        for file in files:
            self._worktree = self._worktree or worktree_around(self._top, file)
        if self._worktree:
            files = [from_own_top(self._top, file) for file in files]
        return tuple(filter(None, dict.fromkeys(files)))


def _clipped(text: str) -> str:
    if len(text) <= _MAX_MATCHED:
        return text
    return f"{text[: _MAX_MATCHED * 2 // 3]}\n\n{text[-_MAX_MATCHED // 3 :]}"


def _project_files(top: str) -> list[str]:
    from forge_skills.git import project_files  # slow to import

    return project_files(top, timeout=3)
