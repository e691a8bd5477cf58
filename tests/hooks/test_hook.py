import json
import os
import shlex
import shutil
import subprocess
import time

import pytest
from hooks.calls import CALLS, DOUBTFUL, GIVEN, TASK, call, handed
from support import forge_command

from forge_skills.routing.block import BLOCK_HEADING, SUGGESTIONS_HEADING


@pytest.mark.parametrize("agent", ["claude", "codex", "gemini", "opencode", "copilot", "cursor"])
def test_start_refreshes_the_project_that_the_agent_names(agent, project, home, skill, hook, monkeypatch):
    monkeypatch.chdir(home.path)
    where = {"workspace_roots": [str(project.path)]} if agent == "cursor" else {"cwd": str(skill.parent)}

    reply = hook(agent, "start", **where)

    key = {"copilot": "additionalContext", "cursor": "additional_context"}.get(agent)
    context = reply[key] if key else reply["hookSpecificOutput"]["additionalContext"]
    assert str(project / ".forge/local/skill-registry.md") in context
    assert "`Skills: NAME, NAME`" in context
    assert ("forge-skills delegate" in context) == (agent == "codex")
    assert context.count("skill-registry.md") == 1
    assert "go-testing" in (project / ".forge/local/skill-registry.md").read_text()
    assert ".forge" not in project.git("status", "--porcelain")


def test_start_writes_nothing_in_an_unmarked_folder_even_with_skills(project, skill, hook):
    shutil.rmtree(project / ".git")
    assert hook("claude", "start") is None
    assert os.listdir(project.path) == [".claude"]


def test_start_still_explains_delegation_when_it_cannot_write(project, forge):
    project.write(".forge", "a file")
    done = forge("hook", "claude", "start", stdin="{}")
    assert "Skills:" in done.stdout
    assert ".forge" in done.stderr


@pytest.mark.parametrize(
    ("agent", "tool", "event", "key"),
    [
        ("claude", "Agent", "PreToolUse", "updatedInput"),
        ("claude", "Task", "PreToolUse", "updatedInput"),
        ("gemini", "invoke_agent", "BeforeTool", "tool_input"),
    ],
)
def test_delegate_appends_the_block_once_and_says_nothing_else(agent, tool, event, key, skill, hook, forge):
    wanted = GIVEN | {"prompt": f"{TASK}\n\n{forge('delegate', '--suggest', TASK).stdout}"}
    assert str(skill) in wanted["prompt"]
    reply = hook(agent, "delegate", tool_name=tool, tool_input=GIVEN)
    assert reply == {"hookSpecificOutput": {"hookEventName": event, key: wanted}}
    assert hook(agent, "delegate", tool_name=tool, tool_input=wanted) is None


@pytest.mark.parametrize("arguments", [GIVEN, json.dumps(GIVEN)])
def test_copilots_arguments_may_be_json_text(arguments, skill, hook):
    assert str(skill) in hook("copilot", "delegate", toolName="task", toolArgs=arguments)["modifiedArgs"]["prompt"]


def test_other_tools_and_unrelated_tasks_pass_unchanged(skill, hook):
    assert hook("claude", "delegate", tool_name="WebFetch", tool_input=GIVEN) is None
    assert hook("claude", "delegate", tool_name="Agent", tool_input={"prompt": "Book a flight to Oslo"}) is None


def test_a_codex_subagent_is_told_to_ask_and_its_task_is_never_touched(skill, hook):
    reply = hook("codex", "delegate", hook_event_name="SubagentStart")["hookSpecificOutput"]
    assert reply["hookEventName"] == "SubagentStart"
    assert "forge-skills delegate" in reply["additionalContext"]
    assert hook("codex", "delegate", tool_name="spawn_agent", tool_input={"message": TASK}) is None


def test_the_command_that_a_codex_subagent_is_given_honours_codexs_switches(home, skill, hook, forge):
    told = hook("codex", "delegate")["hookSpecificOutput"]["additionalContext"]
    arguments = told.split("`")[1].split()[1:-1]
    assert str(skill) in forge(*arguments, TASK).stdout
    home.write(".codex/config.toml", f"[[skills.config]]\npath = '{skill}'\nenabled = false")
    assert forge(*arguments, TASK).stdout == ""


def test_a_copilot_subagent_is_told_to_ask_when_the_event_has_no_task(hook):
    assert "forge-skills delegate" in hook("copilot", "delegate", agentName="explore")["additionalContext"]


@pytest.mark.parametrize("agent", CALLS)
def test_a_doubtful_skill_is_suggested_once_unless_the_setting_says_not(agent, project, rule, hook):
    path = rule("house", 'always = true\n[delegate]\nread-only-subagents = ["reader"]')

    prompt = handed(hook(agent, "delegate", **call(agent, DOUBTFUL, "reader")))

    assert prompt.startswith(f"{DOUBTFUL}\n\n{SUGGESTIONS_HEADING}\n")
    assert f"- {path}\n  house: How we work here.\n" in prompt
    assert handed(hook(agent, "delegate", **call(agent, prompt, "reader"))) is None
    project.write(".forge/config.toml", (project / ".forge/config.toml").read_text() + "[hooks]\nsuggest = false")
    assert handed(hook(agent, "delegate", **call(agent, DOUBTFUL, "reader"))) is None
    assert BLOCK_HEADING in handed(hook(agent, "delegate", **call(agent, DOUBTFUL, "writer")))
    assert "--suggest" not in str(hook(agent, "start"))


def test_claudes_subagent_is_general_purpose_when_no_type_is_named(rule, hook):
    path = rule("house", 'subagents = ["general-purpose"]')
    assert str(path) in handed(hook("claude", "delegate", tool_input={"prompt": DOUBTFUL}))


@pytest.mark.parametrize("paste", ["\r\n\r\n{}", "\n> {}", "\\n\\n{}"])
def test_a_pasted_block_gets_only_what_the_rules_call_for_and_it_lacks(paste, skill, rule, hook, forge):
    house = rule("house", "always = true")
    pasted = TASK + paste.format(BLOCK_HEADING) + paste.format("- /a/SKILL.md")

    prompt = handed(hook("claude", "delegate", **call("claude", pasted)))

    assert str(house) in prompt
    assert str(skill) not in prompt
    assert hook("claude", "delegate", **call("claude", prompt)) is None
    assert len(json.loads(forge("history", "--json").stdout)["handoffs"]) == 1


@pytest.mark.parametrize("agent", CALLS)
def test_the_leads_line_becomes_exact_paths(agent, project, skill, hook):
    prompt = handed(hook(agent, "delegate", **call(agent, f"{TASK}\nSkills: slides")))
    block = prompt.partition(SUGGESTIONS_HEADING)[0]
    assert str(project / ".claude/skills/slides/SKILL.md") in block
    assert str(skill) not in block


def test_copilots_prompt_event_serves_a_subagents_task_and_the_users_prompt_apart(skill, hook):
    task, prompt = {"prompt": TASK, "sessionId": "s", "agentId": "a"}, {"prompt": TASK, "sessionId": "s"}
    assert str(skill) in hook("copilot", "delegate", **task)["additionalContext"]
    assert hook("copilot", "prompt", **task) is hook("copilot", "delegate", **prompt) is None
    assert str(skill) in hook("copilot", "prompt", **prompt)["additionalContext"]


@pytest.mark.parametrize("variable", ["CLAUDE_PROJECT_DIR", "GEMINI_PROJECT_DIR", "COPILOT_PROJECT_DIR"])
@pytest.mark.parametrize("folder", ["project/vendor/clone", "elsewhere"])
def test_a_session_keeps_its_project_when_the_agent_strays(variable, folder, project, skill, hook, monkeypatch):
    agent, there = variable.partition("_")[0].lower(), project.path.parent / folder
    project.git("init", "-q", "vendor/clone")
    there.mkdir(exist_ok=True)
    monkeypatch.setenv(variable, str(project.path))

    assert str(skill) in handed(hook(agent, "delegate", cwd=str(there), **call(agent, TASK)))
    hook(agent, "start", cwd=str(there), source="compact")
    assert not (there / ".forge").exists()


def test_a_worktree_or_another_repository_is_a_project_of_its_own(project, home, skill, hook, monkeypatch):
    project.git("add", "-A")
    project.git("commit", "-qm", "skills")
    project.git("worktree", "add", "-q", ".claude/worktrees/one")
    project.git("clone", "-q", ".", home / "other")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project.path))
    for top in project / ".claude/worktrees/one", home / "other":
        prompt = handed(hook("claude", "delegate", cwd=str(top), **call("claude", TASK)))
        assert f"- {top}/.claude/skills/go-testing/SKILL.md" in prompt


@pytest.mark.parametrize(
    ("agent", "event", "payload", "options"),
    [
        ("codex", "start", {}, []),
        ("codex", "delegate", {"agent_type": "explorer"}, ["--subagent", "explorer"]),
        ("copilot", "delegate", {"agentName": "kit:review"}, ["--subagent", "kit:review"]),
        ("codex", "delegate", {"agent_type": "x; touch y"}, []),
        ("codex", "delegate", {"agent_type": "--json"}, []),
    ],
)
def test_the_command_that_agents_are_told_suggests_and_names_them(agent, event, payload, options, hook):
    words = shlex.split(str(hook(agent, event, **payload)).split("`")[1])
    assert words[:2] == ["forge-skills", "delegate"]
    assert words[2:] == ["--agent", agent, "--suggest", *options, "TASK"]


def test_start_passes_on_what_the_user_must_be_told(project, home, forge, hook):
    home.add_skill("pdf", "Merge PDF files.", root="upstream")
    forge("skill-discover", "--install", home / "upstream/pdf")
    assert "restore" not in str(hook("claude", "start"))
    shutil.rmtree(project / ".forge/skills")
    assert "skill restore" in str(hook("claude", "start"))


def test_an_input_left_open_is_answered_as_soon_as_it_is_whole(skill):
    with subprocess.Popen(forge_command("hook", "claude", "delegate"), stdin=-1, stdout=-1, text=True) as process:
        process.stdin.write(json.dumps({"tool_input": GIVEN}))
        process.stdin.flush()
        assert str(skill) in process.stdout.read()


def test_prompt_offers_skills_and_passes_a_slash_command(project, skill, hook):
    project.write(".forge/config.toml", '[commands]\n"/present" = ["slides"]\n')
    assert str(skill) in hook("gemini", "prompt", prompt=TASK)["hookSpecificOutput"]["additionalContext"]
    assert "slides" in str(hook("claude", "prompt", prompt="/present the results"))
    assert hook("claude", "prompt", prompt="/present/notes.txt is missing") is None


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("claude", ".claude/settings.json", '{"skillOverrides": {"go-testing": "off"}}'),
        ("claude", ".claude/settings.json", '{"skillOverrides": {"go-testing": "user-invocable-only"}}'),
        ("gemini", ".gemini/settings.json", '{"url": "a//b", // why\n"skills": {"disabled": ["Go-Testing"]}}'),
        ("codex", ".codex/config.toml", "[[skills.config]]\npath = 'FOLDER/SKILL.md'\nenabled = false"),
        ("codex", ".codex/config.toml", "[[skills.config]]\npath = 'FOLDER'\nenabled = false"),
    ],
)
def test_a_switched_off_skill_is_withheld_from_that_agent_alone(agent, file, content, home, skill, hook):
    home.write(file, content.replace("FOLDER", str(skill.parent)))
    assert hook(agent, "prompt", prompt=TASK) is None
    assert str(skill) in str(hook("opencode", "prompt", prompt=TASK))


def test_claude_switches_go_by_folder_and_the_project_overrides_the_user(project, home, skill, hook):
    skill.parent.rename(skill.parent.with_name("folder"))
    home.write(".claude/settings.json", '{"skillOverrides": {"folder": "off"}}')
    assert hook("claude", "prompt", prompt=TASK) is None
    project.write(".claude/settings.local.json", '{"skillOverrides": {"folder": "on"}}')
    assert hook("claude", "prompt", prompt=TASK)


@pytest.mark.parametrize(
    ("line", "stdin"),
    [
        ("hook", ""),
        ("hook nobody start", "{}"),
        ("hook claude finish", "{}"),
        ("hook claude start --new-flag", "{}"),
        ("--new-flag hook claude start", "{}"),
        ("-C missing hook claude delegate", '{"tool_input": {"prompt": "x"}}'),
        ("hook claude delegate", "not JSON"),
        ("hook claude delegate", "[]"),
        ("hook claude delegate", '{"tool_input": {"prompt": 7}}'),
        ("hook claude prompt", '{"prompt": "x", "cwd": "/no/such/folder"}'),
        pytest.param("hook claude prompt", "[" * 100_000, id="deep"),
        pytest.param("hook claude prompt", json.dumps({"prompt": "x " * 2**20}), id="long"),
    ],
)
def test_any_failure_exits_0_with_the_cause_on_stderr(line, stdin, forge):
    done = forge(*line.split(), stdin=stdin)
    assert done.stdout == ""
    assert done.stderr.startswith("forge hook: ")


def test_broken_settings_do_not_fail_the_hook(project, forge):
    project.write(".forge/config.toml", "[")
    assert "config.toml" in forge("hook", "claude", "start").stderr


def test_a_folder_given_with_c_is_used(project, home, forge):
    forge("-C", project.path, "hook", "claude", "start", cwd=home.path)
    assert (project / ".forge/local/skill-registry.md").exists()


def test_closed_outputs_still_end_in_0(project):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(forge_command("hook", "claude", "start"), **pipes) as process:
        process.stdin.close()
        process.stdout.close()
        process.stderr.close()
        assert process.wait(60) == 0
    assert (project / ".forge/local/skill-registry.md").exists()


def test_paths_survive_an_ascii_locale(project, forge):
    path = project.add_skill("go-testing", TASK, root="skills/é")
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    reply = json.loads(forge("hook", "claude", "prompt", stdin=json.dumps({"prompt": TASK}), env=env).stdout)
    assert str(path) in reply["hookSpecificOutput"]["additionalContext"]


@pytest.mark.imports
def test_warm_hooks_load_no_heavy_library(skill, forge):
    time.sleep(2.2)  # files newer than this are always read again
    for event in "start", "delegate":
        for _ in range(2):
            payload = json.dumps({"tool_input": GIVEN})
            done = forge("hook", "claude", event, stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
        after_start_up = done.stderr.partition("| site\n")[2]
        loaded = {line.rpartition("|")[2].strip() for line in after_start_up.splitlines()}
        assert done.stdout
        assert "forge_skills.hooks.runner" in loaded
        assert not loaded & {"click", "yaml", "jinja2", "rich", "dataclasses", "subprocess", "shutil"}
        assert ("forge_skills.routing" in loaded) == (event == "delegate")
