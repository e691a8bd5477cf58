import json
import signal
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp_rig import SETTINGS, Remote, serving

from forge_skills.errors import ForgeError
from forge_skills.server.guard import load_tokens

TOKENS = ".config/forge-skills/tokens.json"
GO = {"task": "Write table-driven Go tests"}


def test_the_routes_agree_with_the_command_line_and_with_the_disk(project, home, run):
    path = project.add_skill("go-testing", "Write table-driven Go tests.", header="argument-hint: PKG\n", body="Go on.")
    project.add_skill("go-lore", "Background.", header="user-invocable: false\n")
    home.add_skill("Go-release", "Cut a release.", header="disable-model-invocation: true\n")

    with serving(home) as daemon:
        get = daemon.personal.get
        assert get("/v1/skills").json()["skills"] == run("list", "--json").json()["skills"]
        assert get("/v1/skills/go-testing").json()["body"].strip() == "Go on."
        offers = get("/v1/complete?prefix=/GO-").json()["completions"]
        assert [(o["name"], o["argument_hint"]) for o in offers] == [("Go-release", ""), ("go-testing", "PKG")]
        assert get("/v1/complete?limit=1").json()["truncated"]
        chosen = daemon.personal.post("/v1/delegate", json=GO).json()
        assert chosen.pop("block") == run("delegate", GO["task"]).stdout != ""
        assert run("delegate", GO["task"], "--suggest").stdout.endswith(chosen.pop("suggestions"))
        assert chosen == run("delegate", GO["task"], "--json").json()

        def write_then_read(number):
            client = daemon.team if number % 2 else daemon.personal
            for word in "first", "again":  # of one length, and within one tick of a coarse clock
                project.add_skill(f"new-{number}", word)
                assert client.get(f"/v1/skills/new-{number}").json()["description"] == word

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(write_then_read, range(16)))
        path.unlink()
        assert get("/v1/skills/go-testing").status_code == 404

        daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(60) == 130


def test_bad_requests_get_json_errors(project, home):
    project.add_skill("go-testing", "Write Go tests.")
    with serving(home) as daemon:
        get, post = daemon.personal.get, lambda **body: daemon.personal.post("/v1/delegate", **body)
        token = daemon.tokens["personal"]
        routes = "/v1/skills", "/v1/skills/go-testing", "/v1/complete", "/v1/delegate", "/v1/resources", "/docs"
        wrong = "Bearer", f"Bearer {token[:-1]}", f"Basic {token}", token, "Bearer é".encode()
        bodies = [], {}, {"task": 1}, GO | {"files": "a"}, GO | {"limit": 0}, GO | {"limit": True}, GO | {"tsak": ""}
        expected = {
            401: [
                *map(daemon.stranger.get, routes),
                *(get("/v1/skills", headers={"Authorization": value}) for value in wrong),
            ],
            400: [
                *(get("/docs", headers={"Host": host}) for host in ("a.invalid", "localhost.a.invalid", "")),
                *(post(json=body) for body in (*bodies, GO | {"files": ["\0"]})),
                *(post(content=content) for content in (b"", b"{", b"\xff", b"[" * 100_000)),
                *(post(content=json.dumps(GO | {"files": [file]})) for file in ("\ud800/a.go", "a/" * 50_000)),
                get("/v1/complete?limit=-1"),
            ],
            404: [get("/absent"), get("/v1/skills/..%2F..%2Fx"), get("/v1/skills/"), post(json=GO | {"skills": ["x"]})],
            405: [get("/v1/delegate")],
            413: [
                post(content=b" " * 2**23),
                post(content=(b" " * 2**16 for _ in range(40))),
                post(json={"task": "x" * (2**20 + 1)}),
            ],
            414: [get("/v1/complete?prefix=" + "x" * 9000)],
        }
        for status, answers in expected.items():
            assert [answer.status_code for answer in answers] == [status] * len(answers)
            assert all(answer.json()["error"].keys() == {"code", "message"} for answer in answers)

        assert post(content=b'{"task": "Go \\ud800 tests"}').status_code in (200, 400)
        page = daemon.team.get("/docs", headers={"Host": "localhost:1"}).raise_for_status().text
        assert all(route in page for route in routes[:5:2])
        in_a_browser = daemon.stranger.get("/docs", headers={"Accept": "text/html"})
        assert (in_a_browser.status_code, in_a_browser.text) == (401, page)
        assert daemon.stranger.get("/absent").status_code == 401
        assert token not in daemon.log


def test_the_team_learns_of_no_other_skill_by_any_route(project, home, run):
    needs = "required-sub-skills: [hidden-global, hidden-linked, style]\n"
    project.add_skill("go-testing", "Write table-driven Go tests.", header=needs)
    project.add_skill("style", "House style.")
    with serving(home) as daemon:

        def answers(client):
            names = "hidden-global", "hidden-globl", "hidden-linked", "hidden-file", "mcp__hidden__review", "pack:part"
            bodies = [GO, GO | {"command": "/test"}, {"task": "Review a Terraform plan"}]
            return [
                *(
                    client.get(f"/v1/{route}").text
                    for route in ("skills", "skills/go-testing", "complete", "resources")
                ),
                *(client.get(f"/v1/skills/{name}").text for name in names),
                *(client.post("/v1/delegate", json=body).text for body in bodies),
                *(client.post("/v1/delegate", json=GO | {"skills": [name]}).text for name in names),
            ]

        alone = answers(daemon.team)
        home.add_skill("hidden-global", "Write table-driven Go tests, secretly.")
        home.add_skill("style", "A hidden namesake.")
        home.write(".claude/skills/hidden-broken/SKILL.md", "")
        home.write(".claude/skills/pack/part.md", "A hidden member.")
        project.link(".claude/skills/hidden-linked", home.add_skill("hidden-linked", "Go tests.", root="far").parent)
        project.link(".claude/skills/hidden-file/SKILL.md", home.add_skill("hidden-file", "Go tests.", root="far"))
        home.write(SETTINGS, '[commands]\n"/test" = ["hidden-global"]\n')
        Remote(home, "hidden", resources=[{"uri": "doc://hidden", "name": "hidden"}]).grant()
        run("mcp", "sync")

        assert len(daemon.skills()) == 6
        assert "hidden" in "".join(answers(daemon.personal))
        assert answers(daemon.team) == alone
        assert "hidden" not in "".join(alone)
        assert daemon.skills("team")["go-testing"]["required_sub_skills"] == ["style"]

        home.write(SETTINGS, '[commands]\n"/hidden" = 1\n')
        assert answers(daemon.team) == alone
        project.write(".forge/config.toml", '[commands]\n"/hidden" = 1\n')
        ours, theirs = daemon.personal.get("/v1/skills"), daemon.team.get("/v1/skills")
        assert (ours.status_code, "hidden" in ours.text) == (503, True)
        assert (theirs.status_code, "hidden" in theirs.text) == (503, False)


def test_tokens_are_made_once_and_kept_private(home):
    tokens = load_tokens()
    assert json.loads((home / TOKENS).read_text()) == tokens
    assert stat.S_IMODE((home / TOKENS).stat().st_mode) == 0o600
    assert tokens["personal"] != tokens["team"]

    (home / TOKENS).chmod(0o644)
    assert load_tokens() == tokens
    assert stat.S_IMODE((home / TOKENS).stat().st_mode) == 0o600

    home.write(TOKENS, json.dumps({"personal": tokens["personal"]}))
    assert load_tokens()["personal"] == tokens["personal"]
    assert load_tokens()["team"] != tokens["team"]


@pytest.mark.parametrize("text", ["{", "[]", '{"team": ""}', '{"team": []}', '{"personal": "a", "team": "a"}'])
def test_unusable_tokens_are_refused_and_left_alone(home, text):
    home.write(TOKENS, text)

    with pytest.raises(ForgeError, match="Remove it"):
        load_tokens()
    assert (home / TOKENS).read_text() == text


def test_a_taken_port_is_explained(run):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in run("serve", "--port", taken.getsockname()[1], code=3).stderr


def test_a_delegation_takes_a_subagent_and_gives_suggestions_and_files(project, home):
    path = project.add_skill("house-style", "Our conventions.")
    project.write(".forge/config.toml", '[route.house-style]\npaths = ["*.go"]\n')

    with serving(home) as daemon:
        for client in daemon.personal, daemon.team:
            answer = client.post("/v1/delegate", json={"task": "Look at src/a.go", "subagent": "Explore"}).json()

            assert (answer["block"], answer["files"]) == ("", ["src/a.go"])
            assert [match["description"] for match in answer["suggested"]] == ["Our conventions."]
            assert f"- {path}\n" in answer["suggestions"]
