import pytest

from forge_skills.errors import ForgeError
from forge_skills.routing.delegate import Request
from forge_skills.server.views import open_view


def team(folder):
    return open_view(str(folder), personal=False)


@pytest.mark.parametrize("moved", [".claude", "lib"])
def test_a_skill_leaves_the_teams_view_when_a_folder_above_it_is_moved_out(project, home, moved):
    project.add_skill("plain", "In the root.")
    project.add_skill("linked", "Elsewhere.", root="lib")
    project.link(".agents/skills/linked", "../../lib/linked")

    before = team(project.path)
    project.link(moved, (project / moved).rename(home / "away"))
    after = team(project.path)

    assert len(before.catalog.skills) == 2
    assert [skill.name for skill in after.catalog.skills] == ["linked" if moved == ".claude" else "plain"]


def test_the_team_learns_nothing_of_the_owners_links_or_servers(project, home):
    project.add_skill("go", "Write Go.", header='paths: ["*.go"]\nmcp-requirements: {required: [docs]}\n')
    files = ["src/a.go", "out/a.go", str(home / "shortcut/a.go"), str(home / "shortcut/../a.go")]

    def answers():
        view = team(project.path)
        return [view.delegate(Request("Tidy up", (file,))).as_json() for file in files]

    project.link("out", home.write("hidden/deep/a.go", "").parent)
    before = answers()
    home.link("shortcut", home / "hidden/deep")
    home.write(".claude.json", '{"mcpServers": {"docs": {"command": "docs"}}}')

    assert answers() == before
    assert "hidden" not in str(before)
    assert "src/a.go matches" in str(before[0])
    assert all(answer["selected"] for answer in before)


def test_the_team_gets_a_sub_skill_that_is_required_by_its_folders_name(project):
    project.add_skill("go", "Write Go.", header="required-sub-skills: [style]\n")
    project.write(".claude/skills/style/SKILL.md", "---\nname: house-style\ndescription: Ours.\n---\n")

    view = team(project.path)

    assert [match.skill.name for match in view.delegate(Request("", skills=("go",))).selected] == ["house-style", "go"]


def test_the_team_sees_what_git_would_commit_and_nothing_else(project):
    project.git("init", "-q")
    project.write(".gitignore", ".claude/\n")
    shared = project.add_skill("review", "The team's.", root=".agents/skills")
    package = project.add_skill("cart", "The package's.", root="web/.agents/skills")
    for name, root in ("review", ".claude/skills"), ("diary", ".claude/skills"), ("todo", "web/.claude/skills"):
        project.add_skill(name, "Private.", root=root)

    assert {skill.path for skill in team(project / "web").catalog.skills} == {str(shared), str(package)}
    assert len(open_view(str(project / "web"), personal=True).catalog.skills) == 4

    project.write(".gitignore", ".claude/\n/.agents/\n")
    assert [skill.name for skill in team(project / "web").catalog.skills] == ["cart"]


def test_a_tasks_text_tells_the_team_nothing_of_the_owners_files(project, home):
    project.add_skill("go", "Write Go.", header='paths: ["**/*"]\n')
    outside = project.path.parent / "secret"
    paths = [".env.prod", "private/plans", '"my notes.x"', "~/secret", outside, "../secret", "/ci/job/private/a.go"]
    paths += [str(outside).replace("/", "\\"), f"[a]({outside})", f"{project.path}/private", "a/private/a.go"]

    def answers():
        view = team(project.path)
        return [view.delegate(Request(f"Fix the bug in {path}")).as_json() for path in ["it", *paths]]

    before = answers()
    for file in ".env.prod", "private/plans/x", "private/a.go", "my notes.x", "../secret/x", "go.mod", "a/x":
        project.write(file, "")
    home.write("secret/x", "")

    assert answers() == before


def test_the_paths_in_the_teams_task_count_as_its_files(project):
    project.add_skill("go", "Write Go.", header='paths: ["src/**/*.go"]\n')

    task = f"Tidy {project.path}/src/a/b.go, src/c.go,src/d.go:12 and src/e.go"

    result = team(project.path).delegate(Request(task))

    assert result.files == ("src/a/b.go", "src/c.go", "src/d.go", "src/e.go")
    assert [match.skill.name for match in result.selected] == ["go"]


def test_the_team_gets_nothing_while_git_cannot_say_what_it_ignores(project, monkeypatch):
    project.add_skill("diary", "Perhaps private.")
    monkeypatch.setenv("PATH", "")

    assert open_view(str(project.path), personal=True).catalog.skills
    with pytest.raises(ForgeError, match="git could not be asked"):
        team(project.path)
