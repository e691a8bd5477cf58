"""The hooks that are given a task: a subagent's, or the user's own prompt."""

import re

from forge_skills.agents.base import MAX_CONTEXT, Json, all_agents
from forge_skills.agents.settings import text
from forge_skills.errors import ForgeError
from forge_skills.hooks import history
from forge_skills.hooks.call import HookCall
from forge_skills.hooks.offers import LEAD, READ_ONLY, RECEIVER, UNMARKED, Offers, receiver_of_task
from forge_skills.routing.delegation import Request
from forge_skills.routing.handoff import hand_off
from forge_skills.routing.results import Delegation
from forge_skills.routing.rules import is_read_only_subagent
from forge_skills.settings import Workspace
from forge_skills.text import clean

_HOW_TO_ASK = (
    "Unless your task already lists the paths of skills, first run `{command}`, with your task in place of TASK, and "
    "its `Skills:` line if it has one (`forge delegate` is the same command). Read every file that it lists to load "
    "before you start work, and one that it says may apply only if its description fits your task. If it prints "
    "nothing, no skill applies."
)


def answer_delegation(call: HookCall) -> Json | None:
    agent, payload = call.agent, call.payload
    protocol = agent.wiring.protocol
    actor, given = agent.actor(payload), agent.tool_input(payload)
    if given is None and protocol.tool_name not in payload and protocol.tells_subagents:
        return _answer_subagent(call)
    if not protocol.rewrite or not call.is_for_a_subagent():
        return None
    if not isinstance(given, dict) or not isinstance(task := given.get("prompt"), str):
        raise ForgeError(f"The input has no text at {protocol.tool_input}.prompt.")
    workspace = call.workspace()
    if call.is_duplicate(workspace.project):
        return None
    subagent = text(given.get(protocol.subagent_type)) or protocol.default_subagent
    origin = history.Origin(agent.host.key, call.event, subagent, text(given.get("description")), actor.session)
    addition = _hand_over(call, workspace, task, origin).block_with_suggestions
    return call.reply(protocol.rewrite, given | {"prompt": f"{task}\n\n{addition}"}) if addition else None


def _answer_subagent(call: HookCall) -> Json | None:
    """The event fires as a subagent starts, and the answer goes beside its task. Only some such events have that."""
    actor, task = call.agent.actor(call.payload), call.payload.get("prompt")
    if not isinstance(task, str):
        command = call.delegate_command(call.workspace(), actor.subagent_type)
        return call.context(_HOW_TO_ASK.format(command=command))
    if not actor.subagent:  # the user's own prompt
        return None
    origin = history.Origin(call.agent.host.key, call.event, actor.subagent_type, session=actor.session)
    is_logged = call.has_hook(call.event, None)  # the user's own hook has seen this task first
    addition = _hand_over(call, call.workspace(), task, origin, is_logged=is_logged).block_with_suggestions
    return call.context(addition) if addition else None


def _hand_over(
    call: HookCall, workspace: Workspace, task: str, origin: history.Origin, *, is_logged: bool = False
) -> Delegation:
    """Choose a subagent's skills, and remember them for when it opens a file."""
    settings = workspace.settings
    receiver = receiver_of_task(call.agent, call.payload)
    offers = Offers(origin.agent, origin.session, receiver, workspace.project)
    if receiver == UNMARKED:
        offers.forget()
        if call.agent.reports_returns and is_read_only_subagent(settings, origin.subagent):
            offers.mark(RECEIVER, READ_ONLY)
    result = hand_off(
        workspace,
        Request(clean(task), host=call.agent.host, subagent=origin.subagent or None, explains=False),
        suggest=settings.suggest,
        origin=None if is_logged else origin._replace(receiver=receiver),
        judge_seconds=call.ask_for_time(settings.judge.timeout) if settings.judge.hooks else None,
        deadline=call.deadline,
    )
    call.warnings += result.warnings
    offers.note(result)
    return result


def answer_prompt(call: HookCall) -> Json | None:
    agent, message = call.agent, call.payload.get("prompt")
    if "prompt" not in agent.wiring.hooks:
        return None
    if not isinstance(message, str):
        raise ForgeError("The input has no text at prompt.")
    actor, prompt = agent.actor(call.payload), typed_by_user(message)
    if actor.subagent or not prompt:  # a subagent's task shares its parent's session
        return None
    command, task = _split_command(prompt)
    workspace = call.workspace()
    request = Request(clean(task), command=command, host=agent.host, is_for_lead=True, explains=False)
    result = hand_off(workspace, request, suggest=workspace.settings.suggest, deadline=call.deadline)
    call.warnings += result.warnings
    result = Offers(agent.host.key, actor.session, LEAD, workspace.project).make(result, MAX_CONTEXT)
    if not (addition := result.block_with_suggestions):
        return None
    receiver = LEAD if agent.marks_subagents else UNMARKED
    Offers(agent.host.key, actor.session, receiver, workspace.project).note(result)
    history.record(workspace, result, history.Origin(agent.host.key, call.event, "", "", actor.session, receiver))
    return call.context(addition)


def typed_by_user(message: str) -> str:
    """A prompt hook also gets what an agent sends itself, and no field marks that. This is the rest, if any.

    Some agents run another's hooks, so the messages of all count.
    """
    agents = all_agents()
    preambles = [tag for agent in agents for tag in agent.preambles]
    message = message.strip()
    while tag := next((tag for tag in preambles if message.startswith(f"<{tag}>")), None):
        message = message.partition(f"</{tag}>")[2].lstrip()
    if any(message.startswith(agent.own_messages) or message in agent.nudges for agent in agents):
        return ""
    return message


def _split_command(prompt: str) -> tuple[str | None, str]:
    """A leading slash command, if there is one, and the rest."""
    slash = re.match(r"(/\w[\w.:-]*)(?:\s+|$)", prompt) if prompt.startswith("/") else None
    return (slash[1], prompt[slash.end() :]) if slash else (None, prompt)
