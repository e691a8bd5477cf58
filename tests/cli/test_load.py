import json
import sys

import pytest
from terminals import CTRL_A, CTRL_C, CTRL_D, DOWN, ENTER, ESCAPE, TAB, UP, Terminal, needs_pty

ROOT = ".claude/skills"


@pytest.fixture
def members(project):
    return [project.write(f"{ROOT}/audit/{name}.md", f"BODY-{name}\n") for name in ("files", "swift", "xpc")]


def test_load_prints_the_text_and_runs_nothing(project, forge):
    path = project.add_skill("fix", "Fix.", body="Fix $ARGUMENTS. !`touch ran` $(touch ran) \x1b[31m")
    done = forge("load", "/Fix", "issue", "$(touch ran)")
    assert str(path.parent) in done.stdout
    assert "Fix issue $(touch ran). !`touch ran` $(touch ran) \x1b[31m" in done.stdout
    assert not (project / "ran").exists()
    assert done.stderr == ""


def test_path_and_json(members, forge):
    assert forge("load", "xpc", "--path").stdout == f"{members[2]}\n"
    assert forge("load", "audit", "--all", "--path").stdout.splitlines() == list(map(str, members))
    loaded = json.loads(forge("load", "xpc", "--json").stdout)
    assert (loaded["name"], loaded["path"], loaded["choices"]) == ("xpc", str(members[2]), [])
    assert loaded["text"].endswith("BODY-xpc\n")


def test_without_a_terminal_several_members_are_listed(members, forge):
    done = forge("load", "audit")
    assert done.stdout.split()[2:] == ["files", "swift", "xpc"]
    assert "--all" in done.stderr
    choices = json.loads(forge("load", "audit", "--json").stdout)["choices"]
    assert [choice["path"] for choice in choices] == list(map(str, members))


def test_a_typo_exits_3_and_no_name_exits_2(members, forge):
    done = forge("load", "adit", code=3)
    assert done.stdout == ""
    assert "Did you mean audit" in done.stderr
    assert "forge list" in forge("load", code=2).stderr


def test_delegate_and_sub_skills_resolve_names_as_load_does(project, members, forge):
    only = project.write(f"{ROOT}/style/house.md", "House style.")
    project.add_skill("release", "Cut a release.", header="required-sub-skills: [Style]\n")
    block = forge("delegate", "anything", "--skill", "/XPC", "--skill", "release").stdout
    assert f"- {members[2]}\n" in block
    assert f"- {only}\n" in block


def test_an_mcp_prompt_loads_with_its_arguments(home, forge):
    pytest.importorskip("mcp")
    server = home.write(
        "server.py",
        "from mcp.server import MCPServer\nserver = MCPServer('s')\n"
        "@server.prompt()\ndef greet(who: str) -> str:\n    return f'Greet {who}.'\nserver.run()\n",
    )
    grant = f"[mcp.s]\ncommand = {json.dumps(sys.executable)}\nargs = [{json.dumps(str(server))}]\n"
    home.write(".config/forge-skills/config.toml", grant)
    forge("mcp", "sync")
    assert forge("load", "mcp__s__greet", "who=the team").stdout == "Greet the team.\n"
    assert "no path" in forge("load", "mcp__s__greet", "--path", code=3).stderr


@needs_pty
@pytest.mark.parametrize(
    ("keys", "chosen"),
    [
        ([DOWN, DOWN, " ", UP, UP, " "], ["files", "xpc"]),
        ([DOWN], ["swift"]),
        (["swi"], ["swift"]),
        ([CTRL_A, " "], ["swift", "xpc"]),
    ],
)
def test_the_picker_loads_what_is_marked_in_order(members, keys, chosen):
    with Terminal("forge", "load", "audit") as terminal:
        terminal.wait_for("Space marks")
        terminal.press(*keys, ENTER)
        code, output = terminal.finish()
    assert (code, [word[5:] for word in output.split() if word.startswith("BODY-")]) == (0, chosen)


@needs_pty
@pytest.mark.parametrize("key", [ESCAPE, CTRL_C, CTRL_D])
def test_a_cancelled_picker_loads_nothing(members, key):
    with Terminal("forge", "load", "audit") as terminal:
        terminal.wait_for("Space marks")
        terminal.press(key)
        code, output = terminal.finish()
    assert code == 130
    assert "BODY" not in output


@needs_pty
def test_a_terminal_is_not_sent_a_skills_escapes(project):
    project.add_skill("loud", "Loud.", body="before\x1b]0;title\x07after")
    with Terminal("forge", "load", "loud") as terminal:
        code, output = terminal.finish()
    assert (code, "\x1b" in output, "after" in output) == (0, False, True)


@needs_pty
def test_slash_completes_with_description_and_hint_and_stdout_holds_only_the_skill(project, members):
    project.add_skill("fix", "Repair a defect.", header="argument-hint: '[issue]'\n", body="Fix $ARGUMENTS.")
    project.add_skill("background", "Model only.", header="user-invocable: false\n")
    with Terminal("sh", "-c", "forge load > out") as terminal:
        terminal.wait_for("load>")
        terminal.press("/")
        menu = terminal.wait_for("/xpc")
        terminal.press("fi", "x", TAB)
        terminal.press(' it\'s "a  b"', ENTER)
        assert terminal.finish()[0] == 0
    assert all(text in menu for text in ("/audit", "Folder of 3 skills", "/fix [issue]", "Repair a defect."))
    assert "background" not in menu
    text = (project / "out").read_text()
    assert text.startswith("Base directory")
    assert text.endswith("Fix it's a  b.\n")


@needs_pty
def test_the_prompt_asks_again_after_a_typo_and_leads_to_the_picker(members):
    with Terminal("forge", "load") as terminal:
        terminal.answer("load>", "/adit")
        terminal.wait_for("Did you mean audit")
        terminal.answer("load>", "/audit")
        terminal.answer("Space marks", "")
        code, output = terminal.finish()
    assert (code, "BODY-files" in output) == (0, True)


@needs_pty
@pytest.mark.parametrize(("keys", "body"), [(f"/{TAB}{TAB}", "BODY-files"), (f"/sw{TAB}", "BODY-swift")])
def test_keys_typed_faster_than_the_menu_opens_still_choose(members, keys, body):
    with Terminal("forge", "load") as terminal:
        terminal.answer("load>", keys)
        code, output = terminal.finish()
    assert (code, body in output) == (0, True)


@needs_pty
def test_ctrl_d_leaves_the_prompt(members):
    with Terminal("forge", "load") as terminal:
        terminal.wait_for("load>")
        terminal.press(CTRL_D)
        assert terminal.finish()[0] == 130
