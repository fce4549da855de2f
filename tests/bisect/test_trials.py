import pytest
from support.cells import make_cell, make_repro, observed

from harness.bisect.trials import Trials
from harness.judge.outcome import Outcome
from harness.judge.result import Result
from harness.judge.verdict import combine, judge_attempt

SYMPTOM = 'symptom = { exception = "the bug" }'
CLEAN, BUG = observed(), observed(1, raised="ValueError: the bug")


def outcome(folder, table, attempts, **settings):
    cell = make_cell(make_repro(folder, table))
    judgement = combine([judge_attempt(cell, (attempt,)) for attempt in attempts])
    return Trials(None, cell, **settings).outcome(Result(cell, judgement, observation=attempts[0]))


@pytest.mark.parametrize(
    ("table", "attempts", "expected"),
    [
        (SYMPTOM, [CLEAN], Outcome("clean")),
        (SYMPTOM, [BUG], Outcome("reproduced")),
        (SYMPTOM, [BUG, CLEAN], Outcome("reproduced")),
        (SYMPTOM, [observed(1, raised="KeyError: other")], None),
        ("", [BUG], Outcome("failed", "ValueError: the bug")),
        ("", [observed(1, seen={"python": ""})], None),
    ],
)
def test_a_failure_is_an_outcome_only_for_a_script_with_no_symptom(
    tmp_path, table, attempts, expected
):
    assert outcome(tmp_path, table, attempts) == expected


def test_attempts_on_both_sides_of_a_threshold_are_untestable(tmp_path):
    assert outcome(tmp_path, SYMPTOM, [BUG, CLEAN], flaky_is_reproduced=False) is None


def test_a_failure_with_no_signature_has_one_outcome_however_often_it_shows(tmp_path):
    offline = observed(0, raised="OSError: Network is unreachable", network=False)

    once, sometimes = (outcome(tmp_path, "", runs) for runs in ([offline], [offline, CLEAN]))

    assert once == sometimes == Outcome("failed")
