"""Sessions in the shapes that Claude Code and Codex save. tests/e2e has those of the real clients."""

import json
import os
import random
import re
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from support import forge_command
from terminals import Terminal, needs_pty

SKILL, FILE = ".claude/skills/storage/SKILL.md", "core/pager.rs"
PATCH = f"*** Begin Patch\n*** Update File: {FILE}\n@@\n-a\n+b\n*** End Patch"
BODY = "".join(f"Mind the order of the pages in step {number}.\n" for number in range(50))
LOG = "test pager::splits ... ok\n" * 50
FIRST, LATER, NEVER = (1, 1, 0), (1, 0, 1), (1, 0, 0)


def days_ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat()


@pytest.fixture(autouse=True)
def storage(project, rule, monkeypatch):
    rule("storage", 'paths = ["core/**"]')
    project.add_skill("storage", "Pages.", body=BODY)
    project.write(FILE, "")
    monkeypatch.setenv("GIT_AUTHOR_DATE", days_ago(100))
    project.git("add", "-A")
    project.git("commit", "-qm", "Start")


def tool(name, result=None, **arguments):
    """A call of Claude Code's, and its result."""
    key = str(uuid.uuid4())
    call = {"type": "tool_use", "id": key, "name": name, "input": arguments}
    answer = {"tool_use_id": key, "type": "tool_result", "content": "SECRET"} | (result or {})
    return [{"type": "assistant", "uuid": key, "message": {"content": [call]}}, said([answer])[0]]


def said(content, **more):
    return [{"type": "user", "message": {"role": "user", "content": content}} | more]


def edit(path=FILE, **result):
    return tool("Edit", result, file_path=str(path))


def read(path=SKILL, **arguments):
    return tool("Read", file_path=str(path), **arguments)


@pytest.fixture
def claude(home, project):
    def save(*turns, name=None, folder=project.path, time=None, session="lead"):
        base = {"cwd": str(folder), "timestamp": time or days_ago(0), "sessionId": session}
        lines = [json.dumps(base | record) for turn in turns for record in turn]
        slug = re.sub("[^A-Za-z0-9]", "-", str(folder))
        return home.write(f".claude/projects/{slug}/{name or uuid.uuid4()}.jsonl", "\n".join(lines) + '\n{"input": ')

    return save


@pytest.fixture
def codex(home, project):
    def save(*payloads, folder="sessions/2026/01/02", name=None, **facts):
        facts = {"id": str(uuid.uuid4()), "cwd": str(project.path)} | facts
        records = [{"type": "session_meta", "payload": facts}]
        for payload in payloads:
            records.append({"type": "event_msg" if "item" in payload else "response_item", "payload": payload})
        lines = [json.dumps({"timestamp": days_ago(0), "ordinal": n} | record) for n, record in enumerate(records)]
        return home.write(f".codex/{folder}/rollout-{name or facts['id']}.jsonl", "\n".join(lines))

    return save


@pytest.fixture
def audit(forge):
    return lambda *options: json.loads(forge("audit", "--json", *options).stdout)


def counts(report):
    return next(((row["changed"], row["read_first"], row["read_later"]) for row in report["skills"]), None)


FAILED = {"is_error": True, "content": "The user doesn't want to proceed"}
TESTS_FAILED = {"is_error": True, "content": "Exit code 101\n2 tests failed"}
FORKED = [record | {"toolUseResult": {"status": "forked"}} for record in tool("Skill", skill="storage")]
ATTACHED = [{"type": "attachment", "attachment": {"type": "file", "filename": SKILL}}]
SAVED = "/home/me/.claude/projects/app/lead/tool-results/b1.txt"


def previewed(command, preview):
    opening = f"<persisted-output>\nOutput too large (59.7KB). Full output saved to: {SAVED}\n\nPreview (first 2KB):"
    result = {"content": f"{opening}\n{preview}\n...\n</persisted-output>", "is_error": False}
    return tool("Bash", result, command=command)


PREVIEW = previewed(f"cat {SKILL} log", BODY[:900])
CUT_ERROR = {"is_error": True, "content": f"Exit code 1\n{BODY[:900]}\n\n... [20012 characters truncated] ...\n\n{LOG}"}
CUT_END = {"is_error": False, "content": f"{BODY}{LOG}\n\n... [400 lines truncated] ..."}
CLAUDE = {
    "a cut at the end of what came after": ([tool("Bash", CUT_END, command=f"cat {SKILL} log"), edit()], FIRST),
    "a preview": ([PREVIEW, edit()], NEVER),
    "a preview of what came before": ([previewed(f"cat log {SKILL}", LOG), edit()], NEVER),
    "a preview that holds it all": ([previewed(f"cat {SKILL} log", BODY + LOG), edit()], FIRST),
    "a preview, and the saved output": ([PREVIEW, read(SAVED), edit()], FIRST),
    "a preview, and the saved output later": ([PREVIEW, edit(), read(SAVED, limit=9), read(SAVED, offset=10)], LATER),
    "a preview, and a glance at the saved output": ([PREVIEW, tool("Bash", command=f"head {SAVED}"), edit()], NEVER),
    "a preview of the saved output": ([PREVIEW, previewed(f"cat {SAVED}", BODY[:900]), edit()], NEVER),
    "a failed command's cut output": ([tool("Bash", CUT_ERROR, command=f"cat {SKILL}; make"), edit()], NEVER),
    "a read": ([read(), edit(), read(), edit()], FIRST),
    "pages": ([read(limit=30), read(offset=31), edit()], FIRST),
    "a glance": ([read(limit=4), edit(), tool("Bash", command=f"cat {SKILL}")], LATER),
    "the skill tool": ([tool("Skill", skill="storage"), edit()], FIRST),
    "a forked skill": ([FORKED, edit()], NEVER),
    "a typed command": (
        [said("<command-message>x</command-message>\n<command-name>/storage</command-name>"), edit()],
        FIRST,
    ),
    "a preload": (
        [said([{"type": "text", "text": "Base directory for this skill: .claude/skills/storage\n"}]), edit()],
        FIRST,
    ),
    "an attached file": ([ATTACHED, edit()], FIRST),
    "a skill that has moved since": ([read(".agents/skills/storage/SKILL.md"), edit("core/gone.rs")], FIRST),
    "a refused read": ([tool("Read", FAILED, file_path=SKILL), edit()], NEVER),
    "a refused edit": ([edit(**FAILED), tool("Bash", FAILED, command=f"echo > {FILE}")], None),
    "an edit before failing tests": ([tool("Bash", TESTS_FAILED, command="cd core; sed -i s/a/b/ x.rs; make")], NEVER),
    "a subagent in the lead's file": ([read(), [record | {"isSidechain": True} for record in edit()]], NEVER),
    "a subagent's progress": ([[{"type": "progress", "data": {"message": edit()[0]}}]], None),
}


@pytest.mark.parametrize("name", CLAUDE)
def test_claude_code(name, claude, audit):
    claude(*CLAUDE[name][0])
    assert counts(audit()) == CLAUDE[name][1]


def call(name, arguments, key="c"):
    return {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": key}


def custom(name, text):
    return {"type": "custom_tool_call", "name": name, "input": text, "call_id": "p"}


def item(kind, **fields):
    return {"type": "item_completed", "item": {"type": kind, "id": f"exec-{kind}", "status": "completed"} | fields}


PATCHED, CAT = custom("apply_patch", PATCH), call("exec_command", {"cmd": f"sed -n '1,220p' {SKILL}"})
TYPED = f"<skill>\n<name>storage</name>\n<path>{SKILL}</path>\n"
RAN = item("CommandExecution", command=["sh", "-c", f"cat {SKILL}"])


def cut(head, tail, key="c"):
    return {"type": "function_call_output", "call_id": key, "output": f"Output:\n{head}…5286 tokens truncated…{tail}"}


CODEX = {
    "a cut in it": ([CAT, cut(BODY[:900], BODY[1000:]), PATCHED], NEVER),
    "a cut through its start": ([CAT, cut(LOG, BODY[1000:]), PATCHED], NEVER),
    "a cut around it": ([CAT, cut(LOG, LOG), PATCHED], NEVER),
    "a cut after it, and an edit of it since": ([CAT, cut(BODY[:-9] + LOG, LOG), PATCHED], FIRST),
    "a cut in a script's output": ([RAN, cut(json.dumps(BODY[:900])[:-1], LOG, "script"), PATCHED], NEVER),
    "a cut in the next script's": ([RAN, cut(BODY + LOG, LOG, "one"), cut(LOG, LOG, "two"), PATCHED], FIRST),
    "a command": ([CAT, PATCHED], FIRST),
    "a program with arguments": ([call("shell", {"command": ["apply_patch", PATCH]}), CAT], LATER),
    "a working folder": ([call("shell_command", {"command": f"cat ../{SKILL}", "workdir": "core"}), PATCHED], FIRST),
    "a typed skill": ([{"type": "message", "role": "user", "content": [{"text": TYPED}]}, PATCHED], FIRST),
    "a script": ([custom("exec", f"await tools.apply_patch({json.dumps(PATCH)})")], NEVER),
    "what a script ran": ([RAN, item("FileChange", changes={FILE: {}})], FIRST),
    "a script's patch, where only commands are recorded": (
        [item("CommandExecution", command=["ls"]), custom("exec", f"await tools.apply_patch(`{PATCH}`)")],
        NEVER,
    ),
    "a patch that failed": (
        [PATCHED, {"type": "custom_tool_call_output", "call_id": "p", "output": "apply_patch verification failed"}],
        None,
    ),
    "a missing file": (
        [CAT, {"type": "function_call_output", "call_id": "c", "output": f"sed: {SKILL}: No such file"}, PATCHED],
        NEVER,
    ),
}


@pytest.mark.parametrize("name", CODEX)
def test_codex(name, codex, audit):
    codex(*CODEX[name][0])
    assert counts(audit()) == CODEX[name][1]


def test_a_subagent_is_an_agent_of_its_leads_session_which_has_forge_or_not(claude, audit):
    claude(read(), edit(), name="lead")
    claude(said("Fix it\n\n## Skills to load before work\n"), edit(), name="lead/subagents/workflows/1/agent-a")
    claude(edit(), name="agent-b")
    claude(tool("Bash", {"content": "## Skills to load before work"}, command="cat notes.md"), edit())

    report = audit()

    assert (report["sessions"], counts(report)) == (2, (4, 1, 0))
    assert report["with_forge"] == {"changed": 3, "read_first": 1}
    assert report["without_forge"] == {"changed": 1, "read_first": 0}


def test_a_fork_inherits_its_parents_reads_and_does_not_repeat_its_changes(claude, codex, audit):
    turn, time = edit(), days_ago(1)
    claude(turn, time=time)
    claude(turn, read(), edit(), time=time)
    codex(CAT, PATCHED, id="parent")
    fork = {"forked_from_id": "parent", "session_id": "parent", "subagent_history_start_ordinal": 3}
    codex(CAT, PATCHED, **fork)
    codex(CAT, PATCHED, PATCHED | {"call_id": "own"}, folder="archived_sessions", **fork)

    report = audit()

    assert (report["sessions"], counts(report)) == (3, (3, 2, 1))


@pytest.mark.parametrize(("forked", "expected"), [(1, (2, 1, 0)), (3, (2, 0, 0))])
def test_a_forked_subagent_has_what_its_lead_had_read_by_then(claude, audit, forked, expected):
    claude(read(), name="lead", time=days_ago(2))
    reference = [{"type": "fork-context-ref", "parentSessionId": "lead", "cwd": None}]
    claude(reference, edit(), name="lead/subagents/agent-fork", time=days_ago(forked))
    claude(edit(), name="lead/subagents/agent-fresh")
    assert counts(audit()) == expected


def test_codexs_forks_and_rewinds_that_hold_no_copy_of_the_history(codex, audit):
    base = {"history_base": {"thread_id": "1"}}
    codex(CAT, PATCHED, id="1")
    codex(PATCHED | {"call_id": "again"}, id="1", name="1_rewound", **base)
    assert counts(audit()) == FIRST

    codex(PATCHED | {"call_id": "own"}, id="2", forked_from_id="1", folder="archived_sessions", **base)
    assert counts(audit()) == (2, 2, 0)


def test_a_file_that_git_ignores_is_governed_as_forge_rules_says(project, claude, forge, audit):
    project.write(".gitignore", "core/generated.rs\n")
    claude(edit(project.write("core/generated.rs", "")))
    assert "storage" in forge("rules", "core/generated.rs").stdout
    assert counts(audit()) == NEVER


def test_worktrees_and_subfolders_count_and_other_projects_do_not(project, claude, codex, audit, monkeypatch):
    beside = project.path.with_name("tree")
    project.git("worktree", "add", "-q", beside)
    project.git("init", "-q", "core/vendored")
    for folder in beside, project / ".claude/worktrees/gone":
        claude(read(), edit(), folder=folder)
    claude(edit("pager.rs"), folder=project / "core")
    for folder in f"{project.path}-other", project / "core/vendored":
        claude(edit(), folder=folder)
        codex(PATCHED, cwd=str(folder))

    assert (audit()["sessions"], counts(audit())) == (3, (3, 2, 0))
    monkeypatch.chdir(beside)
    assert counts(audit()) == (3, 2, 0)


def test_a_personal_namesake_is_not_the_skill_and_another_agents_copy_is(home, project, claude, audit):
    home.add_skill("storage", "My own.")
    claude(tool("Skill", skill="storage"), edit())
    claude(read(project.add_skill("storage", "For Codex.", root=".agents/skills")), edit())
    assert counts(audit()) == (2, 1, 0)


@pytest.mark.parametrize("package", ["api", "cli"])
@pytest.mark.parametrize("is_copy", [False, True])
def test_packages_may_have_skills_of_one_name(package, is_copy, project, claude, audit):
    project.write(".forge/config.toml", '[route.style]\npaths = ["*.py"]\n')
    for each in "api", "cli":
        project.add_skill("style", "Style." if is_copy else f"Of the {each}.", root=f"{each}/.claude/skills")
    claude(tool("Skill", skill="style"), edit(f"{package}/a.py"))
    claude(read(f"{package}/.claude/skills/style/SKILL.md"), edit(f"{package}/a.py"))
    claude(read("api/.claude/skills/style/SKILL.md"), edit("cli/a.py"))
    assert counts(audit()) == (3, 3 if is_copy else 2, 0)


def test_a_packages_own_skill_stands_in_for_the_projects(project, claude, audit):
    project.add_skill("storage", "The core's own pages.", root="core/.claude/skills")
    claude(read(f"core/{SKILL}"), edit())
    claude(read(), edit())
    assert counts(audit()) == (2, 1, 0)


def test_only_sessions_since_the_skill_and_the_given_day_count(claude, audit):
    for days in 200, 50, 1:
        claude(edit(), time=days_ago(days))
    assert (audit()["sessions"], counts(audit())) == (3, (2, 0, 0))
    assert (audit("--since", 7)["sessions"], counts(audit("--since", 7))) == (1, NEVER)


def test_it_counts_what_it_cannot_read_and_keeps_no_text(home, claude, forge):
    saved = claude(edit())
    saved.with_name("noise.jsonl").write_bytes(b"\xff\x00 not JSON")
    saved.with_name("summary.jsonl").write_text('{"type": "summary"}\n')
    home.write(".codex/sessions/rollout-old.jsonl.zst", b"(\xb5/\xfd")

    done = forge("audit")

    assert done.stdout.startswith(
        "In 1 session, agents made 1 change that a skill governs, and had read it first in 0."
    )
    assert "2 saved files could not be read" in done.stderr
    kept = [path for path in home.path.rglob("*") if path.is_file() and b"SECRET" in path.read_bytes()]
    assert kept == [saved]


def test_a_record_of_any_shape_is_skipped(claude, codex, audit):
    chance = random.Random(0)

    def damaged(value):
        if chance.random() < 0.1:
            return chance.choice([None, 7, "", "\0", "\ud800.md", [], {}, [[]], True])
        if isinstance(value, dict):
            return {key: damaged(part) for key, part in value.items()}
        return list(map(damaged, value)) if isinstance(value, list) else value

    def with_damage(records):
        return [{key: damaged(value) for key, value in record.items()} for record in records]

    for _ in range(20):
        claude(*(with_damage(turn) for turns, _ in CLAUDE.values() for turn in turns))
        codex(*with_damage(payload for payloads, _ in CODEX.values() for payload in payloads))

    assert audit()["sessions"] >= 30


def test_without_rules_it_points_to_tune(project, claude, forge):
    os.remove(project / ".forge/config.toml")
    claude(edit())
    assert "`forge tune`" in forge("audit").stdout


@needs_pty
def test_a_terminal_gets_a_bar_for_each_skill(claude):
    claude(read(), edit())
    claude(edit())
    with Terminal(*map(str, forge_command("audit"))) as terminal:
        assert "█" * 10 + "░" * 10 in terminal.finish()[1]
