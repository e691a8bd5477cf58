"""The one question of `tune`: a digest of the project's skills, layout and decisions. It has only what git shares."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from ..agents.settings import load, table, texts
from ..errors import ForgeError
from ..files import content, real_path
from ..places import is_sample, portable
from ..routing.model import inert
from ..routing.rules import ruled_out
from ..settings import Workspace, load_settings
from ..skills.model import Catalog, Skill
from ..templates import render
from ..text import decode, one_line
from ..tracked import Checkout
from ..watchdog import TimeLimit
from .coverage import catalogs_by_package, tokens

_MAX_SKILLS, _SKILLS_IN_FULL = 1000, 150  # with more than the second, each gets less room
_DESCRIPTION, _OPENING, _LINE = 700, 350, 300  # characters
_CITED_PATHS, _FOLDERS, _ENDINGS, _DECISIONS = 12, 130, 40, 100
_HEADER = r"\A\s*---.*?\n---[^\n]*"
_PATH = r"[\w@$.\[\]()/-]+"
_RULE_FILE = r"(?:^|/)(?:\.claude/rules/.*\.md|\.cursor/rules/.*\.mdc?|\.github/instructions/.*\.md)$"
_RULE_FILE_GLOBS = r"(?m)^(?:paths|globs|applyTo):(.*(?:\n[ \t]*- .*)*)"


def skills_to_tune(workspace: Workspace, catalog: Catalog) -> list[Skill]:
    """Those that a model may load and that teammates get, from git or by the lock file."""
    loadable: dict[Skill, None] = {}
    for package, found in catalogs_by_package(workspace, catalog).items():
        manual = ruled_out(workspace.settings, found)
        for skill in found.skills:
            if skill.model_invocable and skill.name not in manual and not is_sample(package):
                loadable[skill] = None
    checkout = Checkout(workspace.require_project())
    return [skill for skill in loadable if skill.in_repository and checkout.is_shared(real_path(skill.file))]


def question_for(project: str, skills: list[Skill], files: list[str], listed: Catalog) -> str:
    if len(skills) > _MAX_SKILLS:
        raise ForgeError(f"One question holds at most {_MAX_SKILLS:,} skills. Leave some out with [registry] exclude.")
    share = min(1.0, _SKILLS_IN_FULL / len(skills))
    # A skill's own scripts and references say nothing of the layout.
    own = tuple(f"{portable(skill.folder or project, project)}/" for skill in skills if skill.is_skill_md)
    work = [file for file in files if not file.startswith(own)]
    folders = _endings_by_folder(work)
    paths = {*work, *folders}
    with TimeLimit("Reading the project"):
        return render(
            "questions/tune.md.j2",
            {"inert": lambda text: inert(one_line(text))},
            skills=[_digest(skill, project, paths, share) | {"is_listed": skill in listed.skills} for skill in skills],
            folders=_main_folders(folders),
            top_files=[file for file in work if "/" not in file][:_ENDINGS],
            endings=_counts(folders[""], _ENDINGS),
            decisions=[line[:_LINE] for line in _decisions(project, skills, files)][: len(skills) + _DECISIONS],
        )


def _digest(skill: Skill, project: str, paths: set[str], share: float) -> dict[str, object]:
    body = re.sub(_HEADER, "", decode(content(skill.file)), count=1, flags=re.DOTALL)
    package = portable(skill.root or project, project).rpartition("/.")[0]
    cited: Counter[str] = Counter()
    for word in re.findall(_PATH, body):
        path = word.lstrip("([").removeprefix("./").rstrip("./)]")
        if f"{package}/{path}" in paths:  # a package's skill cites from its own top
            path = f"{package}/{path}"
        if path in paths and path and ("/" in word or "." in path):
            cited[path] += 1
    return {
        "name": skill.name,
        "tokens": tokens(skill),
        "package": package,
        "description": f"{skill.description} {skill.when_to_use}"[: int(_DESCRIPTION * share)],
        "opening": one_line(re.sub("-{4,}", "-", body[: 10 * _OPENING]))[: int(_OPENING * share)],
        "cited": [path for path, _ in cited.most_common(int(_CITED_PATHS * share))],
        "paths": ", ".join(skill.paths)[:_LINE],
    }


def _endings_by_folder(files: list[str]) -> dict[str, Counter[str]]:
    folders: dict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        folder, name = posixpath.split(file)
        ending = re.search(r"(?:[._](?:test|spec|stories|d|gen|generated|pb))?\.\w+$", name[1:])
        kind = f"*{ending[0]}" if ending else name
        folders[""][kind] += 1
        while folder:
            folders[folder][kind] += 1
            folder = posixpath.dirname(folder)
    return folders


def _main_folders(folders: dict[str, Counter[str]]) -> list[str]:
    """The largest, and the nearest to the top. One that only leads to the next, as in Java, gives way to that one."""
    sizes = {folder: endings.total() for folder, endings in folders.items()}
    weights = {"": 1.0}
    for folder in sorted(sizes.keys() - {""}):
        parent = posixpath.dirname(folder)
        weights[folder] = weights.pop(parent) if sizes[folder] == sizes[parent] else weights[parent] / 2
    ranked = sorted(filter(None, weights), key=lambda folder: -sizes[folder] * weights[folder])
    return [f"{folder}/ {sizes[folder]}: {_counts(folders[folder], 3)}" for folder in sorted(ranked[:_FOLDERS])]


def _counts(endings: Counter[str], most: int) -> str:
    return ", ".join(f"{count} {ending}" for ending, count in endings.most_common(most))


def _decisions(project: str, skills: list[Skill], files: list[str]) -> Iterator[str]:
    """The project's rules, and what its files for agents say. A link to a private file is not followed."""
    names = {skill.name.lower() for skill in skills}
    for name, rule in load_settings(project, personal=False).rules.items():
        if name.lower() in names and (rule.paths or rule.always):
            yield f"{name} has a rule already: {', '.join(rule.paths) or 'always'}"
    checkout = Checkout(project)
    for file in sorted(files, key=lambda file: file.count("/")):
        path = Path(project, file)
        is_guide, is_rule_file = path.name in ("AGENTS.md", "CLAUDE.md"), re.search(_RULE_FILE, file)
        if not (is_guide or is_rule_file or path.name == "skill-rules.json") or not checkout.is_shared(str(path)):
            continue
        text = decode(content(path))
        if is_guide:
            for line in text.split("\n"):
                if _names_a_skill(line.lower(), names):
                    yield f"{file}: {line}"
        elif is_rule_file:
            if globs := re.search(_RULE_FILE_GLOBS, text.partition("\n---")[0]):
                yield f"{file} is for: {globs[1]}"
        else:
            for name, entry in table(load(str(path)), "skills").items():
                triggers = table(entry, "fileTriggers")
                patterns = texts(triggers.get("pathPatterns")) + [
                    f"!{glob}" for glob in texts(triggers.get("pathExclusions"))
                ]
                if patterns and name.lower() in names:
                    yield f"{file} gives {name}: {', '.join(patterns)}"


def _names_a_skill(line: str, names: set[str]) -> bool:
    """A name that is an everyday word counts only as code, as a command, in bold, in a table or beside "skill"."""
    for name in names.intersection(re.findall(r"\w+(?:[-.:]\w+)*", line)):
        if not name.isalpha() or "skill" in line or re.search(rf"(?:[`$*|] ?|(?<![\w.])/){name}(?![\w/])", line):
            return True
    return False
