from hypothesis import given
from hypothesis import strategies as st

from harness.bisect.ddmin import Culprits, find_culprits, minimal_subset

NAMES = list("abcdefghijklmnopqr")
some_names = st.lists(st.sampled_from(NAMES), unique=True, max_size=4)


@given(some_names.filter(bool), some_names)
def test_exactly_the_changes_that_are_needed_together_are_blamed(culprits, likely):
    cause = find_culprits(NAMES, lambda made: made >= set(culprits), likely)
    assert cause == Culprits(tuple(sorted(culprits)))


@given(st.randoms(use_true_random=False), st.lists(st.sampled_from("abcdef"), unique=True))
def test_whatever_the_swaps_do_the_blame_rests_on_what_was_seen(random, likely):
    seen = {frozenset(): False, frozenset("abcdef"): True}

    def flips(made):
        assert made not in seen
        seen[made] = random.choice([True, False, None])
        return seen[made]

    cause = find_culprits("abcdef", flips, likely)
    assert seen[cause.changes] is True
    without_each = {seen[cause.changes - {name}] for name in cause.blamed}
    assert without_each == {False} or (without_each == {None} and not cause.carried)


@given(st.lists(some_names.filter(bool), min_size=1, max_size=3), some_names)
def test_nothing_can_be_left_out_of_the_smallest_set(causes, likely):
    def flips(made):
        return any(made >= set(cause) for cause in causes)

    kept = set(minimal_subset(NAMES, flips, likely))
    assert flips(kept)
    assert not any(flips(kept - {name}) for name in kept)


@given(st.sampled_from(NAMES), st.booleans())
def test_a_lone_culprit_costs_one_swap_if_suspected_and_few_if_not(culprit, suspected):
    asked = []

    def flips(made):
        asked.append(made)
        return culprit in made

    assert find_culprits(NAMES, flips, [culprit] * suspected).blamed == (culprit,)
    assert len(asked) <= (1 if suspected else 10)


@given(some_names)
def test_a_change_that_the_culprit_needs_in_order_to_run_is_not_blamed(likely):
    def flips(made):
        return None if "c" in made and "k" not in made else "c" in made

    cause = find_culprits(NAMES, flips, likely)
    assert cause.blamed == ("c",)
    assert "k" in cause.carried
