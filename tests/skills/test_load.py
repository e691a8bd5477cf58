import json

import pytest

from forge_skills import ForgeError, Skill, list_skills, load
from forge_skills.settings import open_workspace
from forge_skills.skills.load import prompt_arguments, skill_text

ROOT = ".claude/skills"


def test_the_whole_file_follows_its_base_folder(project):
    path = project.add_skill("tidy", "Tidy.", body="Keep $ARGUMENTS\tand {{ this }}.")
    assert load("tidy").text == f"Base directory for this skill: {path.parent}\n\n{path.read_text()}"


def test_files_load_however_they_were_saved(project):
    project.write(f"{ROOT}/wide/SKILL.md", "Café\r\nend".encode("utf-16"))
    assert load("wide").text.endswith("\n\nCafé\nend\n")


def test_arguments_are_filled_in_once_and_as_text(project):
    project.add_skill("fix", "Fix.", body="All: $ARGUMENTS; $ARGUMENTS[1]; [$ARGUMENTS[9]] $ARGUMENTS_X $1")
    text = load("fix", arguments=[r"\1", "$ARGUMENTS[0]"]).text
    assert text.endswith("All: \\1 $ARGUMENTS[0]; $ARGUMENTS[0]; [$ARGUMENTS[9]] $ARGUMENTS_X $ARGUMENTS[0]\n")


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("$0 $1. $0$1 $1-2 a$1", "42 main. 42main main-2 amain"),
        ("$0 $2 $10 $01 $1x $1.50 $1,000", "42 $2 $10 $01 $1x $1.50 $1,000"),
        ("$issue $base-branch [$late] $issues $issue[0] ${issue}", "42 main [] $issues $issue[0] ${issue}"),
        (
            r"$0 \$0 \$1.00 \$ARGUMENTS \$issue \${CLAUDE_SKILL_DIR}",
            "42 $0 $1.00 $ARGUMENTS $issue ${CLAUDE_SKILL_DIR}",
        ),
        (
            r"\\$0 \$HOME $CLAUDE_SKILL_DIR ${CLAUDE_PLUGIN_ROOT}",
            r"\\42 \$HOME $CLAUDE_SKILL_DIR ${CLAUDE_PLUGIN_ROOT}",
        ),
        (r"$5 \$0", "$5 $0\n\nARGUMENTS: 42 main"),
    ],
)
@pytest.mark.parametrize("names", ["[issue, base-branch, late]", "issue 7 base-branch late"])
def test_placeholders_are_filled_as_claude_code_fills_them(project, names, written, filled):
    project.add_skill("fix", "Fix.", header=f"arguments: {names}\n", body=written)
    assert load("fix", arguments=["42", "main"]).text.endswith(f"\n\n{filled}\n")


def test_a_header_takes_folders_but_no_arguments(project):
    header = "allowed-tools: Bash(${CLAUDE_SKILL_DIR}/go.sh)\n"
    path = project.add_skill("fix", "Fix $0 for $ARGUMENTS.", header=header, body="Fix it.")
    text = load("fix", arguments=["42"]).text
    assert f'"Fix $0 for $ARGUMENTS."\nallowed-tools: Bash({path.parent}/go.sh)' in text
    assert text.endswith("ARGUMENTS: 42\n")


def test_folders_are_filled_in_without_arguments_and_from_a_subfolder(project):
    path = project.add_skill("fix", "Fix.", body="${CLAUDE_SKILL_DIR} ${CLAUDE_PROJECT_DIR} $0")
    start = project.write("package/file", "").parent
    assert load("fix", start).text.endswith(f"\n{path.parent} {project.path} $0\n")


def test_a_plugins_skill_gets_the_plugins_folder(home, project):
    record = {"plugins": {"kit@market": [{"scope": "user", "installPath": str(home / "kit")}]}}
    home.write(".claude/plugins/installed_plugins.json", json.dumps(record))
    home.write(".claude/settings.json", '{"enabledPlugins": {"kit@market": true}}')
    home.write("kit/.claude-plugin/plugin.json", '{"skills": "./far/down"}')
    home.add_skill("installed", "One.", root="kit/far/down", body="${CLAUDE_PLUGIN_ROOT}")
    project.write(f"{ROOT}/box/.claude-plugin/plugin.json", '{"name": "box"}')
    project.add_skill("copied", "Two.", root=f"{ROOT}/box/skills", body="${CLAUDE_PLUGIN_ROOT}")
    assert load("installed").text.endswith(f"\n{home / 'kit'}\n")
    assert load("copied").text.endswith(f"\n{project / ROOT / 'box'}\n")


@pytest.mark.parametrize(
    ("values", "filled"),
    [({"b": "2", "a": "1"}, "1|2|1"), ({"b": "2"}, "|2|"), ({"a": "1"}, "1||1"), ({"x": "1", "y": "2"}, "1|2|1")],
)
def test_values_given_by_name_go_to_their_names(project, values, filled):
    project.add_skill("fix", "Fix.", header="arguments: [a, b]\n", body="$a|$b|$0")
    assert skill_text(list_skills().skills[0], values, open_workspace()).endswith(f"\n{filled}\n")


def test_arguments_are_appended_to_a_skill_without_a_placeholder(project):
    project.add_skill("fix", "Fix.", body="Fix it.")
    assert load("fix", arguments=["issue=7"]).text.endswith("Fix it.\n\nARGUMENTS: issue=7\n")


def test_all_members_come_entry_first_and_then_in_name_order(project):
    for file in "step-10", "step-2", "index", "Alpha", "README", "sub/SKILL", "sub/side-file", "references/data":
        project.write(f"{ROOT}/guide/{file}.md", f"Text of {file}")
    loaded = load("guide", all_members=True)
    assert [skill.name for skill in loaded.skills] == ["guide", "Alpha", "step-2", "step-10", "sub"]
    assert loaded.text.index("Text of step-2") < loaded.text.index("Text of step-10")
    assert "File: step-2.md\n\nText of step-2" in loaded.text
    assert "step" not in load("guide").text.replace(str(project.path), "")


def test_all_of_a_member_is_that_member(project):
    for file in "index", "part":
        project.write(f"{ROOT}/guide/{file}.md", "Text")
    assert [skill.name for skill in load("part", all_members=True).skills] == ["part"]


def test_a_category_folder_leaves_a_choice(project):
    for name in "vue", "react":
        project.add_skill(name, "Build.", root=f"{ROOT}/frontend")
    loaded = load("frontend")
    assert (loaded.skills, loaded.text, [skill.name for skill in loaded.choices]) == ((), "", ["react", "vue"])


def test_a_file_that_vanished_is_an_error(project):
    path = project.add_skill("gone", "Gone.")
    (skill,) = list_skills().skills
    path.unlink()
    with pytest.raises(ForgeError, match="Cannot read"):
        skill_text(skill, (), open_workspace())


def test_a_prompt_takes_only_pairs():
    prompt = Skill("mcp__s__p", "global", "", None, server="s", argument_hint="city=")
    assert prompt_arguments(prompt, ["city=a=b", "state="]) == {"city": "a=b", "state": ""}
    with pytest.raises(ForgeError, match="KEY=VALUE arguments, not 'Paris'"):
        prompt_arguments(prompt, ["Paris"])
