import os

import pytest

from forge_skills.git import ask_git

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs shell scripts")


@pytest.mark.parametrize("entry", ["", ".", "tools", "{project}", "{project}/tools"])
def test_a_projects_own_git_is_never_run(project, monkeypatch, entry):
    for path in "git", "tools/git":
        project.write(path, "#!/bin/sh\necho planted\n").chmod(0o755)
    monkeypatch.setenv("PATH", entry.format(project=project.path) + os.pathsep + os.environ["PATH"])

    assert ask_git(str(project.path), "rev-parse", "--is-inside-work-tree").stdout == b"true\n"


@pytest.mark.parametrize("question", ["diff", "ls-files --modified"])
@pytest.mark.parametrize(
    "setting", ["core.fsmonitor", "filter.own.clean", "filter.own.process", "diff.own.textconv", "diff.external"]
)
def test_a_repositorys_config_runs_no_command(project, tmp_path, setting, question):
    project.write(".gitattributes", "* filter=own diff=own\n")
    project.write("notes.txt", "old")
    project.git("add", "-A")
    project.write("notes.txt", "new")
    os.utime(project / "notes.txt", (1, 1))
    project.git("config", setting, f"touch '{tmp_path / 'ran'}'; false")

    assert b"notes.txt" in ask_git(str(project.path), *question.split()).stdout
    assert not (tmp_path / "ran").exists()


def test_a_missing_or_stuck_git_gives_no_answer(project, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home / "bin"))
    assert ask_git(str(project.path), "ls-files") is None

    home.write("bin/git", "#!/bin/sh\nexec /bin/sleep 600\n").chmod(0o755)
    assert ask_git(str(project.path), "ls-files", timeout=0.1) is None
