"""The table of coding agents: where each keeps skills and subagents."""

import os
import sys
from typing import NamedTuple

from .. import places


class UserFolder(NamedTuple):
    """`below`, under the folder that `variable` names, else under `default` in home."""

    default: str
    variable: str = ""
    below: str = ""

    def path(self) -> str:
        return os.path.normpath(os.path.join(places.from_variable(self.variable, self.default), self.below))


def _in_config(folder: str) -> UserFolder:
    return UserFolder(".config", "XDG_CONFIG_HOME", below=folder)


class SubagentFiles(NamedTuple):
    """Where an agent keeps a project's subagents: `folder/<name><suffix>`."""

    folder: str
    suffix: str = ".md"


class Profile(NamedTuple):
    key: str
    title: str
    project_folder: str | None  # skills are in `skills` under this folder, and under the user folder
    user_folder: UserFolder
    subagent_files: SubagentFiles | None = None

    def project_skills(self, project: str) -> str:
        assert self.project_folder
        return os.path.join(project, self.project_folder, "skills")

    def user_skills(self) -> str:
        return os.path.join(self.user_folder.path(), "skills")


_TABLE = (  # in order of precedence
    Profile("forge", "forge", ".forge", UserFolder(".forge")),
    Profile(
        "claude",
        "Claude Code",
        ".claude",
        UserFolder(".claude", "CLAUDE_CONFIG_DIR"),
        subagent_files=SubagentFiles(".claude/agents"),
    ),
    Profile("agents", "the shared .agents folder", ".agents", UserFolder(".agents")),
    Profile(
        "codex",
        "Codex",
        ".codex",
        UserFolder(".codex", "CODEX_HOME"),
        subagent_files=SubagentFiles(".codex/agents", ".toml"),
    ),
    Profile(
        "gemini",
        "Gemini CLI",
        ".gemini",
        UserFolder("", "GEMINI_CLI_HOME", below=".gemini"),
        subagent_files=SubagentFiles(".gemini/agents"),
    ),
    Profile(
        "opencode",
        "OpenCode",
        ".opencode",
        _in_config("opencode"),
        subagent_files=SubagentFiles(".opencode/agents"),
    ),
    Profile(
        "copilot",
        "Copilot",
        ".github",
        UserFolder(".copilot", "COPILOT_HOME"),
        subagent_files=SubagentFiles(".github/agents", ".agent.md"),
    ),
    Profile("cursor", "Cursor", ".cursor", UserFolder(".cursor"), subagent_files=SubagentFiles(".cursor/agents")),
    Profile("pi", "Pi", ".pi", UserFolder(".pi/agent")),
    Profile("goose", "Goose", ".goose", _in_config("goose")),
    Profile("xdg-agents", "the shared agents folder", None, _in_config("agents")),
    Profile("amp", "Amp", None, _in_config("amp")),
    Profile("windsurf", "Windsurf", ".windsurf", UserFolder(".codeium/windsurf")),
    Profile("kiro", "Kiro", ".kiro", UserFolder(".kiro")),
    Profile("qwen", "Qwen Code", ".qwen", UserFolder(".qwen")),
    Profile("roo", "Roo Code", ".roo", UserFolder(".roo")),
)
PROFILES = {agent.key: agent for agent in _TABLE}
WIRED = ("claude", "codex", "gemini", "opencode", "copilot", "cursor")  # each has a module of that name
COMMAND_SKILLS = ("forge-build", "forge-discover", "forge-tune")  # forge's own, where an agent takes them as skills
# The built-in types of subagent that only look things up, in any agent.
LOOK_UP_SUBAGENTS = ("Explore", "claude-code-guide", "explorer", "codebase_investigator", "cli_help", "explore")
CLAUDE = PROFILES["claude"]  # every new skill and subagent is written for it
SHARED = PROFILES["agents"]  # a new skill is copied to its folder, where a project has one
# The YAML file within a skill, and the flag in it, by which Codex learns whether a model may choose the skill unasked.
POLICY_FOLDER, POLICY_FILE = "agents", "openai.yaml"
POLICY_TABLE, POLICY_KEY = "policy", "allow_implicit_invocation"
PLUGIN_FOLDER = ".claude-plugin"  # where Claude Code keeps a manifest, and where other agents look too
# Roots that are not an agent's usual one. A new one goes last, so that an upgrade takes no name from another skill.
_MORE_IN_PROJECT = (".agent/skills", ".opencode/skill", ".cline/skills", ".clinerules/skills")
_MORE_IN_HOME = (".opencode/skills", ".opencode/skill", ".cline/skills")


# Where an administrator keeps settings and skills for every user.
if sys.platform == "win32":
    _DATA = os.environ.get("PROGRAMDATA", r"C:\ProgramData")
    MANAGED_FOLDERS = {
        "claude": os.environ.get("PROGRAMFILES", r"C:\Program Files") + r"\ClaudeCode",
        "codex": rf"{_DATA}\OpenAI\Codex",
        "gemini": rf"{_DATA}\gemini-cli",
        "opencode": rf"{_DATA}\opencode",
    }
else:
    _IS_MAC, _SUPPORT = sys.platform == "darwin", "/Library/Application Support"
    MANAGED_FOLDERS = {
        "claude": f"{_SUPPORT}/ClaudeCode" if _IS_MAC else "/etc/claude-code",
        "codex": "/etc/codex",
        "gemini": f"{_SUPPORT}/GeminiCli" if _IS_MAC else "/etc/gemini-cli",
        "opencode": f"{_SUPPORT}/opencode" if _IS_MAC else "/etc/opencode",
    }


def user_skill_folders() -> list[str]:
    """The global roots that are known without reading any settings."""
    home = places.home()
    folders = [agent.user_skills() for agent in _TABLE]
    folders.append(os.path.join(home, ".agent", "skills"))
    folders.append(os.path.join(PROFILES["opencode"].user_folder.path(), "skill"))
    folders += [os.path.join(home, *root.split("/")) for root in _MORE_IN_HOME]
    if custom := absolute_path(os.environ.get("OPENCODE_CONFIG_DIR", "")):
        folders += [os.path.join(custom, "skills"), os.path.join(custom, "skill")]
    folders += filter(None, map(absolute_path, os.environ.get("COPILOT_SKILLS_DIRS", "").split(",")))
    folders.append(os.path.join(MANAGED_FOLDERS["claude"], ".claude", "skills"))
    folders.append(os.path.join(MANAGED_FOLDERS["codex"], "skills"))
    return folders


def project_skill_folders(project: str) -> list[str]:
    folders = [agent.project_skills(project) for agent in _TABLE if agent.project_folder]
    folders.insert(folders.index(SHARED.project_skills(project)) + 1, os.path.join(project, "skills"))
    return folders + [os.path.join(project, *root.split("/")) for root in _MORE_IN_PROJECT]


def folder_in_root(path: str, root: str) -> str:
    return os.path.join(root, path[len(root) + 1 :].partition(os.sep)[0])


def full_path(folder: str, path: str) -> str:
    return os.path.normpath(os.path.join(folder, os.path.expanduser(path)))


def absolute_path(value: str) -> str:
    """The path, if it is absolute or starts with `~`. Else ""."""
    path = os.path.expanduser(value.strip())
    return os.path.normpath(path) if os.path.isabs(path) else ""
