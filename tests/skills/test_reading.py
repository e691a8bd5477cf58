"""A file is parsed once, every change is seen, and no set of files keeps a scan busy."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Folder

from forge_skills import list_skills, store, watchdog
from forge_skills.skills import folders, parse, reading
from forge_skills.skills.names import Names

pytestmark = pytest.mark.usefixtures("trusting")


def count_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: calls.append(arguments) or real(*arguments))
    return calls


def names(start="."):
    return [skill.name for skill in list_skills(start).skills]


def test_one_projects_skills_and_settings_change_no_others_answers(project, home, tmp_path):
    home.add_skill("diary", "Global.")
    home.add_skill("notes", "d")
    project.add_skill("diary", "Ours.")
    project.write(".forge/config.toml", '[registry]\nexclude = ["notes"]\n')
    other = Folder(tmp_path / "other")
    for _ in range(2):
        assert [skill.description for skill in list_skills().skills] == ["Ours."]
        assert [skill.description for skill in list_skills(other.path).skills] == ["Global.", "d"]


def test_a_file_under_two_names_is_one_skill(project, home):
    target = home.write(".claude/skills/diary/SKILL.md", "---\ndescription: d\n---\n")
    project.link("skills/journal", target.parent)
    assert names() == ["journal"]


def test_many_missing_names_cost_one_look_at_the_folders(project, monkeypatch):
    project.add_skill("a", "d")
    catalog, surveys = list_skills(), count_calls(monkeypatch, folders, "find_folders")
    known = Names(catalog)
    assert not any(known.get(f"missing-{number}") for number in range(1000))
    assert len(surveys) == 1


@pytest.mark.parametrize(
    ("lines", "field", "value"),
    [
        ('globs: "*.{ts,tsx}, src/**"', "paths", ("*.{ts,tsx}", "src/**")),
        ("globs: [a]\npaths: [b]", "paths", ("b",)),
        ("triggers: [merge pdf, split pdf]", "triggers", ("merge pdf", "split pdf")),
        ("metadata:\n  trigger: merge pdf, split pdf", "triggers", ("merge pdf", "split pdf")),
        ("x: ${CLAUDE_PLUGIN_ROOT} ${CLAUDE_SKILL_DIR}", "placeholders", ("CLAUDE_SKILL_DIR", "CLAUDE_PLUGIN_ROOT")),
    ],
)
def test_what_routing_needs_from_a_file_is_in_the_catalog(project, lines, field, value):
    project.write("skills/a/SKILL.md", f"---\ndescription: d\n{lines}\n---\n")
    for _ in "cold", "warm":
        assert getattr(list_skills().skills[0], field) == value


def test_a_thousand_ordinary_exclude_globs_all_hold(project):
    project.write(".forge/config.toml", f"[registry]\nexclude = {[f'*-draft-{number}' for number in range(1000)]}\n")
    for name in "a-draft-999", "good":
        project.add_skill(name, "d")
    assert names() == ["good"] and [problem.kind for problem in list_skills().problems] == ["excluded"]


def descriptions():
    return {skill.name: skill.description for skill in list_skills().skills}


def test_a_new_project_reads_no_global_skill_and_an_edit_only_its_own_file(project, home, tmp_path, monkeypatch):
    for name in "diary", "notes":
        home.add_skill(name, "d")
    assert names() == ["diary", "notes"]
    reads = count_calls(monkeypatch, reading, "read_bytes")
    assert (names(Folder(tmp_path / "other").path), reads) == (["diary", "notes"], [])
    edited = home.add_skill("notes", "Edited.")
    assert (descriptions()["notes"], reads) == ("Edited.", [(str(edited),)])


def test_an_edit_that_keeps_size_and_mtime_is_seen(project):
    path = project.add_skill("a", "zebra")
    assert descriptions() == {"a": "zebra"}
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text(path.read_text().replace("zebra", "llama"))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert descriptions() == {"a": "llama"}


def test_new_roots_deletions_links_and_settings_are_seen(project, home):
    project.link("skills/late", home / "late")
    assert descriptions() == {}
    home.add_skill("late", "Linked.", root=".")
    home.add_skill("b", "New root.", root=".gemini/skills")
    assert descriptions() == {"late": "Linked.", "b": "New root."}
    shutil.rmtree(home / "late")
    assert descriptions() == {"b": "New root."}
    project.write(".forge/config.toml", '[registry]\nexclude = ["b*"]\n')
    assert descriptions() == {}


def test_the_tool_hook_can_tell_by_one_look_that_a_scan_found_a_change(project, home):
    project.add_skill("a", "d")
    names()
    os.utime(home / ".cache/forge-skills" / store.SCANS, ns=(1, 1))
    names()
    assert store.changed_at(store.SCANS) == 1
    project.add_skill("a", "Edited.")
    names()
    assert store.changed_at(store.SCANS) != 1


def test_a_scan_that_is_cut_short_leaves_less_for_the_next(project, monkeypatch):
    for name in "abc":
        project.add_skill(name, "d")
    monkeypatch.setattr(reading, "_SAVE_EVERY_SECONDS", -1)
    real = parse.read_skill_file
    monkeypatch.setattr(parse, "read_skill_file", lambda data: 1 / 0 if b"name: c" in data else real(data))
    with pytest.raises(ZeroDivisionError):
        names()
    monkeypatch.setattr(parse, "read_skill_file", real)
    parses = count_calls(monkeypatch, parse, "read_skill_file")
    assert (names(), len(parses)) == (["a", "b", "c"], 1)


def test_a_scan_in_a_servers_thread_is_bounded_too(project, monkeypatch):
    monkeypatch.delenv("FORGE_TIME_LIMIT")
    monkeypatch.setattr(watchdog, "_CPU_SECONDS", 0)
    with ThreadPoolExecutor(1) as pool, pytest.raises(watchdog.TooCostly, match="takes too long"):
        pool.submit(names).result()
