import json
import os
import re
import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from support import Folder

import forge_skills
from forge_skills import watchdog
from forge_skills.registry.refresh import refresh
from forge_skills.settings import open_workspace

REFRESH = ("skill-registry", "refresh")
REGISTRY = ".forge/skill-registry.md"
LOCAL = ".forge/local/skill-registry.md"
USERS = ".config/forge-skills/config.toml"
INLINE = '[registry]\nglobals = "inline"\n'
TEAM = '[registry]\nglobals = "local"\n'


def rows(path):
    return re.findall(r"(?m)^\|.*\| (?:project|global) \|.*", path.read_text("utf-8"))


def test_the_registry_is_a_sorted_portable_index(project, home, forge):
    project.add_skill("zip", "Zips.\nTwice.", body="BODY")
    project.add_skill("bake", "Bakes.", root="skills")
    home.add_skill("air", "Mine.")
    project.write("skills/broken/SKILL.md", "")
    (summary,) = forge(*REFRESH).stdout.splitlines()
    assert rows(project / REGISTRY) == rows(project / LOCAL)[:2]
    assert rows(project / LOCAL) == [
        "| bake | project | Bakes. | skills/bake/SKILL.md |",
        "| zip | project | Zips. Twice. | .claude/skills/zip/SKILL.md |",
        "| air | global | Mine. | ~/.claude/skills/air/SKILL.md |",
    ]
    assert "BODY" not in (project / REGISTRY).read_text()
    assert f"{REGISTRY} (what git would commit)" in summary
    assert f"{LOCAL} (all; git ignores it): 3 skills (2 project, 1 global), 1 skipped" in summary


def test_it_is_written_only_when_its_bytes_would_change(project, forge):
    project.add_skill("a", "d")
    assert json.loads(forge(*REFRESH, "--json").stdout)["changed"]
    good, inode = (project / REGISTRY).read_text(), (project / REGISTRY).stat().st_ino
    assert not json.loads(forge(*REFRESH, "--json", "--force").stdout)["changed"]
    assert (project / REGISTRY).stat().st_ino == inode
    project.write(REGISTRY, "<<<<<<< HEAD\n")
    assert forge(*REFRESH, "--quiet").stdout == ""
    assert (project / REGISTRY).read_text() == good


def test_files_that_are_not_unicode_are_named_in_one_line(project, forge):
    for name in "a", "b":
        project.write(f"skills/{name}/SKILL.md", b"---\ndescription: Caf\xe9 menus.\n---\n")
    (line,) = forge(*REFRESH).stderr.splitlines()
    assert "2 files" in line and "UTF-8" in line and str(project / "skills/a/SKILL.md") in line
    assert forge(*REFRESH, "--quiet").stderr == ""


def test_check_compares_project_rows_only_and_writes_nothing(project, home, forge):
    assert "missing" in forge(*REFRESH, "--check", code=1).stdout
    assert not (project / ".forge").exists()
    project.add_skill("edited", "Old | text.")
    gone = project.add_skill("gone", "d")
    home.add_skill("mine", "d")
    forge(*REFRESH)
    shutil.rmtree(home / ".claude")
    padded = (project / REGISTRY).read_text().replace(" | ", "   |   ").replace("\n", "\r\n").encode()
    project.write(REGISTRY, padded)
    forge(*REFRESH, "--check")
    gone.unlink()
    project.add_skill("edited", "New text.")
    project.add_skill("late", "d")
    assert forge(*REFRESH, "--check", code=1).stdout == "changed: edited (description)\nremoved: gone\nadded: late\n"
    assert (project / REGISTRY).read_bytes() == padded


def test_nothing_is_written_where_there_is_no_project(home, forge):
    home.add_skill("mine", "d")
    downloads = home.write("downloads/file", "").parent
    forge(*REFRESH, cwd=home.path)
    forge(*REFRESH, "--quiet", cwd=downloads)
    forge(*REFRESH, "--quiet", cwd=home / ".claude")
    assert not list(home.path.rglob(".forge"))
    home.add_skill("own", "d", root="downloads/skills")
    forge(*REFRESH, "--quiet", cwd=downloads)
    assert (len(rows(downloads / REGISTRY)), len(rows(downloads / LOCAL))) == (1, 2)


@pytest.mark.parametrize("name", ["skill-registry.md", "local/skill-registry.md", "local/.gitignore"])
def test_a_link_at_one_of_its_files_is_replaced_not_followed(project, home, name):
    home.add_skill("mine", "d")
    notes = home.write("notes", "private")
    link = project.link(f".forge/{name}", notes)
    forge_skills.refresh()
    assert notes.read_text() == "private"
    assert not link.is_symlink() and "private" not in link.read_text()


def test_a_link_at_the_forge_folder_is_refused_but_fails_no_hook(project, home, forge):
    outside = Folder(home / "outside")
    project.link(".forge", outside.path)
    assert "outside" in forge(*REFRESH, code=3).stderr
    assert "outside" in forge(*REFRESH, "--quiet").stderr
    assert os.listdir(outside.path) == []


def test_a_newer_format_is_replaced_only_by_force(project, forge):
    project.write(REGISTRY, "<!-- forge skill registry, format 99. -->\n")
    assert "newer" in forge(*REFRESH, code=3).stderr
    forge(*REFRESH, "--force")
    assert "format 1." in (project / REGISTRY).read_text()


def test_concurrent_runs_never_show_a_partial_registry(project, forge):
    for number in range(60):
        project.add_skill(f"s{number}", f"Topic {number}. " * 40)
    forge(*REFRESH)
    first = (project / REGISTRY).read_bytes()
    project.add_skill("late", "d")

    with ThreadPoolExecutor(4) as pool, (project / REGISTRY).open("rb") as slow_reader:
        start = slow_reader.raw.read(100)
        runs = [pool.submit(forge, *REFRESH, "--force") for _ in range(3)]
        runs.append(pool.submit(forge, "delegate", "use the s7 skill"))
        seen = {first}
        while wait(runs, timeout=0.001).not_done:
            seen.add((project / REGISTRY).read_bytes())
        assert start + slow_reader.read() == first
    assert "s7" in [run.result() for run in runs][-1].stdout
    assert len(rows(project / REGISTRY)) == 61
    assert seen <= {first, (project / REGISTRY).read_bytes()}
    assert os.listdir(project / ".forge") == ["skill-registry.md"]


def test_a_checkout_with_crlf_stays_clean(project, forge, tmp_path):
    project.write(".forge/config.toml", TEAM)
    project.add_skill("ours", "d")
    forge(*REFRESH)
    project.git("add", "-A")
    project.git("commit", "-qm", "Add skills")
    project.git("clone", "-q", "-c", "core.autocrlf=true", ".", tmp_path / "clone")
    forge("-C", tmp_path / "clone", *REFRESH)
    assert Folder(tmp_path / "clone").git("status", "--porcelain") == ""


def test_a_link_from_forge_to_the_project_cannot_edit_its_gitignore(project, forge):
    project.link(".forge", ".")
    project.write("config.toml", TEAM)
    rules = project.write(".gitignore", "build/\n")
    forge(*REFRESH, code=3)
    assert rules.read_text() == "build/\n"


@pytest.mark.parametrize("command", [(*REFRESH, "--check"), REFRESH, ("doctor",), ("eval",), ("list",)])
def test_a_link_at_the_forge_folder_shows_nothing_of_another_project(project, home, forge, command):
    other = Folder(home / "other")
    other.write(".forge/config.toml", "[route.private]\nalways = true\n")
    other.write(".forge/evals.json", '[{"task": "private", "expect": ["private"]}]')
    other.add_skill("private-row", "d")
    other.add_skill("private-lock", "d", root="../source")
    forge("-C", other.path, "skill", "add", home / "source", "--all")
    shutil.rmtree(other / ".forge/skills")
    project.add_skill("pdf", "d")
    project.link(".forge", other / ".forge")
    project.git("add", "-A")

    done = forge(*command, code=None)

    assert "private" not in done.stdout + done.stderr


def formatted(text):
    text = text.replace("|---", "| ------ ").replace(" | ", "    | ").replace("_", r"\_")
    return text.replace(" Before you delegate,", "\nBefore you\ndelegate,") + "\n"


@pytest.mark.parametrize("settings", ["", INLINE])
def test_a_registry_that_was_only_formatted_is_left_alone(project, home, settings):
    home.write(USERS, settings)
    project.add_skill("db", "Name the data base in snake_case | kebab-case.")
    project.write(".claude/agents/reviewer.md", "---\nname: reviewer\ndescription: Reviews.\n---\n")
    forge_skills.refresh()
    plain = (project / REGISTRY).read_text()
    project.write(REGISTRY, formatted(plain))

    assert not forge_skills.refresh().changed and not forge_skills.check()
    assert (project / REGISTRY).read_text() == formatted(plain)
    assert forge_skills.refresh(force=True).changed


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("data base", "database"),
        (r"\<b>", "<b>"),
        ("| Scope ", ""),
    ],
)
def test_an_edit_to_a_formatted_registry_is_undone(project, old, new):
    project.add_skill("db", "Query the data base for <b> tags.")
    forge_skills.refresh()
    plain = (project / REGISTRY).read_text()
    project.write(REGISTRY, formatted(plain.replace(old, new)))
    assert forge_skills.refresh().changed
    assert (project / REGISTRY).read_text() == plain


def staged(project):
    project.git("add", "-A")
    return project.git("diff", "--cached")


def test_a_teammates_refresh_leaves_git_status_clean(project, home, forge, tmp_path):
    project.add_skill("ours", "d")
    home.add_skill("diary", "d")
    forge(*REFRESH)
    assert "diary" not in staged(project)
    project.git("commit", "-qm", "Add skills")
    project.git("clone", "-q", ".", tmp_path / "clone")
    other = Folder(tmp_path / "other")
    other.add_skill("theirs", "d")
    forge("-C", tmp_path / "clone", *REFRESH, env={"HOME": str(other.path)})
    assert Folder(tmp_path / "clone").git("status", "--porcelain") == ""


def test_the_local_registry_is_there_only_while_it_has_more_to_say(project, home):
    project.add_skill("ours", "d")
    assert forge_skills.refresh().local_path is None
    mine = home.add_skill("mine", "d")
    assert forge_skills.refresh().local_path == str(project / LOCAL)
    mine.unlink()
    assert forge_skills.refresh().local_path is None and not (project / LOCAL).exists()


@pytest.mark.parametrize(
    ("users", "projects", "is_one_file"), [(INLINE, "", True), ("", INLINE, False), (INLINE, TEAM, False)]
)
def test_only_the_user_can_ask_for_one_file(project, home, users, projects, is_one_file):
    home.add_skill("mine", "d")
    forge_skills.refresh()
    home.write(USERS, users)
    project.write(".forge/config.toml", projects)
    forge_skills.refresh()
    assert ("| mine |" in staged(project), (project / LOCAL).exists()) == (is_one_file, not is_one_file)
    assert not forge_skills.check()


@pytest.mark.parametrize("users", ["", INLINE])
def test_a_hook_gives_git_nothing_to_see_until_there_is_a_registry(project, home, users):
    home.write(USERS, users)
    project.add_skill("ours", "d")
    before = project.git("status", "--porcelain", "--untracked-files=all")
    result = refresh(open_workspace(), unasked=True)
    assert (result.path, len(rows(project / LOCAL))) == (None, 1)
    assert project.git("status", "--porcelain", "--untracked-files=all") == before
    forge_skills.refresh()
    project.add_skill("late", "d")
    refresh(open_workspace(), unasked=True)
    assert len(rows(project / REGISTRY)) == 2


def test_a_hook_leaves_the_words_of_an_earlier_release_alone(project):
    project.add_skill("ours", "d")
    forge_skills.refresh()
    earlier = (project / REGISTRY).read_text().replace(LOCAL, ".forge/skill-registry.local.md")
    project.write(REGISTRY, earlier)
    assert not refresh(open_workspace(), unasked=True).changed
    assert forge_skills.refresh().changed


@pytest.mark.parametrize("unasked", [True, False])
def test_personal_rows_and_the_old_local_file_go_and_the_user_hears_of_it_once(project, home, unasked):
    home.add_skill("mine", "d")
    project.add_skill("mine-too", "d")
    project.write(".gitignore", "mine*\n")
    settings = home.write(USERS, INLINE)
    forge_skills.refresh()
    old = project.write(".forge/skill-registry.local.md", (project / REGISTRY).read_text())
    settings.unlink()
    (note,) = refresh(open_workspace(), unasked=unasked).notes
    assert "2 personal rows" in note and "history" in note
    assert rows(project / REGISTRY) == [] and not old.exists()
    assert refresh(open_workspace(), unasked=unasked).notes == ()


@pytest.mark.parametrize("rules", [b"caf\xe9\r\n", "*\n".encode("utf-16"), b"# *", b"*\n!skill-registry.md", b" *\n"])
def test_the_local_folder_ignores_itself_whatever_its_rules_were(project, home, rules):
    home.add_skill("mine", "d")
    path = project.write(".forge/local/.gitignore", rules)
    forge_skills.refresh()
    assert path.read_bytes().startswith(rules) and "mine" not in staged(project)
    assert not forge_skills.refresh(force=True).changed


@pytest.mark.parametrize("trap", ["tracked", "tracked and deleted", "link"])
def test_a_clone_cannot_have_the_local_registry_written_where_git_sees_it(project, home, forge, trap):
    home.add_skill("mine", "d")
    if trap == "link":
        project.link(".forge/local", project.write("docs/skill-registry.md", "").parent)
    else:
        project.write(LOCAL, "")
    project.git("add", "-A")
    if trap == "tracked and deleted":
        (project / LOCAL).unlink()
    assert "your own skills" in forge(*REFRESH, code=3).stderr
    assert "mine" not in staged(project)


def test_a_costly_registry_is_refused_with_the_next_step(project, monkeypatch):
    monkeypatch.delenv("FORGE_TIME_LIMIT")
    monkeypatch.setattr(watchdog, "_CPU_SECONDS", 0.4)
    project.write(REGISTRY, f"| a | project | d | {'x/' * 200_000} |")
    with pytest.raises(watchdog.TooCostly, match="Delete it"):
        forge_skills.refresh()


def test_an_earlier_releases_rows_for_forges_commands_fail_no_check(project):
    forge_skills.refresh()
    row = "| forge-tune | project | Tunes. | .codex/skills/forge-tune/SKILL.md |\n"
    project.write(REGISTRY, (project / REGISTRY).read_text() + row)
    assert not forge_skills.check() and not refresh(open_workspace(), unasked=True).changed
