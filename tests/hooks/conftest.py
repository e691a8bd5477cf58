import pytest


@pytest.fixture
def skill(project):
    project.add_skill("slides", "Make slide decks.")
    return project.add_skill("go-testing", "Write table-driven Go tests. Use when writing Go tests for a parser.")
