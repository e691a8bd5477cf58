"""What a team meets as it takes forge up: few files, a next step, and no harm to those who lack it."""

import json
import shlex
import subprocess
import tomllib

import pytest

from forge_skills.agents.table import WIRED
from forge_skills.cli.main import main
from forge_skills.errors import WriteRefused
from forge_skills.init.setup import plan_install
from forge_skills.init.status import WIRED_HOSTS
from forge_skills.settings import open_workspace

EVERY_AGENT = [f"--agent={name}" for name in WIRED]
OWN = ["forge-build", "forge-discover", "forge-tune"]


def untracked(project):
    return set(project.git("ls-files", "--others", "--exclude-standard").splitlines())


def git_add_line(said):
    return shlex.split(said.partition("git add")[2].partition("\n")[0])


def test_hooks_only_leaves_one_file_an_agent_and_a_later_init_adds_the_commands(project, forge):
    project.add_skill("pdf", "Merge PDF files.")
    before = untracked(project)
    assert "without --hooks-only" in forge("init", *EVERY_AGENT, "--hooks-only").stdout
    assert len(untracked(project) - before) == len(WIRED) + 1  # and the registry
    assert "lost" not in forge("doctor").stdout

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


@pytest.mark.parametrize("is_manual", ["false", "true"])
def test_a_registry_with_the_users_own_skills_is_not_offered_for_committing(project, home, forge, is_manual):
    home.write(".claude/skills/mine/SKILL.md", f"---\ndescription: Mine.\ndisable-model-invocation: {is_manual}\n---\n")
    said = forge("init", "--agent=claude").stdout
    assert ".claude/settings.json" in git_add_line(said)
    assert ".forge/skill-registry.md" not in git_add_line(said)
    assert "forge init --team" in said


def test_settings_that_cannot_be_taken_out_of_team_mode_are_named(project, forge):
    forge("init", "--agent=claude", "--team")
    config = project / ".forge/config.toml"
    config.write_bytes(saved := config.read_text().encode("utf-16"))
    said = forge("init", "--remove", "--team", code=3)
    assert "not UTF-8" in said.stdout and ".forge/config.toml needs your edit" in said.stderr
    assert config.read_bytes() == saved


def test_init_leads_to_rules_until_there_are_some(project, forge):
    project.add_skill("pdf", "Merge PDF files.")
    last = forge("init", "--agent=claude", "--agent=codex").stdout.splitlines()[-1]
    assert "/forge.tune ($forge-tune in Codex)" in last
    project.write(".forge/config.toml", '[route.pdf]\npaths = ["*.pdf"]\n')
    assert "run /forge.tune" not in forge("init").stdout


@pytest.mark.parametrize("before", [None, "", "[registry]\n", '[registry]\nexclude = ["old-*"]  # ours\n', "[hooks]\n"])
@pytest.mark.parametrize("steps", [["codex", "team"], ["team", "codex"]])
@pytest.mark.parametrize("first_out", ["--agent=codex", "--team"])
def test_the_setting_that_keeps_forges_commands_unlisted_leaves_no_trace(project, before, steps, first_out):
    config = project / ".forge/config.toml"
    if before is not None:
        project.write(".forge/config.toml", before)
    for step in steps:
        assert main(["init", "--agent=claude", "--team" if step == "team" else "--agent=codex"]) == 0
    assert tomllib.loads(config.read_text())["registry"]["exclude"][-3:] == OWN

    assert main(["init", "--remove", first_out, *["--agent=gemini"] * (first_out == "--team")]) == 0
    assert ("forge-tune" in config.read_text()) == (first_out == "--team")
    assert main(["init", "--remove"]) == 0
    assert (config.read_text() if config.exists() else None) == before


@pytest.mark.parametrize(
    ("agent", "file", "key"),
    [
        ("claude", ".claude/settings.json", "command"),
        ("codex", ".codex/hooks.json", "command"),
        ("copilot", ".github/hooks/forge.json", "bash"),
    ],
)
def test_a_teammate_without_forge_hears_of_it_at_the_start_and_not_at_a_read(project, forge, agent, file, key):
    forge("init", "--agent", agent)
    hooks = {event.lower(): entries[0] for event, entries in json.loads((project / file).read_text())["hooks"].items()}

    def run(event, **options):
        action = hooks[event].get("hooks", [hooks[event]])[0]
        return subprocess.run(["/bin/sh", "-c", action[key]], input="{}", capture_output=True, text=True, **options)

    start, read = (run(event, env={"PATH": "/nowhere"}) for event in ("sessionstart", "posttooluse"))
    assert (start.returncode, start.stderr, read.returncode, read.stdout, read.stderr) == (0, "", 0, "", "")
    (notice,) = json.loads(start.stdout).values()
    assert "pipx install" in notice
    assert "pipx install" not in run("sessionstart").stdout


def test_hooks_as_an_earlier_release_wrote_them_are_brought_up_to_date(project, forge):
    def action(name):
        return [{"type": "command", "command": f"forge-skills hook copilot {name}"}]

    old = {"version": 1, "hooks": {"sessionStart": action("start"), "subagentStart": action("delegate")}}
    file = project.write(".github/hooks/forge.json", json.dumps(old))
    assert "lost" not in forge("doctor").stdout

    forge("init")

    hooks = json.loads(file.read_text())["hooks"]
    assert {event: len(entries) for event, entries in hooks.items()} == dict.fromkeys(
        ("sessionStart", "userPromptSubmitted", "postToolUse"), 1
    )
    assert "bash" in hooks["sessionStart"][0]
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


def test_cursors_tool_hook_does_not_fail_without_forge(project, forge):
    forge("init", "--agent=cursor")
    (entry,) = json.loads((project / ".cursor/hooks.json").read_text())["hooks"]["postToolUse"]
    assert subprocess.run(["/bin/sh", "-c", entry["command"]], env={"PATH": "/nowhere"}).returncode == 0


def test_settings_that_change_after_the_plan_is_made_are_not_overwritten(project):
    file = project.write(".claude/settings.json", "{}")
    options = dict.fromkeys(("user", "team_mode", "allow_reads", "prompts", "hooks_only"), False)
    plan = plan_install(open_workspace(), [WIRED_HOSTS["claude"]], **options)
    file.write_text('{"model": "x"}')

    with pytest.raises(WriteRefused, match="has just changed"):
        plan.apply()

    assert file.read_text() == '{"model": "x"}'
    assert not (project / ".claude/commands").exists()


def test_a_receipt_that_a_clone_links_to_is_not_read(project, home, forge):
    home.write("other/init.json", '{"format": 99}')
    project.link(".forge/local", home / "other")
    assert "newer forge" not in forge("init", "--agent=claude", "--dry-run").stderr
