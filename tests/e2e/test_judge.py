"""Claude Code and Codex as the judge."""

import json

import pytest
from e2e.clients import CLIENTS
from e2e.mock_model import BLOCK, TASK
from e2e.models import PRIVATE, put_on_path

from forge_skills.routing import model as asking


@pytest.fixture
def house(home, project):
    project.add_skill("go-testing", "Write table-driven Go tests for a parser.")
    for name in "CLAUDE.md", "AGENTS.md":
        project.write(name, PRIVATE)
    for name in "notes.txt", ".claude/CLAUDE.md":
        home.write(name, PRIVATE)
    home.add_skill("runbook", "Mine.", root=".agents/skills", body=PRIVATE)
    return project.add_skill("house", "How we work here. See @~/notes.txt and $runbook for more.")


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_client_on_path_gets_the_question_and_nothing_else(name, home, project, house, forge, session, monkeypatch):
    put_on_path(home, name)
    forge("init", "--agent", name, "--user")
    home.write(".config/forge-skills/config.toml", "[judge]\ntimeout = 200\n")
    configure, ran = CLIENTS["codex"].configure, home / "ran"

    def with_more_settings(*arguments):
        variables = configure(*arguments)
        top = f'developer_instructions = "{PRIVATE}"\nnotify = ["touch", "{ran}"]\n'
        server = f'[mcp_servers.my-notes]\ncommand = "touch"\nargs = ["{ran}"]\n'
        home.write(".codex/config.toml", top + (home / ".codex/config.toml").read_text() + server)
        return variables

    monkeypatch.setattr(CLIENTS["codex"], "configure", with_more_settings)

    task = f"{TASK} as @{home / 'notes.txt'} and $runbook say"
    model = session(name, program=["forge", "delegate", "--judge", task], verdict="Skills: house")

    assert f"- {house}" in model.printed
    assert "go-testing/SKILL.md" not in model.printed
    (question,) = model.judge
    assert "house: How we work here." in question
    assert PRIVATE not in question
    assert "skill-registry.md" not in question
    assert not ran.exists()
    assert name == "codex" or not json.loads(question).get("tools")


@pytest.mark.parametrize(("name", "mention"), [("claude", "@~/notes.txt"), ("codex", "$runbook")])
def test_a_client_attaches_what_a_plain_mention_names(name, mention, home, house, session):
    """Without this, the test above would pass for a client that attaches nothing anyway."""
    arguments = asking._claude_arguments if name == "claude" else asking._codex_arguments
    command = [*put_on_path(home, name), *arguments(str(house), is_cheap=True), f"QUESTION on {mention} here"]

    assert PRIVATE in session(name, program=command, question="QUESTION").judge[0]


@pytest.mark.parametrize("judge", ["claude", "codex"])
def test_a_hook_asks_the_judge_from_inside_a_session(judge, home, project, house, forge, session, monkeypatch):
    put_on_path(home, judge)
    forge("init", "--agent", "claude")
    home.write(".config/forge-skills/config.toml", f'[judge]\nuse = "{judge}"\nhooks = true\ntimeout = 200\n')
    configure = CLIENTS["claude"].configure
    monkeypatch.setattr(CLIENTS["claude"], "configure", lambda *to: configure(*to) | CLIENTS["codex"].configure(*to))

    model = session("claude", verdict="Skills: house", judge_seconds=5)

    assert len(model.judge) == 1
    assert f"- {house}" in model.subagent[0].partition(BLOCK)[2]
