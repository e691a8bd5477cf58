import json


def test_list_filters_and_counts(project, home, forge):
    project.add_skill("tdd", "Testing first.", header="skill-type: RIGID\n")
    project.add_skill("docs", "Write docs.")
    home.add_skill("fuzz", "Random TESTING.")
    assert forge("list").stdout.endswith("3 skills: 2 project, 1 global, 0 plugin\nBy type: 2 FLEXIBLE, 1 RIGID\n")
    assert "2 of 3 skills" in forge("list", "testing").stdout
    (skill,) = json.loads(forge("list", "testing", "--scope", "global", "--json").stdout)["skills"]
    assert (skill["folder"], skill["root"]) == (str(home / ".claude/skills/fuzz"), str(home / ".claude/skills"))


def test_doctor_is_content_with_a_healthy_project(project, forge):
    project.add_skill("good", "Fine.")
    report = forge("doctor").stdout
    assert ".claude/skills: 1 skill" in report and report.endswith("1 skill, no problems.\n")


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
        ("colon", "repaired", "unquoted colon"),
        ("colon", "warning", "Copilot would drop"),
        ("bom", "warning", "Codex would drop"),
        ("bom", "shadowed", "hidden by"),
        ("blank", "warning", "no description"),
        ("Bad_Name", "warning", "spec"),
        ("needy", "warning", "absent"),
        ("sdd-x", "excluded", "plumbing"),
        ("far", "excluded", "too deep"),
        ("ignored", "warning", "git ignores"),
        ("away", "note", "outside the project"),
    ]:
        assert any(
            f"/{folder}/" in p["path"] and p["kind"] == kind and words in p["message"] and p["fix"] for p in problems
        ), words
    project.write("skills/empty/SKILL.md", "")
    assert "skills/empty/SKILL.md: the file is empty\n    fix:" in forge("doctor", code=1).stdout
