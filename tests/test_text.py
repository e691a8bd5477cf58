import json

import pytest

from forge_skills.text import parse_json


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_is_read_however_it_was_saved(encoding):
    assert parse_json('{\r\n"a": "é"}'.encode(encoding)) == {"a": "é"}


@pytest.mark.parametrize("comments", [False, True])
def test_deep_json_is_refused_as_a_value_error(comments):
    with pytest.raises(ValueError, match="nested too deeply"):
        parse_json("[" * 100_000 + "]" * 100_000, comments=comments)


def test_comments_are_read_only_when_asked_for():
    text = '{\n// why\n"a": [1,],}'
    assert parse_json(text, comments=True) == {"a": [1]}
    with pytest.raises(json.JSONDecodeError, match="line 2"):
        parse_json(text)
