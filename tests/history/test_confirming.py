"""Nightlies of one cell, whose attempts are made up and then go through the real rounds."""

import random
from dataclasses import replace
from itertools import cycle

import pytest

from harness.history.compare import Track
from harness.history.confirming import confirm_night
from harness.history.runs import Run, State, version_changes
from harness.history.sweeps import on_earlier_releases, swept_releases
from harness.judge.result import Judgement
from harness.judge.verdict import combine, unavailable
from harness.store.confirmation import Confirmation, Control

CELL = "bug/default/latest/none/cpu"
CLEAN, BUG = Judgement(verdict="clean"), Judgement(verdict="reproduced")


def crash(message="ValueError: no"):
    return Judgement(verdict="failed", reason=message, signature=message)


def printing(**metrics):
    return CLEAN.replace(metrics=metrics)


class Nights:
    """A script too slow for spare attempts. With None for `before`, no control can run."""

    def __init__(self):
        self.track, self.release = Track(), 0

    def play(self, now, before=None, *, judge=1, moves=True, **facts):
        """`now` and `before` are the attempts in tonight's packages and in the earlier ones."""
        self.release += moves
        self._now, self._before, self._judge = cycle(now), before and cycle(before), judge
        packages = {"widget": str(self.release)}
        self._state = State("clean", **{"key": str(self.release), "packages": packages} | facts)
        self.attempts, self.control_attempts, self._controls = [next(self._now)], [], {}
        confirm_night(self.track, self)
        self.track = self.track.after(self.run())
        assert self.track.diff.unconfirmed == []
        return [change.kind for change in self.track.diff.changes]

    def run(self):
        cells = {CELL: self._state.with_judgement(combine(self.attempts))}
        confirmation = Confirmation(nightly=True, controls=self._controls) if self._judge else None
        return Run("run", "2026", cells, judge=self._judge, confirmation=confirmation)

    def can_repeat(self, cell_id):
        return True

    def seconds(self, cell_id):
        return 10

    def repeat(self, attempts):
        while len(self.attempts) < attempts.get(CELL, 0):
            self.attempts.append(next(self._now))

    def control(self, attempts):
        for key, count in attempts.values():
            done = self.control_attempts
            while self._before and len(done) < count:
                done.append(next(self._before))
            self._controls[CELL] = Control(
                earlier_key=key,
                judgement=combine(done) if done else unavailable("its wheels are gone"),
                failures=[one.signature for one in done if one.verdict == "failed"],
            )

    @property
    def reason(self):
        return self.track.diff.changes[0].reason


@pytest.fixture
def nights():
    return Nights()


@pytest.mark.parametrize(("bad", "kind"), [(BUG, "reproduced"), (crash(), "failing")])
def test_a_cell_that_turns_flaky_is_told_once_and_so_is_its_cure(nights, bad, kind):
    sometimes = [bad, CLEAN, bad]
    nights.play([CLEAN])
    assert nights.play(sometimes, [CLEAN]) == [kind]
    assert nights.play(sometimes, sometimes) == []
    assert nights.play([CLEAN, bad], sometimes) == []
    assert nights.play([CLEAN], sometimes) == ["fixed" if bad is BUG else "recovered"]


def test_a_long_clean_history_tells_a_flaky_bug_that_its_first_night_hid(nights):
    for _ in range(30):
        nights.play([CLEAN])
    assert nights.play([CLEAN, BUG, BUG], [CLEAN]) == []
    assert nights.play([BUG, CLEAN, BUG], [BUG, CLEAN]) == ["reproduced"]


def test_one_bad_attempt_among_many_is_only_flaky(nights):
    for _ in range(200):
        nights.play([CLEAN])
    assert nights.play([crash("timed out"), *[CLEAN] * 99], [CLEAN]) == []
    assert len(nights.track.diff.flaky) == 1


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_a_bug_that_was_always_flaky_is_quiet_on_99_nights_in_100(rate):
    chance, alarms = random.Random(0), 0

    def attempts():
        return (BUG if chance.random() < rate else CLEAN for _ in range(1000))

    for _ in range(5):
        nights = Nights()
        alarms += sum(bool(nights.play(attempts(), attempts())) for _ in range(100))
    assert alarms <= 5


def test_a_clean_cell_that_now_reproduces_or_crashes_is_told(nights):
    nights.play([CLEAN])
    assert nights.play([BUG, crash()], [CLEAN]) == ["reproduced"]
    assert nights.play([crash(), BUG], [BUG, crash()]) == []


def test_an_error_that_the_earlier_packages_give_too_is_no_new_one(nights):
    one, other = crash("KeyError: a"), crash("OSError: b")
    nights.play([one])
    assert nights.play([other, one], [one, other]) == []
    assert nights.play([crash("TypeError: c")], [one, other]) == ["failing"]


def test_noise_in_an_error_is_learnt_once(nights):
    def noisy(*numbers):
        return [crash(f"AssertionError: {number} values differ") for number in numbers]

    nights.play(noisy(1))
    assert nights.play(noisy(2, 3)) == nights.play(noisy(4, 5)) == nights.play(noisy(6, 7)) == []
    assert len(nights.attempts) == 1


def test_a_failure_that_did_not_come_with_the_packages_is_told_as_such(nights):
    nights.play([CLEAN])
    assert nights.play([crash()], [crash()]) == ["failing"]
    assert "the earlier packages end this way too" in nights.reason


def test_a_regression_beside_an_edit_is_told_with_a_doubt_if_no_control_can_run(nights):
    nights.play([CLEAN])
    assert nights.play([BUG], experiment="edited") == ["reproduced"]
    assert "edited too, which may be the cause" in nights.reason


def test_an_edit_that_needs_a_new_package_is_not_blamed_on_that_package(nights):
    nights.play([CLEAN])
    assert nights.play([BUG], [crash("ModuleNotFoundError: six")], experiment="edited") == []
    assert len(nights.track.diff.edited) == 1


@pytest.mark.parametrize("then", [CLEAN, BUG, crash("exit status 1: 1 failed")])
@pytest.mark.parametrize("moves", [False, True])
def test_newer_rules_alone_are_no_change(nights, then, moves):
    rejudged = [crash("tests failed: test_a")]
    for _ in range(20):
        nights.play([then], judge=0)
    assert nights.play(rejudged, rejudged, moves=moves) == []
    assert "newer rules" in nights.track.diff.edited[0].reason
    assert nights.play(rejudged, rejudged) == []


def test_newer_rules_are_no_change_when_they_first_meet_new_attempts_on_a_later_night(nights):
    for _ in range(20):
        nights.play([CLEAN], judge=0)
    nights.play([CLEAN], moves=False)
    assert nights.play([crash()], [crash()]) == []


def test_a_regression_on_the_night_of_newer_rules_is_told(nights):
    nights.play([CLEAN], judge=0)
    assert nights.play([crash()], [CLEAN]) == ["failing"]


def test_a_metric_that_moved_during_a_crash_is_told_with_the_recovery(nights):
    nights.play([printing(acc=0.9)])
    nights.play([crash()], [printing(acc=0.9)])
    assert nights.play([printing(acc=0.1)], [crash()]) == ["recovered"]
    assert list(map(str, nights.track.diff.changes[0].metrics)) == ["acc 0.9 → 0.1"]


@pytest.mark.parametrize(
    ("name", "before", "control", "now", "told"),
    [
        ("loss", [1], [1], [1.1], True),
        ("loss", [1], [1], [1.005], False),
        ("loss", [1], [1], [float("nan")], True),
        ("loss", [1], [1], [float("nan"), 1, 1], False),
        ("loss", [float("nan")], [float("nan")], [1], True),
        ("loss", [float("inf")], [float("inf")], [float("inf")], False),
        ("loss", [1], None, [1.1], True),
        ("wrong", [0], [1, 0], [1], False),
        ("gap", [1e-7], [1e-7], [3e-7], False),
        ("step_ms", [10], [10, 11], [16, 17], True),
        ("step_ms", [10], [16, 17], [16, 17], False),
        ("step_ms", [10], None, [16, 17], False),
        ("step_ms", [10], None, [26, 27], True),
        ("peak_memory", [1000], [1000], [1200], False),
        ("peak_memory", [1000], [1000], [1500], True),
    ],
)
def test_a_metric_must_leave_its_noise_and_its_control(nights, name, before, control, now, told):
    def attempts(values):
        return values and [printing(**{name: value}) for value in values]

    nights.play(attempts(before))
    assert nights.play(attempts(now), attempts(control)) == ["metric"] * told


def test_a_shift_in_new_attempts_of_the_same_packages_is_told(nights):
    nights.play([printing(acc=0.9)], series="first")
    assert nights.play([printing(acc=0.1)], moves=False, series="rerun") == ["metric"]


def test_flags_that_are_only_spelled_differently_have_not_moved():
    then = State("clean", machine={"flags": "--platform linux-x86_64 --memory 1610.612736MB"})
    now = State("clean", machine={"flags": "--platform linux/amd64 --memory 1610.6127365MB"})
    assert version_changes(then, now) == ()
    other = replace(now, machine={"flags": "--platform linux/arm64 --memory 1610.612736MB"})
    assert [change.name for change in version_changes(then, other)] == ["flags"]


def test_a_swept_release_is_found_as_a_reader_and_as_a_writer():
    releases = swept_releases(
        {"name": f"x-{version}+y-1.1", "requirements": [f"x=={version}", "y==1.1"], "sweep": []}
        for version in ("1.10", "1.1", "1.2")
    )
    cell = "bug/default/x-1.1+y-1.1/none/cpu/from:x-{}+y-1.1".format
    assert list(on_earlier_releases(cell("1.10"), releases)) == [cell("1.2"), cell("1.1")]
    assert list(on_earlier_releases(cell("1.1"), releases)) == []


def test_a_bug_that_was_seen_to_crash_at_times_is_not_told_for_two_crashes(nights):
    nights.play([BUG])
    assert nights.play([crash(), BUG], [BUG]) == []
    assert nights.play([crash(), crash(), BUG], [BUG]) == []
    assert nights.play([crash()], [BUG]) == ["failing"]


def test_a_cell_with_two_errors_is_told_only_once_the_old_one_is_gone(nights):
    usual, rare, new = crash(), crash("KeyError: 'other thing'"), crash("OSError: disk")
    nights.play([usual])
    assert nights.play([rare, usual], [usual]) == []
    assert nights.play([rare, rare, usual], [usual]) == []
    assert nights.play([rare, new], [usual]) == ["failing"]
    assert nights.play([new, rare], [rare]) == []
