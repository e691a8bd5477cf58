"""Install forge as users do, outside the checkout, and run the main job."""

import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from support import Folder

CHECKOUT = Path(__file__).parent.parent


@pytest.fixture
def source(tmp_path):
    folder = Folder(tmp_path / "source")
    for name in "forge_skills", "templates":
        shutil.copytree(CHECKOUT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(CHECKOUT / name, folder / name)
    return folder


def wheel(source):
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", source.path], check=True, capture_output=True)
    return next(source.path.glob("dist/*.whl"))  # built from the sdist, so that is whole too


def git_url(source):
    for step in ("init", "-q"), ("add", "-A"), ("commit", "-qm", "Add forge"):
        source.git(*step)
    return f"git+{source.path.as_uri()}"


@pytest.mark.parametrize("target", [wheel, git_url])
def test_an_installed_forge_does_the_main_job(source, project, tmp_path, target):
    environment = tmp_path / "environment"
    venv.create(environment)
    # The dependencies are borrowed from this environment, so that the test needs no network.
    packages = next(environment.glob("**/site-packages"))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    scripts = environment / Path(sys.executable).parent.name
    install = ["-m", "pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed"]
    subprocess.run([scripts / "python", *install, target(source)], check=True, capture_output=True)

    def output(*command):
        return subprocess.check_output([scripts / command[0], *command[1:]], text=True)

    skill = project.add_skill("go-testing", "Use when writing Go tests.")
    assert str(packages) in output("python", "-c", "import forge_skills; print(forge_skills.__file__)")
    assert "1 skill" in output("forge", "skill-registry", "refresh")
    assert "| go-testing |" in (project / ".forge/skill-registry.md").read_text()
    assert f"- {skill}\n" in output("forge-skills", "delegate", "write Go tests")
