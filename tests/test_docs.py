import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parent.parent
PAGES = [CHECKOUT / "README.md", CHECKOUT / "CHANGELOG.md", *sorted(CHECKOUT.glob("docs/*.md"))]


def test_the_command_reference_is_what_the_commands_say():
    # In a process of its own, since click keeps the help option that an earlier test made it build.
    script = "import write_commands as docs, sys; sys.exit(docs.PAGE.read_text('utf-8') != docs.page())"
    done = subprocess.run([sys.executable, "-B", "-c", script], cwd=CHECKOUT / "docs")
    assert done.returncode == 0, "run python docs/write_commands.py"


def test_the_library_example_runs(project, capsys):
    path = project.add_skill("go-testing", "Use when writing Go tests.")
    exec(re.search(r"(?s)```python\n(.*?)```", (CHECKOUT / "docs/library.md").read_text("utf-8"))[1], {})
    assert capsys.readouterr().out == f"go-testing load {path}\n"


def test_the_readmes_first_delegation_prints_what_the_readme_shows(project, forge):
    readme = PAGES[0].read_text("utf-8")
    shutil.copytree(CHECKOUT / ".forge/skills", project / ".forge/skills")
    block = forge("delegate", re.search(r'forge delegate "(.*?)"', readme)[1]).stdout
    assert f"```markdown\n{block.replace(str(project.path), '/path/to/forge')}```" in readme


def test_ci_runs_the_readmes_test_command():
    assert re.search(r"(?m)^python3 .*pytest.*", PAGES[0].read_text("utf-8"))[0] in (CHECKOUT / ".ci/run").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_between_pages_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([\w./-]+\.(?:md|svg))(?:#([\w-]+))?\)", page.read_text("utf-8")):
        headings = re.findall(r"(?m)^#+ (.*)", (page.parent / file).read_text("utf-8"))
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
        ]
