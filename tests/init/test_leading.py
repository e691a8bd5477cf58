"""On a terminal, `forge init` leads from the hooks to written rules and the audit's headline."""

import json
import sys

import pytest
from support import forge_command
from terminals import CTRL_C, Terminal, needs_pty

RULE = '[route.storage]\npaths = ["core/**"]\n'


@pytest.fixture
def asked(project, home):
    """A project with a skill, a saved session that ignored it, and a stub judge. Gives the file for its question."""
    project.add_skill("storage", "How pages are stored.")
    file = project.write("core/pager.rs", "")
    edit = {"type": "tool_use", "id": "1", "name": "Edit", "input": {"file_path": str(file)}}
    record = {"type": "assistant", "cwd": str(project.path), "timestamp": "2100-01-01T00:00:00Z"}
    slug = "".join(letter if letter.isalnum() else "-" for letter in str(project.path))
    home.write(f".claude/projects/{slug}/s.jsonl", json.dumps(record | {"message": {"content": [edit]}}) + "\n")
    question = home / "question"
    stub = f"import sys; open({str(question)!r}, 'w').write(sys.stdin.read()); print({RULE!r})"
    home.write(".config/forge-skills/config.toml", f"[judge]\ncommand = {json.dumps([sys.executable, '-c', stub])}\n")
    return question


def init_on_a_terminal():
    return Terminal(*map(str, forge_command("init")))


@needs_pty
def test_two_yeses_lead_to_rules_the_headline_and_what_is_left(project, asked):
    project.write(".gitignore", "settings.json\n")
    with init_on_a_terminal() as terminal:
        assert "It sends" in " ".join(terminal.wait_for("Ask it now?").split())
        assert not asked.exists()
        terminal.press("y\r")
        terminal.answer("Add 1 rule", "y")
        code, rest = terminal.finish()

    assert code == 0
    assert RULE in (project / ".forge/config.toml").read_text()
    headline, _, to_do = rest.partition("Still to do:")
    assert "In 1 session" in headline
    assert ".forge/config.toml" in to_do and "git ignores .claude/settings.json" in to_do
    assert "forge tune" not in to_do


@needs_pty
@pytest.mark.parametrize(("keys", "code"), [("n\r", 0), (CTRL_C, 130)])
def test_without_a_yes_no_model_is_asked_and_the_hooks_stay(project, asked, keys, code):
    with init_on_a_terminal() as terminal:
        terminal.wait_for("Ask it now?")
        terminal.press(keys)
        assert terminal.finish()[0] == code
    assert not asked.exists()
    assert (project / ".claude/settings.json").exists()


def test_off_a_terminal_it_asks_nothing(forge, asked):
    assert "`forge tune`" in forge("init", stdin="y\ny\n").stdout
    assert not asked.exists()
