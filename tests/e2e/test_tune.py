"""Claude Code and Codex as the model that proposes rules."""

import json

import pytest
from e2e.models import PRIVATE, put_on_path


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_the_agents_usual_model_writes_the_rules(name, home, project, session):
    put_on_path(home, name)
    home.write("notes.txt", PRIVATE)
    home.add_skill("runbook", PRIVATE, root=".agents/skills", body=PRIVATE)
    project.add_skill("storage", "The pages. See @~/notes.txt and $runbook for more.")
    project.write("core/pager.rs", "")
    project.write("AGENTS.md", PRIVATE)
    answer = 'Here:\n```toml\n[route.storage]\npaths = ["core/**"]\n```'

    model = session(name, program=["forge", "tune", "--yes"], question="<layout>", verdict=answer)

    (request,) = model.judge
    assert "The pages." in request
    assert PRIVATE not in request
    assert not [word for word in ("haiku", "luna") if word in json.loads(request)["model"]]
    assert (project / ".forge/config.toml").read_text() == '[route.storage]\npaths = ["core/**"]\n'
