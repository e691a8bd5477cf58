import json

import pytest

from forge_skills.text import MAX_JSON_LEVELS, parse_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_however_it_was_saved(encoding):
    assert parse_json('{\r\n"a": "é"}'.encode(encoding)) == {"a": "é"}


@pytest.mark.parametrize("comments", [False, True])
@pytest.mark.parametrize("levels", [MAX_JSON_LEVELS + 1, 100_000])
def test_deep_json_is_refused_as_a_value_error(levels, comments):
    with pytest.raises(ValueError, match="nested more than"):
        parse_json("[" * levels + "]" * levels, comments=comments)


def test_json_may_be_wide_and_as_deep_as_the_limit():
    text = "[" * (MAX_JSON_LEVELS - 1) + "{}, " * 500 + "{}" + "]" * (MAX_JSON_LEVELS - 1)
    assert parse_json(text) == json.loads(text)


def test_comments_are_read_only_when_asked_for():
    text = '{\n// why\n"a": [1,],}'
    assert parse_json(text, comments=True) == {"a": [1]}
    with pytest.raises(json.JSONDecodeError, match="line 2"):
        parse_json(text)
