import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan
from forge_skills.verify.verdict import verify

CHECKERS = r"""
[verify.spec-analysis]
require = ['complexity\W+(0\.\d+|1\.0)', '\bstructural\b', '\bcognitive\b', '\bcoordination\b']

[verify.functional-testing]
forbid = ['mock\(', '\bpatch\(', '@mock', '@patch']

[verify.wave-orchestration]
require = ['\bsituation\b', '\bobjectives\b', '\bprogress\b', '\bblockers\b', '\bnext\b']
at-least = 4
"""


@pytest.fixture(autouse=True)
def path(project):
    project.write(".forge/config.toml", CHECKERS)
    for name in "spec-analysis", "functional-testing", "wave-orchestration":
        project.add_skill(name, "A skill.")
    return str(project.add_skill("go-testing", "Go tests."))


def judge(name, output):
    workspace = open_workspace()
    text = output if isinstance(output, str) else "\n".join(map(json.dumps, output))
    return verify(workspace, scan(workspace), [name], text)[0]


def claude(role, *blocks):
    return {"type": role, "message": {"role": role, "content": list(blocks)}}


def call(tool, **arguments):
    return claude("assistant", {"type": "tool_use", "id": "1", "name": tool, "input": arguments})


def result(text, **more):
    return claude("user", {"type": "tool_result", "tool_use_id": "1", "content": text, **more})


@pytest.mark.parametrize(
    ("name", "output", "followed", "evidence"),
    [
        ("spec-analysis", "Complexity: 0.68\nstructural, cognitive, coordination", True, "line 1: Complexity: 0.68"),
        ("spec-analysis", "Complexity: 0.68", False, r"missing '\bstructural\b'"),
        ("functional-testing", "Drove a real browser.", True, "no '@mock'"),
        ("functional-testing", "ok\n\ndb = MagicMock()", False, "line 3: db = MagicMock()"),
        ("wave-orchestration", "SITUATION\nOBJECTIVES\nPROGRESS\nNEXT", True, "4/5"),
        ("wave-orchestration", "wave-orchestration: situation, progress, next", False, "3/5"),
    ],
)
def test_the_worked_examples(name, output, followed, evidence):
    verdict = judge(name, output)
    assert (verdict.followed, verdict.method) == (followed, "patterns")
    assert evidence in "\n".join(verdict.evidence)


def test_patterns_see_the_subagents_work_but_not_what_it_was_given_or_removed():
    handed = [claude("user", {"type": "text", "text": "No mock( please"}), result("Never call mock(")]
    cleaning = [call("Grep", pattern="mock("), call("Edit", old_string="mock()", new_string="real()")]
    assert judge("functional-testing", handed + cleaning).followed
    assert "line 3" in judge("functional-testing", [*handed, call("Write", content="a\nx = mock()")]).evidence[0]


def test_a_list_after_an_echoed_block_is_still_searched(forge):
    block = forge("delegate", "anything", "--skill", "go-testing").stdout
    assert not judge("functional-testing", f"{block}- used mock(db)").followed


KEYS = st.sampled_from(["type", "role", "name", "input", "content", "state", "function", "part", "status", "toolCalls"])
WORDS = st.sampled_from(["tool_use", "tool_result", "assistant", "result", "Read", "Bash", "{", "\ud800", None, 1])


@given(st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_json_of_any_shape_gets_a_verdict(value):
    assert judge("go-testing", [value]).followed is False


def test_a_read_of_the_file_counts_in_each_agents_format(path):
    shell = json.dumps({"cmd": "sed -n 1,200p .claude/skills/go-testing/SKILL.md"})
    gemini = {"type": "gemini", "content": "", "toolCalls": [{"name": "read_file", "args": {"file_path": path}}]}
    for transcript in (
        [call("Read", file_path=path), result("text")],
        [call("Skill", skill="go-testing")],
        [call("Bash", command="forge load go-testing")],
        [{"type": "response_item", "payload": {"type": "function_call", "name": "exec_command", "arguments": shell}}],
        [{"type": "item.completed", "item": {"type": "command_execution", "command": f"cat {path}", "exit_code": 0}}],
        json.dumps({"messages": [gemini]}, indent=2),
        [{"type": "tool_use", "tool_name": "read_file", "parameters": {"file_path": path}}],
        [{"type": "tool_use", "part": {"type": "tool", "tool": "read", "state": {"input": {"filePath": path}}}}],
        f"Working.\n● Read({path})",
    ):
        assert judge("go-testing", transcript)[2:5] == (True, "read", 0.80), transcript


def test_being_told_of_a_skill_or_failing_to_read_it_is_no_evidence(path, forge):
    block = forge("delegate", "anything", "--skill", "go-testing").stdout
    for output in (
        "",
        f"{block}\nAll done.",
        [claude("user", {"type": "text", "text": block}), claude("assistant", {"type": "text", "text": "Done."})],
        [call("Read", file_path=path), result(f"Denied: {path}", is_error=True)],
        [call("Read", file_path=f"{path}.bak")],
        [call("Read", file_path="/other/.claude/skills/go-testing/SKILL.md")],
        [call("Bash", command=f"ls {path}; cat notes > {path}")],
        [call("Agent", prompt=block)],
        "I used django-testing and go-testing-extras.",
    ):
        assert judge("go-testing", output).followed is False, output


@pytest.mark.parametrize(
    "output",
    [
        "I followed Go-Testing.",
        "As the go testing skill says",
        '{"type": "report", "used": ["go-testing"]}',
        '{"type": "result", "result": "I followed go-testing."}',
    ],
)
def test_a_mention_counts_at_060(output):
    assert judge("/GO-testing", output)[2:5] == (True, "mention", 0.60)


def test_a_transcript_with_no_read_does_not_pass_by_a_name_or_a_glance(path):
    claim = claude("assistant", {"type": "text", "text": "Skills used: go-testing. I followed go-testing."})
    for calls in [], [call("Bash", command=f"head -2 {path}")], [call("Read", file_path=path, limit=2)]:
        assert judge("go-testing", [*calls, claim])[2:4] == (False, "read")


def test_the_pages_of_a_file_add_up_to_a_read(path):
    assert judge(
        "go-testing", [call("Read", file_path=path, limit=2), call("Bash", command=f"tail -n +3 {path}")]
    ).followed


def test_a_word_that_a_stream_cuts_in_two_is_whole_for_patterns():
    stream = [{"type": "message", "role": "assistant", "content": part, "delta": True} for part in ("mo", "ck(db)")]
    assert judge("functional-testing", stream).followed is False


def test_the_command_reports_every_skill_and_exits_1_on_a_violation(forge):
    forge("verify", "go-testing", "functional-testing", stdin="go-testing")
    done = forge("verify", "go-testing", "functional-testing", "--json", stdin="go-testing @patch", code=1)
    assert [skill["followed"] for skill in json.loads(done.stdout)["skills"]] == [True, False]
    assert "go-testing" in forge("verify", "go-tesing", code=3).stderr


def test_a_runaway_pattern_is_stopped_and_named(project, monkeypatch):
    monkeypatch.setattr("forge_skills.verify.verdict._SECONDS", 0.2)
    project.write(".forge/config.toml", "[verify.go-testing]\nforbid = ['(a|aa)+$']")
    verdict = judge("go-testing", "a" * 80 + "!")
    assert verdict.followed is None
    assert "'(a|aa)+$' timed out" in verdict.evidence[0]


@pytest.mark.parametrize(("check", "cause"), [("require = ['(']", "'(' is invalid"), ("at-least = 2", "at-least is 2")])
def test_a_check_that_cannot_be_applied_exits_3(project, forge, check, cause):
    project.write(".forge/config.toml", f"[verify.go-testing]\n{check}")
    assert cause in forge("verify", "go-testing", stdin="go-testing", code=3).stderr


def test_searching_for_a_forbidden_pattern_in_a_shell_is_no_violation():
    assert judge("functional-testing", [call("Bash", command="grep -rn \"mock(\" tests; rg '@patch'")]).followed
    assert not judge("functional-testing", [call("Bash", command="grep -q 'x' a || echo 'mock()' > a")]).followed


def test_empty_input_gets_a_warning(forge):
    assert "the input is empty" in forge("verify", "functional-testing").stderr


def test_a_preloaded_skill_counts_as_read_and_a_quoted_one_does_not(path):
    opening = f"Base directory for this skill: {path.removesuffix('/SKILL.md')}\n\nThe steps."
    done = claude("assistant", {"type": "text", "text": "Done."})
    assert judge("go-testing", [claude("user", {"type": "text", "text": opening}), done]).method == "read"
    assert not judge("go-testing", [result(opening), done]).followed


def test_a_mere_read_is_not_called_followed(path, forge):
    said = forge("verify", "go-testing", stdin=json.dumps(call("Read", file_path=path))).stdout
    assert said.startswith("go-testing: read (confidence 0.80)\n")
