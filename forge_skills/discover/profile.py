"""What a project needs: its stacks, its dependencies and the keywords of its current change."""

import os
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

from forge_skills import places
from forge_skills.errors import ForgeError
from forge_skills.files import is_below, is_own, list_names, read_bytes, reason
from forge_skills.places import DEPENDENCY_FOLDERS
from forge_skills.routing.words.terms import STACKS, Stack, stack_of_marker, terms, without_go_as_verb
from forge_skills.settings import Workspace, loads
from forge_skills.text import decode, parse_json
from forge_skills.worktrees import current_branch

# Telling from a skill's words which of the stacks that a project can reveal it is made for.

MARKED_STACKS = [stack for stack in STACKS if stack.markers]
_BY_WORD = {word: stack for stack in MARKED_STACKS for word in stack.words.split()}


def stacks_in_name(name: str) -> list[Stack]:
    words = re.findall(r"[a-z0-9+#]+", without_go_as_verb(name).lower())
    return [_BY_WORD[word] for word in words if word in _BY_WORD]


def stack_called(word: str) -> Stack | None:
    """The stack of which `word` is the very name, rather than the name of one of its tools."""
    word = word.lower()
    stack = _BY_WORD.get(word)
    if stack and word.removesuffix("lang") == stack.title.lower():
        return stack
    return None


def is_mentioned(stack: Stack, text: str) -> bool:
    return _pattern(stack.mention).search(without_go_as_verb(text)) is not None


@cache
def _pattern(mention: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{mention})(?!\w)")


# Reading the names of a project's dependencies from its marker files. Nothing in them is run.

_JSON_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies", "require", "require-dev")
_TOML_TABLES = (
    "dependencies",
    "dev-dependencies",
    "optional-dependencies",
    "dependency-groups",
    "packages",
    "dev-packages",
)
_LINES = {
    "go.mod": r"(?m)^(?:require)?[ \t]*([\w.~/-]+) v\d\S*[ \t]*(?://(?! indirect).*)?$",
    "requirements": r"(?m)^[ \t]*([A-Za-z][\w.-]*)(?![\w.+-]*://)",
    "setup.": r"""(?m)(?:["']|^[ \t]+)([A-Za-z][\w.-]{0,99})(?:\[[\w,]*\])? ?[<>=~]=""",
    "Gemfile": r"""(?m)^[ \t]*gem[ (]["']([\w-]+)""",
    ".gemspec": r"""_dependency[ (]["']([\w-]+)""",
    "pom.xml": r"<artifactId>([\w.-]+)<",
    "build.gradle": r"""["'][\w.-]+:([\w.-]+)[:"']""",
    "build.sbt": r'% "([A-Za-z][\w.-]*)" %',
    "proj": r'<PackageReference\s+Include="([\w.-]+)"',
    "Package.swift": r'url: "[^"\n]*/([\w-]+)',
    "pubspec.yaml": r"(?m)^  (\w+): *[\^\d]",
    "mix.exs": r"\{:(\w+),",
    "CMakeLists.txt": r"find_package\((\w+)",
}
# Parts of a package's name that say nothing about what it is for.
_FILLER = frozenset(
    """go golang py python js ts node rs rb php java net dotnet microsoft system org com io core api sdk lib libs cli
    client server common utils util tools plugin plugins starter parent types dev dom extensions binary x pkg""".split()  # noqa: SIM905
)


def dependencies(file_name: str, text: str) -> list[str]:
    """Each dependency as the words that a skill would call it by."""
    phrases: list[str] = []
    for name in dependency_names(file_name, text):
        phrases += _phrases(name[:200])
    return list(dict.fromkeys(phrases))


def dependency_names(file_name: str, text: str) -> list[str]:
    """The packages that a marker file depends on directly, spelled as it spells them. A malformed file has none."""
    try:
        return list(dict.fromkeys(filter(None, _names(file_name, text))))
    except (ValueError, RecursionError):  # TOML's tables can nest deeper than Python's stack
        return []


def _names(file_name: str, text: str) -> Iterator[str]:
    if file_name in ("package.json", "composer.json", "vcpkg.json"):
        yield from _from_tables(parse_json(text), _JSON_TABLES)
    elif file_name in ("pyproject.toml", "Cargo.toml", "Pipfile"):
        yield from _from_tables(loads(text), _TOML_TABLES)
    for part, pattern in _LINES.items():
        if file_name.startswith(part) or file_name.endswith(part):
            yield from re.findall(pattern, text)


def _from_tables(table: Any, wanted: tuple[str, ...]) -> Iterator[str]:
    """Look at any depth, since Poetry, Cargo workspaces and targets each nest these tables their own way."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in ("optional-dependencies", "dependency-groups") and isinstance(value, dict):
            value = [item for group in value.values() if isinstance(group, list) for item in group]
        if key == "packages" and "tool" not in table and not isinstance(value, dict):
            continue  # a build tool's list of the project's own packages
        if key in wanted and isinstance(value, dict | list):
            yield from (re.split(r"[^\w@./-]", item.strip())[0] for item in value if isinstance(item, str))
        else:
            yield from _from_tables(value, wanted)


def _phrases(name: str) -> Iterator[str]:
    parts = re.sub(r"[./]v\d+$", "", name.lower()).split("/")
    if name.startswith("@") and name[1:].partition("/")[0] != "types":
        parts = [parts[0][1:]]  # the scope names the product: @angular/core, @playwright/test
    for part in parts[-1:] if "." in parts[0] or name.startswith("@") else parts:
        words = [word for word in re.split(r"[^a-z0-9]+", part) if word and word not in _FILLER]
        if len(phrase := " ".join(words[:2])) > 1:
            yield phrase


# Finding the change that is being worked on, and the keywords of its spec and tasks.

_HOMES = (".forge/changes", "openspec/changes", "specs")
_MAX_FILES = 40
_MAX_CHANGE_FOLDERS = 200
_MAX_TEXT = 200_000
_KEYWORDS = 30
# What spec templates say whatever the change is.
_BOILERPLATE = """acceptance add added change check code create criteria current description ensure existing
    feature file functional given goal id impact implement implementation include make md modified new note overview
    phase plan priority project proposal purpose removed requirement scenario scope spec specification status step
    story success summary support system task todo update user work write"""


def current_change(project: str) -> tuple[str, list[str]] | None:
    """The change that the branch is named after, else the one edited last, with its Markdown files."""
    changes: dict[str, list[str]] = {}
    for home in (os.path.join(project, *home.split("/")) for home in _HOMES):
        changes[home] = []
        for name in list_names(home):
            path = os.path.join(home, name)
            if name.lower() in ("spec.md", "tasks.md", "plan.md", "proposal.md", "design.md"):
                changes[home].append(path)  # one change, kept straight in the folder
            elif name.lower() not in ("archive", "archived", "readme.md") and not name.startswith("."):
                changes[path] = markdown_files(path)
    changes = {path: [f for f in files if is_own(f, project) and os.path.isfile(f)] for path, files in changes.items()}
    branch = current_branch(project).rpartition("/")[2]
    latest = max(
        (path for path, files in changes.items() if files),
        key=lambda path: (os.path.basename(path) == branch, max(map(os.path.getmtime, changes[path])), path),
        default=None,
    )
    return (latest, changes[latest]) if latest else None


def markdown_files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path] if path.lower().endswith(".md") else []
    folders = islice(os.walk(path), _MAX_CHANGE_FOLDERS)
    files = (
        os.path.join(folder, name) for folder, _, names in folders for name in names if name.lower().endswith(".md")
    )
    return sorted(files, key=lambda file: (file.count(os.sep), file))[:_MAX_FILES]


def keywords(texts: Iterable[str]) -> list[str]:
    """The words that say most about the change, commonest first."""
    weights: dict[str, float] = {}
    room = 2 * _MAX_TEXT
    for text in texts:
        text = text[: min(_MAX_TEXT, room)].lower()
        room -= len(text)
        line_weights = _line_weights(text)
        for number, line in enumerate(text.split("\n")):
            for word in re.findall(r"[^\W\d_][^\W_]*(?:\+\+|#)?", line):
                weights[word] = weights.get(word, 0) + line_weights.get(number, 1)
    boilerplate = set(terms(_BOILERPLATE))
    first_spellings: dict[tuple[str, ...], str] = {}
    totals: dict[str, float] = {}
    for word, weight in weights.items():
        stems = tuple(dict.fromkeys(terms(word)))
        is_label = re.fullmatch(r"(?:t|p|us|fr|sc)\d*", word)  # as in T001 and FR-2
        if len(word) > 1 and not is_label and not boilerplate.issuperset(stems):
            spelling = first_spellings.setdefault(stems, word)
            totals[spelling] = totals.get(spelling, 0) + weight
    return sorted(totals, key=lambda word: -totals[word])[:_KEYWORDS]


def _line_weights(text: str) -> dict[int, float]:
    """By line number: headings count double, and finished tasks half."""
    from markdown_it import MarkdownIt  # slow to import, and many projects have no spec

    # An underlined heading looks just like the end of a YAML header.
    tokens = MarkdownIt().disable(["inline", "lheading"]).parse(text)
    weights: dict[int, float] = {}
    for opening, token in pairwise(tokens):
        if token.type == "inline" and token.map:
            if opening.type == "heading_open":
                weights[token.map[0]] = 2
            elif token.content.startswith("[x]"):
                weights[token.map[0]] = 0.5
    return weights


_NOT_THE_PROJECT = DEPENDENCY_FOLDERS | {"vendor", "third_party", "target", "build", "dist", "skills"}
_NOT_THE_PRODUCT = frozenset({"docs", "examples", "fixtures", "testdata", "test", "tests"})
_DEPTH = 2  # far enough for packages/<name>/package.json
_MAX_FOLDERS = 300
_MAX_MARKERS = 60
_MAX_DEPENDENCIES = 150


class Marker(NamedTuple):
    stack: Stack
    file: str
    is_near: bool  # at the project's top or on the way to the current folder, rather than in some other part


class Profile(NamedTuple):
    markers: tuple[Marker, ...] = ()  # one for each stack
    dependencies: tuple[str, ...] = ()
    spec: str | None = None
    keywords: tuple[str, ...] = ()

    def as_json(self) -> dict[str, object]:
        stacks = [marker.stack.title for marker in self.markers]
        return {"stacks": stacks, "dependencies": self.dependencies, "spec": self.spec, "keywords": self.keywords}


def read_profile(workspace: Workspace, spec: str | None = None) -> Profile:
    """`spec` names a file or a folder to read in place of the current change."""
    project = workspace.project
    markers: dict[Stack, Marker] = {}
    needed: list[str] = []
    for stack, path in islice(_marker_files(workspace), _MAX_MARKERS):
        marker = Marker(stack, places.portable(path, project), is_below(workspace.start, os.path.dirname(path)))
        markers.setdefault(stack, marker)
        with suppress(OSError):
            for name in dependencies(os.path.basename(path), decode(read_bytes(path, 2**20))):
                if other := stack_called(name):  # such as typescript in package.json
                    markers.setdefault(other, marker._replace(stack=other))
                else:
                    needed.append(name)
    texts = []
    if spec:
        spec = os.path.abspath(os.path.join(workspace.start, spec))
        try:
            texts = [decode(read_bytes(file)) for file in (markdown_files(spec) if os.path.isdir(spec) else [spec])]
        except OSError as error:
            raise ForgeError(f"Cannot read {error.filename}: {reason(error)}. Give --spec a text file.") from error
    elif project and (change := current_change(project)):
        spec, files = change
        for file in files:
            with suppress(OSError):
                texts.append(decode(read_bytes(file)))
    unique = tuple(dict.fromkeys(needed))[:_MAX_DEPENDENCIES]
    return Profile(tuple(markers.values()), unique, spec, tuple(keywords(texts)))


def _marker_files(workspace: Workspace) -> Iterator[tuple[Stack, str]]:
    """From the current folder up to the project's top, and then a little way down from each."""
    if (project := workspace.project) is None:
        return
    queue, seen = deque([(workspace.start, 0)]), set[str]()
    while queue[-1][0] != project:
        queue.append((os.path.dirname(queue[-1][0]), 0))
    while queue and len(seen) < _MAX_FOLDERS:
        folder, depth = queue.popleft()
        if folder in seen:
            continue
        seen.add(folder)
        with suppress(OSError), os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
            if depth and any(entry.name == "SKILL.md" for entry in entries):
                continue  # a skill's own tools
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    is_ours = entry.name not in _NOT_THE_PROJECT and entry.name not in _NOT_THE_PRODUCT
                    if is_ours and depth < _DEPTH and not entry.name.startswith("."):
                        queue.append((entry.path, depth + 1))
                elif (stack := stack_of_marker(entry.name)) and is_own(entry.path, project):
                    yield stack, entry.path
