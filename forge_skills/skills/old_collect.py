"""Turning the files under some roots into skills with unique names, and problems."""

import marshal
import os
import re
import stat
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from fnmatch import translate
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, TypeVar

from forge_skills import cache, settings
from forge_skills.agents.table import (
    COMMAND_SKILLS,
    DEFAULT_HOST,
    HOSTS,
    POLICY_FILE,
    POLICY_FOLDER,
    POLICY_KEY,
    POLICY_TABLE,
    AgentFiles,
)
from forge_skills.budget import Budget, is_glob
from forge_skills.files import MAX_FILE_BYTES, Unsuitable, read_bytes, reason
from forge_skills.memo import Memo, Stamp
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.settings import Workspace
from forge_skills.skills.checkout import Checkout
from forge_skills.skills.model import NO_GIT, NOT_UNICODE, Catalog, Problem, Root, Selection, Skill, Subagent
from forge_skills.skills.old_walk import FOREIGN_FIX, FOREIGN_LINK, Found, Walker, leads_to_markdown
from forge_skills.skills.record import MAX_HEADER_BYTES, REPAIR_FIXES, SkillFile, header_size
from forge_skills.text import clean, decode, is_printable_path, one_line

# Reading the files that a walk finds: each one once, and within limits if they came with a clone.

T = TypeVar("T")

_KIB, _MIB = 2**10, 2**20
_MAX_KEPT_BYTES = 8 * _MIB
_MAX_TOML_BYTES = 256 * _KIB
_MAX_POLICY_BYTES = 16 * _KIB
_LARGE_FILE, _LONG_HEADER = 256 * _KIB, 8 * _KIB
_BATCH = 32  # files. A scan that takes each step for many in a row is quicker.
_SHORT_HEADER = 2 * _KIB  # a batch of these may be parsed before it is paid for
# A fence on the first line, and no other before a key that shows this header to be the skill's own.
_PLAIN_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:(?!---|\.\.\.)[^\r\n]*\r?\n)*?(?:name|description):")
_OVER_BUDGET = SkillFile(
    fault="the project's skill and agent files are over the limit for all of them together",
    fix="Move the bulk out of those files, or remove some.",
    is_over_limit=True,
)


class ParsedFiles:
    """What any project has parsed, by the hash of the bytes. The least recently used are forgotten."""

    def __init__(self) -> None:
        self._key = cache.code_digest(*cache.READING_CODE)
        self._path = cache.shared_cache("parsed", self._key)
        self._records: dict[str, bytes] = cache.load(self._path, self._key) or {}
        self._has_grown = False

    def get(self, digest: str) -> SkillFile | None:
        if digest not in self._records:
            return None
        self._records[digest] = self._records.pop(digest)
        return SkillFile(*marshal.loads(self._records[digest]))

    def add(self, files: dict[str, SkillFile]) -> None:
        for digest, file in files.items():
            self._records[digest] = marshal.dumps(tuple(file))  # type: ignore[arg-type]
            self._has_grown = True

    def save(self) -> None:
        if self._has_grown:
            excess = sum(map(len, self._records.values())) - _MAX_KEPT_BYTES
            for digest in list(self._records):
                if excess <= 0:
                    break
                excess -= len(self._records.pop(digest))
            cache.store(self._path, self._key, self._records)


class Reader:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self._shared: ParsedFiles | None = None
        self._by_stamp: dict[tuple[Stamp, str], Any] = {}
        self._budget = Budget()
        self._ahead: dict[str, SkillFile] = {}

    def read_all(self, paths: Sequence[str], *, is_limited: bool) -> list[SkillFile]:
        """As `read` for each, but those that are new and small are parsed together first."""
        contents = {}
        if not self._budget.has_refused:
            for path in filter(self._is_new_and_small, paths):
                with suppress(OSError):  # `read` meets it again, and reports it
                    contents[path] = read_bytes(path)
        self._ahead = self._parse_all({path: data for path, data in contents.items() if _has_short_header(data)})
        files = [self.read(path, is_limited=is_limited) for path in paths]
        self._ahead = {}
        return files

    def read(self, path: str, *, is_limited: bool = False) -> SkillFile:
        """A Markdown file, or a TOML file with a name and a description.

        One file's limits would let a thousand files stall a hook, so those that are `is_limited` share a budget too.
        Each pays once it is parsed, until the budget runs low. After that each pays first, by a glance at its start.
        """
        pays_first = is_limited and self._budget.has_refused
        try:
            if pays_first and not self._pay(path, self._memo.read(path, _header_at_a_glance)):
                return _OVER_BUDGET
            file = self._memo.read(path, self._parse_file, SkillFile)
        except OSError as error:
            return SkillFile(fault=f"cannot be read: {reason(error)}", fix="Check the file's permissions.")
        if is_limited and not pays_first and not self._pay(path, file.header_bytes):
            return _OVER_BUDGET
        return file

    def may_be_implicit(self, path: str) -> bool:
        """Whether Codex's policy file, if a skill has one, lets a model choose it unasked."""
        policy = os.path.join(os.path.dirname(path), POLICY_FOLDER, POLICY_FILE)
        try:
            return self._memo.stamp(policy) is None or self._memo.read(policy, self._parse_policy)
        except OSError:
            return True

    def save(self) -> None:
        """Share what was parsed with other projects."""
        if self._shared:
            self._shared.save()

    def _is_new_and_small(self, path: str) -> bool:
        if self._memo.before(path, self._parse_file):
            return False
        stamp = self._memo.stamp(path)
        return stamp is not None and stamp.size <= _LARGE_FILE

    def _pay(self, path: str, header_bytes: int) -> bool:
        """What is out of the ordinary costs more, so that it is refused long before ordinary skills are."""
        stamp = self._memo.stamp(path)
        size = stamp.size if stamp and stamp.size <= MAX_FILE_BYTES else 0  # a larger file is never read
        excess = 16 * max(header_bytes - _LONG_HEADER, 0) + max(size - _LARGE_FILE, 0) // 4
        return self._budget.allows(max(header_bytes, 256) + excess)

    def _parse_file(self, path: str) -> SkillFile:
        if path in self._ahead:
            return self._ahead[path]
        try:
            return self._once(path, _parse_toml if path.endswith(".toml") else self._parse_markdown)
        except Unsuitable as error:
            fix = "Make it a regular file that is within the limit."
            return SkillFile(fault=reason(error), fix=fix, is_over_limit=True)

    def _parse_policy(self, path: str) -> bool:
        return self._once(path, _allows_implicit_use)

    def _once(self, path: str, parse: Callable[[str], T]) -> T:
        """Any number of links may lead to one file."""
        stamp = self._memo.stamp(path)
        if stamp is None or not stamp.inode:
            return parse(path)
        key = stamp, parse.__name__
        if key not in self._by_stamp:
            self._by_stamp[key] = parse(path)
        parsed: T = self._by_stamp[key]
        return parsed

    def _parse_markdown(self, path: str) -> SkillFile:
        return self._parse_all({path: read_bytes(path)})[path]

    def _parse_all(self, contents: dict[str, bytes]) -> dict[str, SkillFile]:
        """Markdown files, by their paths."""
        digests = {path: cache.content_hash(data) for path, data in contents.items()}
        known = {digest: self._known(path, digest) for path, digest in digests.items()}
        new = _skill_files({digest: contents[path] for path, digest in digests.items() if not known[digest]})
        if self._shared:
            self._shared.add(new)
        return {path: known[digest] or new[digest] for path, digest in digests.items()}

    def _known(self, path: str, digest: str) -> SkillFile | None:
        before = None if self._memo.is_first else self._memo.before(path, self._parse_file)
        if before and (file := SkillFile(*before)).digest == digest:
            return file
        # Loading what all projects share pays for a first scan, and would only slow the scan after an edit.
        if self._shared is None and self._memo.is_first:
            self._shared = ParsedFiles()
        return self._shared.get(digest) if self._shared else None


def _allows_implicit_use(path: str) -> bool:
    from forge_skills.skills.parse import is_switched_on

    return is_switched_on(read_bytes(path, _MAX_POLICY_BYTES), POLICY_TABLE, POLICY_KEY)


def _skill_files(contents: dict[str, bytes]) -> dict[str, SkillFile]:
    """Both are by the hash of the bytes."""
    if not contents:
        return {}
    from forge_skills.skills import parse  # loads YAML, which a remembered file does not need

    files, documents = {}, {}
    for digest, data in contents.items():
        try:
            documents[digest] = parse.parse_document(data)
        except parse.MalformedSkill as error:
            file = SkillFile(fault=error.fault, fix=error.fix, digest=digest, is_over_limit=error.is_over_limit)
            files[digest] = file._replace(header_bytes=min(len(data), MAX_HEADER_BYTES))
    for digest, document in documents.items():
        files[digest] = parse.skill_file(contents[digest], document, digest)
    return files


def _has_short_header(data: bytes) -> bool:
    return _most_header_bytes(data, _SHORT_HEADER) < _SHORT_HEADER


def _header_at_a_glance(path: str) -> int:
    """How large a header may be, judged by the start of its file."""
    if not os.path.isfile(path):  # opening a FIFO would wait for ever
        return 0
    with open(path, "rb") as file:
        return _most_header_bytes(file.read(_LONG_HEADER), _LONG_HEADER)


def _most_header_bytes(data: bytes, looked_at: int) -> int:
    """A header that goes on past the first `looked_at` bytes, or has aliases, may be of any size."""
    start = data[:looked_at]
    header = start[: header_size(start)]
    if not _PLAIN_HEADER.match(header):  # the parser may look further down for one
        header = start
    may_have_aliases = b"&" in header and b"*" in header
    return MAX_HEADER_BYTES if may_have_aliases or len(header) == looked_at else len(header)


def _parse_toml(path: str) -> SkillFile:
    from tomllib import TOMLDecodeError  # slow to import, and few projects have such an agent

    data = read_bytes(path, _MAX_TOML_BYTES)
    try:
        fields = settings.loads(decode(data))
    except ValueError as error:
        file = SkillFile(fault=one_line(str(error)), fix="Make it simpler.", header_bytes=len(data))
        return file._replace(is_over_limit=not isinstance(error, TOMLDecodeError))
    name, description = one_line(str(fields.get("name", ""))), clean(str(fields.get("description", ""))).strip()
    return SkillFile(name, description, has_header=True, header_bytes=len(data))


# The project's agent files.

_MAX_DEPTH = 5  # of subfolders, which only Claude Code reads
_MAX_FOLDERS = 1000


class AgentFinder:
    def __init__(self, checkout: Checkout, only: Selection, memo: Memo, problems: list[Problem]) -> None:
        self._checkout, self._only, self._memo, self._problems = checkout, only, memo, problems

    def find(self, reader: Reader) -> tuple[Subagent, ...]:
        """One row a name: an agent written for several hosts is listed by its first file."""
        files = [
            (len(path[len(top) :].split(os.sep)) > 2, layout, path)
            for layout, top in agent_folders(self._checkout.folder).items()
            for path in self._files(top, layout)
        ]
        agents: dict[str, Subagent] = {}
        for _, layout, path in sorted(files, key=lambda file: file[0]):  # those in subfolders take no other's name
            file = reader.read(path, is_limited=True)
            if file.fault and file.is_over_limit:
                self._problems.append(Problem(path, "skipped", file.fault, file.fix))
            elif (file.name or file.description) and (file.has_fenced_header or leads_to_markdown(path)):
                name = file.name or one_line(os.path.basename(path).removesuffix(layout.suffix))
                agents.setdefault(name, Subagent(name, file.description, path))
        return tuple(agents.values())

    def _files(self, top: str, layout: AgentFiles) -> Iterator[str]:
        """Shallow files first, in name order."""
        if self._memo.stamp(top) is None:
            return
        self._memo.real_path(top)
        most_depth = _MAX_DEPTH if layout == DEFAULT_HOST.agent_files else 0
        queue = [(top, 0)]
        seen: set[str] = set()
        for folder, depth in queue:
            real = self._checkout.links.route(folder).real
            if real in seen or len(seen) >= _MAX_FOLDERS or not self._may_enter(folder):
                continue
            seen.add(real)
            for name in self._names(folder):
                path = os.path.join(folder, name)
                if (stamp := self._memo.stamp(path)) is None:
                    continue
                if stat.S_ISDIR(stamp.mode):
                    if depth < most_depth and name.lower() not in DEPENDENCY_FOLDERS:
                        queue.append((path, depth + 1))
                elif name.endswith(layout.suffix) and self._may_read(path):
                    yield path

    def _may_read(self, path: str) -> bool:
        if os.path.basename(path).lower() == "readme.md" or not is_printable_path(path):
            return False
        return self._checkout.selects(path, self._only) and not self._is_refused(path)

    def _may_enter(self, folder: str) -> bool:
        return self._checkout.shares_links(folder) if self._only == "committed" else not self._is_refused(folder)

    def _is_refused(self, path: str) -> bool:
        if self._checkout.is_foreign(path):
            self._problems.append(Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX))
            return True
        return False

    def _names(self, folder: str) -> list[str]:
        try:
            return self._memo.read(folder, _file_names)
        except OSError:
            return []


def agent_folders(project: str) -> dict[AgentFiles, str]:
    layouts = (host.agent_files for host in HOSTS if host.agent_files)
    return {layout: os.path.join(project, *layout.folder.split("/")) for layout in layouts}


def _file_names(folder: str) -> list[str]:
    return sorted(name for name in os.listdir(folder) if not name.startswith("."))


class Collector:
    def __init__(self, memo: Memo, checkout: Checkout | None = None) -> None:
        self._memo = memo
        self._reader = Reader(memo)
        self._exclusions = lru_cache(Exclusions)  # roots with the same globs share one budget
        self.skills: dict[str, Skill] = {}
        self.problems: list[Problem] = []
        self.walker = Walker(memo, self.problems, checkout)

    def collect(self, roots: Sequence[Root], agents_of: Workspace | None = None) -> Catalog:
        """The skills of some roots, and with `agents_of` that project's agents."""
        project = agents_of.project if agents_of else None
        checkout = None
        if roots and roots[0].checkout and roots[0].only != "all":
            checkout = self.walker.checkout(roots[0].checkout)
            folders = [*(root.path for root in roots), *(agent_folders(project).values() if project else ())]
            checkout.expect(list(filter(self._memo.stamp, folders)))
        agents: tuple[Subagent, ...] = ()
        try:
            for root in roots:
                self.add_root(root)
            if agents_of and project:
                only: Selection = "all" if agents_of.personal else "committed"
                agents = AgentFinder(self.walker.checkout(project), only, self._memo, self.problems).find(self._reader)
        finally:
            self._reader.save()
        if self.skills and self._exclusions(roots[0].exclude).has_refused:
            message = "the globs in `exclude` are too many or too long, so some were not tried"
            self.problems.append(Problem(roots[0].checkout or roots[0].path, "warning", message, "Use simpler ones."))
        if checkout and checkout.is_guessing:
            self.problems.append(Problem(checkout.folder, "warning", NO_GIT, "Check that `git status` works there."))
        return Catalog(tuple(self.skills.values()), tuple(self.problems), tuple(roots), agents)

    def add_root(self, root: Root) -> None:
        walk = (found for found in self.walker.walk(root) if not self._drop_if_shared(found, root))
        while batch := list(islice(walk, _BATCH)):
            files = self._reader.read_all([found.path for found in batch], is_limited=root.checkout is not None)
            for found, file in zip(batch, files, strict=True):
                if skill := self._skill(found, file, root):
                    self.add(skill)

    def add(self, skill: Skill) -> None:
        """Add a skill, unless an earlier one has its name."""
        winner = self.skills.setdefault(skill.name, skill)
        if winner.digest != skill.digest:
            self.problems.append(skill.shadowed_by(winner))

    def _drop_if_shared(self, found: Found, root: Root) -> bool:
        is_shared = f"{os.sep}_shared{os.sep}" in found.path[len(root.path) :]
        if is_shared:
            self._drop(found, Problem(found.path, "excluded", "it is under a _shared folder", "Move it out."))
        return is_shared

    def _skill(self, found: Found, file: SkillFile, root: Root) -> Skill | None:
        path = found.path
        if found.is_foreign and not file.has_header:
            return self._drop(found, Problem(path, "skipped", FOREIGN_LINK, FOREIGN_FIX))
        if file.fault:
            return self._drop(found, Problem(path, "skipped", file.fault, file.fix))
        if not found.is_entry and not (file.name and file.description):
            if file.description:
                fix = "Add `name:` if it is meant to be a skill."
                self.problems.append(Problem(path, "note", "a loose Markdown file with no name is not a skill", fix))
            return None
        if found.is_link and not file.has_fenced_header and not leads_to_markdown(path):
            return self._drop(found, Problem(path, "skipped", "a link to a file that is not Markdown", "Remove it."))
        if not is_printable_path(path):
            message = "the path has control characters or is not UTF-8"
            self.problems.append(Problem(path, "skipped", message, "Rename it."))
            return None
        bare = file.name or one_line(os.path.basename(os.path.dirname(path)))
        plugin = root.plugin or found.plugin
        name = f"{plugin}:{bare}" if plugin and not bare.startswith(f"{plugin}:") else bare
        if exclusion := self._exclusions(root.exclude).problem(path, name, bare):
            if name not in COMMAND_SKILLS:  # `init` excludes them, so that is no news
                self.problems.append(exclusion)
            return None
        for fault_name, message in file.repairs.items():
            self.problems.append(Problem(path, "repaired", message, REPAIR_FIXES[fault_name]))
        if not file.is_unicode:
            self.problems.append(Problem(path, "warning", NOT_UNICODE, "Save it as UTF-8."))
        skill = file.as_skill(name, path, root)
        if found.plugin:
            skill = skill._replace(plugin=found.plugin, is_in_root=True)
        if found.has_policy and not self._reader.may_be_implicit(path):
            skill = skill._replace(model_invocable=False)
        return skill

    def _drop(self, found: Found, problem: Problem) -> Skill | None:
        if found.is_entry:  # other files never claimed to be skills
            self.problems.append(problem)
        return None


def is_plumbing(name: str) -> bool:
    """Whether a name is reserved for orchestrators' own machinery, and so never listed."""
    return name in ("_shared", "skill-registry") or name.startswith("sdd-")


class Exclusions:
    """Which names are not listed. A clone may have written `globs`, so they are compiled and tried within a budget."""

    def __init__(self, globs: Sequence[str]) -> None:
        self._compiling, self._searching = Budget(), Budget()
        self._names = set(globs)
        self._globs: list[str] = []
        self._searched = ""
        for glob in sorted(filter(is_glob, globs), key=len):
            searched = "*" + glob.partition("*")[2]  # its plain start costs next to nothing
            # Paying for a thousand names at once keeps costly globs from crowding out cheap ones later.
            if self._compiling.allows_search(searched, 1000, 20_000) and self._compiling.allows_compiling(glob):
                self._globs.append(glob)
                self._searched += searched

    @property
    def has_refused(self) -> bool:
        return self._compiling.has_refused or self._searching.has_refused

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """One for all, since trying a thousand globs one by one on each skill would stall a hook."""
        return re.compile("|".join(f"(?P<glob{n}>{translate(glob)})" for n, glob in enumerate(self._globs)))

    def problem(self, path: str, name: str, bare: str) -> Problem | None:
        """Why a skill is not listed, if it is not. `bare` is its name without a plugin's prefix."""
        if not bare:
            return Problem(path, "excluded", "it has no name", "Add `name:` to its header.")
        if is_plumbing(bare):
            message = f"{name} is a plumbing name (_shared, skill-registry, sdd-*)"
            return Problem(path, "excluded", message, "Rename it to have it listed.")
        if glob := self._glob_for(name) or (bare != name and self._glob_for(bare)):
            fix = "Change `exclude` under [registry] in config.toml."
            return Problem(path, "excluded", f"{name} matches the exclude setting {glob}", fix)
        return None

    def _glob_for(self, name: str) -> str:
        if name in self._names:
            return name
        if not self._globs or not self._searching.allows_search(self._searched, 1, len(name)):
            return ""
        found = self._pattern.match(name)
        return self._globs[int(str(found.lastgroup).removeprefix("glob"))] if found else ""
