import base64
import gzip
import hashlib
import json
import os
import subprocess
import tarfile

import pytest
from skill_sources import INDEX, Repository, Server, configure, contents, locked, skill_md, tar, zipped

FILES = {"SKILL.md": skill_md("tidy"), "docs/说明.md": b"a\r\nb\r\n", "logo.bin": bytes(range(256)), ".hidden": b""}


def installed(project, name="tidy"):
    return {path: data for path, data in contents(project / f".forge/skills/{name}").items() if data is not None}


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

    said = forge("skill-discover", "--install", f"{repository.url}/tidy").stdout

    assert "scripts" in said and "setup" in said and "sorting (missing)" in said
    assert os.access(project / ".forge/skills/tidy/setup", os.X_OK)
    assert not (tmp_path / "ran").exists()


def test_an_install_calls_missing_what_delegate_would_miss(project, run, shelf):
    project.write(".claude/skills/style/SKILL.md", skill_md("house-style"))
    project.add_skill("vault", "Secrets.")
    shelf.write("tidy/SKILL.md", skill_md("tidy", header="required-sub-skills: [style, part, 'other:vault']\n"))
    shelf.write("tidy/part/SKILL.md", skill_md("part"))
    done = json.loads(run("skill-discover", "--install", f"{shelf.path}/tidy", "--json").stdout)
    (warning,) = json.loads(run("delegate", "carry on", "--skill", "tidy", "--json").stdout)["warnings"]
    assert done["missing_sub_skills"] == ["other:vault"]
    assert "other:vault" in warning


def test_an_id_from_a_subfolder_installs_and_is_locked_relative_to_the_project(project, run, shelf, monkeypatch):
    shelf.add_skill("整理", "Tidy notes.", root=".")
    monkeypatch.chdir(project.write("app/x", "").parent)
    (row,) = json.loads(run("skill-discover", "--source", "../../shelf", "--json").stdout)["candidates"]

    run("skill-discover", "--install", row["id"])

    assert locked(project)["整理"]["url"] == "../shelf"


def test_links_within_the_skill_become_copies(project, run, repository, server):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write("tidy/docs/a.md", "a")
    repository.link("tidy/more", "docs")
    repository.commit()
    links = {"more": (tarfile.SYMTYPE, "docs")}
    server.publish("tidy", tar({"SKILL.md": skill_md("tidy"), "docs/a.md": b"a", **links}), "archive")

    for source in repository.path, repository.url, server.url:
        run("skill-discover", "--source", source, "--install", "tidy")
        assert installed(project)["more/a.md"] == b"a"
        assert not (project / ".forge/skills/tidy/more").is_symlink()
        run("skill", "remove", "tidy")


def test_a_loose_file_and_a_repository_that_is_one_skill_install(project, run, shelf, repository):
    shelf.write("notes.md", skill_md("tidy"))
    shelf.write("unrelated.txt", "")
    repository.write("SKILL.md", "---\ndescription: No name.\n---\n")
    repository.commit()

    run("skill-discover", "--install", f"{shelf.path}/tidy")
    run("skill-discover", "--install", f"{repository.url}/upstream")

    assert installed(project) == {"SKILL.md": skill_md("tidy")}
    assert list(installed(project, "upstream")) == ["SKILL.md"]


def test_git_settings_do_not_change_the_bytes(project, home, run, repository):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write(".gitattributes", "* text eol=crlf export-ignore\n")
    repository.commit()
    home.write(".gitconfig", "[core]\nautocrlf = true\n")

    run("skill-discover", "--install", f"{repository.url}/tidy")

    assert installed(project) == {"SKILL.md": skill_md("tidy")}


def test_a_ref_may_be_a_branch_an_annotated_tag_or_a_commit(project, run, repository):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    first = repository.commit()
    repository.git("tag", "-am", "one", "v1")
    repository.git("branch", "stable")
    repository.write("tidy/new.md", "")
    repository.commit()

    for ref in "v1", "stable", first:
        run("skill-discover", "--install", f"{repository.url}#{ref}/tidy")
        assert locked(project)["tidy"]["commit"] == first
        run("skill", "remove", "tidy")


def test_git_over_plain_http_is_found_without_a_type(project, run, repository, server):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    commit = repository.commit()
    repository.git("update-server-info")
    for path in filter(lambda path: path.is_file(), (repository / ".git").rglob("*")):
        server.routes[f"/team/{path.relative_to(repository / '.git').as_posix()}"] = path.read_bytes()

    run("skill-discover", "--install", f"{server.url}/team/tidy")

    assert (locked(project)["tidy"]["type"], locked(project)["tidy"]["commit"]) == ("git", commit)


def test_a_marketplace_offers_its_plugins_skills_wherever_they_are_kept(project, run, repository, tmp_path):
    outside = Repository(tmp_path / "outside")
    outside.write("sub/skills/far/SKILL.md", skill_md("far"))
    commit = outside.commit()
    for path in "plugins/a/skills/tidy", "plugins/b/skills/tidy", "picked/chosen", "picked/unchosen", "skills/stray":
        repository.write(f"{path}/SKILL.md", skill_md(path.split("/")[-1], path))
    repository.write("plugins/a/agents/helper.md", skill_md("helper"))
    plugins = [
        {"name": "a", "source": "./plugins/a"},
        {"name": "b", "source": "./plugins/b"},
        {"name": "c", "source": "./", "strict": False, "skills": ["./picked/chosen"]},
        {"name": "d", "source": {"source": "git-subdir", "url": outside.url, "path": "sub"}},
        {"name": "e", "source": "../outside/sub"},
    ]
    repository.write(".claude-plugin/marketplace.json", json.dumps({"plugins": plugins}))
    repository.commit()
    configure(project, m={"url": repository.url})

    listed = run("skill-discover", "--json")
    run("skill-discover", "--install", "m/far")
    run("skill-discover", "--install", "m/b:tidy")

    assert {row["name"] for row in json.loads(listed.stdout)["candidates"]} == {"tidy", "b:tidy", "chosen", "far"}
    assert "leads outside" in listed.stderr
    assert locked(project)["far"]["commit"] == commit
    assert b"plugins/b" in installed(project)["SKILL.md"]
    assert "up to date" in run("skill", "outdated").stdout


def test_credentials_reach_their_own_server_and_are_kept_nowhere(project, home, run, server, tmp_path):
    with Server() as other:
        other.routes["/x"] = lambda reply: reply.answer(200, gzip.compress(skill_md("tidy")), Content_Encoding="gzip")
        server.publish("tidy", skill_md("tidy"), url=f"{other.url}/x?signature=s3cret")
        address = server.url.replace("//", "//me:s3cret@")
        said = [run("skill-discover", "--source", address), run("skill-discover", "--install", f"{address}/tidy")]
        said.append(run("skill-discover", "--source", f"{address}/none.git", "--source", f"{address}/none?t=s3cret"))
        said += [run("skill-discover", "--install", wrong, code=3) for wrong in (address, f"x::{address}/tidy")]

    assert server.requests[0][0] == INDEX
    assert server.requests[0][1]["Authorization"] == f"Basic {base64.b64encode(b'me:s3cret').decode()}"
    assert "Authorization" not in other.requests[0][1]
    assert "s3cret" not in str(said)
    assert not any(b"s3cret" in data for data in contents(tmp_path).values() if data)


def test_twenty_installs_at_once_keep_twenty_entries(project, repository):
    names = [f"skill-{number}" for number in range(20)]
    for name in names:
        repository.write(f"{name}/SKILL.md", skill_md(name))
    repository.commit()

    running = [subprocess.Popen(["forge", "skill-discover", "--install", f"{repository.url}/{name}"]) for name in names]

    assert [process.wait() for process in running] == [0] * 20
    assert set(locked(project)) == set(os.listdir(project / ".forge/skills")) == set(names)
    assert (project / ".forge/skill-registry.md").read_text().count("| project |") == 20
