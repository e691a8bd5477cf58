"""What a project needs: its stacks, its dependencies and the keywords of its current change."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ForgeError
from ..files import content, is_own
from ..git import project_files
from ..routing.words.stacks import Stack, stack_of_marker
from ..routing.words.terms import terms
from ..settings import Workspace, loads
from ..text import decode, parse_json
from ..worktrees import current_branch

_NOT_THE_PRODUCT = r"(^|/)(\.[^/]*|node_modules|vendor|third_party|skills|docs|examples|fixtures|tests?)/"
_CHANGE = r"(\.forge/changes|openspec/changes|specs)/(?!archived?/|README)([^/]+/)?.*\.md"
_MAX_FILES = 60  # of a change
_MAX_WORDS = 150
_KEYWORDS = 30
_TABLE = r"(?i)(dev-?|optional-?|peer)?dependencies|dependency-groups|require(-dev)?"
_LINES = {
    "go.mod": r"(?m)^(?:require)?[ \t]*([\w.~/-]+) v\d\S*[ \t]*(?://(?! indirect).*)?$",
    "requirements.txt": r"(?m)^[ \t]*([A-Za-z][\w.-]*)(?![\w.+-]*://)",
}
# Parts of a package's name that say nothing about what it is for, or are everyday words.
_FILLER = """api build cache cli client common config core crypto debug dom errors go golang http io js json lib log
    next node plugin py python request requests sdk server test time tools ts types url util utils web yaml"""
# What spec templates say whatever the change is.
_BOILERPLATE = """acceptance add added change check code create criteria current description ensure existing
    feature file functional given goal id impact implement implementation include make md modified new note overview
    phase plan priority project proposal purpose removed requirement scenario scope spec specification status step
    story success summary support system task todo update user work write"""


class Profile(NamedTuple):
    stacks: dict[Stack, str]  # with the file that shows each
    dependencies: list[str]
    spec: str | None
    keywords: list[str]

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {"stacks": [stack.title for stack in self.stacks]}


def read_profile(workspace: Workspace, spec: str | None = None) -> Profile:
    """`spec` names a file or a folder to read in place of the current change."""
    project = Path(workspace.top)
    files = project_files(workspace.project) if workspace.project else []
    stacks: dict[Stack, str] = {}
    needed: list[str] = []
    for file in sorted(files, key=lambda file: file.count("/")):
        name = file.rpartition("/")[2]
        stack = stack_of_marker(name)
        if stack and not re.search(_NOT_THE_PRODUCT, file) and is_own(project / file, project):
            stacks.setdefault(stack, file)
            if len(needed) < _MAX_WORDS:
                needed += dependencies(name, decode(content(project / file)))
    change = Path(workspace.start, spec).resolve() if spec else _current_change(files, project)
    parts = [change] if change else []
    if change and change.is_dir():
        parts = [part for part in islice(change.rglob("*.md"), _MAX_FILES) if is_own(part, change)]
    elif change and not change.exists():
        raise ForgeError(f"There is no {change}. Give --spec a text file.")
    words = _keywords("\n".join(decode(content(part)[:100_000]) for part in sorted(parts)))
    return Profile(stacks, list(dict.fromkeys(needed))[:_MAX_WORDS], str(change) if change else None, words)


def dependencies(file_name: str, text: str) -> list[str]:
    """Each direct dependency as the words that a skill would call it by. A malformed file has none."""
    packages: list[str] = []
    with suppress(ValueError, RecursionError):  # TOML's tables can nest deeper than Python's stack
        if file_name.endswith((".json", ".toml")):
            packages += _from_tables(parse_json(text) if file_name.endswith(".json") else loads(text))
        elif file_name in _LINES:
            packages += re.findall(_LINES[file_name], text)
    phrases = []
    for package in packages:
        parts = re.sub(r"[./]v\d+$", "", package[:200].lower()).split("/")
        is_product = package.startswith("@") and parts[0] != "@types"  # as in @angular/core and @playwright/test
        words = re.findall("[a-z0-9]{2,}", parts[0] if is_product else parts[-1])
        phrases.append(" ".join([word for word in words if word not in _FILLER.split()][:2]))
    return list(filter(None, phrases))


def _from_tables(table: Any) -> Iterator[str]:
    """Look at any depth, since Poetry, Cargo workspaces and targets each nest these tables their own way."""
    for key, value in table.items() if isinstance(table, dict) else ():
        if key in ("optional-dependencies", "dependency-groups") and isinstance(value, dict):
            for group in value.values():
                yield from _from_tables({"dependencies": group})
        elif re.fullmatch(_TABLE, key) and isinstance(value, dict | list):
            yield from (re.split(r"[^\w@./-]", item.strip())[0] for item in value if isinstance(item, str))
        else:
            yield from _from_tables(value)


def _current_change(files: list[str], project: Path) -> Path | None:
    edited: dict[Path, float] = {}
    for file in files:
        found = re.fullmatch(_CHANGE, file)
        if found and is_own(project / file, project) and (project / file).is_file():
            change = project / found[1] / (found[2] or "")
            edited[change] = max(edited.get(change, 0), (project / file).stat().st_mtime)
    branch = current_branch(str(project)).rpartition("/")[2]
    return max(edited, key=lambda change: (change.name == branch, edited[change], change), default=None)


def _keywords(text: str) -> list[str]:
    """The commonest words that say something about a change. Labels such as T001 and FR-2 do not."""
    seen = set(terms(_BOILERPLATE))
    found = []
    for word, _ in Counter(re.findall(r"[^\W\d_][^\W_]+", text.lower())).most_common(_MAX_WORDS):
        if not re.fullmatch(r"(?:t|p|us|fr|sc)\d*", word) and not seen.issuperset(terms(word)):
            seen.update(terms(word))
            found.append(word)
    return found[:_KEYWORDS]
