import re
import shlex

import pytest

from forge_skills.init.own_files import WORKFLOWS

TUNE = {
    "claude": ".claude/commands/forge.tune.md",
    "gemini": ".gemini/commands/forge.tune.toml",
    "opencode": ".opencode/commands/forge.tune.md",
    "codex": ".codex/skills/forge-tune/SKILL.md",
    "copilot": ".github/skills/forge-tune/SKILL.md",
    "cursor": ".cursor/skills/forge-tune/SKILL.md",
}


def test_every_agents_command_fetches_its_steps_until_it_is_removed(project, forge):
    forge("init", *(f"--agent={agent}" for agent in TUNE))
    (command,) = {re.search("`forge-skills (.*?)`", (project / file).read_text())[1] for file in TUNE.values()}
    assert "rules" in forge(*shlex.split(command)).stdout
    forge("init", "--remove")
    assert [file for file in TUNE.values() if (project / file).exists()] == []


@pytest.mark.parametrize("workflow", WORKFLOWS)
def test_the_steps_need_no_settings_and_write_nothing(project, forge, workflow):
    project.write(".forge/config.toml", "[")
    assert "forge-skills " in forge("init", "--steps", workflow).stdout
    assert project.git("status", "--short", "-uall") == "?? .forge/config.toml\n"


def test_a_formatters_changes_are_no_edit_and_are_not_undone(project, forge):
    forge("init", "--agent=opencode")
    files = [path for path in (project / ".opencode").rglob("*") if path.is_file()]
    for file in files:
        file.write_text(file.read_text().replace('"', "'").replace(";\n", "\n").replace("  ", "\t") + "\n")

    again = forge("init")
    assert "Nothing to change" in again.stdout and "kept" not in again.stderr
    forge("init", "--remove")
    assert not (project / ".opencode").exists()


def test_a_command_file_is_the_same_in_every_release(project, forge):
    forge("init", "--agent=claude")
    assert "format 2, checksum 502c12de\n" in (project / TUNE["claude"]).read_text()
