from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.bisect.search import bisect, boundaries
from harness.judge.outcome import Outcome

CLEAN, REPRODUCED = Outcome("clean"), Outcome("reproduced")
ROWS = st.lists(st.sampled_from([CLEAN, REPRODUCED, None]), min_size=1, max_size=45)
WIDTHS = st.integers(1, 3)


def search(row, width=1, every=False):
    asked = []

    def test(indexes):
        asked.extend(indexes)
        return [row[index] for index in indexes]

    known = bisect(len(row), test, width, every=every)
    assert len(asked) == len(set(asked)), "a release was run twice"
    return known


def scan(row):
    testable = [index for index, outcome in enumerate(row) if outcome]
    return [(low, high) for low, high in pairwise(testable) if row[low] != row[high]]


@settings(max_examples=400)
@given(ROWS, WIDTHS)
def test_every_boundary_is_one_that_a_scan_finds_and_one_is_found_if_there_is_any(row, width):
    known = search(row, width)

    found = boundaries(known)
    assert set(found) <= set(scan(row))
    assert bool(found) == bool(scan(row))
    assert all(index in known for low, high in found for index in range(low, high))
    if not found:
        assert len(known) == len(row)


@given(ROWS)
def test_with_every_release_it_equals_a_scan(row):
    assert boundaries(search(row, every=True)) == scan(row)


@pytest.mark.parametrize("sides", [(CLEAN, REPRODUCED), (REPRODUCED, CLEAN)])
def test_one_boundary_among_41_releases_costs_8_at_most(sides):
    for first in range(1, 41):
        known = search([sides[0]] * first + [sides[1]] * (41 - first))
        assert boundaries(known) == [(first - 1, first)]
        assert len(known) <= 8


def test_a_change_beyond_an_untestable_end_is_looked_for():
    row = [None] * 3 + [CLEAN] * 10 + [REPRODUCED] * 20 + [CLEAN] * 8
    assert boundaries(search(row)) == [(12, 13), (32, 33)]


def test_without_a_symptom_another_failure_is_stepped_around():
    row = [CLEAN, CLEAN, Outcome("failed", "other"), *[Outcome("failed", "the bug")] * 2]
    assert boundaries(search(row)) == [(1, 3)]
    assert boundaries(search(row, every=True)) == [(1, 2), (2, 3)]


@settings(max_examples=300)
@given(ROWS, WIDTHS, st.data())
def test_no_choice_of_first_points_gives_a_false_boundary_or_hides_all(row, width, data):
    """Guesses only choose the first points, so this holds however wrong they are."""
    first = data.draw(st.lists(st.sampled_from(range(len(row))), unique=True))

    known = bisect(len(row), lambda indexes: [row[i] for i in indexes], width, first=first)

    assert {0, len(row) - 1, *first} <= known.keys()
    assert set(boundaries(known)) <= set(scan(row))
    assert bool(boundaries(known)) == bool(scan(row))
