"""The strings that a blame's typed findings are stored and printed as."""

import pytest

from harness.bisect.blame.condition import Factor, SecondCondition
from harness.bisect.blame.explain import condition_words
from harness.bisect.blame.pins import Pin
from harness.bisect.blame.repair import PinRepair

ADDED, REMOVED = Factor("a", bad="1", clean=None), Factor("b", bad=None, clean="1")


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        (SecondCondition("own-day"), "but not in own-day"),
        (SecondCondition("own-day", (ADDED, REMOVED)), "only with a installed and without b"),
        (
            SecondCondition("own-day", (ADDED, REMOVED), all_needed=False),
            "only with a installed or without b, which could not be tested apart",
        ),
    ],
)
def test_a_second_condition_claims_no_more_than_was_seen(condition, words):
    assert condition_words(condition) == words


def test_a_repair_may_be_to_uninstall_a_package():
    repair = PinRepair({"a": (Pin("a", "1"),), "b": ()})

    assert repair.instructions == ("a==1", "(uninstall b)")
    assert repair.note.endswith("is clean with a==1 (uninstall b).")
