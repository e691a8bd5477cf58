"""Every test gets a home and a project of its own, and no agent's variables."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support import Folder, forge_command

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

AGENT_PREFIXES = ("XDG_", "CLAUDE", "ANTHROPIC", "CODEX", "GEMINI", "COPILOT", "OPENCODE", "CURSOR", "FORGE")
SCRIPTS = Path(sys.executable).parent


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    folder = Folder(tmp_path.resolve() / "home")
    for name in list(os.environ):
        if name.startswith(AGENT_PREFIXES) or name in (
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "VIRTUAL_ENV",
            "CONDA_PREFIX",
        ):
            monkeypatch.delenv(name)
    for name in "HOME", "USERPROFILE":
        monkeypatch.setenv(name, str(folder.path))
    for role in "AUTHOR", "COMMITTER":
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("PATH", f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("FORGE_TIME_LIMIT", "600")  # a busy machine could reach the usual one
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def project(tmp_path, home, monkeypatch):
    """An empty git repository, which is also the current folder."""
    folder = Folder(tmp_path.resolve() / "project")
    folder.git("init", "-q")
    monkeypatch.chdir(folder.path)
    return folder


@pytest.fixture
def forge(project):
    """Run the installed command in the project, and insist on an exit code (`code=None` takes any)."""

    def run(*arguments, stdin="", code=0, env=None, **options):
        done = subprocess.run(
            forge_command(*arguments),
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | (env or {}),
            **{"timeout": 120, **options},
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), done.stderr
        return done

    return run


@pytest.fixture
def trusting(monkeypatch):
    """Trust stamps at once, as if every file were old."""
    monkeypatch.setattr("forge_skills.store._TICK_NS", 0)


@pytest.fixture
def rule(project):
    """Add a skill that no task's words reach, with these lines as its rule."""

    def add(name, lines, description="How we work here."):
        config = project / ".forge/config.toml"
        earlier = config.read_text() if config.exists() else ""
        project.write(".forge/config.toml", f"{earlier}[route.{name}]\n{lines}\n")
        return project.add_skill(name, description)

    return add


@pytest.fixture
def hook(forge):
    def run(agent, event, **payload):
        printed = forge("hook", agent, event, stdin=json.dumps(payload)).stdout
        return json.loads(printed) if printed else None

    return run
