import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.spec.comparison import Undecided, holds, metric_names, parse_comparison

METRICS = {"a": 2.0, "zero": 0.0, "nan": math.nan, "versus.a": 10.0}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * 5 == versus.a", True),
        ("1 < a < 2", False),
        ("abs(-a) >= 2 and not zero > 0", True),
        ("nan > 1 or isnan(nan)", True),
        ("nan > 1 and isfinite(nan)", False),
        ("a / zero > 1 or zero == 0", True),
    ],
)
def test_a_comparison_is_decided(text, expected):
    assert holds(parse_comparison(text), METRICS) is expected


@pytest.mark.parametrize("text", ["gone > 1", "nan > 1", "a / zero > 1", "nan > 1 or a > 5"])
def test_a_missing_metric_or_a_nan_is_never_read_as_false(text):
    with pytest.raises(Undecided):
        holds(parse_comparison(text), METRICS)


@pytest.mark.parametrize(
    "text",
    [
        *("", "a", "a = 1", "a ** 9 > 1", "a in b", "a.b > 1", "open('x') > 1", "a > 'x'"),
        *("versus > 1", "abs > 1", pytest.param("-" * 490 + "a", id="deep")),
    ],
)
def test_anything_but_arithmetic_on_metrics_is_refused(text):
    with pytest.raises(ValueError, match=r"comparison|not a metric"):
        parse_comparison(text)


def test_metrics_are_listed_once_in_reading_order():
    assert metric_names("abs(b - a) > versus.b * a") == ("b", "a", "versus.b")


NUMBERS = st.recursive(
    st.sampled_from(["a", "b", "2", "0.5"]),
    lambda x: st.builds("({} {} {})".format, x, st.sampled_from("+-*"), x),
    max_leaves=3,
)
CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, NUMBERS, st.sampled_from(["<", ">=", "==", "!="]), NUMBERS),
    lambda x: st.builds("({} {} {})".format, x, st.sampled_from(["and", "or", "or not"]), x),
    max_leaves=3,
)


@given(CONDITIONS, st.integers(-3, 3), st.integers(-3, 3))
def test_a_comparison_means_what_it_means_in_python(text, a, b):
    assert holds(parse_comparison(text), {"a": a, "b": b}) == eval(text, {"a": a, "b": b})
