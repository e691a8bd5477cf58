import json
import os
import re
import shutil
import tomllib

import pytest
from support import Folder

from forge_skills.cli.main import main

AGENTS = ["claude", "codex", "gemini", "copilot", "opencode", "cursor"]
EVERY_AGENT = [f"--agent={name}" for name in AGENTS]
THEIRS = {"type": "command", "command": "echo é"}


@pytest.fixture
def init(project, capsys):
    def run(*options, code=0):
        assert main(["init", *options]) == code
        return capsys.readouterr()

    return run


def tree(folder):
    paths = (path for path in folder.path.rglob("*") if not {".git", ".cache"} & set(path.parts))
    return {path.relative_to(folder.path).as_posix(): path.is_file() and path.read_bytes() for path in paths}


def settings(folder, file=".claude/settings.json"):
    return json.loads((folder / file).read_text(encoding="utf-8-sig"))


@pytest.mark.parametrize(
    ("has_codex", "options", "wired"),
    [(True, [], {".codex"}), (True, ["--team"], {".codex", ".claude"}), (False, [], {".claude"})],
)
def test_it_wires_the_users_agents_and_else_the_projects(project, home, init, has_codex, options, wired):
    project.write("CLAUDE.md", "")
    project.write(".github/workflows/ci.yml", "")
    if has_codex:
        home.write(".codex/config.toml", "")

    said = init(*options).out

    assert {path.split("/")[0] for path in tree(project)} == {"CLAUDE.md", ".forge", ".github"} | wired
    assert not (project / ".github/hooks").exists()
    assert ("Codex: trust" in said) == has_codex
    assert (project / ".forge/skill-registry.md").exists()


def test_with_no_agent_in_use_it_says_how_to_name_one(init):
    assert "--agent" in init().err


@pytest.mark.parametrize("options", [[], ["--team", "--allow-reads"], ["--user", "--team", "--allow-reads"]])
def test_a_second_run_changes_nothing_and_remove_restores_the_users_files(project, home, init, options):
    home.add_skill("mine", "Mine.", root=".agents/skills")
    for folder in project, home:
        folder.write(".claude/settings.json", '\ufeff{\r\n\t"n": 1.10,\r\n\t"s": "\\u00e9"\r\n}')
        folder.write(".gemini/settings.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [THEIRS]}]}}))
        folder.write(".cursor/hooks.json", '{"version": 1, "hooks": {"stop": [ {"command":"x"} ]}}\n')
    project.write(".claude/settings.local.json", '{"model": "x"}\n')
    project.write(".gitignore", "*.local.json\n")
    changed = home if "--user" in options else project
    before = tree(changed)

    init(*EVERY_AGENT, *options)
    installed = tree(project), tree(home)
    assert settings(changed)["n"] == 1.1
    assert settings(changed, ".gemini/settings.json")["hooks"]["SessionStart"][0] == {"hooks": [THEIRS]}
    assert "Nothing to change" in init(*EVERY_AGENT, *options).out
    assert (tree(project), tree(home)) == installed

    init("--remove", *(option for option in options if option == "--user"))
    assert tree(changed) == before


def test_a_teammate_can_remove_it_all_and_keeps_later_additions(project, init):
    init(*EVERY_AGENT)
    shutil.rmtree(project / ".forge")
    edited = settings(project)
    edited["hooks"]["SessionStart"][0]["hooks"].append(THEIRS)
    project.write(".claude/settings.json", json.dumps(edited))

    init("--remove")

    assert settings(project) == {"hooks": {"SessionStart": [{"hooks": [THEIRS]}]}}
    assert set(tree(project)) == {".claude", ".claude/settings.json"}


def test_removing_one_agent_leaves_the_others_and_team_mode(project, init):
    init("--agent=claude", "--agent=codex", "--team")
    init("--agent=codex", "--remove")
    assert {path.split("/")[0] for path in tree(project)} == {".claude", ".forge"}
    assert "local" in (project / ".forge/config.toml").read_text()
    assert "forge-discover" not in (project / ".forge/skill-registry.md").read_text()


def test_dry_run_shows_the_diff_and_writes_nothing(project, home, init):
    project.write(".claude/settings.json", '{\n  "model": "x"\n}\n')
    before = tree(project)
    said = init("--agent=claude", "--team", "--dry-run").out
    assert "+++ .claude/settings.json" in said
    assert re.search(r'^\+ +"command": "forge-skills hook claude delegate"', said, re.MULTILINE)
    assert (tree(project), tree(home)) == (before, {})


@pytest.mark.parametrize(
    "content",
    [
        '{\n// why\n"a": 1}',
        '{"a": 1,}',
        '{"a": 1, "a": 2}',
        "[]",
        "null",
        '{"hooks": []}',
        '{"hooks": null}',
        '{"hooks": {"SessionStart": null}}',
        '{"hooks": {"SessionStart": {}}}',
        "{}".encode("utf-16"),
    ],
)
def test_a_file_that_cannot_be_rewritten_is_left_with_the_lines_to_add(project, init, content):
    path = project.write(".gemini/settings.json", content)
    before = path.read_bytes()
    said = init("--agent=gemini", "--agent=claude", code=3).out
    assert path.read_bytes() == before
    assert '"command": "forge-skills hook gemini start"' in said
    assert "SessionStart" in settings(project)["hooks"]


def test_committed_files_hold_bare_commands_and_no_permission(project, home, init, tmp_path):
    home.add_skill("mine", "Mine.", root=".agents/skills")
    project.write(".forge/config.toml", "[hooks]\nprompt = true\n")
    init(*EVERY_AGENT, "--allow-reads")
    project.git("add", "-A")
    committed = {name: (project / name).read_text() for name in project.git("ls-files").split()}

    assert not any(str(tmp_path) in text or "Read(" in text or "includeDir" in text for text in committed.values())
    commands = re.findall(r'"command": "(.*?)(?:; exit 0)?"\B', "".join(committed.values()))
    assert all(re.fullmatch(r"forge-skills hook \w+ [a-z]+", command) for command in commands)
    assert "forge-skills hook claude prompt" in commands
    assert list(settings(project, ".gemini/settings.json")["hooks"]) == ["SessionStart"]
    assert list(settings(project, ".github/hooks/forge.json")["hooks"]) == [
        "sessionStart",
        "userPromptSubmitted",
        "postToolUse",
        "preCompact",
    ]
    assert "{{args}}" in tomllib.loads(committed[".gemini/commands/forge.build.toml"])["prompt"]
    assert settings(project, ".claude/settings.local.json")["permissions"] == {"allow": ["Read(~/.agents/skills/**)"]}


def test_user_settings_get_geminis_delegation_hook_and_read_rules(project, home, init):
    home.add_skill("mine", "Mine.", root=".agents/skills")
    init("--agent=gemini", "--user")
    assert list(settings(home, ".gemini/settings.json")) == ["hooks"]
    init("--agent=gemini", "--user", "--allow-reads")
    found = settings(home, ".gemini/settings.json")
    assert found["hooks"]["BeforeTool"][0]["matcher"] == "invoke_agent"
    assert found["context"] == {"includeDirectories": [str(home / ".agents/skills")]}
    assert not (project / ".gemini").exists()


def test_user_settings_follow_the_agents_variable(init, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "elsewhere"))
    Folder(tmp_path).add_skill("mine", "Mine.", root="elsewhere/skills")
    init("--user", "--allow-reads")
    assert settings(tmp_path, "elsewhere/settings.json")["permissions"]["allow"] == [
        f"Read(/{tmp_path}/elsewhere/skills/**)"
    ]


def test_the_users_other_read_rules_survive_removal(project, home, init):
    home.add_skill("mine", "Mine.", root=".agents/skills")
    home.add_skill("other", "Other.")
    project.write(".claude/settings.local.json", '{"permissions": {"allow": ["Read(~/notes/**)"]}}')
    project.write(".gitignore", "*.local.json\n")
    before = tree(project)
    init("--allow-reads")
    assert len(settings(project, ".claude/settings.local.json")["permissions"]["allow"]) == 3
    init("--remove")
    assert tree(project) == before


def test_no_read_rule_covers_home_or_what_a_repository_links_to(project, home, init):
    home.add_skill("private", "Private.", root="private")
    home.write(".config/forge-skills/config.toml", '[registry]\nextra-roots = ["~"]\n')
    project.link(".agents/skills", home / "private")
    init("--agent=claude", "--allow-reads")
    assert not (project / ".claude/settings.local.json").exists()


def test_read_rules_never_go_in_a_tracked_file(project, home, init):
    home.add_skill("mine", "Mine.")
    path = project.write(".claude/settings.local.json", "{}")
    project.git("add", "-A")
    assert "git tracks it" in init("--allow-reads", code=3).out
    assert path.read_text() == "{}"


def test_doctor_explains_unreadable_skills_until_reads_are_allowed(home, init, forge):
    home.add_skill("mine", "Mine.")
    assert "--allow-reads" in init().out
    assert "forge init --agent claude --allow-reads" in forge("doctor").stdout
    init("--allow-reads")
    assert "no problems" in forge("doctor").stdout


def test_doctor_knows_which_roots_opencode_reads_unasked(project, home, forge):
    home.write(".config/opencode/opencode.json", "{}")
    home.add_skill("shared", "Shared.")
    assert "OpenCode's subagents" not in forge("doctor").stdout
    home.add_skill("other", "Other.", root=".kiro/skills")
    assert "OpenCode's subagents may not read 1 skill" in forge("doctor").stdout


def test_the_prompt_hook_follows_its_setting(project, init):
    for asked in False, True, False:
        project.write(".forge/config.toml", f"[hooks]\nprompt = {str(asked).lower()}\n")
        init("--agent=claude")
        assert ("UserPromptSubmit" in settings(project)["hooks"]) == asked


def test_a_hook_that_the_user_gave_a_path_is_not_doubled(project, init):
    entry = {"hooks": [{"type": "command", "command": "/opt/bin/forge-skills hook claude start"}]}
    project.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [entry]}}))
    init()
    assert settings(project)["hooks"]["SessionStart"] == [entry]


def test_command_files_that_are_the_users_or_edited_are_kept(project, init):
    own = project.write(".claude/commands/forge.build.md", "Mine.")
    init()
    edited = project / ".claude/commands/forge.discover.md"
    edited.write_text(edited.read_text() + "And more.\n")
    assert "forge.discover.md" in init().err
    init("--remove")
    assert own.read_text() == "Mine."
    assert edited.read_text().endswith("And more.\n")


def test_read_rules_are_ignored_whatever_the_ignore_file_says(project, home, init):
    home.add_skill("mine", "Mine.")
    project.write(".claude/.gitignore", "/settings.local.json\n!*.json")
    init("--allow-reads")
    assert "settings.local" not in project.git("status", "--short", "-uall")


@pytest.mark.parametrize("ignored", ["", "*.local.json\n"])
def test_no_older_branch_exposes_the_read_rules(project, home, init, ignored):
    home.add_skill("mine", "Mine.")
    project.git("commit", "-qm", "Before", "--allow-empty")
    project.write(".gitignore", ignored)
    init("--allow-reads")
    project.git("add", "-A")
    project.git("commit", "-qm", "Adopt")
    project.git("checkout", "-q", "HEAD~1")
    assert (project / ".claude/settings.local.json").exists()
    assert project.git("status", "--short", "-uall") == ""


def test_a_checkout_with_windows_line_ends_is_no_edit(project, init):
    init("--agent=claude")
    path = project / ".claude/commands/forge.discover.md"
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert "Nothing to change" in init().out
    init("--remove")
    assert not path.exists()


def test_stand_in_skills_are_never_listed_or_delegated(project, init, forge):
    init("--agent=codex", "--agent=cursor")
    assert "forge-discover" not in forge("list").stdout + (project / ".forge/skill-registry.md").read_text()
    assert forge("delegate", "forge discover: find skills that would help with the current work").stdout == ""
    assert "no problems" in forge("doctor").stdout


@pytest.mark.parametrize("link", [".claude", ".claude/settings.json"])
def test_a_repositorys_link_leads_no_write_outside(project, home, init, link):
    target = home.write("outside/settings.json", "{}")
    project.link(link, target.parent if link == ".claude" else target)
    before = tree(home)
    assert "outside the project" in init("--agent=claude", code=3).out
    assert tree(home) == before


def test_agents_may_share_one_skills_folder_through_links(project, init):
    project.add_skill("ours", "Ours.", root="skills")
    for folder in ".codex", ".cursor":
        project.link(f"{folder}/skills", project / "skills")
    before = tree(project)
    init()
    assert (project / "skills/forge-discover/SKILL.md").exists()
    init("--remove")
    assert tree(project) == before


def test_user_settings_kept_in_dotfiles_stay_a_link_with_their_mode(home, init):
    target = home.write("dotfiles/claude.json", "{}\n")
    target.chmod(0o600)
    link = home.link(".claude/settings.json", target)
    init("--user")
    assert link.is_symlink()
    assert "forge-skills hook" in target.read_text()
    assert target.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "config",
    [
        "# ours\n[delegate]\nlimit = 2\n",
        "[delegate]\r\nlimit = 2\r\n",
        "[registry]\nmax-depth = 2  # why\n\n[delegate]\nlimit = 2\n",
        "registry.max-depth = 2\n",
    ],
)
def test_team_mode_is_merged_into_the_config_and_taken_out_again(project, init, config):
    path = project.write(".forge/config.toml", config)
    init("--agent=claude", "--team")
    assert tomllib.loads(path.read_text())["registry"]["globals"] == "local"
    init("--remove")
    assert path.read_bytes() == config.encode()


@pytest.mark.parametrize(
    ("folder", "variable", "said"),
    [
        ("home/.local/bin", "", None),
        ("elsewhere/bin", "OFF_PATH", "is not on PATH"),
        ("home/.cache/uv/archive-v0/x/bin", "", "only in this shell"),
        ("home/envs/tools/bin", "VIRTUAL_ENV", "only in this shell"),
        ("home/conda/envs/tools/bin", "CONDA_PREFIX", "only in this shell"),
        ("project/.venv/bin", "", "only in this shell"),
    ],
)
def test_init_and_doctor_say_when_agents_may_not_find_the_program(project, forge, folder, variable, said):
    folder = project.path.parent / folder
    folder.mkdir(parents=True)
    (folder / "forge-skills").symlink_to(shutil.which("forge-skills"))
    env = {"PATH": os.defpath if variable == "OFF_PATH" else f"{folder}{os.pathsep}{os.defpath}"}
    env[variable or "UNUSED"] = str(folder.parent)
    for output in forge("init", "--agent=claude", env=env).stderr, forge("doctor", env=env).stdout:
        assert said in " ".join(output.split()) if said else "PATH" not in output
    forge("doctor", "--strict", env=env)


def test_home_is_no_project(home, init, monkeypatch):
    monkeypatch.chdir(home.path)
    assert "--user" in init("--agent=claude", code=3).err
    init("--agent=claude", "--user")
    assert not (home / ".forge").exists()


def test_a_link_in_place_of_the_local_folder_costs_no_file(project, init):
    project.write(".gitignore", ".env\n")
    project.link(".forge/local", "..")
    before = tree(project)

    init("--agent=claude")
    init("--remove")

    assert tree(project).items() >= before.items()


def test_the_local_folder_stays_ignored_while_it_has_other_files(project, init):
    project.write(".forge/local/.gitignore", "*\n")
    project.write(".forge/local/notes", "Private.")
    init("--agent=claude")
    init("--remove")
    assert project.git("status", "--short") == ""


def test_lines_merged_by_hand_are_not_asked_for_again(home, init):
    home.add_skill("mine", "Mine.", root=".agents/skills")
    options = "--user", "--agent=gemini", "--allow-reads"
    init(*options)
    merged = "// mine\n" + (home / ".gemini/settings.json").read_text()
    init("--user", "--remove")
    file = home.write(".gemini/settings.json", merged)

    assert "by hand" not in init(*options).out
    assert file.read_text() == merged


def test_remove_names_the_edited_hook_that_it_keeps(project, init):
    init("--agent=claude")
    file = project / ".claude/settings.json"
    file.write_text(re.sub("forge-skills hook claude start", "uv run forge hook claude start", file.read_text()))

    assert "kept the hook `uv run forge hook claude start`" in init("--remove").err
    assert list(settings(project)["hooks"]) == ["SessionStart"]


def test_local_settings_that_gained_a_secret_stay_out_of_git(project, home, init):
    home.add_skill("mine", "Mine.")
    init("--allow-reads")
    file = ".claude/settings.local.json"
    project.write(file, json.dumps(settings(project, file) | {"env": {"KEY": "private"}}))

    init("--remove")

    assert settings(project, file) == {"env": {"KEY": "private"}}
    assert file not in project.git("status", "--short", "-uall")


def test_read_rules_never_go_in_a_file_tracked_behind_a_link(project, home, init):
    home.add_skill("mine", "Mine.")
    tracked = project.write("shared/settings.local.json", "{}\n")
    project.link(".claude", "shared")
    project.git("add", "-f", ".")

    assert "git tracks it" in init("--allow-reads", code=3).out
    assert tracked.read_text() == "{}\n"


def test_refused_read_rules_leave_no_ignore_file(project, home, init):
    home.add_skill("mine", "Mine.")
    project.link(".claude/settings.local.json", home / "elsewhere.json")

    init("--allow-reads", code=3)

    assert not (project / ".claude/.gitignore").exists()


def test_read_rules_can_be_removed_after_their_agents_hooks_are_gone(project, home, init):
    home.add_skill("mine", "Mine.")
    init("--agent=claude", "--agent=codex", "--allow-reads")
    (project / ".claude/settings.json").unlink()

    init("--remove", "--agent=codex")
    init("--remove")

    assert tree(project) == {}


def test_advice_about_a_projects_hooks_is_not_given_for_the_users(init):
    assert "top folder" in init("--agent=claude").out
    assert "top folder" not in init("--agent=claude", "--user").out


@pytest.mark.parametrize(
    ("agent", "file", "sign"),
    [
        ("claude", ".claude/settings.json", "hook claude prompt"),
        ("codex", ".codex/hooks.json", "hook codex prompt"),
        ("opencode", ".opencode/plugins/forge.js", 'ask("prompt"'),
    ],
)
def test_the_prompt_hook_outlives_a_plain_init(project, init, agent, file, sign):
    init("--agent", agent)
    assert sign not in (project / file).read_text()
    init("--prompts")
    assert (project / file).read_text().count(sign) == 1
    assert "Nothing to change" in init().out
    init("--remove")
    assert not (project / file).exists()


def test_prompts_says_where_the_hook_cannot_go(init):
    said = init("--agent=gemini", "--prompts")
    assert "forge init --user --agent gemini --prompts" in said.out


@pytest.mark.parametrize(
    ("rules", "file"),
    [
        (".claude/", ".claude/settings.json"),
        ("commands", ".claude/commands/forge.build.md"),
        ("*.toml", ".forge/config.toml"),
        (".forge", ".forge/skill-registry.md"),
    ],
)
def test_the_teams_files_that_git_ignores_are_named(project, init, rules, file):
    project.write(".gitignore", f"# ours\n{rules}\n")
    for _ in range(2):
        assert file in init("--agent=claude", "--team").err


def test_team_is_silent_about_what_git_takes_and_what_is_personal(project, home, init):
    home.add_skill("mine", "Mine.")
    project.write(".gitignore", "*.json\n!settings.json\nforge.*.md\n")
    init("--agent=claude")
    project.git("add", "--force", ".claude/commands")
    assert "ignores" not in init("--agent=claude", "--team", "--allow-reads").err


def test_team_sees_an_ignored_file_behind_a_link(project, init):
    project.write(".gitignore", "/private\n")
    project.link(".claude", project.write("private/notes", "").parent)
    assert "private/settings.json" in init("--agent=claude", "--team").err


def test_a_setting_that_the_team_wrote_outlasts_removal(project, forge):
    path = project.write(".forge/config.toml", '[registry]\nglobals = "local"  # our policy\n')
    forge("init", "--agent", "claude", "--team")
    forge("init", "--remove")
    assert path.read_text() == '[registry]\nglobals = "local"  # our policy\n'


def test_doctor_names_a_preloaded_skill_that_is_missing(project, forge):
    project.write(".claude/agents/tester.md", "---\nname: tester\ndescription: Tests.\nskills: [gone]\n---\n")
    assert "preloads gone" in forge("doctor").stdout
