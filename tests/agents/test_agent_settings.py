import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.agents.settings import json_table, load

TRICKY_TEXT = st.text('/*"\\,]}\n a')


def test_comments_and_trailing_commas_are_read(home):
    path = home.write("settings.json", '\ufeff{\r\n  // "why\r\n  "a": ["x//y", /* z */ ], // end\r\n}')
    assert load(str(path)) == {"a": ["x//y"]}


def test_a_large_file_may_have_comments_too(home):
    large = {"a": ["x"] * 100_000}
    assert load(str(home.write("commented.json", "// why\n" + json.dumps(large)))) == large


@given(st.lists(TRICKY_TEXT, min_size=1), TRICKY_TEXT)
def test_text_that_looks_like_a_comment_stays(values, remark):
    gap = f"/* {remark.replace('*', '* ')} */"
    items = "".join(f"{json.dumps(value)}, {gap} // {remark!r}\n" for value in values)
    assert json_table(f'{{"a": [{items}],}}') == {"a": values}


@pytest.mark.parametrize("piece", ["/*", '"\\', '\\"', ", ", "[", "/", " "])
def test_a_long_damaged_file_is_absent(piece):
    assert json_table("{," + piece * 100_000) == {}


def test_a_long_dotted_key_is_refused(home):
    assert load(str(home.write("config.toml", "a." * 30_000 + "a = 1"))) == {}
