import sys

import click
import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.cli import display

HEADINGS = ("ID", "Source", "Description")
NAME = st.text("abc-/._", min_size=1, max_size=30)
SENTENCE = st.lists(st.text("abc", min_size=1, max_size=12), max_size=30).map(" ".join)


@pytest.fixture
def drawn(monkeypatch, capsys):
    def draw(rows, columns, **options):
        monkeypatch.setenv("COLUMNS", str(columns))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        display.say_table(HEADINGS, rows, **options)
        return click.unstyle(capsys.readouterr().out).splitlines()

    return draw


@given(st.lists(st.tuples(NAME, st.just("project"), SENTENCE), min_size=1, max_size=4), st.integers(60, 140))
def test_a_table_fits_the_screen_and_keeps_names_whole(drawn, rows, columns):
    lines = drawn(rows, columns)
    assert max(map(len, lines)) <= columns
    assert {word for row in rows for cell in row for word in cell.split()} <= set(" ".join(lines).split())


@given(st.lists(st.tuples(NAME, st.just("project"), SENTENCE), min_size=1, max_size=4), st.integers(60, 140))
def test_a_brief_table_has_one_line_a_row(drawn, rows, columns):
    lines = drawn(rows, columns, is_brief=True)
    assert [line.split()[0] for line in lines[1:]] == [row[0] for row in rows]
    assert max(map(len, lines)) <= columns


def test_a_cell_is_text_and_never_markup(drawn):
    assert "[red]a[/] :smile:" in drawn([("x", "y", "[red]a[/] :smile:")], 80)[1]


def test_advice_is_wrapped_between_words_on_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    display.advise_wrapped("note: git ignores skills/release-notes")
    assert capsys.readouterr().err == "note: git ignores\n  skills/release-notes\n"
