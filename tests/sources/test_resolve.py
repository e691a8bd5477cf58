"""Addresses as people paste them. Git is redirected to a folder, and may use no other transport."""

import json
import shlex

import pytest
from skill_sources import Repository, configure, installed, locked, skill_md

from forge_skills.settings import open_workspace
from forge_skills.sources.resolve import configured_sources


@pytest.fixture
def kit(home, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    hosts = ["github.com", "gitlab.com/group", "git.example.org", "bitbucket.org", "codeberg.org"]
    rules = "".join(f"insteadOf = https://{host}/\n" for host in hosts)
    home.write(".gitconfig", f'[url "{tmp_path.as_uri()}/remote/"]\n{rules}')
    kit = Repository(tmp_path / "remote/acme/kit")
    kit.write("my skills/folder/SKILL.md", skill_md("tidy", "On main."))
    kit.write("my skills/folder/README.md", "About it.")
    kit.write("my skills/folder/references/more.md", "More.")
    kit.write("README.md", "# Kit\n\n## Quick start (npm)\n")
    kit.commit()
    kit.git("tag", "v1")
    kit.git("checkout", "-qb", "feature/new/one")
    kit.write("my skills/folder/SKILL.md", skill_md("tidy", "On the branch."))
    kit.write("my skills/folder/part/SKILL.md", skill_md("part"))
    kit.write("other/tidy/SKILL.md", skill_md("tidy", "A stranger."))
    kit.write(".drafts/tidy/SKILL.md", skill_md("tidy", "A draft."))
    kit.commit()
    kit.git("tag", "feature")
    kit.git("checkout", "-q", "main")
    return kit


@pytest.mark.parametrize(
    ("address", "description"),
    [
        ("acme/kit", "On main"),
        ("acme/kit.git/", "On main"),
        ("acme/kit#main", "On main"),
        ("github.com/acme/kit", "On main"),
        ("https://github.com/acme/kit?tab=readme-ov-file#usage", "On main"),
        ("git.example.org/acme/kit/", "On main"),
        ("https://github.com/acme/kit/tree/main", "On main"),
        ("https://github.com/acme/kit/blob/main/my%20skills/folder/README.md", "On main"),
        ("https://github.com/acme/kit/blob/main/my%20skills/folder/references/more.md", "On main"),
        ("https://www.github.com/acme/kit/tree/HEAD/my%20skills/", "On main"),
        ("github.com/acme/kit/tree/feature/new/one/my%20skills/folder", "On the branch"),
        ("https://github.com/acme/kit/blob/feature/new/one/my%20skills/folder/SKILL.md?plain=1#L3", "On the branch"),
        ("https://gitlab.com/group/acme/kit/-/tree/feature/new/one/other/tidy?ref_type=heads", "A stranger"),
        ("github:acme/kit", "On main"),
        ("gitlab:group/acme/kit#main", "On main"),
        ("acme/kit/my skills/folder", "On main"),
        ("acme/kit/my skills/", "On main"),
        ("github:acme/kit/other#feature/new/one", "A stranger"),
        ("https://github.com/acme/kit#readme", "On main"),
        ("https://github.com/acme/kit#-getting-started", "On main"),
        ("https://github.com/acme/kit#quick-start-npm", "On main"),
        ("https://github.com/acme/kit/commit/MAIN#diff-1", "On main"),
        ("https://github.com/acme/kit/commits/feature/new/one/other", "A stranger"),
        ("https://github.com/acme/kit/archive/refs/heads/main.zip", "On main"),
        ("https://codeberg.org/acme/kit/archive/v1.tar.gz", "On main"),
        ("https://gitlab.com/group/acme/kit/-/archive/v1/kit-v1.zip", "On main"),
        ("https://skills.sh/acme/kit", "On main"),
        ("https://github.com/acme/kit/releases/tag/v1", "On main"),
        ("https://gitlab.com/group/acme/kit/-/commit/MAIN", "On main"),
        ("https://gitlab.com/group/acme/kit/-/tags/v1", "On main"),
        ("https://raw.githubusercontent.com/acme/kit/main/my%20skills/folder/SKILL.md", "On main"),
        ("https://raw.githubusercontent.com/acme/kit/refs/heads/feature/new/one/other/tidy/SKILL.md", "A stranger"),
        ("https://bitbucket.org/acme/kit/src/main/", "On main"),
        ("https://bitbucket.org/acme/kit/commits/MAIN", "On main"),
        ("https://codeberg.org/acme/kit/src/branch/feature/new/one/other", "A stranger"),
        ("https://codeberg.org/acme/kit/raw/commit/MAIN/my%20skills/folder/SKILL.md", "On main"),
        ("https://git.example.org/acme/kit/-/blob/feature/.drafts/tidy/SKILL.md", "A draft"),
    ],
)
def test_an_address_installs_updates_and_restores(project, run, kit, address, description):
    address = address.replace("MAIN", kit.git("rev-parse", "main").strip())
    if address.endswith(".git/"):
        kit.path.rename(kit.path.with_name("kit.git"))

    run("skill", "add", address)

    assert description in installed(project)["SKILL.md"].decode()
    assert locked(project)["tidy"]["url"].startswith("https://")
    assert "up to date" in run("skill", "update").stdout


@pytest.mark.parametrize("page", ["", "/my%20skills", "/my%20skills/folder", "/.drafts"])
def test_each_id_that_a_page_gives_installs_that_skill(project, run, kit, page):
    listed = run("skill-discover", "--json", "--source", f"https://github.com/acme/kit/tree/feature/new/one{page}")
    rows = json.loads(listed.stdout)["candidates"]

    assert rows
    for row in rows:
        name = json.loads(run("skill-discover", "--install", row["id"], "--json").stdout)["skills"][0]["name"]
        assert row["description"] in installed(project, name)["SKILL.md"].decode()
        run("skill", "remove", name)


def test_a_page_of_a_commit_or_in_the_settings_works(project, run, kit):
    commit = kit.git("rev-parse", "feature").strip()
    configure(project, team={"url": f"https://github.com/acme/kit/tree/{commit}/other"}, short={"url": "acme/kit"})

    assert len(json.loads(run("skill-discover", "--json").stdout)["candidates"]) == 2
    run("skill-discover", "--install", "team/tidy")

    assert (locked(project)["tidy"]["ref"], locked(project)["tidy"]["path"]) == (commit, "other/tidy")


@pytest.mark.parametrize(
    ("page", "cause"),
    [("main/typo", "no skill at typo"), ("gone/other", "no branch or tag"), ("main/%2E%2E/x", "leads outside")],
)
def test_a_page_that_holds_no_skill_installs_no_other(refused, kit, page, cause):
    assert cause in refused("skill", "add", f"https://github.com/acme/kit/tree/{page}")


def test_an_existing_folder_wins_and_a_missing_one_says_what_was_tried(project, run, refused, kit):
    project.write("acme/kit/tidy/SKILL.md", skill_md("tidy"))

    run("skill", "add", "acme/kit")

    assert locked(project)["tidy"]["url"] == "./acme/kit"
    assert "https://github.com/acme/typo" in refused("skill", "add", "acme/typo")
    assert "not a folder" in refused("skill", "add", "./acme/typo")


def test_the_command_that_discover_suggests_runs_as_it_is(run, kit, tmp_path):
    (line,) = [line for line in run("skill-discover").stderr.splitlines() if line.startswith("  forge ")]
    command = shlex.split(line)[1:]
    (tmp_path / "remote" / command[-1]).parent.mkdir()
    kit.path.rename(tmp_path / "remote" / command[-1])

    assert "On main" in run(*command).stdout


@pytest.mark.parametrize(("address", "kind"), [("github:acme/kit", "git"), ("acme/kit/other", "path")])
def test_a_short_address_in_the_settings_keeps_its_meaning(project, address, kind):
    configure(project, team={"url": address})

    source = configured_sources(open_workspace())["team"]

    assert (source.type, source.shown.removeprefix("./")) == (kind, address)


def test_a_mistyped_path_is_not_looked_for_on_github(project, refused, kit):
    project.write("acme/notes.txt", "")

    assert "not a folder" in refused("skill", "add", "acme/kit/my skills")


@pytest.mark.parametrize(
    "address", ["acme/kit@part", "github:acme/kit@part", "https://skills.sh/acme/kit/part", "skills.sh/acme/kit/Part/"]
)
@pytest.mark.parametrize("command", ["skill add", "skill-discover --install"])
def test_an_address_may_name_one_skill(project, run, kit, command, address):
    kit.git("merge", "-q", "feature/new/one")

    run(*command.split(), address)

    assert {name: entry["url"] for name, entry in locked(project).items()} == {"part": "https://github.com/acme/kit"}


@pytest.mark.parametrize(("end", "cause"), [("@typo", "no skill named 'typo'"), ("#typo", "no branch or tag typo")])
def test_a_mistyped_skill_or_ref_installs_nothing_else(refused, kit, end, cause):
    assert cause in refused("skill", "add", f"acme/kit{end}")
