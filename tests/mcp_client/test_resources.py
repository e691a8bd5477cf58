import base64

import anyio
from mcp_rig import Remote

from forge_skills.mcp_client import resources

THREE = [{"uri": f"doc://{name}", "name": name, "description": f"About\n{name}"} for name in "abc"]


def test_resources_are_listed_through_every_page_and_are_not_skills(home, run, listed):
    Remote(home, resources=THREE, prompts=[]).grant()
    run("mcp", "sync")

    done = run("mcp", "resources")

    assert [line.split()[1] for line in done.stdout.splitlines()] == ["URI", "doc://a", "doc://b", "doc://c"]
    assert (done.stderr, listed()) == ("", {})
    assert not run("mcp", "resources", "--limit", 3, "--json").json()["truncated"]


def test_an_endless_list_is_cut_and_says_so(home, run):
    Remote(home, fault="endless").grant()

    done = run("mcp", "resources", "docs", "--json")

    assert (len(done.json()["resources"]), done.json()["truncated"]) == (200, True)
    assert "cut at 200" in done.stderr


def test_what_came_before_the_deadline_is_kept(home, run, monkeypatch):
    Remote(home, resources=THREE, fault="stalls").grant()
    pages = resources.pages

    async def expiring_after_the_first_page(fetch):
        async for page in pages(fetch):
            yield page
            scopes[0].deadline = 0

    scopes, move_on_after = [], anyio.move_on_after
    monkeypatch.setattr(anyio, "move_on_after", lambda *a, **k: scopes.append(move_on_after(*a, **k)) or scopes[-1])
    monkeypatch.setattr(resources, "pages", expiring_after_the_first_page)

    done = run("mcp", "resources", "--timeout", 600)

    assert "doc://a" in done.stdout
    assert "did not finish answering" in done.stderr
    assert "cut at 1" in done.stderr


def test_listing_fails_when_no_server_answers(home, run):
    Remote(home, fault="crash").grant()

    assert "the database is gone" in run("mcp", "resources", code=3).stderr


def test_reading_is_cut_between_characters_and_says_so(home, run):
    Remote(home, contents={"doc://a": [{"text": "ééé"}, {"text": "more"}]}).grant()

    whole, cut = run("mcp", "read", "doc://a"), run("mcp", "read", "docs", "doc://a", "--max-bytes", 5)

    assert (whole.stdout, whole.stderr) == ("ééé\nmore\n", "")
    assert cut.stdout == "éé\n"
    assert "10 bytes in all, was cut at 5" in cut.stderr


def test_binary_content_is_given_only_as_json(home, run):
    Remote(home, contents={"doc://a": [{"blob": "G1sySg=="}], "doc://bad": [{"blob": "A"}]}).grant()

    assert run("mcp", "read", "doc://a").stdout == ""
    assert base64.b64decode(run("mcp", "read", "doc://a", "--json").json()["contents"][0]["blob"]) == b"\x1b[2J"
    assert "base64" in run("mcp", "read", "doc://bad", code=3).stderr


def test_reading_needs_one_server_and_a_resource_that_it_has(home, run):
    Remote(home, contents={}).grant()
    Remote(home, "wiki").grant()

    assert "Name one server" in run("mcp", "read", "doc://a", code=2).stderr
    assert "Not found" in run("mcp", "read", "docs", "doc://a", code=3).stderr
