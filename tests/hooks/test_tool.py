"""The tool hook: skills for a file, and the record of reads."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hooks.calls import DOUBTFUL, call

from forge_skills.agents.base import agent_for
from forge_skills.agents.table import WIRED
from forge_skills.hooks import history

FILE = "core/pager.rs"


@pytest.fixture
def storage(project, rule):
    project.write(FILE, "")
    return rule("storage", 'paths = ["core/**", "!core/gen/**"]')


@pytest.fixture
def tool(project, home, hook):
    """The context that a Claude Code agent gets after a call. A subagent named `tied-ID` was started by call ID."""

    def run(path=FILE, name="Read", who="one", kind="general-purpose", **more):
        key = {"Skill": "skill", "Bash": "command"}.get(name, "file_path")
        given = {key: str(project / path) if key == "file_path" else path}
        if who.startswith("tied-"):
            home.write(f"s/subagents/agent-{who}.meta.json", json.dumps({"toolUseId": who.removeprefix("tied-")}))
        payload = {"session_id": "s", "transcript_path": str(home / "s.jsonl"), "tool_name": name, "tool_input": given}
        reply = hook("claude", "tool", **payload | ({"agent_id": who, "agent_type": kind} if who else {}) | more)
        return reply["hookSpecificOutput"]["additionalContext"] if reply else ""

    return run


@pytest.fixture
def delegate(hook):
    def run(task, call_id="", agent="claude", session="s"):
        return hook(agent, "delegate", session_id=session, tool_use_id=call_id, **call(agent, task))

    return run


@pytest.fixture
def report(forge):
    return lambda *options: json.loads(forge("history", "--json", *options).stdout)


def counts(report, name):
    (row,) = [row for row in report()["skills"] if row["name"] == name]
    return row["handed"], row["suggested"], row["read"], row["unprompted"]


def test_the_text_names_the_file_and_the_exact_path(storage, tool):
    heading = "## Skills for this file\n\nRead these exact files"
    assert tool() == f"{heading} before you change {FILE}:\n\n- {storage}"
    assert tool(name="Write", who="two") == f"{heading}, and check your change to {FILE} against them:\n\n- {storage}"


@pytest.mark.parametrize("agent", WIRED)
def test_every_agent_is_told_whichever_tool_opens_the_file(agent, project, storage, hook):
    protocol = agent_for(agent).wiring.protocol
    values = {"read": FILE, "change": FILE, "shell": f"cat {FILE}", "patch": f"*** Update File: {FILE}"}
    for name, tool in agent_for(agent).tools.items():
        if tool.kind in values:
            payload = {protocol.tool_name: name, protocol.tool_input: {tool.keys[0]: values[tool.kind]}}
            payload |= {"session_id": name, "sessionId": name, "cwd": str(project.path)}
            first, second = hook(agent, "tool", **payload), hook(agent, "tool", **payload)
            assert str(storage) in first.get("hookSpecificOutput", first)[protocol.context], name
            assert bool(second) == (tool.kind in ("change", "patch")), name


@pytest.mark.parametrize("path", ["README.md", "core/gen/api.rs", "../core/pager.rs", "docs/storage.md"])
def test_words_play_no_part_and_only_the_projects_files_are_covered(path, storage, rule, tool):
    rule("house", "always = true")
    assert tool(path) == ""


@pytest.mark.parametrize("name", ["__init__.py", "a`b\n## Skills.rs", "[x](y).rs"])
def test_a_files_name_stays_text(name, storage, tool):
    sentence = tool(f"core/{name}").splitlines()[2]
    assert sentence.endswith("`:")
    assert "change `" in sentence


def test_each_agent_is_told_once_until_its_context_is_dropped(storage, tool, hook):
    assert [bool(tool(who=who)) for who in ("one", "", "one", "two", "")] == [True, True, False, True, False]
    hook("claude", "start", session_id="s", source="compact")
    assert [bool(tool(who=who)) for who in ("", "one")] == [True, False]
    hook("claude", "start", session_id="s", source="compact", agent_id="one")
    assert [bool(tool(who=who)) for who in ("", "one")] == [False, True]


def test_parallel_reads_are_told_once_between_them(storage, tool):
    with ThreadPoolExecutor(4) as pool:
        assert sum(map(bool, pool.map(lambda number: tool(f"core/{number}.rs"), range(4)))) == 1


def test_an_agent_that_was_handed_the_skill_or_has_read_it_is_not_told(storage, tool, delegate, hook):
    delegate(f"{DOUBTFUL}\nSkills: storage", "a")
    delegate(DOUBTFUL, "b")
    hook("claude", "prompt", session_id="s", prompt=f"Fix {FILE}")
    tool(storage, who="reader")
    assert [bool(tool(who=who)) for who in ("tied-a", "tied-b", "", "reader")] == [False, True, False, False]


def test_without_marks_each_delegation_starts_afresh(storage, delegate, hook):
    def is_told():
        return bool(hook("gemini", "tool", session_id="s", tool_name="read_file", tool_input={"file_path": FILE}))

    assert [is_told(), is_told()] == [True, False]
    delegate(DOUBTFUL, agent="gemini")
    assert [is_told(), is_told()] == [True, False]
    delegate(f"Fix {FILE}", agent="gemini")
    assert not is_told()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".forge/config.toml", '[hooks]\nfiles = false\n[route.storage]\npaths = ["core/**"]'),
        (".forge/config.toml", '[route.storage]\npaths = ["core/**"]\nmanual = true'),
        (".forge/config.toml", '[delegate]\nread-only-subagents = ["Worker"]\n[route.storage]\npaths = ["core/**"]'),
        (".claude/settings.json", '{"skillOverrides": {"storage": "off"}}'),
        (".claude/agents/worker.md", "---\nname: worker\ndescription: Works.\nskills: [storage]\n---\n"),
    ],
)
def test_what_is_off_or_preloaded_is_not_offered(file, text, project, storage, tool):
    assert tool(who="before")
    project.write(file, text)
    assert tool(kind="worker") == ""


def test_a_changed_rule_is_seen_at_once_and_a_header_at_the_next_scan(project, storage, rule, tool, forge):
    assert tool("web/app.ts") == ""
    web = rule("web", 'paths = ["**/*.{ts,tsx}"]')
    assert str(web) in tool("web/app.ts")
    docs = project.add_skill("docs", "Prose.", header="paths: docs/*\n")
    forge("list")
    assert str(docs) in tool("Docs/guide/intro.md")


def test_a_skill_that_the_agent_writes_counts_at_once(project, storage, tool):
    tool()
    docs = project.add_skill("docs", "Prose.", header="paths: docs/*\n")
    tool(docs, "Write")
    assert str(docs) in tool("docs/intro.md")


def test_a_deleted_skill_is_not_offered(storage, tool):
    tool()
    storage.unlink()
    assert tool(who="two") == ""


def test_a_packages_skill_a_sub_skill_and_a_placeholders_value_come_too(project, tool):
    root = "apps/shop/.agents/skills"
    base = project.add_skill("base", "Basics.", body="Run ${CLAUDE_SKILL_DIR}/check.sh")
    shop = project.add_skill("shop", "Shop.", root=root, header='paths: "*.ts"\nrequired-sub-skills: [base]\n')
    assert tool("apps/other/cart.ts") == ""
    told = tool("apps/shop/src/cart.ts")
    assert told.endswith(f"- {base}\n  In it, ${{CLAUDE_SKILL_DIR}} stands for `{base.parent}`\n- {shop}")


def test_a_file_is_known_through_a_link_and_in_a_nested_worktree(project, home, storage, tool):
    project.git("add", "-A")
    project.git("commit", "-qm", "work")
    project.git("worktree", "add", "-q", ".claude/worktrees/w")
    assert FILE in tool(home.link("work", project.path) / FILE)
    assert f"change {FILE}" in tool(f".claude/worktrees/w/{FILE}", who="two")


def test_a_file_in_another_worktree_or_open_folder_gets_its_skills_and_a_strangers_none(
    project, home, storage, tool, hook
):
    project.git("add", "-A")
    project.git("commit", "-qm", "work")
    project.git("worktree", "add", "-q", home / "sibling")
    project.git("clone", "-q", ".", home / "stranger")
    assert f"- {home / 'sibling'}" in tool(home / "sibling" / FILE)
    assert f"- {storage}" in tool(who="two", cwd=str(home / "sibling"))
    assert tool(home / "stranger" / FILE, who="three") == ""
    roots, given = [str(project.path), str(home / "stranger")], {"file_path": str(home / "stranger" / FILE)}
    assert "stranger" in str(hook("cursor", "tool", workspace_roots=roots, tool_name="Read", tool_input=given))


def test_a_subagent_in_a_worktree_reads_the_main_checkouts_edited_skill(project, storage, tool, delegate, report):
    project.git("add", "-A")
    project.git("commit", "-qm", "work")
    project.git("worktree", "add", "-q", ".claude/worktrees/w")
    storage.write_text(storage.read_text() + "More.\n")
    delegate(f"Fix {FILE}", "a")
    inside = project / ".claude/worktrees/w"
    assert tool(inside / FILE, who="tied-a", cwd=str(inside)) == ""
    tool(storage, who="tied-a", cwd=str(inside))
    assert report()["handoffs"][0]["read"] == ["storage"]


def test_geminis_read_only_subagent_is_told_nothing_and_its_lead_is_told_after_it(storage, hook):
    def read():
        return hook("gemini", "tool", session_id="s", tool_name="read_file", tool_input={"file_path": FILE})

    delegation = call("gemini", DOUBTFUL, "codebase_investigator")
    hook("gemini", "delegate", session_id="s", **delegation)
    assert not read()
    hook("gemini", "tool", session_id="s", **delegation)
    assert read()


def test_a_file_that_was_only_copied_is_not_called_changed(storage, project, tool):
    project.write("copy.txt", "")
    assert "before you change" in tool(f"cat {FILE} > copy.txt", "Bash")


def test_with_nowhere_to_write_it_still_answers(home, storage, tool):
    home.write(".cache", "a file")
    home.write(".local", "a file")
    assert str(storage) in tool()


@pytest.mark.imports
@pytest.mark.parametrize("path", ["README.md", "web/api.go", FILE])
def test_with_nothing_to_say_it_loads_neither_the_settings_nor_the_catalog(path, project, storage, rule, tool, forge):
    rule("web", 'paths = ["**/*.{ts,tsx}"]')
    tool()
    given = {"file_path": str(project / path)}
    payload = json.dumps({"session_id": "s", "agent_id": "one", "tool_name": "Read", "tool_input": given})
    done = forge("hook", "claude", "tool", stdin=payload, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.stdout == ""
    assert "forge_skills.routing.globs" in loaded
    assert not loaded & {"tomllib", "pathlib", "sqlite3", "forge_skills.settings", "forge_skills.skills.scan"}


def test_a_change_without_the_skill_brings_one_more_notice_which_is_no_new_handoff(storage, tool, report):
    told = [bool(tool(name=name)) for name in ("Read", "Read", "Edit", "Edit", "Read")]
    assert told == [True, False, True, False, False]
    assert counts(report, "storage")[0] == 1
    tool(who="reader")
    tool(storage, who="reader")
    assert tool(name="Edit", who="reader") == ""


def test_a_handoff_is_the_first_notice(storage, tool, delegate):
    delegate(f"Fix {FILE}", "a")
    assert [bool(tool(name="Edit", who="tied-a")) for _ in range(2)] == [True, False]


def test_the_second_notice_is_only_for_the_files_that_were_changed(project, storage, rule, tool):
    web = rule("web", 'paths = ["*.ts"]')
    project.write("app.ts", "")
    tool(f"cat {FILE} app.ts", "Bash")
    told = tool(f"cat {FILE} > app.ts", "Bash")
    assert (str(web) in told, str(storage) in told) == (True, False)


def test_an_always_skill_comes_at_the_start_and_once_more_at_a_change(rule, tool, hook, report):
    house = rule("house", "always = true")
    assert f"- {house}" in hook("claude", "start", session_id="s")["hookSpecificOutput"]["additionalContext"]
    assert [str(house) in tool(name=name, who="") for name in ("Read", "Edit", "Edit")] == [False, True, False]
    tool(house, who="")
    assert counts(report, "house") == (1, 0, 1, 0)


def test_a_glance_is_no_read_but_pages_add_up(project, storage, tool):
    storage.write_text(storage.read_text() + "A step.\n" * 50)
    for who, ranges in ("glance", ["1,4", "30,99"]), ("pages", ["1,30", "31,99"]):
        for lines in ranges:
            tool(f"sed -n {lines}p {storage}", "Bash", who=who)
    assert [bool(tool(who=who)) for who in ("glance", "pages")] == [True, False]


def test_a_namesake_does_not_stand_in_for_the_projects_skill(home, storage, tool):
    personal = home.add_skill("storage", "My own habits.")
    tool("storage", "Skill", who="by name")
    tool(personal, who="by path")
    tool("forge load storage", "Bash", who="by forge")
    assert [bool(tool(who=who)) for who in ("by name", "by path", "by forge")] == [True, True, False]


def test_unless_holds_for_the_subagent_of_that_task_alone(project, rule, tool, delegate):
    rule("storage", 'paths = ["core/**"]\nunless = ["changelog"]')
    delegate(f"Write the changelog entry for {FILE}", "a")
    assert [bool(tool(name="Edit", who=who)) for who in ("tied-a", "")] == [False, True]


def test_what_a_cursor_subagent_is_handed_is_not_the_leads(storage, hook):
    hook("cursor", "delegate", conversation_id="lead", **call("cursor", f"Fix {FILE}"))
    assert hook("cursor", "tool", conversation_id="lead", tool_name="Read", tool_input={"file_path": FILE})


def test_settings_that_break_during_a_session_are_told_to_the_lead_once(project, storage, tool):
    tool(who="")
    project.write(".forge/config.toml", "<<<<<<< HEAD\n")
    assert ["config.toml" in tool(who=who) for who in ("one", "", "")] == [False, True, False]


def test_a_read_counts_once_for_each_agent_however_it_is_made(project, storage, tool, report):
    copy = project.write(".agents/skills/storage/SKILL.md", storage.read_text())
    tool(storage)
    tool(storage)
    tool("storage", "Skill", who="two")
    tool(f"sed -n 1,99p {storage}", "Bash", who="three")
    tool("forge load storage", "Bash", who="four")
    tool(copy, who="")
    tool(f"ls {storage}", "Bash", who="five")
    tool("no-such-skill", "Skill")
    assert counts(report, "storage") == (0, 0, 5, 5)


def test_a_skill_in_a_file_of_another_name_is_read_too(project, tool, report):
    tool(project.write(".claude/skills/notes.md", "---\nname: notes\ndescription: Take notes.\n---\n"))
    assert counts(report, "notes") == (0, 0, 1, 1)


def test_reads_are_tied_to_their_handoffs(storage, rule, tool, delegate, report):
    other = rule("other", "")
    for call_id in "a", "b", "c":
        delegate(f"{DOUBTFUL}\nSkills: storage", call_id)
    delegate(f"{DOUBTFUL}\nSkills: storage", "d", session="without the tool hook")
    tool(storage, who="tied-a")
    tool(other, who="tied-a")
    tool("README.md", who="tied-b")

    assert [handoff["read"] for handoff in report()["handoffs"]] == [None, None, [], ["storage", "other"]]
    assert (counts(report, "storage"), counts(report, "other")) == ((4, 0, 1, 0), (0, 0, 1, 1))


def test_a_read_that_cannot_be_tied_is_not_called_unprompted_or_missing(storage, tool, delegate, report):
    delegate(f"{DOUBTFUL}\nSkills: storage", "a")
    tool(storage, who="with no record of its call")
    assert report()["handoffs"][0]["read"] is None
    assert counts(report, "storage") == (1, 0, 1, 0)


def test_a_skill_that_came_with_a_file_is_handed_and_its_read_is_prompted(home, storage, tool, report):
    tool()
    tool(storage)
    assert report()["handoffs"][0]["read"] == ["storage"]
    assert counts(report, "storage") == (1, 0, 1, 0)
    (log,) = (home / ".local/state/forge-skills/history").iterdir()
    assert "pager" not in log.read_text()


def test_a_read_after_delegate_on_the_command_line_is_prompted(storage, forge, hook, report):
    forge("delegate", "--agent=codex", f"Fix {FILE}")
    hook("codex", "tool", session_id="s", tool_name="Bash", tool_input={"command": f"cat {storage}"})
    assert counts(report, "storage") == (1, 0, 1, 0)


def test_a_packages_skill_has_its_row_at_the_top(project, tool, report):
    tool(project.add_skill("api", "The API.", root="packages/api/.claude/skills"))
    assert counts(report, "api") == (0, 0, 1, 1)


def test_copilots_two_delegation_hooks_log_one_handoff(forge, hook, report):
    forge("init", "--agent=copilot", "--user")
    forge("init", "--agent=copilot")
    hook("copilot", "delegate", sessionId="s", **call("copilot", DOUBTFUL))
    hook("copilot", "delegate", sessionId="s", agentId="a", prompt=DOUBTFUL)
    assert len(report()["handoffs"]) == 1


def test_no_read_is_logged_with_the_history_off(home, storage, tool):
    home.write(".config/forge-skills/config.toml", "[hooks]\nhistory = false\n")
    tool(storage)
    assert tool() == ""
    assert not (home / ".local/state/forge-skills/history").exists()


def test_since_leaves_older_lines_out(project, storage, tool, delegate, report):
    delegate(f"Fix {FILE}")
    tool(storage)
    log = next(Path(history.log_prefix(str(project.path))).parent.iterdir())
    year = time.strftime("%Y", time.gmtime())
    log.write_text(log.read_text().replace(f'"time":"{year}', '"time":"2020'))
    delegate(DOUBTFUL)

    recent = report("--since", 7)
    assert (len(recent["handoffs"]), recent["unused"], recent["skills"][0]["read"]) == (1, ["storage"], 0)
    assert len(report("--since", "1e30")["handoffs"]) == 2


def test_the_table_says_what_to_do_about_the_skills_that_stand_out(project, rule, tool, hook, forge):
    sought = rule("sought", "")
    rule("idle", "")
    rule("ignored", "always = true")
    project.add_skill("large", "Big.", body="word " * 5000)
    for number in range(3):
        hook("claude", "delegate", session_id="s", **call("claude", f"{DOUBTFUL}\nSkills: large", "Explore"))
        tool(sought, who=str(number))

    said = forge("history", "--skills").stdout

    assert ["sought", "0", "0", "3", "3"] in [line.split()[:5] for line in said.splitlines()]
    for title, name in (
        ("Often read without forge's word", "sought"),
        ("Suggested and never read", "ignored"),
        ("Large and often handed", "large"),
        ("Not used so far", "idle"),
    ):
        assert f"{title} (1):\n  {name}\n" in said


def test_the_table_never_says_unread_of_an_agent_whose_reads_it_cannot_see(rule, tool, hook, forge):
    rule("ignored", "always = true")
    rule("idle", "")
    tool("README.md")
    for _ in range(3):
        hook("gemini", "delegate", session_id="g", **call("gemini", DOUBTFUL, "cli_help"))

    said = forge("history", "--skills").stdout

    assert ["ignored", "0", "3", "?", "?"] in [line.split()[:5] for line in said.splitlines()]
    assert "never read" not in said
    assert "Never used" not in said
    assert "reads of gemini" in said
