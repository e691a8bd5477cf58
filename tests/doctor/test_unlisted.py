"""No skill goes unmentioned, and the line that doctor gives lists it."""

import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Folder

from forge_skills import list_skills
from forge_skills.doctor.diagnosis import diagnose
from forge_skills.settings import open_workspace

PLACE = st.lists(st.sampled_from(["kit", "a b", "[id]", ".ai"]), max_size=3)
SITE = ".venv/lib/python3.11/site-packages"


def findings(start="."):
    return diagnose(open_workspace(start)).findings


def follow(project, finding):
    project.write(".forge/config.toml", "[registry]\n" + finding.fix.split("\n")[1])


def names(start="."):
    return {skill.name for skill in list_skills(start).skills}


def wheel(project, name, package):
    project.write(".venv/pyvenv.cfg", "")
    project.write(f"{SITE}/{name}-1.0.dist-info/RECORD", f"{package}/.agents/skills/{package}/SKILL.md,,\n")
    project.add_skill(package, f"Use {package}.", root=f"{SITE}/{package}/.agents/skills")


@settings(max_examples=25)
@given(st.lists(PLACE, min_size=1, max_size=6), st.data())
def test_the_line_lists_committed_skills_in_any_folder_and_nothing_else(tmp_path_factory, places, data):
    project = Folder(tmp_path_factory.mktemp("repository").resolve())
    project.git("init", "-q")
    for number, parts in enumerate(places):
        below = data.draw(st.sampled_from([".", "x/skills", "x/skills/group", "x/skills/.curated"]))
        project.add_skill(f"s{number}", f"Job {number}.", root="/".join([*parts, below]))
    project.write("kit/post.md", "---\nname: post\ndescription: No skill.\n---\n")

    found = findings(project.path)
    assert not any(finding.mistake for finding in found)
    follow(project, found[0])

    assert names(project.path) == {f"s{number}" for number in range(len(places))}
    assert not [finding for finding in findings(project.path) if "extra-roots" in finding.fix]


@pytest.mark.parametrize(
    ("roots", "line"),
    [
        ([f"plugins/p{number}/skills" for number in range(4)], '["plugins/*/skills"]'),
        (["."] * 4, '["*/SKILL.md"]'),
        ([".ai/skills"] * 4, '[".ai/skills"]'),
        (["skills/.curated"] * 4, '["skills/.curated/*/SKILL.md"]'),
    ],
)
def test_many_skills_get_a_short_line(project, roots, line):
    for number, root in enumerate(roots):
        project.add_skill(f"s{number}", f"Job {number}.", root=root)
    assert findings()[0].fix.endswith(f"extra-roots = {line}")
    follow(project, findings()[0])
    assert len(names()) == 4 and not findings()


def test_a_repository_that_is_one_skill_is_named(project):
    project.write("SKILL.md", "---\nname: pdf\ndescription: Merge PDF files.\n---\n")
    project.add_skill("release", "Cut a release.")
    follow(project, *findings())
    assert names() == {"pdf", "release"} and not findings()


def test_loose_files_count_if_they_declare_themselves_in_a_skills_folder(project):
    project.write(".ai/skills/review.md", "---\nname: review\ndescription: Review.\n---\n")
    project.write("docs/skills/guide.md", "---\ntitle: Guide\ndescription: A page.\n---\n")
    follow(project, *findings())
    assert names() == {"review"}


def test_what_is_listed_ignored_excluded_or_private_is_not_offered(project, home):
    project.add_skill("linked", "Linked.", root="kit")
    project.link(".claude/skills/linked", "../../kit/linked")
    for root in "kit", ".claude/skills":
        project.add_skill("copied", "Copied.", root=root)
    project.add_skill("ignored", "d", root="build")
    project.add_skill("unwanted", "d", root="kit")
    project.link("kit/out/SKILL.md", home.add_skill("private", "d", root="notes"))
    project.write(".gitignore", "build/\n")
    project.write(".forge/config.toml", '[registry]\nexclude = ["unw*"]\n')
    assert not findings()


def test_only_forges_own_commands_are_excluded_without_a_word(project):
    project.add_skill("forge-tune", "d")
    draft = project.add_skill("forge-draft", "d")
    project.write(".forge/config.toml", '[registry]\nexclude = ["forge-*"]\n')
    assert [finding.path for finding in findings()] == [str(draft)]


def test_a_fixture_is_mentioned_but_is_not_in_the_line(project):
    project.add_skill("real", "d", root="kit")
    fixture = project.add_skill("broken", "", root="tests/fixtures")
    sample, real = findings()
    assert (sample.path, sample.kind) == (str(fixture), "excluded")
    assert real.fix.endswith('["kit/real/SKILL.md"]')


def test_direct_dependencies_skills_are_offered_and_never_routed_unasked(project, mistakes):
    project.write(".gitignore", "node_modules\n.venv\n")
    project.write("package.json", json.dumps({"dependencies": {"@acme/router": "1", "../kit": "1"}}))
    project.write("web/package.json", json.dumps({"devDependencies": {"forms": "1", "solo": "1"}}))
    project.write("pyproject.toml", '[project]\ndependencies = ["Web.Kit[all]>=1"]\n')
    project.write("api/requirements/dev.txt", "typer==1\n")
    project.add_skill("Routes", "Define routes.", root="node_modules/@acme/router/skills", body="[dead](x.md)")
    project.add_skill("forms", "Lay out forms.", root="node_modules/.pnpm/forms@1/node_modules/forms/dist/skills")
    project.link("web/node_modules/forms", "../../node_modules/.pnpm/forms@1/node_modules/forms")
    project.add_skill("solo", "Be one skill.", root="node_modules")
    project.add_skill("indirect", "d", root="node_modules/leftpad/skills")
    for name, package in ("web_kit", "webkit"), ("typer", "typer"), ("indirect", "other"):
        wheel(project, name, package)
    assert not names() and not mistakes()

    offers = findings()
    assert len(offers) == 5 and "python3" not in offers[0].fix and "forms@1" not in offers[0].fix
    follow(project, offers[0])

    assert names() == {"Routes", "forms", "solo", "webkit", "typer"} and not findings()
    (project / ".venv/Lib").mkdir()
    shutil.move(project / SITE, project / ".venv/Lib")  # as on Windows
    assert {"webkit", "typer"} <= names()


@pytest.mark.parametrize("below", ["skills", ".claude/skills", "."])
@pytest.mark.parametrize("sample", ["tests", "Examples"])
def test_a_glob_in_the_line_takes_in_no_sample(project, mistakes, below, sample):
    for name in "abcd":
        project.add_skill(name, f"Job {name}.", root=f"{name}/{below}")
    project.add_skill("fixture", "", root=f"{sample}/{below}")
    project.git("add", "-A")
    assert not mistakes()
    follow(project, findings()[-1])
    assert names() == set("abcd")


@pytest.mark.parametrize("where", [(), (".",)])
def test_a_committed_link_into_a_dependency_draws_no_warning(project, forge, mistakes, where):
    project.write(".gitignore", ".venv\n")
    project.write("requirements.txt", "webkit\n")
    project.add_skill("ours", "Ours.")
    wheel(project, "webkit", "webkit")
    project.link(".claude/skills/webkit", f"../../{SITE}/webkit/.agents/skills/webkit")
    project.git("add", "-A")
    assert "webkit" in names() and not findings() and not mistakes(*where)

    shutil.rmtree(project / ".venv")
    assert [finding.kind for finding in findings()] == ["note"] and not mistakes(*where)
