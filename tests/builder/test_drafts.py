import json
import tomllib

import pytest
import skills_ref
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forge_skills import ForgeError, list_skills
from forge_skills.builder.answers import parse_answers
from forge_skills.builder.drafts import draft, file_text, install
from forge_skills.settings import open_workspace
from forge_skills.skills.parse import read_skill_file
from forge_skills.text import clean, one_line

PIECES = [
    "---",
    "\n",
    "```",
    '"""',
    "'",
    "\\",
    ": ",
    " #",
    "## Rules",
    "<!--",
    "{{ 1 }}",
    "yes",
    "\x1b",
    "\u2028",
    "😀",
]
TEXT = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=6).map("".join)


def answers(**given):
    return parse_answers(
        json.dumps({"name": "tidy", "purpose": "Tidy notes", "trigger": "notes pile up"} | given), "it"
    )


def made(kind, **given):
    return draft(open_workspace(), list_skills(), kind, answers(**given))


def header(text):
    return yaml.safe_load(text.split("---")[1])  # the crude split that several readers use


@pytest.mark.parametrize(
    ("purpose", "trigger", "description"),
    [
        ("Tidy notes", "notes pile up", "Tidy notes. Use when notes pile up."),
        ("Tidy notes!", "when notes pile up.", "Tidy notes! Use when notes pile up."),
        ("Tidy notes.", "Use when notes pile up", "Tidy notes. Use when notes pile up."),
        ("Tidy notes", "use cases change", "Tidy notes. Use when use cases change."),
        ("Tidy notes", "", "Tidy notes"),
    ],
)
def test_the_description_is_the_purpose_and_then_the_trigger(purpose, trigger, description):
    assert answers(purpose=purpose, trigger=trigger).description == description


def test_typed_lists_are_split_and_tidied():
    given = answers(tools="read, Bash(git diff, log:*) grep Read", adapters="Gemini CLI, claude-code")
    assert given.tools == ("Read", "Bash(git diff, log:*)", "Grep")
    assert given.adapters == ("claude", "gemini")


@pytest.mark.parametrize(
    "given", ["db/**, *.{c, h} 'my docs/**'", '"db/**" *.{c, h},"my docs/**"', ["db/**", "*.{c, h}", "my docs/**"]]
)
def test_the_files_are_a_list_of_globs_however_they_are_typed(given):
    assert answers(paths=given).paths == ("db/**", "*.{c, h}", "my docs/**")


@pytest.mark.parametrize("glob", ["../up/**", "src/[a", "src\\*.py"])
def test_a_glob_that_cannot_match_is_refused(glob):
    with pytest.raises(ForgeError, match="paths: the glob"):
        answers(paths=glob)


def test_every_bad_answer_is_reported_at_once():
    with pytest.raises(ForgeError) as caught:
        answers(name="../Up", purpose=" ", trigger="x" * 1100, tools="Bash(", adapters=["vim"], must=[1], mustnot=[])
    keys = [line[2:].partition(":")[0] for line in str(caught.value).splitlines()[1:]]
    assert keys == ["mustnot", "name", "purpose", "trigger", "tools", "adapters", "must"]


@pytest.mark.parametrize("name", ["007", "1e3", "no", "null", "2024-01-01", "整理"])
def test_a_name_stays_text_and_passes_the_reference_validator(project, name):
    skill = made("skill", name=name, tools=["Read", "Bash(git log:*)"], adapters=["all"])
    install(project.path, skill.files)
    assert header(*skill.files.values())["name"] == name
    assert skills_ref.validate(project / f".claude/skills/{name}") == []
    assert [skill.name for skill in list_skills().skills] == [name]


def test_any_answer_stays_text_in_every_format(project, home):
    @settings(max_examples=30)
    @given(TEXT, TEXT, TEXT, TEXT)
    @example("a\n---\nname: evil", "x: y # z", "```", '"""\\')
    @example("<!--", "----", "<script>", "*")
    def check(purpose, trigger, persona, item):
        assume(one_line(purpose))
        given = {"purpose": purpose, "trigger": trigger, "persona": persona, "must": [item], "tools": [item]}
        description = answers(**given).description
        assert description.startswith(clean(purpose).strip())
        (skill,) = made("skill", **given).files.values()
        assert skills_ref.validate(home.write("tidy/SKILL.md", skill).parent) == []
        assert read_skill_file(skill.encode()).repairs == {}
        agents = made("agent", adapters=["all"], **given).files
        for path, text in {"SKILL.md": skill, **agents}.items():
            fields = tomllib.loads(text) if str(path).endswith(".toml") else header(text)
            assert fields["description"] == description
            page = MarkdownIt().render(fields.get("developer_instructions") or text.split("---", 2)[2])
            assert "\n<h2>Rules</h2>\n<ul>\n<li>MUST " in page or not one_line(item)
            assert "\n<h2>Rules</h2>\n" in page

    check()


def test_rules_say_must_once(project):
    (text,) = made("skill", must=["keep dates", "Must sort"], must_not=["must not delete"]).files.values()
    assert text.endswith("## Rules\n\n- MUST keep dates\n- MUST sort\n- MUST NOT delete\n")


@pytest.mark.parametrize("body", ["```\n## Rules\n```", "    ## Rules", "### Rules", "Rules"])
def test_a_file_without_a_real_rules_heading_is_refused(body):
    with pytest.raises(ForgeError, match="Rules"):
        file_text({"name": "a"}, f"# a\n\n{body}\n", is_toml=False)


def test_each_adapter_gets_its_own_format(project):
    agent = made("agent", adapters=["all"], tools=["Read", "Grep"])
    files = {path.relative_to(project.path).as_posix(): text for path, text in agent.files.items()}
    assert header(files[".claude/agents/tidy.md"])["tools"] == "Read, Grep"
    assert tomllib.loads(files[".codex/agents/tidy.toml"])["sandbox_mode"] == "read-only"
    assert header(files[".gemini/agents/tidy.md"])["tools"] == ["read_file", "grep_search"]
    assert header(files[".github/agents/tidy.agent.md"])["tools"] == ["read", "search"]
    assert header(files[".cursor/agents/tidy.md"])["readonly"] is True
    opencode = header(files[".opencode/agents/tidy.md"])
    assert (opencode["mode"], opencode["permission"]["bash"]) == ("subagent", "deny")
    assert "read" not in opencode["permission"]


def test_a_narrowed_tool_is_never_widened(project):
    agent = made("agent", adapters=["gemini", "opencode"], tools=["Bash(git diff:*)", "mcp__docs__find"])
    _, gemini, opencode = map(header, agent.files.values())
    assert (gemini["tools"], opencode["permission"]["bash"]) == (["mcp_docs_find"], "deny")
    assert ["Bash(git diff:*)" in warning for warning in agent.warnings] == [True, True]


@pytest.mark.parametrize(
    ("kind", "given", "cause"),
    [
        ("skill", {"name": "sdd-apply"}, "never be listed"),
        ("skill", {"name": "elsewhere"}, r"already exists, at \.forge/skills"),
        ("agent", {"name": "declared"}, r"already exists, at \.claude/agents/file"),
    ],
)
def test_a_name_that_could_not_work_is_refused(project, kind, given, cause):
    project.add_skill("elsewhere", "Would hide the new one.", root=".forge/skills")
    project.write(".claude/agents/file.md", "---\nname: declared\ndescription: An agent.\n---\n")
    with pytest.raises(ForgeError, match=cause):
        made(kind, **given)


def test_warnings_name_a_rival_and_an_agent_that_will_not_see_it(project):
    project.add_skill("go-testing", "Write table-driven Go tests. Use when writing Go tests.")
    assert made("skill").warnings == []
    unaware, rival = made("skill", name="helper", trigger="writing Go tests", adapters=["codex"]).warnings
    assert "Codex" in unaware
    assert "go-testing already loads" in rival


def test_a_file_that_appears_after_the_preview_is_not_overwritten(project):
    agent = made("agent", adapters=["codex"])
    theirs = project.write(".codex/agents/tidy.toml", "theirs")
    with pytest.raises(ForgeError):
        install(project.path, agent.files)
    assert theirs.read_text() == "theirs"
    assert not (project / ".claude").exists()


@pytest.mark.parametrize("given", [["claude", "codex"], ["codex", "claude"], "claude codex", "Claude Code, Codex"])
def test_claude_followed_by_codex_names_two_adapters(given):
    assert answers(adapters=given).adapters == ("claude", "codex")
