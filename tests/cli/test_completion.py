import shutil

import pytest
from terminals import ENTER, TAB, Terminal, needs_pty

SHELLS = {
    "bash": (["--norc", "-i"], 'eval "$(_FORGE_COMPLETE=bash_source forge)"'),
    "zsh": (["-f", "-i"], 'autoload -Uz compinit; compinit -u -D; eval "$(_FORGE_COMPLETE=zsh_source forge)"'),
    "fish": (["--no-config", "-i"], "_FORGE_COMPLETE=fish_source forge | source"),
}


@pytest.fixture
def skills(project):
    project.add_skill("go-testing", "Test Go, with tables.")
    project.add_skill("background", "Model only.", header="user-invocable: false\n")
    project.write(".claude/skills/kit/SKILL.md", "---\nname: tools:deploy\ndescription: Deploy.\n---\n")
    project.write(".claude/skills/odd/SKILL.md", "---\nname: odd $(touch ran)\ndescription: Odd.\n---\n")
    project.write(".claude/skills/go-testing/reference.md", "Reference.")
    for name in "swift", "xpc":
        project.write(f".claude/skills/vuln-review/{name}.md", "Review.")


def completed(forge, line):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(len(line.split(" ")) - 1), "_FORGE_COMPLETE": "bash_complete"}
    done = forge(env=words)
    assert done.stderr == ""
    return [row.removeprefix("plain,") for row in done.stdout.splitlines() if row]


def test_load_offers_user_invocable_skills_folders_and_members(skills, forge):
    names = ["go-testing", "'odd $(touch ran)'", "swift", "tools:deploy", "vuln-review", "xpc"]
    assert completed(forge, "forge load ") == names
    assert completed(forge, "forge load /GO") == ["/go-testing"]
    assert completed(forge, "forge load dep") == ["tools:deploy"]
    assert completed(forge, "forge load go-testing ") == []


def test_completion_follows_dash_c(skills, project, home, forge):
    home.add_skill("elsewhere", "Other.", root="other/.forge/skills")
    assert completed(forge, f"forge -C {home / 'other'} load ") == ["elsewhere"]


def test_broken_settings_complete_nothing_and_say_nothing(skills, project, forge):
    project.write(".forge/config.toml", "[broken")
    assert completed(forge, "forge load ") == []


@needs_pty
@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_names_in_a_real_shell(skills, project, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    options, setup = SHELLS[shell]
    cases = {
        "go-t": "go-testing/SKILL.md",
        "vuln": "vuln-review/xpc.md",
        "too": "kit/SKILL.md",
        "od": "odd/SKILL.md",
    }
    with Terminal(shell, *options, env={"TERM": "dumb"} if shell == "fish" else {}) as terminal:
        terminal.press(setup, "; echo READY''NOW", ENTER)
        terminal.wait_for("READYNOW")
        for typed, path in cases.items():
            terminal.press(f"forge load --all --path {typed}", TAB, "; echo DONE''NOW", ENTER)
            assert path in terminal.wait_for("DONENOW")
    assert not (project / "ran").exists()
