"""The start hook: it refreshes the registry, and tells the lead how to choose its subagents' skills."""

from collections.abc import Sequence

from forge_skills.agents.base import MAX_CONTEXT, Json
from forge_skills.errors import WriteRefused
from forge_skills.hooks.call import HookCall
from forge_skills.registry.refresh import Refreshed, refresh
from forge_skills.settings import Workspace
from forge_skills.skills.model import Catalog, Skill, described
from forge_skills.skills.scan import scan

_ASK_FOR_THE_LINE = (
    "When you hand work to a subagent, end its prompt with a line `Skills: NAME, NAME`, naming the skills that it "
    "should read first, or `Skills: none`. Often none fits. forge adds their exact paths, and those that the "
    "project's rules call for, so there is no command to run. Never summarise a skill for a subagent."
)
_ASK_FOR_THE_BLOCK = (
    "Before you hand work to a subagent, choose the skills that it should read first. Then run `{command}`, with "
    "--subagent TYPE if it has a type. In place of TASK put its task, and then a line `Skills: NAME, NAME` or "
    "`Skills: none`. Put all that it prints in the subagent's prompt, unchanged. Pass paths, never summaries."
)
_UNFINISHED = (
    "The skills have not all been read, so .forge/skill-registry.md may be missing or out of date. "
    "It is finished when a session next starts."
)
_MORE_SKILLS = "Choose from the skills in your own list, and from these:"
_READ_THE_INDEX = "Your own list does not describe every skill, so read the index before you first choose."
_NO_RULES = (
    "This project has skills but no rules for them. If the user asks about skills, or a subagent missed one, tell "
    "them that {command}, which `forge init` installs, writes the rules. Do not bring it up otherwise."
)


def answer(call: HookCall) -> Json | None:
    if call.payload.get("source") in ("clear", "compact"):
        _forget(call)
    workspace = call.workspace()
    if not workspace.marked or call.is_duplicate(workspace.project):
        return None
    how = _how_to_delegate(call, workspace)
    call.unfinished = call.context(f"{_UNFINISHED}\n{how}")
    try:
        result = refresh(workspace, unasked=True, deadline=call.deadline)
    except WriteRefused as error:  # the hooks read the live catalog, so they still work
        call.warnings.append(str(error))
        result = None
    catalog = result.catalog if result and workspace.start == workspace.project else None
    catalog = catalog or scan(workspace, deadline=call.deadline)

    opening = [_where(result), how] if result else [how]
    closing = [f"Tell the user: {note}" for note in result.notes] if result else []
    if not workspace.settings.rules and any(skill.model_invocable and skill.in_repository for skill in catalog.skills):
        closing.append(_NO_RULES.format(command=call.agent.wiring.command_spelling.format("tune")))
    room = MAX_CONTEXT - sum(len(line) + 1 for line in (*opening, *closing))
    choices = _listing(_undescribed(call, workspace, catalog), room)
    if choices is None:
        choices = [_READ_THE_INDEX] if result else []
    return call.context("\n".join([*opening, *closing, *choices])[:MAX_CONTEXT])


def _forget(call: HookCall) -> None:
    """The agent has dropped its conversation, and the skills with it. Its running subagents still have theirs."""
    from forge_skills.hooks.offers import LEAD, UNMARKED, Offers, receiver_of

    actor = call.agent.actor(call.payload)
    for receiver in [receiver_of(call.agent, call.payload)] if actor.subagent else [LEAD, UNMARKED]:
        Offers(call.agent.host.key, actor.session, receiver).forget()


def _how_to_delegate(call: HookCall, workspace: Workspace) -> str:
    """An install may lack the delegation hook, as Gemini CLI's does until it is made with --user."""
    lacks_hook = call.has_hook("start", workspace.project) and not call.has_hook("delegate", workspace.project)
    if call.agent.wiring.protocol.rewrite and not lacks_hook:
        return _ASK_FOR_THE_LINE
    return _ASK_FOR_THE_BLOCK.format(command=call.delegate_command(workspace))


def _where(result: Refreshed) -> str:
    where = f"{result.path}, and the user's own in {result.local_path}" if result.local_path else result.path
    return f"The skills for this project are indexed in {where}. The index never stands in for a skill."


def _undescribed(call: HookCall, workspace: Workspace, catalog: Catalog) -> list[Skill]:
    """The skills that the lead may choose, and whose descriptions it may not have."""
    left_out = call.agent.described(catalog.skills)
    if len(left_out) == len(catalog.skills):  # the usual case, which needs no look at the agent's settings
        return []
    from forge_skills.agents.subagents import switched_off

    left_out |= switched_off(workspace, catalog, call.agent.host)
    if manual := [name for name, rule in workspace.settings.rules.items() if rule.manual]:
        from forge_skills.skills.names import Names

        left_out |= {skill.name for skill in map(Names(catalog).get, manual) if skill}
    return [skill for skill in catalog.skills if skill.model_invocable and skill.name not in left_out]


def _listing(skills: Sequence[Skill], room: int) -> list[str] | None:
    """None if they do not all fit."""
    lines = [_MORE_SKILLS] if skills else []
    room -= len(_MORE_SKILLS)
    for skill in skills:
        lines.append(f"- {described(skill)}")
        room -= len(lines[-1]) + 1
        if room < 0:
            return None
    return lines
