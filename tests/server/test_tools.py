import asyncio
import json
import os
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp_rig import FORGE, Remote

from forge_skills.server.mcp_tools import tool_server


@pytest.fixture
def call(project):
    server = tool_server(str(project.path))

    def call(tool, *, fails=False, **arguments):
        async def ask():
            async with Client(server) as client:
                return await client.call_tool(tool, arguments)

        result = asyncio.run(ask())
        assert result.is_error == fails, result.content
        return result.content[0].text

    return call


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_an_agent_of_either_generation_finds_and_loads_a_skill_over_stdio(project, home, mode):
    home.add_skill("go-testing", "Write table-driven Go tests.", body="Use t.Run.")
    project.add_skill("docs-writer", "Write manuals.")

    async def session():
        command = StdioServerParameters(command=str(FORGE), args=["mcp", "serve"], cwd=project.path)
        async with Client(command, mode=mode) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            found = await client.call_tool("skill_search", {"query": "table-driven Go tests"})
            best = json.loads(found.content[0].text)["skills"][0]
            return tools, best, (await client.call_tool("skill_load", {"name": best["name"]})).content[0].text

    tools, best, text = asyncio.run(session())

    assert tools == ["skill_search", "skill_load"]
    assert (best["name"], best["selected"]) == ("go-testing", True)
    assert "Use t.Run." in text


def test_ctrl_c_stops_it_while_stdin_is_open(project):
    with subprocess.Popen([FORGE, "mcp", "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        process.stdout.readline()

        process.send_signal(signal.SIGINT)

        assert process.wait(60) == -signal.SIGINT


def test_search_is_live_and_leaves_out_skills_that_are_for_users_only(project, call):
    project.add_skill("deploy", "Deploy to production.", header="disable-model-invocation: true\n")
    assert json.loads(call("skill_search", query="deploy to production"))["skills"] == []

    for name in "ba":
        project.add_skill(name, "Anything.")
    found = json.loads(call("skill_search", limit=1))

    assert ([skill["name"] for skill in found["skills"]], found["truncated"]) == (["a"], True)


@pytest.mark.parametrize(("limit", "found", "is_cut"), [(25, 25, True), (40, 30, False)])
def test_search_gives_as_many_matches_as_its_limit_allows(project, call, limit, found, is_cut):
    for number in range(30):
        project.add_skill(f"db{number}", f"Tune PostgreSQL queries, part {number}.")
        project.add_skill(f"web{number}", f"Lay out web forms, part {number}.")

    answer = json.loads(call("skill_search", query="tune the PostgreSQL queries", limit=limit))

    assert (len(answer["skills"]), answer["truncated"]) == (found, is_cut)


def test_a_prompt_is_loaded_with_its_arguments(home, run, call):
    Remote(home).grant()
    run("mcp", "sync")

    assert '"plan": "a.tf"' in call("skill_load", name="mcp__docs__review", arguments={"plan": "a.tf"})
    assert "missing the argument plan" in call("skill_load", name="mcp__docs__review", fails=True)
    call("skill_load", name="mcp__docs__review", file="x", fails=True)


def test_a_skills_path_and_files_are_reachable_even_through_a_linked_folder(home, call):
    home.add_skill("pdf", "Fill in forms.", root="store", body="See the reference.")
    home.write("store/pdf/references/forms.md", "Forms.")
    folder = home.link(".claude/skills/pdf", home / "store/pdf")

    assert "See the reference." in call("skill_load", name=str(folder / "SKILL.md"))
    assert call("skill_load", name="pdf", file="references/forms.md") == "Forms."
    assert call("skill_load", name="pdf", file=str(folder / "references/forms.md")) == "Forms."
    assert call("skill_load", name="pdf", file=".") == "SKILL.md\nreferences/\n"


def test_nothing_outside_a_skills_folder_is_reachable(project, home, call):
    secret = home.write("private/key.txt", "sesame")
    home.write("private/README.md", "# Private")
    project.add_skill("pdf", "Fill in forms.")
    project.write(".claude/skills/pdf-private/key.txt", "sesame")
    project.write(".claude/skills/pdf/.git/config", "sesame")
    project.write(".claude/skills/pdf/logo.png", b"\x89PNG\0sesame")
    project.write(".claude/skills/pdf/big.txt", "sesame" * 2**18)
    project.link(".claude/skills/pdf/file", secret)
    project.link(".claude/skills/pdf/folder", secret.parent)
    os.mkfifo(project / ".claude/skills/pdf/pipe")
    project.write(".claude/skills/loose.md", "---\nname: loose\ndescription: One file.\n---\n")
    project.link(".claude/skills/README", secret.parent)  # makes README.md look like the folder's entry point
    files = ["../pdf-private/key.txt", str(secret), "file", "folder/key.txt", "folder", ".git/config", "..", "a\0b"]

    attempts = [
        *({"name": "pdf", "file": file} for file in (*files, "logo.png", "big.txt", "pipe", "absent")),
        {"name": str(secret)},
        {"name": "../../private/key.txt"},
        {"name": "loose", "file": "pdf-private/key.txt"},
        {"name": "README", "file": "key.txt"},
    ]

    for attempt in attempts:
        assert "sesame" not in call("skill_load", fails=True, **attempt)


def test_a_markdown_file_that_is_no_skill_cannot_be_loaded_by_name(project, home, call):
    project.add_skill("pdf", "Fill in forms.")
    project.link(".claude/skills/papers", home.write("private/diary.md", "sesame").parent)
    project.link(".claude/skills/pdf/notes.md", home.write("letter.md", "sesame"))

    for name in "diary", "papers", "notes", "pdf:notes":
        assert "sesame" not in call("skill_load", name=name, fails=True)
    assert "diary" not in call("skill_load", name="diar", fails=True)


def test_search_suggests_to_a_read_only_subagent_what_it_selects_for_others(project, call):
    project.add_skill("house-style", "Our conventions.")
    project.write(".forge/config.toml", "[route.house-style]\nalways = true\n")

    def marks(**more):
        (row,) = json.loads(call("skill_search", query="Find the parser", **more))["skills"]
        return row["selected"], row["suggested"]

    assert marks() == (True, False)
    assert marks(subagent="Explore") == (False, True)


def test_a_packages_skill_is_found_by_a_file_and_loaded_by_its_path(project, call):
    project.add_skill("testing", "Write tests.", body="The top's.")
    project.add_skill("testing", "Write tests.", root="web/.claude/skills", body="The package's.")

    best = json.loads(call("skill_search", query="Write tests for web/cart.ts"))["skills"][0]

    assert "The package's." in call("skill_load", name=best["path"])
    assert "The top's." in call("skill_load", name="testing")
