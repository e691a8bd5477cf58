import json

import pytest


@pytest.fixture
def skill(project):
    project.add_skill("slides", "Make slide decks.")
    return project.add_skill("go-testing", "Write table-driven Go tests. Use when writing Go tests for a parser.")


@pytest.fixture
def rule(project):
    """Add a skill that no task's words reach, with these lines as its rule."""

    def add(name, lines, description="How we work here."):
        config = project / ".forge/config.toml"
        earlier = config.read_text() if config.exists() else ""
        project.write(".forge/config.toml", f"{earlier}[route.{name}]\n{lines}\n")
        return project.add_skill(name, description)

    return add


@pytest.fixture
def hook(forge):
    def run(agent, event, **payload):
        printed = forge("hook", agent, event, stdin=json.dumps(payload)).stdout
        return json.loads(printed) if printed else None

    return run
