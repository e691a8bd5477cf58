import pytest
from skill_sources import configure, installed, locked, skill_md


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


@pytest.mark.parametrize(
    "table",
    [
        {"url": "--upload-pack=touch {mark}"},
        {"url": "ext::touch {mark}"},
        {"url": "ssh://-oProxyCommand=touch {mark}/x"},
        {"url": "helper://x"},
        {"url": ".", "ref": "--upload-pack=touch {mark}"},
    ],
)
def test_a_git_address_cannot_run_a_command(project, home, refused, run, tmp_path, table):
    home.write(".gitconfig", "[protocol]\nallow = always\n")
    configure(project, team={"type": "git", **{key: text.format(mark=tmp_path / "ran") for key, text in table.items()}})

    said = refused("skill-discover", "--install", "team/x")

    assert any(cause in said for cause in ("an option", "may run a command", "not a branch"))
    assert len(run("skill-discover").stderr.splitlines()) == 1
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("default", "ours"), [("sha256", "sha1"), ("sha1", "sha256")])
def test_a_source_installs_whatever_hash_git_defaults_to(project, run, shelf, monkeypatch, default, ours):
    shelf.write("tidy/SKILL.md", skill_md("tidy"))
    for command in f"init -q --object-format={ours}", "add -A", "commit -qm first":
        shelf.git(*command.split())
    monkeypatch.setenv("GIT_DEFAULT_HASH", default)

    run("skill", "add", shelf.path.as_uri())

    assert locked(project)["tidy"]["commit"] == shelf.git("rev-parse", "HEAD").strip()


@pytest.mark.parametrize("damage", ["tidy/SKILL.md", "tidy/stray.md", "../checkout.git/index"])
def test_a_damaged_checkout_in_the_cache_is_fetched_again(project, home, run, repository, damage):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    commit = repository.commit()
    run("skill-discover", "--source", repository.url)
    (checkout,) = home.path.glob(f".cache/forge-skills/sources/git/*/{commit}/upstream")
    (checkout / damage).write_bytes(skill_md("tidy", "Damaged."))

    run("skill", "add", repository.url)

    assert installed(project) == {"SKILL.md": skill_md("tidy")}


def test_no_filter_of_the_users_runs_on_a_source(project, home, run, repository, tmp_path):
    repository.write("tidy/SKILL.md", skill_md("tidy", "$Id$"))
    repository.write(".gitattributes", "* filter=mark ident\n")
    repository.commit()
    home.write(".gitconfig", f'[filter "mark"]\nsmudge = touch {tmp_path}/ran\nclean = touch {tmp_path}/ran\n')

    run("skill", "add", repository.url)

    assert installed(project) == {"SKILL.md": skill_md("tidy", "$Id$")}
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("limit", ["_MAX_BYTES", "_MAX_FILES"])
def test_a_repository_past_a_limit_is_not_checked_out(home, refused, repository, monkeypatch, limit):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write("README.md", "")
    repository.commit()
    monkeypatch.setattr(f"forge_skills.sources.git.{limit}", 1)

    assert "the repository is larger" in refused("skill", "add", repository.url)
    assert not list(home.path.rglob("SKILL.md"))
