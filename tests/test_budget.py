from fnmatch import fnmatchcase

from hypothesis import given
from hypothesis import strategies as st

from forge_skills.budget import MAX_STEPS, Budget, NameMatcher


@given(st.lists(st.integers(0, MAX_STEPS)))
def test_what_is_allowed_never_adds_up_to_more_than_the_bound(costs):
    budget = Budget()
    allowed = [cost for cost in costs if budget.allows(cost)]
    assert sum(allowed) <= MAX_STEPS
    assert budget.has_refused == (allowed != costs)


def test_costly_work_leaves_room_for_cheap_work():
    budget = Budget()
    while budget.allows(MAX_STEPS // 20):
        pass
    assert all(budget.allows(1000) for _ in range(100))


@given(st.text("ab*?[]!", max_size=5), st.lists(st.text("ab[]", max_size=4), unique=True))
def test_patterns_match_as_in_a_shell(pattern, names):
    assert NameMatcher(names).matching(pattern) == [name for name in names if fnmatchcase(name, pattern)]


def test_plain_names_and_short_patterns_still_match_after_a_flood_of_long_ones():
    matcher = NameMatcher(["pdf", "a" * 60_000])
    for number in range(1000):
        assert matcher.matching(f"*{'a' * 300}{number}*") == []
    assert matcher.budget.has_refused
    assert matcher.matching("pdf") == matcher.matching("p*") == ["pdf"]


def test_wide_ranges_cost_more_to_compile_than_narrow_ones():
    assert Budget().allows_compiling("[a-z]" * 55)
    assert not Budget().allows_compiling("[ -\uffff]" * 55)
