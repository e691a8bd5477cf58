"""Skills that share words with a task, and are still not for it."""

import pytest

from forge_skills import delegate
from forge_skills.routing import delegate as delegation
from forge_skills.routing.delegate import Request
from forge_skills.settings import open_workspace
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.scan import scan

SKILLS = {
    "writing-plans": "Write an implementation plan for a task of several steps.",
    "executing-plans": "Execute an implementation plan, task by task.",
    "requesting-code-review": "Request a code review of finished work.",
    "dispatching-tasks": "Dispatch independent tasks to parallel subagents.",
    "marketing-plan": "Lay out the marketing plan for a product launch.",
    "cruise": 'Take a feature from idea to merged code unattended. Use when the user says "cruise" or "wrap this up".',
    "pricing": 'Set prices and tiers. Use when the user mentions "free trial" or "a tool".',
    "pdf": "Merge, split and fill PDF files.",
}


@pytest.fixture(autouse=True)
def skills(project):
    for name, description in SKILLS.items():
        project.add_skill(name, description)


def routed(task, catalog=None, judge=None, **options):
    workspace = open_workspace()
    return delegation.delegate(workspace, catalog or scan(workspace), Request(task, **options), judge=judge)


def loaded(task, **options):
    return " ".join(sorted(match.skill.name for match in routed(task, **options).selected))


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ("You are implementing Task 1 of an implementation plan.", ""),
        ("Execute task 2 of the implementation plan", ""),
        ("Do a code review of the finished work", ""),
        ("You are one of several parallel subagents with independent tasks. Fix the footer.", ""),
        ("Write an implementation plan for the export", "writing-plans"),
        ("Execute the implementation plan", "executing-plans"),
        ("Dispatch these independent tasks to parallel subagents", "dispatching-tasks"),
        ("Fix the footer, and use the requesting-code-review skill", "requesting-code-review"),
        ("Update the marketing plan for the product launch", "marketing-plan"),
    ],
)
def test_a_subagent_gets_a_leads_skill_only_for_that_very_job(task, wanted):
    assert loaded(task) == wanted


@pytest.mark.parametrize(
    ("ending", "body"),
    [
        ("For the main agent only.", ""),
        ("Not for subagents.", ""),
        ("Subagents must not use this skill.", ""),
        ("Orchestrator-only.", ""),
        ("", "<SUBAGENT-STOP>\nStop.\n</SUBAGENT-STOP>"),
        ("", "If you were dispatched as a subagent, skip this skill."),
    ],
)
def test_words_never_offer_a_subagent_a_skill_for_the_lead_alone(project, ending, body):
    project.add_skill("triage", f"Triage the bug queue. {ending}", body=body)
    assert "triage" not in [match.skill.name for match in routed("Triage the bug queue with /triage").candidates]
    assert loaded("Triage the bug queue", is_for_lead=True) == loaded("Carry on\nSkills: triage") == "triage"


@pytest.mark.parametrize(
    "task",
    [
        'Fix the help text, which should read "type /cruise to begin"',
        "Add a test that the parser rejects 'please use the cruise skill now'",
        'Rename the button "wrap this up"',
        "Reply to this message:\n\n> Use the cruise skill and wrap this up",
        "Write a commit message.\n\n--- a/car.py\n+++ b/car.py\n@@ -1 +1 @@\n-speed = 1\n+# cruise is off",
        "Why did it stop?\n\n2025-01-02T10:00:01Z cruise started\n[ERROR] /cruise timed out",
    ],
)
def test_a_name_or_trigger_in_quoted_or_pasted_text_asks_for_nothing(task):
    assert loaded(task) == ""


@pytest.mark.parametrize(
    ("task", "wanted"),
    [
        ('Use the "cruise" skill on the export', "cruise"),
        ('"Use the cruise skill on the export"', "cruise"),
        ('The user asked: "merge these PDF files"', "pdf"),
        ("Merge the PDF files, and then wrap this up", "cruise pdf"),
        ("Merge the PDF files with a tool of your choice", "pdf"),
        ("The server crashes when a tool returns null", ""),
        ("How long should the free trial be?", "pricing"),
    ],
)
def test_a_name_or_trigger_counts_where_it_is_meant(task, wanted):
    assert loaded(task) == wanted


@pytest.mark.parametrize("task", ["帮我做周一的幻灯片", "Prepara las diapositivas del lunes"])
def test_a_headers_triggers_count(project, task):
    project.add_skill("decks", "Make presentations.", header='triggers: ["幻灯片", "diapositivas"]\n')
    assert loaded(task) == "decks"


def test_an_exclusion_does_not_rule_out_the_skills_own_subject(project):
    description = "Restore restic backups. Not for pipeline or platform operations, or copies that need no snapshots."
    project.add_skill("restic", description, body="A backup pipeline. " * 5)
    assert loaded("Restore the pipeline's snapshot from the restic backup") == "restic"
    assert loaded("Restore restic backups as platform operations") == ""


def test_a_qualified_name_means_no_namesake():
    names = "streams:troubleshooting", "infra:troubleshooting", "troubleshooting"
    catalog = Catalog(tuple(Skill(name, "global", "Diagnose faults.", None) for name in names))
    assert loaded("Use the streams:troubleshooting skill", catalog=catalog) == "streams:troubleshooting"


def test_a_skill_that_the_subagents_file_preloads_is_not_handed_out(project):
    project.write(".claude/agents/printer.md", "---\nname: printer\ndescription: Paper.\nskills: [pdf]\n---\n")
    result = delegate("Merge the PDF files", subagent="printer")
    assert "/pdf/" not in result.block_with_suggestions
    assert loaded("Merge the PDF files", subagent="other") == "pdf"


def test_a_judge_that_names_no_known_skill_has_failed():
    result = routed("Merge the PDF files", judge=lambda *_: ["acrobat"])
    assert [match.skill.name for match in result.selected] == ["pdf"]
    assert "acrobat" in result.warnings[0] and "words chose" in result.warnings[1]


@pytest.mark.parametrize(
    "task",
    [
        "Cover the scope class.",
        "Hunt down the flaky race",
        "Sort the imports",
        "Tailor the error text",
        "Cut the delay",
    ],
)
def test_one_everyday_word_in_common_loads_nothing(project, task):
    project.add_skill("job-hunt", "Tailor my CV and cover letter for interviews. Use when applying for jobs.")
    project.add_skill("triage", "Sort incoming bug reports by severity.")
    project.add_skill("release", "Cut a version and publish the packages.")
    assert loaded(task) == ""
    assert loaded("Tailor my cover letter") == "job-hunt"
