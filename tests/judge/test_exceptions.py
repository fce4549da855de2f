"""An `exception` symptom, and side failures, where only a log tells of them."""

import pytest
from support.cells import error, make_cell, make_repro, observed, really_run

from harness.engine.job import can_reuse
from harness.engine.job import request_for as request
from harness.engine.options import Options
from harness.envs.lock import Lock
from harness.judge.result import Result
from harness.judge.verdict import judge_attempt
from harness.run.observation import RaisedException

SHAPE = r"ValueError: [\s\S]*Unable to keep the static shape"
RAISE = "raise ValueError('Unable to keep the static shape')"
KEPT = f"try:\n    {RAISE}\nexcept ValueError as e:\n    kept = e\n"


def verdict(folder, pattern, step=None, code="pass"):
    repro = make_repro(folder, f"symptom = {{ exception = '{pattern}' }}", code)
    return judge_attempt(make_cell(repro), (step or really_run(folder, repro),)).verdict


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("^InvalidArgumentError: bad", "reproduced"),
        ("tensorflow.python.framework.errors_impl.InvalidArgumentError", "reproduced"),
        ("tf.errors.InvalidArgumentError: bad", "reproduced"),
        ("tensorflow.InvalidArgumentError", "reproduced"),
        ("numpy.InvalidArgumentError", "failed"),
        ("framework", "failed"),
    ],
)
def test_an_exception_has_a_bare_name_and_full_ones(tmp_path, pattern, expected):
    module = "tensorflow.python.framework.errors_impl"
    raised = RaisedException(type="InvalidArgumentError", message="bad", module=module)
    assert verdict(tmp_path, pattern, observed(1, seen={"exception": raised})) == expected


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (KEPT + "print('Error:', kept)", "reproduced"),
        (KEPT + "import traceback\ntraceback.print_exception(kept)", "reproduced"),
        (
            f"import threading\ndef work():\n    {RAISE}\nthreading.Timer(0, work).start()",
            "reproduced",
        ),
        (KEPT + "print([kept])", "reproduced"),
        (KEPT, "clean"),
        (KEPT + "said = 'No Unable to keep the static shape'\nprint(said)", "clean"),
        (KEPT + "print(repr(TypeError(str(kept))))", "clean"),
        (KEPT + "print('Looking for: Unable to keep the static shape')", "clean"),
        (KEPT + "import warnings\nwarnings.warn(str(kept))", "clean"),
        (f"try:\n    {RAISE}\nexcept ValueError:\n    raise KeyError", "failed"),
    ],
)
def test_an_exception_counts_once_the_script_has_printed_it(tmp_path, code, expected):
    assert verdict(tmp_path, SHAPE, code=code) == expected


def test_an_exception_that_a_library_dealt_with_does_not_count(tmp_path):
    log = 'Traceback (most recent call last):\n  File "<env>/lib.py", line 1, in f\nValueError: x'
    assert verdict(tmp_path, "ValueError", observed(0, stderr=log)) == "clean"
    assert verdict(tmp_path, "ValueError", observed(0, log.replace("<env>", "<work>"))) != "clean"


@pytest.mark.parametrize(
    ("clause", "printed", "expected"),
    [
        ("except Exception", "OSError: bad", "reproduced"),
        ("except Exception", "KeyError: 'other'", "failed"),
        ("except", "OSError: Temporary failure in name resolution", "failed"),
        ("except (KeyError, OSError)", "KeyError: 'other'", "clean"),
    ],
)
def test_a_handler_that_waits_for_the_bug_may_catch_another(tmp_path, clause, printed, expected):
    step = observed(0, seen={"printed": [error(printed)]})
    assert verdict(tmp_path, "OSError", step, f"try:\n    f()\n{clause}:\n    show()") == expected


FINALIZER = """Exception ignored in: <function AtomicFunction.__del__ at 0x7f00>
Traceback (most recent call last):
  File "{}/atomic_function.py", line 218, in __del__
TypeError: 'NoneType' object is not subscriptable
"""


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (FINALIZER.format("<env>"), "clean"),
        (FINALIZER.format("<work>"), "failed"),
        ("Exception in thread T (most likely raised during interpreter shutdown):", "clean"),
        ("Process finished:\nall is well", "clean"),
        ("Exception in thread Thread-1:\n[repro-matrix: the log goes on]", "failed"),
        ("Error in atexit._run_exitfuncs:\nFileNotFoundError: gone", "failed"),
        (FINALIZER.format("<work>").replace(FINALIZER.split("\n")[0], "Process P-1:"), "failed"),
    ],
)
def test_a_log_alone_tells_of_an_uncaught_error(tmp_path, log, expected):
    assert verdict(tmp_path, "Nothing", observed(0, stderr=log)) == expected


@pytest.mark.parametrize(
    ("code", "noted", "reused"),
    [("import subprocess", None, False), ("import subprocess", (), True), ("fit()", None, True)],
)
def test_an_attempt_from_before_children_were_watched_runs_again(tmp_path, code, noted, reused):
    cell, step = make_cell(make_repro(tmp_path, code=code)), observed(seen={"side_failures": noted})
    stored = Result(cell, judge_attempt(cell, (step,)), observation=step)
    options, lock = Options(fresh=True), Lock(python="3.11", platform="linux-x86_64", packages={})
    assert can_reuse(stored, request(cell, lock, options), options) is reused
