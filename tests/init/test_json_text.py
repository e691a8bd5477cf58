import json

from hypothesis import given
from hypothesis import strategies as st

from forge_skills.init.settings_file import JsonText

words = st.text('a"\\,:{}[] \né', max_size=4)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=6,
)


@given(st.dictionaries(words, values), st.lists(values, max_size=3), values, st.sampled_from([None, 0, 2, "\t"]))
def test_an_addition_changes_one_value_and_deleting_it_restores_the_text(others, items, new, indent):
    before = json.dumps({"list": items} | others, indent=indent)
    text = JsonText(before)

    text.append(["list"], new)
    text.append(["made", "inner"], new)
    assert json.loads(text.text) == others | {"list": [*items, new], "made": {"inner": [new]}}

    text.delete(["list", len(items)])
    text.delete(["made"])
    assert text.text == before


@given(st.lists(values, min_size=1, max_size=4), st.integers(0, 3))
def test_any_item_can_be_deleted(items, at):
    text = JsonText(json.dumps({"list": items}, indent=2))
    text.delete(["list", at % len(items)])
    del items[at % len(items)]
    assert text.text == json.dumps({"list": items}, indent=2)
