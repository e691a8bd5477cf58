import os
import shutil
import time

import pytest

from forge_skills import memo
from forge_skills.server.views import Views
from forge_skills.settings import open_workspace
from forge_skills.skills.scan import scan

EDITED = "---\nname: edited\ndescription: Edited.\n---\n"
PLAIN = ".claude/skills/group/plain"


def swap(project, folder, entry):
    (project / folder).rename(project / "away")
    project.write(f"{folder}/{entry}", EDITED)


def relink(project):
    (project / "current").unlink()
    project.link("current", project.write("v2/linked/SKILL.md", EDITED).parent.parent)


CHANGES = {
    "edit": lambda project: (project / PLAIN / "SKILL.md").write_text(EDITED),
    "replace": lambda project: project.write("next", EDITED).replace(project / PLAIN / "SKILL.md"),
    "edit by a hard link": lambda project: (project / "twin").write_text(EDITED),
    "edit behind a link": lambda project: (project / "v1/linked/SKILL.md").write_text(EDITED),
    "delete": lambda project: shutil.rmtree(project / PLAIN),
    "add": lambda project: project.add_skill("new", "New."),
    "add a sub-skill": lambda project: project.write(f"{PLAIN}/part/SKILL.md", EDITED),
    "add a root": lambda project: project.add_skill("new", "New.", root=".agents/skills"),
    "swap a group": lambda project: swap(project, ".claude/skills/group", "plain/SKILL.md"),
    "swap the folder above a root": lambda project: swap(project, ".claude", "skills/group/plain/SKILL.md"),
    "swap the folder above a link's target": lambda project: swap(project, "v1", "linked/SKILL.md"),
    "turn a link that a link leads through": relink,
    "exclude": lambda project: project.write(".forge/config.toml", '[registry]\nexclude = ["plain"]\n'),
}


@pytest.fixture
def look(project, monkeypatch):
    monkeypatch.setattr(memo, "_SETTLE_NS", 0)  # as if the files were old, so that the scan trusts its stamps
    os.link(project.add_skill("plain", "In a group.", root=".claude/skills/group"), project / "twin")
    project.add_skill("linked", "Elsewhere.", root="v1")
    project.link(".claude/skills/linked", project.link("current", project / "v1") / "linked")
    time.sleep(0.02)  # a tick of the disk's clock
    views = Views(str(project.path))
    return lambda: views.current("personal").catalog


@pytest.mark.parametrize("change", CHANGES)
def test_the_very_next_look_sees_a_change(project, look, change):
    before = [look() for _ in range(3)]
    assert before[1] is before[2]

    CHANGES[change](project)

    assert before[2].skills != look().skills == scan(open_workspace(project.path), fresh=True).skills
