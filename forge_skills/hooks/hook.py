"""Answering an agent's hook. No answer skips a question that the user would have been asked."""

import json
import os
from typing import TYPE_CHECKING, Any

from forge_skills.core.errors import ForgeError, WriteRefused
from forge_skills.core.files import read_bytes
from forge_skills.core.settings import Workspace, open_workspace
from forge_skills.hooks import history
from forge_skills.hosts.base import MAX_CONTEXT, Wiring, agent_for
from forge_skills.hosts.settings import text, texts
from forge_skills.hosts.table import Host

if TYPE_CHECKING:
    from forge_skills.routing.results import Delegation

Json = dict[str, Any]

_HOW_TO_DELEGATE = (
    "Before you hand work to a subagent, run `{command}`, with its task in place of TASK and, if it has a type, "
    "--subagent TYPE. Put all that it prints in the subagent's prompt, unchanged: the skills to load, and those that "
    "may apply. Pass paths, never summaries. If it prints nothing, no skill applies."
)
_HOW_TO_ASK = (
    "Unless your task already lists skills, first run `{command}`, with your task in place of TASK "
    "(`forge delegate` is the same command). Read every file that it lists to load before you start work, and one "
    "that it says may apply only if its description fits your task. If it prints nothing, no skill applies."
)
_UNFINISHED = (
    "The skills have not all been read, so .forge/skill-registry.md may be missing or out of date. "
    "`forge-skills skill-registry refresh` finishes it."
)


class HookCall:
    """One event from an agent. The event's method returns the JSON to print, or None for the `fallback`."""

    def __init__(self, host: Host, event: str, *, deadline: float, folder: str | None = None) -> None:
        self.event = event
        self.warnings: list[str] = []
        self._deadline, self._folder = deadline, folder
        self._payload: Json = {}
        self._installed_for = host
        self._host = _caller(host, self._payload)
        self._unfinished: Json | None = None  # what start says if it gets no further

    def receive(self, payload: Json) -> None:
        self._payload = payload
        self._host = _caller(self._installed_for, payload)

    def fallback(self) -> Json | None:
        """The reply when there is nothing to add, or the work fails or runs out of time. None prints nothing."""
        go_ahead = self._wiring.protocol.go_ahead
        if self._unfinished or go_ahead is None:
            return self._unfinished
        if self.event == "delegate" and not self._is_for_a_subagent():
            return {}  # a loose matcher lets other tools through, and those are not forge's to allow
        return go_ahead[self.event]

    def start(self) -> Json | None:
        from forge_skills.registry.refresh import refresh

        if self._payload.get("source") in ("clear", "compact"):
            from forge_skills.hooks.offers import Offers

            Offers(self._host.key, text(self._payload.get("session_id"))).forget()
        workspace = self._workspace()
        if not workspace.marked or self._is_duplicate(workspace):
            return None
        how = _HOW_TO_DELEGATE.format(command=self._command(workspace))
        self._unfinished = self._context(f"{_UNFINISHED}\n{how}")
        try:
            result = refresh(workspace, unasked=True, deadline=self._deadline)
        except WriteRefused as error:  # delegate reads the live catalog, so it still works
            self.warnings.append(str(error))
            return self._context(how)
        where = f"{result.path}, and the user's own in {result.local_path}" if result.local_path else result.path
        index = f"The skills for this project are indexed in {where}. The index never stands in for a skill."
        notes = [f"Tell the user: {note}" for note in result.notes]
        return self._context("\n".join([index, how, *notes])[:MAX_CONTEXT])

    def delegate(self) -> Json | None:
        protocol = self._wiring.protocol
        tool, given = self._payload.get(protocol.tool_name), self._payload.get(protocol.tool_input)
        if tool is None and given is None and (not protocol.rewrite or self._payload.keys() & protocol.subagent_keys):
            subagent = text(self._payload.get(protocol.started_type))
            return self._context(_HOW_TO_ASK.format(command=self._command(self._workspace(), subagent)))
        if not protocol.rewrite or not self._is_for_a_subagent():
            return None
        if isinstance(given, str):  # Copilot may send the arguments as JSON inside the JSON
            given = json.loads(given)
        if not isinstance(given, dict) or not isinstance(task := given.get("prompt"), str):
            raise ForgeError(f"The input has no text at {protocol.tool_input}.prompt.")
        if _lists_skills(task):
            return None
        workspace = self._workspace()
        if self._is_duplicate(workspace):
            return None
        subagent = text(given.get(protocol.subagent_type)) or protocol.default_subagent
        origin = history.Origin(self._host.key, self.event, subagent, label=text(given.get("description")))
        result = self._select(workspace, task, subagent=subagent, origin=origin)
        if not (addition := result.block_with_suggestions):
            return None
        return self._reply(protocol.rewrite, given | {"prompt": f"{task}\n\n{addition}"})

    def prompt(self) -> Json | None:
        from forge_skills.hooks.offers import Offers
        from forge_skills.hosts.messages import split_command, typed_by_user

        if "prompt" not in self._wiring.hooks:
            return None
        message = self._payload.get("prompt")
        if not isinstance(message, str):
            raise ForgeError("The input has no text at prompt.")
        if self._payload.get("agent_id"):  # this is a subagent's task, which shares its parent's session
            return None
        prompt = typed_by_user(message)
        if not prompt or _lists_skills(prompt):
            return None
        command, task = split_command(prompt)
        workspace = self._workspace()
        offers = Offers(self._host.key, text(self._payload.get("session_id")))
        result = offers.make(self._select(workspace, task, command=command), MAX_CONTEXT)
        if not (addition := result.block_with_suggestions):
            return None
        history.record(workspace, result, history.Origin(self._host.key, self.event))
        return self._context(addition)

    @property
    def _wiring(self) -> Wiring:
        return agent_for(self._host.key).wiring

    def _is_for_a_subagent(self) -> bool:
        """An input that names no tool is taken at the word of the hook's matcher."""
        protocol = self._wiring.protocol
        tool = self._payload.get(protocol.tool_name)
        return tool is None or str(tool).lower() in protocol.tools

    def _is_duplicate(self, workspace: Workspace) -> bool:
        """Whether this is another agent's hook, and the caller has one of its own that will answer too."""
        if self._host is self._installed_for:
            return False
        folders = [self._host.user_folder.path()]
        if workspace.project and self._host.project_folder:
            folders.append(os.path.join(workspace.project, self._host.project_folder))
        command = f"hook {self._host.key} {self.event}".encode()
        return any(command in _content(os.path.join(folder, self._wiring.hook_file)) for folder in folders)

    def _command(self, workspace: Workspace, subagent: str = "") -> str:
        command = f"forge-skills delegate --agent {self._host.key}"
        if workspace.settings.suggest:
            command += " --suggest"
        # A repository names its subagents, and an agent runs this in a shell.
        if subagent[:1].isalnum() and all(letter.isalnum() or letter in "-_.:" for letter in subagent):
            command += f" --subagent {subagent}"
        return f'{command} "TASK"'

    def _workspace(self) -> Workspace:
        workspace = open_workspace(self._folder or _named_folder(self._payload))
        self.warnings += workspace.settings.warnings
        return workspace

    def _select(
        self,
        workspace: Workspace,
        task: str,
        *,
        command: str | None = None,
        subagent: str = "",
        origin: history.Origin | None = None,
    ) -> "Delegation":
        from forge_skills.core.text import clean
        from forge_skills.hooks.handoff import hand_off
        from forge_skills.routing.delegation import Request

        request = Request(clean(task), command=command, host=self._host, subagent=subagent or None)
        result = hand_off(
            workspace, request, suggest=workspace.settings.suggest, origin=origin, deadline=self._deadline
        )
        self.warnings += result.warnings
        return result

    def _context(self, context: str) -> Json:
        return self._reply(self._wiring.protocol.context, context)

    def _reply(self, key: str, value: object) -> Json:
        protocol = self._wiring.protocol
        if protocol.envelope:
            return {protocol.envelope: {"hookEventName": self._wiring.hooks[self.event].event, key: value}}
        required = protocol.go_ahead[self.event] if protocol.go_ahead else {}
        return required | {key: value}


def _caller(host: Host, payload: Json) -> Host:
    """The agent that is calling, which may be running a hook that was installed for another."""
    return agent_for(host.key).caller(payload).host


def _named_folder(payload: Json) -> str:
    if cwd := text(payload.get("cwd")):
        return _from_url_path(cwd)
    roots = map(_from_url_path, texts(payload.get("workspace_roots")))
    return next(filter(os.path.isdir, roots), ".")


def _from_url_path(folder: str) -> str:
    """Cursor spells a folder on Windows as /c:/work."""
    has_drive = folder[:1] == "/" and folder[1:2].isalpha() and folder[2:3] == ":"
    return folder[1:] if has_drive and not os.path.isdir(folder) else folder


def _lists_skills(prompt: str) -> bool:
    """Whether forge's text is already there. A heading that is only quoted within a sentence does not count."""
    from forge_skills.routing.results import BLOCK_HEADING, SUGGESTIONS_HEADING

    headings = BLOCK_HEADING, SUGGESTIONS_HEADING
    if not any(heading in prompt for heading in headings):
        return False
    lines = map(str.strip, prompt.replace("\\n", "\n").splitlines())  # an agent may escape what it pastes
    return any(line.startswith(headings) or line.endswith(headings) for line in lines)


def _content(path: str) -> bytes:
    try:
        return read_bytes(path)
    except OSError:
        return b""
