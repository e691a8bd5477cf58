"""Claude Code and Codex as the judge."""

import json
import shlex

import pytest
from e2e.clients import CLIENTS
from e2e.mock_model import BLOCK, TASK

PRIVATE = "THE-PROJECTS-OWN-INSTRUCTIONS"


@pytest.fixture
def house(project):
    project.add_skill("go-testing", "Write table-driven Go tests for a parser.")
    for name in "CLAUDE.md", "AGENTS.md":
        project.write(name, PRIVATE)
    return project.add_skill("house", "How we work here.")


def put_on_path(home, name):
    """As a judge, Codex ignores the user's settings, so the mock is named on its command line."""
    program = CLIENTS[name].command("")[: 2 if name == "codex" else 1]
    script = f'#!/bin/sh\nexec {shlex.join(program)} "$@"'
    if name == "codex":
        script += """ -c model_provider=mock -c "model_providers.mock={name='mock',base_url='$MOCK_URL/v1'}" """
    home.write(f"bin/{name}", f"{script}\n").chmod(0o755)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_client_on_path_judges_without_the_projects_files_or_hooks(name, home, project, house, forge, session):
    put_on_path(home, name)
    forge("init", "--agent", name, "--user")
    home.write(".config/forge-skills/config.toml", "[judge]\ntimeout = 200\n")

    model = session(name, program=["forge", "delegate", "--judge", TASK], verdict="Skills: house")

    assert f"- {house}" in model.printed
    assert "go-testing/SKILL.md" not in model.printed
    (question,) = model.judge
    assert "house: How we work here." in question
    assert PRIVATE not in question
    assert "skill-registry.md" not in question
    assert name == "codex" or not json.loads(question).get("tools")


@pytest.mark.parametrize("judge", ["claude", "codex"])
def test_a_hook_asks_the_judge_from_inside_a_session(judge, home, house, forge, session):
    put_on_path(home, judge)
    forge("init", "--agent", "claude")
    home.write(".config/forge-skills/config.toml", f'[judge]\nuse = "{judge}"\nhooks = true\ntimeout = 200\n')

    model = session("claude", verdict="Skills: house", judge_seconds=5)

    assert len(model.judge) == 1
    assert f"- {house}" in model.subagent[0].partition(BLOCK)[2]
