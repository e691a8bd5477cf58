import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hooks.calls import TASK

from forge_skills.agents.base import MAX_CONTEXT
from forge_skills.hooks import notices
from forge_skills.hooks.notices import HANDED, LEAD, Notices
from forge_skills.routing.block import Delegation, Match
from forge_skills.skills.model import Skill

A, B = (Match(Skill(name, "project", "About it.", f"/skills/{name}/SKILL.md"), 0.9) for name in "ab")


def offered(selected=(), suggested=(), session="s", room=MAX_CONTEXT):
    result = Delegation(selected, (), suggested=suggested)
    result = Notices("claude", session, LEAD).claim(result, None, lambda block: len(block) <= room)
    return result.selected, result.suggested


@pytest.fixture
def ask(skill, hook):
    def run(session="one", agent="claude", prompt=TASK, **more):
        return str(skill) in str(hook(agent, "prompt", prompt=prompt, session_id=session, **more))

    return run


def test_each_session_is_offered_a_skill_once(ask):
    assert [ask(), ask("../two"), ask(), ask("../two"), ask(agent="codex")] == [True, True, False, False, True]


@pytest.mark.parametrize(("source", "again"), [("compact", True), ("clear", True), ("resume", False)])
def test_a_skill_is_offered_again_once_the_agent_has_forgotten_it(source, again, ask, hook):
    assert ask() and ask("other")
    hook("claude", "start", session_id="one", source=source)
    assert (ask(), ask("other")) == (again, False)


def test_the_agents_own_messages_get_nothing_and_use_up_no_offer(ask):
    assert not ask(prompt=f"<task-notification>\n<summary>{TASK}</summary>\n</task-notification>\nRead it.")
    assert not ask(agent_id="a subagent")
    assert ask()


def test_a_subagent_gets_a_skill_that_its_parent_was_offered(skill, ask, hook):
    assert ask()
    assert str(skill) in str(hook("claude", "delegate", session_id="one", tool_input={"prompt": TASK}))


def test_a_suggestion_may_become_a_match_but_not_the_other_way_round():
    assert offered((A,), (B,)) == ((A,), (B,))
    assert offered(suggested=(A, B)) == ((), ())
    assert offered((A, B)) == ((B,), ())
    assert offered((A, B)) == ((), ())


def test_parallel_hooks_make_one_offer_between_them():
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: offered((A,))[0], range(32)))
    assert results.count((A,)) == 1


def test_of_two_hooks_that_both_found_a_skill_new_only_one_claims_it():
    first, second = Notices("claude", "s", LEAD), Notices("claude", "s", LEAD)
    result, won = Delegation((A,), ()), []

    def overtaken(_block):  # asked between the look at the marks and the claim
        won.extend(second.claim(result, None, bool).selected)
        return True

    assert (first.claim(result, None, overtaken).selected, won) == ((), [A])
    assert [first.mark("key", HANDED), second.mark("key", HANDED)] == [True, False]


@pytest.mark.parametrize("agent", ["copilot", "cursor"])
def test_a_skill_is_offered_again_after_the_compact_hook(agent, ask, hook):
    assert ask(agent=agent, sessionId="one")
    assert not hook(agent, "compact", session_id="one", sessionId="one")
    assert [ask(agent=agent, sessionId="one"), ask(agent=agent, sessionId="one")] == [True, False]


@pytest.mark.parametrize(("agent", "root", "typed"), [("claude", ".claude", "/pdf"), ("codex", ".agents", "Use $pdf.")])
def test_a_skill_that_the_user_types_is_read_and_not_offered(agent, root, typed, project, hook, forge):
    project.add_skill("pdf", "Merge PDF files.", root=f"{root}/skills")
    assert hook(agent, "prompt", session_id="s", prompt=f"{typed} Merge these PDF files") is None
    assert json.loads(forge("history", "--json").stdout)["skills"][0]["read"] == 1


def test_a_command_does_not_load_a_namesake_that_the_agent_cannot_see(project, hook):
    path = project.add_skill("pdf", "Merge PDF files.", root="skills")
    assert str(path) in str(hook("claude", "prompt", session_id="s", prompt="/pdf Merge these PDF files"))


def test_what_does_not_fit_is_left_whole_for_the_next_prompt():
    room = len(Delegation((A,), ()).block)
    assert offered((A,), (B,), room=room) == ((A,), ())
    assert offered((A, B), room=room) == ((B,), ())


def test_the_context_stays_within_claudes_limit(rule, hook):
    for number in range(45):
        rule(f"house-{number}-{'x' * 200}", "always = true")
    context = hook("claude", "prompt", prompt="Rename the flag")["hookSpecificOutput"]["additionalContext"]
    assert 9000 < len(context) < 10_000
    assert context.endswith("/SKILL.md\n")


def test_only_the_latest_sessions_are_remembered(home, monkeypatch):
    monkeypatch.setattr(notices, "MAX_SESSIONS", 3)
    sessions = home / ".local/state/forge-skills/sessions"
    for number in range(6):
        offered((A,), session=str(number))
        for folder in sessions.iterdir():
            os.utime(folder, (0, folder.stat().st_mtime - 10))
    assert len(list(sessions.iterdir())) == 3
    assert [offered((A,), session=session)[0] for session in "530"] == [(), (), (A,)]


@pytest.mark.parametrize("blocked", [".local", ".local/state/forge-skills/sessions"])
def test_with_nowhere_to_remember_a_skill_is_still_offered(home, blocked):
    home.write(blocked, "a file")
    assert offered((A,)) == offered((A,)) == ((A,), ())
