"""Nightlies of one file of tests, whose attempts are made up and go through the real rounds."""

import random
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from harness.history.compare import Track
from harness.history.confirming import confirm_night
from harness.history.runs import Run, State
from harness.judge.result import CaseResult, Judgement
from harness.judge.verdict import combine
from harness.report.formats.changes import diff_json, diff_text
from harness.store.case_table import CaseTable
from harness.store.confirmation import Confirmation, Control

CELL = "test_x/default/latest/none/cpu"
PASS, SKIP = "", "skip"
TRACK = TypeAdapter(Track)


def attempt(tests):
    """`tests` has PASS, SKIP, an error or a function that gives one, by name. "" is the file."""
    cases = []
    for name, ending in tests.items():
        test, ending = f"x.py::{name}".rstrip(":"), ending() if callable(ending) else ending
        if ending == SKIP:
            cases.append(CaseResult(test, "unavailable", "skipped", skipped=True))
        else:
            cases.append(CaseResult(test, "failed" if ending else "clean", ending, ending))
    verdicts = [case.verdict for case in cases]
    verdict = next(one for one in ("failed", "clean", "unavailable") if one in verdicts)
    return Judgement(verdict=verdict, tests=tuple(cases))


class Nights:
    """A file too slow for spare attempts. A control ends as the night before did, unless told."""

    def __init__(self):
        self.track, self.release, self.edit, self._now = Track(), 0, 0, None

    def play(self, now, control=None, *, moves=True, edited=False):
        self.release, self.edit = self.release + moves, self.edit + edited
        self._now, self._before = now, control or self._now
        self.attempts, self._control_attempts, self._controls = [attempt(now)], [], {}
        confirm_night(self.track, self)
        # By way of the stored form, as between two real nights.
        self.track = TRACK.validate_json(TRACK.dump_json(self.track.after(self.run())))
        assert self.track.diff.unconfirmed == []
        return self.listed("changes")

    def listed(self, listing):
        changes = getattr(self.track.diff, listing)
        return [(c.kind, *(test.removeprefix("x.py::") for test in c.tests)) for c in changes]

    def run(self):
        judgement = combine(self.attempts)
        state = State(
            "clean",
            key=f"{self.release}.{self.edit}",
            experiment=str(self.edit),
            has_symptom=False,
            packages={"widget": str(self.release)},
            tests=CaseTable.of(judgement.tests),
        )
        confirmation = Confirmation(nightly=True, controls=self._controls)
        cells = {CELL: state.with_judgement(judgement)}
        return Run("run", "2026", cells, judge=1, confirmation=confirmation)

    def can_repeat(self, cell_id):
        return True

    def seconds(self, cell_id):
        return 10

    def repeat(self, attempts):
        while len(self.attempts) < attempts.get(CELL, 0):
            self.attempts.append(attempt(self._now))

    def control(self, attempts):
        for key, count in attempts.values():
            while len(self._control_attempts) < count:
                self._control_attempts.append(attempt(self._before))
            judgement = combine(self._control_attempts)
            tests = CaseTable.of(judgement.tests)
            self._controls[CELL] = Control(earlier_key=key, judgement=judgement, tests=tests)


@pytest.fixture
def nights():
    nights = Nights()
    for _ in range(2):
        assert nights.play({"old": "OSError: old", "a": PASS, "b": PASS, "c": PASS}) == []
    return nights


def test_new_failures_in_a_failing_file_are_told_once_and_by_reason(nights):
    broken = {"old": "OSError: old", "a": "KeyError: k", "b": "TypeError: t", "c": "KeyError: k"}

    assert nights.play(broken) == [("failing", "a", "c"), ("failing", "b")]
    assert len(nights.attempts) == 2
    line = f"{CELL}: x.py::a and x.py::c: clean → failed (KeyError: k); moved: widget 2 → 3"
    assert line in diff_text(nights.track.diff)
    assert diff_json(nights.track.diff)["changes"][1]["tests"] == ["x.py::b"]
    assert nights.play(broken) == []
    assert (len(nights.attempts), nights.track.known[CELL].tests) == (1, {})


def test_a_test_is_mended_only_on_the_night_that_it_runs_and_passes(nights):
    assert nights.play({"old": SKIP, "a": PASS}) == []
    assert nights.listed("missing") == [("no evidence", "old")]
    assert nights.play({"old": SKIP, "a": PASS}) == nights.listed("missing") == []
    assert nights.play({"old": "OSError: old", "a": PASS}) == []
    assert nights.play({"old": SKIP, "a": PASS}) == []
    assert nights.play({"old": PASS, "a": PASS}) == [("fixed", "old")]


def test_a_deleted_test_is_not_mended(nights):
    assert nights.play({"a": PASS}, edited=True) == nights.listed("edited") == []
    assert nights.track.known[CELL].tests == {}


def test_a_file_that_fails_to_collect_is_one_change_and_its_tests_are_remembered(nights):
    assert nights.play({"": "ImportError: gone"}) == [("failing", "x.py")]
    assert nights.track.diff.changes[0].before == "clean"
    assert nights.play({"": "ImportError: gone"}) == []
    back = {"old": "OSError: old", "a": PASS, "b": "KeyError: k"}
    assert nights.play(back) == [("fixed", "x.py"), ("failing", "b")]
    assert "outside its tests" in nights.track.diff.changes[0].reason


def test_a_test_that_broke_on_a_night_that_did_not_try_it_is_not_taken_for_flaky(nights):
    broken = {"a": "KeyError: k", "b": PASS}
    assert nights.play(broken | {"a": SKIP}) == []

    assert nights.play(broken, control=broken) == [("failing", "a")]
    assert "the earlier packages end this way too" in nights.track.diff.changes[0].reason


def test_an_edit_and_a_release_in_one_night_are_told_apart_for_each_test(nights):
    by_edit = {"old": "OSError: old", "a": "NameError: typo", "b": PASS, "new": "KeyError: k"}

    changes = nights.play(by_edit | {"b": "TypeError: t"}, control=by_edit, edited=True)

    assert changes == [("failing", "b")]
    assert nights.listed("edited") == [("edited", "a"), ("edited", "new")]
    assert [change.before for change in nights.track.diff.edited] == ["clean", None]


def test_while_one_test_is_in_doubt_nothing_of_its_file_is_settled(nights):
    known = nights.track.known
    nights.release, nights.attempts = 9, [attempt({"old": PASS, "a": "KeyError: k"})]

    track = nights.track.after(replace(nights.run(), confirmation=None))

    assert (track.diff.changes, len(track.diff.unconfirmed), track.known) == ([], 2, known)


@pytest.mark.parametrize("edited", [False, True])
@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_a_flaky_test_does_not_keep_alarming_and_hides_no_other(edited, rate):
    generator, nights = random.Random(1), Nights()
    tests = {"a": PASS, "coin": lambda: "OSError: luck" if generator.random() < rate else PASS}

    alarms = [change for _ in range(30) for change in nights.play(tests, edited=edited)]

    assert len(alarms) <= 1
    assert nights.play(tests | {"a": "KeyError: k"}, edited=edited) == [("failing", "a")]
