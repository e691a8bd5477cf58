"""Checking the skills under a PATH."""

import pytest


@pytest.mark.parametrize(
    "root",
    [
        "kit",
        "kit/skills",
        "kit/skills/.curated",
        "kit/.claude/skills",
        "kit/.github/skills",
        "kit/plugins/one/skills",
        "kit/plugins/one/.agents/skills/group",
        "kit/a/b/c/d/e/f/g/h/i",
    ],
)
def test_a_skill_is_found_wherever_a_repository_keeps_it(project, mistakes, root):
    project.add_skill("good", "Sound.", root="kit/skills")
    project.add_skill("bad", "", root=root)
    (mistake,) = mistakes("kit")
    assert mistake.startswith(f"{root}/bad/SKILL.md: it has no description")


def test_a_plugin_repositorys_other_files_are_left_alone(project, mistakes):
    for plugin in "one", "two":
        project.add_skill("review", f"Review for {plugin}.", root=f"plugins/{plugin}/skills")
        project.write(f"plugins/{plugin}/agents/helper.md", "---\nname: Helper\ndescription: Helps: much\n---\n")
        project.write(f"plugins/{plugin}/commands/go.md", "Go.")
    project.link(".claude/skills/review", project / "plugins/one/skills/review")
    project.write("guide/index.md", "# Guide")
    for folder in "tests/fixtures", "node_modules/x", "plugins/one/skills/review/examples", "build":
        project.write(f"{folder}/broken/SKILL.md", "")
    project.write(".gitignore", "build/\n")
    assert not mistakes(".")
    assert mistakes("tests/fixtures") and mistakes("build")


def test_a_repository_that_is_one_skill_may_be_cloned_under_any_name(project, mistakes):
    project.write("SKILL.md", "---\nname: pdf\ndescription: Merge PDF files.\n---\n")
    assert not mistakes(".")


def test_a_collections_names_and_requirements_must_fit_together(project, mistakes):
    project.add_skill("a", "One.", root="kit/skills/x", header="required-sub-skills: [b, absent]\n")
    project.add_skill("a", "Two.", root="kit/skills/y")
    project.add_skill("b", "Three.", root="kit/skills/y")
    clash, missing = mistakes("kit")
    assert "hidden by" in clash and "absent" in missing
    assert not mistakes("kit/skills/x/a")


def test_a_path_with_no_skill_does_not_pass(project, forge):
    project.write("kit/README.md", "# Kit")
    for options in (), ("--strict",):
        assert "kit: there is no skill here" in forge("doctor", *options, "kit", code=1).stdout
    assert "does not exist" in forge("doctor", "--strict", "absent", code=2).stderr
    assert "forge doctor --strict ." in forge("doctor", "--strict").stderr


def test_only_strict_fails_on_a_mistake(project, forge):
    project.add_skill("a", "", root="kit")
    assert "kit/a/SKILL.md: it has no description" in forge("doctor", "kit").stdout
    assert forge("doctor", "--strict", "kit", code=1).stdout.endswith("1 skill, 1 mistake.\n")
