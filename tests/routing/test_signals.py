import json

import pytest

from forge_skills import ForgeError, delegate

MANUAL = "disable-model-invocation: true\n"


def selected(task, **options):
    return [match.skill.name for match in delegate(task, **options).selected]


def test_a_mapped_command_selects_by_itself(project):
    project.add_skill("functional", "No mocks.")
    project.write(".forge/config.toml", '[commands]\n"/test" = ["functional", "absent"]\n')
    result = delegate("carry on", command="test")
    assert [(m.skill.name, m.tier, m.signals[-1].kind) for m in result.selected] == [("functional", "load", "command")]
    assert "absent" in result.warnings[0]
    assert selected("carry on", command="/other") == []


def test_a_paths_glob_selects_by_itself_from_any_folder(project):
    project.add_skill("api-rules", "House rules.", header='paths: ["src/api/**/*.{ts,tsx}"]\n')
    project.write("src/x", "")
    assert selected("carry on", files=["src/api/user.ts"]) == ["api-rules"]
    assert selected("carry on", files=[project / "src/api/v2/user.tsx"]) == ["api-rules"]
    assert selected("carry on", files=["api/user.ts"], start=project / "src") == ["api-rules"]
    assert selected("carry on", files=["src/web/user.ts"]) == []


def test_a_files_language_decides_between_skills_but_is_no_task(project):
    project.add_skill("go-testing", "Use when writing Go tests.")
    project.add_skill("python-testing", "Use when writing Python tests.")
    project.add_skill("pdf-tools", "Read PDF files.")
    assert selected("write tests", files=["parser.py"]) == ["python-testing"]
    (match,) = delegate("write tests", files=["parser.go"]).selected
    assert match.skill.name == "go-testing" and ("files", "parser.go is Go") in match.signals
    assert selected("fix the typo", files=["parser.go"]) == []
    assert selected("summarise this", files=["paper.pdf"]) == ["pdf-tools"]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("project/.mcp.json", json.dumps({"mcpServers": {"serena": {"command": "x"}}})),
        ("home/.claude.json", json.dumps({"mcpServers": {"serena": {"command": "x"}}})),
        ("home/.gemini/settings.json", '{// mine\n"mcpServers": {"serena": {"command": "x"}}}'),
        ("home/.codex/config.toml", '[mcp_servers.serena]\ncommand = "x"\n'),
    ],
)
def test_a_missing_server_lowers_confidence_and_is_named(project, home, file, text):
    project.add_skill("symbols", "Rename symbols.", header="mcp-requirements:\n  required: [serena]\n")
    without = delegate("rename symbols")
    home.write(f"../{file}", text)
    configured = delegate("rename symbols")
    assert without.candidates[0].confidence < configured.candidates[0].confidence
    assert "serena" in without.warnings[0] and not configured.warnings


def test_sub_skills_come_first_beyond_the_limit_and_cycles_end(project):
    project.add_skill("deploy", "Deploy the app.", header="required-sub-skills: [secrets, absent]\n")
    project.add_skill("secrets", "Vault access.", header="required-sub-skills: [basics]\n")
    project.add_skill("basics", "Ground rules.", header="required-sub-skills: [deploy]\n")
    result = delegate("deploy the app", limit=1)
    assert [match.skill.name for match in result.selected] == ["basics", "secrets", "deploy"]
    assert ["absent" in warning for warning in result.warnings] == [True]


def test_a_manual_skill_is_selected_only_when_forced(project):
    project.add_skill("deploy", "Deploy the app.", header=MANUAL + "paths: ['*']\n")
    project.add_skill("ship", "Ship parcels.", header="required-sub-skills: [deploy]\n")
    project.write(".forge/config.toml", '[commands]\n"/go" = ["deploy"]\n')
    assert selected("deploy the app", files=["x"], command="/go") == []
    assert selected("ship parcels") == ["ship"]
    assert selected("ship parcels", skills=["Deploy"]) == ["deploy", "ship"]
    with pytest.raises(ForgeError, match="deploy"):
        delegate("x", skills=["deplyo"])


def test_the_limit_comes_from_the_option_then_the_setting(project):
    for number in range(8):
        project.add_skill(f"go-testing-{number}", "Use when writing Go tests.")
    assert len(selected("write Go tests")) == 5
    project.write(".forge/config.toml", "[delegate]\nlimit = 2\n")
    assert (len(selected("write Go tests")), len(selected("write Go tests", limit=7))) == (2, 7)


def test_a_rule_is_not_crowded_out_by_the_text(project):
    project.add_skill("go-testing", "Use when writing Go tests.")
    project.add_skill("house-rules", "Ours.", header="paths: ['*.go']\n")
    assert selected("write Go tests", files=["a.go"], limit=1) == ["house-rules"]


def test_a_glob_sees_a_file_in_a_linked_folder_as_it_was_named(project):
    project.add_skill("house-rules", "Ours.", header="paths: ['src/**']\n")
    project.link("src", project.write("packages/app/a.c", "").parent)
    assert selected("carry on", files=["src/a.c"]) == ["house-rules"]


def test_a_sub_skill_is_a_skill_named_in_any_case_or_by_its_folder(project):
    project.add_skill("deploy", "Deploy the app.", header="required-sub-skills: [Vault, ground, setup]\n")
    project.add_skill("vault", "Secrets.")
    project.write("skills/ground/SKILL.md", "---\nname: basics\ndescription: Rules.\n---\n")
    result = delegate("deploy the app")
    assert [match.skill.name for match in result.selected] == ["vault", "basics", "deploy"]
    assert ["setup" in warning for warning in result.warnings] == [True]
