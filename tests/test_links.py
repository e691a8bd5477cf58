import os
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import list_skills
from forge_skills.files import NOWHERE, is_inside, is_own, real_path
from forge_skills.tracked import links_to

PATHS = st.lists(st.sampled_from(["a", "b", "c", "..", "."]), min_size=1, max_size=4).map("/".join)


@given(st.dictionaries(st.sampled_from(["b", "c", "a/b", "a/c", "a/a/b"]), PATHS), PATHS)
def test_a_path_rests_on_exactly_the_links_that_are_named(links, path):
    with tempfile.TemporaryDirectory() as top:
        os.makedirs(f"{top}/a/a")
        for link, target in links.items():
            os.symlink(target, f"{top}/{link}")
        named = links_to(f"{top}/{path}")
        assert all(map(os.path.islink, named))
        if os.path.exists(f"{top}/{path}"):
            for link in (os.path.realpath(top) + f"/{link}" for link in links):
                os.rename(link, f"{link}-away")
                assert os.path.exists(f"{top}/{path}") == (link not in named)
                os.rename(f"{link}-away", link)


def chain(project, length, padding=""):
    """Links that end at a folder with a skill in it. Returns the first."""
    project.add_skill("far", "d", root=f"chain/{length}")
    for number in range(length):
        project.link(f"chain/{number}", f"{padding}{number + 1}")
    return project / "chain/0"


def test_a_chain_of_any_usual_length_is_followed(project):
    assert real_path(chain(project, 30)) == str(project / "chain/30")


def test_a_path_that_leads_nowhere_lies_in_no_folder(project):
    loop = str(project.link("loop", "loop"))
    assert real_path(loop) == NOWHERE
    assert not is_inside(loop, loop) and not is_own(loop, str(project.path))


def test_a_chain_that_is_shortened_is_followed_again(project, trusting):
    project.link("skills", chain(project, 60))
    assert "too many" in list_skills().problems[0].message
    (project / "chain/1").unlink()
    project.link("chain/1", "60")
    assert [skill.name for skill in list_skills().skills] == ["far"]


@pytest.mark.parametrize(("length", "padding"), [(1100, "")], ids=["long"])
@pytest.mark.parametrize("place", [".codex", ".claude/settings.json", ".claude/commands"])
def test_init_names_a_file_behind_an_endless_chain_and_wires_the_rest(project, forge, length, padding, place):
    project.link(place, chain(project, length, padding))
    said = forge("init", "--agent=claude", "--agent=codex", "--agent=gemini", code=3)
    assert "nowhere" not in said.stdout + said.stderr
    assert "forge-skills hook gemini start" in (project / ".gemini/settings.json").read_text()
    assert place in said.stderr
    forge("doctor", code=None)
    forge("init", "--remove", code=None)
    assert not (project / ".gemini").exists()


def test_a_task_may_name_a_file_behind_an_endless_chain(project, home, forge):
    skill = project.add_skill("db", "d")
    project.write(".forge/config.toml", '[route.db]\npaths = ["db/**"]\n')
    link = home.link("shortcut", chain(project, 1100))
    assert str(skill) in forge("delegate", f"change db/a.sql and {link}/b.sql").stdout


def test_a_git_file_may_name_an_endless_chain(project, forge):
    project.write("inner/.git", f"gitdir: {chain(project, 1100)}\n")
    project.add_skill("good", "d", root="inner/skills")
    assert "good" in forge("list", cwd=project / "inner").stdout
