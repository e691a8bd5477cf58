import json

import pytest

from forge_skills.agents import plugins, roots
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan


def scopes():
    return {skill.name: skill.scope for skill in scan(open_workspace()).skills}


def claude_plugin(home, version="1.0.0", skill="lint", **fields):
    folder = f".claude/plugins/cache/market/kit/{version}"
    home.add_skill(skill, "Lint things.", root=f"{folder}/skills")
    return {"scope": "user", "installPath": str(home / folder), "version": version} | fields


def install(home, *installs, enabled=True):
    home.write(
        ".claude/plugins/installed_plugins.json", json.dumps({"version": 2, "plugins": {"kit@market": installs}})
    )
    if enabled is not None:
        home.write(".claude/settings.json", json.dumps({"enabledPlugins": {"kit@market": enabled}}))


def extension(home, name):
    home.write(f".gemini/extensions/{name}/gemini-extension.json", json.dumps({"name": name}))
    home.add_skill("draw", "Draw things.", root=f".gemini/extensions/{name}/skills")


def test_only_the_installed_version_is_listed(home, project, forge):
    claude_plugin(home, "9.0.0", "orphan")
    home.add_skill("never", "Never installed.", root=".claude/plugins/marketplaces/market/skills")
    install(home, claude_plugin(home))
    project.add_skill("ours", "Ours.")

    assert scopes() == {"ours": "project", "kit:lint": "global"}
    assert "1 project, 1 plugin" in forge("list").stdout


@pytest.mark.parametrize("enabled", [False, None, "yes"])
def test_a_plugin_that_is_not_enabled_is_left_out(home, project, enabled):
    install(home, claude_plugin(home), enabled=enabled)
    assert scopes() == {}


def test_project_settings_override_the_users_and_local_ones_override_both(home, project):
    install(home, claude_plugin(home), enabled=False)
    project.write(".claude/settings.json", '{"enabledPlugins": {"kit@market": true}}')
    assert scopes() == {"kit:lint": "project"}
    project.write(".claude/settings.local.json", '{"enabledPlugins": {"kit@market": false}}')
    assert scopes() == {}


def test_an_install_for_one_project_counts_there_alone(home, project):
    theirs = claude_plugin(home, "3.0.0", "theirs", scope="project", projectPath=str(home / "other"))
    ours = claude_plugin(home, "2.0.0", "ours", scope="local", projectPath=str(project.path))
    install(home, theirs)
    assert scopes() == {}
    install(home, theirs, claude_plugin(home), ours)
    assert list(scopes()) == ["kit:ours"]


def test_a_manifest_adds_folders_but_none_outside_the_plugin(home, project):
    install(home, claude_plugin(home))
    folder = ".claude/plugins/cache/market/kit/1.0.0"
    home.add_skill("extra", "More.", root=f"{folder}/more")
    claude_plugin(home, "0.1.0", "old")
    home.write(f"{folder}/.claude-plugin/plugin.json", '{"skills": ["./more", "../0.1.0/skills"]}')
    assert sorted(scopes()) == ["kit:extra", "kit:lint"]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_loose_marketplace_entry_selects_its_skills(home, project, recorded):
    entry = {"name": "kit", "source": "./", "relativeSource": "./", "skills": ["./skills/lint"]}
    claude_plugin(home, skill="unselected")
    install(home, claude_plugin(home, **({"entryDeclarations": entry} if recorded else {})))
    if not recorded:
        home.write(
            ".claude/plugins/marketplaces/market/.claude-plugin/marketplace.json", json.dumps({"plugins": [entry]})
        )
    assert list(scopes()) == ["kit:lint"]


@pytest.mark.parametrize(
    ("entry", "names"),
    [
        ({"relativeSource": "./", "strict": True, "skills": ["./more/extra"]}, {"kit:extra"}),
        ({"relativeSource": "./", "skills": ["./missing"]}, {"kit:lint"}),
        ({"relativeSource": "./kit", "strict": False, "skills": ["./more/extra"]}, {"kit:extra", "kit:lint"}),
        ({"strict": False, "skills": ["./more/extra"]}, {"kit:extra", "kit:lint"}),
    ],
)
def test_only_a_plugin_at_the_marketplaces_top_is_narrowed_by_its_entry(home, project, entry, names):
    home.add_skill("extra", "More.", root=".claude/plugins/cache/market/kit/1.0.0/more")
    listing = {"plugins": [entry | {"name": "kit", "source": {"source": "github", "repo": "a/b"}}]}
    home.write(".claude/plugins/marketplaces/market/.claude-plugin/marketplace.json", json.dumps(listing))
    install(home, claude_plugin(home, entryDeclarations=entry))
    assert set(scopes()) == names


def test_a_plugin_with_no_folder_of_skills_may_be_one_itself(home, project):
    folder = home.add_skill("solo", "Alone.", root="cache").parent
    home.write("cache/solo/.claude-plugin/plugin.json", '{"name": "real"}')
    install(home, {"scope": "user", "installPath": str(folder)})
    assert list(scopes()) == ["real:solo"]
    home.add_skill("inner", "Below.", root="cache/solo/skills")
    assert list(scopes()) == ["real:inner"]


@pytest.mark.parametrize(("kind", "name"), [("directory", "kit:live"), ("github", "kit:lint")])
def test_a_local_marketplace_is_read_where_it_lies(home, project, kind, name):
    home.add_skill("live", "Live.", root="market/plugins/kit/skills")
    listing = {"metadata": {"pluginRoot": "./plugins"}, "plugins": [{"name": "kit", "source": "kit"}]}
    home.write("market/.claude-plugin/marketplace.json", json.dumps(listing))
    known = {"market": {"source": {"source": kind}, "installLocation": str(home / "market")}}
    home.write(".claude/plugins/known_marketplaces.json", json.dumps(known))
    install(home, claude_plugin(home))
    assert list(scopes()) == [name]


def test_the_main_checkouts_plugins_count_in_a_worktree(home, project):
    install(home, claude_plugin(home, scope="local", projectPath=str(home / "main")), enabled=None)
    home.write("main/.claude/settings.local.json", '{"enabledPlugins": {"kit@market": true}}')
    assert roots.plugin_roots(open_workspace()) == []
    assert [root.plugin for root in roots.plugin_roots(open_workspace(), main_checkout=str(home / "main"))] == ["kit"]


def test_a_folder_is_a_plugin_only_in_claudes_roots_and_by_a_manifest_of_its_own(home, project):
    folders = ".claude/skills/kit", ".agents/skills/kit", ".claude/skills/group/kit"
    for folder in folders:
        project.write(f"{folder}/.claude-plugin/plugin.json", '{"name": "box"}')
    project.link(".claude/skills/linked/.claude-plugin/plugin.json", home.write("private.json", '{"name": "secret"}'))
    names = [plugins.plugin_of(str(project / folder)) for folder in (*folders, ".claude/skills/linked")]
    assert names == ["box", None, None, None]


def test_a_codex_manifest_replaces_the_usual_folder(home, project):
    folder = ".codex/plugins/cache/market/kit/1"
    home.add_skill("usual", "Usual.", root=f"{folder}/skills")
    home.add_skill("named", "Named.", root=f"{folder}/other")
    home.write(f"{folder}/.codex-plugin/plugin.json", '{"skills": "./other/"}')
    home.write(".codex/config.toml", '[plugins."kit@market"]')
    assert list(scopes()) == ["kit:named"]


def test_copilots_installed_and_live_plugins_count_unless_disabled(home, project):
    records = []
    for name in "on", "off", "unset":
        home.add_skill("lint", "Lint.", root=f"copies/{name}/skills")
        records.append({"name": name, "marketplace": "m", "cache_path": f"~/copies/{name}", "enabled": name != "off"})
    home.write(".copilot/config.json", "// managed\n" + json.dumps({"installedPlugins": records}))
    home.add_skill("usual", "Usual.", root="market/live/skills")
    home.add_skill("named", "Named.", root="market/live/other")
    home.write("market/live/plugin.json", '{"name": "live", "skills": ["other/"]}')
    home.write("market/.github/plugin/marketplace.json", '{"plugins": [{"name": "live", "source": "./live"}]}')
    markets = {"local": {"source": {"source": "directory", "path": str(home / "market")}}}
    settings = {"extraKnownMarketplaces": markets, "enabledPlugins": {"live@local": True, "unset@m": False}}
    home.write(".copilot/settings.json", json.dumps(settings))
    assert scopes() == {"live:named": "global", "on:lint": "global"}


def test_codex_gives_the_newest_version_of_enabled_plugins(home, project):
    for plugin, version in ("kit", "1.9.0"), ("kit", "1.10.0-rc1"), ("kit", "1.10.0"), ("off", "1.0"), ("stray", "1"):
        home.add_skill(f"v{version}", "A version.", root=f".codex/plugins/cache/market/{plugin}/{version}/skills")
    home.write(".codex/config.toml", '[plugins."kit@market"]\nenabled = true\n[plugins."off@market"]\nenabled = false')
    assert scopes() == {"kit:v1.10.0": "global"}


def test_gemini_extensions_follow_their_enablement_rules(home, project):
    for name in "on", "off", "here", "elsewhere":
        extension(home, name)
    home.add_skill("draw", "No manifest.", root=".gemini/extensions/broken/skills")
    rules = {"off": ["!/*"], "here": ["!/*", f"{project.path.as_posix()}/*"], "elsewhere": ["!/other/*"]}
    home.write(
        ".gemini/extensions/extension-enablement.json", json.dumps({k: {"overrides": v} for k, v in rules.items()})
    )
    assert scopes() == {"on:draw": "global", "here:draw": "project", "elsewhere:draw": "global"}


def test_a_linked_gemini_extension_is_read_from_its_source(home, project):
    home.write("work/gemini-extension.json", '{"name": "art"}')
    home.add_skill("draw", "Draw.", root="work/skills")
    record = {"type": "link", "source": str(home / "work")}
    home.write(".gemini/extensions/art/.gemini-extension-install.json", json.dumps(record))
    assert list(scopes()) == ["art:draw"]


@pytest.mark.parametrize("damage", ["", "{", "[]", '{"plugins": {"kit@market": [7, {"installPath": 7}]}}', "[" * 9999])
def test_damaged_records_cost_only_their_plugins(home, project, damage):
    project.add_skill("ours", "Ours.")
    install(home, claude_plugin(home))
    for file in ".claude/plugins/installed_plugins.json", ".codex/config.toml":
        home.write(file, damage)
    assert list(scopes()) == ["ours"]


def test_a_plugin_that_is_switched_on_or_off_counts_at_once(home, project):
    assert scopes() == {}
    install(home, claude_plugin(home))
    assert list(scopes()) == ["kit:lint"]
    extension(home, "art")
    install(home, claude_plugin(home), enabled=False)
    assert list(scopes()) == ["art:draw"]


def test_claudes_plugins_folder_may_be_moved(home, project, monkeypatch):
    install(home, claude_plugin(home))
    (home / "store").mkdir()
    (home / ".claude/plugins/installed_plugins.json").rename(home / "store/installed_plugins.json")
    monkeypatch.setenv("CLAUDE_CODE_PLUGIN_CACHE_DIR", str(home / "store"))
    assert list(scopes()) == ["kit:lint"]


def test_other_settings_stay_out_of_the_cache(home, project):
    install(home, claude_plugin(home))
    home.write(".claude/settings.json", '{"env": {"KEY": "hunter2"}, "enabledPlugins": {"kit@market": true}}')
    assert list(scopes()) == ["kit:lint"]
    assert not any(b"hunter2" in file.read_bytes() for file in (home / ".cache").rglob("*") if file.is_file())


@pytest.mark.parametrize(
    "record",
    [
        {"installPath": "/Users/other/.claude/plugins/cache/market/kit/1.0.0"},
        {"installPath": r"C:\Users\other\.claude\plugins\cache\market\kit\1.0.0"},
    ],
)
def test_doctor_names_a_plugin_that_was_recorded_on_another_machine(home, project, forge, record):
    install(home, claude_plugin(home) | record, enabled=None)
    project.write(".claude/settings.json", '{"enabledPlugins": {"kit@market": true}}')
    assert scopes() == {}

    (problem,) = json.loads(forge("doctor", "--json").stdout)["problems"]
    assert "the plugin kit" in problem["message"] and "other" in problem["message"]


def test_a_plugin_whose_files_are_gone_is_named(home, project, forge):
    install(home, {"scope": "user", "installPath": str(home / "gone")})
    (problem,) = json.loads(forge("doctor", "--json").stdout)["problems"]
    assert problem["fix"] == "Install it again from here."
