"""Searches of suites whose attempts are made up, and go through the real judge and search."""

import random
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
from packaging.version import Version
from support.cells import observed

from harness.bisect.releases import SearchOptions
from harness.bisect.suites.answers import search_suite
from harness.bisect.suites.groups import GroupTrials
from harness.bisect.suites.runs import Member, SuiteRuns
from harness.engine.options import Options
from harness.envs.release import Release
from harness.judge.result import CaseResult, Result
from harness.judge.suite_verdict import judgement_of
from harness.judge.verdict import combine, unavailable
from harness.plan.cell import Cell
from harness.report.formats.answers import answer_json, answer_text, change_headline
from harness.spec.environment import from_argument
from harness.spec.repro import Repro, Suite, Variant
from harness.store.answer import Blame, Swap

COUNT = 9
RELEASES = [Release("widget", Version(f"1.{n}"), None, False, frozenset()) for n in range(COUNT)]
ENVIRONMENTS = [from_argument(f"widget==1.{n}") for n in range(COUNT)]
ERRORS = {"K": "KeyError: k", "T": "TypeError: t", "O": "OSError: o"}


class Session:
    """Plays each test from a string, which has a letter for each release.

    `.` passes, a capital fails, `s` is skipped, `-` is not collected, `?` fails half of the time,
    and `n` fails with a random number. The name "" is the file, which `!` makes unbuildable.
    """

    cells_at_once, options = 2, Options()

    def __init__(self, files, seed):
        self.attempts, self._files, self._random = {}, files, random.Random(seed)

    def resolve(self, cells):
        return cells

    def prefetch(self, cells):
        assert cells == []

    def in_parallel(self, calls, width):
        return [call() for call in calls]

    def run(self, cells, attempts):
        return [self._result(cell, attempts) for cell in cells]

    def _result(self, cell, wanted):
        file, release = cell.repro.name, ENVIRONMENTS.index(cell.environment)
        letters = {name: row[release] for name, row in self._files[file].items()}
        whole = letters.pop("", ".")
        if whole == "!":
            return Result(cell, unavailable("it does not build"))
        letters = letters if whole == "." else {"": whole}
        made = self.attempts.setdefault((file, release), [])
        while len(made) < wanted:
            cases = (
                self._case(f"{file}::{n}".rstrip(":"), c) for n, c in letters.items() if c != "-"
            )
            made.append(judgement_of(tuple(cases)))
        ran = observed(wall_seconds=10)
        return Result(cell, combine(made), attempts=(Path(),) * len(made), observation=ran)

    def _case(self, test, letter):
        letter = self._random.choice(".O") if letter == "?" else letter
        if letter == "s":
            return CaseResult(test, "unavailable", "skipped: not here", skipped=True)
        noisy = f"ValueError: the loss is {self._random.random()} now"
        error = noisy if letter == "n" else ERRORS.get(letter, "")
        return CaseResult(test, "failed" if error else "clean", error, error)


def runs_of(files, seed=0, repeat=1):
    cells = []
    for name in files:
        fields = {"name": name, "suite": Suite(label=name), "variants": {"default": Variant()}}
        cells.append(
            Cell(Repro.model_construct(**fields), "default", ENVIRONMENTS[0], "none", "cpu")
        )
    return SuiteRuns(Session(files, seed), cells, repeat)


def search(files, *, seed=0, repeat=1, **options):
    """The answer, its changes as `(tests, before, after)`, and the attempts that it took."""
    runs, options = runs_of(files, seed, repeat), SearchOptions(blame=False, **options)
    answer = search_suite(runs, RELEASES, ENVIRONMENTS, options, "widget")
    changes = {(" ".join(c.tests), int(c.before[2:]), int(c.after[2:])) for c in answer.changes}
    return answer, changes, runs.session.attempts


def test_tests_that_fail_alike_at_the_end_are_split_by_their_boundaries():
    answer, changes, attempts = search(
        {
            "a": {"early": "..KKKKKKK", "late": "......KKK", "fine": "........."},
            "b": {"early": "..KKKKKKK", "mended": "TTTTTT...", "ever": "OOOOOOOOO"},
            "quiet": {"fine": "........."},
        }
    )

    assert changes == {("a::early b::early", 1, 2), ("a::late", 5, 6), ("b::mended", 5, 6)}
    assert {key: len(made) for key, made in attempts.items() if key[0] == "quiet"} == {
        ("quiet", 0): 1,
        ("quiet", 8): 1,
    }
    assert answer.notes == ("No change: 2 tests passed and 1 test failed (b::ever) at both ends.",)
    assert answer.changes[0].attempts == (5, 5)
    text = answer_text(answer)
    assert "Broke in widget 1.2 (2 tests)" in text
    assert "  - KeyError: k\n      a::early\n      b::early\n" in text
    assert "  - Before: TypeError: t\n      b::mended\n" in text


@pytest.mark.parametrize(
    ("tests", "expected"),
    [
        ({"t": "...ssKKKK"}, {("a::t", 2, 5)}),
        ({"t": "...--KKKK"}, {("a::t", 2, 5)}),
        ({"t": "sss..KKKK"}, {("a::t", 4, 5)}),
        ({"t": "ssssKKKKK"}, set()),
        ({"t": "KKKKKssss"}, set()),
        ({"t": "..TTTKKKK"}, {("a::t", 1, 2), ("a::t", 4, 5)}),
        ({"t": "......K.."}, {("a::t", 5, 6), ("a::t", 6, 7)}),
        ({"t": "...nnnnnn"}, {("a::t", 2, 3)}),
        ({"t": "nnnnnnnnn"}, set()),
        ({"t": "....KKKKK", "": "!!......!"}, {("a::t", 3, 4)}),
        ({"t": ".........", "u": ".........", "": "...TTTTTT"}, {("a::t a::u", 2, 3)}),
        ({"t": ".........", "": "KKKKTTTTT"}, {("a", 3, 4)}),
    ],
)
def test_each_way_that_a_test_can_go(tests, expected):
    assert search({"a": tests})[1] == expected


def test_what_could_not_be_tried_is_said():
    rows = {"t": "...ssKKKK", "gpu": "sssssssss", "": "!........"}

    answer, _, _ = search({"a": rows, "b": {"": "!!!!!!!!!"}})

    assert answer.changes[0].untestable == ("1.3", "1.4")
    assert answer.untestable["1.0"] == "it does not build"
    assert answer.untestable["1.3"] == "a::t: skipped: not here"
    assert answer.notes == (
        "No answer for a::gpu, which could not be tried on 1.1 or 1.8 (skipped: not here).",
        "No answer for b, which could not be tried on 1.0 (it does not build).",
    )


def test_no_test_is_said_to_pass_at_an_end_that_did_not_try_it():
    files = {"a": {"t": "." * 9, "": "......!!!"}, "b": {"t": "." * 9}}
    assert search(files)[0].notes == (
        "No change: 1 test passed at both ends.",
        "No answer for a::t, which could not be tried on 1.8 (it does not build).",
    )
    assert search({"a": files["a"]})[0].notes == ("No change: 1 test passed on 1.0 and 1.5.",)


def test_a_headline_says_that_tests_broke_when_another_package_is_blamed():
    blame = Blame(swaps=(Swap(package="keras", before="2", after="3"),))
    changes = search({"a": {"t": "...KKKKKK", "u": "TTTTTT..."}})[0].changes

    assert [change_headline(change.replace(blame=blame)) for change in changes] == [
        "Broke between widget 1.2 and 1.3, blamed on Keras",
        "Fixed between widget 1.5 and 1.6, blamed on Keras",
    ]


def test_a_test_that_splits_off_under_other_variables_leaves_the_group_itself():
    stays, leaves = Member("a", "a::t"), Member("a", "a::u")
    trials = GroupTrials(runs_of({"a": {"t": "K" * 9, "u": "." * 9}}), [stays, leaves])

    trials.with_variables_of(ENVIRONMENTS[1]).run(ENVIRONMENTS[:1])

    assert (trials.members, trials.split_off) == ([stays], [leaves])


def test_a_file_that_is_skipped_at_both_ends_is_run_nowhere_else():
    assert set(search({"a": {"t": "sssssssss"}})[2]) == {("a", 0), ("a", 8)}


def test_all_finds_a_test_that_broke_and_was_mended_between_the_ends():
    files = {"a": {"t": "....KKKKK"}, "b": {"t": "..T......"}}

    assert search(files)[1] == {("a::t", 3, 4)}
    assert search(files, every=True)[1] == {("a::t", 3, 4), ("b::t", 1, 2), ("b::t", 2, 3)}


def test_a_flaky_test_gets_no_boundary_and_does_not_move_that_of_another():
    for seed in range(20):
        answer, changes, attempts = search({"a": {"coin": "?" * 9, "t": "...OOOOOO"}}, seed=seed)

        assert changes == {("a::t", 2, 3)}
        assert answer.notes[0].startswith("Flaky, with no boundary found: a::coin.")
        assert max(map(len, attempts.values())) == 5


def test_with_repeats_a_test_that_becomes_flaky_is_followed():
    answer, changes, _ = search({"a": {"t": ".....????"}}, repeat=3)

    assert changes == {("a::t", 4, 5)}
    assert answer.notes[0].startswith("For a::t: The bug is flaky")


@pytest.mark.parametrize("seed", range(10))
def test_the_search_agrees_with_a_scan_of_every_release(seed):
    generator, files, expected = random.Random(seed), {}, Counter()
    for number in range(12):
        file, cut = generator.choice("abc"), generator.randrange(COUNT)
        first, last = generator.sample(".KT", 2)
        row = files.setdefault(file, {})[f"t{number}"] = first * cut + last * (COUNT - cut)
        steps = (n for n, (one, other) in enumerate(pairwise(row)) if one != other)
        expected.update((f"{file}::t{number}", n, n + 1) for n in steps)

    changes = search(files)[1]

    assert (
        Counter((t, low, high) for tests, low, high in changes for t in tests.split()) == expected
    )


def test_many_reasons_stay_readable_and_json_has_them_all(monkeypatch):
    letters = "ABCDEFGHIJKL"
    for letter in letters:
        monkeypatch.setitem(ERRORS, letter, f"{letter}Error: no")
    tests = {f"t{n}{c}": "...." + c * 5 for c in letters for n in range(8)}

    answer = search({"a": tests})[0]

    text = answer_text(answer)
    assert text.count("Broke in") == 1 and "widget 1.4 (96 tests)" in text
    assert "and 3 more, which --json lists" in text and "16 tests with 2 other reasons" in text
    assert sum(len(change["tests"]) for change in answer_json(answer, [])["changes"]) == 96
