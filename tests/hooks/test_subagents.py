"""Subagents that start without a call that forge can add to."""

import pytest
from hooks.calls import DOUBTFUL, call


@pytest.fixture
def house(rule):
    return str(rule("house", "always = true"))


@pytest.fixture
def start(hook):
    def run(who, kind="general-purpose"):
        reply = hook("claude", "subagent", session_id="s", agent_id=who, agent_type=kind)
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    return run


def test_a_workflows_subagent_gets_its_rules_once_and_a_way_to_follow_a_skills_line(house, rule, start, forge):
    steps = rule("steps", 'subagents = ["workflow-subagent"]')
    told = start("a", "workflow-subagent")
    assert house in told
    assert str(steps) in told
    named = rule("named", "")
    assert str(named) in forge(*told.split("`")[3].split()[1:-1], "Skills: named").stdout
    assert start("a", "workflow-subagent") == ""


def test_each_delegating_call_accounts_for_one_subagent_of_its_type(house, start, hook):
    for number in "12":
        hook("claude", "delegate", session_id="s", tool_use_id=number, **call("claude", DOUBTFUL, "General-Purpose"))
    assert house in start("a", "workflow-subagent")
    assert [house in start(who) for who in "bcd"] == [False, False, True]


def test_the_user_hears_once_that_subagents_go_without_skills(project, hook):
    project.write(".forge/config.toml", "[")
    first, second = (hook("claude", "delegate", session_id="s", **call("claude", DOUBTFUL)) for _ in range(2))
    assert (list(first), second) == (["systemMessage"], None)
    assert "config.toml" in first["systemMessage"]


def test_a_read_only_subagent_is_not_made_to_read(house, start):
    assert house not in start("a", "Explore")


def test_a_codex_subagent_gets_always_skills_without_asking(house, hook):
    assert house in hook("codex", "delegate", session_id="s", agent_id="a")["hookSpecificOutput"]["additionalContext"]
