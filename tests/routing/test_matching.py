import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import Skill
from forge_skills.routing.task import read_task
from forge_skills.routing.words.ranking import rank_task, rank_text
from forge_skills.routing.words.terms import terms
from forge_skills.settings import open_workspace

SKILLS = [
    Skill(name, "project", description, None)
    for name, description in {
        "go-testing": "Go testing patterns. Use when writing Go tests.",
        "release-notes": "Draft release notes from merged pull requests.",
        "svg-icons": "Draw and optimise SVG icons.",
        "cpp-review": "Review C++ for ownership mistakes.",
        "csharp-review": "Review C# and .NET for async mistakes.",
        "hetong": "审核采购合同的付款条款。",
        "mitsumori": "見積書を作成して金額を確認する。",
        "meteo": "Résume les prévisions météo régionales.",
    }.items()
]
BRIEF = (
    "You are one of several workers. Stay inside the repository, and leave other people's files alone.\n\n{}\n\n"
    "Work carefully. When you finish, say what changed and list anything that is still open."
)


def loaded(task, skills=SKILLS):
    matches = rank_task(skills, read_task(task, open_workspace())).values()
    return {match.skill.name for match in matches if match.tier == "load"}


@pytest.mark.parametrize("wrapper", ["{}", BRIEF], ids=["alone", "in a brief"])
@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("write Go tests", {"go-testing"}),
        ("optimise the toolbar icons", {"svg-icons"}),
        ("review this C++ header", {"cpp-review"}),
        ("review this C# controller", {"csharp-review"}),
        ("请帮我审核这份采购合同", {"hetong"}),
        ("来月の見積書をお願いします", {"mitsumori"}),
        ("donne les previsions meteo de demain", {"meteo"}),
        ("write Go tests for the cache, then draft the release notes", {"go-testing", "release-notes"}),
        ("write Python tests", set()),
        ("do not write Go tests; optimise the icons", {"svg-icons"}),
        ("fix the typo, but don't use the svg-icons skill", set()),
        ("don't forget the release notes", {"release-notes"}),
        ("go ahead and water the plants", set()),
        ("", set()),
    ],
)
def test_a_task_gets_its_skills_or_none(wrapper, task, wanted):
    assert loaded(wrapper.format(task)) == wanted


@pytest.mark.parametrize("others", [0, 1, 600])
def test_a_clear_match_is_enough_at_any_catalog_size(others):
    crowd = [Skill(f"topic{n}", "global", f"Write about subject{n} and test widget{n}.", None) for n in range(others)]
    assert loaded("write Go tests for the parser", [SKILLS[0], *crowd]) == {"go-testing"}


def test_a_job_is_found_at_the_end_of_a_huge_prompt():
    log = "".join(f"worker{n % 50} finished batch. " for n in range(5000))
    assert loaded(f"{log}\n\nWrite Go tests with the usual Go testing patterns.") == {"go-testing"}


def test_a_skill_asked_for_by_name_is_loaded():
    assert "hetong" in loaded("have a look at the attachment with the hetong skill")


def test_the_body_is_evidence_too(project):
    from forge_skills import delegate

    project.add_skill("birds", "Field notes.", body="Puffins nest in burrows. Count each puffin burrow twice.")
    project.add_skill("trees", "Field notes.", body="Measure each oak at chest height.")
    assert delegate("field notes on the puffin burrows").candidates[0].skill.name == "birds"


@pytest.mark.parametrize(
    ("one", "other"), [("migrations", "migrate"), ("Golang", "Go"), ("docs", "documentation"), ("ＰＤＦ", "pdf")]
)
def test_spellings_of_one_word_meet(one, other):
    assert terms(one) == terms(other) != []


def test_what_a_description_disclaims_does_not_select_it():
    skill = Skill("charts", "project", "Plot figures. Do not use for payroll or invoices.", None)
    assert (loaded("plot figures", [skill]), loaded("run the payroll", [skill])) == ({"charts"}, set())


def test_a_prompts_prefix_is_no_word_of_its_name():
    prompts = [Skill(f"mcp__docs__{name}", "global", "", None, server="docs") for name in ("summary", "glossary")]
    assert rank_text(prompts, "build an MCP server") == {}
    assert loaded("extend the glossary", prompts) == {"mcp__docs__glossary"}


@given(st.lists(st.sampled_from(["the", "Tests", "12", "k8s", "go", "Go", "in", " ", ". ", "x" * 41])).map("".join))
def test_a_foreign_word_changes_no_other_words_terms(text):
    assert terms(f"{text}. 测试") == [*terms(f"{text}. "), "测试"]


def test_go_alone_is_the_language_and_go_to_market_is_not():
    assert (terms("go"), terms("go-to-market")) == (["go"], ["market"])


def test_one_go_does_not_change_how_its_neighbour_is_read():
    assert terms("no go Go team, so go away") == ["go", "team", "away"]


def test_namesakes_are_ranked_apart_by_their_positions():
    assert list(rank_text([SKILLS[1], SKILLS[2], SKILLS[2]], "optimise SVG icons")) == [1, 2]
