import json

import pytest

from forge_skills.agents.base import MAX_CONTEXT
from forge_skills.agents.table import WIRED


@pytest.fixture
def said(hook):
    def run(agent="claude", **payload):
        reply = hook(agent, "start", **payload)
        (text,) = [value for key, value in reply.get("hookSpecificOutput", reply).items() if key != "hookEventName"]
        return text

    return run


@pytest.mark.parametrize(
    ("agent", "described"),
    [("claude", ["plain", "shared"]), ("gemini", ["claudes", "plain"]), ("opencode", ["plain"]), ("codex", None)],
)
def test_the_lead_gets_the_descriptions_that_its_own_list_lacks(project, said, agent, described):
    roots = {"claudes": ".claude/skills", "plain": "skills", "shared": ".agents/skills"}
    for name, root in roots.items():
        project.add_skill(name, f"About {name}.", root=root)
    text = said(agent)
    assert [name for name in roots if f"- {name}: About {name}." in text] == (described or list(roots))


def test_a_skill_that_the_lead_may_not_choose_is_not_described(project, said):
    project.add_skill("by-hand", "One.", root="skills", header="disable-model-invocation: true\n")
    for name in "ruled-out", "denied", "open":
        project.add_skill(name, "Two.", root="skills")
    project.write(".forge/config.toml", "[route.ruled-out]\nmanual = true\n")
    project.write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Skill(denied)"]}}))
    assert [line for line in said().splitlines() if line.startswith("- ")] == ["- open: Two."]


def test_a_packages_skills_are_described_to_a_lead_that_starts_there(project, said):
    project.add_skill("shop", "The shop.", root="apps/shop/.agents/skills")
    assert "The shop." not in said()
    assert "The shop." in said(cwd=str(project / "apps/shop"))


def test_past_the_limit_the_lead_is_sent_to_the_index(project, said):
    for number in range(40):
        project.add_skill(f"skill-{number}", f"Topic {number}. " + "More words. " * 25)
    text = said()
    assert "read the index" in text
    assert "Topic" not in text
    assert len(text) < MAX_CONTEXT


def test_a_lead_without_a_delegation_hook_is_told_to_paste_the_block(skill, said, forge):
    forge("init", "--agent=gemini")
    assert "forge-skills delegate --agent gemini" in said("gemini")
    forge("init", "--agent=gemini", "--user")
    assert "forge-skills delegate" not in said("gemini")


@pytest.mark.parametrize("agent", WIRED)
def test_settings_that_cannot_be_read_are_told_at_each_start(agent, project, hook):
    project.write(".forge/config.toml", "<<<<<<< HEAD\n")
    for _ in range(2):
        reply = hook(agent, "start", session_id="s")
        assert "Tell the user" in str(reply)
        assert "config.toml" in str(reply.get("systemMessage") if agent in ("claude", "codex") else reply)


def test_a_resumed_session_gets_the_list_again_only_if_it_has_changed(project, said):
    project.add_skill("pdf", "Merge PDF files.", root="skills")
    listed = ["- pdf" in said(session_id="s", source=source) for source in ("resume", "resume", "compact", "resume")]
    assert listed == [True, False, True, False]
    project.add_skill("slides", "Make slide decks.", root="skills")
    assert "- slides" in said(session_id="s", source="resume")


def test_with_two_installs_each_start_is_answered_once(forge, hook):
    forge("init", "--agent=codex")
    forge("init", "--agent=codex", "--user")
    sources = "startup", "startup", "compact", "compact"
    assert [bool(hook("codex", "start", session_id="s", source=s)) for s in sources] == [True, False, True, False]


def test_the_limit_is_in_bytes_only_where_the_agent_counts_them(project, said):
    for number in range(40):
        project.add_skill(f"skill-{number}", "数据库迁移" * 20, root="skills")
    assert "read the index" in said("codex")
    assert said().count("- skill-") == 40
