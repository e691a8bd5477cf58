"""The hooks that choose skills for a task: a subagent's, or the user's own prompt."""

import re

from ..agents.base import MAX_CONTEXT, Json, all_agents
from ..agents.settings import text
from ..checksums import digest_of
from ..errors import ForgeError
from ..routing.delegate import Request, delegate, for_rules, users_judge
from ..routing.rules import is_read_only_subagent
from ..skills.copies import for_agent
from ..skills.model import Catalog
from ..skills.names import Names
from ..skills.scan import scan
from ..text import clean
from . import history
from .call import HookCall
from .notices import READ_ONLY, RECEIVER, SEEN, SESSION, TIED, UNMARKED
from .reads import note_reads, skill_named

_RESERVED_SECONDS = 6.0  # of an agent's limit, which a judge may not use: the time to answer by words, and to start
_MAX_BY_RULES = 15  # the rest come at a change
_ASK_FOR_THE_TASK = (
    "Unless your task already lists the paths of skills, first run `{command}`, with your task in place of TASK, and "
    "its `Skills:` line if it has one. Read every file that it lists to load "
    "before you start work, and one that it says may apply only if its description fits your task. If it prints "
    "nothing, no skill applies."
)
_ASK_FOR_THE_LINE = (
    "Only if your task has a `Skills:` line that names skills, and lacks their paths: run `{command}`, with that line "
    "in place of TASK, and read every file that it lists to load."
)


def answer_delegation(call: HookCall) -> Json | None:
    protocol, given = call.agent.wiring.protocol, call.agent.tool_input(call.payload)
    if given is None and protocol.tool_name not in call.payload and protocol.tells_subagents:
        return _answer_in_subagent(call)
    if not protocol.rewrite or not call.is_delegation():
        return None
    if not isinstance(given, dict) or not isinstance(task := given.get("prompt"), str):
        raise ForgeError(f"The input has no text at {protocol.tool_input}.prompt.")
    subagent = text(given.get(protocol.subagent_type)) or protocol.default_subagent
    addition = _hand_over(call, task, subagent, text(given.get("description")))
    if "subagent" in call.agent.wiring.hooks:  # which fires next, and must not give the same again
        call.notices(SESSION).mark(digest_of(("called", subagent.casefold())), digest_of(call.payload))
    return call.reply(protocol.rewrite, given | {"prompt": f"{task}\n\n{addition}"}) if addition else None


def answer_subagent(call: HookCall) -> Json | None:
    """Any subagent is starting, and nothing says which call it is for. So each call accounts for one of its type."""
    notices, subagent = call.notices(SESSION), call.actor.subagent_type
    if not notices.mark(digest_of(call.actor.subagent), SEEN):
        return None
    calls = notices.kinds(digest_of(("called", subagent.casefold())))
    if any(notices.mark(one, SEEN) for one in calls) or call.origin.receiver.startswith(TIED):
        return None
    return _without_task(call, _ASK_FOR_THE_LINE)


def _answer_in_subagent(call: HookCall) -> Json | None:
    """The delegation hook itself fires as the subagent starts, and the answer goes beside its task."""
    task = call.payload.get("prompt")
    if not isinstance(task, str):
        return None if call.is_repeat else _without_task(call, _ASK_FOR_THE_TASK)
    if not call.actor.subagent:  # the user's own prompt
        return None
    is_logged = call.installs("delegate") > 1  # the user's own hook has seen this task first
    return call.context(_hand_over(call, task, call.actor.subagent_type, is_logged=is_logged))


def _without_task(call: HookCall, ask: str) -> Json | None:
    ask = ask.format(command=call.delegate_command(call.actor.subagent_type))
    return call.context(f"{ask}\n\n{block_by_rules(call, scan(call.workspace))}".rstrip())


def block_by_rules(call: HookCall, catalog: Catalog) -> str:
    """What `always` and `subagents` rules give an agent whose task is not known."""
    request = Request("", agent=call.agent.profile, subagent=call.actor.subagent_type or None)
    result = for_rules(call.workspace, catalog, request)
    result = result._replace(selected=result.selected[:_MAX_BY_RULES])
    call.notices().note(result, call.project)
    if result.selected:
        history.record(call.workspace, result, call.origin)
    return result.block_with_suggestions


def _hand_over(call: HookCall, task: str, subagent: str, label: str = "", *, is_logged: bool = False) -> str:
    agent, settings = call.agent, call.workspace.settings
    delegation = agent.delegation_id(call.payload)
    receiver = TIED + digest_of(delegation) if delegation else ""
    if not agent.marks_subagents:
        receiver = UNMARKED
        call.notices().forget()
        if is_read_only_subagent(settings, subagent):
            call.notices().mark(RECEIVER, READ_ONLY)
    judge = None
    if settings.judge.hooks:
        judge_seconds = min(settings.judge.timeout, agent.wiring.hook_seconds - _RESERVED_SECONDS)
        call.postpone(judge_seconds)
        judge = users_judge(call.workspace, judge_seconds)
    request = Request(clean(task), agent=agent.profile, subagent=subagent or None, suggest=settings.suggest)
    result = delegate(call.workspace, scan(call.workspace), request, judge=judge)
    call.warnings += result.warnings
    call.notices(receiver).note(result, call.project)
    if not is_logged:
        history.record(call.workspace, result, call.origin._replace(subagent=subagent, label=label, receiver=receiver))
    return result.block_with_suggestions


def answer_prompt(call: HookCall) -> Json | None:
    agent = call.agent
    task = typed_by_user(text(call.payload.get("prompt")))
    if call.actor.subagent or not task:  # a subagent's task shares its parent's session
        return None
    command = None
    if slash := re.match(r"/\w[\w.:-]*(?:\s+|$)", task):
        command, task = slash[0].strip(), task[slash.end() :]
    workspace = call.workspace
    catalog = for_agent(scan(workspace), agent.key)
    request = Request(
        clean(task), command=command, agent=agent.profile, suggest=workspace.settings.suggest, is_for_lead=True
    )
    result = delegate(workspace, catalog, request)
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
