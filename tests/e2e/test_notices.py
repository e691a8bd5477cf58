"""What the real Claude Code is told at a file, and when it starts a subagent with no Agent call."""

import json

import pytest
from e2e.mock_model import BLOCK

NOTICE = "## Skills for this file"
ALLOWED = ("--allowedTools", "Bash,Edit,Read,Skill,Workflow")


@pytest.fixture
def storage(project, rule, forge):
    project.write("core/pager.rs", "one two three\n")
    path = rule("storage", 'paths = ["core/**"]')
    forge("init", "--agent=claude")
    return path


@pytest.fixture
def notices(session):
    """How many notices the lead has had after each of its steps."""

    def run(*steps):
        model = session("claude", task=None, options=ALLOWED, lead_steps=steps)
        return [request.count(NOTICE) for request in model.orchestrator[1:]]

    return run


def read(path):
    return "Read", {"file_path": str(path)}


def edit(path, word):
    return "Edit", {"file_path": str(path), "old_string": word, "new_string": word.upper()}


def test_a_lead_that_changes_a_file_without_reading_its_skill_is_told_once_more(project, storage, notices):
    file = project / "core/pager.rs"
    glance = "Bash", {"command": f"head -2 {storage}"}
    assert notices(read(file), glance, edit(file, "one"), edit(file, "two")) == [1, 1, 2, 2]
    assert file.read_text() == "ONE TWO three\n"


def test_a_lead_that_has_loaded_the_skill_is_not_told_again(project, storage, notices):
    file = project / "core/pager.rs"
    assert notices(read(file), ("Skill", {"skill": "storage"}), edit(file, "one")) == [1, 1, 1]


def test_a_command_that_changes_folder_brings_its_files_skill(storage, notices):
    assert notices(("Bash", {"command": "cd core && cat pager.rs"})) == [1]


def test_a_read_that_another_hook_has_rewritten_for_a_proxy_counts(project, home, storage, notices):
    home.write("bin/rtk", '#!/bin/sh\ncat "$2"\n').chmod(0o755)
    rewrite = {"hookEventName": "PreToolUse", "updatedInput": {"command": "rtk read core/pager.rs"}}
    proxy = {"type": "command", "command": f"echo '{json.dumps({'hookSpecificOutput': rewrite})}'"}
    home.write(".claude/settings.json", json.dumps({"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [proxy]}]}}))
    assert notices(("Bash", {"command": "true"})) == [1]


def test_every_kind_of_subagent_and_the_lead_get_an_always_skill_once(project, rule, forge, session):
    house = rule("house", "always = true")
    project.add_skill("forked", "Work apart.", header="context: fork\n", body="FORKED-JOB")
    forge("init", "--agent=claude")
    script = "export const meta = {name: 'job', description: 'A job'}\nawait agent('WORKFLOW-JOB')"
    steps = [("Skill", {"skill": "forked"}), ("Workflow", {"script": script})]

    model = session("claude", task="DELEGATED-JOB", options=ALLOWED, lead_steps=steps)

    assert f"- {house}" in model.orchestrator[0]
    for job in "FORKED-JOB", "WORKFLOW-JOB", "DELEGATED-JOB":
        first = next(request for request in model.subagent if job in request)
        assert (first.count(BLOCK), first.count(f"- {house}")) == (1, 1), job
