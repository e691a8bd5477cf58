import json
import subprocess
import sys
import threading

import pytest
from skill_sources import INDEX, Server, configure, contents, skill_md

SKILLS = {
    "golang-testing": "Write table-driven tests in Go.",
    "error-wrapping": "Wrap and inspect errors in Go services.",
    "golang-cobra": "Build command lines in Go with cobra.",
    "go-to-market": "Plan a launch. Go to market with a pricing plan.",
    "python-testing": "Write tests with pytest.",
    "stripe-payments": "Take card payments and verify Stripe webhooks.",
    "sourdough": "Bake bread.",
}


@pytest.fixture
def team(project, shelf):
    for name, description in SKILLS.items():
        shelf.add_skill(name, description, root="skills")
    configure(project, team={"type": "path", "path": shelf.path})
    project.write("go.mod", "module shop\nrequire github.com/spf13/cobra v1.8.1\n")
    return shelf


def rows(run, *arguments):
    return json.loads(run("skill-discover", "--json", *arguments).stdout)["candidates"]


def ids(run, *arguments):
    return [row["id"] for row in rows(run, *arguments)]


def test_a_go_project_sees_go_skills_with_reasons_and_nothing_is_written(project, run, team):
    before = contents(project.path)

    found = rows(run)

    assert [row["name"] for row in found] == ["golang-cobra", "golang-testing", "error-wrapping"]
    assert found[0]["why"] == "Go (go.mod); depends on cobra"
    assert contents(project.path) == before


def test_the_table_has_five_columns(forge, team):
    table = forge("skill-discover").stdout.splitlines()

    assert table[2].split() == ["ID", "Name", "Source", "Description", "Why"]
    assert table[3].split()[:3] == ["team/golang-cobra", "golang-cobra", "team"]


def test_how_to_install_is_said_only_on_a_terminal(forge, team):
    pexpect = pytest.importorskip("pexpect")

    said = forge("skill-discover")

    assert "--install" not in said.stdout + said.stderr
    assert b"--install" in pexpect.run("forge skill-discover", timeout=120)


def test_the_current_change_brings_in_its_own_skills(project, run, team):
    project.write("openspec/changes/pay/tasks.md", "# Stripe payments\n- [ ] Verify webhooks")

    assert "stripe" in next(row["why"] for row in rows(run) if row["name"] == "stripe-payments")


def test_relevant_local_skills_come_first_and_are_not_offered_again(project, home, run, team):
    home.add_skill("error-wrapping", "Errors in Go.")
    project.add_skill("knitting", "Knit socks.")

    assert ids(run) == ["local/error-wrapping", "team/golang-cobra", "team/golang-testing"]


@pytest.mark.parametrize(
    ("search", "names"),
    [
        ("tests", ["golang-testing", "python-testing"]),
        ("python tests", ["python-testing"]),
        ("sourd", ["sourdough"]),
        ("go", ["golang-cobra", "golang-testing", "error-wrapping"]),
        ("zebra", []),
        ("(*", []),
    ],
)
def test_a_search_narrows_the_list(run, team, search, names):
    assert [row["name"] for row in rows(run, search)] == names


def test_internal_skills_agents_and_plain_docs_are_not_offered(run, shelf):
    shelf.write("secret/SKILL.md", skill_md("secret", header="metadata:\n  internal: true\n"))
    shelf.write("agents/tidy.md", skill_md("tidy", "An agent."))
    shelf.write("docs/index.md", "# Docs")
    shelf.write(".claude/skills/tidy/SKILL.md", skill_md("tidy"))

    assert [(row["name"], row["description"]) for row in rows(run, "--source", shelf.path)] == [("tidy", "Tidy notes.")]


def test_two_sources_may_offer_one_name(project, run, team, server):
    server.publish("sourdough", skill_md("sourdough"))
    configure(project, team={"path": team.path}, web={"url": server.url})

    assert sorted(ids(run, "sourdough")) == ["team/sourdough", "web/sourdough"]
    assert ids(run, "sourdough", "--source", "web") == ["web/sourdough"]
    assert "team, web" in run("skill-discover", "--source", "wbe", code=3).stderr


def test_a_repeated_search_sees_what_changed(run, team):
    assert ids(run, "rye") == []
    team.add_skill("sourdough", "Bake rye.", root="skills")

    assert ids(run, "rye") == ["team/sourdough"]


def test_without_sources_it_shows_local_skills_and_how_to_add_one(project, run):
    project.add_skill("knitting", "Knit socks.")

    said = run("skill-discover")

    assert "local/knitting" in said.stdout
    assert "[sources.NAME]" in said.stderr


def test_each_bad_source_gets_one_line_and_spoils_nothing(project, run, team, server, tmp_path):
    server.routes = {"/bad.json": b"<html>", "/slow.json": lambda _: server.closing.wait()}
    server.routes["/slow.git/info/refs"] = server.routes["/slow.json"]
    server.routes["/private.git/info/refs"] = lambda reply: reply.answer(401, WWW_Authenticate='Basic realm="x"')
    addresses = ["bad.json", "slow.json", "slow.git", "private.git"]
    bad = {name.replace(".", "-"): {"url": f"{server.url}/{name}"} for name in addresses}
    bad |= {"gone": {"path": tmp_path / "gone"}, "blank": {"type": "git"}, "garbled": {"url": "http://[/x"}}
    bad |= {"bracket": {"url": "file://[x"}}
    configure(project, **bad, team={"path": team.path})

    said = run("skill-discover", "--timeout", 1)

    assert [line.split()[2] for line in said.stderr.splitlines()] == list(bad)
    assert "team/golang-testing" in said.stdout


def test_a_huge_bad_entry_gets_a_short_line(run, server):
    server.publish("x" * 100_000, b"")

    assert len(run("skill-discover", "--source", server.url).stderr) < 1000


def test_sources_are_asked_in_parallel_and_told_nothing(project, run, server):
    project.write("specs/a/spec.md", "Confidential notes")
    meeting = threading.Barrier(2, timeout=20)
    with Server() as other:
        for each in server, other:
            each.publish("tidy", skill_md("tidy"))
            each.routes[INDEX] = lambda reply, index=each.routes[INDEX]: (meeting.wait(), reply.answer(200, index))
        configure(project, a={"url": server.url}, b={"url": other.url})

        assert sorted(ids(run, "tidy")) == ["a/tidy", "b/tidy"]

    assert [path for path, _ in server.requests] == [INDEX]
    assert "confidential" not in str(server.requests).lower()


def test_ssh_gets_the_users_command_and_no_terminal_to_prompt_on(project, home, tmp_path):
    pexpect = pytest.importorskip("pexpect")
    script = home.write("ssh", "#!/bin/sh\nread answer </dev/tty 2>/dev/null\nexit 1\n")
    script.chmod(0o755)
    home.write(".gitconfig", f"[core]\nsshCommand = {script}\n")

    output, code = pexpect.run("forge skill-discover --source me@host.invalid:x --timeout 60", withexitstatus=True)

    assert code == 0
    assert b"/dev/tty" in output


def test_a_repeated_search_of_a_folder_loads_no_heavy_library(run, team):
    run("skill-discover", "tests")
    command = [sys.executable, "-X", "importtime", "-m", "forge_skills", "skill-discover", "tests"]

    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()

    assert not {line.split("|")[-1].strip() for line in lines} & {"httpx", "rich", "jinja2", "tarfile", "filelock"}


def test_a_dependency_buried_in_a_long_name_does_not_beat_the_stack(run, team):
    team.add_skill("acme-flow-cobra-firmware-loader", "Load Acme firmware.", root="skills")
    found = ids(run)

    assert found.index("team/golang-testing") < found.index("team/acme-flow-cobra-firmware-loader")
