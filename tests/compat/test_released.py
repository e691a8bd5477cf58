"""What each release stored must still open. record.py made each COMMIT.json."""

import json
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest
from compat import record

RELEASES = {path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("*.json"))}
every_release = pytest.mark.parametrize("release", RELEASES, indirect=True)
with_reads_and_approvals = pytest.mark.parametrize("release", ["8add9a2"], indirect=True)
with_rules_and_history = pytest.mark.parametrize("release", sorted(RELEASES.keys() - {"830c67d"}), indirect=True)


@pytest.fixture
def top(project, home):
    """The folder that holds the home and the project."""
    return project.path.parent


@pytest.fixture
def release(request, top):
    """A release's record, with its files in place as it left them."""
    recorded = RELEASES[request.param]
    record.write_files(top, recorded["files"])
    for name, target in recorded.get("links", {}).items():
        (top / name).symlink_to(target)
    return recorded


def delegate_by_installed_hook(release, project, task):
    hooks = json.loads(release["files"]["project/.claude/settings.json"])["hooks"]
    command = hooks["PreToolUse"][0]["hooks"][0]["command"]
    event = json.dumps({"cwd": str(project.path), "tool_name": "Agent", "tool_input": {"prompt": task}})
    return subprocess.check_output(command.split(), input=event, text=True)


@every_release
def test_the_registry_keeps_its_rows_and_nothing_personal_is_left_for_git(release, top, project, forge):
    def rows(text):
        """The first releases listed forge's own commands."""
        return [line for line in text.splitlines() if line.startswith("|") and not line.startswith("| forge-")]

    forge("skill-registry", "refresh", "--check")
    forge("skill-registry", "refresh")

    after = record.read_files(top)
    registry, settings = "project/.forge/skill-registry.md", "project/.forge/config.toml"
    assert rows(after[registry]) == rows(release["files"][registry])
    assert after[settings] == release["files"][settings]
    assert "| mine |" in after["project/.forge/local/skill-registry.md"]
    project.git("add", "-A")
    assert "Personal." not in project.git("diff", "--cached")


@every_release
def test_an_installed_hook_still_answers(release, project):
    assert "go-testing" in delegate_by_installed_hook(release, project, "write Go tests")


@every_release
def test_init_knows_its_files_and_adds_no_second_hook(release, project, forge):
    assert "kept" not in forge("init", *record.AGENTS, "--team", "--allow-reads").stderr
    settings = (project / ".claude/settings.json").read_text()
    assert [settings.count(f"hook claude {name}") for name in ("start", "delegate", "prompt")] == [1, 1, 1]


@every_release
def test_everything_that_was_installed_can_be_removed(release, top, forge):
    theirs = {name: text for name, text in record.THEIRS.items() if name in release["files"]}
    forge("init", "--remove")
    forge("skill", "remove", *json.loads(release["files"]["project/.forge/skills.lock"])["skills"])

    left = record.read_files(top)
    assert record.read_links(top) == {}
    assert {name for name in left if not name.startswith(("home/", "project/.forge/"))} <= theirs.keys()
    assert not [name for name in left if name.startswith(("project/.forge/local/init", "project/.forge/skills/"))]
    for name in theirs.keys() - {"project/.forge/config.toml"}:
        assert left[name] == theirs[name]
    assert '[sources.team]\ntype = "path"\npath = "vendor"\n' in left["project/.forge/config.toml"]


@every_release
def test_the_lock_file_restores_a_skill_and_its_links(release, top, project, forge):
    shutil.rmtree(project / ".forge/skills")
    for name in release.get("links", {}):
        (top / name).unlink()

    forge("skill", "restore")

    after = record.read_files(top)
    for name in "project/.forge/skills.lock", "project/.forge/skills/pdf/SKILL.md":
        assert after[name] == release["files"][name]
    assert record.read_links(top) == release.get("links", {})


@every_release
def test_the_tokens_still_open_the_server(release):
    tokens = json.loads(release["files"]["home/.config/forge-skills/tokens.json"])
    with subprocess.Popen(["forge", "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            for token in tokens.values():
                headers = {"Authorization": f"Bearer {token}"}
                reply = httpx.get(f"{address}/v1/skills", headers=headers, trust_env=False, timeout=60)
                assert "go-testing" in reply.text
        finally:
            server.terminate()


@with_rules_and_history
@pytest.mark.parametrize(
    ("task", "loads"), [("Fix core/a.rs", True), ("Use the house style", True), ("Fix throwaway core/a.rs", False)]
)
def test_rules_still_count(release, forge, task, loads):
    assert ("/house/" in forge("delegate", task).stdout) == loads


@with_rules_and_history
def test_the_baseline_still_excuses_its_failure(release, project, forge):
    forge("eval")
    (project / ".forge/evals.baseline.json").unlink()
    assert "Water the plants" in forge("eval", code=1).stdout


@with_rules_and_history
def test_the_history_opens_whole_and_takes_new_lines(release, project, forge):
    (log,) = [text for name, text in release["files"].items() if "/history/" in name]
    line = json.loads(log.splitlines()[0])
    logged = {key: line[key] for key in ("time", "agent", "subagent", "task", "selected", "suggested")}
    delegate_by_installed_hook(release, project, "write Go tests")

    handoffs = json.loads(forge("history", "--json").stdout)["handoffs"]

    assert sorted(handoff["selected"] for handoff in handoffs) == [["go-testing"], ["house"]]
    assert any(logged.items() <= handoff.items() for handoff in handoffs)


@with_rules_and_history
def test_the_state_folder_still_has_a_version_that_its_source_has_lost(release, project, forge):
    shutil.rmtree(project / ".forge/skills")
    project.write("vendor/pdf/SKILL.md", record.SKILL.format("pdf", "Something else."))

    forge("skill", "restore")

    assert "Merge PDF files." in (project / ".forge/skills/pdf/SKILL.md").read_text()


@with_reads_and_approvals
def test_the_history_keeps_its_reads(release, forge):
    skills = json.loads(forge("history", "--json").stdout)["skills"]
    assert {skill["name"]: skill["read"] for skill in skills if skill["read"]} == {"house": 1}


@with_reads_and_approvals
def test_a_skill_from_an_approved_folder_still_updates(release, top, project, forge):
    project.git("add", "-A")  # so that the lock file may have come from anyone
    (top / "shelf/notes/SKILL.md").write_text(record.SKILL.format("notes", "File notes."))

    forge("skill", "update", "notes")

    assert "File notes." in (project / ".forge/skills/notes/SKILL.md").read_text()


@with_reads_and_approvals
def test_a_discarded_edit_is_kept(release, top, forge):
    forge("skill", "restore")
    (kept,) = [name for name, text in release["files"].items() if text == "A kept edit."]
    assert (top / kept).read_text() == "A kept edit."


@with_reads_and_approvals
def test_the_judge_still_chooses(release, forge):
    assert "/house/" in forge("delegate", "--judge", "Water the plants").stdout
