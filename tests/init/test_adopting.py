"""What a team meets as it takes forge up: few files, a next step, and no harm to those who lack it."""

import json
import shlex
import subprocess

import pytest

from forge_skills.agents.base import agent_for
from forge_skills.agents.table import WIRED
from forge_skills.errors import WriteRefused
from forge_skills.init.plan import Plan
from forge_skills.init.setup import plan_install
from forge_skills.settings import open_workspace

EVERY_AGENT = [f"--agent={name}" for name in WIRED]


def untracked(project):
    return set(project.git("ls-files", "--others", "--exclude-standard").splitlines())


def git_add_line(said):
    return shlex.split(said.partition("git add")[2].partition("\n")[0])


def test_hooks_only_leaves_one_file_an_agent_and_a_later_init_adds_the_commands(project, forge):
    project.add_skill("pdf", "Merge PDF files.")
    before = untracked(project)
    assert "/forge.tune" not in forge("init", *EVERY_AGENT, "--hooks-only").stdout
    assert len(untracked(project) - before) == len(WIRED) + 1  # and the registry
    assert "lacks" not in forge("doctor").stdout

    forge("init")
    forge("init", "--hooks-only")
    assert (project / ".claude/commands/forge.tune.md").exists()


@pytest.mark.parametrize("folder", [".", "a folder"])
def test_the_git_add_line_takes_all_that_init_made_and_nothing_else(project, forge, folder):
    project.write("a folder/notes.txt", "")
    said = forge("init", *EVERY_AGENT, "--team", cwd=project / folder).stdout
    project.git("-C", folder, "add", *git_add_line(said))
    assert untracked(project) == {"a folder/notes.txt"}
    project.git("commit", "-qm", "forge")
    assert "git add" not in forge("init").stdout


@pytest.mark.parametrize("is_inline", [False, True])
def test_the_git_add_line_takes_nothing_personal(project, home, forge, is_inline):
    home.add_skill("mine", "PRIVATE.")
    home.write(".config/forge-skills/config.toml", '[registry]\nglobals = "inline"' * is_inline)
    files = git_add_line(forge("init", "--agent=claude", "--allow-reads").stdout)
    assert ".claude/settings.json" in files
    assert (".forge/skill-registry.md" in files) != is_inline
    assert not any("PRIVATE" in (project / file).read_text() or "local" in file for file in files)


@pytest.mark.parametrize("agent", WIRED)
def test_an_agent_takes_at_most_120_lines(project, forge, agent):
    forge("init", "--agent", agent, "--prompts")
    files = [project / name for name in untracked(project) if not name.startswith(".forge/")]
    assert 0 < sum(file.read_text().count("\n") for file in files) <= 120


def test_settings_that_cannot_be_taken_out_of_team_mode_are_named(project, forge):
    forge("init", "--agent=claude", "--team")
    config = project / ".forge/config.toml"
    config.write_bytes(saved := config.read_text().encode("utf-16"))
    said = forge("init", "--remove", "--team", code=3)
    assert "not UTF-8" in said.stdout and ".forge/config.toml needs your edit" in said.stderr
    assert config.read_bytes() == saved


def test_init_leads_to_rules_until_there_are_some(project, forge):
    project.add_skill("pdf", "Merge PDF files.")
    assert "`forge tune`, or $forge-tune in Codex" in forge("init", "--agent=codex").stdout
    project.write(".forge/config.toml", '[route.pdf]\npaths = ["*.pdf"]\n')
    assert "`forge tune`" not in forge("init").stdout


@pytest.mark.parametrize(
    ("root", "is_told"), [("tools/guides", True), ("web/.claude/skills", False), ("tests/data/skills", False)]
)
def test_init_tells_of_skills_that_no_agent_would_get(root, is_told, project, forge):
    project.add_skill("pdf", "Merge PDF files.", root=root)
    said = forge("init", "--agent=claude").stdout
    assert ("line that `forge doctor` prints" in said) == is_told
    assert ("Add a skill" in said) == root.startswith("tests")


@pytest.mark.parametrize(
    ("agent", "file"),
    [("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json"), ("copilot", ".github/hooks/forge.json")],
)
def test_a_teammate_without_forge_hears_of_it_at_the_start_and_not_at_a_read(project, forge, agent, file):
    forge("init", "--agent", agent)
    hooks = {event.lower(): entries[0] for event, entries in json.loads((project / file).read_text())["hooks"].items()}

    def run(event):
        action = hooks[event].get("hooks", [hooks[event]])[0]
        return subprocess.run(["/bin/sh", "-c", action["command"]], env={"PATH": "/nowhere"}).returncode

    assert (run("sessionstart"), run("posttooluse")) == (127, 0)


def test_a_project_and_a_user_get_the_same_commands_so_that_each_runs_once(project, home, forge):
    forge("init", "--agent=claude")
    forge("init", "--agent=claude", "--user")
    assert (project / ".claude/settings.json").read_text() == (home / ".claude/settings.json").read_text()


def test_hooks_as_an_earlier_release_wrote_them_are_brought_up_to_date(project, forge):
    def action(name):
        return [{"type": "command", "command": f"forge-skills hook copilot {name}"}]

    old = {"version": 1, "hooks": {"sessionStart": action("start"), "subagentStart": action("delegate")}}
    old["hooks"]["sessionStart"][0]["bash"] = (
        "command -v forge-skills >/dev/null || exit 0; forge-skills hook copilot start"
    )
    file = project.write(".github/hooks/forge.json", json.dumps(old))

    forge("init")

    hooks = json.loads(file.read_text())["hooks"]
    assert {event: len(entries) for event, entries in hooks.items()} == dict.fromkeys(
        ("sessionStart", "userPromptSubmitted", "postToolUse", "preCompact"), 1
    )
    assert hooks["sessionStart"] == action("start")
    forge("init", "--remove")
    assert not file.exists()


def test_an_earlier_hook_that_the_user_has_narrowed_stays_as_it_is(project, forge):
    entry = {"matcher": "startup", "hooks": [{"type": "command", "command": "forge-skills hook claude start"}]}
    file = project.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [entry]}}))
    forge("init")
    assert json.loads(file.read_text())["hooks"]["SessionStart"] == [entry]


def test_the_users_own_exclusion_of_a_command_stays(project, forge):
    config = project.write(".forge/config.toml", '[registry]\nexclude = ["forge-build"]\n')
    forge("init", "--agent=claude")
    forge("init", "--remove")
    assert "forge-build" in config.read_text()


def test_cursors_tool_hook_gets_an_input_that_is_appended_to_its_command(project, forge, rule):
    rule("storage", 'paths = ["core/**"]')
    forge("init", "--agent=cursor")
    (entry,) = json.loads((project / ".cursor/hooks.json").read_text())["hooks"]["postToolUse"]
    call = {"tool_name": "Read", "tool_input": {"file_path": str(project.write("core/a.rs", ""))}}
    command = f"{entry['command']} <<'END'\n{json.dumps(call | {'conversation_id': 'c'})}\nEND"
    assert "/storage/SKILL.md" in subprocess.check_output(["/bin/sh", "-c", command], text=True, input="")


def test_settings_that_change_after_the_plan_is_made_are_not_overwritten(project):
    file = project.write(".claude/settings.json", "{}")
    options = dict.fromkeys(("team", "allow_reads", "prompts", "hooks_only"), False)
    plan = Plan(str(project.path))
    plan_install(plan, open_workspace(), [agent_for("claude")], **options)
    file.write_text('{"model": "x"}')

    with pytest.raises(WriteRefused, match="has just changed"):
        plan.apply()

    assert file.read_text() == '{"model": "x"}'
    assert not (project / ".claude/commands").exists()
