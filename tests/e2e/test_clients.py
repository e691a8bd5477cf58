"""The real clients, wired by `forge init` alone."""

import json

import pytest
from e2e.clients import CLIENTS
from e2e.mock_model import BLOCK, MARKER, SUGGESTIONS, TASK

DESCRIPTION = "Write table-driven Go tests. Use when writing Go tests for a parser or any package."
BODY = "THE-SKILLS-OWN-TEXT"


def init(forge, name, *options):
    forge("init", "--agent", CLIENTS[name].agent, *CLIENTS[name].init_options, *options)


def history(forge):
    return json.loads(forge("history", "--json").stdout)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_subagent_is_given_its_skill_and_reads_it(name, home, project, forge, session):
    path = project.add_skill("go-testing", DESCRIPTION, root="skills", body=BODY)
    project.add_skill("slides", "Make slide decks.", root="skills")
    init(forge, name)

    model = session(name)

    assert "| go-testing |" in (project / ".forge/local/skill-registry.md").read_text()
    assert "skill-registry.md" in model.orchestrator[0]
    given = model.subagent[1 if name == "codex" else 0]  # Codex's subagent first runs delegate itself
    assert given.count(BLOCK) == 1
    assert f"- {path}" in given
    assert BODY not in given
    assert BODY in model.subagent[-1]
    if pattern := CLIENTS[name].transcripts:
        transcript = "\n".join(file.read_text() for file in home.path.glob(pattern))
        report = forge("verify", "go-testing", "slides", stdin=transcript, code=1).stdout
        assert "go-testing: read (" in report
        assert "slides: NOT followed" in report


@pytest.mark.parametrize("name", CLIENTS)
def test_a_doubtful_skill_is_suggested_to_the_subagent_by_its_type(name, project, forge, session):
    path = project.add_skill("house", "How we work here.", root="skills", body=BODY)
    rules = f'[route.house]\nalways = true\n[delegate]\nread-only-subagents = ["{CLIENTS[name].subagent}"]\n'
    project.write(".forge/config.toml", rules)
    init(forge, name)

    model = session(name)

    given = model.subagent[1 if name == "codex" else 0]
    assert given.count(SUGGESTIONS) == 1
    assert BLOCK not in given
    assert f"- {path}" in given
    assert "house: How we work here." in given
    assert BODY in model.subagent[-1]


def test_claudes_limit_on_context_does_not_cut_a_long_task(project, forge, session):
    path = project.add_skill("house", "How we work here.", root="skills")
    project.write(".forge/config.toml", "[route.house]\nalways = true\n")
    init(forge, "claude")
    task = "Mind the gap. " * 2000

    given = session("claude", task=task).subagent[0]

    assert task in given
    assert f"- {path}" in given


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])
def test_a_client_started_in_a_package_hands_over_that_packages_skill(name, project, forge, session):
    outer = project.add_skill("go-testing", DESCRIPTION, root=".agents/skills")
    inner = project.add_skill("go-testing", DESCRIPTION, root="apps/shop/.agents/skills", body=BODY)
    forge("init", "--agent", name, "--user")  # from a subfolder, Claude Code runs only the user's hooks

    model = session(name, folder=project / "apps/shop")

    given = model.subagent[1 if name == "codex" else 0]
    assert f"- {inner}" in given
    assert f"- {outer}" not in given
    assert BODY in model.subagent[-1]


def test_copilots_committed_hook_gives_the_subagent_its_skill(project, forge, session):
    path = project.add_skill("go-testing", DESCRIPTION, root="skills", body=BODY)
    forge("init", "--agent", "copilot")

    model = session("copilot")

    assert f"- {path}" in model.subagent[0]
    assert BODY in model.subagent[-1]
    assert [handoff["read"] for handoff in history(forge)["handoffs"]] == [["go-testing"]]


@pytest.mark.parametrize("name", CLIENTS)
def test_the_leads_line_becomes_exact_paths(name, project, forge, session):
    path = project.add_skill("house", "How we work here.", root="skills", body=BODY)
    by_words = project.add_skill("go-testing", DESCRIPTION, root="skills")
    init(forge, name)

    model = session(name, task=f"{TASK}\nSkills: house")

    assert "Skills: NAME, NAME" in model.orchestrator[0]
    assert "house: How we work here." in model.orchestrator[0]
    block = model.subagent[1 if name == "codex" else 0].partition(BLOCK)[2].partition(SUGGESTIONS)[0]
    assert f"- {path}" in block
    assert str(by_words) not in block
    assert BODY in model.subagent[-1]
    (handoff,) = history(forge)["handoffs"]
    assert handoff["read"] == (["house"] if name in ("claude", "opencode", "opencode2") else None)


@pytest.mark.parametrize("name", CLIENTS)
def test_a_subagent_that_opens_a_file_is_told_of_its_skill_and_its_read_shows(name, project, forge, session):
    path = project.add_skill("storage", "What to keep in mind.", root="skills", body=BODY)
    project.write(".forge/config.toml", '[route.storage]\npaths = ["core/**"]\n')
    file = project.write("core/pager.rs", "fn main() {}\n")
    init(forge, name)

    model = session(name, task="Tidy up.", first_step=CLIENTS[name].read(str(file)))

    assert f"- {path}" not in model.subagent[0]
    assert f"- {path}" in model.subagent[1].partition("## Skills for this file")[2]
    assert BODY in model.subagent[-1]
    assert model.subagent[-1].count("## Skills for this file") == 1
    table = [line.split()[:5] for line in forge("history", "--skills").stdout.splitlines()]
    assert ["storage", "1", "0", "1", "0"] in table


def test_codex_is_told_of_a_skill_after_a_patch(project, forge, session):
    path = project.add_skill("storage", "What to keep in mind.", root="skills")
    project.write(".forge/config.toml", '[route.storage]\npaths = ["core/**"]\n')
    init(forge, "codex")
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: core/new.rs\n+fn new() {}\n*** End Patch\nEOF"

    model = session(
        "codex", task="Tidy up.", first_step=CLIENTS["codex"].shell(patch), options=["-s", "workspace-write"]
    )

    assert f"- {path}" in model.subagent[1].partition("check your change to core/new.rs")[2]


def test_a_preloaded_skill_is_not_handed_out_and_counts_as_read(home, project, forge, session, monkeypatch):
    project.add_skill("go-testing", DESCRIPTION, body=BODY)
    project.write(
        ".claude/agents/tester.md", "---\nname: tester\ndescription: Tests.\nskills: [go-testing]\n---\nTest."
    )
    init(forge, "claude")
    monkeypatch.setattr(CLIENTS["claude"], "subagent", "tester")

    given = session("claude").subagent[0]

    assert BODY in given
    assert BLOCK not in given
    transcript = "\n".join(file.read_text() for file in home.path.glob(CLIENTS["claude"].transcripts))
    assert "go-testing: read (" in forge("verify", "go-testing", stdin=transcript).stdout


@pytest.mark.parametrize("allowed", [False, True])
@pytest.mark.parametrize("name", ["claude", "gemini"])
def test_a_global_skill_is_readable_only_with_allow_reads(name, allowed, home, forge, session):
    home.add_skill("go-testing", DESCRIPTION, root=".agents/skills", body=BODY)
    init(forge, name, *["--allow-reads"] * allowed)

    model = session(name)

    assert model.has_read
    assert (BODY in model.subagent[-1]) == allowed
    assert ("may not read" in forge("doctor").stdout) != allowed


@pytest.mark.parametrize("name", CLIENTS)
def test_a_teammate_without_forge_can_still_delegate(name, project, forge, session):
    project.write(".forge/config.toml", "[hooks]\nprompt = true\n")
    forge("init", *(f"--agent={client.agent}" for client in CLIENTS.values()))  # Copilot also runs Claude Code's hooks

    file = project.write("notes.txt", BODY)

    model = session(name, with_forge=False, first_step=CLIENTS[name].read(str(file)))

    assert BODY in model.subagent[-1]
    assert "forge-skills" not in model.subagent[-1].partition(BODY)[2][:2000]
    assert BLOCK not in model.subagent[0]


def test_claude_tells_a_teammate_without_forge_once_and_reports_no_error_at_a_read(home, project, forge, session):
    init(forge, "claude")
    step = CLIENTS["claude"].read(str(project.write("notes.txt", BODY)))

    session("claude", with_forge=False, first_step=step)

    records = [line for file in home.path.glob(".claude/projects/**/*.jsonl") for line in file.read_text().splitlines()]
    errors = [line for line in records if "hook_non_blocking_error" in line]
    assert len([line for line in errors if "SessionStart" in line and "forge-skills" in line]) == 1
    assert not [line for line in errors if "PostToolUse" in line]


@pytest.mark.parametrize("name", CLIENTS)
def test_the_prompt_hook_offers_skills_to_the_orchestrator(name, project, forge, session):
    path = project.add_skill("go-testing", DESCRIPTION, root="skills")
    init(forge, name, "--prompts")

    assert f"- {path}" in session(name, f"{TASK} {MARKER}").orchestrator[0]


def test_the_prompt_hook_offers_a_skill_once_until_the_session_is_compacted(project, forge, session):
    project.add_skill("go-testing", DESCRIPTION, root="skills")
    init(forge, "claude", "--prompts")

    def offers(*options):
        return session("claude", f"{TASK} {MARKER}", task=None, options=options).orchestrator[-1].count(BLOCK)

    assert offers() == 1
    assert offers("--continue") == 1  # the first, still in the conversation
    assert len(json.loads(forge("history", "--json").stdout)["handoffs"]) == 1
    session("claude", "/compact", task=None, options=["--continue"])
    assert offers("--continue") == 1
    assert len(json.loads(forge("history", "--json").stdout)["handoffs"]) == 2


@pytest.mark.parametrize("name", ["opencode", "opencode2"])
def test_a_resumed_opencode_session_has_the_start_text_and_its_earlier_offer(name, project, forge, session):
    path = project.add_skill("go-testing", DESCRIPTION, root="skills")
    init(forge, name, "--prompts")
    session(name, f"{TASK} {MARKER}", task=None)

    given = session(name, f"{TASK} {MARKER}", task=None, options=["--continue"]).orchestrator[-1]

    assert given.count("Skills: NAME, NAME") == 1
    assert given.count(f"- {path}") == 1


@pytest.mark.parametrize("name", ["claude", "opencode"])
def test_the_discover_command_expands_with_its_arguments(name, forge, session, monkeypatch):
    init(forge, name)
    if name == "opencode":
        program = CLIENTS[name].command("")[:2]
        monkeypatch.setattr(CLIENTS[name], "command", lambda _: [*program, "--command", "forge.discover", MARKER])

    expanded = session(name, f"/forge.discover {MARKER}").orchestrator[0]

    assert "init --steps discover" in expanded
    assert f"words, if any: {MARKER}" in expanded
