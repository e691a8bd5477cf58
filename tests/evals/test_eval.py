import json
import os
import re
import shutil
import sys

import pytest
from rich.cells import cell_len

from forge_skills.cli.main import main
from forge_skills.evals import cases
from forge_skills.evals.run import evaluate
from forge_skills.settings import open_workspace

RULES = '[route.pdf]\nphrases = ["staple"]\n\n[route.sheet]\nphrases = ["tally"]\n'
PDF, SHEET = ".claude/skills/pdf/evals/triggers.json", ".claude/skills/sheet/evals/triggers.json"
OURS, BASELINE = ".forge/evals.json", ".forge/evals.baseline.json"


@pytest.fixture(autouse=True)
def skills(project):
    project.add_skill("pdf", "Merge PDF files.")
    project.add_skill("sheet", "Edit Excel spreadsheets.")
    project.write(".forge/config.toml", RULES)


@pytest.fixture
def save(project):
    return lambda file, value: project.write(file, json.dumps(value))


def run(*names, progress=lambda *step: None, **options):
    return evaluate(open_workspace(personal=False).from_top(), names, progress, **options)


def faults(report):
    return [[(fault.skill, fault.kind) for fault in outcome.faults] for outcome in report.outcomes]


def accepted(project):
    return [(row["skill"], row["task"]) for row in json.loads((project / BASELINE).read_text("utf-8"))["failures"]]


def test_a_skills_case_judges_that_skill_alone(save):
    save(PDF, {"should_trigger": ["staple and tally", "tally"], "should_not_trigger": ["tally", "staple"]})
    assert faults(run()) == [[], [("pdf", "missing")], [], [("pdf", "unwanted")]]


def test_the_projects_case_judges_the_whole_block(save):
    both = {"task": "staple and tally", "expect": ["/PDF"]}
    save(OURS, [both, both | {"allow": ["sheet"], "why": "either"}, {"task": "dinner", "expect": []}])
    assert faults(run()) == [[("sheet", "unwanted")], [], []]


def test_a_wanted_skills_sub_skills_are_welcome(project, save):
    project.add_skill("pdf", "Merge PDF files.", header="required-sub-skills: [sheet]\n")
    save(OURS, [{"task": task, "expect": ["pdf"]} for task in ("staple", "staple and tally")])
    save(SHEET, {"should_not_trigger": ["staple"]})
    report = run()
    assert report.outcomes[0].selected == ("sheet", "pdf")
    assert faults(report) == [[], [], []]


def test_files_and_the_subagent_reach_the_rules_from_any_folder(project, save, forge):
    project.write(".forge/config.toml", '[route.pdf]\npaths = ["out/*.ps"]\n[route.sheet]\nsubagents = ["clerk"]\n')
    on_file = {"task": "mend it", "files": ["out/a.ps"], "expect": ["pdf"]}
    save(OURS, [on_file, on_file | {"subagent": "Explore"}, {"task": "go", "subagent": "clerk", "expect": ["sheet"]}])
    project.add_skill("pdf", "A package's namesake.", root="pkg/.claude/skills")
    result = forge("eval", "--json", code=1).stdout
    assert [case["passed"] for case in json.loads(result)["cases"]] == [True, False, True]
    assert forge("-C", "pkg", "eval", "--json", code=1).stdout == result
    assert "wanted pdf: rank 1, confidence 0.60, suggested" in forge("eval", code=1).stdout


def test_the_users_own_skills_and_settings_change_nothing(home, save, forge):
    save(OURS, [{"task": "water the garden plants", "expect": []}, {"task": "staple", "expect": ["pdf"]}])
    before = forge("eval", "--json").stdout
    home.add_skill("garden", "Water the garden plants.")
    home.write(".config/forge-skills/config.toml", "[route.pdf]\nmanual = true\n")
    assert "garden" in forge("delegate", "water the garden plants").stdout
    assert forge("eval", "--json").stdout == before


def test_a_skill_that_a_clone_would_lack_is_left_out_unless_it_is_named(project, home, save):
    project.write(".gitignore", "/.claude/skills/garden\n")
    project.add_skill("garden", "Water the garden plants.")
    project.link(".claude/skills/mine", home.add_skill("mine", "Water the garden plants.", root="kit").parent)
    project.write(".forge/config.toml", "[route.garden]\nalways = true\n[route.mine]\nalways = true\n")
    save(".claude/skills/garden/evals/a.json", {"should_trigger": ["water"]})
    save(OURS, [{"task": "water the garden plants", "expect": []}])
    report = run()
    assert faults(report) == [[]]
    assert run("garden").outcomes[-1].selected == ("garden",)
    save(OURS, [{"task": "water", "expect": ["garden"]}])
    assert run().errors


def test_cases_that_git_ignores_run_only_when_their_skill_is_named(project, save):
    project.write(".gitignore", "evals/\n")
    save(PDF, {"should_trigger": ["staple"]})
    report = run()
    assert not report.outcomes and "git ignores it" in report.notes[0].message
    assert faults(run("pdf")) == [[]]


def test_the_hint_for_a_repository_of_plugins_works_as_given(project, save, forge):
    project.add_skill("garden", "Water the garden plants.", root="plugins/home/skills")
    save("plugins/home/skills/garden/evals/a.json", {"should_trigger": ["water the garden plants"]})
    assert "forge doctor" in forge("eval").stderr
    line = re.search("extra-roots = .*", forge("doctor").stdout)[0]
    project.write(".forge/config.toml", f"[registry]\n{line}\n")
    assert faults(run()) == [[]]


def test_naming_a_global_skill_is_refused(home, forge):
    home.add_skill("mine", "Water the garden plants.")
    assert "No skill named" in forge("eval", "mine", code=3).stderr


def test_a_packages_skill_is_tested_by_name(project, save):
    project.add_skill("web-style", "Style the web app.", root="web/.claude/skills")
    save("web/.claude/skills/web-style/evals/a.json", {"should_trigger": ["style the web app"]})
    assert [outcome.selected for outcome in run("web-style").outcomes] == [("web-style",)]


def test_a_locked_skill_that_is_not_restored_is_noted(project, forge):
    project.add_skill("garden", "Water the garden plants.", root="vendor")
    project.write(".forge/config.toml", '[sources.team]\ntype = "path"\npath = "vendor"\n')
    forge("skill-discover", "--install", "team/garden")
    assert not run().notes
    shutil.rmtree(project / ".forge/skills")
    assert "forge skill restore" in run().notes[0].message


def test_a_case_may_name_a_packages_skill(project, save):
    project.add_skill("web-style", "Style the web app.", root="web/.claude/skills")
    project.git("add", "-A")
    save(OURS, [{"task": "style the web app", "files": ["web/a.css"], "expect": ["web-style"]}])
    assert run().errors == []


def test_the_report_names_the_thief_ends_with_the_pairs_and_fits_the_screen(save, capsys, monkeypatch):
    save(PDF, {"should_trigger": ["tally " + "it all " * 20, "tally " + "onward " * 90 + "\x1b[2J"]})
    save(SHEET, [{"q": "tally", "expected_skill": "pdf"}])
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["eval"]) == 1
    output = capsys.readouterr().out
    assert "wanted pdf: not ranked, not suggested; taken by sheet" in output
    assert "sheet should not load: rank 1" in output
    assert "forge's routing, not" in output
    assert output.endswith("Most often confused:\n  sheet took 3 tasks meant for pdf\n")
    assert max(map(cell_len, output.splitlines())) <= 80


def test_a_rank_past_the_first_ten_is_still_given(project, save):
    names = [f"rival-{letter}" for letter in "abcdefghijkl"]
    for name in names:
        project.add_skill(name, "Water plants.")
    project.write(".forge/config.toml", "".join(f"[route.{name}]\nalways = true\n" for name in (*names, "pdf")))
    save(OURS, [{"task": "dinner", "subagent": "Explore", "expect": ["pdf"]}])
    assert run().outcomes[0].faults[0].rank == 13


def test_only_a_failure_outside_the_baseline_fails_the_run(project, save, forge):
    save(PDF, {"should_trigger": ["tally b", "tally a"]})
    forge("eval", code=1)
    forge("eval", "--accept")
    written = (project / BASELINE).read_bytes()
    assert accepted(project) == [("pdf", "tally a"), ("pdf", "tally b")]

    (project / PDF).unlink()
    save(PDF.replace("triggers", "moved"), [{"q": task, "expect": "trigger"} for task in ("tally a", "tally  b")])
    assert "2 in the baseline, 0 new" in forge("eval").stdout
    forge("eval", "--accept")
    assert (project / BASELINE).read_bytes() == written

    save(SHEET, {"should_not_trigger": ["tally a"]})
    assert "2 in the baseline, 1 new" in forge("eval", code=1).stdout


def test_an_accepted_case_that_gets_worse_is_a_regression(project, save):
    save(OURS, [{"task": "staple", "expect": ["pdf", "sheet"]}])
    assert not run(accept=True).regressions
    project.write(".forge/config.toml", "")
    assert run().regressions


def test_a_mended_failure_is_pointed_out_and_leaves_the_baseline(project, save, forge):
    save(PDF, {"should_trigger": ["glue"]})
    run(accept=True)
    project.write(".forge/config.toml", '[route.pdf]\nphrases = ["glue"]\n')
    assert "1 failure no longer seen" in forge("eval").stdout
    run(accept=True)
    assert accepted(project) == []


def test_accepting_one_skill_keeps_the_others_entries(project, save):
    save(PDF, {"should_trigger": ["old"]})
    save(SHEET, {"should_trigger": ["old"]})
    save(OURS, [{"task": "ours", "expect": ["sheet"]}])
    run(accept=True)
    save(PDF, {"should_trigger": ["new"]})
    save(SHEET, {"should_trigger": ["new"]})
    run("pdf", accept=True)
    assert accepted(project) == [("pdf", "new"), ("sheet", "ours"), ("sheet", "old")]


def test_naming_a_skill_runs_the_projects_cases_that_want_it_or_wrongly_get_it(save, forge):
    save(OURS, [{"task": "a", "expect": ["pdf"]}, {"task": "b", "expect": ["sheet"]}, {"task": "staple", "expect": []}])
    assert [outcome.case.task for outcome in run("pdf").outcomes] == ["a", "staple"]
    assert "Did you mean pdf?" in forge("eval", "pdff", code=3).stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"version": 2}', "newer forge"),
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "version"),
        ('{"version": 1, "failures": [{"skill": 1}]}', "damaged"),
    ],
)
def test_a_newer_or_damaged_baseline_is_refused_and_kept(project, forge, text, cause):
    path = project.write(BASELINE, text)
    assert cause in forge("eval", "--accept", code=3).stderr
    assert path.read_text() == text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_as_editors_save_it(project, encoding):
    project.write(PDF, '// mine\r\n[{"query": "staple é", "should_trigger": true},\r\n]'.encode(encoding))
    assert [(outcome.case.task, outcome.faults) for outcome in run().outcomes] == [("staple é", ())]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (PDF, '[{"query": ', "line 1 column 12"),
        (PDF, "", "not valid JSON"),
        (PDF, "```json\n[]\n```", "line 1 column 1"),
        (PDF, '["é"]'.encode("cp1252"), "UTF-8"),
        (PDF, "[" * 100_000, "nested too deeply"),
        (PDF, " " * (cases.MAX_FILE_BYTES + 1), "larger than 2 MiB"),
        (OURS, "{}", "must hold an array"),
        (OURS, '[{"task": "a"}]', 'case 1 needs "expect"'),
        (OURS, '[{"task": "a", "expect": [], "file": ["a"]}]', 'Did you mean "files"?'),
        (OURS, '[{"task": "a", "expect": [1]}]', "list of names"),
        (OURS, '[{"task": "a", "expect": ["pdff"]}]', "Did you mean pdf?"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_broken_file_is_named_and_cannot_be_accepted(project, save, forge, file, content, cause):
    project.write(file, content)
    save(SHEET, {"should_trigger": ["tally"]})
    result = json.loads(forge("eval", "--accept", "--json", code=1).stdout)
    assert result["passed"] == 1
    assert [error["file"] for error in result["errors"]] == [file]
    assert cause in result["errors"][0]["message"]
    assert not (project / BASELINE).exists()


def test_a_skill_that_breaks_does_not_take_its_cases_away_in_silence(project, save):
    save(PDF, {"should_trigger": ["staple"]})
    project.write(".claude/skills/pdf/SKILL.md", b"\0\1\2" * 9)
    assert [error.file for error in run().errors] == [".claude/skills/pdf/SKILL.md"]


def test_what_cannot_be_tested_gets_a_note(project, save, forge):
    project.write(".forge/config.toml", f"{RULES}manual = true\n")
    project.add_skill("deploy", "Deploy.", header="disable-model-invocation: true\n")
    save(".claude/skills/deploy/evals/a.json", {"should_trigger": ["deploy"]})
    save(SHEET, {"should_trigger": ["tally"]})
    save(".claude/skills/pdf/evals/evals.json", {"evals": [{"prompt": "a", "expected_output": "b"}]})
    save(PDF, [{"q": "a", "expected_skill": "absent"}, {"q": "b"}, {"q": "staple", "expected_skill": "kit:PDF"}])
    done = forge("eval")
    assert done.stdout.startswith("2 passed, 0 failed.")
    notes = " ".join(done.stderr.split())
    for folder in "deploy/evals/a.json", "sheet/evals/triggers.json", "pdf/evals/evals.json":
        assert f"{folder}: skipped" in notes


def test_no_cases_is_no_failure_and_says_how_to_start(forge):
    assert ".forge/evals.json" in forge("eval").stderr


@pytest.mark.parametrize("link", [PDF, os.path.dirname(PDF), OURS, BASELINE])
def test_a_link_out_of_the_project_is_neither_read_nor_written(project, home, forge, link):
    text = '[{"query": "private", "should_trigger": true, "task": "private", "expect": ["private"]}]'
    target = home.write("notes/private.json", text)
    project.link(link, target if link.endswith(".json") else target.parent)
    done = forge("eval", "--accept", "--json", code=None)
    assert "private" not in done.stdout + done.stderr
    assert "out of the project" in " ".join((done.stdout + done.stderr).split())
    assert target.read_text() == text


def test_too_many_cases_are_refused(save, forge):
    save(PDF, {"should_trigger": ["a"] * (cases.MAX_CASES + 1)})
    assert "more than 20,000 cases" in forge("eval", code=3).stderr


def test_progress_counts_every_case(save):
    save(PDF, {"should_trigger": ["a", "b"]})
    steps = []
    run(progress=lambda *step: steps.append(step))
    assert steps == [(1, 2), (2, 2)]


def test_a_baseline_that_git_ignores_is_said_to_be(project, save, forge):
    save(OURS, [{"task": "zzz", "expect": ["pdf"]}])
    assert "git ignores" not in forge("eval", "--accept").stderr
    project.write(".gitignore", "*.baseline.json\n")
    assert f"git ignores {BASELINE}" in forge("eval", "--accept").stderr
