"""The start hook: it refreshes the registry, and tells the lead of its own skills and how to choose its subagents'."""

from ..agents.base import MAX_CONTEXT, Json
from ..checksums import digest_of
from ..errors import WriteRefused
from ..registry.refresh import Refreshed, refresh
from ..skills.copies import for_agent
from ..skills.model import Catalog, described
from ..skills.scan import scan
from .call import HookCall
from .notices import SEEN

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
_INDEX = "The skills for this project are indexed in {path}. The index never stands in for a skill."
_MORE_SKILLS = "Choose from the skills in your own list, and from these:"
_READ_THE_INDEX = "Your own list does not describe every skill, so read the index before you first choose."


def answer_start(call: HookCall) -> Json | None:
    if call.is_repeat:
        return None
    source = call.payload.get("source")
    if source in ("clear", "compact"):
        call.notices().forget()
    workspace = call.workspace
    if not workspace.marked:
        return None
    call.despite_failure = how = _how_to_delegate(call)
    try:
        refreshed = refresh(workspace, unasked=True)
    except WriteRefused as error:  # the hooks read the live catalog, so they still work
        call.warnings.append(str(error))
        refreshed = Refreshed(scan(workspace))
    catalog = refreshed.catalog if workspace.start == workspace.project else scan(workspace)
    catalog = for_agent(catalog, call.agent.key)

    index = refreshed.local_path or refreshed.path
    lines = [_INDEX.format(path=index), how] if index else [how]
    lines += [f"Tell the user: {note}" for note in refreshed.notes]
    if call.is_borrowed and not call.installs("tool"):
        lines.append(f"Tell the user: skills for a file need `forge init --agent {call.agent.key}`.")
    opening = "\n".join(lines)[: MAX_CONTEXT // 4]

    listing = _listing(call, catalog)
    always = [name for name, rule in workspace.settings.rules.items() if rule.always]
    is_new = call.notices().mark(digest_of((listing, always)), SEEN)
    if source == "resume" and not is_new:  # the conversation still has the rest
        return call.context(opening)
    block = ""
    if always:
        from .tasks import block_by_rules

        block = block_by_rules(call, catalog)
    if call.agent.context_size(f"{opening}\n{listing}\n\n{block}") > MAX_CONTEXT:
        listing = _READ_THE_INDEX if index else ""
    return call.context(f"{opening}\n{listing}\n\n{block}".rstrip())


def _how_to_delegate(call: HookCall) -> str:
    """An install may lack the delegation hook, as Gemini CLI's does until it is made with --user."""
    lacks_hook = call.installs("start") and not call.installs("delegate")
    if call.agent.wiring.protocol.rewrite and not lacks_hook:
        return _ASK_FOR_THE_LINE
    return _ASK_FOR_THE_BLOCK.format(command=call.delegate_command())


def _listing(call: HookCall, catalog: Catalog) -> str:
    """The skills that the lead may choose, and whose descriptions it may not have."""
    left_out = call.agent.described(catalog.skills)
    if len(left_out) == len(catalog.skills):  # the usual case, which needs no look at the agent's settings
        return ""
    from ..agents.subagents import switched_off
    from ..routing.rules import ruled_out

    left_out |= switched_off(call.workspace, catalog, call.agent.profile)
    left_out |= ruled_out(call.workspace.settings, catalog)
    skills = [skill for skill in catalog.skills if skill.model_invocable and skill.name not in left_out]
    return "\n- ".join([_MORE_SKILLS, *map(described, skills)]) if skills else ""
