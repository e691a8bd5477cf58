import json
import shutil

import pytest
from skill_sources import configure, installed, locked, skill_md
from terminals import DOWN, ENTER, ESCAPE, Terminal, needs_pty


@pytest.fixture
def kit(project, shelf):
    for name in "alpha", "beta", "gamma":
        shelf.write(f"skills/{name}/SKILL.md", skill_md(name, f"Does {name}."))
    configure(project, kit={"path": shelf.path})
    return shelf


def test_a_sources_only_skill_needs_no_name(project, run, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    shelf.write("secret/SKILL.md", skill_md("secret", header="metadata:\n  internal: true\n"))

    run("skill", "add", shelf.path)

    assert list(locked(project)) == ["tidy"]


def test_several_skills_are_listed_to_choose_from(project, run, kit):
    said = run("skill", "add", "kit", "--link", "claude", code=3)

    assert [line.split()[0] for line in said.stdout.splitlines()[1:]] == ["alpha", "beta", "gamma"]
    assert locked(project) == {}
    assert len(json.loads(run("skill", "add", "kit", "--json", code=3).stdout)["choices"]) == 3


def test_all_adds_the_rest_and_leaves_edits_alone(project, run, kit):
    run("skill", "add", "kit", "beta", "beta")
    project.write(".forge/skills/beta/SKILL.md", skill_md("beta", "Mine."))

    done = json.loads(run("skill", "add", "kit", "--all", "--json").stdout)["skills"]

    assert [row["state"] for row in done] == ["installed", "unchanged", "installed"]
    assert b"Mine" in installed(project, "beta")["SKILL.md"]
    assert (project / ".forge/skill-registry.md").read_text().count("| project |") == 3
    run("skill", "add", "kit", "beta", "--all", code=2)


def test_all_installs_a_skill_within_another_and_knows_what_each_needs(project, run, shelf):
    shelf.write("a/SKILL.md", skill_md("a", header="required-sub-skills: [z]\n"))
    shelf.write("a/part/SKILL.md", skill_md("part"))
    shelf.write("z/SKILL.md", skill_md("z"))

    assert "missing" not in run("skill", "add", shelf.path, "--all").stdout
    assert list(locked(project)) == ["a", "part", "z"]


@pytest.mark.parametrize("command", ["skill add kit alpha beta typo gamma", "skill add kit --all", "ids"])
def test_a_failure_part_way_leaves_each_skill_whole_or_absent(project, run, kit, command):
    kit.link("skills/beta/key", "../../../elsewhere")
    ids = ["skill-discover", *(f"--install=kit/{name}" for name in ("alpha", "beta", "gamma"))]

    assert "Cannot install" in run(*(ids if command == "ids" else command.split()), code=3).stderr

    assert list(locked(project)) == sorted(path.name for path in (project / ".forge/skills").iterdir())
    assert list(locked(project)) == ["alpha", "gamma"]
    assert "gamma" in (project / ".forge/skill-registry.md").read_text()


def test_a_namesake_from_another_source_or_ref_is_not_taken_as_installed(run, refused, kit, repository):
    repository.write("alpha/SKILL.md", skill_md("alpha"))
    repository.commit()
    repository.git("branch", "next")
    repository.write("alpha/new.md", "")
    repository.commit()
    run("skill", "add", repository.url)

    assert "already installed from" in refused("skill", "add", "kit", "alpha")
    assert "already installed from" in refused("skill", "add", f"{repository.url}#next")


def test_list_shows_each_skills_state_without_its_source(project, run, kit):
    assert json.loads(run("skill", "list", "--json").stdout) == {"skills": []}
    run("skill", "add", "kit", "--all", "--link", "codex")
    kit.path.rename(kit.path.with_name("gone"))
    project.write(".forge/skills/beta/mine.md", "mine")
    (project / ".forge/skills/gamma").rename(project / "gamma")

    rows = json.loads(run("skill", "list", "--json").stdout)["skills"]

    assert [row["local"] for row in rows] == ["unchanged", "edited", "missing"]
    assert run("skill", "list").stdout.splitlines()[1].split()[:3] == ["alpha", "kit", "skills/alpha"]
    assert rows[0]["links"] == ["codex"]


@needs_pty
@pytest.mark.parametrize(
    ("keys", "names"),
    [([DOWN, " ", DOWN, " ", ENTER], ["beta", "gamma"]), (["gam", ENTER], ["gamma"]), ([ESCAPE], [])],
)
def test_a_terminal_gets_a_picker(project, kit, keys, names):
    with Terminal("forge", "skill", "add", "kit") as terminal:
        terminal.wait_for("Enter installs")
        terminal.press(*keys)
        assert terminal.finish()[0] == (0 if names else 130)

    assert list(locked(project)) == names


def test_installed_names_complete(forge, run, kit):
    run("skill", "add", "kit", "alpha", "beta")
    line = {"_FORGE_COMPLETE": "bash_complete", "COMP_WORDS": "forge skill remove b", "COMP_CWORD": "3"}

    assert forge(env=line).stdout.split() == ["plain,beta"]


def test_an_unrestored_skill_with_a_slash_in_its_name_keeps_its_row(project, run, shelf):
    shelf.write("android/SKILL.md", skill_md("maps/android"))
    project.write(".gitignore", "/.forge/skills/\n")
    project.write(".forge/config.toml", '[registry]\nglobals = "local"\n')
    run("skill", "add", shelf.path)
    shutil.rmtree(project / ".forge/skills")

    said = run("skill-registry", "refresh")

    assert "maps/android" in (project / ".forge/skill-registry.md").read_text()
    assert "forge skill restore" in said.stdout + said.stderr


def test_add_names_the_linked_files_that_did_not_come_along(project, run, shelf):
    project.write("README.md", "Not the source's.")
    links = "[a](../shared/my%20list.md#top) [b](../other/SKILL.md) [c](docs/../SKILL.md) `../../tools/run.sh`\n"
    sample = "```js\nimport x from '../sample.js' // [d](../sample.md)\n```\n"
    shelf.write("tidy/SKILL.md", skill_md("tidy") + (links + sample).encode())
    shelf.write("tidy/docs/more.md", "[back](../SKILL.md) [top][1]\n\n[1]: ../../../../README.md\n")
    shelf.write("other/SKILL.md", skill_md("other"))

    said = run("skill", "add", shelf.path, "tidy", "other").stdout

    assert "were not installed: ../../../README.md, ../../tools/run.sh, ../shared/my list.md\n" in said


def test_add_and_doctor_agree_on_invisible_characters(project, run, forge, shelf):
    shelf.write("tidy/SKILL.md", skill_md("tidy") + b"Hidden \x1b here.\n")

    assert "U+001B on line 6" in run("skill", "add", shelf.path).stderr
    assert "U+001B" in forge("doctor").stdout


@pytest.mark.parametrize(
    ("ignored", "named"), [("lib/", "tidy/lib/a.py"), ("*.lock", "skills.lock"), (".forge/skills/", None)]
)
def test_add_names_what_git_would_leave_out_unless_that_is_the_whole_skill(project, run, shelf, ignored, named):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    shelf.write("tidy/lib/a.py", "")
    project.write(".gitignore", ignored)

    said = run("skill", "add", shelf.path).stderr

    assert named in said if named else "git ignores" not in said


def test_remove_names_the_rules_that_it_leaves(project, run, kit):
    run("skill", "add", "kit", "--all")
    settings = project.write(".forge/config.toml", "[route.Alpha]\nalways = true\n[route.beta]\nalways = true\n")

    said = run("skill", "remove", "alpha").stderr

    assert "[route.Alpha]" in said and "beta" not in said
    assert "[route.Alpha]" in settings.read_text()


def test_outdated_mentions_what_a_repository_has_gained(run, repository):
    for name in "tidy", "declined":
        repository.write(f"{name}/SKILL.md", skill_md(name))
    repository.commit()
    run("skill", "add", repository.url, "tidy")
    repository.write("fresh/SKILL.md", skill_md("fresh"))
    repository.commit()

    said = run("skill", "outdated").stdout

    assert "fresh" in said and "declined" not in said
    assert json.loads(run("skill", "outdated", "--json").stdout)["new_skills"] == {repository.url: ["fresh"]}


def test_a_skills_id_is_not_taken_for_a_repository(refused, kit, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")

    assert "`forge skill add kit beta`" in refused("skill", "add", "kit/beta")


def test_what_a_repository_of_dotfiles_ignores_is_not_copied(run, home, project):
    home.git("init", "-q")
    home.write(".gitignore", "token.txt\n")
    home.add_skill("tidy", "Tidy notes.", root="shelf")
    home.write("shelf/tidy/token.txt", "PRIVATE")

    run("skill", "add", str(home / "shelf"), "tidy")

    assert [path.name for path in (project / ".forge/skills/tidy").iterdir()] == ["SKILL.md"]
