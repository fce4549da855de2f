"""The verdict on each test of a file, and on the cell that they make up."""

import pytest
from support.case_logs import Processes, attempt_of, judged, suite_cell, verdicts
from support.cells import error

from harness.judge.verdict import combine, judge_attempt
from harness.run.observation import BrokenImport

BUG = "ValueError: bad shape"
NO_KERAS = BrokenImport(module="keras", error=error("ImportError: no libfoo"))


@pytest.mark.parametrize(
    ("symptom", "words", "each", "whole"),
    [
        ("", ["pass", "skip"], ["clean", "unavailable"], "clean"),
        ("", ["skip", "skip"], ["unavailable"] * 2, "unavailable"),
        ("", ["pass", BUG], ["clean", "failed"], "failed"),
        ("", ["pass", "OSError: No space left on device"], ["clean", "unavailable"], "unavailable"),
        ("'bad shape'", [BUG, "KeyError: 1"], ["reproduced", "failed"], "reproduced"),
        ("'retracing'", ["pass | retracing", "pass"], ["reproduced", "clean"], "reproduced"),
        ("'retracing'", ["pass | ...", "pass"], ["unavailable", "clean"], "unavailable"),
        ("{exception = 'ValueError'}", [BUG, "pass | ValueError"], ["reproduced", "clean"], None),
        ("{exception = 'OSError'}", ["OSError: Connection refused"], ["failed"], "failed"),
        ("{signal = 'abort'}", ["abort", "hang"], ["reproduced", "failed"], "reproduced"),
        ("{timeout = true}", ["abort", "hang"], ["failed", "reproduced"], "reproduced"),
        ("{metric = 'n > 1'}", ["pass | METRIC n=2", "pass"], ["reproduced", "clean"], None),
        ("{metric = 'n > 1'}", ["pass | METRIC n=0", "pass"], ["clean", "clean"], "clean"),
        # The last is the file's own: no test printed the metric.
        ("{metric = 'n > 1'}", ["pass"], ["clean", "failed"], "failed"),
    ],
)
def test_verdicts(tmp_path, symptom, words, each, whole):
    cell = suite_cell(tmp_path, symptom and f"symptom = {symptom}")
    judgement = judged(cell, {f"test_{number}": word for number, word in enumerate(words)})
    assert [test.verdict for test in judgement.tests] == each
    assert judgement.verdict == (whole or "reproduced")


def test_a_framework_that_does_not_import_is_no_evidence_even_if_the_tests_do_without(tmp_path):
    cell, seen = suite_cell(tmp_path), {"broken_import": NO_KERAS}
    raised = judged(cell, {"test_a": "ImportError: no libfoo", "test_b": "pass"}, seen=seen)
    swallowed = judged(cell, {"test_b": "pass"}, seen=seen)
    assert verdicts(raised) == {"test_a": "unavailable", "test_b": "clean"}
    assert (raised.verdict, swallowed.verdict) == ("unavailable", "unavailable")
    assert swallowed.reason == "keras does not import: ImportError: no libfoo"


def test_tests_on_another_backend_or_device_are_untried(tmp_path):
    on_jax = judged(suite_cell(tmp_path), {"test_a": "pass"}, seen={"backends": ("jax",)})
    on_cpu = judged(suite_cell(tmp_path, device="gpu"), {"test_a": "pass"})
    for judgement in (on_jax, on_cpu):
        assert (judgement.verdict, verdicts(judgement)) == (
            "unavailable",
            {"test_a": "unavailable"},
        )


def test_one_error_has_one_signature_but_an_assertion_is_known_by_its_place(tmp_path):
    words = ["KeyError: dense_1", "KeyError: dense_7", "AssertionError: no", "AssertionError: no"]
    tests = judged(suite_cell(tmp_path), dict(zip("abcd", words, strict=True))).tests
    assert len({test.signature for test in tests}) == 3
    assert tests[0].signature == tests[1].signature


def test_a_signature_leaves_out_advice_and_keeps_a_cause_in_a_later_sentence(tmp_path):
    endings = ["Please use `save()`.", "Use `export()`.", "It has 2 axes.", "It has no name."]
    words = {f"t{n}": f"ValueError: Bad model. {ending}" for n, ending in enumerate(endings)}
    tests = judged(suite_cell(tmp_path), words).tests
    assert [test.signature for test in tests] == [
        *["ValueError: Bad model."] * 2,
        "ValueError: Bad model. It has 2 axes.",
        "ValueError: Bad model. It has no name.",
    ]
    assert [test.reason for test in tests] == list(words.values())


def test_an_assertion_keeps_its_signature_as_its_numbers_drift(tmp_path):
    def signature(message):
        return judged(suite_cell(tmp_path), {"a": f"AssertionError: {message}"}).tests[0].signature

    assert signature("assert 0.41 < 0.1") == signature("assert -2 < 0.1")
    assert signature("float32 != int8") != signature("float16 != int8")


def test_each_test_is_judged_across_attempts(tmp_path):
    cell = suite_cell(tmp_path, "symptom = 'bad shape'")
    first = judged(cell, {"a": BUG, "b": "pass", "c": "pass", "d": BUG})
    second = judged(cell, {"a": "pass", "b": "KeyError: 1", "c": "pass", "d": BUG})
    both = combine([first, second])
    assert verdicts(both) == {"a": "flaky", "b": "failed", "c": "clean", "d": "reproduced"}
    assert both.tests[1].reason == "KeyError: 1 (in 1 of 2 attempts)"


def test_a_log_that_has_lost_a_line_never_turns_a_failure_into_a_pass(tmp_path):
    cell = suite_cell(tmp_path)
    [step] = attempt_of(cell, Processes({"a": "pass", "b": BUG}))
    lines = step.case_log.splitlines(keepends=True)
    for lost in range(len(lines)):
        damaged = b"".join([*lines[:lost], lines[lost][:5] + b"\n", *lines[lost + 1 :]])
        assert judge_attempt(cell, (step.replace(case_log=damaged),)).verdict != "clean"
