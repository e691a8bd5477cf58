import json

from hypothesis import given
from hypothesis import strategies as st

from forge_skills.init.json_editor import rewritten

words = st.text('a"\\,:{}[] \né', max_size=4)
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)
objects = st.dictionaries(words, values, max_size=4)
indents = st.sampled_from([None, 0, 2, "\t"])


@given(objects, objects, indents)
def test_the_text_says_the_new_value(old, new, indent):
    assert json.loads(rewritten(json.dumps(old, indent=indent), new)) == new


@given(objects, st.lists(values, min_size=1, max_size=3), values, indents, st.sampled_from(["\n", "\r\n"]))
def test_taking_an_addition_out_restores_the_text(others, items, new, indent, newline):
    old = {"list": items} | others
    before = json.dumps(old, indent=indent).replace("\n", newline)
    added = rewritten(before, old | {"list": [*items, new], "made": {"inner": [new]}})
    assert rewritten(added, old) == before


def test_the_users_lines_keep_their_spelling():
    lines = ['  "n": 1.10,', "", '  "s" : "\\u00e9",', '  "deny": ["a",  "b"],']
    text = "\n".join(["{", *lines, '  "hooks": {}', "}", ""])
    changed = rewritten(text, json.loads(text) | {"hooks": {"x": 1}})
    assert changed.split("\n") == ["{", *lines, '  "hooks": {', '    "x": 1', "  }", "}", ""]
