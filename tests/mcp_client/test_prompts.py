import json
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.mcp_client.prompts import Prompt, Snapshot, by_skill_name, grant_digest, save_snapshot, snapshot_path

SETTINGS = ".config/forge-skills/config.toml"
GRANT = '[mcp.docs]\ncommand = "never-started"\n'
REVIEW = Prompt("review", "Review a Terraform plan for destructive changes.", (("plan", True, ""), ("tone", False, "")))


def keep(*prompts):
    save_snapshot("docs", Snapshot(grant_digest({"command": "never-started"}), prompts))


@pytest.fixture(autouse=True)
def synced(home):
    home.write(SETTINGS, GRANT)
    keep(REVIEW)


@pytest.fixture
def listing(forge):
    return lambda: json.loads(forge("list", "--json").stdout)


def test_a_prompt_has_the_descriptor_of_any_skill(project, listing):
    project.add_skill("local", "A file.")

    local, prompt = listing()["skills"]

    assert prompt.keys() == local.keys()
    assert (prompt["name"], prompt["scope"], prompt["path"]) == ("mcp__docs__review", "global", None)
    assert (prompt["server"], prompt["argument_hint"], prompt["stale"]) == ("docs", "plan=... [tone=...]", False)


def test_a_selected_prompt_is_given_as_a_command_without_importing_the_sdk(forge):
    done = forge("delegate", "review the Terraform plan for destructive changes", env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert done.stdout.endswith("Run these commands and follow what they print:\n\n- forge load mcp__docs__review\n")
    assert not re.search(r"\| +(mcp|pydantic|anyio|forge_skills\.server)$", done.stderr, re.MULTILINE)


def test_with_no_grant_a_snapshot_is_not_even_looked_for(home, forge):
    home.write(SETTINGS, "")

    done = forge("list", "--json", env={"PYTHONPROFILEIMPORTTIME": "1"})

    assert json.loads(done.stdout)["skills"] == []
    assert "mcp_client.prompts" not in done.stderr


def test_prompts_reach_no_file_of_the_project(project, forge):
    project.add_skill("local", "A file.")

    forge("skill-registry", "refresh")

    assert "mcp__" not in "".join(path.read_text() for path in (project / ".forge").iterdir())


def test_a_prompt_never_shadows_a_file(home, listing, forge):
    path = home.add_skill("mcp__docs__review", "Mine.")

    assert [skill["path"] for skill in listing()["skills"]] == [str(path)]
    assert "mcp__docs__review is hidden by" in forge("doctor").stdout


def test_a_changed_grant_makes_its_prompts_stale(home, listing):
    listing()
    home.write(SETTINGS, GRANT + 'args = ["--new"]\n')

    found = listing()

    assert found["skills"][0]["stale"]
    assert "stale" in found["problems"][0]["message"]


def test_exclude_applies_to_prompts(home, listing):
    home.write(SETTINGS, GRANT + '[registry]\nexclude = ["mcp__docs__*"]\n')

    assert listing()["skills"] == []


@pytest.mark.parametrize("text", ["", "[]", '{"format": 2}', '{"format": 1, "prompts": [1]}'])
def test_a_damaged_snapshot_asks_for_a_sync(listing, text):
    Path(snapshot_path("docs")).write_text(text)

    found = listing()

    assert found["skills"] == []
    assert "forge mcp sync" in found["problems"][0]["fix"]


def test_a_servers_text_cannot_drive_the_terminal(listing):
    keep(Prompt("a\n- /etc/x", "b\x1b[2J\ud800", (("c\r\x1b", True, ""),)))

    [skill] = listing()["skills"]

    assert skill["name"] == "mcp__docs__a_-__etc_x"
    assert (skill["description"] + skill["argument_hint"]).isprintable()


@given(st.text(), st.sets(st.text("a_ /\n$é", max_size=3) | st.text()))
def test_every_prompt_gets_a_safe_name_of_its_own_and_plain_names_stay(server, names):
    named = by_skill_name(server, tuple(map(Prompt, names)))

    assert {prompt.name for prompt in named.values()} == names
    for name, prompt in named.items():
        assert re.fullmatch(r"mcp__[\w.-]+", name)
        assert name.endswith(f"__{prompt.name}") or not re.fullmatch(r"[\w.-]{1,100}", prompt.name)


def test_the_name_of_a_look_alike_prompt_never_changes():
    named = by_skill_name("docs", (Prompt("café plan"), Prompt("café_plan")))
    assert list(named) == ["mcp__docs__café_plan", "mcp__docs__café_plan-7aff858b"]
