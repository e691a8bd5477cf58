import json

from terminals import Terminal, needs_pty


def test_list_filters_and_counts(project, home, forge):
    project.add_skill("tdd", "Testing first.", header="skill-type: RIGID\n")
    project.add_skill("docs", "Write docs.")
    home.add_skill("fuzz", "Random TESTING.")
    assert forge("list").stdout.endswith("3 skills: 2 project, 1 global\nBy type: 2 FLEXIBLE, 1 RIGID\n")
    assert "2 of 3 skills" in forge("list", "testing").stdout
    assert forge("list", "docs").stdout.endswith("1 of 3 skills: 1 project\n")
    (skill,) = json.loads(forge("list", "testing", "--scope", "global", "--json").stdout)["skills"]
    assert (skill["folder"], skill["root"]) == (str(home / ".claude/skills/fuzz"), str(home / ".claude/skills"))


@needs_pty
def test_list_gives_one_line_a_skill_on_a_terminal_and_all_of_it_elsewhere(project, forge):
    project.add_skill("wordy", "Many words. " * 40 + "Finally.")

    def on_terminal(*arguments):
        with Terminal("forge", "list", *arguments) as terminal:
            return terminal.finish()[1]

    _, row, blank, *_ = on_terminal().split("\n")
    assert row.startswith("wordy") and row.endswith("…") and len(row) <= 160 and not blank
    assert "Finally." in on_terminal("--long")
    assert forge("list").stdout == forge("list", "--long").stdout
    assert forge("list").stdout.split("\n")[1].endswith("Finally.")
