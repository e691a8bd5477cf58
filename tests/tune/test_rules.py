import json

import pytest


@pytest.fixture(autouse=True)
def rules(project, rule):
    rule("storage", 'paths = ["core/**", "!core/gen/**", "db/**"]')
    project.add_skill("storage", "Pages.", body="Mind the order.\n" * 250)
    rule("house", "always = true")
    rule("hidden", 'paths = ["**"]\nmanual = true')
    project.add_skill("screens", "Components.", header="paths: '*.TS'\n")
    project.add_skill("api", "The API.", root="server/.claude/skills", header="paths: '*.ts'\n")
    project.add_skill("release", "Ship it.")
    for name in "core/a.rs", "core/b.rs", "core/gen/c.rs", "web/app.ts", "server/main.ts":
        project.write(name, "")
    project.git("add", "-A")


def rows(forge, *files, **options):
    return {row["name"]: row for row in json.loads(forge("rules", "--json", *files, **options).stdout)["rules"]}


def test_each_skill_that_a_file_can_bring_has_a_row(project, forge):
    found = rows(forge)
    every_file = len(project.git("ls-files").splitlines())
    assert {name: row["files"] for name, row in found.items()} == {
        "storage": 2,
        "screens": 2,
        "api": 1,
        "house": every_file,
    }
    assert 1000 < found["storage"]["tokens"] < 1100
    assert (found["house"]["always"], found["screens"]["paths"]) == (True, ["*.TS"])


def test_the_text_adds_dead_globs_costs_and_skills_with_no_rule(forge):
    said = forge("rules").stdout
    assert "No file matches db/**, in the rule for storage." in said
    assert "the most tokens in core/ (1,0" in said
    assert "With no rule: 1 skill of the project." in said


def test_a_file_gets_just_its_skills_with_their_globs(project, forge):
    found = rows(forge, "new.rs", "gen/c.rs", cwd=project / "core")
    assert found["storage"]["matches"] == {"core/new.rs": "core/**"}
    assert found.keys() == {"storage", "house"}
    assert rows(forge, "web").keys() == {"screens", "house"}
    assert rows(forge, ".").keys() == rows(forge).keys()
    assert "core/**" in forge("rules", project / "core/a.rs").stdout
    assert "No skill governs" in forge("rules", "../elsewhere.ts").stderr


def test_a_skill_governs_nothing_in_a_package_that_has_its_own_of_that_name(project, forge):
    project.add_skill("screens", "Pages on the server.", root="server/.claude/skills")
    assert rows(forge, "server/main.ts").keys() == {"api", "house"}
    assert rows(forge)["screens"]["files"] == 1


def test_only_what_tune_would_take_is_counted_as_lacking_a_rule(home, project, forge):
    home.add_skill("diary", "Keep a diary.")
    project.add_skill("habits", "My habits.")
    project.write(".gitignore", "habits\n")
    assert "With no rule: 1 skill of" in forge("rules").stdout
    project.add_skill("queues", "Queues.", root="server/.claude/skills")
    assert "With no rule: 2 skills" in forge("rules").stdout
