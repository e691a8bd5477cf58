import pytest


@pytest.mark.parametrize(
    "body",
    [
        "[a](references/gone.md)",
        "[a](gone.md#part)",
        "![a](assets/icon@2x.png)",
        '[a](<no such.md> "Title")',
        "[a][b]\n\n[b]: ./gone.md",
        "| a |\n|---|\n| [b](../other/SKILL.md) |",
        "- [`gone.py`](scripts/gone.py)",
        "[a](gone/)",
        "[a](a%00b.md)",
    ],
)
def test_a_dead_link_is_a_mistake(project, mistakes, body):
    project.add_skill("a", "Sound.", body=body)
    project.write(".claude/skills/a/references/here.md", "Here.")
    (mistake,) = mistakes()
    assert "leads nowhere" in mistake


@pytest.mark.parametrize(
    "body",
    [
        "[a](references/here.md) [b](references/here.md#part) [c](./references/) [d](references/here.md?raw=1)",
        "[a](references/here.md:12) [b](../a/SKILL.md) [c](docs/guide.md)",
        "[a](two%20words.md) [b](<two words.md>) [c](caf%C3%A9.md) [d](café.md) [e](100%25.md)",
        "`[a](gone.md)`\n\n```md\n[a](gone.md)\n```\n\n    [a](gone.md)\n\n<!-- [a](gone.md) -->\n\\[a](gone.md)",
        "1. Step\n\n   ~~~\n   [a](gone.md)\n   ~~~",
        "[a](#part) [b]() [c](https://example.com/a.md) [d](mailto:a@example.com) [e](//example.com/a) [f](/docs/a)",
        "[a](www.example.de/a) [b](example.com/a) [c](~/notes.md) [d](skill://a/b.md) [e](a@example.com)",
        "[a]({file}.md) [b](${CLAUDE_SKILL_DIR}/x.md) [c](docs/<name>.md) [d](URL) [e](...) [f](path/to/file.md)",
        "[a]($ARGUMENTS) [b](adr/NNNN-title.md) [c](%7Bname%7D.md) handlers[name](event)",
    ],
)
def test_these_are_no_dead_links(project, mistakes, body):
    project.add_skill("a", "Sound.", body=body)
    for name in "references/here.md", "two words.md", "café.md", "100%25.md":
        project.write(f".claude/skills/a/{name}", "Here.")
    project.write("docs/guide.md", "Here.")
    assert not mistakes()


def test_a_dead_link_is_named_with_its_line(project, forge):
    project.add_skill("a", "Has [no](link.md) in the header.", body="One.\nTwo [a](gone.md), [again](gone.md).")
    report = forge("doctor").stdout
    assert "a/SKILL.md:6: the link to gone.md leads nowhere" in report and "1 problem" in report


def test_a_skills_other_files_are_checked_but_not_a_templates_links(project, mistakes):
    project.add_skill("a", "Sound.")
    project.write(".claude/skills/a/references/more.md", "[a](gone.md) [b](references/more.md) [c](more.md)")
    project.write(".claude/skills/a/assets/page.md", "[a](later.md) hid\u200bden")
    hidden, dead = mistakes()
    assert "assets/page.md" in hidden and "U+200B" in hidden
    assert "references/more.md: the link to gone.md" in dead


@pytest.mark.parametrize("mark", ["[a](", "![", "<a ", "a\n"])
def test_a_file_that_would_take_seconds_to_parse_is_named_instead(project, forge, mark):
    project.add_skill("a", "Sound.", body="[a](gone.md)\n\n" + mark * 200_000)
    assert "its links were not checked" in forge("doctor", "--strict").stdout


def test_a_long_file_of_prose_still_has_its_links_checked(project, mistakes):
    project.add_skill("a", "Sound.", body=("Plain words. " * 20 + "\n") * 3000 + "[a](gone.md)")
    assert len(mistakes()) == 1
