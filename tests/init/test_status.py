import json

import pytest

from forge_skills.cli.main import main
from forge_skills.init.status import HookFile, agent_problems, hook_status
from forge_skills.settings import open_workspace
from forge_skills.skills.model import Catalog

HOOK_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "opencode": ".opencode/plugins/forge.js",
    "copilot": ".github/hooks/forge.json",
    "cursor": ".cursor/hooks.json",
}


def init(*options):
    assert main(["init", *options]) == 0


def status(agent):
    return next(found for found in hook_status(open_workspace()) if found.agent == agent)


def fixes():
    return [problem.fix for problem in agent_problems(open_workspace(), Catalog(()))]


def test_the_status_says_which_hooks_are_where(project, home):
    home.write(".codex/config.toml", "")
    init("--agent=claude", "--prompts")
    init("--agent=claude", "--user")

    assert [found.agent for found in hook_status(open_workspace())] == ["claude", "codex"]
    assert status("claude").installed == [
        HookFile(
            str(project / ".claude/settings.json"), "project", ("start", "delegate", "subagent", "prompt", "tool")
        ),
        HookFile(str(home / ".claude/settings.json"), "user", ("start", "delegate", "subagent", "tool")),
    ]
    assert status("codex").installed == []
    assert fixes() == []


@pytest.mark.parametrize("agent", HOOK_FILES)
def test_erased_hooks_are_noticed_and_init_puts_them_back(project, agent):
    init("--agent", agent)
    assert fixes() == []
    (project / HOOK_FILES[agent]).unlink()

    (fix,) = fixes()
    init(*fix.split("`")[1].split()[2:])

    assert "start" in status(agent).installed[0].hooks
    assert fixes() == []


def test_one_lost_hook_is_named_and_plain_init_restores_it(home, project):
    init("--agent=claude", "--user")
    settings = json.loads((home / ".claude/settings.json").read_text())
    del settings["hooks"]["PostToolUse"]
    home.write(".claude/settings.json", json.dumps(settings))

    assert status("claude").lost[0].hooks == ("tool",)
    assert "forge init --agent claude --user" in fixes()[0]
    init("--agent=claude", "--user")
    assert fixes() == []


def test_hooks_that_were_moved_or_given_a_launcher_are_not_lost(project):
    init("--agent=claude")
    shared = project / ".claude/settings.json"
    project.write(".claude/settings.local.json", shared.read_text().replace("forge-skills", "uv run forge"))
    shared.unlink()
    assert fixes() == []


def test_commands_in_a_shared_folder_do_not_speak_for_every_agent(project):
    (project / "skills").mkdir()
    for folder in ".codex", ".cursor":
        project.link(f"{folder}/skills", project / "skills")
    init("--agent=codex")
    assert fixes() == []


def messages(forge, *options, code=0):
    return [
        problem["message"] for problem in json.loads(forge("doctor", "--json", *options, code=code).stdout)["problems"]
    ]


def test_a_missing_hook_is_named_but_fails_no_strict_check(project, forge):
    init("--agent=claude", "--team")
    settings = json.loads((project / HOOK_FILES["claude"]).read_text())
    del settings["hooks"]["PostToolUse"]
    project.write(HOOK_FILES["claude"], json.dumps(settings))

    assert messages(forge, "--strict") == []
    assert messages(forge) == ["Claude Code lacks some of forge's hooks: tool"]
    init()
    assert messages(forge) == []


@pytest.mark.parametrize(
    ("start", "cause"), [('{"disableAllHooks": true,', "disableAllHooks"), ("{// ours", "comment")]
)
def test_committed_settings_that_stop_the_hooks_are_a_mistake(project, forge, start, cause):
    init("--agent=claude", "--team")
    file = project / HOOK_FILES["claude"]
    file.write_text(file.read_text().replace("{", start, 1))

    (message,) = messages(forge, "--strict", code=1)
    assert cause in message
    assert main(["init"]) == (3 if cause == "comment" else 0)


@pytest.mark.parametrize(
    ("agent", "file", "trusting"),
    [
        ("copilot", ".copilot/config.json", '{"trustedFolders": ["TOP"]}'),
        ("gemini", ".gemini/trustedFolders.json", '{"/": "DO_NOT_TRUST", "TOP/docs": "TRUST_PARENT"}'),
    ],
)
def test_hooks_that_wait_for_the_users_trust_are_named(project, home, agent, file, trusting):
    init("--agent", agent)
    home.write(file, trusting.replace("TOP", "/another/project"))
    (fix,) = fixes()
    assert "trust" in fix
    home.write(file, trusting.replace("TOP", str(project.path)))
    assert fixes() == []


def test_hooks_that_only_the_users_settings_may_hold_are_named(project, home, forge):
    init("--agent=gemini")
    assert "delegate, tool need `forge init --user --agent gemini`" in " ".join(forge("doctor").stdout.split())
    init("--agent=gemini", "--user")
    settings = json.loads((home / ".gemini/settings.json").read_text())
    del settings["hooks"]["AfterTool"]
    home.write(".gemini/settings.json", json.dumps(settings))
    assert fixes() == ["Run `forge init --agent gemini --user`. To take forge out instead, add --remove."]


# The hashes that Codex 0.177.3 reports for the hooks that init writes. A change makes every user trust them again.
CODEX_HASHES = {
    "session_start": "6f9dd383ff4f1e07f47acfb69e2b5b77530f321336eeb112a641af373c0c0665",
    "subagent_start": "794263b7ac12d8428c90d8fa3a6d7107848de0e75de37d0315440f5607b6b149",
    "post_tool_use": "e3864f1b7131dc829f654b3ca452d713c905f4a3f7a71c5bae0839e543ebe729",
}


@pytest.fixture
def codex_trust(project, home):
    init("--agent=codex")
    records = ""
    for event, digest in CODEX_HASHES.items():
        records += f'[hooks.state."{project.path}/.codex/hooks.json:{event}:0:0"]\ntrusted_hash = "sha256:{digest}"\n'
    return home.write(".codex/config.toml", records)


def test_codex_trusts_a_hook_only_until_it_changes(project, codex_trust):
    assert fixes() == []
    file = project / ".codex/hooks.json"
    file.write_text(file.read_text().replace('"type"', '"timeout": 9, "type"', 1))
    assert ["/hooks" in fix for fix in fixes()] == [True]


@pytest.mark.parametrize(
    ("lines", "cause"), [("enabled = false", "enable"), ("[features]\ncodex_hooks = false", "codex_hooks")]
)
def test_trusted_hooks_that_codex_has_switched_off_are_named(forge, codex_trust, lines, cause):
    codex_trust.write_text(codex_trust.read_text() + lines)
    (message,) = messages(forge)
    assert cause in message


def test_a_worktree_has_the_main_checkouts_trust_in_codex(project, codex_trust, tmp_path, monkeypatch):
    project.git("add", "-A")
    project.git("commit", "-qm", "Hooks")
    project.git("worktree", "add", "-q", str(tmp_path / "tree"))
    monkeypatch.chdir(tmp_path / "tree")
    assert status("codex").installed
    assert fixes() == []
