import json
import socket

import pytest
from mcp_rig import REVIEW, Remote, started

from forge_skills.mcp_client import connection

FIVE = [REVIEW, *({"name": f"p{number}", "title": f"Title {number}"} for number in range(4))]
NAMES = [*(f"mcp__docs__p{number}" for number in range(4)), "mcp__docs__review"]


def test_every_page_of_an_older_stdio_server_joins_the_catalog(home, run, listed):
    remote = Remote(home, prompts=FIVE).grant()

    done = run("mcp", "sync")

    assert (done.stdout, done.stderr) == ("docs: 5 prompts\n", "")
    assert list(listed()) == NAMES
    assert listed()["mcp__docs__p1"]["description"] == "Title 1"
    assert not remote.is_running


def test_a_newer_stdio_server_is_synced_and_loaded_and_may_die_mid_call(home, run):
    remote = Remote(home, script="sdk_server.py", prompts=[*FIVE, {"name": "fatal"}]).grant()

    assert run("mcp", "sync", "--json").json()["servers"][0]["prompts"] == ["mcp__docs__fatal", *NAMES]
    assert remote.file.with_suffix(".protocol").read_text() == "2026-07-28"
    assert run("load", "mcp__docs__review", "plan=é=1").stdout == 'review with {"plan": "é=1"}\n'
    assert "docs failed: Connection closed" in run("load", "mcp__docs__fatal", code=3).stderr


@pytest.mark.parametrize(("generation", "protocol"), [("new", "2026-07-28"), ("old", "2025-11-25")])
def test_http_servers_of_both_generations(home, run, listed, monkeypatch, generation, protocol):
    remote = Remote(home, script="sdk_server.py", prompts=[*FIVE, {"name": "fatal"}])
    with started([*remote.command, generation]) as (_, port):
        remote.grant(url=f"http://127.0.0.1:{port}/mcp", headers={"Authorization": "Bearer ${KEY}"})
        monkeypatch.setenv("KEY", "wrong")
        assert "HTTP 401" in run("mcp", "sync").stderr

        monkeypatch.setenv("KEY", "sesame")
        assert run("mcp", "sync").stdout == "docs: 6 prompts\n"
        assert remote.file.with_suffix(".protocol").read_text() == protocol
        assert run("load", "mcp__docs__p0").stdout == "p0 with {}\n"

        remote.change(prompts=[{"name": "fatal"}])
        assert "Unknown prompt" in run("load", "mcp__docs__p0", code=3).stderr
        assert "The MCP server docs" in run("load", "mcp__docs__fatal", code=3).stderr


@pytest.mark.parametrize(
    ("fault", "timeout", "cause"),
    [
        ("crash", 60, "the database is gone"),
        ("silent", 1, "within 1 s"),
        ("flood", 1, "within 1 s"),
        ("circle", 60, "over 50 pages"),
        ("endless", 60, "over 50 pages"),
        ("malformed", 60, "not valid MCP"),
    ],
)
def test_a_failing_server_costs_one_warning_and_keeps_its_prompts(
    home, run, listed, monkeypatch, fault, timeout, cause
):
    monkeypatch.setattr(connection, "MAX_PAGES", 50)
    remote = Remote(home).grant()
    run("mcp", "sync")
    remote.change(fault=fault)

    done = run("mcp", "sync", "--timeout", timeout)

    [warning] = done.stderr.splitlines()
    assert cause in warning
    assert done.stdout == "docs: 1 prompt (stale)\n"
    assert listed()["mcp__docs__review"]["stale"]
    assert not remote.is_running

    remote.change(fault=None)
    run("mcp", "sync")
    assert not listed()["mcp__docs__review"]["stale"]


def test_servers_that_are_down_do_not_hold_back_the_others(home, run, listed):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and not listening
        Remote(home, "refuses").grant(url=f"http://127.0.0.1:{closed.getsockname()[1]}/mcp?key=sesame")
        Remote(home, "absent").grant(command="./no-such-program")
        Remote(home, "blank").grant(command="")
        Remote(home, "homeless").grant(cwd="gone")
        Remote(home, "no-scheme").grant(url="docs")
        Remote(home).grant()

        done = run("mcp", "sync")

    assert len(done.stderr.splitlines()) == 5
    assert "sesame" not in done.stderr
    assert list(listed()) == ["mcp__docs__review"]


def test_a_noisy_server_that_works_is_no_failure(home, forge):
    Remote(home, fault="noisy").grant()

    done = forge("mcp", "sync")

    assert done.stdout == "docs: 1 prompt\n"
    assert done.stderr == ""


def test_a_server_without_prompts_is_no_failure(home, run):
    Remote(home, fault="tools-only").grant()

    assert run("mcp", "sync").stdout == "docs: 0 prompts\n"


def test_a_missing_or_unknown_argument_is_named_without_starting_the_server(home, run):
    remote = Remote(home).grant()
    run("mcp", "sync")
    before = remote.pid

    message = run("load", "mcp__docs__review", "tnoe=kind", code=3).stderr

    assert "missing the argument plan (The plan file)" in message
    assert "no argument tnoe" in message
    assert remote.pid == before


def test_a_renamed_prompt_is_fetched_by_the_servers_own_name(home, run):
    Remote(home, prompts=[{"name": "fix it; $(now)"}]).grant()
    run("mcp", "sync")

    assert json.loads(run("load", "mcp__docs__fix_it____now_").stdout)["name"] == "fix it; $(now)"


def test_every_kind_of_message_becomes_safe_text(home, run):
    contents = [
        {"type": "text", "text": "Look\x1b[2J here"},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource", "resource": {"uri": "doc://a", "text": "Inside."}},
        {"type": "resource_link", "uri": "doc://b", "name": "b"},
    ]
    messages = [{"role": "assistant", "content": content} for content in contents]
    Remote(home, prompts=[{"name": "all"}], messages=messages).grant()
    run("mcp", "sync")

    text = run("load", "mcp__docs__all").stdout

    for part in "[assistant]\nLook [2J here", "image/png", "Inside.", "forge mcp read docs doc://b":
        assert part in text


def test_half_a_surrogate_pair_is_a_failure_that_names_the_cause(home, run):
    Remote(home, prompts=[{"name": "cut", "description": "Cut short \ud83d"}]).grant()

    assert "undecodable text" in run("mcp", "sync").stderr
