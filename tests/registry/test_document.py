import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from forge_skills import Catalog, Skill
from forge_skills.registry.document import Row, cell, compare, has_rows, render, rows_of
from forge_skills.text import one_line

PIECES = [
    *"\\|`*_~<>[]()!&#;@ \n\r\ta1/:.\x1b\u2028",
    "**",
    "``",
    "<b>",
    "<!--",
    "&amp;",
    "](x)",
    "{{ 7 }}",
    "é",
    "\ud800",
]


@settings(max_examples=400)
@given(st.text() | st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_description_survives_as_one_row_of_text(description):
    skill = Skill("name", "project", description, "/p/skills/name/SKILL.md")
    text = render(rows_of(Catalog((skill,)), "/p"), is_shared=True)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    cells = [tokens[n + 1].children for n, token in enumerate(tokens) if token.type == "td_open"]
    assert len(cells) == 4
    assert {token.type for token in cells[2]} <= {"text", "code_inline"}
    assert "".join(f"{t.markup}{t.content}{t.markup}" if t.tag else t.content for t in cells[2]) == one_line(
        description
    )
    rows = [Row("name", "project", one_line(description), "skills/name/SKILL.md")]
    assert compare(text, []) == ([], rows) and has_rows(text, rows)


def test_rows_are_read_as_a_markdown_reader_shows_them():
    lines = ["|a|project|  x \\| y &amp; `z`  |skills/a/SKILL.md", "| helper | Helps. | agents/helper.md |"]
    assert compare("\n".join(lines), [])[1] == [
        Row("a", "project", "x | y & `z`", "skills/a/SKILL.md"),
        Row("helper", "", "Helps.", "agents/helper.md"),
    ]


@pytest.mark.parametrize(
    "text", ["snake_case_names", "*.go and *.ts", "a < b & c", "[beta] (new)", "`<pid>`", r"C:\Work"]
)
def test_harmless_marks_are_not_escaped(text):
    assert cell(text) == text
