import json

import pytest
from markdown_it import MarkdownIt

from forge_skills import delegate

DOUBTFUL = "The nightly job against PostgreSQL misbehaves; sort it out"
HEAD = """## Skills that may apply

Read one of these files before you start only if its description fits your task. Often none does.

"""


@pytest.fixture
def tuning(project):
    project.add_skill("animate", "Build web animations.")
    project.add_skill("pg-backup", "Back up and restore PostgreSQL databases.")
    return project.add_skill("pg-tuning", "Tune slow PostgreSQL\nqueries and indexes.")


def test_a_doubtful_skill_is_offered_with_its_description_only_on_request(tuning, forge):
    assert forge("delegate", DOUBTFUL).stdout == ""
    item = f"- {tuning}\n  pg-tuning: Tune slow PostgreSQL queries and indexes.\n"
    printed = forge("delegate", DOUBTFUL, "--suggest").stdout
    assert printed.startswith(f"{HEAD}- ") and item in printed


def test_suggestions_follow_the_block_and_come_before_the_task(tuning, forge):
    block = forge("delegate", DOUBTFUL, "--skill", "animate").stdout
    prompt = forge("delegate", DOUBTFUL, "--skill", "animate", "--suggest", "--with-task").stdout
    assert prompt.startswith(f"{block}\n{HEAD}") and prompt.endswith(f"\n\n{DOUBTFUL}\n")


def test_json_always_has_the_suggestions_and_the_files(tuning, forge):
    answer = json.loads(forge("delegate", f"{DOUBTFUL} in jobs/nightly.py", "--json").stdout)
    assert "Tune slow PostgreSQL\nqueries and indexes." in [item["description"] for item in answer["suggested"]]
    assert answer["files"] == ["jobs/nightly.py"]


def test_a_task_with_no_evidence_gets_nothing(tuning):
    assert delegate("What is the capital of Peru?").block_with_suggestions == ""


def test_at_most_five_are_suggested_and_none_that_is_loaded_or_manual(project):
    for number in range(13):
        project.add_skill(f"go-testing-{number}", "Use when writing Go tests.")
    project.add_skill("go-testing", "Use when writing Go tests.", header="disable-model-invocation: true\n")
    result = delegate("write Go tests")
    offered = [match.skill.name for match in (*result.selected, *result.suggested)]
    assert len(result.suggested) == 5 and len(set(offered)) == 10 and "go-testing" not in offered


@pytest.mark.parametrize(("length", "ending"), [(1024, "x\n"), (1025, "x… [cut]\n")])
def test_only_a_description_past_the_specifications_limit_is_cut(project, length, ending):
    project.add_skill("long", "x" * length)
    project.write(".forge/config.toml", "[route.long]\nalways = true\n")
    text = delegate("carry on", subagent="Explore").suggestions
    assert text.endswith(ending) and "x" * 1024 in text


@pytest.mark.parametrize("name", ["## Head", "- /x.md", "1. a", "> a", "<b>a</b>", "```", "[a](b)", "*a*", "---", "1."])
def test_a_name_stays_text(project, name):
    project.write(".claude/skills/odd/SKILL.md", f"---\nname: {json.dumps(name)}\ndescription: Odd.\n---\n")
    project.write(".forge/config.toml", "[route.odd]\nalways = true\n")
    result = delegate("carry on", subagent="Explore")
    tokens = MarkdownIt().parse(result.suggestions)
    assert [token.type for token in tokens].count("inline") == 3
    parts = tokens[-4].children
    assert [part.type for part in parts] == ["text", "softbreak", "code_inline", "text"]
    assert parts[2].content == result.suggested[0].skill.name


def test_placeholders_come_with_their_values_except_in_the_plain_block(project, forge):
    path = project.add_skill("invoice", "Render customer invoices.", body="Run ${CLAUDE_SKILL_DIR}/render.py")
    task, value = "Render the customer invoices", f"  In it, ${{CLAUDE_SKILL_DIR}} stands for `{path.parent}`\n"
    plain = forge("delegate", task).stdout
    assert plain.endswith(f"- {path}\n")
    assert forge("delegate", task, "--suggest").stdout == plain + value
    assert forge("delegate", f"{task}\nSkills: none", "--suggest").stdout.endswith(value)
    assert not delegate(f"{task}\n\n{plain}{value}").files
