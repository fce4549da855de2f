"""Telling a slowdown from noise."""

import random

import pytest
from support.cells import make_cell, make_repro, observed

from harness.api.operations.timing import _needs_more
from harness.judge.result import Judgement, Result
from harness.judge.speed import ROUNDS, WHOLE_SCRIPT, compare_speed
from harness.judge.timings import timings_of, with_speed

STEADY = [100, 101, 99, 102, 98]


def speed(ours, theirs=STEADY, **options):
    return compare_speed("step_ms", list(zip(ours, theirs, strict=False)), 0.2, **options)


@pytest.mark.parametrize(
    ("ours", "status"),
    [
        ([150, 151, 149, 152, 148], "slower"),
        ([110, 111, 109, 112, 108], "within"),
        ([50, 51, 49, 52, 48], "faster"),
        ([120, 121, 119, 122, 118], "cannot tell"),
        ([60, 100, 300, 100, 170], "cannot tell"),
        ([900, 900, 900, 900], "cannot tell"),
        ([0, 0, float("nan"), float("inf"), -1], "cannot tell"),
    ],
)
def test_an_answer_holds_for_the_whole_interval(ours, status):
    assert speed(ours).status == status


@pytest.mark.parametrize("ours", [0.01, 0.02])
def test_figures_that_are_rounded_too_coarsely_give_no_answer(ours):
    assert speed([ours] * 20, [0.01] * 20).status == "cannot tell"


def test_a_great_change_is_given_as_a_factor():
    assert speed([10.0, 10.1, 9.9, 10.2, 9.8]).in_brief == "10 times as fast"
    assert speed([1000] * 5).in_brief == "10 times as slow, over the 20% allowed"


def test_more_of_a_rate_is_faster():
    assert speed([50, 51, 49, 52, 48], is_rate=True).ratio == 2


def test_the_words_give_both_figures_and_the_noise():
    assert str(speed([150, 151, 149, 152, 148])) == (
        "50% slower, over the 20% allowed: step_ms 150 against 100 "
        "(5 runs of each: from 45% slower to 55% slower)"
    )


def test_a_change_within_the_noise_is_not_called_one():
    assert (
        speed([90, 95, 96, 103, 104]).in_brief == "no clear change in speed, within the 20% allowed"
    )


def test_a_script_at_the_very_limit_is_rarely_given_an_answer():
    noise, answers = random.Random(0), []
    for _ in range(400):
        ours, theirs = ([m * noise.lognormvariate(0, 0.3) for _ in range(20)] for m in (120, 100))
        statuses = (speed(ours[:runs], theirs).status for runs in ROUNDS)
        answers.append(next((s for s in statuses if s != "cannot tell"), "cannot tell"))
    assert answers.count("slower") <= 400 * 0.03
    assert answers.count("within") + answers.count("faster") <= 400 * 0.03


@pytest.fixture
def cell(tmp_path):
    return make_cell(make_repro(tmp_path, "reference = { backend = 'jax' }").replace(slower=0.2))


@pytest.mark.parametrize("flaw", [{"crowded": True}, {"in_turn": False}, {"ending": 1}])
def test_only_runs_that_ended_well_in_turn_and_alone_count(cell, flaw):
    good = observed(stdout="METRIC step_ms=2\nMETRIC loss=1\nMETRIC peak_mb=9\n", in_turn=True)
    bad = observed(stdout="METRIC step_ms=2\n", **{"in_turn": True} | flaw)
    assert timings_of(cell, (good, good)) == {"step_ms": (2, 2)}
    assert timings_of(cell, (good, bad)) == timings_of(cell, (bad, good)) == {}


def test_a_script_that_prints_no_time_is_timed_whole(cell):
    attempt = observed(wall_seconds=2, in_turn=True), observed(wall_seconds=3, in_turn=True)
    assert timings_of(cell, attempt) == {WHOLE_SCRIPT: (3, 2)}


@pytest.mark.parametrize(
    ("ours", "runs", "verdict"),
    [(50, 5, "clean"), (150, 5, "reproduced"), (50, 1, "failed"), (50, 0, "failed")],
)
def test_clean_needs_a_speed_that_is_known_to_be_allowed(cell, ours, runs, verdict):
    timings = [{"step_ms": (ours, 100)}] * runs
    assert with_speed(cell, Judgement(verdict="clean"), timings).verdict == verdict


@pytest.mark.parametrize(("ours", "verdict"), [(150, "reproduced"), (50, "failed")])
def test_slowness_shows_even_with_no_predictions_to_compare(cell, ours, verdict):
    judgement = Judgement(verdict="failed", reason="nothing to compare")
    assert with_speed(cell, judgement, [{"step_ms": (ours, 100)}] * 5).verdict == verdict


def test_turns_end_when_the_reference_fails(cell):
    judgement = with_speed(cell, Judgement(verdict="failed", attempts=3), [{"step_ms": (1, 1)}] * 2)
    assert _needs_more(Result(cell, judgement, None, observation=observed()), 1)
    assert not _needs_more(Result(cell, judgement, None, observation=None), 1)
