import re
import shutil
import subprocess
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs/first-skill.md"


@pytest.mark.skipif(not shutil.which("sh"), reason="the page's commands are for a POSIX shell")
def test_the_newcomers_page_works_as_written(tmp_path):
    script = "".join(re.findall(r"(?s)```sh\n(.*?)```", PAGE.read_text("utf-8")))
    done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("## Skills to load before work") == 2
    assert done.stdout.count("3 passed, 0 failed.") == 1
