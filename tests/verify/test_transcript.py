"""Codex's saved sessions, in the shapes of its protocol's `TurnItem` and `ResponseItem`, and forge's MCP tool."""

import json

import pytest

from forge_skills.skills.model import Skill
from forge_skills.verify import verdict
from forge_skills.verify.transcript import read_transcript

PATH = "/app/skills/go-style/SKILL.md"
SKILL = Skill("go-style", "project", "Go.", PATH)
CAT = f'const r = await tools.exec_command({{"cmd": "cd /app\\ncat {PATH}", yield_time_ms: 9}}); text(r.output);'


def transcript(*payloads):
    return read_transcript("\n".join(json.dumps({"type": "response_item", "payload": payload}) for payload in payloads))


def is_read(*payloads):
    return bool(verdict.find_read(transcript(*payloads), SKILL, "/app"))


def wrote(*payloads):
    return "\n".join(piece.text for piece in verdict.work(transcript(*payloads)))


def script(source):
    return {"type": "custom_tool_call", "name": "exec", "call_id": "c", "status": "completed", "input": source}


def output(*texts, status="completed"):
    parts = [{"type": "input_text", "text": text} for text in (f"Script {status}\nOutput:\n", *texts)]
    return {"type": "custom_tool_call_output", "call_id": "c", "output": parts}


def item(kind, **fields):
    return {"type": "item_completed", "item": {"type": kind, "id": f"exec-{fields}", "status": "completed", **fields}}


def ran(command, **fields):
    return item("CommandExecution", command=["/bin/bash", "-lc", command], **fields)


def test_a_read_in_a_script_counts():
    assert is_read(script(CAT), output("The text."))
    assert is_read(script(CAT), output('{"exit_code":1,"output":"other"}', '{"exit_code":0,"output":"The text."}'))
    assert is_read(script("text(await tools.exec_command({cmd: 'cat ' + p}))"), ran(f"cat {PATH}"), output("Text."))
    assert is_read(ran("cat ../skills/go-style/SKILL.md", cwd="file:///app/pkg", exit_code=0))


@pytest.mark.parametrize(
    "outcome",
    [
        [output('{"chunk_id":"1","exit_code":1,"output":""}')],
        [output(f"cat: {PATH}: No such file or directory\n")],
        [output('{"exit_code":0}', json.dumps({"exit_code": 1, "output": f"cat: {PATH}: Permission denied\n"}))],
        [output(status="failed")],
        [output("The te…900 tokens truncated…xt.")],
        [ran(f"cat {PATH}", id="exec-1"), output("The te…900 tokens truncated…xt.")],
        [ran(f"cat {PATH}", status="failed", exit_code=1), output("")],
        [ran(f"cat {PATH}", status="declined"), output("")],
        [ran("ls", exit_code=0), output("")],
    ],
)
def test_a_read_that_failed_was_cut_or_never_ran_does_not(outcome):
    assert not is_read(script(CAT), *outcome)


def test_what_the_user_ran_or_another_agent_sent_is_not_the_subagents():
    task = {"type": "agent_message", "author": "/root", "recipient": "/root/a", "content": [{"text": "Use go-style"}]}
    given = transcript(
        ran(f"cat {PATH}", source="user_shell"), task, item("UserMessage", content=[{"text": "Use go-style"}])
    )
    assert (given.has_turns, given.said, given.calls) == (True, [], [])
    assert wrote(item("AgentMessage", content=[{"type": "Text", "text": "Done."}])) == "Done."


PATCH = "*** Begin Patch\n*** Update File: a.py\n@@ def nearby():\n kept()\n-mock(db)\n+real(db)\n*** End Patch"
CHANGES = {
    "a.py": {"type": "update", "unified_diff": "@@ -1 +1 @@ nearby\n kept()\n-mock(db)\n+real(db)"},
    "b.py": {"type": "delete", "content": "mock(db)"},
}


@pytest.mark.parametrize(
    "payload",
    [
        script(f"await tools.apply_patch({json.dumps(PATCH)});"),
        script(f"await tools.exec_command({{cmd: 'ls'}});\nconst patch = `{PATCH}`;\nawait tools.apply_patch(patch);"),
        script(f"// drop mock(db)\nawait tools.apply_patch({json.dumps(PATCH.splitlines())}.join('\\n'));"),
        {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH},
        item("FileChange", changes=CHANGES),
    ],
)
def test_only_the_lines_that_a_patch_adds_are_its_work(payload):
    assert [word in wrote(payload) for word in ("real(", "mock(", "kept(", "nearby")] == [True, False, False, False]


def test_a_search_in_a_script_is_not_its_work():
    assert "mock(" not in wrote(script('text(await tools.exec_command({cmd: "rg -n \\"mock(\\" tests"}))'))


@pytest.mark.parametrize("tool", ["mcp__forge__skill_load", "mcp_forge_skill_load", "forge-skill_load", "skill_load"])
def test_a_load_through_forges_mcp_server_is_a_read(tool):
    def load(**arguments):
        return {"type": "tool_use", "id": "1", "name": tool, "input": arguments}

    assert is_read(load(name="Go-Style"))
    assert is_read(load(name=PATH, file=""))
    assert not is_read(load(name="go-style", file="."))
    assert not is_read(load(name="other", arguments={"topic": "go-style"}))
    assert not is_read(load(name="go-style"), {"type": "tool_result", "tool_use_id": "1", "is_error": True})


def test_codexs_records_of_a_load_say_whether_it_worked():
    load = {"server": "forge", "tool": "skill_load", "arguments": {"name": "go-style"}}
    in_script = script('text(await tools.mcp__forge__skill_load({name: "go-style"}))')
    assert is_read(in_script, output("The text."))
    assert is_read(item("McpToolCall", **load))
    assert is_read({"type": "mcp_tool_call_end", "call_id": "m", "invocation": load, "result": {"Ok": {}}})
    assert not is_read(in_script, item("McpToolCall", **load, result={"isError": True}), output(""))
    assert not is_read({"type": "mcp_tool_call_end", "call_id": "m", "invocation": load, "result": {"Err": "gone"}})
