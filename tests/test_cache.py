import os
import shutil
import subprocess
import sys

import pytest

from forge_skills import cache


def test_a_shared_cache_keeps_as_many_as_it_is_told_to():
    for number in range(50):
        path = cache.shared_cache("answers", str(number), most=40)
        cache.store(path, "key", number)
    assert len(os.listdir(os.path.dirname(path))) == 40


@pytest.mark.parametrize(
    ("module", "is_read_again"),
    [
        ("text.py", True),
        ("skills/parse.py", True),
        ("agents/table.py", True),
        ("skills/walk.py", True),
        ("routing/words/terms.py", False),
    ],
)
def test_the_caches_are_rebuilt_when_the_code_behind_them_changes(project, home, tmp_path, module, is_read_again):
    """An install from git changes the code, and not the version."""
    copy = shutil.copytree(cache.PACKAGE, tmp_path / "copy/forge_skills")
    project.add_skill("pdf", "Merge PDF files.")
    program = (
        "import sys, forge_skills, forge_skills.memo as memo; memo._SETTLE_NS = -10**12;"
        "assert forge_skills.delegate('merge the PDF files').selected;"
        "print('forge_skills.skills.parse' in sys.modules)"
    )

    def run():
        """Whether skills were parsed, and how many segments the index has."""
        variables = os.environ | {"PYTHONPATH": str(copy.parent)}
        said = subprocess.check_output([sys.executable, "-c", program], env=variables, text=True)
        return said == "True\n", len(list((home / ".cache/forge-skills/index").glob("*-*-*-*")))

    assert (run(), run()) == ((True, 1), (False, 1))
    (copy / module).write_text(f"{(copy / module).read_text('utf-8')}\n", "utf-8")
    assert run() == (is_read_again, 2)
