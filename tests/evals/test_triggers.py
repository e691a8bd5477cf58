import pytest
from hypothesis import given
from hypothesis import strategies as st

from forge_skills.evals.documents import BrokenFile, parse_triggers

YES, NO = {"query": "yes", "should_trigger": True}, {"query": "no", "should_trigger": False}


def parse(document):
    return parse_triggers(document, lambda name: name == "pdf")


@pytest.mark.parametrize(
    "document",
    [
        [YES, NO],
        *({key: [YES, NO], "skill_name": "pdf"} for key in ("queries", "cases", "items", "evals")),
        [{"prompt": "yes", "shouldTrigger": True}, {"question": "no", "shouldTrigger": False}],
        [{"q": "yes", "should_trigger": "True"}, {"q": "no", "should_trigger": "false"}],
        [{"q": "yes", "should_trigger": 1}, {"q": "no", "should_trigger": 0}],
        [{"q": "yes", "expected_skill": "pdf"}, {"q": "no", "expected_skill": None}],
        [{"q": "yes", "expected_skill": ["sheet", "pdf"]}, {"q": "no", "expected_skill": "sheet"}],
        [{"q": "yes", "expect": "trigger"}, {"q": "no", "expect": "no-trigger"}],
        [{"q": "yes", "expected": "fire"}, {"q": "no", "expected": "no_fire"}],
        [YES | {"expected_skill": None}, NO | {"expected_skill": "pdf", "expect": "trigger"}],
        {"should_trigger": ["yes"], "should_not_trigger": ["no"]},
        {"trigger_tests": {"shouldTrigger": [{"prompt": "yes"}], "shouldNotTrigger": ["no"]}},
    ],
)
def test_every_shape_gives_the_same_cases(document):
    assert [trigger[:2] for trigger in parse(document)] == [("yes", True), ("no", False)]


def test_what_tests_output_has_no_labels():
    entries = [{"prompt": "a", "expected_output": "b"}, {"prompt": "a", "expected": "No."}, {"q": "a", "expect": ["b"]}]
    assert parse({"evals": entries}) == []


@pytest.mark.parametrize(
    ("entry", "cause"), [({"should_trigger": True}, "no text"), ({"q": "a", "should_trigger": "maybe"}, "neither")]
)
def test_a_labelled_entry_that_cannot_be_used_is_named(entry, cause):
    with pytest.raises(BrokenFile, match=f"case 2 .*{cause}"):
        parse([YES, entry])


KEYS = st.sampled_from(["evals", "q", "should_trigger", "should_not_trigger", "expected_skill", "expect"])
VALUES = st.sampled_from(["pdf", "no_fire", "", True, None, 1.5])


@given(st.recursive(VALUES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_json_of_any_shape_is_read_or_refused(document):
    try:
        triggers = parse(document)
    except BrokenFile as error:
        assert str(error).startswith("case ")
    else:
        assert all(isinstance(found.prompt, str) and isinstance(found.should_trigger, bool) for found in triggers)
