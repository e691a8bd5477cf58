import os
import signal

import pytest
from mcp_rig import REVIEW, Remote, eventually, serving, started

ADDED = [REVIEW, {"name": "added"}]


@pytest.mark.parametrize("script", ["sdk_server.py", "plain_server.py"])
def test_prompts_and_resources_added_while_serving_arrive_by_notice(home, listed, script):
    remote = Remote(home, script=script).grant()
    with serving(home, "--poll", "3600") as daemon:
        eventually(lambda: "mcp__docs__review" in daemon.skills())

        remote.change(prompts=ADDED)
        eventually(lambda: "mcp__docs__added" in daemon.skills())
        remote.change(resources=[{"uri": "doc://new", "name": "new"}])
        eventually(lambda: "doc://new" in daemon.personal.get("/v1/resources").text)

        assert "mcp__docs__added" in listed()
        assert daemon.personal.get("/v1/skills/mcp__docs__review").json()["body"] is None
        assert len(daemon.personal.get("/v1/complete?prefix=mcp__").json()["completions"]) == 2
    assert not remote.is_running


def test_notices_arrive_over_http_too(home):
    remote = Remote(home, script="sdk_server.py")
    with started([*remote.command, "new"]) as (_, port):
        remote.grant(url=f"http://127.0.0.1:{port}/mcp", headers={"Authorization": "Bearer sesame"})
        with serving(home, "--poll", "3600") as daemon:
            eventually(lambda: "mcp__docs__review" in daemon.skills())

            remote.change(prompts=ADDED)

            eventually(lambda: "mcp__docs__added" in daemon.skills())


def test_a_lost_subscription_is_renewed_without_waiting_for_the_poll(home):
    remote = Remote(home, script="sdk_server.py").grant()
    with serving(home, "--poll", "3600") as daemon:
        eventually(lambda: "mcp__docs__review" in daemon.skills())

        os.kill(remote.pid, signal.SIGKILL)
        remote.change(prompts=[{"name": "reborn"}])
        eventually(lambda: list(daemon.skills()) == ["mcp__docs__reborn"])
        remote.change(prompts=ADDED)
        eventually(lambda: "mcp__docs__added" in daemon.skills())


def test_the_poll_repairs_a_lost_notice_and_an_outage_and_grants_are_live(project, home, run):
    project.add_skill("local", "A file.")
    with serving(home, "--poll", "0.2") as daemon:
        remote = Remote(home, mute=True).grant()
        eventually(lambda: "mcp__docs__review" in daemon.skills())
        first = remote.pid

        remote.change(prompts=ADDED)
        eventually(lambda: "mcp__docs__added" in daemon.skills())
        assert remote.pid == first

        remote.change(fault="crash")
        starts = set()
        eventually(lambda: starts.add(remote.pid) or len(starts) > 3)
        assert [skill["stale"] for skill in daemon.skills().values()] == [False, True, True]
        assert daemon.log.count("warning:") == 1

        remote.change(fault=None)
        eventually(lambda: not daemon.skills()["mcp__docs__added"]["stale"])

        run("mcp", "revoke", "docs")
        assert list(daemon.skills()) == ["local"]
        eventually(lambda: not remote.is_running)


def test_a_server_that_dies_soon_after_every_start_costs_one_warning(home):
    remote, starts = Remote(home, fault="crash-late").grant(), set()
    with serving(home, "--poll", "0.2") as daemon:
        eventually(lambda: starts.add(remote.pid) or len(starts) > 4)

        assert daemon.log.count("warning:") == 1
