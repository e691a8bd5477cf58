"""The catalog as an MCP server with two read-only tools: one searches, and one reads a skill or its files."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from .. import __version__, places
from ..errors import ForgeError
from ..files import is_inside, is_own, list_names, read_bytes, reason
from ..mcp_client.sync import prompt_text
from ..routing.delegate import CANDIDATES, Request, delegate
from ..settings import Workspace, open_workspace
from ..skills.load import skill_text
from ..skills.model import Skill
from ..skills.names import Names
from ..skills.scan import scan, with_packages
from ..text import clean, decode

_MAX_FILE_BYTES = 2**20
_INSTRUCTIONS = (
    "Before starting a task, pass it to skill_search, then skill_load each skill that comes back as selected and "
    "follow it. skill_load also reads a skill's path or files when you may not read outside the project."
)


@contextmanager
def _reported() -> Iterator[None]:
    """The SDK hides the message of any exception but its own from the model."""
    try:
        yield
    except ForgeError as error:
        raise ToolError(clean(str(error))) from error


def tool_server(start: str) -> MCPServer:
    server = MCPServer("forge", version=__version__, instructions=_INSTRUCTIONS, log_level="ERROR")
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True), structured_output=False)

    @tool
    def skill_search(
        query: Annotated[str, Field(description="The task, or some keywords. Empty lists skills by name.")] = "",
        limit: Annotated[int, Field(ge=1, le=200, description="The most skills to return.")] = 10,
        subagent: Annotated[str, Field(max_length=200, description="The type of subagent that will do it.")] = "",
    ) -> str:
        """Find the skills that fit a task, best first. Pass skill_load the `path` of those marked `selected`.

        Load one marked `suggested` only if its description fits the task. Often none does.
        """
        with _reported():
            found = _search(open_workspace(start), query, subagent, limit)
        return clean(json.dumps({"skills": found[:limit], "truncated": len(found) > limit}, ensure_ascii=False))

    @tool
    def skill_load(
        name: Annotated[str, Field(description="A skill's name, or the path of its SKILL.md.")],
        file: Annotated[str, Field(description="A file in the skill's folder to read instead; '.' lists them.")] = "",
        arguments: Annotated[dict[str, str] | None, Field(description="Values for its `argument_hint`.")] = None,
    ) -> str:
        """Return a skill's whole text, or a file that comes with it."""
        with _reported():
            workspace = open_workspace(start)
            # Without roots, a name cannot stand for an unlisted Markdown file, which a link may have put anywhere.
            catalog = with_packages(workspace, scan(workspace), [name])._replace(roots=())
            skill = next((skill for skill in catalog.skills if skill.path == name), None) or Names(catalog).find(name)
            if file:
                return _read_skill_file(skill, file)
            if skill.server:
                return prompt_text(workspace.settings, skill, arguments or {})
            return skill_text(skill, arguments or {}, workspace)

    return server


def _search(workspace: Workspace, query: str, subagent: str, limit: int) -> list[dict[str, object]]:
    """The rows, best first: more than `limit` of them if there are more."""
    catalog = scan(workspace)
    if not query.strip():
        return [_row(skill) for skill in sorted(catalog.skills, key=lambda skill: skill.name) if skill.model_invocable]
    request = Request(query, subagent=subagent or None, candidates=max(CANDIDATES, limit + 1))
    result = delegate(workspace, catalog, request)
    selected = {match.skill.name for match in result.selected}
    suggested = {match.skill.name for match in result.suggested}
    matches = {match.skill.name: match for match in (*result.selected, *result.suggested, *result.candidates)}
    rows = []
    for name, match in matches.items():
        if name in selected or (match.confidence and match.skill.model_invocable):
            marks = {"selected": name in selected, "suggested": name in suggested}
            rows.append(_row(match.skill) | {"confidence": match.confidence, "tier": match.tier} | marks)
    return rows


def _row(skill: Skill) -> dict[str, object]:
    return {key: getattr(skill, key) for key in ("name", "scope", "description", "path", "argument_hint")}


def _read_skill_file(skill: Skill, file: str) -> str:
    folder = os.path.dirname(skill.file)
    # Only a SKILL.md marks a folder as one skill's. A repository's link could make any other folder pass for one.
    if not skill.is_skill_md or os.path.basename(folder) == "skills" or is_inside(places.home(), folder):
        raise ForgeError(f"{skill.name} has no folder of its own with a SKILL.md. Load it without a file.")
    path = os.path.join(folder, file)
    if not is_own(path, folder):
        raise ForgeError(f"{file!r} is not among the files of {skill.name}. Give a path inside its folder.")
    try:
        if os.path.isdir(path):
            names = [name + "/" * os.path.isdir(os.path.join(path, name)) for name in list_names(path)]
            return "".join(f"{name}\n" for name in names if name.isprintable() and name != ".git/")
        text = decode(read_bytes(path, _MAX_FILE_BYTES))
    except OSError as error:
        raise ForgeError(f"Cannot read {file!r} of {skill.name}: {reason(error)}. The file '.' lists them.") from error
    if "\0" in text:
        raise ForgeError(f"{file!r} of {skill.name} is binary. Only text can be loaded.")
    return text
