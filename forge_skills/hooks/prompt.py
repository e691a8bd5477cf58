"""The prompt hook: skills for what the user types, and a record of those that the user starts by name."""

import re

from forge_skills.agents.base import MAX_CONTEXT, Json, all_agents
from forge_skills.errors import ForgeError
from forge_skills.hooks import history
from forge_skills.hooks.call import HookCall
from forge_skills.hooks.reads import note_reads, skill_named
from forge_skills.routing.delegate import Request, hand_off
from forge_skills.skills.copies import for_agent
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan
from forge_skills.text import clean


def answer_prompt(call: HookCall) -> Json | None:
    agent, message = call.agent, call.payload.get("prompt")
    if not isinstance(message, str):
        raise ForgeError("The input has no text at prompt.")
    task = typed_by_user(message)
    if call.actor.subagent or not task:  # a subagent's task shares its parent's session
        return None
    command = None
    if slash := re.match(r"/\w[\w.:-]*(?:\s+|$)", task):
        command, task = slash[0].strip(), task[slash.end() :]
    workspace = call.workspace
    catalog = for_agent(scan(workspace), agent.key)
    request = Request(clean(task), command=command, agent=agent.profile, is_for_lead=True)
    result = hand_off(workspace, request, catalog=catalog, suggest=workspace.settings.suggest)
    call.warnings += result.warnings

    typed = [command[1:]] if command else []
    if agent.wiring.command_spelling.startswith("$"):
        typed = re.findall(r"(?<!\S)\$([\w:-]*\w)", task)
    names = Names(catalog)
    note_reads(call, [skill_named(call, name, names) for name in set(typed)])
    result = call.notices().claim(result, call.project, lambda block: agent.context_size(block) <= MAX_CONTEXT)
    history.record(workspace, result, call.origin)
    return call.context(result.block_with_suggestions)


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
