"""Errors, crashes, hangs, assertions and warnings, recognised in a run."""

import pytest

from harness.run.observation import BrokenImport
from tests.support.cells import error, observed
from tests.support.sightings import Report, executed, printing, raising

RANK = "ValueError: Input 0 of layer 'pool_3' has the wrong rank: expected ndim=4, found ndim=3."
OTHER = "ValueError: Unknown activation function 'swishy' cannot be deserialized."
GRAPH = """InvalidArgumentError: Graph execution error:

Detected at node 'net/gather' defined at (most recent call last):
    File "/usr/lib/runpy.py", line 86, in _run_code
      exec(code, run_globals)
Node: 'net/gather'
indices[3] = 12 is not in [0, 10)
\t [[{{node net/gather}}]] [Op:__inference_train_function_815]"""
WRAPPED = """ValueError: Exception encountered when calling Pool.call().

\x1b[1mInput 0 of layer "pool" has the wrong rank: expected ndim=4, found ndim=2. Reshape it.\x1b[0m

Arguments received by Pool.call():
  • inputs=tf.Tensor(shape=(2, 3), dtype=float32)"""


@pytest.mark.parametrize(
    "text",
    [
        f"# Pooling fails\n\n```\nTraceback (most recent call last):\n{RANK}\n```",
        f"# Pooling fails\n\n```\nValueError    Traceback (most recent call last)\n"
        f"<ipython-input-2> in <cell line: 1>()\n----> 1 pool(x)\n\n{WRAPPED}\n```",
        f"# Pooling fails\n\n```\nKeyError: 'rank'\n\nDuring handling of the above exception,"
        f" another exception occurred:\n\nTraceback (most recent call last):\n{RANK}\n```",
        f"# Pooling fails\n\n```\nUserWarning: This format is now legacy.\nE   {RANK}\n```",
        f"# Pooling fails\n\nThe last line gives `{RANK}` for me, and nothing else is printed.",
        f"# Pooling fails\n\n```python\nimport keras\npool(x)  # {RANK}\n```",
        f"# {RANK}\n\nSee the script.",
        f"# Pooling a matrix\n\nIt works on 2.15, and on 2.16 I get:\n\n```\n{RANK}\n```",
        f"# Pooling a matrix\n\n### Expected behavior\n\nIt pools.\n\n"
        f"```\nTraceback (most recent call last):\n{RANK}\n```",
        "# Pooling fails\n\nI get `Input 0 of layer [...] has the wrong rank: expected ...`",
        "# Pooling fails\n\nValueError: Input 0 of layer 'a' has the\nwrong rank: expected ndim=4",
    ],
)
def test_an_error_is_recognised_however_it_was_pasted(tmp_path, text):
    report = Report(tmp_path, text).seen_in(raising(RANK))
    assert not report.seen.is_vague
    assert report.showing(raising(WRAPPED)) == "bug"
    assert report.showing(raising(RANK.replace("ValueError", "TypeError"))) == "bug"
    assert report.showing(raising(OTHER)) == "other"
    assert report.sighting(raising(OTHER)) is None
    assert report.is_right(printing("done"))


def test_an_error_with_the_same_opening_is_another(tmp_path):
    start = "ValueError: Input 0 of layer 'dense' is incompatible with the layer: expected"
    report = Report(tmp_path, f"# It fails\n\n{start} min_ndim=2, found ndim=1. Full shape: (3,)")
    assert not report.sighting(
        raising(f"{start} axis -1 of input shape to have value 8, but got 3")
    )


def test_the_name_tells_errors_apart_where_it_is_the_whole_message(tmp_path):
    pasted = "AttributeError: 'Tensor' object has no attribute 'numpy'"
    report = Report(tmp_path, f"# A metric fails\n\n{pasted}").seen_in(raising(pasted))
    assert report.showing(raising(pasted.replace("'Tensor", "'SymbolicTensor"))) == "bug"
    assert report.showing(raising(pasted.replace("numpy", "rank"))) == "other"
    assert not report.sighting(raising(pasted.replace("numpy", "rank")))
    assert not report.sighting(raising(pasted.replace("Tensor", "NoneType")))


@pytest.mark.parametrize("pasted", [GRAPH, "InvalidArgumentError: Graph execution error:"])
def test_a_graph_error_is_known_by_its_cause(tmp_path, pasted):
    report = Report(tmp_path, f"# Training stops\n\n```\n{pasted}\n```").seen_in(raising(GRAPH))
    assert not report.seen.is_vague
    assert report.showing(raising(GRAPH.replace("[3] = 12", "[0,1] = 40"))) == "bug"
    other = GRAPH.replace("indices[3] = 12 is not in [0, 10)", "Incompatible shapes: [2] vs. [3]")
    assert report.showing(raising(other)) == "other"


def test_reports_of_one_error_share_a_cause(tmp_path):
    report = Report(tmp_path, f"# Pooling fails\n\n{RANK}")
    assert report.sighting(raising(RANK)).cause == report.sighting(raising(WRAPPED)).cause != ""


def test_an_error_that_the_script_catches_and_prints(tmp_path):
    code = "try:\n    pool()\nexcept ValueError as e:\n    print('graph:', e)"
    line = "graph: " + RANK.partition(": ")[2]
    report = Report(tmp_path, f"# Pooling fails in a graph\n\n```\n{line}\n```", code)
    report.seen_in(printing(line, caught=[RANK]))
    assert report.showing(printing("graph: Unknown activation", caught=[OTHER])) == "other"
    assert report.is_right(printing())


@pytest.mark.parametrize(
    "failure",
    [
        "NameError: name 'run' is not defined",
        "ModuleNotFoundError: No module named 'mylib'",
        "FileNotFoundError: [Errno 2] No such file or directory: 'train.csv'",
    ],
)
def test_a_faulty_script_is_no_bug_even_if_its_error_was_pasted(tmp_path, failure):
    assert not Report(tmp_path, f"# It fails\n\n{failure}").sighting(raising(failure))


def test_an_error_in_an_import_can_be_the_bug(tmp_path):
    failure = "AttributeError: module 'keras' has no attribute '__internal__'"
    run = raising(failure, broken_import=BrokenImport(module="keras", error=error(failure)))
    report = Report(tmp_path, f"# The import fails\n\n{failure}").seen_in(run)
    assert report.seen.symptom.during_import
    assert not Report(tmp_path, "# The layer fails\n\nIt does not work.").sighting(run)


def test_a_report_that_only_says_it_fails_is_vague(tmp_path):
    report = Report(tmp_path, "# The layer cannot be built\n\nOther backends accept it.")
    assert report.seen_in(raising(RANK)).seen.is_vague
    assert not report.sighting(raising("AttributeError: module 'keras' has no attribute 'ops'"))
    assert not Report(tmp_path, "# Pooling gives a wrong mean\n\nIt fails.").sighting(raising(RANK))


def test_a_class_that_is_wished_for_is_not_the_bug(tmp_path):
    text = "# Pool accepts a negative size\n\nIt should raise a `ValueError`, and does not."
    report = Report(tmp_path, text, "pool(-1)").seen_in(printing())
    assert report.showing(executed(report.seen.code, pool=abs)) == "bug"
    assert report.showing(raising(RANK)) == "other"
    assert not report.sighting(raising(RANK))
    catching = "try:\n    pool(-1)\nexcept ValueError:\n    pass"
    assert not Report(tmp_path, text, catching).sighting(printing())


@pytest.mark.parametrize(
    "text",
    [
        "# Pooling raises for a size of 1\n\nIt should not raise an error.",
        "# Pooling is broken\n\nVersion 2 does not raise, but version 3 throws an exception.",
        f"# Pooling a vector\n\n{RANK}\n\nIt should raise a clearer error.",
        "# Pooling a vector\n\nIt fails.\n\n### Expected behavior\n\nNo error is raised.",
        "# Segfault in pooling\n\nIt should raise an exception instead of crashing.",
    ],
)
def test_a_clean_run_is_not_the_bug_of_a_report_that_fails(tmp_path, text):
    assert not Report(tmp_path, text).sighting(printing("3"))


def test_running_to_the_end_is_vague_if_a_right_result_would_do_too(tmp_path):
    text = "# Pooling with size -1\n\nIt should either pool the whole axis or raise an error."
    assert Report(tmp_path, text).sighting(printing()).is_vague


def test_the_error_of_the_case_that_is_right_is_not_the_bug(tmp_path):
    code = "try:\n    print('eager:', f())\nexcept Exception as e:\n    print('eager:', e)"
    text = f"# XLA silently accepts a bad rank\n\n```\neager: {RANK}\nxla: [1. 2.]\n```"
    report = Report(tmp_path, text, code)
    report.seen_in(printing(f"eager: {RANK}", "xla: [1. 2.]", caught=[RANK]))
    both = printing(f"eager: {RANK}", f"xla: {RANK}", caught=[RANK, RANK])
    assert report.showing(both) == "other"
    assert not report.sighting(both)


@pytest.mark.parametrize("title", ["Aborted (core dumped) in pool", "Pooling kills the kernel"])
def test_any_fatal_signal_fits_a_crash(tmp_path, title):
    log = "2024-01-01 10:00:00.1: F core/shape.cc:35] Check failed: d < dims() (1 vs. 0)\n"
    report = Report(tmp_path, f"# {title}\n\nSee below.").seen_in(observed("SIGABRT", stderr=log))
    assert report.seen.cause == "shape.cc: Check failed: d < dims()"
    assert report.sighting(observed("SIGSEGV"))
    assert not report.sighting(observed("SIGKILL"))
    assert not report.sighting(raising(RANK))


def test_a_time_out_is_the_bug_only_of_a_hang(tmp_path):
    Report(tmp_path, "# Loading hangs\n\nIt never returns.").seen_in(observed("timeout"))
    assert not Report(tmp_path, "# The loss is stuck\n\nI freeze a layer.").sighting(
        observed("timeout")
    )
    assert (
        Report(tmp_path, "# It hangs\n\nAlways.", "net.fit(x)")
        .sighting(observed("timeout"))
        .is_vague
    )


def test_a_failing_assertion_is_told_from_the_script_s_others(tmp_path):
    code = "assert a == 1\nassert b == 2  # the bug"
    run = raising("AssertionError", file="<work>/bug.py", source="assert b == 2  # the bug")
    report = Report(tmp_path, "# The two outputs disagree\n\nSee the check.", code).seen_in(run)
    with pytest.raises(AssertionError) as caught:
        executed(report.seen.code, a=1, b=3)
    assert report.showing(raising(f"AssertionError: {caught.value}")) == "bug"
    assert report.showing(raising("AssertionError")) == "other"
    assert report.seen.cause == ""
    assert not Report(tmp_path, f"# It fails\n\n{RANK}", code).sighting(run)


def test_an_assertion_of_a_testing_library_fails_with_any_numbers(tmp_path):
    message = "AssertionError: \nNot equal to tolerance rtol=1e-07, atol=0\n\nMismatched elements: "
    run = raising(message + "3 / 4", file="<env>/numpy/testing/utils.py")
    report = Report(tmp_path, "# The outputs differ\n\nRun it.", "assert_allclose(a, b)").seen_in(
        run
    )
    assert report.showing(raising(message + "1 / 4")) == "bug"


def test_an_assertion_that_holds_while_the_bug_is_there(tmp_path):
    code = "assert count == 3  # passes, but it should be 4"
    report = Report(tmp_path, f"# The count is wrong\n\n```python\n{code}\n```", code)
    report.seen_in(printing())
    showings = [report.showing(executed(report.seen.code, count=n)) for n in (3, 4, 5)]
    assert showings == ["bug", "right", "other"]
    assert not report.sighting(raising("AssertionError", file="<work>/bug.py", source=code))


def test_an_assertion_of_the_right_value_that_holds_is_no_bug(tmp_path):
    code = "assert count == 4  # should be 4, but is 3"
    assert not Report(tmp_path, f"# A wrong count\n\n```\n{code}\n```", code).sighting(printing())


RETRACING = (
    "WARNING:tensorflow:{0} out of the last {0} calls to <function f at 0x7f{0}> triggered {1}"
)
NOISE = "2024-01-01 10:00:00.1: E cuda_dnn.cc:9] Unable to register cuDNN factory: it is there\n"


def test_a_warning_that_the_report_is_about(tmp_path):
    pasted = NOISE + RETRACING.format(5, "tf.function retracing. Tracing is expensive.")
    report = Report(tmp_path, f"# Predicting gives a warning\n\n```\n{pasted}\n```")
    report.seen_in(printing(stderr=pasted))
    assert report.showing(printing(stderr=RETRACING.format(6, "tf.function retracing."))) == "bug"
    reworded = "WARNING:tensorflow:The last 5 calls triggered tf.function retracing."
    assert report.showing(printing(stderr=reworded)) == "other"
    assert report.is_right(printing(stderr=NOISE))


@pytest.mark.parametrize("rest", [RANK, "mean: 3"])
def test_a_warning_that_was_only_pasted_along_is_no_bug(tmp_path, rest):
    line = "WARNING:absl:You are saving your model in a format that is legacy."
    report = Report(tmp_path, f"# Loading gives a wrong mean\n\n```\n{line}\n{rest}\n```")
    assert not report.sighting(printing("mean: 4", stderr=line))


def test_a_long_message_is_known_though_its_first_sentence_was_reworded(tmp_path):
    rest = (
        "Such code can do anything at all on this machine, and so it is turned off unless you ask"
        " for it by name."
    )
    then = f"ValueError: Refused to load a layer with stored code inside it. {rest}"
    now = f"ValueError: Refused to load a layer whose function is code. {rest}"
    assert Report(tmp_path, f"# Loading fails\n\n```\n{then}\n```").sighting(raising(now))


def test_an_error_that_is_pasted_in_a_string_below_the_script_is_the_report_s(tmp_path):
    message = "The pool has no kernel for this type of input"
    code = f"import keras\nrun()\n'''\n{{'err': \"Error:{message}\"}}\n'''"
    report = Report(tmp_path, f"# Pooling throws\n\n```python\n{code}\n```")
    assert not report.sighting(printing(caught=[f"LookupError: {message}"])).is_vague
