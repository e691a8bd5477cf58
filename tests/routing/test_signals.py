import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import ForgeError, delegate
from forge_skills.routing.globs import GlobMatcher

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


@pytest.mark.parametrize(
    "globs",
    [
        "*.py",
        "**/*.py",
        "a/**",
        "a/",
        "b",
        "a/*.py",
        "/b",
        "[^c].py",
        "[^a].py",
        "*.py !c.py",
        "!c.py *.py",
        "a/*/c.p?",
    ],
)
def test_globs_select_what_git_would_ignore(project, globs):
    project.write("a/b/c.py", "")
    project.write(".git/info/exclude", globs.replace(" ", "\n"))
    is_ignored = not project.git("status", "--porcelain")
    assert bool(GlobMatcher(["a/b/c.py"]).hits(globs.split())) == is_ignored


def test_unlike_in_git_a_final_star_stops_at_a_folders_own_files():
    assert GlobMatcher(["a/b/c.py", "a/d.py"]).hits(["a/*"]) == {"a/d.py": "a/*"}


def test_a_files_language_decides_between_skills_but_is_no_task(project):
    project.add_skill("go-testing", "Use when writing Go tests.")
    project.add_skill("python-testing", "Use when writing Python tests.")
    project.add_skill("pdf-tools", "Read PDF files.")
    assert selected("write tests", files=["parser.py"]) == ["python-testing"]
    (match,) = delegate("write tests", files=["parser.go"]).selected
    assert (match.skill.name, match.signals[-1].kind) == ("go-testing", "files")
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


@pytest.mark.parametrize(
    ("glob", "path"),
    [
        ("SRC/*.Go", "src/A.go"),
        ("src/*", "src/a/b.go"),
        ("src/*/", "src/a/b.go"),
        ("**/*.xcodeproj", "ios/App.xcodeproj/project.pbxproj"),
        ("test_*", "a/test_data/b.json"),
        ("api/**", "services/api/b.go"),
    ],
)
def test_a_headers_glob_covers_what_it_does_in_claude_code_and_a_rules_does_not(glob, path):
    matcher = GlobMatcher([path, "lib/other.c"])
    assert matcher.hits([glob], in_header=True) == {path: glob}
    assert matcher.hits([glob]) == {}


def test_a_glob_that_would_backtrack_for_ever_is_refused_and_the_next_still_matches():
    matcher = GlobMatcher(["b" + "a" * 250])
    assert matcher.hits(["*a*a*a*a*a*b"]) == {} and matcher.budget.has_refused
    assert matcher.hits(["b*"])


@given(st.lists(st.sampled_from(["a", "B", "/", ".", "*", "**/", "?", "{a,b}", "{a,}", "{a..b}", "{a,b/*}", "[ab]"])))
def test_ruling_a_glob_out_by_its_plain_text_loses_no_match(pieces):
    glob = "".join(pieces[:5])
    paths = ["a", "b", "a/b", "a.b", "aB/a.a", "b/a/B"]
    thorough = GlobMatcher(paths)
    thorough._likely_places = lambda _: range(len(paths))
    assert GlobMatcher(paths).hits([glob]) == thorough.hits([glob])
