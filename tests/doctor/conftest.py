import json

import pytest

from forge_skills.cli.main import main


@pytest.fixture
def mistakes(project, capsys):
    """Run `doctor --strict`, hold its exit code to what it reports, and return "path: message" for each mistake."""

    def run(*arguments):
        code = main(["doctor", "--strict", "--json", *map(str, arguments)])
        found = [problem for problem in json.loads(capsys.readouterr().out)["problems"] if problem["mistake"]]
        assert code == bool(found)
        assert all(problem["fix"] for problem in found)
        return [f"{problem['path'].removeprefix(f'{project.path}/')}: {problem['message']}" for problem in found]

    return run
