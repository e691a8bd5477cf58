"""Putting one question to the user's own model, for the judge and for `tune`. It gets the question and nothing else."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .. import places
from ..agents.settings import load, table
from ..errors import ForgeError
from ..programs import find_program, run_program, trusted_path
from ..settings import Workspace
from ..text import clean, decode, one_line

_AGENTS = ("claude", "codex")  # those that answer in seconds and keep no session, in order of preference
_INSTRUCTIONS = "You help to choose skills for a coding agent. Answer in the form that the question asks for."
# Claude Code would attach the file behind each @PATH, and retry a failing service until the time is up.
_VARIABLES = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1", "CLAUDE_CODE_MAX_RETRIES": "1"}
_CODEX_FEATURES = "hooks plugins apps memories shell_tool view_image goals sleep_tool image_generation"
_CODEX_SETTINGS = (
    "project_doc_max_bytes=0",
    'developer_instructions=""',
    "skills.include_instructions=false",
    'web_search="disabled"',
    "agents.enabled=false",
    "notify=[]",
    "analytics.enabled=false",  # offline, it would linger for five seconds
)
_ACTIVE_SIGN = r"(?<![\w/])@|\$(?=[\w-])|<(?=[\s/]*+(?:skills|task|files|layout|decided)\b)"
_FULL_WIDTH = {"@": "\uff20", "$": "\uff04", "<": "\uff1c"}
_TERMINAL_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"  # as a spinner leaves
_MAX_CAUSE = 200


def inert(text: str) -> str:
    """Others' text, for a question. It can close none of the question's tags, and attach no @PATH or $NAME."""
    return re.sub(_ACTIVE_SIGN, lambda sign: _FULL_WIDTH[sign[0]], text, flags=re.IGNORECASE)


def plain_answer(answer: str) -> str:
    for sign, full_width in _FULL_WIDTH.items():
        answer = answer.replace(full_width, sign)
    return clean(re.sub(_TERMINAL_CODE, "", answer))


def model_program(workspace: Workspace) -> str:
    settings = workspace.settings.judge
    chosen = settings.command[0] if settings.command else settings.use
    names = [os.path.expanduser(chosen)] if chosen else _AGENTS
    for name in names:
        if os.path.isabs(name):
            return name
        if program := find_program(name, trusted_path(workspace.start)):
            return program
    missing = " or ".join(names)
    raise ForgeError(f"PATH has no {missing} outside the project. Set [judge] command in {places.user_settings_path()}")


def ask_model(workspace: Workspace, question: str, seconds: float, *, is_cheap: bool) -> str:
    """Ask in an empty folder, where no project's settings, hooks or instructions are found. Raises ForgeError."""
    program, command = model_program(workspace), workspace.settings.judge.command
    name = Path(program).stem
    # A script finds its interpreter on PATH, which must not be the project's either.
    variables = _VARIABLES | {"PATH": os.pathsep.join(trusted_path(workspace.start))}
    try:
        with TemporaryDirectory(prefix="forge-judge-", ignore_cleanup_errors=True) as top, _all_memory():
            folder, instructions = Path(top, "empty"), Path(top, "instructions.md")
            folder.mkdir()
            instructions.write_text(_INSTRUCTIONS, "utf-8")
            if command:
                arguments = list(command[1:])
            elif name == "claude":
                arguments = _claude_arguments(str(instructions), is_cheap)
            else:
                arguments = _codex_arguments(str(instructions), is_cheap)
            environment = os.environ | variables | {"PWD": str(folder)}
            done = run_program([program, *arguments], str(folder), environment, feed=question.encode(), timeout=seconds)
    except OSError as error:
        raise ForgeError(f"{name} could not be started: {error}") from error
    if done.returncode:
        said = clean(decode(done.stderr.strip() or done.stdout.strip()))  # programs give the cause last, some on stdout
        cause = one_line(said.rpartition("\n")[2])[:_MAX_CAUSE].rstrip(".")
        raise ForgeError(f"{name} exited with {done.returncode}: {cause or 'it gave no reason'}")
    return decode(done.stdout)


def _claude_arguments(instructions: str, is_cheap: bool) -> list[str]:
    # --bare would lose the login, and --safe-mode alone still applies a project's `env`.
    arguments = ["-p", "--safe-mode", "--setting-sources", "user", "--strict-mcp-config", "--no-session-persistence"]
    arguments += ["--tools", "", "--system-prompt-file", instructions]
    return [*arguments, "--model", "haiku"] if is_cheap else arguments


def _codex_arguments(instructions: str, is_cheap: bool) -> list[str]:
    """--ignore-user-config would also drop the user's provider and keyring, so the rest is switched off by name."""
    own = load(os.path.join(places.from_variable("CODEX_HOME", ".codex"), "config.toml"))
    servers = ", ".join(f"{json.dumps(name)}={{enabled=false}}" for name in table(own, "mcp_servers"))
    settings = [*_CODEX_SETTINGS, f"mcp_servers={{{servers}}}"]
    settings.append(f"model_instructions_file={json.dumps(instructions, ensure_ascii=False)}")
    if is_cheap and own.get("model_provider", "openai") == "openai":  # another provider has other models
        settings += ['model="gpt-6-luna"', 'model_reasoning_effort="low"']
    arguments = ["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only"]
    for feature in _CODEX_FEATURES.split():
        arguments += ["--disable", feature]
    for setting in settings:
        arguments += ["-c", setting]
    return arguments


@contextmanager
def _all_memory() -> Iterator[None]:
    """A child inherits the watchdog's limit on memory, under which an agent's program cannot start."""
    if sys.platform == "win32":
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    resource.setrlimit(resource.RLIMIT_DATA, (hard, hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
