"""Wrong output, recognised in a run, and what a later run must print to count as a fix."""

import pytest

from harness.triage.recognise.absent import shows_absence
from tests.support.sightings import Report, executed, printing, raising

RANDOM = "import random\n"


def fenced(*lines):
    return "\n```\n" + "\n".join(lines) + "\n```\n"


def commented(comment):
    return f"\n```python\nimport keras\nprint(run())  # {comment}\n```\n"


# The report's body, and what is printed with the bug, with its fix, and with a third value.
CASES = {
    "blocks": (
        "Output:" + fenced("delta: 1.0") + "Expected:" + fenced("delta: 5.0"),
        *("delta: 1.0", "delta: 5.0", "delta: 1.05"),
    ),
    "sections": (
        "### Expected behavior\n" + fenced("[2 1]") + "### Actual behavior\n" + fenced("[1 2]"),
        *("[1 2]", "[2 1]", "[1 1]"),
    ),
    "inline": (
        "**Actual:** `loss: 0.0`\n**Expected:** `loss: 0.5`",
        "loss: 0.0",
        "loss: 0.5",
        "loss: 1.0",
    ),
    "prose": ("It returns 1 instead of 2.", "index 1", "index 2", "index 12"),
    "sign": ("The result is `-0.0`, but it should be `0.0`.", "-0.0", "0.0", "1.0"),
    "none": ("The gradient returns None. I expected 4.0.", "None", "4.0", "0.0"),
    "comment": (commented("(None, 3), should be (None, 6)"), "(None, 3)", "(None, 6)", "(None, 4)"),
    "empty shape": (
        commented("() - wrong") + "The shape should be `(3, 5)`.",
        "()",
        "(3, 5)",
        "(3,)",
    ),
    "dtype": (
        "It gives `float32` and should give `float16`.",
        *("<dtype: 'float32'>", "float16", "<dtype: 'float64'>"),
    ),
    "a tensor's shape": (
        "It returns shape (2,) rather than (2, 1).",
        "tf.Tensor([0.1934 0.8812], shape=(2,), dtype=float32)",
        "tf.Tensor(\n[[0.5521]\n [0.1109]], shape=(2, 1), dtype=float32)",
        "tf.Tensor([[0.4411 0.2319]], shape=(1, 2), dtype=float32)",
    ),
    "a tensor's values": (
        "Keras gives `[0, 0]`, and NumPy gives `[1, 2]`.",
        *(f"tf.Tensor([{v}], shape=(2,), dtype=float32)" for v in ("0. 0.", "1. 2.", "1. 0.")),
    ),
    "a word": (
        "I get:" + fenced("activation: linear") + "It should be:" + fenced("activation: relu"),
        *("activation: linear", "activation: relu", "activation: tanh"),
    ),
    "its own reference": (
        fenced("keras: 3.1.0", "backend: torch", "actual: [nan, 5.0]", "expected: [inf, 5.0]"),
        *(
            f"keras: 3.9.2\nbackend: jax\nactual: [{v}, 5.0]\nexpected: [inf, 5.0]"
            for v in ("nan", "inf", "0.0")
        ),
    ),
    "a session": (
        fenced(
            ">>> turn(x)",
            "array([[1, 3],",
            "       [0, 2]])",
            ">>> np.rot90(x)",
            "array([[0, 2],",
            "       [1, 3]])",
        ),
        *(
            f"array([[{a}],\n       [{b}]])\narray([[0, 2],\n       [1, 3]])"
            for a, b in (("1, 3", "0, 2"), ("0, 2", "1, 3"), ("0, 0", "1, 3"))
        ),
    ),
    "two ways": (
        "They should be the same. Eager mode returns 0.0, while XLA returns 64.0.",
        *(f"eager: 0.0\nxla: {v}" for v in ("64.0", "0.0", "32.0")),
    ),
    "two shapes in a list": (
        "### Expected\n\nBoth should give the same shape, `(3, 4, 3)`.\n\n### Actual\n\n"
        "- Eager output shape: `(3, 4, 3)`\n- Symbolic output shape: `(None, 3, 4)`",
        *(f"(3, 4, 3)\n{v}" for v in ("(None, 3, 4)", "(3, 4, 3)", "(None, 4)")),
    ),
    "a batch axis": (
        "Eager and symbolic shapes differ." + fenced("eager: (2, 4, 3)", "symbolic: (None, 3)"),
        *(f"eager: (2, 4, 3)\nsymbolic: {v}" for v in ("(None, 3)", "(None, 4, 3)", "(None, 4)")),
    ),
    "no values given": (
        "The count differs after loading.",
        *(f"count before: 8\ncount after: {v}" for v in (0, 8, 4)),
    ),
    "two values on a line": (
        "The count differs after loading." + fenced("before: 8, after: 0"),
        *(f"before: 8, after: {v}" for v in (0, 8, 4)),
    ),
    "a line with its own reference": (
        fenced("size=2: got 3.0, expected 3.0", "size=4: got 1.0, expected 5.0"),
        *(
            f"size=2: got 3.0, expected 3.0\nsize=4: got {v}, expected 5.0"
            for v in ("1.0", "5.0", "2.0")
        ),
    ),
    "late digits": (
        "It returns 1.0000001 instead of 1.0.",
        *("1.0000001", "1.0", "1.0000005"),
    ),
    "two releases in one paragraph": (
        "On 1.10 it erroneously prints:\n[2 4]\nOn 1.8 it gives the correct one:\n[1 2]",
        *("[2 4]", "[1 2]", "[2 2]"),
    ),
    "both under one heading": (
        "### Expected behavior\n\nIt should return 2, but it returns 1.",
        *("1", "2", "3"),
    ),
    "a comment on each line": (
        commented("(1, 4) - wrong\nprint(np.ones(4).shape)  # (4,) - actual"),
        *(f"{v}\n(4,)" for v in ("(1, 4)", "(4,)", "(3,)")),
    ),
    "nan": ("The gradient is NaN at zero.", "grad: [nan  1.]", "grad: [0. 1.]", "grad: None"),
}


@pytest.mark.parametrize("name", CASES)
def test_a_fix_must_print_the_right_value(tmp_path, name):
    body, wrong, right, third = CASES[name]
    report = Report(tmp_path, f"# The result is wrong\n\n{body}").seen_in(printing(wrong))
    assert report.is_right(printing(right))
    assert report.showing(printing(third)) == "other"
    assert not shows_absence(report.complaint, report.reading, printing(wrong))
    assert report.showing(printing()) == "other"
    assert not report.sighting(raising("ValueError: The rank of the input must be two."))


@pytest.mark.parametrize(
    ("then", "now"),
    [
        ("sizes: [1.0, 2.0]", "sizes: [np.float32(1.0), np.float32(2.0)]"),
        ("sizes: [np.int64(1), np.True_]", "sizes: [1, True]"),
        ("mean: 0.33333334", "mean: 0.3333333"),
        (
            "<KerasTensor shape=(None, 3), dtype=float32, name=keras_tensor_1>",
            "<KerasTensor shape=(None, 3), dtype=float32, sparse=False, name=keras_tensor_4>",
        ),
    ],
)
def test_the_same_value_in_another_release_s_form_is_still_the_bug(tmp_path, then, now):
    report = Report(tmp_path, "# The result is wrong\n" + fenced(then))
    assert report.seen_in(printing(then)).showing(printing(now)) == "bug"
    assert report.sighting(printing(now))


def test_any_new_value_is_a_fault_if_nobody_said_what_is_right(tmp_path):
    report = Report(tmp_path, "# The mean is wrong\n" + fenced("size: 4", "mean: 3.5"))
    report.seen_in(printing("size: 4", "mean: 3.5"))
    assert report.seen.fault_in(printing("size: 4", "mean: 2.5")) == "mean: 2.5"
    assert not report.sighting(printing("size: 4", "mean: 2.5"))


@pytest.mark.parametrize(
    ("text", "output"),
    [
        # What a script prints before it fails is printed by a right release too.
        (
            "# A wrong rank\n" + fenced("size: 4", "ValueError: The rank must be two."),
            "size: 4\nok",
        ),
        (
            "# Different means\n\nOn 2.1:" + fenced("mean: 1") + "On 2.2:" + fenced("mean: 2"),
            "mean: 1",
        ),
        ("# The mean is wrong\n\nIt is right on 2.1, which correctly gives 4.", "4"),
        ("# The mean is wrong\n\nWith axis=1 it goes wrong in 2 of my models.", "1\n2"),
        ("# The mean is wrong\n" + fenced("keras: 3.1.0", "took 2 s"), "keras: 3.1.0\ntook 2 s"),
        ("# It is wrong\n" + commented("=> -1.0000001"), "-1.0"),
        ("# The flags are wrong\n" + fenced("False", "False"), "False\nFalse"),
        ("# The results differ\n\nSee the script.", "mean: 1.5\nspread: 0.5"),
        ("# The results differ\n\nSee the script.", "eager: 0.3333333\nxla: 0.33333334"),
        ("# The result is wrong\n\nSee the script.", "=== BUG: wrong mean ===\nmean: 1"),
    ],
)
def test_output_that_a_right_release_may_print_is_no_sighting(tmp_path, text, output):
    code = "print('=== BUG: wrong mean ===')\nprint(run())"
    assert not Report(tmp_path, text, code).sighting(printing(output))


def test_a_script_s_own_verdict_holds_whatever_the_numbers(tmp_path):
    code = "print('xla:', b)\nprint('BUG REPRODUCED' if a != b else 'not reproduced')"
    report = Report(tmp_path, "# XLA finds a variance\n" + fenced("xla: 7", "BUG REPRODUCED"), code)
    report.seen_in(executed(code, a=0, b=7))
    assert report.showing(executed(code, a=0, b=3)) == "bug"
    assert report.is_right(executed(code, a=0, b=0))


@pytest.mark.parametrize(
    ("wrong", "again", "right"),
    [
        (
            "cpu match: True\nxla match: False",
            "cpu match: False\nxla match: False",
            "cpu match: True\nxla match: True",
        ),
        ("has nan: True", "has nan: True", "has nan: False"),
        ("max diff: 0.0312", "max diff: 1.5e+00", "max diff: 2.4e-07"),
        ("max diff: 3", "max diff: 4.1e-02", "max diff: 0.0"),
        ("False", "False", "True"),
    ],
)
def test_a_printed_check_that_flips_is_a_fix(tmp_path, wrong, again, right):
    report = Report(tmp_path, "# The outputs differ\n\nRun it.", "print(np.allclose(a, b))")
    assert report.seen_in(printing(wrong)).showing(printing(again)) == "bug"
    assert report.is_right(printing(right))


def test_a_check_that_fails_on_every_release_does_not_keep_a_bug_open(tmp_path):
    wrong = ("exactly equal: False", "close: False")
    report = Report(tmp_path, "# The outputs differ\n" + fenced(*wrong)).seen_in(printing(*wrong))
    fixed = printing("exactly equal: False", "close: True")
    assert report.showing(fixed) != "bug"
    assert not report.sighting(fixed)


@pytest.mark.parametrize(
    "prints",
    [
        "print('before:', a)\nprint('after:', b)  # é",
        "print(f'before: {a:.4f}')\nprint('after: %.4f' % b)",
        "for name, value in (('before:', a), ('after:', b)):\n    print(name, value)",
    ],
)
def test_two_random_values_are_compared_by_an_added_line(tmp_path, prints):
    text = "# Predictions differ after loading\n" + fenced("before: 0.8121", "after: 0.1375")
    report = Report(tmp_path, text, RANDOM + prints)
    code = report.seen_in(printing("before: 0.4417", "after: 0.9203")).seen.code
    assert report.showing(executed(code, a=0.2213, b=0.7719)) == "bug"
    assert report.is_right(executed(code, a=0.2213, b=0.2213))


def test_a_loss_that_is_not_finite_counts_only_on_real_data(tmp_path):
    text = "# The loss is NaN\n\nFrom the first step."
    report = Report(tmp_path, text).seen_in(printing("4/4 - 0s - loss: nan"))
    assert report.is_right(printing("4/4 - 0s - loss: 0.25"))
    assert not Report(tmp_path, text, stand_ins=("MNIST",)).sighting(
        printing("4/4 - 0s - loss: nan")
    )


def test_accuracy_on_made_up_data_is_no_evidence_and_a_setting_is(tmp_path):
    for line, is_seen in (("test accuracy: 0.1", False), ("loss delta: 1.0", True)):
        report = Report(tmp_path, "# A wrong value\n" + fenced(line), stand_ins=("MNIST",))
        assert bool(report.sighting(printing(line))) == is_seen


@pytest.mark.parametrize(
    ("text", "output", "is_absent"),
    [
        ("# It fails\n\nValueError: The rank must be two.", "", True),
        ("# A wrong mean\n\nIt returns 3 instead of 4.", "4", True),
        ("# A wrong mean\n\nIt returns 3 instead of 4.", "", False),
        ("# The means differ\n\nSee the script.", "eager: 2\nxla: 2", True),
        ("# The means differ\n\nSee the script.", "mean: 2\nspread: 1\nsize: 3", False),
        ("# A wrong mean\n\nIt returns 0.2217, which is too low.", "0.7153", False),
    ],
)
def test_output_counts_against_a_bug_only_if_it_can_be_told_apart(
    tmp_path, text, output, is_absent
):
    report = Report(tmp_path, text)
    assert shows_absence(report.complaint, report.reading, printing(output)) == is_absent
