import pytest

from forge_skills import ForgeError, list_skills
from forge_skills.settings import open_workspace

USER = ".config/forge-skills/config.toml"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_project_overrides_the_user_however_the_file_was_saved(project, home, encoding):
    home.write(USER, '[delegate]\nlimit = 9\n[commands]\n"/a" = ["x"]\n')
    project.write(".forge/config.toml", '[delegate]\r\nlimit = 2\r\n[commands]\r\n"/b" = ["y"]\r\n'.encode(encoding))
    settings = open_workspace().settings
    assert (settings.limit, settings.commands) == (2, {"/a": ["x"], "/b": ["y"]})


def test_a_users_settings_never_change_project_rows(project, home):
    home.write(USER, '[registry]\nexclude = ["*-notes"]\nmax-depth = 1\nextra-roots = ["~/more"]\n')
    project.add_skill("our-notes", "d", root="skills/group")
    home.add_skill("my-notes", "d")
    home.add_skill("extra", "d", root="more")
    assert [(skill.name, skill.scope) for skill in list_skills().skills] == [
        ("our-notes", "project"),
        ("extra", "global"),
    ]


def test_what_a_project_may_not_set_is_ignored_with_a_warning(project, home, forge):
    home.add_skill("outside", "d", root="private")
    project.add_skill("inside", "d", root="tools")
    project.link("way-out", home / "private")
    text = 'colour = 1\n[registry]\nextra-roots = ["tools", "../home/private", "way-out"]\n[mcp.x]\ncommand = "x"\n'
    project.write(".forge/config.toml", text)
    done = forge("list")
    assert "inside" in done.stdout and "outside" not in done.stdout
    assert all(word in done.stderr for word in ("colour", "../home/private", "way-out", "[mcp]"))
    assert open_workspace().settings.mcp == {}


@pytest.mark.parametrize(
    "text",
    [
        "[registry",
        "registry = 1",
        '[registry]\nglobals = "all"',
        "[delegate]\nlimit = 0",
        '[registry]\nextra-roots = ["\\u0000"]',
    ],
)
def test_a_bad_setting_names_its_file(project, text):
    project.write(".forge/config.toml", text)
    with pytest.raises(ForgeError, match=r"config\.toml"):
        open_workspace()


def test_the_project_is_the_nearest_marked_folder_short_of_home(project, home):
    assert open_workspace(project.write("src/deep/x", "").parent).project == str(project.path)
    assert open_workspace(project.write("tree/.git", "gitdir: x").parent).project == str(project / "tree")
    home.git("init", "-q")
    assert open_workspace(home.write("notes/x", "").parent).project == str(home / "notes")
    assert open_workspace(home.path).project is None
    assert open_workspace(home.path.anchor).project is None


def test_settings_in_a_folder_out_of_reach_are_ignored_with_a_warning(project, home):
    home.link(".config", ".config")
    (warning,) = open_workspace().settings.warnings
    assert "config.toml cannot be reached" in warning


def test_a_malformed_source_costs_one_warning(project, forge):
    project.add_skill("good", "d", root="shelf")
    project.write(".forge/config.toml", '[sources.bad]\ntype = "svn"\n[sources.shelf]\ntype = "path"\npath = "shelf"\n')
    done = forge("skill-discover")
    assert "shelf/good" in done.stdout
    assert done.stderr.count("sources.bad.type") == 1


@pytest.mark.parametrize(("link", "target"), [(".forge/config.toml", "own/config.toml"), (".forge", "own")])
def test_a_link_out_gives_settings_only_if_it_is_the_users_own(project, home, link, target):
    home.write("own/config.toml", "private = 1\n[delegate]\nlimit = 2\n")
    project.link(link, home / target)
    assert open_workspace().settings.limit == 2

    project.git("add", "-A")
    settings = open_workspace().settings

    (warning,) = settings.warnings
    assert settings.limit == 5 and "a link that came with the project" in warning


def test_the_projects_of_one_repository_may_share_settings_by_a_link(project):
    project.write("forge.toml", "[delegate]\nlimit = 2\n")
    project.link("web/.forge/config.toml", "../../forge.toml")
    project.git("add", "-A")
    assert open_workspace(project / "web").settings.limit == 2


def test_a_link_out_is_refused_where_git_cannot_be_asked(project, home, monkeypatch):
    project.link(".forge/config.toml", home.write("own.toml", ""))
    monkeypatch.setenv("PATH", "")
    with pytest.raises(ForgeError, match="git cannot say"):
        open_workspace()


def test_only_the_first_unknown_keys_are_named(project):
    project.write(".forge/config.toml", "".join(f"registry{number} = 1\n" for number in range(100)))
    *named, last = open_workspace().settings.warnings
    assert len(named) == 50 and "Did you mean" in named[-1] and "more faults" in last


def test_a_projects_outsize_settings_are_refused(project):
    project.write(".forge/config.toml", "#" * 300_000)
    with pytest.raises(ForgeError, match="larger than"):
        open_workspace()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("```toml\n[delegate]\n```\n", "Markdown fence"), ("[delegate]\nlimit\xa0= 2\n", "no-break space")],
)
def test_settings_pasted_from_a_page_are_refused_with_the_cause(project, forge, text, cause):
    project.write(".forge/config.toml", text)
    assert cause in forge("list", code=3).stderr


@pytest.mark.parametrize("text", ["judge = 3", "[judge]\nuse = 1\nodd = 2", '[judge]\ncommand = ["x"]', "mcp = []"])
def test_a_projects_judge_or_servers_are_ignored_however_they_are_written(project, text):
    project.write(".forge/config.toml", text)
    settings = open_workspace().settings
    (warning,) = settings.warnings
    assert "only your own settings" in warning
    assert not (settings.judge.use or settings.judge.command or settings.mcp)


@pytest.mark.parametrize(
    ("lines", "named"),
    [
        ('use = "claude"\ncommand = ["x"]', "both use and command"),
        ("command = []", "judge.command must be a program"),
        ('command = [" "]', "judge.command must be a program"),
        ('command = "ollama run"', "judge.command must be a program"),
    ],
)
def test_a_mistake_in_the_users_judge_is_named(project, home, lines, named):
    home.write(USER, f"[judge]\n{lines}\n")
    with pytest.raises(ForgeError, match=named):
        open_workspace()


def test_a_link_in_an_unpacked_archive_gives_no_settings(home):
    private = home.write("own/config.toml", "[delegate]\nlimit = 1\n")
    home.link("unpacked/.forge/config.toml", private)

    settings = open_workspace(home / "unpacked").settings

    assert settings.limit == 5
    assert "a link that came with the project" in settings.warnings[0]
