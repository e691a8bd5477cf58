import json
import textwrap

import pytest

from forge_skills.routing.block import Delegation, Match
from forge_skills.skills.model import Skill
from forge_skills.verify import verdict
from forge_skills.verify.mentions import last_mention, without_echoes
from forge_skills.verify.transcript import read_transcript


def skill(name):
    return Skill(name, "project", f"Use the {name} skill: never mock(it).", f"/my app/skills/{name}/SKILL.md")


def counts(name, text):
    found = last_mention(without_echoes(text), [name])
    return bool(found and not found.is_denial)


@pytest.mark.parametrize(
    "text",
    [
        "I did not read or follow go-style.",
        "I didn’t use the `go-style` skill.",
        "I never opened skills/go-style/SKILL.md",
        "Done without consulting go-style.",
        "I couldn't find go-style, so I improvised.",
        "I was unable to load go-style",
        "I didn't have time for go-style.",
        "There was no need for go-style here.",
        "I skipped **go-style**.",
        "Ignored go-style on purpose.",
        "I followed pdf instead of go-style.",
        "I followed pdf, not go-style.",
        "I used pdf but not go-style.",
        "I did not read pdf, sheet, or go-style.",
        "I used neither pdf nor go-style.",
        "I should have followed go-style.",
        "I did not read or\nfollow go-style.",
        "I was told to use go-style, but I didn't.",
        "I read go-style but did not follow it.",
        "I decided against go-style.",
        "I have yet to read go-style.",
        "Reading go-style failed.",
        "I did not use skills (e.g. go-style).",
        "Neither pdf nor go-style was followed.",
        "go-style was not used.",
        "The go-style skill wasn't relevant.",
        "go-style doesn't apply here.",
        "go-style could not be loaded",
        "go-style and pdf were never read.",
        "skills/go-style/SKILL.md was not found",
        "go-style: skipped",
        "- go-style (not needed)",
        "| go-style | no |",
        "go-style, which I did not read, is long.",
        "I saw go-style but chose not to follow it.",
        "Skills not used:\n- pdf\n- go-style",
        "## Skipped\n\n1. go-style",
        "I will look at go-style.\nIn the end I did not follow go-style.",
        "No issues found without using go-style.",
        "No problems, though I skipped go-style.",
        "No point using go-style.",
        "Nothing from go-style was applied.",
        "I lacked access to go-style.",
        "Permission denied reading go-style.",
        "Should I use go-style?",
        "Available skills: pdf, go-style",
        "You may want to use go-style next time.",
    ],
)
def test_a_denial_is_no_mention(text):
    assert not counts("go-style", text)


@pytest.mark.parametrize(
    "text",
    [
        "I did not change the API. I followed go-style.",
        "I did not use pdf, but I followed go-style.",
        "I didn't touch the API and followed go-style.",
        "No errors, followed go-style throughout.",
        "I did not use mocks, as go-style requires.",
        "No globals, per go-style.",
        "I followed go-style and the page did not load.",
        "I followed go-style and did not use mocks.",
        "I followed go-style, not pdf.",
        "I followed go-style and skipped the slow tests.",
        "I could not find go-style at first. Then I followed go-style.",
        "Skills not used:\n- pdf\n\nSkills used:\n- go-style",
        "Tests did not fail\ngo-style: followed",
        "I followed go-style, is that all?",
    ],
)
def test_a_negation_of_something_else_leaves_a_mention_standing(text):
    assert counts("go-style", text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pdf", "Exported a PDF."),
        ("pdf", "I read the pdf and used pdf output."),
        ("pdf", "Loaded PDF, then wrote out/report.pdf and src/pdf/index.ts."),
        ("pdf", "I applied pdf compression."),
        ("review", "Ready for review. Tests, followed by review."),
        ("review", "See the following review:"),
        ("review", "Review"),
        ("plan", "I followed the plan, and all went according to plan."),
        ("api", "GET /api returns 200."),
        ("commit", "I made one commit, using `git commit`."),
        ("testing", "This needs skills in testing."),
        ("release-notes", "I wrote the release notes."),
        ("release-notes", "Updated docs/release-notes.md on feat/release-notes."),
        ("follow-up", "Sent a follow-up email."),
    ],
)
def test_an_everyday_word_is_no_mention(name, text):
    assert not counts(name, text)


@pytest.mark.parametrize(
    "text",
    [
        "pdf",
        "I followed pdf.",
        "I followed go-style and `pdf` to merge them.",
        "I used the PDF skill.",
        "The 'pdf' skill says so.",
        "Used the pdf and sheet skills.",
        "Using skill pdf",
        "pdf: followed",
        "Skills used: sheet, pdf",
        "## Skills loaded\n- sheet\n- pdf",
        '{"skills": ["sheet", "pdf"]}',
        "I ran /pdf on it.",
        "As skills/pdf/SKILL.md says",
    ],
)
def test_an_everyday_name_counts_where_it_plainly_means_the_skill(text):
    assert counts("pdf", text)


@pytest.mark.parametrize(
    "echo",
    [
        str,
        lambda text: textwrap.indent(text, "> ", lambda line: True),
        lambda text: textwrap.indent(text, "    "),
        lambda text: " ".join(text.split()),
        lambda text: f"prompt={json.dumps(text)}",
        lambda text: text.partition("\n")[2],
        lambda text: text.replace("\n- ", "\n* "),
    ],
)
def test_an_echo_of_the_block_or_the_suggestions_is_no_evidence(echo):
    prompts = [skill(name)._replace(path=None) for name in ("docs:first", "docs:second")]
    loaded = [skill("go-style"), skill("pdf"), prompts[0]]
    offered = [skill("no-words")._replace(description=""), skill("pg-tuning"), prompts[1], skill("sheet")]
    result = Delegation(tuple(Match(s, 1) for s in loaded), (), suggested=tuple(Match(s, 0.5) for s in offered))
    for text in map(echo, (result.block_with_suggestions, result.block, result.suggestions)):
        passed_on = json.dumps({"type": "tool_use", "name": "Bash", "input": {"command": f"echo '{text}'"}})
        for transcript in read_transcript(f"{text}\nDone."), read_transcript(passed_on):
            assert not any("mock(" in piece.text for piece in verdict.work(transcript))
            for one in *loaded, *offered:
                assert verdict.find_read(transcript, one, "/my app") is None
                assert not counts(one.name, text)
        assert counts("pg-tuning", f"{text}\nSummary: I followed pg-tuning.")
