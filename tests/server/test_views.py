import asyncio

import pytest

from forge_skills.catalog import memo
from forge_skills.server.views import Views


@pytest.mark.parametrize("moved", [".claude", "lib"])
def test_a_skill_leaves_the_teams_view_when_a_folder_above_it_is_moved_out(project, home, monkeypatch, moved):
    monkeypatch.setattr(memo, "_SETTLE_NS", 0)  # as if the files were old, so that the scan trusts its stamps
    project.add_skill("plain", "In the root.")
    project.link(".agents/skills/linked", project.add_skill("linked", "Elsewhere.", root="lib").parent)

    async def look_around_the_move():
        views = Views(str(project.path))
        before = [await views.current("team") for _ in range(3)]
        project.link(moved, (project / moved).rename(home / "away"))
        return before, await views.current("team")

    before, after = asyncio.run(look_around_the_move())

    assert before[1] is before[2]
    assert len(before[2].catalog.skills) == 2
    assert [skill.name for skill in after.catalog.skills] == ["linked" if moved == ".claude" else "plain"]
