import json

from skill_sources import Repository, configure, installed, locked, skill_md


def test_a_marketplace_offers_its_plugins_skills_wherever_they_are_kept(project, run, repository, tmp_path):
    outside = Repository(tmp_path / "outside")
    outside.write("sub/skills/far/SKILL.md", skill_md("far"))
    commit = outside.commit()
    for path in "plugins/a/skills/tidy", "plugins/b/skills/tidy", "picked/chosen", "picked/unchosen", "skills/stray":
        repository.write(f"{path}/SKILL.md", skill_md(path.split("/")[-1], path))
    repository.write("plugins/a/agents/helper.md", skill_md("helper"))
    plugins = [
        {"name": "a", "source": "./plugins/a"},
        {"name": "b", "source": "./plugins/b"},
        {"name": "c", "source": "./", "strict": False, "skills": ["./picked/chosen"]},
        {"name": "d", "source": {"source": "git-subdir", "url": outside.url, "path": "sub"}},
        {"name": "e", "source": "../outside/sub"},
    ]
    repository.write(".claude-plugin/marketplace.json", json.dumps({"plugins": plugins}))
    repository.commit()
    configure(project, m={"url": repository.url})

    listed = run("skill-discover", "--json")
    run("skill-discover", "--install", "m/far")
    run("skill-discover", "--install", "m/b:tidy")

    names = {row["name"] for row in json.loads(listed.stdout)["candidates"]}
    assert names == {"a:tidy", "b:tidy", "chosen", "far", "stray"}
    assert "leads outside" in listed.stderr
    assert locked(project)["far"]["commit"] == commit
    assert b"plugins/b" in installed(project)["SKILL.md"]
    assert "up to date" in run("skill", "outdated").stdout


def test_plugins_are_read_as_claude_code_reads_them(run, repository, tmp_path):
    outside = Repository(tmp_path / "outside")
    for path in "extra/far", "skills/further":
        outside.write(f"{path}/SKILL.md", skill_md(path.split("/")[-1]))
    outside.commit()
    paths = ["plugins/bare/skills/a", "tools/top/skills/b", "plugins/loose/extra/c", "plugins/loose/skills/d"]
    for path in *paths, "plugins/e", "skills/f", "skills/unlisted":
        repository.write(f"{path}/SKILL.md", skill_md(path.split("/")[-1]))
    plugins = [
        {"name": "bare", "source": "bare"},
        {"name": "top", "source": "./tools/top"},
        {"name": "loose", "source": "./plugins/loose", "strict": False, "skills": ["./extra/c"]},
        {"name": "single", "source": "./plugins/e"},
        {"name": "root", "source": "./", "skills": ["./skills/f"]},
        {"name": "outside", "source": {"source": "url", "url": outside.url}, "skills": ["./extra"]},
        {"name": "vanished", "source": "./nowhere"},
    ]
    manifest = {"metadata": {"pluginRoot": "./plugins"}, "plugins": plugins}
    repository.write(".claude-plugin/marketplace.json", json.dumps(manifest))
    repository.commit()

    for source in repository.path, repository.url:
        said = run("skill-discover", "--json", "--source", source)
        names = {row["name"] for row in json.loads(said.stdout)["candidates"]}
        assert names == {*"abcdef", "far", "further", "unlisted"}
        assert "vanished" in said.stderr
