import tarfile

from skill_sources import installed, skill_md, tar


def test_links_within_the_skill_become_copies(project, run, repository, server):
    repository.write("tidy/SKILL.md", skill_md("tidy"))
    repository.write("tidy/docs/a.md", "a")
    repository.link("tidy/more", "docs")
    repository.commit()
    links = {"more/a.md": (tarfile.SYMTYPE, "../docs/a.md")}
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
