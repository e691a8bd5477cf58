import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.discover.profile import dependencies, read_profile
from forge_skills.settings import open_workspace

MARKERS = {
    "go.mod": (
        "require (\n\tgithub.com/go-chi/chi/v5 v5.0.1\n\tgithub.com/a/b2 v1.0.0 // indirect\n)\n",
        "Go",
        ["chi"],
    ),
    "package.json": (
        '{"devDependencies": {"@playwright/test": "1", "@types/react": "1"}}',
        "JavaScript",
        ["playwright", "react"],
    ),
    "pyproject.toml": (
        '[project]\ndependencies = ["FastAPI[all]>=1"]\n[dependency-groups]\ndev = ["ruff"]\n'
        '[tool.setuptools]\npackages = ["mine"]',
        "Python",
        ["fastapi", "ruff"],
    ),
    "requirements.txt": ("# pins\n-r base.txt\npandas==2\n", "Python", ["pandas"]),
    "Cargo.toml": ('[workspace.dependencies]\ntokio = { version = "1" }', "Rust", ["tokio"]),
    "apps/web/Web.csproj": ("<Project />", ".NET", []),
    "composer.json": ("{ broken", "PHP", []),
}


@pytest.mark.parametrize("file", MARKERS)
def test_a_marker_file_gives_its_stack_and_dependencies(project, file):
    text, stack, needed = MARKERS[file]
    project.write(file, text)
    project.write("node_modules/x/mix.exs", "")

    profile = read_profile(open_workspace())

    assert [found.title for found in profile.stacks] == [stack]
    assert list(profile.dependencies) == needed


@pytest.mark.parametrize("home_of_changes", [".forge/changes", "openspec/changes", "specs"])
def test_the_current_change_is_the_branchs_else_the_newest(project, home_of_changes):
    os.utime(project.write(f"{home_of_changes}/pay/spec.md", "# Requirements\nThe system SHALL use Stripe."), (1, 1))
    os.utime(project.write(f"{home_of_changes}/queue/tasks.md", "- [ ] T001 Add Kafka"), (2, 2))
    project.write(f"{home_of_changes}/archive/old/spec.md", "Oracle")
    assert read_profile(open_workspace()).keywords == ["kafka"]

    project.git("switch", "-qc", "feature/pay")

    assert read_profile(open_workspace()).keywords == ["stripe"]


def test_spec_names_the_file_to_read(project, run):
    project.write("specs/pay/spec.md", "Stripe")
    project.write("idea.txt", "Kafka")

    assert json.loads(run("skill-discover", "--spec", "idea.txt", "--json").stdout)["profile"]["keywords"] == ["kafka"]
    assert "absent.md" in run("skill-discover", "--spec", "absent.md", code=3).stderr


def test_links_out_of_the_project_are_not_read(project, shelf):
    project.link("specs/pay/spec.md", shelf.write("private.md", "Diary"))
    project.link("requirements.txt", shelf / "private.md")

    assert not any(read_profile(open_workspace()))


KEYS = st.sampled_from(["dependencies", "require", "packages", "", "@", "a/"])


@given(
    st.recursive(
        st.none() | st.text(max_size=5), lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=8
    )
)
def test_a_manifest_of_any_shape_gives_plain_words(value):
    assert all(name.replace(" ", "").isalnum() for name in dependencies("package.json", json.dumps(value)))


def test_a_manifest_past_the_limit_on_dotted_keys_has_no_dependencies():
    assert dependencies("pyproject.toml", f'{"a." * 40}dependencies = ["fastapi"]\n') == []
