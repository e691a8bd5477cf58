"""What plain `forge doctor` prints."""

import json


def test_doctor_is_content_with_a_healthy_project(project, forge):
    project.add_skill("good", "Fine.")
    report = forge("doctor").stdout
    assert ".claude/skills: 1 skill" in report and report.endswith("1 skill, no problems.\n")


def test_doctor_leads_to_rules_until_there_are_some(project, forge):
    assert "Rules" not in forge("doctor").stdout
    project.add_skill("good", "Fine.")
    assert "forge tune" in forge("doctor").stdout and "forge tune" not in forge("doctor", "--strict").stdout
    project.write(".forge/config.toml", "[route.good]\nalways = true\n")
    assert "forge tune" not in forge("doctor").stdout
    project.write(".claude/hooks/skill-rules.json", "{}")
    assert ".claude/hooks/skill-rules.json" in forge("doctor").stdout


def test_doctor_explains_each_file_and_fails_only_for_a_skip(project, home, forge):
    project.write("skills/colon/SKILL.md", "---\nname: colon\ndescription: Use when: asked\n---\n")
    project.write("skills/bom/SKILL.md", "\ufeff---\nname: bom\ndescription: d\n---\n")
    project.add_skill("blank", "")
    project.add_skill("Bad_Name", "d")
    project.add_skill("needy", "d", header="required-sub-skills: [absent]\n")
    project.add_skill("sdd-x", "d")
    project.add_skill("far", "d", root="skills/a/b/c")
    project.add_skill("ignored", "d")
    project.write(".gitignore", "ignored/\n")
    project.link("skills/away", home.add_skill("away", "d", root="elsewhere").parent)
    home.add_skill("bom", "Another.")
    problems = json.loads(forge("doctor", "--json").stdout)["problems"]
    for folder, kind, words in [
        ("colon", "repaired", "not valid YAML"),
        ("bom", "warning", "byte order mark"),
        ("bom", "shadowed", "hidden by"),
        ("blank", "warning", "no description"),
        ("Bad_Name", "warning", "spec"),
        ("needy", "warning", "absent"),
        ("sdd-x", "excluded", "plumbing"),
        ("ignored", "note", "git ignores"),
        ("away", "note", "only on this machine"),
    ]:
        assert any(
            f"/{folder}/" in p["path"] and p["kind"] == kind and words in p["message"] and p["fix"] for p in problems
        ), words
    assert any("far" in problem["message"] and "extra-roots" in problem["fix"] for problem in problems)
    project.write("skills/empty/SKILL.md", "")
    assert "skills/empty/SKILL.md: the file is empty\n    fix:" in forge("doctor", code=1).stdout


def test_doctor_gives_each_cause_once_and_every_file_when_verbose(project, forge):
    for number in range(30):
        project.write(f"skills/s{number}/SKILL.md", f"---\nname: s{number}\ndescription: Use when: {number}\n---\n")
    brief, verbose = forge("doctor").stdout, forge("doctor", "--verbose").stdout
    assert brief.count("fix:") == 1 and "and 27 more" in brief
    assert (brief.count("SKILL.md"), verbose.count("SKILL.md")) == (3, 30)
    assert ".kiro/skills" in verbose and ".kiro/skills" not in brief


def test_doctor_says_whether_each_agents_hooks_are_installed(project, forge):
    project.add_skill("good", "Fine.")
    assert "Claude Code: none; `forge init`" in forge("doctor").stdout
    forge("init", "--agent=claude")
    assert "installed in .claude/settings.json" in forge("doctor").stdout
    project.write(".claude/settings.json", "{}")
    assert "forge init --agent claude" in forge("doctor").stdout
    (claude,) = json.loads(forge("doctor", "--json").stdout)["hooks"]
    assert claude["lost"] and not claude["installed"]
    forge("doctor", "--strict")
