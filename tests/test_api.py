from pathlib import Path

import pytest

import forge_skills
from forge_skills import api


@pytest.mark.parametrize("files", ["a.go", Path("a.go"), ["a.go"]])
def test_one_file_is_one_item(project, files):
    path = project.add_skill("house-style", "d", header="paths: ['*.go']\n")
    assert str(path) in forge_skills.delegate("carry on", files=files).block


def test_one_skill_or_argument_is_one_item(project):
    path = project.add_skill("pdf", "d", body="Merge $ARGUMENTS.")
    assert str(path) in forge_skills.delegate("carry on", skills="pdf").block
    assert "Merge report." in forge_skills.load("pdf", arguments="report").text


@pytest.mark.parametrize("nothing", [None, "", ()])
def test_an_empty_value_is_no_item(project, nothing):
    project.add_skill("pdf", "Merge PDF files.", body="Merge $ARGUMENTS.")
    assert forge_skills.load("pdf", arguments=nothing) == forge_skills.load("pdf")
    assert forge_skills.delegate("Merge PDFs", skills=nothing, files=nothing) == forge_skills.delegate("Merge PDFs")


def test_the_package_shows_its_api():
    assert set(forge_skills.__all__) <= set(dir(forge_skills))
    for name in forge_skills.__all__:
        assert getattr(forge_skills, name) is getattr(api, name)
