import json

import pytest

from forge_skills import delegate
from forge_skills.errors import ForgeError
from forge_skills.routing import delegate as delegation
from forge_skills.routing.prompt import names_in_line
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

PDF_TASK = "Merge the two PDF files."


@pytest.fixture(autouse=True)
def skills(project):
    project.add_skill("house-style", "How we work here.")
    project.add_skill("storage", "What to keep in mind.")
    project.add_skill("pdf", "Merge, split and fill PDF files.")
    project.add_skill("deploy", "Deploy.", header="disable-model-invocation: true\n")
    project.write(".forge/config.toml", '[route.storage]\npaths = ["core/**"]\n')


def names(matches):
    return [match.skill.name for match in matches]


def judged(task, judge):
    workspace = open_workspace()
    return delegation.delegate(workspace, scan(workspace), delegation.Request(task), judge=judge)


@pytest.mark.parametrize(
    "line",
    [
        "Skills: storage, house-style",
        "SKILLS:Storage,HOUSE-STYLE.",
        "**Skills:** `storage`, `house-style`.",
        "**Skills**: **storage** and *house-style*",
        "_Skills: storage; house-style_",
        "`Skills: storage, house-style`",
        "- Skills: /storage, $house-style",
        "3. Skills: storage, and house-style",
        "## Skills: storage house-style",
        'Skills: ["storage", "house-style"]',
        "Skills：storage、house-style。",
        "  Skills\xa0:\xa0storage (pages, locks), house-style - read both, in full",
        "Skills: storage, house-style. Thank you, and good luck.",
        "**Skills:**\n\n- `storage`: for pages, locks\n- house-style",
        "Skills: pdf\nSkills: storage, house-style",
        "Skills: storage - for pages, locks, and logs, house-style - for names",
        "Skills: storage: pages, house-style: names",
        "Skills: storage for the pages and house-style for the names",
        "Skills: storage — pages. house-style — names.",
        "Skills: storage -> pages; house-style",
        "Skills: storage / house-style",
        "Skills: storage,\n  house-style",
        "Skills: storage, house-style\nThe applicant:\nSkills: juggling, welding",
        'The 5" disk, or "floppy\nSkills: storage, house-style',
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_line_decides_the_block_however_it_is_typed(line, line_end):
    result = delegate(f"{PDF_TASK}\n\n{line}\n".replace("\n", line_end))
    assert names(result.selected) == ["storage", "house-style"]
    assert [signal.kind for signal in result.selected[1].signals] == ["lead"]
    assert names(result.suggested) == ["pdf"] and not result.warnings


@pytest.mark.parametrize("said", ["none", "None.", "`none`", "(none)", "none needed", "none - it is easy", "N/A"])
def test_none_leaves_the_words_choice_as_a_suggestion(said):
    result = delegate(f"{PDF_TASK}\nSkills: {said}")
    assert not result.selected and names(result.suggested) == ["pdf"] and not result.warnings


@pytest.mark.parametrize(
    "text",
    [
        "```\nSkills: none\n```",
        "~~~~yaml\n~~~\nskills: none\n~~~~",
        "> Skills: none",
        '"Skills: none"',
        'It says: "Hello\nSkills: none\nGoodbye"',
        '"""\nSkills: none\n"""',
        "For example:\n\n    Skills: none",
        "End it with Skills: none",
        "Skills: none of the applicants has any",
        "Skills: juggling, storage, French",
        "Skills: storage design",
        "Skills:",
    ],
)
def test_a_line_that_is_shown_or_means_something_else_leaves_it_to_words(text):
    result = delegate(f"{PDF_TASK}\n{text}")
    assert "pdf" in names(result.selected)
    assert "lead" not in [signal.kind for match in result.candidates for signal in match.signals]


def test_a_prompt_that_is_indented_as_a_whole_has_its_line():
    assert names(delegate(f"\n        {PDF_TASK}\n        Skills: storage\n    ").selected) == ["storage"]


@pytest.mark.parametrize("line", ["storage, house-styel", "storage - for pages, house-styel - for names"])
def test_an_unknown_name_is_reported_and_never_guessed(line):
    result = delegate(f"Tidy up.\nSkills: {line}")
    assert names(result.selected) == ["storage"] and "'house-styel'" in result.warnings[0]


def test_the_line_reaches_no_skill_that_is_manual_or_ruled_out(project):
    project.write(".forge/config.toml", '[route.storage]\nunless = ["tidy"]\n')
    result = delegate("Tidy up.\nSkills: deploy, storage")
    assert not result.selected and not result.suggested and len(result.warnings) == 2


def test_rules_and_sub_skills_come_with_the_line(project):
    project.add_skill("whole", "All of it.", header="required_sub_skills: [house-style]\n")
    assert names(delegate("Fix core/a.rs\nSkills: whole").selected) == ["storage", "house-style", "whole"]


def test_only_a_limit_that_is_passed_cuts_the_line(project):
    many = [f"s{number}" for number in range(9, 0, -1)]
    for name in many:
        project.add_skill(name, "Something.")
    task = f"Go on.\nSkills: {', '.join(many)}"
    assert names(delegate(task).selected) == many
    assert names(delegate(task, limit=2).selected) == many[:2]


def test_weak_matches_are_dropped_once_the_lead_has_chosen(project):
    project.add_skill("pg-tuning", "Tune slow PostgreSQL queries and indexes.")
    project.add_skill("pg-backup", "Back up and restore PostgreSQL databases.")
    task = "The nightly job against PostgreSQL is slow; sort it out"
    assert "pg-backup" in names(delegate(task).suggested)
    assert "pg-backup" not in names(delegate(f"{task}\nSkills: none").suggested)


def test_the_command_line_says_who_chose(forge):
    assert "lead: the lead chose it" in forge("delegate", "Go on.\nSkills: pdf", "--explain").stderr
    assert json.loads(forge("delegate", "-", "--json", stdin="Skills: pdf").stdout)["selected"][0]["name"] == "pdf"


@pytest.mark.parametrize(
    "paste",
    [
        str,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\\n"),
        lambda text: text.replace("\n", " "),
        lambda text: f"```\n{text}```",
        lambda text: "".join(f"> {line}\n" for line in text.splitlines()),
    ],
)
def test_a_prompt_with_a_block_gets_only_what_it_lacks(paste):
    block = paste(delegate(PDF_TASK).block)
    result = delegate(f"{block}\nFix core/a.rs\nSkills: pdf, house-style")
    assert names(result.selected) == ["storage", "house-style"] and result.files == ("core/a.rs",)


def test_a_prompt_that_has_everything_gets_nothing():
    task = f"{PDF_TASK} See core/a.rs\nSkills: house-style"
    for subagent in None, "Explore":
        addition = delegate(task, subagent=subagent).block_with_suggestions
        assert addition and not delegate(f"{task}\n\n{addition}", subagent=subagent).block_with_suggestions


def test_a_skill_that_was_only_suggested_can_still_be_loaded():
    suggestions = delegate(f"{PDF_TASK}\nSkills: none").suggestions
    assert names(delegate(f"{suggestions}\nSkills: pdf").selected) == ["pdf"]


def test_forges_own_text_fires_no_rule(project):
    suggestions = delegate(f"{PDF_TASK}\nSkills: none").suggestions
    project.write(".forge/config.toml", '[route.storage]\npaths = ["**/*.md"]\nphrases = ["split and fill"]\n')
    assert not delegate(f"Go on.\n\n{suggestions}").selected


def test_a_heading_within_a_sentence_is_no_block():
    assert names(delegate(f'{PDF_TASK} Title it "## Skills to load before work" please.').selected) == ["pdf"]


def test_a_judge_chooses_among_the_eligible_skills_best_first():
    asked = []

    def judge(task, files, skills):
        asked.append((task, files, [skill.name for skill in skills]))
        return ["house-style", "deploy", "made-up"]

    result = judged(f"{PDF_TASK} See core/a.rs", judge)
    assert asked == [(f"{PDF_TASK} See core/a.rs", ("core/a.rs",), ["pdf", "house-style", "storage"])]
    assert names(result.selected) == ["storage", "house-style"] and names(result.suggested) == ["pdf"]
    assert result.selected[1].signals[0].kind == "judge"


def test_a_line_or_a_block_costs_no_call():
    def judge(*_):
        pytest.fail("the judge was asked")

    assert not judged(f"{PDF_TASK}\nSkills: none", judge).selected
    assert not judged(f"{PDF_TASK}\n\n{delegate(PDF_TASK).block}", judge).selected


def test_words_decide_when_the_judge_fails():
    def judge(*_):
        raise ForgeError("It timed out.")

    result = judged(PDF_TASK, judge)
    assert names(result.selected) == ["pdf"] and "judge" in result.warnings[0]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [("Skills: a\nOn reflection:\n**Skills:** b, x:c", ["b", "x:c"]), ("Skills: none", []), ("I cannot say.", None)],
)
def test_an_answers_names_are_those_of_its_last_line(answer, expected):
    assert names_in_line(answer) == expected
