"""`forge audit`, on the sessions that the real clients save."""

import json

import pytest
from e2e.clients import CLIENTS
from e2e.mock_model import MARKER


@pytest.fixture
def skills(project, rule):
    project.write("core/pager.rs", "one\n")
    return {name: rule(name, 'paths = ["core/**"]') for name in ("typed", "early", "late", "never")}


def audited(forge):
    report = json.loads(forge("audit", "--json").stdout)
    return report, {row["name"]: (row["changed"], row["read_first"], row["read_later"]) for row in report["skills"]}


def test_claude_codes_sessions(project, skills, forge, session, monkeypatch):
    project.write(".claude/agents/worker.md", "---\nname: worker\ndescription: Works.\nskills: [late]\n---\nWork.")
    monkeypatch.setattr(CLIENTS["claude"], "subagent", "worker")
    edit = {"file_path": str(project / "core/pager.rs"), "old_string": "one", "new_string": "two"}
    steps = [("Edit", edit | {"old_string": "absent"}), ("Bash", {"command": f"cat {skills['early']}"})]
    steps += [("Bash", {"command": f"head -2 {skills['never']}"}), ("Edit", edit), ("Skill", {"skill": "late"})]
    write = "Write", {"file_path": str(project / "core/new.rs"), "content": ""}
    allowed = ["--allowedTools", "Bash,Edit,Write,Skill"]

    session("claude", f"/typed {MARKER}", options=allowed, lead_steps=steps, first_step=write)
    report, counts = audited(forge)

    assert counts == {"typed": (2, 1, 0), "early": (2, 1, 0), "late": (2, 1, 1), "never": (2, 0, 0)}
    assert (report["sessions"], report["with_forge"]["changed"]) == (1, 0)

    session("claude", options=["--continue", "--fork-session"], task=None)
    assert audited(forge)[1] == counts

    forge("init", "--agent", "claude")
    session("claude", options=allowed, lead_steps=[("Bash", {"command": "cd core && echo x >> new.rs"})], task=None)
    assert audited(forge)[0]["with_forge"] == {"changed": 4, "read_first": 0}


def test_codexs_sessions(project, skills, forge, session):
    codex = CLIENTS["codex"]
    project.link(".agents/skills/typed", "../../.claude/skills/typed")
    patch = "apply_patch <<'END'\n*** Begin Patch\n*** Update File: core/pager.rs\n@@\n-{}\n+two\n*** End Patch\nEND"
    steps = [codex.shell(patch.format("absent")), codex.read(skills["early"]), codex.shell(patch.format("one"))]
    steps += [codex.shell(f"sed -n 1,2p {skills['never']}"), codex.read(skills["late"])]
    forge("init", "--agent", "codex")

    options = ["-s", "danger-full-access"]
    session(
        "codex", f"$typed {MARKER}", options=options, lead_steps=steps, first_step=codex.shell("echo > core/new.rs")
    )
    report, counts = audited(forge)

    assert {name: count[:2] for name, count in counts.items()} == {
        "typed": (2, 1),
        "early": (2, 1),
        "late": (2, 0),
        "never": (2, 0),
    }
    assert counts["late"][2] >= 1
    assert (report["sessions"], report["without_forge"]["changed"]) == (1, 0)


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_an_output_that_the_client_cuts_is_no_read(name, project, skills, forge, session):
    with skills["never"].open("a") as file:
        file.writelines(f"Step {number} says what to do, and why that matters.\n" for number in range(1500))
    commands = f"cat {skills['early']} {skills['never']}", "echo two > core/pager.rs"
    steps, options = list(map(CLIENTS["codex"].shell, commands)), ["-s", "danger-full-access"]
    if name == "claude":
        steps, options = [("Bash", {"command": command}) for command in commands], ["--allowedTools", "Bash,Edit"]

    session(name, options=options, lead_steps=steps, task=None)

    counts = audited(forge)[1]
    assert (counts["early"], counts["never"]) == ((1, 1, 0), (1, 0, 0))
