"""What real test runners print: their failures, and the source that they quote."""

import subprocess
import sys

import pytest
from support.cells import make_cell, make_repro, observed, really_run

from harness.judge.lines import evidence_lines
from harness.judge.signature import signature
from harness.judge.verdict import judge_attempt

TESTS = '''
import pytest, warnings

def helper():
    return {}["key"]  # needle

@pytest.fixture
def broken():
    raise OSError("no fixture")  # needle

def test_deep(text="needle"):
    """needle"""
    print("said aloud")
    warnings.warn("careful")  # needle
    assert helper() == 1, "needle"

def test_other_message():
    with pytest.raises(ValueError, match="needle"):
        raise ValueError("another")

def test_setup_needle(broken):
    pass

def test_needle_passes():
    pass
'''
CASES = '''
import sys, unittest

class Case(unittest.TestCase):
    def test_broken(self):
        """needle in a docstring"""
        self.assertEqual({}["key"], "needle")

    def test_needle_passes(self):
        """needle again"""

unittest.main(exit=False, verbosity=2)
'''


def judged(folder, observation, symptom, code="pass"):
    repro = make_repro(folder, f"symptom = {symptom}", code)
    return judge_attempt(make_cell(repro), (observation,))


@pytest.fixture(scope="module", params=["-v --tb=long", "-q --tb=short -rA", "-qq --tb=no"])
def pytest_log(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("suite")
    (folder / "bug.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "bug.py", *request.param.split()]
    variables = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    return done.stdout.replace(str(folder), "<work>")


def test_pytest_s_failures_are_named_and_its_quotes_are_no_evidence(tmp_path, pytest_log):
    found = judged(tmp_path, observed(0, pytest_log), '"needle"', TESTS)
    assert "needle" in pytest_log
    assert found.verdict == "failed"
    assert found.signature.startswith(
        "3 tests failed: test_deep, test_other_message, test_setup_needle: KeyError: 'key'; Assert"
    )


def test_what_a_test_raised_is_evidence(tmp_path, pytest_log):
    for symptom in ('{ exception = "^OSError: no fixture" }', "\"KeyError: 'key'\""):
        assert judged(tmp_path, observed(0, pytest_log), symptom, TESTS).verdict == "reproduced"


def test_unittest_s_failures_are_named_and_its_docstrings_are_no_evidence(tmp_path):
    repro = make_repro(tmp_path, 'symptom = "needle in|needle again|, .needle"', CASES)
    step = really_run(tmp_path, repro)
    found = judge_attempt(make_cell(repro), (step,))
    assert b"needle in" in step.stderr
    assert (found.verdict, found.reason) == (
        "failed",
        "1 test failed: test_broken: KeyError: 'key'",
    )


def test_a_doctest_s_example_is_no_evidence(tmp_path):
    code = '"""\n>>> len("needle")\nneedle\n"""\nimport doctest\ndoctest.testmod()'
    repro = make_repro(tmp_path, code=code)
    step = really_run(tmp_path, repro)
    assert signature(step) == "1 test failed: __main__"
    assert "needle" not in "".join(evidence_lines(step.stdout.decode(), repro))


@pytest.mark.parametrize(
    ("status", "log", "verdict"),
    [
        (0, "=== 1 passed, 2 skipped in 0.01s ===", "clean"),
        (0, "Ran 2 tests in 0.1s\n\nOK (skipped=1)", "clean"),
        (0, "no tests ran in 0.01s\n2 passed in 0.01s", "clean"),
        (0, "100 steps in 2.5s, none failed\nERROR in my own words", "clean"),
        (0, "ERROR bug.py - no GPU found\n3 passed, 0 failed in 0.5s", "clean"),
        (0, "s.\n" + "-" * 70 + "\nRan 1 test in 0.1s\n\nOK (skipped=1)", "clean"),
        (0, "ss      [100%]", "unavailable"),
        (0, ".F      [100%]", "failed"),
        (0, "=== 2 skipped, 1 warning in 0.01s ===", "unavailable"),
        (0, "1 xfailed, 3 deselected in 0.01s", "unavailable"),
        (5, "=== no tests ran in 0.01s ===", "unavailable"),
        (0, "Ran 0 tests in 0.000s\n\nOK", "unavailable"),
        (0, "Ran 1 test in 0.000s\n\nOK (expected failures=1)", "unavailable"),
        (0, "=== 1 failed, 1 passed in 0.05 seconds ===", "failed"),
        (0, "Ran 1 test in 0.000s\n\nFAILED (unexpected successes=1)", "failed"),
        (0, "ERROR: usage: bug.py [options]", "failed"),
        (0, "1 passed in 0.1s\nINTERNALERROR> KeyError", "failed"),
    ],
)
def test_a_run_of_tests_is_clean_only_if_one_passed_and_none_failed(tmp_path, status, log, verdict):
    assert judged(tmp_path, observed(status, log), '"the bug"').verdict == verdict


def test_another_failing_test_changes_the_signature_however_many_there_are():
    def of(last):
        names = [*(f"test_with_a_long_name_{n}" for n in range(20)), last]
        lines = ["=== short test summary info ===", *(f"FAILED bug.py::{name}" for name in names)]
        return signature(observed(1, "\n".join(lines)))

    assert of("test_z_1") == of("test_z_1") != of("test_z_2")


@pytest.mark.parametrize(
    ("symptom", "line", "verdict"),
    [
        ('{ exception = "ValueError" }', "Failed: DID NOT RAISE <class 'ValueError'>", "failed"),
        ('{ exception = "ValueError" }', "AssertionError: ValueError not raised", "failed"),
        ('"bad shape"', 'AssertionError: "bad shape" does not match "other"', "failed"),
        ('"bad shape"', "AssertionError: assert 'bad shape' in 'all fine'", "failed"),
        ('"bad shape"', "AssertionError: 'fine' not found in 'bad shape'", "reproduced"),
        ('"ValueError not raised"', "AssertionError: ValueError not raised", "reproduced"),
        ('"retracing"', "FAIL: test_no_retracing (__main__.Case)", "failed"),
        ('"test_no_retracing"', "FAIL: test_no_retracing (__main__.Case)", "reproduced"),
    ],
)
def test_what_a_failed_test_expected_did_not_happen(tmp_path, symptom, line, verdict):
    assert judged(tmp_path, observed(1, stderr=line, raised=line), symptom).verdict == verdict
