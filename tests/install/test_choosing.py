"""Never the wrong skill."""

import json
import shutil

import pytest
from skill_sources import INDEX, configure, installed, locked, skill_md


@pytest.fixture(params=["path", "git"])
def publish(request, project, repository):
    """Replace the source's skills, given as a description by folder."""
    configure(project, team={"type": request.param, "url": str(repository.path)})

    def release(**skills):
        shutil.rmtree(repository / "plugins", ignore_errors=True)
        for folder, description in skills.items():
            repository.write(f"plugins/{folder}/skills/tidy/SKILL.md", skill_md("tidy", description))
        repository.commit()

    return release


def text(project):
    return installed(project)["SKILL.md"].decode()


def choices(said):
    return [line.split()[0] for line in said.splitlines() if line.startswith("  ")]


def test_a_name_that_two_skills_share_installs_neither_until_one_is_chosen(project, run, refused, publish):
    publish(edge="First.", voice="Second.")
    ids = [row["id"] for row in json.loads(run("skill-discover", "--json").stdout)["candidates"]]

    assert ids == ["team/edge:tidy", "team/voice:tidy"]
    assert choices(refused("skill-discover", "--install", "team/tidy"))
    assert choices(refused("skill", "add", "team", "--all"))
    words = [*choices(refused("skill", "add", "team", "tidy")), "plugins/edge/skills/tidy"]
    for word, description in zip(words, ["First", "Second", "First"], strict=True):
        run("skill", "add", "team", word)
        run("skill", "add", "team", "--all")
        assert description in text(project)
        run("skill", "remove", "tidy")


def test_skills_that_differ_only_in_their_other_files_are_both_offered(run, repository, publish):
    for folder, script in ("a", "one"), ("b", "two"), (".claude/skills", "one"):
        repository.write(f"{folder}/tidy/SKILL.md", skill_md("tidy"))
        repository.write(f"{folder}/tidy/run.sh", script)
    publish()

    assert [row["name"] for row in json.loads(run("skill-discover", "--json").stdout)["candidates"]] == [
        "a:tidy",
        "b:tidy",
    ]


@pytest.mark.parametrize("stranger", ["Stranger.", "Ours 2."])
def test_update_follows_the_locked_folder(project, run, publish, stranger):
    publish(warehouse="Ours 1.")
    run("skill", "add", "team")
    publish(api=stranger, warehouse="Ours 2.")

    run("skill", "update")

    assert "Ours 2" in text(project)
    assert locked(project)["tidy"]["path"] == "plugins/warehouse/skills/tidy"


def test_update_asks_when_the_folder_is_gone_and_several_could_be_meant(project, run, refused, publish):
    publish(old="Ours 1.")
    run("skill", "add", "team", "--link", "claude")
    publish(api="Stranger.", new="Ours 2.")

    assert "no longer has it" in run("skill", "outdated", code=3).stderr
    assert choices(refused("skill", "update", "--force"))
    run("skill", "update", "tidy", "--from", choices(refused("skill", "update"))[1])

    assert "Ours 2" in text(project)
    assert locked(project)["tidy"]["links"] == ["claude"]


def test_a_namesake_that_was_there_all_along_is_no_move(run, refused, publish):
    publish(api="Stranger.", warehouse="Ours.")
    run("skill", "add", "team", "warehouse:tidy")
    publish(api="Stranger.")

    assert "no longer has it" in refused("skill", "update")


@pytest.mark.parametrize("now", [skill_md("renamed"), b""], ids=["renamed", "broken"])
def test_a_locked_folder_that_went_wrong_is_not_swapped_for_a_namesake(run, refused, repository, publish, now):
    publish(warehouse="Ours.")
    run("skill", "add", "team")
    publish(api="Stranger.")
    repository.write("plugins/warehouse/skills/tidy/SKILL.md", now)
    repository.commit()

    assert "no longer has it at plugins/warehouse" in refused("skill", "update")


def test_an_index_may_have_two_skills_of_one_name(project, run, refused, server):
    server.publish("tidy", skill_md("tidy", "First."))
    first = server.entries["tidy"]
    server.publish("tidy", skill_md("tidy", "Second."))
    index = json.loads(server.routes[INDEX])
    server.routes[INDEX] = json.dumps(index | {"skills": [first, *index["skills"]]}).encode()

    run("skill", "add", server.url, choices(refused("skill", "add", server.url, "tidy"))[1])
    run("skill", "update")

    assert "Second" in text(project)


def test_a_moved_skill_is_followed_once_the_user_says_so_and_keeps_its_edits(project, run, refused, publish):
    publish(old="Ours.")
    run("skill", "add", "team")
    project.write(".forge/skills/tidy/mine.md", "my work")
    publish(new="Ours 2.")

    assert choices(refused("skill", "update")) == ["tidy"]
    run("skill", "update", "tidy", "--from", "tidy")

    assert locked(project)["tidy"]["path"] == "plugins/new/skills/tidy"
    assert "Ours 2" in text(project) and installed(project)["mine.md"] == b"my work"


@pytest.mark.parametrize("need", ["tidy", "/Tidy"])
def test_remove_names_the_skills_that_need_it(project, run, shelf, need):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    run("skill", "add", shelf.path, "tidy")
    project.add_skill("chief", "Lead.", header=f"required-sub-skills: ['{need}']\n")

    assert "needed by chief" in run("skill", "remove", "/TIDY").stderr
