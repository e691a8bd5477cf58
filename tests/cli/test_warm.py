"""The path that users are on nearly always: files old enough for the cache to trust.

A file is trusted about two seconds after its last change, so all the projects are built first and share one wait.
"""

import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import Folder

pytestmark = pytest.mark.imports  # each one sees that the run was warm by what it loaded

REFRESH = ("skill-registry", "refresh")
DELEGATE = ("delegate", "write Go tests")
GO = "Use when writing Go tests."
HEAVY = {
    "click",
    "yaml",
    "frontmatter",
    "jinja2",
    "markdown_it",
    "rich",
    "httpx",
    "mcp",
    "prompt_toolkit",
    "dataclasses",
}
HELPER = "---\nname: helper\ndescription: {}\n---\n"


class Place:
    """A project with a home of its own."""

    def __init__(self, path):
        self.project, self.home = Folder(path / "project"), Folder(path / "home")
        self.project.write(".forge/config.toml", "")
        self.project.write(".claude/agents/helper.md", HELPER.format("Helps."))
        self.project.add_skill("go-testing", GO)
        self.project.add_skill("pdf", "Merge PDF files.")
        self.home.add_skill("diary", "Keep a diary.")
        self.home.add_skill("plants", "Water the plants.")

    def run(self, *arguments, **variables):
        home = str(self.home.path)
        environment = os.environ | {"HOME": home, "USERPROFILE": home} | variables
        command = [Path(sys.executable).with_name("forge"), *arguments]
        return subprocess.run(
            command, cwd=self.project.path, env=environment, capture_output=True, text=True, check=True
        )

    def imports(self, *arguments):
        return set(re.findall(r"(?m)\| +(\S+)$", self.run(*arguments, PYTHONPROFILEIMPORTTIME="1").stderr))

    def registry(self):
        return (self.project / ".forge/local/skill-registry.md").read_text()


def edit_keeping_size_and_date(place):
    path = place.project / ".claude/skills/pdf/SKILL.md"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"Merge", b"Split"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


# Each change, and some text that it adds to the registry or takes out of it.
CHANGES = {
    "edit": (edit_keeping_size_and_date, "Split PDF"),
    "addition": (lambda place: place.project.add_skill("late", "d"), "| late |"),
    "new-root": (lambda place: place.home.add_skill("late", "d", root=".agents/skills"), "| late |"),
    "removal": (lambda place: shutil.rmtree(place.home / ".claude/skills/diary"), "| diary |"),
    "agent-edit": (lambda place: place.project.write(".claude/agents/helper.md", HELPER.format("Tidies.")), "Tidies."),
    "agent-removal": (lambda place: (place.project / ".claude/agents/helper.md").unlink(), "| helper |"),
    "settings": (lambda place: place.project.write(".forge/config.toml", '[registry]\nexclude = ["pdf"]'), "| pdf |"),
}


@pytest.fixture(scope="module")
def places(tmp_path_factory):
    top = tmp_path_factory.mktemp("warm").resolve()
    built = {name: Place(top / name) for name in (*CHANGES, "unchanged", "routed")}
    time.sleep(2.3)
    return built


def warmed(place):
    """The first run writes the registry, and must not leave the later ones anything to read again."""
    place.run(*REFRESH)
    assert not HEAVY & place.imports(*REFRESH)
    return place


@pytest.mark.parametrize("name", CHANGES)
def test_a_warm_refresh_notices_a_change(places, name):
    change, text = CHANGES[name]
    place = warmed(places[name])
    was_there = text in place.registry()
    change(place)
    assert place.run(*REFRESH).stdout.startswith("Wrote")
    assert (text in place.registry()) != was_there


def test_a_warm_delegate_notices_changes(places):
    place = warmed(places["routed"])
    assert "go-testing" in place.run(*DELEGATE).stdout
    shutil.rmtree(place.project / ".claude/skills/go-testing")
    place.project.add_skill("pdf", GO)
    block = place.run(*DELEGATE).stdout
    assert "pdf" in block and "go-testing" not in block


@pytest.mark.parametrize(
    "arguments", [REFRESH, (*DELEGATE, "--json"), ("list", "--json"), ("load", "pdf"), ("doctor",)]
)
def test_a_warm_answer_equals_a_cold_one(places, tmp_path, arguments):
    place = warmed(places["unchanged"])
    cold = place.run(*arguments, XDG_CACHE_HOME=str(tmp_path / "empty"))
    place.run(*arguments)
    warm = place.run(*arguments)
    assert (warm.stdout, warm.stderr) == (cold.stdout, cold.stderr) != ("", "")


def test_a_warm_run_imports_no_heavy_library(places):
    place = warmed(places["unchanged"])
    assert {"click", "yaml", "jinja2"} <= place.imports("-C", ".", *REFRESH, "--force")
    assert not {*HEAVY, "sqlite3", "forge_skills.registry.document"} & place.imports(*REFRESH)
    place.run(*DELEGATE)
    assert not HEAVY & place.imports(*DELEGATE)
