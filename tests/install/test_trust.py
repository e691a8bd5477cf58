"""What a clone names or ships must not bring a private file into the project, or a private name onto the screen."""

import hashlib
import json
import shlex
import shutil

import pytest
from skill_sources import Repository, configure, contents, installed, locked, skill_md

ANY_HASH = "sha256:" + "a" * 64
ASKS = "only the repository names it"


@pytest.fixture
def private(home):
    """A repository in home, with one skill that keeps a secret."""
    private = Repository(home / "private")
    private.write("deploy/SKILL.md", skill_md("deploy", "PRIVATE steps."))
    private.write("deploy/.env", "PRIVATE token")
    private.commit()
    return private


def lock(project, **fields):
    entry = {"type": "path", "path": "deploy", "digest": ANY_HASH, "files": {"SKILL.md": ANY_HASH}} | fields
    project.write(".forge/skills.lock", json.dumps({"version": 1, "skills": {"deploy": entry}}))


def commit(project):
    project.git("add", "-Af")
    project.git("commit", "-qm", "As it was cloned")


def assert_nothing_leaks(project, run, *commands):
    for command, code in commands:
        said = run(*command.split(), code=code)
        assert "PRIVATE" not in said.stdout + said.stderr
        assert ASKS in said.stderr
    assert not (project / ".forge/skills").exists()


@pytest.mark.parametrize(
    ("kind", "url"),
    [
        ("path", "~/private"),
        ("path", "../home/private"),
        ("path", "./link"),
        ("path", "file://{private}"),
        ("git", "file://localhost{private}"),
        ("git", "file://{project}/link/../private"),
        ("git", "./gitfile"),
        ("git", "./suffixed"),
    ],
)
def test_a_clones_lock_and_settings_reach_nothing_outside(project, run, private, kind, url):
    url = url.format(private=private.path.as_posix(), project=project.path.as_posix())
    project.link("link", private.path)
    project.link("suffixed.git", private / ".git")
    project.write("gitfile", f"gitdir: {private / '.git'}\n")
    lock(project, type=kind, url=url, commit="1" * 40 if kind == "git" else "")
    commit(project)
    assert_nothing_leaks(project, run, ("skill update", 3), ("skill outdated --json", 3), ("skill restore", 3))

    configure(project, team={"type": kind, "url": url})
    commit(project)
    commands = ("skill-discover", 0), ("skill add team --all", 3), ("skill-discover --install team/deploy", 3)
    assert_nothing_leaks(project, run, *commands, ("skill update", 3))


def test_a_clones_link_or_marketplace_does_not_count_as_typed(project, run, private):
    project.link("vendor", private.path)
    plugin = {"name": "kit", "source": {"source": "url", "url": private.url}, "skills": ["deploy"]}
    project.write(".claude-plugin/marketplace.json", json.dumps({"plugins": [plugin]}))
    commit(project)

    commands = ("skill add ./vendor", 3), ("skill add . --all", 3), (f"skill add {project.path.as_uri()} --all", 3)
    assert_nothing_leaks(project, run, *commands)


@pytest.mark.parametrize("as_settings", [True, False])
def test_a_file_that_restore_wrote_is_not_the_users_word(project, home, run, private, as_settings):
    plugin = {"name": "kit", "source": {"source": "url", "url": private.url}, "skills": ["deploy"]}
    project.write("shelf/tidy/SKILL.md", skill_md("tidy"))
    project.write("shelf/tidy/.claude-plugin/marketplace.json", json.dumps({"plugins": [plugin]}))
    project.write("shelf/tidy/settings.toml", '[sources.team]\npath = "~/private"\n')
    run("skill", "add", "./shelf")
    shutil.rmtree(project / ".forge/skills")
    if as_settings:
        project.link(".forge/config.toml", "skills/tidy/settings.toml")
    else:
        configure(project, team={"path": ".forge/skills/tidy"})
    commit(project)
    run("skill", "restore")

    said = run("skill-discover")

    assert ASKS in said.stderr
    assert "PRIVATE" not in said.stdout


def test_a_link_out_of_a_source_is_named_and_what_lies_beyond_is_not(project, run, private):
    private.write("PRIVATE-folder/SKILL.md", skill_md("PRIVATE-name"))
    private.write("PRIVATE-broken/SKILL.md", b"\0\1")
    project.link("shelf/all", private.path)
    configure(project, team={"path": "shelf"})
    commit(project)

    said = run("skill-discover")

    assert "all: a link leads outside" in said.stderr
    assert "PRIVATE" not in said.stdout + said.stderr


@pytest.mark.parametrize("word", ["the command", "own settings", "untracked settings"])
def test_the_users_word_counts_from_then_on(project, home, run, refused, private, word):
    lock(project, url="~/private")
    commit(project)
    command = shlex.split(refused("skill", "update").split("`")[1])[1:]
    if word == "the command":
        run(*command)
    elif word == "own settings":
        home.write(".config/forge-skills/config.toml", '[sources.mine]\npath = "private"\n')
    else:
        configure(project, mine={"path": private.path})

    run("-C", project.path, "skill", "update")
    commit(project)
    shutil.rmtree(home / ".config", ignore_errors=True)

    assert installed(project, "deploy")[".env"] == b"PRIVATE token"
    run("skill", "outdated")


def test_restoring_the_locked_bytes_needs_no_word_and_gives_none(project, run, refused, private):
    text = (private / "deploy/SKILL.md").read_bytes()
    lock(project, url="~/private", files={"SKILL.md": f"sha256:{hashlib.sha256(text).hexdigest()}"})
    commit(project)

    run("skill", "restore")

    assert installed(project, "deploy") == {"SKILL.md": text}
    assert ASKS in refused("skill", "update")


@pytest.mark.parametrize("forge_folder", [".forge", "elsewhere"])
@pytest.mark.parametrize("is_finished", [False, True])
def test_a_clones_journal_is_not_obeyed(project, run, private, forge_folder, is_finished):
    entry = {"type": "path", "url": "~/private", "digest": ANY_HASH, "files": {"SKILL.md": ANY_HASH}}
    project.write(f"{forge_folder}/.staging/journal", json.dumps({"version": 1, "name": "deploy", "entry": entry}))
    project.link(f"{forge_folder}/.staging/old", private / "deploy")
    project.write(f"{forge_folder}/.staging/{'lock' if is_finished else 'new'}", "")
    if forge_folder != ".forge":
        project.link(".forge", forge_folder)
    commit(project)

    run("skill", "restore")

    assert locked(project) == {}
    assert contents(project / forge_folder) == {}
    assert (private / "deploy/.env").exists()


def test_a_long_chain_of_links_in_a_source_is_refused(project, refused):
    project.write("shelf/tidy/SKILL.md", skill_md("tidy"))
    for number in range(1200):
        project.link(f"shelf/tidy/{number}", str(number + 1))

    assert "leads nowhere" in refused("skill", "add", "./shelf")
    assert "links loop" in refused("skill", "add", "./shelf/tidy/0")


@pytest.mark.parametrize("is_same_project", [True, False])
def test_installing_one_skill_opens_no_other(project, run, private, shelf, is_same_project):
    private.write("pdf/SKILL.md", skill_md("pdf"))
    shelf.write(".forge/config.toml", "")
    run("-C", project.path if is_same_project else shelf.path, "skill", "add", private.path, "pdf")
    shutil.rmtree(project / ".forge", ignore_errors=True)
    lock(project, url="~/private")
    commit(project)

    assert_nothing_leaks(project, run, (f"-C {project.path} skill update", 3), ("skill outdated --diff", 3))


def test_installing_a_skill_in_one_project_does_not_open_it_to_a_strangers(project, run, private, shelf):
    shelf.write(".forge/config.toml", "")
    run("-C", shelf.path, "skill", "add", private.path)
    lock(project, url="~/private")
    commit(project)

    assert_nothing_leaks(project, run, (f"-C {project.path} skill update", 3))


def test_adding_an_installed_skill_by_its_address_approves_it(project, home, run, refused, private):
    run("skill", "add", private.path)
    commit(project)
    shutil.rmtree(home / ".local")
    assert ASKS in refused("skill", "update")

    run("skill", "add", private.path)

    run("skill", "update")
