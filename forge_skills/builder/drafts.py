"""A new skill or subagent: where its files would go, what its author should know, and installing it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from forge_skills.agents.agent_files import AGENT_FORMATS, CLAUDE_TOOLS, Limits
from forge_skills.agents.table import CLAUDE, PROFILES, SHARED
from forge_skills.builder import formats
from forge_skills.builder.answers import Answers, BadAnswer, Kind
from forge_skills.errors import ForgeError, WriteRefused
from forge_skills.files import real_path, reason_with_path, require_inside
from forge_skills.git import project_files
from forge_skills.places import portable
from forge_skills.routing.delegate import Request, delegate
from forge_skills.routing.globs import GlobMatcher
from forge_skills.routing.words.index import Progress
from forge_skills.settings import Workspace
from forge_skills.skills.collect import exclusion, is_plumbing
from forge_skills.skills.model import Catalog
from forge_skills.sources.paths import folder_name
from forge_skills.sources.records import Refused


class Draft(NamedTuple):
    files: dict[Path, str]  # Claude Code's comes first, and is always there
    warnings: list[str]


def draft(
    workspace: Workspace, catalog: Catalog, kind: Kind, answers: Answers, *, progress: Progress | None = None
) -> Draft:
    """Render every file and check it. Nothing in the project is touched."""
    project = workspace.require_project()
    try:
        require_room(project, catalog, kind, answers)
    except BadAnswer as error:
        raise ForgeError(f"Nothing was written: {error}") from error
    body = formats.body(kind, answers)
    files = {}
    warnings = list(_unknown_tools(answers))
    for path, agent in _targets(project, kind, answers).items():
        fields = _skill_fields(answers) if kind == "skill" else _subagent_fields(agent, answers, warnings)
        files[path] = formats.file_text(fields, body, is_toml=path.suffix == ".toml")
    if kind == "skill":
        warnings += _skill_warnings(workspace, catalog, answers, progress)
    elif answers.paths:
        warnings.append("Only a skill governs files, so `paths` is left out.")
    return Draft(files, warnings)


def require_room(project: str, catalog: Catalog, kind: Kind, answers: Answers) -> None:
    """Raise BadAnswer if the name cannot be used here, and WriteRefused if a link leads out of the project."""
    name = answers.name
    if is_plumbing(name) if kind == "skill" else name == "readme":
        raise BadAnswer(f"the name {name} is reserved, and the registry would never list it. Choose another name.")
    try:
        folder_name(name)
    except Refused as error:
        raise BadAnswer(f"{error}. Choose another name.") from error
    for path, agent in _targets(project, kind, answers).items():
        if kind == "skill":
            taken = [Path(each.file) for each in catalog.skills if each.in_repository and each.name.lower() == name]
            path = path.parent
        else:
            namesakes = [Path(each.path) for each in catalog.agents if each.name == name]
            taken = [other for other in namesakes if other.parent == path.parent]
            if AGENT_FORMATS[agent].ascii_name and not name.isascii():
                raise BadAnswer(f"{PROFILES[agent].title} takes only ASCII agent names. Rename it, or leave that out.")
        if path.is_symlink() or path.exists():
            taken.append(path)
        if taken:
            place = portable(str(taken[-1]), project)
            raise BadAnswer(f"{name} already exists, at {place}, and forge never overwrites. Choose another name.")
        require_inside(path, project)


def install(project: str, files: dict[Path, str]) -> None:
    """Create every file or none."""
    created: list[Path] = []
    try:
        for path, text in files.items():
            require_inside(path, project)
            created += [folder for folder in reversed(path.parents) if not folder.exists()]
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                created.append(path)
                file.write(text.encode())
        created.clear()
    except OSError as error:
        raise WriteRefused(f"Cannot write {reason_with_path(error)}. Nothing was written.") from error
    finally:
        for path in reversed(created):
            with suppress(OSError):
                path.unlink() if path in files else path.rmdir()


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
            if layout := PROFILES[agent].agent_files:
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


def _unknown_tools(answers: Answers) -> Iterator[str]:
    """An agent passes over a name that it does not know, so a slip would cost the tool without a word."""
    for name in dict.fromkeys(tool.partition("(")[0].strip() for tool in answers.tools):
        if name.lower() in CLAUDE_TOOLS or re.search("^mcp_|[/*]", name):
            continue
        advice = "Write a command as Bash(git:*), and an MCP tool as mcp__server__tool."
        if likely := get_close_matches(name[:60].lower(), CLAUDE_TOOLS, n=1, cutoff=0.65):
            advice = f"Did you mean {CLAUDE_TOOLS[likely[0]]}?"
        yield f"Claude Code has no tool named {name}. {advice}"


def _skill_warnings(
    workspace: Workspace, catalog: Catalog, answers: Answers, progress: Progress | None
) -> Iterator[str]:
    project = workspace.require_project()
    for skill in catalog.skills:
        if skill.name == answers.name and skill.path:
            yield f"This hides {portable(skill.path)} from forge, but Claude Code prefers a user's skill of one name."
    if exclusion(answers.name, workspace.settings.project_search.exclude):
        yield "The name matches the exclude setting, so the registry will not list it."
    unaware = [PROFILES[agent].title for agent in answers.adapters if not AGENT_FORMATS[agent].reads_claude_skills]
    if unaware and not Path(SHARED.project_skills(project)).is_dir():
        yield f".claude/skills is not read by {' or '.join(unaware)}. Create .agents/skills first to get a copy there."
    if not answers.trigger:
        yield "There is no trigger, so tasks are routed by the purpose alone."
    if answers.paths:
        matcher = GlobMatcher(project_files(project), project)
        for glob in answers.paths:
            if not matcher.hits([glob.removeprefix("!")], in_header=True):
                yield f"No file matches {glob} yet. A glob starts at the project's top."

    # The new description quotes the trigger, so would always score well on it. What matters is who gets it today.
    request = Request(answers.trigger or answers.purpose)
    for match in delegate(workspace, catalog, request, progress=progress).candidates[:3]:
        if match.tier == "load" and match.skill.name != answers.name:
            yield (
                f"The existing skill {match.skill.name} already wins this trigger (confidence {match.confidence:.2f}). "
                "Make the trigger more specific, or extend that skill instead."
            )
