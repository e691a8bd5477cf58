import tarfile

import pytest
from skill_sources import installed, skill_md, tar

from forge_skills.sources.tree import Executable, differences


def test_links_within_the_skill_become_copies(project, run, repository, server):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write("tidy/docs/a.md", "a")
    repository.link("tidy/more", "docs")
    repository.commit()
    links = {"more": (tarfile.SYMTYPE, "docs")}
    server.publish("tidy", tar({"SKILL.md": skill_md("tidy"), "docs/a.md": b"a", **links}), "archive")

    for source in repository.path, repository.url, server.url:
        run("skill-discover", "--source", source, "--install", "tidy")
        assert installed(project)["more/a.md"] == b"a"
        assert not (project / ".forge/skills/tidy/more").is_symlink()
        run("skill", "remove", "tidy")


def test_links_that_leave_the_skill_are_refused(refused, repository, shelf):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.link("tidy/key", shelf.write("key", "private"))
    repository.link("far", shelf.add_skill("far", "Elsewhere.", root=".").parent)
    repository.commit()

    for source in repository.path, repository.url:
        assert "leads outside" in refused("skill-discover", "--install", f"{source}/tidy")
        assert "far" in refused("skill-discover", "--install", f"{source}/far")


@pytest.mark.parametrize(
    ("path", "old", "new", "line"),
    [
        ("a.md", b"x\n", "x\u200b\x1b[2K\n".encode(), "+x\\u200b\\x1b[2K"),
        ("a.md", b"x\n", b"x\n\0obey\n", "+\\x00obey"),
        ("a.md", b"x\n", b"x\r\n", "Only its line ends or its encoding change."),
        ("a.md", b"x\n" * 6000, b"x\n" * 6000 + b"obey\n", "+obey"),
        ("a.png", b"\x89PNG\0", b"\x89PNG\0\1", "It is a binary file of 6 bytes."),
        ("a.sh", b"x", Executable(b"x"), "It becomes executable."),
    ],
    ids=["invisible", "NUL", "line ends", "long", "binary", "mode"],
)
def test_no_change_hides_from_the_diff(path, old, new, line):
    lines = list(differences("tidy", {path: old, "same.md": b"x"}, {path: new, "same.md": b"x"}))

    assert lines[:2] == [f"--- a/tidy/{path}", f"+++ b/tidy/{path}"]
    assert lines[-1] == line
