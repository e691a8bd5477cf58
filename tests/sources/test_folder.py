"""The layouts of real collections, each as a folder and as a git repository."""

import json
import shutil

import pytest
from skill_sources import Repository, installed, locked, skill_md


@pytest.fixture(params=["path", "git"])
def source(request, repository):
    """Commit, and return the address."""
    return lambda: repository.commit() and (repository.url if request.param == "git" else repository.path)


def offered(run, address):
    return json.loads(run("skill-discover", "--json", "--source", address).stdout)["candidates"]


def test_hidden_folders_of_skills_are_read_in_any_package(run, repository, source):
    folders = ["web/.agents/skills", "libs/a/b/.claude/skills", ".cline/skills", "pkg/skills/.curated"]
    for number, folder in enumerate([*folders, "node_modules/x/.agents/skills", ".archive"]):
        repository.write(f"{folder}/s{number}/SKILL.md", skill_md(f"s{number}"))

    assert [row["name"] for row in offered(run, source())] == ["s0", "s1", "s2", "s3"]


def test_a_name_with_a_slash_gets_a_plain_folder(project, home, run, repository, source):
    repository.write("maps/android/SKILL.md", skill_md("maps/android"))
    for number, name in enumerate(["../up", "a/../../b", "/etc", "a\\b", "a/.git"]):
        repository.write(f"bad{number}/SKILL.md", skill_md(name))
    address = source()
    (row,) = offered(run, address)

    run("skill-discover", "--install", row["id"])
    run("skill", "add", address, "maps/android", "--link", "claude")
    shutil.rmtree(project / ".forge/skills")
    run("skill", "restore")

    assert (project / ".claude/skills/maps-android/SKILL.md").exists()
    assert "up to date" in run("skill", "update", "maps-android").stdout
    run("skill", "remove", "maps/android")
    assert locked(project) == {}


@pytest.mark.parametrize("top", ["copy", "older copy", "link to it", "linked from it"])
def test_a_top_level_copy_gives_way_to_the_skills_folder(project, run, repository, source, top):
    repository.write("website/index.html", "x")
    repository.write("skills/tidy/notes.txt", "x")
    if top == "link to it":
        repository.link("SKILL.md", "skills/tidy/SKILL.md")
    else:
        repository.write("SKILL.md", skill_md("tidy", "Older." if top == "older copy" else "Tidy notes."))
    if top == "linked from it":
        repository.link("skills/tidy/SKILL.md", "../../SKILL.md")
    else:
        repository.write("skills/tidy/SKILL.md", skill_md("tidy"))

    run("skill", "add", source())

    assert installed(project) == {"SKILL.md": skill_md("tidy"), "notes.txt": b"x"}


def test_links_to_shared_files_become_copies(project, run, repository, source):
    repository.write("skills/tidy/SKILL.md", skill_md("tidy"))
    repository.write("common/run.sh", "run").chmod(0o755)
    repository.write("LICENSE", "free")
    repository.link("common/LICENSE", "../LICENSE")
    repository.link("skills/tidy/shared", "../../common")

    run("skill", "add", source())
    assert installed(project) == {"SKILL.md": skill_md("tidy"), "shared/run.sh": b"run", "shared/LICENSE": b"free"}
    assert locked(project)["tidy"]["executable"] == ["shared/run.sh"]
    repository.write("LICENSE", "freer")
    source()
    run("skill", "update")

    assert installed(project)["shared/LICENSE"] == b"freer"


@pytest.mark.parametrize("target", ["../../.git/config", "../..", "..", "../../nowhere", "../../loop"])
def test_a_link_to_what_is_no_shared_file_is_refused(refused, repository, source, target):
    repository.write("skills/tidy/SKILL.md", skill_md("tidy"))
    repository.link("loop/back", "../skills/tidy")
    repository.link("skills/tidy/x", target)

    assert "Cannot install tidy" in refused("skill", "add", source(), "tidy")


@pytest.mark.parametrize("target", ["../../../secret", "../../.env"])
def test_a_clone_cannot_widen_its_source_to_reach_private_files(project, refused, tmp_path, target):
    (tmp_path / "secret").write_text("private")
    project.write(".env", "private")
    project.write("vendor/tidy/SKILL.md", skill_md("tidy"))
    project.link("vendor/tidy/key", target)

    assert "leads outside" in refused("skill", "add", "..", "tidy")


def test_every_submodule_is_named(run, repository, tmp_path):
    part = Repository(tmp_path / "part")
    part.write("SKILL.md", skill_md("part"))
    part.commit()
    repository.write("skills/own/SKILL.md", skill_md("own"))
    for path in "skills/ops", "vendor/more":
        repository.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", part.url, path)
    repository.commit()
    address = repository.url

    for said in run("skill-discover", "--source", address), run("skill", "add", address, "--all"):
        assert "skills/ops: a submodule" in said.stderr and "vendor/more" in said.stderr


def test_an_unusual_space_in_an_address_needs_the_new_lock_format(project, run, tmp_path):
    source = Repository(tmp_path / "共有\u3000kit")
    source.write("a\u00a0b/tidy/SKILL.md", skill_md("tidy"))
    source.commit()

    for address in source.path, f"file://{source.path}":
        run("skill", "add", address)
        assert json.loads((project / ".forge/skills.lock").read_text(encoding="utf-8"))["version"] == 2
        run("skill", "update")
        run("skill", "remove", "tidy")


def test_a_plugin_outside_a_marketplace_gives_its_skills_under_their_own_names(project, run, repository, source):
    for folder in "kit", "skills/kit":
        repository.write(f"{folder}/.claude-plugin/plugin.json", '{"name": "kit"}')
        repository.write(f"{folder}/skills/tidy/SKILL.md", skill_md("tidy"))

    run("skill", "add", source())

    assert locked(project)["tidy"]["name"] == "tidy"


def test_what_a_folders_git_ignores_stays_behind(project, run, repository):
    repository.write("skills/tidy/SKILL.md", skill_md("tidy"))
    repository.write("skills/tidy/kept.log", "tracked")
    repository.commit()
    repository.write(".gitignore", ".env\n*.log\nbuild/\n")
    repository.write("skills/tidy/draft.md", "not committed yet")
    for path in "skills/tidy/.env", "skills/tidy/deep/run.log", "skills/tidy/build/out", "shared/keys.log":
        repository.write(path, "PRIVATE")
    repository.link("skills/tidy/keys", "../../shared/keys.log")

    run("skill", "add", repository.path)

    assert set(installed(project)) == {"SKILL.md", "kept.log", "draft.md"}


@pytest.mark.parametrize("is_in_repository", [True, False])
def test_a_skill_that_no_repository_speaks_for_comes_whole_but_for_its_env_file(
    project, run, repository, shelf, is_in_repository
):
    folder = repository if is_in_repository else shelf
    folder.write(".gitignore", "vendor/\n")
    for name in "SKILL.md", ".env", ".env.example":
        folder.write(f"vendor/tidy/{name}", skill_md("tidy"))

    run("skill", "add", folder / "vendor")

    assert set(installed(project)) == {"SKILL.md", ".env.example"}


def test_a_locked_file_is_restored_though_git_ignores_it_now(project, home, run, repository):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write("tidy/build/out", "built")
    run("skill", "add", repository.path)
    repository.write(".gitignore", "build/\n")
    shutil.rmtree(project / ".forge/skills")
    shutil.rmtree(home / ".local")

    run("skill", "restore")

    assert installed(project)["build/out"] == b"built"
