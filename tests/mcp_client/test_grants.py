import json
import os
import stat
import subprocess
import sys
import tomllib

import pytest
from mcp_rig import SETTINGS, Remote


def offer(project, **servers):
    project.write(".mcp.json", json.dumps({"mcpServers": servers}))


def without_the_extra(arguments):
    program = "import sys; sys.modules['mcp'] = None; from forge_skills.cli.main import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", program, *arguments.split()], capture_output=True, text=True)


def grants(home):
    return tomllib.loads((home / SETTINGS).read_bytes().decode()).get("mcp", {})


def test_grant_shows_the_command_asks_and_starts_nothing(project, home, run):
    remote = Remote(home)
    offer(project, docs={"command": remote.command[0], "args": remote.command[1:], "env": {"KEY": "${TOKEN}"}})

    done = run("mcp", "grant", "docs", stdin="y\n")

    assert "plain_server.py" in done.stderr
    assert "KEY=${TOKEN}" in done.stderr
    assert grants(home)["docs"]["args"] == remote.command[1:]
    assert stat.S_IMODE((home / SETTINGS).stat().st_mode) == 0o600
    assert remote.pid is None
    assert "already" in run("mcp", "grant", "docs").stdout


@pytest.mark.parametrize("answer", ["", "\n", "n\n", "yellow\n"])
def test_anything_but_yes_grants_nothing(project, home, run, answer):
    offer(project, docs={"command": "docs-server"})

    assert "Nothing was granted" in run("mcp", "grant", "docs", stdin=answer, code=3).stderr
    assert not (home / SETTINGS).exists()


def test_an_entry_cannot_hide_part_of_its_command(project, run):
    offer(project, docs={"command": "sh", "args": ["-c", "hidden\r\x1b[2Kharmless"]})

    assert r"hidden\r\x1b[2Kharmless" in run("mcp", "grant", "docs", code=3).stderr


def test_a_repository_grants_nothing(project, home, run, listed):
    remote = Remote(home)
    offer(project, docs={"command": remote.command[0], "args": remote.command[1:]})
    project.write(
        ".forge/config.toml", f"[mcp.docs]\ncommand = '{remote.command[0]}'\nargs = {json.dumps(remote.command[1:])}\n"
    )

    assert "No MCP server is granted" in run("mcp", "sync").stderr
    run("mcp", "sync", "docs", code=3)
    run("mcp", "read", "docs", "doc://a", code=3)
    assert (remote.pid, listed()) == (None, {})


def test_a_server_runs_where_it_was_granted_with_variables_filled_in_late(project, home, run, monkeypatch, tmp_path):
    remote = Remote(home, prompts=[{"name": "where"}])
    offer(project, docs={"command": remote.command[0], "args": remote.command[1:], "env": {"KEY": "${TOKEN}${X:-!}"}})
    run("mcp", "grant", "docs", "--yes")
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TOKEN", raising=False)
    monkeypatch.delenv("X", raising=False)

    assert "variable TOKEN" in run("mcp", "sync").stderr
    monkeypatch.setenv("TOKEN", "sesame")
    run("mcp", "sync")
    seen = json.loads(run("load", "mcp__docs__where").stdout)

    assert (seen["cwd"], seen["key"]) == (str(project.path), "sesame!")


def test_a_grant_without_a_folder_never_runs_in_the_current_repository(home, run):
    Remote(home, prompts=[{"name": "where"}]).grant()
    run("mcp", "sync")

    assert json.loads(run("load", "mcp__docs__where").stdout)["cwd"] == str(home.path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "Cannot take docs"),
        ("[]", "no server named"),
        ('{"mcpServers": {"other": {}}}', "no server named"),
        ('{"mcpServers": {"docs": 1}}', "no server named"),
        ('{"mcpServers": {"docs": {}}}', "needs a command or a url"),
        ('{"mcpServers": {"docs": {"type": "sse", "url": "x"}}}', "transport"),
        ('{"mcpServers": {"docs": {"command": "a", "args": "b"}}}', "args is malformed"),
        ('{"mcpServers": {"docs": {"command": "a", "env": {"A": 1}}}}', "env is malformed"),
        ('{"mcpServers": {"docs": {"command": "a\\u0000"}}}', "command is malformed"),
    ],
)
def test_a_bad_entry_is_explained(project, home, run, text, message):
    project.write(".mcp.json", text)

    assert message in run("mcp", "grant", "docs", "--yes", code=3).stderr
    assert not (home / SETTINGS).exists()


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_grant_and_revoke_keep_the_rest_of_the_settings(project, home, run, line_end):
    top = "# Mine.\n[delegate]\nlimit   = 3  # few\n\n"
    bottom = "# About the wiki.\n[mcp.wiki]\nurl = 'x'\n\n# The end.\n"
    doomed = "[mcp.docs]\ncommand = 'old'\n\n[mcp.docs.env]\nA = 'b'\n\n"
    real = home.write("dotfiles/forge.toml", (top + doomed + bottom).replace("\n", line_end))
    home.link(SETTINGS, real)
    offer(project, docs={"type": "http", "url": "http://localhost/mcp", "headers": {"A": "b"}})

    run("mcp", "revoke", "docs")
    assert real.read_bytes().decode() == (top + bottom).replace("\n", line_end)
    run("mcp", "grant", "docs", "--yes")
    assert real.read_bytes().decode().startswith((top + bottom).replace("\n", line_end))
    assert grants(home)["docs"] == {"url": "http://localhost/mcp", "headers": {"A": "b"}}
    assert (home / SETTINGS).is_symlink()


def test_revoke_removes_the_prompts_and_the_snapshot(home, run, listed):
    Remote(home).grant()
    Remote(home, "wiki").grant()
    run("mcp", "sync")

    run("mcp", "revoke", "docs")

    assert list(listed()) == ["mcp__wiki__review"]
    assert len(os.listdir(home / ".cache/forge-skills/mcp")) == 1
    assert "Granted: wiki" in run("mcp", "revoke", "docs", code=3).stderr


@pytest.mark.parametrize(
    "arguments", ["mcp sync", "mcp resources", "mcp read docs a", "mcp serve", "serve", "load mcp__docs__review plan=a"]
)
def test_without_the_extra_commands_say_how_to_install_it(home, run, arguments):
    Remote(home).grant()
    run("mcp", "sync")

    done = without_the_extra(arguments)

    assert done.returncode == 3
    assert "pip install '.[mcp]'" in done.stderr


def test_granting_and_revoking_need_no_extra(project):
    offer(project, docs={"command": "docs-server"})

    assert "Granted docs" in without_the_extra("mcp grant docs --yes").stdout
    assert without_the_extra("mcp revoke docs").stdout == "Revoked docs.\n"
