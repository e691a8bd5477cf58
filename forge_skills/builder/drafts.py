"""A new skill or subagent: its files and their text, what its author should know, and installing it."""

import math
import os
import re
import tomllib
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import frontmatter
import tomlkit
import yaml
from markdown_it import MarkdownIt

from ..agents.subagent_files import AGENT_FORMATS, Limits
from ..agents.table import CLAUDE, PROFILES, SHARED
from ..errors import ForgeError, WriteRefused
from ..files import real_path, reason_with_path, require_inside
from ..git import project_files
from ..places import portable
from ..routing.delegate import Request, delegate
from ..routing.globs import GlobMatcher
from ..settings import Workspace
from ..skills.collect import exclusion
from ..skills.model import Catalog
from ..templates import render
from ..text import one_line
from .answers import Answers, BadAnswer, Kind, sentence


class Draft(NamedTuple):
    files: dict[Path, str]  # Claude Code's comes first, and is always there
    warnings: list[str]


def draft(workspace: Workspace, catalog: Catalog, kind: Kind, answers: Answers) -> Draft:
    require_room(workspace, catalog, kind, answers)
    rules = [_rule("MUST", text) for text in answers.must]
    rules += [_rule("MUST NOT", text) for text in answers.must_not]
    body = render("new/body.md.j2", kind=kind, answers=answers, rules=rules, sentence=sentence, paragraph=_paragraph)
    files = {}
    warnings = list(_skill_warnings(workspace, catalog, answers)) if kind == "skill" else []
    for path, agent in _targets(workspace.require_project(), kind, answers).items():
        fields = _skill_fields(answers) if kind == "skill" else _subagent_fields(agent, answers, warnings)
        files[path] = file_text(fields, body, is_toml=path.suffix == ".toml")
    return Draft(files, warnings)


def require_room(workspace: Workspace, catalog: Catalog, kind: Kind, answers: Answers) -> None:
    project, name = workspace.require_project(), answers.name
    if kind == "skill":
        if why := exclusion(name, workspace.settings.project_search.exclude):
            raise BadAnswer(f"{why}, so it would never be listed. Choose another name.")
        taken = [skill.file for skill in catalog.skills if skill.in_repository and skill.name.lower() == name]
    else:
        taken = [subagent.path for subagent in catalog.agents if subagent.name == name]
    for path in _targets(project, kind, answers):
        require_inside(path, project)
        if os.path.lexists(path.parent if kind == "skill" else path):
            taken.append(str(path))
    if taken:
        raise BadAnswer(f"{name} already exists, at {portable(taken[0], project)}. Choose another name.")


def install(project: str, files: dict[Path, str]) -> None:
    """Create every file or none."""
    try:
        with ExitStack() as undo:
            for path, text in files.items():
                require_inside(path, project)
                for folder in reversed(path.parents):
                    if not folder.exists():
                        folder.mkdir(exist_ok=True)
                        undo.callback(folder.rmdir)
                with path.open("xb") as file:
                    undo.callback(path.unlink)
                    file.write(text.encode())
            undo.pop_all()
    except OSError as error:
        raise WriteRefused(f"Cannot write {reason_with_path(error)}. Nothing was written.") from error


def _targets(project: str, kind: Kind, answers: Answers) -> dict[Path, str]:
    """Each file to create, with the key of the agent that it is for."""
    paths = {}
    if kind == "skill":
        for profile in CLAUDE, SHARED:
            root = Path(profile.project_skills(project))
            if profile is CLAUDE or root.is_dir():
                paths[root / answers.name / "SKILL.md"] = profile.key
    else:
        for agent in CLAUDE.key, *answers.adapters:
            if layout := PROFILES[agent].subagent_files:
                paths[Path(project, layout.folder, answers.name + layout.suffix)] = agent
    by_real_path: dict[str, Path] = {}  # one agent's folder is often a link to another's
    for path in paths:
        by_real_path.setdefault(real_path(path), path)
    return {path: paths[path] for path in by_real_path.values()}


def _skill_fields(answers: Answers) -> dict[str, object]:
    titles = [PROFILES[agent].title for agent in answers.adapters]
    fields: dict[str, object] = {
        "name": answers.name,
        "description": answers.description,
        "paths": list(answers.paths),
        "compatibility": f"Designed for {', '.join(titles)}",
        "allowed-tools": " ".join(answers.tools),
    }
    return {key: value for key, value in fields.items() if value}


def _subagent_fields(agent: str, answers: Answers, warnings: list[str]) -> dict[str, object]:
    form, title = AGENT_FORMATS[agent], PROFILES[agent].title
    limits = form.limits(answers.tools) if answers.tools else Limits({})
    if limits.left_out:
        tools = ", ".join(limits.left_out)
        warnings.append(f"{title}'s file does not grant {tools}: forge knows no equal there. Add it by hand.")
    if not limits.enforced:
        warnings.append(f"{title} has no list of tools, so there the limit is only an instruction.")
    fields: dict[str, object] = {"name": answers.name} if form.named else {}
    return {**fields, "description": answers.description, **dict(form.fixed), **limits.fields}


def _skill_warnings(workspace: Workspace, catalog: Catalog, answers: Answers) -> Iterator[str]:
    project = workspace.require_project()
    unaware = [PROFILES[agent].title for agent in answers.adapters if not AGENT_FORMATS[agent].reads_claude_skills]
    if unaware and not Path(SHARED.project_skills(project)).is_dir():
        yield f".claude/skills is not read by {' or '.join(unaware)}. Create .agents/skills first to get a copy there."
    if answers.paths and not GlobMatcher(project_files(project), project).hits(answers.paths, in_header=True):
        yield f"No file matches {', '.join(answers.paths)} yet. A glob starts at the project's top."
    for match in delegate(workspace, catalog, Request(answers.trigger or answers.purpose)).selected:
        yield f"The existing skill {match.skill.name} already loads for this trigger."


class _Dumper(yaml.SafeDumper):
    """Writes as formatters do, and quotes what any version of YAML could take for a number or a fence."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def choose_scalar_style(self) -> Any:
        assert isinstance(self.event, yaml.ScalarEvent)
        is_word = re.fullmatch(r"[^\W\d](?:(?!--).)*", self.event.value)
        return "" if is_word and not super().choose_scalar_style() else '"'


def file_text(fields: dict[str, object], body: str, *, is_toml: bool) -> str:
    """Raises ForgeError unless the file reads back as it was meant."""
    if is_toml:
        fields = {**fields, "developer_instructions": tomlkit.string(body, multiline=True)}
        text = tomlkit.dumps(fields)
        read_back = tomllib.loads(text)
    else:
        post = frontmatter.Post("", None, **fields)
        header = frontmatter.dumps(post, Dumper=_Dumper, sort_keys=False, width=math.inf)
        # Several readers take a --- inside a value for the header's end.
        header = header.removeprefix("---").removesuffix("---").replace("---", "--\\x2d")
        text = f"---{header}---\n\n{body}"
        read_back, _ = frontmatter.parse(text)
    if read_back != fields or "\n<h2>Rules</h2>\n" not in MarkdownIt("commonmark", {"html": False}).render(body):
        raise ForgeError("Nothing was written: an answer would break the header or `## Rules`. Reword it.")
    return text


def _paragraph(text: str) -> str:
    """One line that cannot open a heading, a code block or anything else that would swallow what follows."""
    return re.sub(r"^(?=```|~~~|[#<>\[=_*+-])", r"\\", one_line(text))


def _rule(word: str, text: str) -> str:
    return f"{word} {re.sub(rf'(?i)^{word}:? +', '', text)}"
