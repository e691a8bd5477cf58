import hashlib
import json
import os
import subprocess

import pytest
from skill_sources import configure, installed, locked, skill_md, tar, zipped

FILES = {"SKILL.md": skill_md("tidy"), "docs/说明.md": b"a\r\nb\r\n", "logo.bin": bytes(range(256)), ".hidden": b""}


@pytest.mark.parametrize("kind", ["path", "git", "tar", "zip", "wrapped", "old index"])
def test_the_whole_folder_arrives_with_a_hash_for_each_file(project, run, repository, server, kind):
    for path, data in FILES.items():
        repository.write(f"skills/tidy/{path}", data)
    commit = repository.commit()
    pack = zipped if kind == "zip" else tar
    server.publish("tidy", pack({("tidy/" if kind == "wrapped" else "") + p: d for p, d in FILES.items()}), "archive")
    if kind == "old index":
        index = {"skills": [{"name": "tidy", "files": list(FILES)}]}
        server.routes = {"/.well-known/skills/index.json": json.dumps(index).encode()}
        for path, data in FILES.items():
            server.routes[f"/.well-known/skills/tidy/{path.replace('说明', '%E8%AF%B4%E6%98%8E')}"] = data
    configure(project, team={"url": {"path": repository.path, "git": repository.url}.get(kind, server.url)})

    run("skill-discover", "--install", "team/tidy")

    entry = locked(project)["tidy"]
    assert installed(project) == FILES
    assert entry["files"] == {path: f"sha256:{hashlib.sha256(data).hexdigest()}" for path, data in FILES.items()}
    assert entry["commit"] == commit if kind == "git" else entry["digest"].startswith("sha256:")
    assert "tidy" in (project / ".forge/skill-registry.md").read_text()
    assert sorted(os.listdir(project / ".forge")) == ["config.toml", "skill-registry.md", "skills", "skills.lock"]


def test_scripts_and_needs_are_named_and_nothing_runs(project, forge, repository, tmp_path):
    repository.write("tidy/SKILL.md", skill_md("tidy", header="required-sub-skills: [sorting]\n"))
    repository.write("tidy/setup", f"#!/bin/sh\ntouch {tmp_path}/ran\n").chmod(0o755)
    repository.commit()

    said = forge("skill-discover", "--install", f"{repository.url}/tidy")

    assert "scripts" in said.stderr and "setup" in said.stderr and "sorting (missing)" in said.stdout
    assert os.access(project / ".forge/skills/tidy/setup", os.X_OK)
    assert not (tmp_path / "ran").exists()


def test_an_install_calls_missing_what_delegate_would_miss(project, run, shelf):
    project.write(".claude/skills/style/SKILL.md", skill_md("house-style"))
    project.add_skill("vault", "Secrets.")
    shelf.write("tidy/SKILL.md", skill_md("tidy", header="required-sub-skills: [style, part, 'other:vault']\n"))
    shelf.write("tidy/part/SKILL.md", skill_md("part"))
    (done,) = json.loads(run("skill-discover", "--install", f"{shelf.path}/tidy", "--json").stdout)["skills"]
    (warning,) = json.loads(run("delegate", "carry on", "--skill", "tidy", "--json").stdout)["warnings"]
    assert done["missing_sub_skills"] == ["other:vault"]
    assert "other:vault" in warning


def test_an_id_from_a_subfolder_installs_and_is_locked_relative_to_the_project(project, run, shelf, monkeypatch):
    shelf.add_skill("整理", "Tidy notes.", root=".")
    monkeypatch.chdir(project.write("app/x", "").parent)
    (row,) = json.loads(run("skill-discover", "--source", "../../shelf", "--json").stdout)["candidates"]

    run("skill-discover", "--install", row["id"])

    assert locked(project)["整理"]["url"] == "../shelf"


def test_a_loose_file_and_a_repository_that_is_one_skill_install(project, run, shelf, repository):
    shelf.write("notes.md", skill_md("tidy"))
    shelf.write("unrelated.txt", "")
    repository.write("SKILL.md", "---\ndescription: No name.\n---\n")
    repository.commit()

    run("skill-discover", "--install", f"{shelf.path}/tidy")
    run("skill-discover", "--install", f"{repository.url}/upstream")

    assert installed(project) == {"SKILL.md": skill_md("tidy")}
    assert list(installed(project, "upstream")) == ["SKILL.md"]


def test_installs_at_once_keep_every_entry(project, repository):
    names = [f"skill-{number}" for number in range(6)]
    for name in names:
        repository.write(f"{name}/SKILL.md", skill_md(name))
    repository.commit()

    running = [subprocess.Popen(["forge", "skill-discover", "--install", f"{repository.url}/{name}"]) for name in names]

    assert [process.wait() for process in running] == [0] * 6
    assert set(locked(project)) == set(os.listdir(project / ".forge/skills")) == set(names)
    assert (project / ".forge/skill-registry.md").read_text().count("| project |") == 6


@pytest.mark.parametrize("link", [".forge", ".forge/skills", ".forge/skills.lock"])
def test_a_project_link_cannot_lead_the_install_outside(project, refused, shelf, tmp_path, link):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    (tmp_path / "outside").mkdir()
    project.link(link, tmp_path / "outside")

    assert "link" in refused("skill-discover", "--install", f"{shelf.path}/tidy")
    assert os.listdir(tmp_path / "outside") == []


def test_an_existing_skill_is_never_replaced(project, home, refused, run, shelf):
    for name in "mine", "theirs":
        shelf.write(f"{name}/SKILL.md", skill_md(name))
    project.add_skill("mine", "Mine.", root=".forge/skills")
    home.add_skill("theirs", "Global.")

    assert "already exists" in refused("skill-discover", "--install", f"{shelf.path}/mine", "--force")
    assert "overlap" in refused("skill-discover", "--install", ".forge/skills/mine")
    assert "--force" in refused("skill-discover", "--install", f"{shelf.path}/theirs")
    run("skill-discover", "--install", f"{shelf.path}/theirs", "--force")
    assert "already installed" in run("skill-discover", "--install", f"{shelf.path}/theirs", "--force").stdout
