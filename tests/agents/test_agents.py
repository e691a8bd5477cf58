"""What must hold for every wired agent."""

import json
import re

import pytest
from support import Folder

from forge_skills import list_skills
from forge_skills.agents.base import agent_for
from forge_skills.agents.table import MANAGED_FOLDERS, WIRED
from forge_skills.settings import open_workspace


@pytest.fixture(params=WIRED)
def agent(request):
    found = agent_for(request.param)
    assert found.key == request.param
    return found


def use(agent, name, arguments, folder):
    protocol = agent.wiring.protocol
    return agent.tool_use({protocol.tool_name: name, protocol.tool_input: arguments, "cwd": str(folder)})


def test_it_has_the_three_hooks_and_the_tool_hook_hears_each_of_its_tools(agent):
    hooks = agent.wiring.hooks
    assert {"start", "delegate", "tool"} <= hooks.keys()
    assert all(re.fullmatch(hooks["tool"].matcher or ".*", name) for name in agent.tools)


@pytest.mark.parametrize("odd", [None, 7, [], {"a": [1]}, "", "{", "\0"])
def test_an_odd_event_says_nothing(agent, project, odd):
    keys = "cwd session_id sessionId agent_id agentId transcript_path tool_use_id workspace_roots toolResult"
    payload = dict.fromkeys(keys.split(), None if odd == "{" else odd)
    assert (agent.folder(payload), agent.delegation_id(payload), agent.delegated_by(payload)) == ("", "", "")
    assert agent.actor(payload) == ("", "", "")
    for name, tool in agent.tools.items():
        assert not any(vars(use(agent, name, {tool.keys[0]: payload["cwd"]}, project.path)).values())


def blockers_of(agent, **options):
    return agent.hook_blockers(agent.layers(open_workspace(**options)))


def test_opencodes_variable_stops_the_hooks_for_this_user_alone(project, monkeypatch):
    monkeypatch.setenv("OPENCODE_PURE", "1")
    assert blockers_of(agent_for("opencode")) == {"the environment": "OPENCODE_PURE is true"}
    assert blockers_of(agent_for("opencode"), personal=False) == {}


def test_nothing_stops_its_hooks_until_a_setting_does(agent, project):
    assert blockers_of(agent) == {}


@pytest.mark.parametrize(
    ("key", "file", "settings", "named"),
    [
        ("claude", "project/.claude/settings.local.json", {"disableAllHooks": True}, "disableAllHooks"),
        ("claude", "managed/managed-settings.json", {"allowManagedHooksOnly": True}, "allowManagedHooksOnly"),
        ("claude", "managed/managed-settings.d/a.json", {"strictPluginOnlyCustomization": ["hooks"]}, "strictPlugin"),
        ("codex", "home/.codex/config.toml", "[features]\nhooks = false", "features.hooks"),
        ("codex", "managed/requirements.toml", "allow_managed_hooks_only = true", "allow_managed_hooks_only"),
        ("gemini", "home/.gemini/settings.json", {"hooksConfig": {"enabled": False}}, "hooksConfig.enabled"),
        ("gemini", "home/.gemini/settings.json", {"hooksConfig": {"disabled": ["forge hook gemini tool"]}}, "lists"),
        ("copilot", "project/.github/copilot/settings.json", {"disableAllHooks": True}, "disableAllHooks"),
    ],
)
def test_a_setting_that_stops_the_hooks_is_named_with_its_file(key, file, settings, named, project, monkeypatch):
    top = Folder(project.path.parent)
    monkeypatch.setitem(MANAGED_FOLDERS, key, str(top / "managed"))
    path = top.write(file, settings if isinstance(settings, str) else json.dumps(settings))
    blockers = blockers_of(agent_for(key))
    assert list(blockers) == [str(path)]
    assert named in blockers[str(path)]


def test_a_later_file_may_turn_the_hooks_on_again(home, project):
    home.write(".claude/settings.json", '{"disableAllHooks": true, "allowManagedHooksOnly": true}')
    project.write(".claude/settings.json", '{"disableAllHooks": false}')
    assert blockers_of(agent_for("claude")) == {}


@pytest.mark.parametrize(("key", "is_listed"), [("claude", False), ("cursor", False), ("copilot", True)])
def test_some_agents_hide_a_skill_with_paths_from_their_own_list(project, key, is_listed):
    project.add_skill("plain", "Plain.")
    project.add_skill("scoped", "Scoped.", header='paths: ["*.tsx"]\n')
    described = agent_for(key).described(list_skills().skills)
    assert described == ({"plain", "scoped"} if is_listed else {"plain"})


def test_codex_counts_a_hooks_text_in_bytes():
    assert [agent_for(key).context_size("技能") for key in ("claude", "codex")] == [2, 6]
