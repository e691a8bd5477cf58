"""What works on a laptop and breaks in a clone."""

import shutil

import pytest

WHERE = pytest.mark.parametrize("where", [(), (".",), (".claude/skills",)])


@WHERE
@pytest.mark.parametrize(("link", "target"), [("loop", "loop"), ("b/SKILL.md", "SKILL.md")])
def test_a_link_to_itself_is_one_mistake_unless_git_ignores_it(project, mistakes, forge, where, link, target):
    project.add_skill("a", "Sound.")
    project.link(f".claude/skills/{link}", target)
    assert mistakes(*where) == [f".claude/skills/{link}: a link that leads nowhere"]
    assert "skipped: " in forge("doctor", *where, code=1).stdout
    project.write(".gitignore", f".claude/skills/{link}\n")
    assert not mistakes(*where)


@WHERE
def test_a_committed_link_to_an_ignored_skill_fails_in_a_clone(project, mistakes, forge, where):
    project.add_skill("a", "Sound.")
    project.link(".claude/skills/mine", "../../private/mine")
    project.add_skill("mine", "Mine.", root="private")
    project.write(".gitignore", "private/\n")
    assert "mine/SKILL.md: git ignores it" in forge("doctor").stdout
    shutil.rmtree(project / "private")
    assert mistakes(*where) == [".claude/skills/mine: a link that leads nowhere"]


def test_a_linked_root_may_hold_an_ignored_skill(project, mistakes):
    project.add_skill("a", "Sound.", root="kit")
    project.add_skill("mine", "", root="kit")
    project.link(".claude/skills", "../kit")
    project.write(".gitignore", "mine/\n")
    assert not mistakes()


def test_an_ignored_skill_may_link_to_its_own_files(project, mistakes, forge):
    project.add_skill("a", "Sound.", body="See [more](more.md).")
    project.write(".claude/skills/a/more.md", "# More")
    project.write(".gitignore", ".claude/\n")
    assert not mistakes(".claude/skills/a")
    assert "leads nowhere" not in forge("doctor").stdout
