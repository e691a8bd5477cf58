"""Each file is parsed once, for all projects, and no set of files can use up a scan."""

import os
import shutil

import pytest
from support import Folder

from forge_skills import budget, cache, list_skills
from forge_skills.errors import OutOfTime
from forge_skills.settings import open_workspace
from forge_skills.skills import collect, folders, parse
from forge_skills.skills.names import Names
from forge_skills.skills.scan import scan

pytestmark = pytest.mark.usefixtures("trusting")


def count_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def names(start="."):
    return [skill.name for skill in list_skills(start).skills]


def test_a_new_project_reads_no_global_skill_and_parses_no_known_one(project, home, tmp_path, monkeypatch):
    home.add_skill("diary", "d")
    project.add_skill("ours", "d")
    assert names() == ["ours", "diary"]
    copy = shutil.copytree(project.path, tmp_path.resolve() / "copy")
    reads, parses = count_calls(monkeypatch, collect, "read_bytes"), count_calls(monkeypatch, parse, "parse_document")
    assert names(copy) == ["ours", "diary"]
    assert (reads, parses) == ([(str(copy / ".claude/skills/ours/SKILL.md"),)], [])


def test_one_projects_skills_and_settings_change_no_others_answers(project, home, tmp_path):
    home.add_skill("diary", "Global.")
    home.add_skill("notes", "d")
    project.add_skill("diary", "Ours.")
    project.write(".forge/config.toml", '[registry]\nexclude = ["notes"]\n')
    other = Folder(tmp_path / "other")
    for _ in range(2):
        assert [skill.description for skill in list_skills().skills] == ["Ours."]
        assert [skill.description for skill in list_skills(other.path).skills] == ["Global.", "d"]


def test_a_file_under_two_names_is_one_skill(project, home):
    target = home.write(".claude/skills/diary/SKILL.md", "---\ndescription: d\n---\n")
    project.link("skills/journal", target.parent)
    assert names() == ["journal"]


def test_the_cache_is_bounded(home, tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_PROJECTS", 3)
    monkeypatch.setattr(collect, "_MAX_KEPT_BYTES", 2000)
    for number in range(34):
        project = Folder(tmp_path / f"project{number}")
        project.write(".forge/config.toml", f'[registry]\nexclude = ["x{number}"]\n')
        project.add_skill("a", f"{number:02} " * 200)
        assert names(project.path) == ["a"]
    top = home / ".cache/forge-skills"
    assert (len(os.listdir(top / "projects")), len(os.listdir(top / "scans"))) == (3, 2 * 32)
    assert [file.stat().st_size < 2500 for file in (top / "parsed").iterdir()] == [True]


def test_with_an_unwritable_cache_a_late_scan_still_answers(project, home):
    home.write(".cache", "not a folder")
    project.add_skill("a", "d")
    assert [skill.name for skill in scan(open_workspace(), deadline=0).skills] == ["a"]


def test_a_big_file_is_read_once_however_many_links_lead_to_it(project, monkeypatch):
    project.write("big.md", "---\nname: x\n" + "k: v\n" * 200_000)
    for number in range(5):
        project.link(f".claude/agents/{number}.md", "../../big.md")
        project.link(f".claude/skills/{number}/SKILL.md", "../../../big.md")
    reads = count_calls(monkeypatch, collect, "read_bytes")
    assert {problem.message for problem in list_skills().problems} == {"the header is larger than 64 KiB"}
    assert len(reads) == 1


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("---\ndescription: d\n---\n" + "body\n" * 100_000, 200_000),
        (f"---\ndescription: {'word ' * 12_000}\n---\n", 3_000_000),
        (f"---\nx: &x {'w' * 400}\ndescription:\n" + "- *x\n" * 50 + "---\n", 700_000),
        (f"---\ndescription: {'word ' * 600}\n---\n", 10_000),
        (f"---\n---\n---\ndescription: d\nx: {'word ' * 12_000}\n---\n", 3_000_000),
        (f"<!--\nname: x\n---\n-->\n---\ndescription: d\nx: {'word ' * 12_000}\n---\n", 3_000_000),
    ],
    ids=["large", "long", "aliases", "middling", "behind-another", "behind-a-comment"],
)
def test_outsize_files_share_a_limit_that_spares_ordinary_ones(project, monkeypatch, text, steps):
    monkeypatch.setattr(budget, "MAX_STEPS", steps)
    for number in range(9):
        project.write(f".claude/skills/big{number}/SKILL.md", f"{text}{number}")
    project.add_skill("good", "d", body="A long body.\n" * 2000)
    is_misplaced = text.count("---\n") > 2
    parses = count_calls(monkeypatch, parse, "parse_document")
    for _ in "cold", "warm":
        catalog = list_skills()
        assert names() == ["big0", "big1", "good"]
        others = [problem.kind for problem in catalog.problems if "over the limit" not in problem.message]
        assert others == ["repaired"] * (2 if is_misplaced else 0) and catalog.skipped == 7
    assert len(parses) == 4


@pytest.mark.parametrize("start", ["---\n", "---\n---\n---\n", "# Title\n---\n", "---\n...\n<!--\nname: x\n-->\n---\n"])
def test_a_scan_that_is_late_stops_after_one_costly_header(project, monkeypatch, start):
    for number in range(5):
        project.write(f"skills/{number}/SKILL.md", f"{start}description: d{number}\nx: {'word ' * 2000}\n---\n")
    parses = count_calls(monkeypatch, parse, "parse_document")
    while not parses:
        with pytest.raises(OutOfTime):
            scan(open_workspace(), deadline=0)
    assert len(parses) == 1


@pytest.mark.parametrize("text", ["a." * 30_000 + "a = 1", "a = 1\n" * 100_000], ids=["dotted", "large"])
def test_a_costly_toml_agent_is_skipped_with_the_reason(project, text):
    project.write(".codex/agents/bad.toml", text)
    project.write(".codex/agents/good.toml", 'description = "d"')
    catalog = list_skills()
    assert ([agent.name for agent in catalog.agents], catalog.skipped) == (["good"], 1)


def test_many_missing_names_cost_one_look_at_the_folders(project, monkeypatch):
    project.add_skill("a", "d")
    catalog, surveys = list_skills(), count_calls(monkeypatch, folders, "_survey")
    known = Names(catalog)
    assert not any(known.get(f"missing-{number}") for number in range(1000))
    assert len(surveys) == 1


def test_a_small_agent_or_policy_file_is_parsed_once_for_all_its_links(project, monkeypatch):
    project.write("agent.toml", 'description = "d"\n')
    project.write("policy/openai.yaml", "policy: {allow_implicit_invocation: false}\n")
    for name in "abc":
        project.link(f".codex/agents/{name}.toml", "../../agent.toml")
        project.add_skill(name, "d")
        project.link(f".claude/skills/{name}/agents", "../../../policy")
    agents, policies = (
        count_calls(monkeypatch, collect.settings, "loads"),
        count_calls(monkeypatch, parse, "is_switched_on"),
    )

    catalog = scan(open_workspace())

    assert [agent.name for agent in catalog.agents] == ["a", "b", "c"]
    assert [skill.model_invocable for skill in catalog.skills] == [False] * 3
    assert (len(agents), len(policies)) == (1, 1)


@pytest.mark.parametrize(
    ("lines", "field", "value"),
    [
        ('globs: "*.{ts,tsx}, src/**"', "paths", ("*.{ts,tsx}", "src/**")),
        ("globs: [a]\npaths: [b]", "paths", ("b",)),
        ("triggers: [merge pdf, split pdf]", "triggers", ("merge pdf", "split pdf")),
        ("metadata:\n  trigger: merge pdf, split pdf", "triggers", ("merge pdf", "split pdf")),
        ("x: ${CLAUDE_PLUGIN_ROOT} ${CLAUDE_SKILL_DIR}", "placeholders", ("CLAUDE_SKILL_DIR", "CLAUDE_PLUGIN_ROOT")),
    ],
)
def test_what_routing_needs_from_a_file_is_in_the_catalog(project, lines, field, value):
    project.write("skills/a/SKILL.md", f"---\ndescription: d\n{lines}\n---\n")
    for _ in "cold", "warm":
        assert getattr(list_skills().skills[0], field) == value


def test_a_thousand_ordinary_exclude_globs_all_hold(project):
    project.write(".forge/config.toml", f"[registry]\nexclude = {[f'*-draft-{number}' for number in range(1000)]}\n")
    for name in "a-draft-999", "good":
        project.add_skill(name, "d")
    assert names() == ["good"] and [problem.kind for problem in list_skills().problems] == ["excluded"]


def test_costly_exclude_globs_are_dropped_with_a_warning_and_cheap_ones_still_hold(project):
    globs = [f"*{number}" + "a*" * 195 for number in range(600)]
    project.write(".forge/config.toml", f"[registry]\nexclude = {[*globs, 'old-*', 'plain']}\n")
    for name in f"old-{'a' * 60}", "plain", "good":
        project.add_skill(name, "d")
    assert names() == ["good"]
    assert any("some were not tried" in problem.message for problem in list_skills().problems)


@pytest.mark.parametrize("batch", [1, 3, 100])
def test_the_size_of_a_batch_changes_neither_the_skills_nor_how_often_each_is_opened(project, monkeypatch, batch):
    monkeypatch.setattr(collect, "_BATCH", batch)
    wanted = {f"s{number}": f"Job {number}." for number in range(8)}
    files = [project.add_skill(name, description) for name, description in wanted.items()]
    files.append(project.add_skill("s9", "Large.", body="x" * 300_000))
    empty = project.write(".claude/skills/s2-empty/SKILL.md", "")
    shared = project.add_skill("part", "d", root=".claude/skills/_shared")
    opened = count_calls(monkeypatch, os, "open")

    catalog = list_skills()
    assert {skill.name: skill.description for skill in catalog.skills} == wanted | {"s9": "Large."}
    assert {problem.path: problem.kind for problem in catalog.problems} == {
        str(empty): "skipped",
        str(shared): "excluded",
    }
    project.add_skill("s4", "Edited.")
    assert list_skills().skills[4].description == "Edited."
    paths = [call[0] for call in opened]
    assert [paths.count(str(file)) for file in files] == [1, 1, 1, 1, 2, 1, 1, 1, 1]


def test_a_batch_of_copies_and_broken_files_gives_each_file_its_own_outcome(project, monkeypatch):
    for name in "a", "b":
        project.write(f"skills/{name}/SKILL.md", "---\ndescription: Same.\n---\n")
    project.write("skills/c/SKILL.md", "")
    project.add_skill("d", "word " * 600, root="skills")
    parses = count_calls(monkeypatch, parse, "parse_document")
    catalog = list_skills()
    assert [(skill.name, skill.description[:4]) for skill in catalog.skills] == [
        ("a", "Same"),
        ("b", "Same"),
        ("d", "word"),
    ]
    assert [problem.message for problem in catalog.problems] == ["the file is empty"]
    assert len(parses) == 3
