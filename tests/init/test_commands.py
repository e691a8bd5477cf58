import json
import re
import shlex

from forge_skills.init.hook_files import with_checksum

TUNE = {
    "claude": ".claude/commands/forge.tune.md",
    "gemini": ".gemini/commands/forge.tune.toml",
    "opencode": ".opencode/commands/forge.tune.md",
    "codex": ".codex/skills/forge-tune/SKILL.md",
    "copilot": ".github/skills/forge-tune/SKILL.md",
    "cursor": ".cursor/skills/forge-tune/SKILL.md",
}


def test_every_agent_gets_the_tune_command_until_it_is_removed(project, forge):
    forge("init", *(f"--agent={agent}" for agent in TUNE))
    for file in TUNE.values():
        text = (project / file).read_text()
        assert "[route.go-style]" in text
        assert not re.search(r"!`|!\{|@\{|\$\d", text)  # agents would run or fill these in
    forge("init", "--remove")
    assert [file for file in TUNE.values() if (project / file).exists()] == []


def test_the_tune_workflows_example_passes_the_checks_that_it_names(project, forge):
    forge("init", "--agent=claude")
    text = (project / TUNE["claude"]).read_text()
    project.write(".forge/config.toml", re.search(r"(?s)```toml\n(.*?)```", text)[1])
    cases = project.write(".forge/evals.json", re.search(r"(?s)```json\n(.*?)```", text)[1])
    project.add_skill("go-style", "Our conventions for Go.")
    project.add_skill("house-rules", "How we work here.")
    for file in "net/dial.go", "gen/api.go", "docs/setup.md":
        project.write(file, "")
    project.git("add", "-A")

    for command in dict.fromkeys(re.findall(r"`forge-skills (.*?)`", text)):
        forge(*shlex.split(command))
    assert json.loads(forge("eval", "--json").stdout)["passed"] == len(json.loads(cases.read_text()))


def test_the_checksum_in_committed_files_never_changes():
    text = "Café\n<!-- Written by forge init, format 1, checksum {} -->\n"
    assert with_checksum(text.format("")) == with_checksum(text.format("1-0a")) == text.format("3a-e0cf294c")
