"""Reports whose words could lead to a wrong status, and what keeps each from it."""

import pytest

from harness.triage.recognise.absent import shows_absence
from tests.support.sightings import Report, complaint, printing, raising

RANK = "ValueError: The input of the pooling layer has the wrong rank."
LOG = f"\n```\nTraceback (most recent call last):\n{RANK}\n```\n"


def is_absent(report, run):
    return shows_absence(report.complaint, report.reading, run)


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("# Something goes wrong", "wrong"),
        ("# Loss\n\nThere is no validation loss in the history.", "no-error"),
        ("# Sums\n\nThe allclose check failed for me.", "killed"),
        ("# Sums\n\nThere is no segfault, only a bad number.", "killed"),
        ("# Training aborts early", "killed"),
        ("# MeanSquaredError ignores its weights", "raises"),
        ("# Masks\n\nDense is fine, while the other layers raise a KeyError.", "no-error"),
        ("# Masks\n\n### Expected\n\nIt should work for different dtypes.", "same"),
        ("# Masks\n\nThey should match but are different.", "same"),
        ("# An unsupported dtype is silently cast, giving wrong values", "no-error"),
        ("# Masks\n\nThis should work but raises ValueError.", "error-wished"),
        ("# Masks\n\nIt should return a tensor instead of raising an error.", "error-wished"),
        ("# Masks\n\nThe layer is randomly initialized.", "flaky"),
        ("# Masks\n\nThe results should not be different.", "same"),
    ],
)
def test_a_word_in_passing_is_no_claim(text, claim):
    assert not complaint(text).says(claim)


def test_a_loss_is_no_class_of_exception():
    assert not complaint("# `RootMeanSquaredError` is off by one").classes


@pytest.mark.parametrize(
    "text",
    [
        "# Pooling is off\n\nIt does not raise an error, but the result is wrong.",
        "# Pooling gives a wrong result and does not raise",
    ],
)
def test_an_error_that_nobody_wants_is_not_missing(tmp_path, text):
    assert not Report(tmp_path, text).sighting(printing("done"))


@pytest.mark.parametrize(
    "text",
    [
        "# Pooling does not raise for a size of 0",
        "# Pooling\n\nThis should raise an error.",
        "# Pooling\n\nIt is odd. `ops.pool` goes on instead of raising an error.",
        "# Pooling\n\nFor a size of 0, a warning or error is expected.",
        "# Pooling\n\nIt takes a size of 0, whereas NumPy raises a ValueError.",
        "# Pooling\n\nIt silently takes an invalid mode, while the other layers raise KeyError.",
    ],
)
def test_an_error_that_is_wanted_is_missing(tmp_path, text):
    assert Report(tmp_path, text).sighting(printing("done")).words == "no error is raised"


TRY = "try:\n    run()\nexcept Exception as e:\n    print(e)\n"


@pytest.mark.parametrize(
    ("text", "code", "run"),
    [
        ("# Masking does not work", "print(run())", printing("[1 2]")),
        (f"# It fails{LOG}", "try:\n    run()\nexcept Exception:\n    pass", printing("done")),
        (f"# It fails{LOG}", TRY.replace("print(e)", "pass"), printing("done")),
        (f"# It fails{LOG}", TRY, printing(caught=["TypeError: Some other thing is amiss."])),
        (f"# Sizes\n\nIt returns 3 instead of 4, and later:{LOG}", "print(run())", printing("3")),
        ("# The compiled call does not raise", TRY * 2, printing("7", caught=[RANK])),
        ("# Results differ\n\n```\nmax diff: 3e-06\n```", "print(1)", printing("max diff: 2e-06")),
        ("# The gradient is NaN", "print(run())", printing("shape: (2, 3)")),
        ("# The gradient is NaN", "print(run())", printing("has_NaN: True", "mean: 0.5")),
        ("# Sums\n\nThe sum is wrong. There is a KeyError too.", "print(run())", printing("3")),
        ("# The sum is wrong\n\nIt should be 3. I expect 4.", "print(run())", printing("3")),
        (
            "# Sums differ\n\n```\n1.5\n2.5\nscipy: gives 3.5\n```",
            "print(run())",
            printing("1.5", "1.5", "3.5"),
        ),
        ("# The sum is wrong", "assert x.ndim == 2\nprint(x)", printing("[[1 2]]")),
    ],
)
def test_a_run_that_cannot_tell_is_no_evidence_against_the_bug(tmp_path, text, code, run):
    assert not is_absent(Report(tmp_path, text, code), run)


@pytest.mark.parametrize(
    ("text", "code", "run"),
    [
        (f"# It fails{LOG}", TRY, printing("done")),
        ("# Masking raises an error", "print(run())", printing("[1 2]")),
        ("# The compiled call does not raise", TRY * 2, printing(caught=[RANK, RANK])),
        ("# The gradient is NaN", "print(run())", printing("[0.5 1.5]")),
        ("# The sum is wrong", "assert run() == 3", printing()),
    ],
)
def test_a_run_that_can_tell_is(tmp_path, text, code, run):
    assert is_absent(Report(tmp_path, text, code), run)


def test_the_inputs_shape_is_not_the_wrong_shape(tmp_path):
    report = Report(tmp_path, "# Wrong shape\n\nIt returns (2, 3) instead of (3, 2).")
    report.seen_in(printing("input shape: (2, 3)", "shape: (2, 3)"))
    assert report.is_right(printing("input shape: (2, 3)", "shape: (3, 2)"))


def test_a_named_value_on_another_line_than_the_result_is_not_the_bug(tmp_path):
    report = Report(tmp_path, "# Wrong shape\n\nIt returns (2, 3) instead of (3, 2).")
    assert not report.sighting(printing("kernel: (2, 3)", "output: (3, 2)"))
    report.seen_in(printing("kernel: (2, 3)", "output: (2, 3)"))
    assert report.is_right(printing("kernel: (2, 3)", "output: (3, 2)"))


def test_a_pasted_word_is_part_of_the_symptom(tmp_path):
    text = "# The padding is lost\n\n```\nsize: 3\npadding: valid\n```"
    report = Report(tmp_path, text).seen_in(printing("size: 3", "padding: valid"))
    assert report.showing(printing("size: 3", "padding: causal")) != "bug"


def test_a_pasted_line_that_the_script_no_longer_prints_tells(tmp_path):
    code = 'print("size:", n)\nif lost:\n    print("lost rows:", lost)'
    report = Report(tmp_path, "# Rows are dropped\n\n```\nsize: 3\nlost rows: 2\n```", code)
    assert not report.sighting(printing("size: 3"))


@pytest.mark.parametrize(
    "text",
    [
        "# Dropout is wrong\n\nThe two masks should be different.",
        "# Dropout is wrong\n\n```\nsame mask: True\n```",
        "# Dropout is wrong\n\nExpected output:\n\n```\nsame mask: False\n```",
    ],
)
def test_a_false_that_is_wished_for_is_no_verdict(tmp_path, text):
    assert not Report(tmp_path, text).sighting(printing("same mask: False"))


def test_values_that_should_differ_are_no_disagreement(tmp_path):
    report = Report(tmp_path, "# Dropout repeats itself\n\nThe results should be different.")
    assert not report.sighting(printing("first: [1 0]", "second: [0 1]", "max diff: 1.0"))
    assert not is_absent(report, printing("first: [1 0]", "second: [1 0]"))


def test_an_error_that_gives_way_to_a_wrong_result_is_no_fix(tmp_path):
    text = f"# Pooling fails{LOG}\nIt should return (2, 4)."
    report = Report(tmp_path, text).seen_in(raising(RANK))
    assert report.is_right(printing("(2, 4)"))
    assert report.showing(printing("(2, 5)")) == "other"
    assert report.showing(printing("match: False")) == "other"


def test_a_poor_error_that_gives_way_to_none_is_no_fix(tmp_path):
    text = f"# Pooling gives a cryptic error{LOG}\nIt should raise a clear one."
    assert Report(tmp_path, text).seen_in(raising(RANK)).showing(printing("[]")) == "other"


def test_an_error_of_another_class_than_the_wished_one_is_the_bug(tmp_path):
    text = f"# Pooling should raise a TypeError for a scalar{LOG}"
    assert Report(tmp_path, text).sighting(raising(RANK))


def test_two_ways_that_both_raise_no_longer_differ(tmp_path):
    report = Report(tmp_path, f"# Eager and XLA are inconsistent{LOG}", TRY * 2)
    report.seen_in(printing(f"eager: {RANK}", "xla: [1 2]", caught=[RANK]))
    both = printing(f"eager: {RANK}", f"xla: {RANK}", caught=[RANK, RANK])
    assert report.showing(both) == "other"
    assert report.is_right(printing("eager: [1 2]", "xla: [1 2]"))


def test_what_an_error_says_that_it_got_is_no_part_of_its_pattern(tmp_path):
    start = "TypeError: A shape must be made of plain numbers, got"
    report = Report(tmp_path, "# It fails").seen_in(raising(f"{start} (Traced with a level,)."))
    assert report.showing(raising(f"{start} (JitTracer,).")) == "bug"


@pytest.mark.parametrize(("code", "is_seen"), [("train()", True), ("print(train())", False)])
def test_an_error_may_be_an_unexpected_behaviour_only_if_nothing_else_could_show(
    tmp_path, code, is_seen
):
    report = Report(tmp_path, "# Training is broken by an unexpected order of outputs", code)
    sighting = report.sighting(raising(RANK))
    assert bool(sighting and sighting.is_vague) == is_seen


@pytest.mark.parametrize(
    "says",
    [
        "It should be `2.5` instead of `7.5`.",
        "It gives `7.5` instead of `2.5`.",
        "Instead of `2.5` it gives `7.5`.",
        "`y.numpy()` gives 7.5 instead of 2.5.",
        "### Expected behavior\n\nCurrently it is 7.5 instead of 2.5.",
        "### Expected behavior\n\n`2.5`, not `7.5`.",
    ],
)
def test_instead_of_names_the_opposite_of_the_value_before_it(tmp_path, says):
    report = Report(tmp_path, f"# The half is wrong\n\n{says}").seen_in(printing("7.5"))
    assert report.is_right(printing("2.5"))


@pytest.mark.parametrize(("title", "showing"), [("results", "right"), ("dtypes", "other")])
def test_a_new_type_for_the_same_values_matters_only_to_a_report_about_types(
    tmp_path, title, showing
):
    def matrix(dtype):
        return f"<tf.Tensor: shape=(1, 3), dtype={dtype}, numpy=\narray([[4, 5, 6]])>"

    before = f"{matrix('int64')}\narray([[4, 4, 4]])"
    report = Report(tmp_path, f"# Two calls give different {title}\n\n```\n{before}\n```")
    later = printing(matrix("int32"), "array([[4, 5, 6]])")
    assert report.seen_in(printing(before)).showing(later) == showing


@pytest.mark.parametrize("odd", ["<unknown>", "<no shape at all>"])
def test_output_that_lacks_a_pasted_line_is_not_the_report_s(tmp_path, odd):
    report = Report(tmp_path, f"# The shape is lost\n\nIt prints:\n\n```\n(4, 2)\n{odd}\n```")
    assert not report.sighting(printing("(4, 2)", "(4, 2)"))


def test_a_shape_that_is_unknown_is_mended_by_that_of_its_neighbour(tmp_path):
    report = Report(tmp_path, "# The shape is lost\n\nIt prints:\n\n```\n(4, 2)\n<unknown>\n```")
    assert report.seen_in(printing("(4, 2)", "<unknown>")).is_right(printing("(4, 2)", "(4, 2)"))


def test_a_result_is_right_if_a_list_of_outcomes_has_it_beside_an_error(tmp_path):
    wish = "### Expected\n\nIt should either:\n- take this rank, or\n- raise a clearer error."
    report = Report(tmp_path, f"# It fails{LOG}\n{wish}").seen_in(raising(RANK))
    assert report.showing(printing("[1 2]")) == "right"


def test_a_run_that_logs_the_pasted_message_is_no_evidence_against_the_bug(tmp_path):
    line = "2024-01-02 03:04:05.678901: E solver.cc:12] The solver gave up with a bad status"
    report = Report(tmp_path, f"# Solving throws\n\n```\n{line}\n```")
    assert is_absent(report, printing("done"))
    assert not is_absent(report, printing("done", stderr=f"{line}\n"))


def test_a_version_is_no_wrong_value():
    found = complaint("# The text is wrong\n\nThis is observed in TensorFlow 2.2 as well.")
    assert "wrong" not in {statement.role for statement in found.statements}


def test_two_shapes_do_not_disagree_once_the_reported_one_has_become_the_expected_one(tmp_path):
    says = "Both should be the same.\n\nEager gives `(3, 5)`. Symbolic gives `(None,)`."
    report = Report(tmp_path, f"# The shape is wrong\n\n{says}\n\nI expect `(3, None)`.")
    assert report.seen_in(printing("(3, 5)", "(None,)")).is_right(printing("(3, 5)", "(3, None)"))


def test_a_complex_number_with_no_imaginary_part_is_the_real_one_that_is_expected(tmp_path):
    report = Report(
        tmp_path, "# The value is wrong\n\nI expect 0.\n\nOutput:\n\n```\n[1.+0.j]\n```"
    )
    assert report.seen_in(printing("[1.+0.j]")).showing(printing("[0.-0.j]")) == "right"


def test_a_short_start_of_a_message_in_a_sentence_fits_no_other_error(tmp_path):
    report = Report(tmp_path, "# Stack\n\nI get ValueError: Cannot stack tensors, but all are text")
    assert not report.sighting(raising("ValueError: Cannot stack tensors along a ragged axis"))


def test_a_value_that_was_printed_before_the_error_is_not_the_expected_result(tmp_path):
    report = Report(tmp_path, f"# It fails{LOG}\nExpected shape (2, 3).")
    assert report.seen_in(raising(RANK, "(4, 3)\n")).showing(printing("(4, 3)")) == "right"
