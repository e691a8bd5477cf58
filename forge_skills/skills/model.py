"""The catalog's records. They are named tuples because dataclasses cost too much start-up time."""

import os
from typing import Literal, NamedTuple

from ..files import is_skill_md
from ..text import markdown_name, one_line

Scope = Literal["project", "global"]
ProblemKind = Literal["skipped", "repaired", "shadowed", "excluded", "warning", "note"]
NOT_UNICODE = "it is not saved as UTF-8, so some of its characters are unreadable"  # the message of a "warning"
NO_GIT = "git could not be asked which files it ignores"  # another
MAX_DESCRIPTION = 1024  # characters, by the Agent Skills specification
_JSON_KEYS = """
    name scope description path folder root plugin server type when_to_use paths required_sub_skills argument_hint
    user_invocable model_invocable line_count stale
"""


class Skill(NamedTuple):
    """A file skill, a plugin's skill or an MCP prompt. Paths are absolute; a prompt has none."""

    name: str
    scope: Scope
    description: str
    path: str | None
    root: str | None = None
    plugin: str | None = None
    server: str | None = None  # the MCP server that a prompt comes from
    type: str = "FLEXIBLE"
    when_to_use: str = ""
    paths: tuple[str, ...] = ()
    required_mcp: tuple[str, ...] = ()
    recommended_mcp: tuple[str, ...] = ()
    required_sub_skills: tuple[str, ...] = ()
    argument_hint: str = ""
    user_invocable: bool = True
    model_invocable: bool = True
    internal: bool = False
    line_count: int = 0
    digest: str = ""  # a cryptographic hash of the skill's text
    stale: bool = False  # a prompt whose server failed when last asked
    is_in_root: bool = False  # its plugin lies in a skills folder, rather than being installed
    triggers: tuple[str, ...] = ()
    placeholders: tuple[str, ...] = ()  # those for folders that its text has, such as CLAUDE_SKILL_DIR

    @property
    def file(self) -> str:
        return self.path or ""

    @property
    def location(self) -> str:
        return self.path or self.server or self.name

    @property
    def is_skill_md(self) -> bool:
        return is_skill_md(self.file)

    @property
    def folder(self) -> str | None:
        return os.path.dirname(self.path) if self.path else None

    @property
    def in_repository(self) -> bool:
        """Whether it lies in one of the project's roots, though git may ignore it. Enabled plugins lie elsewhere."""
        return self.scope == "project" and (self.plugin is None or self.is_in_root)

    def as_json(self) -> dict[str, object]:
        record = {key: getattr(self, key) for key in _JSON_KEYS.split()}
        return record | {"mcp_requirements": {"required": self.required_mcp, "recommended": self.recommended_mcp}}


def described(skill: Skill) -> str:
    """A skill's name and description, on one line whose start is text to Markdown."""
    name = markdown_name(skill.name)
    description = one_line(skill.description)
    if len(description) > MAX_DESCRIPTION:
        description = f"{description[:MAX_DESCRIPTION]}… [cut]"
    return f"{name}: {description}" if description else name


class Problem(NamedTuple):
    path: str
    kind: ProblemKind
    message: str
    fix: str = ""


class Root(NamedTuple):
    path: str
    scope: Scope
    max_depth: int = 3
    exclude: tuple[str, ...] = ()
    plugin: str | None = None
    checkout: str | None = None  # the project that it lies in, whose files and links may come from anyone
    only: Literal["all", "committed", "ignored"] = "all"  # of the checkout's files


class Subagent(NamedTuple):
    name: str
    description: str
    path: str


class Catalog(NamedTuple):
    """What a scan found. Skills are in order of precedence, and their names are unique."""

    skills: tuple[Skill, ...]
    problems: tuple[Problem, ...] = ()
    roots: tuple[Root, ...] = ()
    agents: tuple[Subagent, ...] = ()
    fingerprint: str = ""  # changes whenever the skills or the agents do
    copies: tuple[Skill, ...] = ()  # those that lost their name to another

    @property
    def skipped(self) -> int:
        return sum(problem.kind == "skipped" for problem in self.problems)
