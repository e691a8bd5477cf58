"""Cursor blocks a tool whose hook replies outside its schema, and it runs Claude Code's hooks as well as its own."""

import json

import pytest
from hooks.calls import TASK, call

ALLOW = {"permission": "allow"}
FROM_CURSOR = {"cursor_version": "3.2.16", "cwd": ""}
either_hook = pytest.mark.parametrize("installed_for", ["cursor", "claude"])


@either_hook
def test_a_task_is_allowed_with_its_skills_or_without(installed_for, skill, hook):
    reply = hook(installed_for, "delegate", **call("cursor", TASK), **FROM_CURSOR)
    assert list(reply) == ["permission", "updated_input"]
    assert reply["permission"] == "allow"
    assert str(skill) in reply["updated_input"]["prompt"]
    for prompt in "Book a flight to Oslo", reply["updated_input"]["prompt"], 7:
        assert hook(installed_for, "delegate", **call("cursor", prompt), **FROM_CURSOR) == ALLOW


@either_hook
@pytest.mark.parametrize("tool", ["Shell", "MCP:createTask"])
def test_no_other_tool_is_ever_allowed(installed_for, tool, skill, hook):
    assert hook(installed_for, "delegate", tool_name=tool, tool_input={"prompt": TASK}, **FROM_CURSOR) == {}


@either_hook
@pytest.mark.parametrize("stdin", ["", "not JSON", json.dumps(call("cursor", TASK) | FROM_CURSOR)])
def test_a_failure_does_not_block_the_task(installed_for, stdin, project, forge):
    project.write(".forge/config.toml", "[")
    done = forge("hook", installed_for, "delegate", stdin=stdin, env={"CURSOR_VERSION": "3.2.16"})
    assert json.loads(done.stdout) == ALLOW
    assert done.stderr.startswith("forge hook: ")


def test_claude_code_started_from_cursor_gets_no_permission(skill, forge):
    done = forge("hook", "claude", "delegate", stdin=json.dumps(call("claude", TASK)), env={"CURSOR_VERSION": "3"})
    assert list(json.loads(done.stdout)) == ["hookSpecificOutput"]
    assert "permission" not in done.stdout


def test_claudes_other_hooks_answer_in_cursors_form(skill, hook):
    assert "Skills:" in hook("claude", "start", **FROM_CURSOR)["additional_context"]
    assert hook("claude", "prompt", prompt=TASK, **FROM_CURSOR).keys() == {"continue", "additional_context"}


def test_claudes_hooks_leave_the_work_to_cursors_own(skill, forge, hook):
    forge("init", "--agent=claude", "--agent=cursor")
    assert hook("claude", "start", **FROM_CURSOR) == {}
    assert hook("claude", "delegate", **call("cursor", TASK), **FROM_CURSOR) == ALLOW
    assert "updated_input" in hook("cursor", "delegate", **call("cursor", TASK), **FROM_CURSOR)


def test_a_windows_root_loses_its_leading_slash(home, hook, monkeypatch):
    path = home.add_skill("go-testing", TASK, root="c:/work/.claude/skills")
    monkeypatch.chdir(home.path)  # which makes c:/work a folder here too
    roots = ["/d:/gone", "/c:/work"]
    assert str(path) in str(hook("cursor", "delegate", **call("cursor", TASK), **FROM_CURSOR, workspace_roots=roots))


def test_with_no_root_to_be_found_the_current_folder_serves(skill, hook):
    reply = hook("cursor", "delegate", **call("cursor", TASK), **FROM_CURSOR, workspace_roots=["/c:/work"])
    assert str(skill) in str(reply)
