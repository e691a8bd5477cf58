import json
import re

import pytest
from terminals import CTRL_C, CTRL_D, Terminal, needs_pty

from forge_skills.templates import render

ANSWERS = {
    "name": "tidy",
    "purpose": "Tidy notes",
    "trigger": "notes pile up",
    "paths": ["notes/**"],
    "tools": ["Read"],
    "adapters": ["claude"],
    "persona": "calm",
    "must": ["keep dates"],
    "must_not": ["delete"],
}
SKILL = ".claude/skills/tidy/SKILL.md"
REPLIES = [
    ("Name:", "tidy"),
    ("Purpose:", "Tidy notes"),
    ("Trigger:", "notes pile up"),
    ("Files:", "notes/**"),
    ("Tools:", "Read"),
    ("Adapters:", ""),
    ("Persona:", "calm"),
    ("MUST:", "keep dates\r"),
    ("MUST NOT:", "delete\r"),
]


@pytest.fixture
def new(forge):
    def run(kind, *flags, code=0, **changes):
        return forge("new", kind, "--answers", "-", *flags, stdin=json.dumps(ANSWERS | changes), code=code)

    return run


def contents(project):
    return sorted(path for path in project.path.rglob("*") if ".git" not in path.parts)


def test_a_dry_run_prints_exactly_what_yes_installs(project, new, forge):
    preview = new("skill", "--dry-run", "--yes")
    assert contents(project) == []
    assert SKILL in preview.stderr
    assert new("skill", "--yes").stdout == f"Created {project / SKILL}\n"
    assert (project / SKILL).read_bytes() == preview.stdout.encode()
    assert not (project / ".agents").exists()
    assert (
        "| tidy | project | Tidy notes. Use when notes pile up. |" in (project / ".forge/skill-registry.md").read_text()
    )
    assert str(project / SKILL) in forge("delegate", "tidy my notes, they pile up").stdout


def test_a_task_about_a_governed_file_gets_the_new_skill(project, new, forge):
    project.write("notes/a.txt", "")
    assert "No file matches *.rst" in new("skill", "--dry-run", paths=["*.rst"]).stderr
    assert "No file matches" not in new("skill", "--yes").stderr
    assert str(project / SKILL) in forge("delegate", "mend it", "--file", "notes/a.txt").stdout


def test_a_new_file_that_git_ignores_is_said_to_be(project, new):
    project.write(".gitignore", ".claude/\n")
    assert f"git ignores {SKILL}" in new("skill", "--yes").stderr


def test_without_confirmation_nothing_is_installed(project, new):
    assert "--yes" in new("skill", code=3).stderr
    assert contents(project) == []


def test_a_skill_is_copied_to_the_shared_folder_when_there_is_one(project, new):
    (project / ".agents/skills").mkdir(parents=True)
    new("skill", "--yes")
    assert (project / ".agents/skills/tidy/SKILL.md").read_bytes() == (project / SKILL).read_bytes()


def test_linked_skill_folders_get_one_copy(project, new):
    (project / ".agents/skills").mkdir(parents=True)
    project.link(".claude/skills", "../.agents/skills")
    assert len(new("skill", "--yes").stdout.splitlines()) == 1
    assert (project / ".agents/skills/tidy/SKILL.md").is_file()


def test_an_agent_is_in_the_registry_once_and_never_in_the_block(project, new, forge):
    project.add_skill("bread", "Bake bread.")
    preview = new("agent", "--dry-run", adapters=["codex", "opencode"]).stdout
    assert len(new("agent", "--yes", adapters=["codex", "opencode"]).stdout.splitlines()) == 3
    assert (project / ".claude/agents/tidy.md").read_text() == preview
    skills, agents = (project / ".forge/skill-registry.md").read_text().split("## Agents")
    assert "tidy" not in skills
    assert [row for row in agents.splitlines() if "tidy" in row] == [
        "| tidy | Tidy notes. Use when notes pile up. | .claude/agents/tidy.md |"
    ]
    assert forge("delegate", "tidy notes, notes pile up").stdout == ""
    forge("delegate", "anything", "--skill", "tidy", code=3)
    forge("skill-registry", "refresh", "--check")


@pytest.mark.parametrize("obstacle", [".codex/agents/tidy.toml", ".codex"])
def test_one_blocked_target_leaves_everything_as_it_was(project, new, obstacle):
    theirs = project.write(obstacle, "theirs")
    before = contents(project)
    new("agent", "--yes", adapters=["codex"], code=3)
    assert (contents(project), theirs.read_text()) == (before, "theirs")


def test_a_link_out_of_the_project_is_refused(project, home, new):
    (home / "outside").mkdir()
    project.link(".claude", home / "outside")
    assert "outside the project" in new("skill", "--yes", code=3).stderr
    assert list((home / "outside").iterdir()) == []


def test_a_failed_refresh_is_a_warning_and_undoes_nothing(project, new):
    project.write(".forge/skill-registry.md/in-the-way", "")
    assert "warning: The registry was not refreshed" in new("skill", "--yes").stderr
    assert (project / SKILL).is_file()


def test_unusable_input_is_explained(project, home, forge):
    assert "--answers" in forge("new", "skill", code=2).stderr
    assert "Cannot read" in forge("new", "skill", "--answers", "missing.json", code=3).stderr
    assert "not valid JSON" in forge("new", "skill", "--answers", "-", stdin="{", code=3).stderr
    assert "never a project" in forge("-C", home.path, "new", "skill", "--answers", "-", code=3).stderr
    assert contents(project) == []


def test_the_workflow_gives_answers_and_commands_that_work(project, home, forge):
    workflow = render("workflows/forge.build.md.j2", arguments="$ARGUMENTS")
    example = re.search(r"```json\n(.*)\n```", workflow)[1]
    file = home.write("answers.json", example.encode("utf-16"))  # as Windows PowerShell saves it
    preview, install = (line.split()[1:] for line in re.findall(r"(?m)^    (forge.*)", workflow))
    text = forge(*(file if word == "FILE" else word for word in preview)).stdout
    forge(*(file if word == "FILE" else word for word in install))
    assert (project / SKILL).read_text() == text
    assert all(f"`{key}`" in workflow for key in ANSWERS)


@needs_pty
def test_the_interview_asks_again_previews_and_installs(project, new):
    project.add_skill("taken", "Bake bread.")
    expected = new("skill", "--dry-run").stdout
    bad = {
        "Name:": ["Tidy Up", "taken"],
        "Purpose:": [""],
        "Tools:": ["Bash("],
        "Adapters:": ["vim"],
    }
    with Terminal("forge", "new", "skill") as terminal:
        for prompt, reply in REPLIES:
            for mistake in bad.get(prompt, ()):
                terminal.answer(prompt, mistake)
                terminal.wait_for("Try again")
            terminal.answer(prompt, reply)
        assert expected in terminal.wait_for("[Y/n]").replace("\r\n", "\n")
        assert not (project / SKILL).exists()
        terminal.press("\r")
        assert terminal.finish()[0] == 0
    assert (project / SKILL).read_text() == expected


@needs_pty
@pytest.mark.parametrize(
    ("answered", "prompt", "key", "code"),
    [(2, "Trigger:", CTRL_C, 130), (1, "Purpose:", CTRL_D, 130), (8, "[Y/n]", CTRL_C, 130), (8, "[Y/n]", "n\r", 0)],
)
def test_leaving_the_interview_leaves_nothing_behind(project, answered, prompt, key, code):
    with Terminal("forge", "new", "agent") as terminal:
        for reply in [reply for reply in REPLIES if reply[0] != "Files:"][:answered]:
            terminal.answer(*reply)
        terminal.wait_for(prompt)
        terminal.press(key)
        status, rest = terminal.finish()
    assert status == code
    assert code or '"must": ["keep dates"]' in rest
    assert contents(project) == []
