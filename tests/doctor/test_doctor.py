"""What --strict counts as a mistake of the project's."""

import json
import re
import shutil

import pytest

SOUND = "name: a\ndescription: Sound.\n"


@pytest.mark.parametrize("where", [(), (".claude",), (".claude/skills/a",), (".claude/skills/a/SKILL.md",)])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("Only a body.", "no header"),
        ("---\nname: a\n---\n", "no description"),
        ("---\nname: a\ndescription: Use when: odd\n---\n", "not valid YAML"),
        (f"---\nname: a\ndescription: {'long ' * 300}\n---\n", "over 1,024"),
        (f"\ufeff---\n{SOUND}---\n", "byte order mark"),
        (f"---\n{SOUND}---\n".encode("utf-16"), "UTF-16"),
        (f"---\n{SOUND}---\ncafé au lait".encode("latin-1"), "UTF-8"),
        (f"---\n{SOUND}user_invocable: false\n---\n", "meant to be `user-invocable`"),
        (f"---\n{SOUND}description: Again.\n---\n", "given 2 times"),
        (f"---\n{SOUND}disable-model-invocation: ture\n---\n", "neither true nor false"),
        (f"---\n{SOUND}paths: ['src/[a']\n---\n", "bracket"),
        ("---\nname: a\ndescription: Sou\u200bnd.\n---\n", "U+200B"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_a_mistake_fails_however_the_skill_is_named(project, mistakes, where, text, words):
    project.write(".claude/skills/a/SKILL.md", text)
    assert any(words in mistake for mistake in mistakes(*where))


@pytest.mark.parametrize(("name", "words"), [("", "no name"), ("b", "differs from the folder"), ("My A", "lower-case")])
def test_a_name_against_the_spec_fails_only_what_is_published(project, mistakes, forge, name, words):
    project.write(".claude/skills/a/SKILL.md", f"---\nname: {name}\ndescription: Sound.\n---\n")
    assert not mistakes() and words in forge("doctor", "--strict").stdout
    assert words in mistakes(".claude/skills")[0]


def test_how_another_author_wrote_an_installed_skill_is_no_mistake(project, home, mistakes, forge):
    forge("skill", "add", home.add_skill("ours", "One.", root="source", body="[a](../gone.md)").parent)
    project.add_skill("theirs", "Use when: odd", body="[a](gone.md) hid\u200bden")
    project.write("skills-lock.json", '{"version": 1, "skills": {"theirs": {}}}')
    (mistake,) = mistakes()
    assert "U+200B" in mistake


@pytest.mark.parametrize("where", [(), (".",), (".claude/skills",)])
@pytest.mark.parametrize("glob", [".claude/skills/scan*/**", "./.claude/skills/{scanner,scans}", "**/scan*/**"])
def test_a_team_can_accept_the_findings_in_some_files(project, mistakes, forge, where, glob):
    project.add_skill("scanner", "Scan.", body="[a](gone.md)")
    project.write(".claude/skills/scanner/bad.md", "hid\u200bden")
    project.add_skill("scans", "")
    project.add_skill("other", "")
    assert len(mistakes(*where)) == 4
    project.write(".forge/config.toml", f'[doctor]\nignore = ["{glob}"]\n')
    assert len(mistakes(*where)) == 1
    done = forge("doctor", "--strict", *where, code=1)
    assert "gone.md" in done.stdout
    assert done.stderr.endswith('[doctor]\nignore = [".claude/skills/other/SKILL.md"]\n')


def test_a_users_own_ignore_setting_does_not_pass_the_projects_check(project, home, mistakes):
    project.add_skill("a", "")
    home.write(".config/forge-skills/config.toml", '[doctor]\nignore = ["**"]\n')
    assert mistakes()


def test_what_agents_accept_passes(project, mistakes):
    header = "allowed-tools: Read\nglobs: ['*.go']\nversion: 1\nmetadata:\n  openclaw: {requires: [git]}\n"
    project.add_skill("a", "Sound.", header=header + "required-sub-skills: [kit:tdd]\n")
    project.add_skill("a", "Sound.", root=".agents/skills", body="Worded for another agent.")
    project.add_skill("nested", "In a group.", root="skills/group")
    project.write("skills/loose.md", "---\nname: loose\ndescription: A loose file.\n---\n")
    project.write("skills/crlf/SKILL.md", "---\r\nname: crlf\r\ndescription: From Windows.\r\n---\r\n")
    assert not mistakes()


def test_two_skills_may_share_neither_description_nor_name(project, mistakes):
    project.add_skill("a", "Review the change.")
    project.add_skill("b", "review  the change")
    project.write(".claude/skills/c/SKILL.md", "---\nname: a\ndescription: Something else.\n---\n")
    assert sorted(mistakes()) == [
        ".claude/skills/b/SKILL.md: it has the same description as a",
        f".claude/skills/c/SKILL.md: a is hidden by {project / '.claude/skills/a/SKILL.md'}",
    ]


def test_nothing_of_this_machine_counts(project, home, mistakes, forge):
    project.add_skill("a", "Sound.")
    home.write(".claude/skills/empty/SKILL.md", "")
    home.add_skill("twin", "Sound.")
    home.write(".config/forge-skills/config.toml", "[route.absent]\nalways = true\nunknown = 1\n")
    project.write(".gitignore", "mine/\nblank/\nnotes/\n")
    project.add_skill("mine", "Sound.", body="[a](gone.md)")
    project.write(".claude/skills/blank/SKILL.md", "")
    project.write(".claude/skills/notes/one.md", "# One")
    project.link(".claude/skills/away", home.add_skill("away", "", root="elsewhere").parent)
    assert not mistakes()
    problems = json.loads(forge("doctor", "--json", code=1).stdout)["problems"]
    assert any("absent matches no skill" in problem["message"] for problem in problems)
    assert not any(problem["mistake"] for problem in problems)


def test_a_personal_skill_does_not_satisfy_the_project(project, home, mistakes):
    home.add_skill("global", "Mine.")
    project.add_skill("ignored", "Mine too.")
    project.write(".gitignore", "ignored/\n")
    project.add_skill("a", "Sound.", header="required-sub-skills: [global]\n")
    project.write(".forge/config.toml", "[route.ignored]\nalways = true\n")
    assert len(mistakes()) == 2


def test_a_packages_skills_are_checked_from_any_folder(project, mistakes, monkeypatch):
    project.add_skill("form", "", root="web/.agents/skills")
    project.git("add", "-A")
    from_top = mistakes()
    monkeypatch.chdir(project / "web")
    assert mistakes() == from_top and len(from_top) == 1


def test_the_line_for_unnamed_roots_works_as_given(project, forge):
    for name in "abef":
        project.add_skill(name, f"Job {name}.", root=f"apps/{name}/.claude/skills")
    project.add_skill("c", "Job c.", root="web/.agents/skills")
    project.add_skill("d", "Job d.", root="kit")
    project.write(".forge/config.toml", '[registry]\nextra-roots = ["kit"]\n')
    project.git("add", "-A")
    report = forge("doctor").stdout
    assert "no problems" not in report and "apps/*/.claude/skills" in report
    project.write(".forge/config.toml", "[registry]\n" + re.search(r"extra-roots = .*", report)[0])
    assert "6 skills, no problems" in forge("doctor").stdout


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[route.golnag]\nalways = true", "golnag matches no skill"),
        ('[route.golang]\npaths = ["*.rs"]', "matches no file: *.rs"),
        ('[route.golang]\npaths = ["*.go", "!net/**"]', "matches no file"),
        ('[route.golang]\npaths = ["*.go", "src/[a"]', "bracket"),
        ('[route.golang]\npath = ["*.go"]', "Did you mean paths?"),
        ('[route.golang]\npaths = "*.go"', "must be a list"),
        ('[commands]\n"/go" = ["absent"]', "matches no skill"),
    ],
)
@pytest.mark.parametrize("where", [(), (".",)])
def test_a_mistake_in_the_settings_fails(project, mistakes, settings, words, where):
    project.add_skill("golang", "Go.")
    project.write("net/dial.go", "")
    project.write(".forge/config.toml", settings)
    (mistake,) = mistakes(*where)
    assert mistake.startswith(".forge/config.toml: ") and words in mistake


@pytest.mark.parametrize("has_git", [True, False])
def test_sound_rules_pass(project, mistakes, has_git):
    project.add_skill("golang", "Go.")
    project.write("net/dial.go", "")
    project.write(".forge/config.toml", '[route.Golang]\npaths = ["*.go", "*.s"]\n[route."kit:tdd"]\nmanual = true\n')
    if not has_git:
        (project / ".git").rename(project / "was-git")
    assert not mistakes()


def test_a_folder_of_plain_files_is_named_and_is_no_mistake(project, mistakes, forge):
    for name in "swift", "xpc", "more/jvm":
        project.write(f".claude/skills/vuln/{name}.md", "# Check this\n")
    project.write(".claude/skills/_shared/style.md", "# Style\n")
    project.add_skill("a", "Sound.")
    project.write(".claude/skills/a/steps/one.md", "# One\n")
    assert not mistakes()
    report = forge("doctor").stdout
    assert ".claude/skills/vuln: no task can reach" in report and "1 problem" in report


def test_an_ignored_skill_is_a_note(project, forge):
    project.add_skill("mine", "Mine.")
    project.write(".gitignore", "mine/\n")
    report = forge("doctor").stdout
    assert "teammates do not get it" in report and "1 problem" in report


def test_a_packages_skills_and_the_projects_may_name_each_other(project, mistakes):
    project.add_skill("top", "At the top.")
    project.add_skill("form", "Forms.", root="web/.agents/skills", header="required-sub-skills: [top]\n")
    project.add_skill("old-one", "", root="web/.agents/skills")
    project.write(".forge/config.toml", '[registry]\nexclude = ["old-*"]\n[route.form]\npaths = ["web/**"]\n')
    project.git("add", "-A")
    assert not mistakes()


def test_a_clone_that_lacks_ignored_skills_agrees_with_the_laptop(project, forge, mistakes):
    project.add_skill("pdf", "Merge PDF files.", root="vendor")
    project.write(".forge/config.toml", '[sources.team]\ntype = "path"\npath = "vendor"\n[route.pdf]\nalways = true\n')
    forge("skill-discover", "--install", "team/pdf")
    project.link(".claude/skills/pdf", "../../.forge/skills/pdf")
    project.write(".gitignore", ".forge/skills/\n")
    assert not mistakes()
    shutil.rmtree(project / ".forge/skills")
    assert not mistakes()
    assert "forge skill restore" in forge("doctor", "--strict").stdout
    project.link(".claude/skills/broken", "nowhere")
    assert mistakes() == [".claude/skills/broken: a link that leads nowhere"]


def test_a_clones_links_make_doctor_quote_no_private_file(project, home, forge):
    private = home.write("notes/diary.md", "---\nname: Secret\ndescription: d\n---\n[a](secret.md)")
    project.link(".claude/skills/a/SKILL.md", private)
    project.link("web/.claude/skills/b/SKILL.md", private)
    project.add_skill("c", "Sound.")
    project.link(".claude/skills/c/more.md", private)
    project.link(".claude/skills/d", home.add_skill("d", "Real.", root="mine").parent)
    project.link(".claude/skills/c/examples", home.add_skill("secret", "Real.", root="kept").parents[1])
    home.write("mine/d/notes.md", "[a](secret.md)")
    project.git("add", "-A")
    for arguments in (), ("--strict",), (".",), (".claude/skills/a",):
        assert "secret" not in forge("doctor", "--verbose", *arguments, code=None).stdout.lower()


def test_a_plugin_in_a_root_is_not_to_be_moved(project, forge):
    project.write(".claude/skills/kit/.claude-plugin/plugin.json", '{"name": "kit"}')
    project.add_skill("a", "Sound.", root=".claude/skills/kit/skills")
    assert "1 skill, no problems" in forge("doctor").stdout


def test_a_project_whose_one_skill_is_broken_is_not_said_to_have_none(project, forge):
    project.write(".claude/skills/a/SKILL.md", "")
    assert "hold no skill" not in forge("doctor", "--strict", code=1).stderr


def test_a_packages_namesake_is_no_mistake_once_its_root_is_named(project, forge):
    project.add_skill("testing", "Write tests.")
    project.add_skill("testing", "Write browser tests.", root="web/.claude/skills")
    project.write(".forge/config.toml", '[registry]\nextra-roots = ["*/.claude/skills"]\n')
    assert "no mistakes" in forge("doctor", "--strict").stdout
