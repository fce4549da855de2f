import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.judge.variation import alike, steady_form


@pytest.mark.parametrize(
    ("signatures", "steady"),
    [
        (["E: 3 of 100 differ"], "E: 3 of 100 differ"),
        (["E: 3 of 100 differ", "E: 41 of 100 differ"], "E: <n> of 100 differ"),
        (["E: got [1, -2.5]", "E: got [7, 1]", "E: got [1, 1]"], "E: got [<n>, <n>]"),
        (["E: no file named tmpab", "E: no file named tmpzq"], "E: no file named <varies>"),
        (["KeyError: 3", "ValueError: 3"], None),
        (["E: the shape is lost", "E: cannot convert a symbolic tensor"], None),
        (["timed out", "out of memory"], None),
        (["", ""], ""),
    ],
)
def test_a_wildcard_stands_where_attempts_differ(signatures, steady):
    assert steady_form(signatures) == steady


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("E: <n> of 100", "E: 7 of 100", True),
        ("E: <n> of 100", "E: 7 of <n>", True),
        ("E: <n> of 100", "E: 7 of 200", False),
        ("E: <n> of 100", "E: all of 100", False),
        ("E: 7 of 100", "E: 8 of 100", False),
        ("E: no <varies> here", "E: no such file here", True),
        ("E: no <varies> here", "F: no such file here", False),
        ("E: no <varies>", "E: <varies> file", True),
    ],
)
def test_a_wildcard_on_either_side_matches(one, other, expected):
    assert alike(one, other) is alike(other, one) is expected


@given(st.lists(st.lists(st.sampled_from(["1", "-2.5", "a", "bc", ",", " ", "("])), min_size=1))
def test_a_steady_form_is_like_every_signature_that_it_was_made_from(tails):
    signatures = ["E: the values are " + "".join(tail) for tail in tails]
    steady = steady_form(signatures)
    assert steady is None or all(alike(steady, signature) for signature in signatures)
