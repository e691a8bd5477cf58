import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills import list_skills
from forge_skills.skills.folders import completions
from forge_skills.skills.model import Catalog, Skill
from forge_skills.skills.names import Names, UnknownSkill

ROOT = ".claude/skills"


def find(name):
    return Names(list_skills()).find(name)


def plugins(*names):
    return Catalog(tuple(Skill(n, "global", "", f"/p/{n}/SKILL.md", plugin=n.partition(":")[0]) for n in names))


@pytest.mark.parametrize("name", ["go-testing", "Go-Testing", "/go-testing", " /GO-TESTING "])
def test_case_and_a_leading_slash_are_forgiven(project, name):
    path = project.add_skill("go-testing", "Test Go.")
    assert find(name).path == str(path)


def test_exact_case_tells_namesakes_apart():
    catalog = Catalog((Skill("Lint", "project", "", "/a"), Skill("lint", "project", "", "/b")))
    assert Names(catalog).find("/Lint").path == "/a"
    with pytest.raises(UnknownSkill, match="could be Lint or lint"):
        Names(catalog).find("LINT")


def test_plugin_prefix_may_be_left_out_only_when_unambiguous():
    catalog = plugins("one:review", "two:review", "two:deploy")
    assert Names(catalog).find("Deploy").name == "two:deploy"
    with pytest.raises(UnknownSkill, match="one:review or two:review"):
        Names(catalog).find("review")


def test_accents_match_however_they_are_composed(project):
    path = project.write(f"{ROOT}/docs/cafe\u0301.md", "Brew.")
    project.write(f"{ROOT}/docs/tea.md", "Steep.")
    assert find("CAF\u00c9").path == str(path)


def test_entry_points_are_tried_in_order(project):
    for file in "index.md", "audit.md", "SKILL.md":
        path = project.write(f"{ROOT}/audit/{file}", f"---\nname: from-{file[:-3]}\ndescription: Audit.\n---\n")
        assert find("audit").path == str(path)


def test_a_folder_with_one_member_stands_for_it(project):
    path = project.write(f"{ROOT}/audit/only.md", "No header.")
    project.write(f"{ROOT}/audit/README.md", "About.")
    assert find("audit").path == find("only").path == str(path)


def test_a_folder_with_several_members_names_them(project):
    project.write(f"{ROOT}/audit/xpc.md", "XPC.")
    project.add_skill("swift", "Swift.", root=f"{ROOT}/audit")
    with pytest.raises(UnknownSkill, match=r"no entry point\. Name a member: swift or xpc"):
        find("audit")


@pytest.mark.parametrize("entry", ["SKILL.md", "index.md", "other.md"])
def test_members_resolve_with_or_without_a_header(project, entry):
    project.write(f"{ROOT}/audit/{entry}", "Start here.")
    plain = project.write(f"{ROOT}/audit/plain.md", "No header.")
    headed = project.write(f"{ROOT}/audit/file.md", "---\nname: declared\ndescription: Has one.\n---\n")
    assert find("plain").path == find("audit:plain").path == str(plain)
    assert find("declared").path == find("file").path == str(headed)


def test_namesake_members_are_told_apart_by_folder(project):
    project.write(f"{ROOT}/a/intro.md", "A.")
    second = project.write(f"{ROOT}/b/intro.md", "B.")
    with pytest.raises(UnknownSkill, match="a:intro or b:intro"):
        find("intro")
    assert find("b:intro").path == str(second)


def test_a_skill_beats_a_member_and_the_project_beats_home(project, home):
    skill = home.add_skill("review", "Review.")
    member = project.write(f"{ROOT}/audit/review.md", "Member.")
    home.write(f"{ROOT}/audit/theirs.md", "Theirs.")
    assert find("review").path == str(skill)
    assert find("audit").path == str(member)
    assert find("audit").name == "audit:review"


def test_a_folder_reaches_its_own_skill_even_when_shadowed(project):
    project.add_skill("review", "Wins.", root=".forge/skills")
    hidden = project.write(f"{ROOT}/old-review/SKILL.md", "---\nname: review\ndescription: Loses.\n---\n")
    assert find("old-review").path == str(hidden)


def test_a_typo_gets_the_nearest_skills_folders_and_members(project):
    project.add_skill("go-testing", "Test Go.")
    project.write(f"{ROOT}/vuln-review/toctou.md", "Races.")
    for typo, meant in ("go-tseting", "go-testing"), ("vuln-reveiw", "vuln-review"), ("toctuo", "toctou"):
        with pytest.raises(UnknownSkill, match=f"Did you mean {meant}"):
            find(typo)


def test_a_skipped_skill_is_explained_and_shadows_nothing(project, home):
    project.write(f"{ROOT}/broken/SKILL.md", "")
    project.write(f"{ROOT}/broken/notes.md", "Not the skill.")
    with pytest.raises(UnknownSkill, match="was skipped: the file is empty"):
        find("broken")
    theirs = home.write(f"{ROOT}/broken/index.md", "Works.")
    assert find("broken").path == str(theirs)


def test_a_name_is_never_a_path(project):
    path = project.add_skill("real", "Real.")
    secret = project.write("secret/SKILL.md", "Secret.")
    project.write(f"{ROOT}/loose.md", "---\nname: loose-one\ndescription: Loose.\n---\n")
    paths = ["", "/", ".", "..", "../../secret", "real/..", "real/SKILL.md", "..\\real", "skills", "real\0"]
    for name in *paths, str(path), str(path.parent), str(secret), str(secret.parent):
        with pytest.raises(UnknownSkill):
            find(name)


def test_what_the_catalog_leaves_out_cannot_be_reached_as_a_member(project, home):
    project.write(".forge/config.toml", '[registry]\nexclude = ["old-*"]\n')
    project.add_skill("sdd-apply", "Plumbing.")
    project.write(f"{ROOT}/sdd-apply/step.md", "Plumbing.")
    project.write(f"{ROOT}/_shared/common.md", "Plumbing.")
    project.write(f"{ROOT}/old-stuff/thing.md", "Excluded.")
    project.add_skill("kept", "Kept.")
    project.write(f"{ROOT}/kept/old-way.md", "Excluded.")
    project.write(f"{ROOT}/kept/references/deep.md", "Resource.")
    project.link(f"{ROOT}/kept/key.md", home.write("private-key", "not Markdown"))
    for name in "sdd-apply", "step", "_shared", "common", "old-stuff", "thing", "old-way", "deep", "key":
        with pytest.raises(UnknownSkill):
            find(name)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no FIFOs")
def test_a_fifo_among_the_members_is_passed_over(project):
    path = project.write(f"{ROOT}/audit/real.md", "Real.")
    os.mkfifo(project / f"{ROOT}/audit/pipe.md")
    assert find("audit").path == str(path)


def test_members_follow_the_disk(project):
    first = project.write(f"{ROOT}/audit/first.md", "One.")
    assert find("audit").path == str(first)
    second = first.rename(first.with_name("second.md"))
    assert find("audit").path == str(second)


def test_every_offer_for_a_single_skill_resolves(project, home):
    for folder in project, home:
        for file in "a/intro", "a/a", "b/intro", "b/more", "c/deep/intro", "d/SKILL", "d/reference", "e/a":
            folder.write(f"{ROOT}/{file}.md", f"{folder.path} {file}")
    catalog = list_skills()
    names = [offer.name for offer in completions(catalog, for_user=False)]
    assert {"a", "b:intro", "more", "d"} <= set(names)
    assert all(Names(catalog).find(name).path.startswith(str(project.path)) for name in names)


def test_any_text_resolves_inside_the_catalog_or_is_unknown(project):
    paths = {str(project.add_skill("a", "A.")), str(project.write(f"{ROOT}/b/c.md", "C."))}
    catalog = list_skills()

    @given(st.text(alphabet="abcABC/.:\\ \0é", max_size=6))
    def check(name):
        try:
            assert Names(catalog).find(name).path in paths
        except UnknownSkill as error:
            assert repr(name) in str(error)

    check()


def test_a_skills_own_name_needs_no_further_module():
    code = (
        "import sys; from forge_skills.skills.model import *; before = set(sys.modules)\n"
        "from forge_skills.skills.names import Names\n"
        "Names(Catalog((Skill('a', 'project', '', '/a'),))).find('/A'); print(*sorted(set(sys.modules) - before))"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert set(loaded) <= {
        "forge_skills.skills.names",
        "forge_skills.errors",
        "forge_skills.text",
    }
