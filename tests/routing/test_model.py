"""The fitted model, on tasks that it was not fitted on."""

import tomllib
from pathlib import Path

import pytest

from forge_skills import delegate

LABELLED = tomllib.loads(Path(__file__).with_name("labelled.toml").read_text("utf-8"))


@pytest.fixture(autouse=True)
def skills(project):
    for name, skill in LABELLED["skills"].items():
        project.add_skill(name, skill["description"], body=skill["body"])


def loaded(task):
    return {match.skill.name for match in delegate(task).selected}


def test_f1_keeps_above_its_floor():
    answers = [(loaded(task), set(labels.split())) for task, labels in LABELLED["tasks"].items()]
    right = sum(len(got & wanted) for got, wanted in answers)
    assert 2 * right / sum(len(got) + len(wanted) for got, wanted in answers) >= 0.9


@pytest.mark.parametrize(
    ("task", "skill", "reason"),
    [
        ("Translate the new strings into Welsh", "translations", "description has strings"),
        ("Add a timeout to harbour/berth/solver.rs", "berth-allocation", "of the words in paths"),
        ("Add a retry to net/dial.go", "go-style", "it holds conventions"),
        ("Audit the session handling", "code-review", "kind of work: review"),
    ],
    ids=["wording", "topic", "convention", "kind"],
)
def test_each_reason_is_enough_by_itself(task, skill, reason):
    (match,) = delegate(task).selected
    assert match.skill.name == skill
    assert any(reason in signal.detail for signal in match.signals)


def test_words_count_for_more_side_by_side(project):
    project.add_skill("alder", "Pilot boat, crew rota.")
    project.add_skill("birch", "Crew boat, pilot rota.")
    first, second, *_ = delegate("crew boat").candidates
    assert (first.skill.name, second.skill.name) == ("birch", "alder") and first.confidence > second.confidence
