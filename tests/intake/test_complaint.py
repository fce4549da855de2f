"""What a report is read to say goes wrong, before anything is run."""

import pytest

from tests.support.sightings import complaint

FORM = "### Have you reproduced the bug with TensorFlow Nightly?\n\nYes\n\n"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("# Pool fails\n\n```\nKeyError: 'size'\n```", "KeyError: 'size'"),
        ("# Pool aborts\n\n```\nCheck failed: size > 0\n```", "Check failed: size > 0"),
        ("# Pool hangs\n\nIt never returns.", "the script hangs"),
        ("# Pool takes -1\n\nIt should raise an error.", "no error is raised"),
        ("# Pool's mean\n\nIt returns 3 instead of 4.", "it prints 3"),
        (
            "# Pool: InternalError: Graph execution error:\n\nIt is so on any machine.",
            "InternalError",
        ),
        (
            "# Skipping a pass due to error in loading\n\n"
            'The warning "skipping a pass due to error in loading it" fills my log.',
            "skipping a pass due to error in loading it",
        ),
        ("# A warning\n\nUserWarning: The size was not used.", "The size was not used."),
    ],
)
def test_the_symptom_is_given_in_a_line(text, words):
    found = complaint(text)
    assert (found.words, found.ask) == (words, None)
    assert found.is_hang == ("hangs" in words)


@pytest.mark.parametrize(
    ("text", "asked"),
    [
        (f"# A question about pooling\n\n{FORM}Here is my script.", "what it should print"),
        ("# Pooling is wrong\n\nPlease have a look.", "what it should print"),
        ("# Resizing is wrong\n\nThe plot shows a seam. ![seam](a.png)", "behind the picture"),
        ("# Pooling is 3 times slower\n\nIt should be as fast as before.", "times both cases"),
        ("# Memory leak in predict\n\nIt ends in an error.", "measures the memory"),
        ("# My model does not converge\n\nThe loss stays at 2.3.", "seeded script"),
    ],
)
def test_a_report_that_no_run_can_be_checked_against_gets_a_question(text, asked):
    assert asked in complaint(text).ask.what


def test_the_errors_of_a_workaround_and_of_other_people_are_not_the_report_s():
    found = complaint(
        "Pooling fails\n\n[ann]\n\nKeyError: 'size'\n\n### Workaround\n\nTypeError: not this one"
        "\n\n[bob]\n\nValueError: nor this one"
    )
    assert list(map(str, found.errors)) == ["KeyError: 'size'"]


def test_a_traceback_that_the_reporter_adds_later_counts():
    found = complaint("Pooling fails\n\n[ann]\n\nIt does not work.\n\n[ann]\n\nKeyError: 'size'")
    assert found.words == "KeyError: 'size'"


@pytest.mark.parametrize("piece", ["(", "[1, ", "'", "`", "a ", "should ", "ValueError: ", "\0é#"])
def test_odd_text_is_read_without_a_crash(piece):
    assert len(complaint(f"# {piece * 50}\n\n{piece * 3000}\n```\n{piece * 3000}").words) <= 200


@pytest.mark.parametrize("rest", [", while JAX gives a result.", " even though the size is fine."])
def test_an_error_in_a_sentence_ends_where_the_reporter_goes_on(rest):
    found = complaint(f"# Pooling\n\nI get a ValueError: the size is too small{rest}")
    assert list(map(str, found.errors)) == ["ValueError: the size is too small"]


def test_a_remark_that_one_line_works_is_not_about_the_comment_below_it():
    code = "import keras\npool(1)  # works\n# raises ValueError: the size is too small\npool(0)"
    found = complaint(f"# Pooling\n\n```python\n{code}\n```")
    assert list(map(str, found.errors)) == ["ValueError: the size is too small"]


def test_the_answers_of_a_form_about_the_setup_are_no_printed_values():
    form = "<details><summary>Expand</summary>\n\n### Python version\n\n3.9\n\n### Source\n\nbinary"
    found = complaint(f"# Pooling is wrong\n\n{form}\n\n### Log\n\n```\n0.5\n```\n</details>")
    assert [value.text for s in found.statements for value in s.values] == ["0.5"]


@pytest.mark.parametrize(
    ("first", "is_title"),
    [
        ("# Pooling is wrong for size=0", True),
        ("pool(x, size=0) gives a wrong result", True),
        ("class weights are ignored", True),
        ("with device(name='x'):", False),
        ("x, y = pool(0)", False),
        ("pool(x, size=0)", False),
    ],
)
def test_a_title_may_hold_a_setting_but_is_no_code(first, is_title):
    assert bool(complaint(f"{first}\n\nSee above.").title) == is_title


@pytest.mark.parametrize("mark", ["`", "```", '"'])
def test_a_quoted_error_ends_at_its_own_mark(mark):
    error = "ValueError: the `size` is too small"
    found = complaint(f'# Pooling\n\nI get {mark}{error}{mark} with `jax`, but not with "torch".')
    assert list(map(str, found.errors)) == [error]


def test_a_range_is_no_expected_value():
    found = complaint("# Pooling\n\nThe mean should be within the range [0, 1].")
    assert "right" not in {statement.role for statement in found.statements}
