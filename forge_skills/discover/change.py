"""The change that is being worked on, and the keywords of its spec and tasks."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from forge_skills.files import is_own, list_names
from forge_skills.routing.words.terms import terms
from forge_skills.worktrees import current_branch

_HOMES = (".forge/changes", "openspec/changes", "specs")
_MAX_FILES = 40
_MAX_TEXT = 200_000
_KEYWORDS = 30
# What spec templates say whatever the change is.
_BOILERPLATE = """acceptance add added change check code create criteria current description ensure existing
    feature file functional given goal id impact implement implementation include make md modified new note overview
    phase plan priority project proposal purpose removed requirement scenario scope spec specification status step
    story success summary support system task todo update user work write"""


def current_change(project: str) -> Path | None:
    """The file or folder that the branch is named after, else the one edited last."""
    edited: dict[Path, float] = {}
    for home in [Path(project, home) for home in _HOMES]:
        for name in list_names(home):
            if name.lower() in ("archive", "archived", "readme.md") or name.startswith("."):
                continue
            is_part = name.lower() in ("spec.md", "tasks.md", "plan.md", "proposal.md", "design.md")
            change = home if is_part else home / name  # one change may be kept straight in the folder
            for file in markdown_files(home / name, project):
                edited[change] = max(edited.get(change, 0), file.stat().st_mtime)
    branch = current_branch(project).rpartition("/")[2]
    return max(edited, key=lambda change: (change.name == branch, edited[change], change), default=None)


def markdown_files(path: Path, folder: str) -> list[Path]:
    """Those at or below a path, less any that a link leads out of `folder`."""
    if not is_own(path, folder):
        return []
    files = sorted(islice(path.rglob("*.md"), _MAX_FILES)) if path.is_dir() else [path]
    return [file for file in files if file.suffix == ".md" and is_own(file, folder) and file.is_file()]


def keywords(texts: Iterable[str]) -> list[str]:
    """The commonest words that say something about the change. Headings count double, and finished tasks half."""
    weights: Counter[str] = Counter()
    for line in "\n".join(texts)[:_MAX_TEXT].lower().split("\n"):
        weight = 4 if line.startswith("#") else 2
        for word in re.findall(r"[^\W\d_][^\W_]*(?:\+\+|#)?", line):
            weights[word] += 1 if "- [x]" in line else weight
    seen = set(terms(_BOILERPLATE))
    found = []
    for word, _ in weights.most_common(10 * _KEYWORDS):
        is_label = re.fullmatch(r"(?:t|p|us|fr|sc)\d*|.", word)  # as in T001 and FR-2
        if not is_label and not seen.issuperset(terms(word)):
            seen.update(terms(word))
            found.append(word)
    return found[:_KEYWORDS]
