import pytest
from support.stored import StoredRun, ran

from harness.report.model.findings import finding_of
from harness.report.model.grid import grids_of
from harness.store.differences import attempts_wanted, confirmed_output_change, differ


def cells(folder, *rows):
    run = StoredRun(folder, header="")
    for minor, attempts in enumerate(rows):
        run.add(f"3.{minor}.0", *attempts)
    return run.results().cells


def slow(stdout="", **more):
    return ran(stdout, **more).replace(wall_seconds=9)


@pytest.mark.parametrize(
    ("before", "after", "wanted"),
    [
        ([slow("1")], [slow("1")], 0),
        ([slow("1")], [slow("2")], 2),
        ([slow("1"), slow("3")], [slow("2")] * 2, 0),
        ([slow("1")] * 2, [slow("2")] * 2, 5),
        ([slow("1")] * 5, [slow("2")] * 5, 0),
        ([ran("1")] * 5, [ran("2")] * 5, 10),
        ([slow(f"1 {n}") for n in range(5)], [slow("2 0")] * 5, 10),
        ([slow("1")], [slow(raises="oh")], 0),
        ([slow(raises="rank 1")] * 2, [slow(raises="rank 2")] * 2, 5),
        ([slow(raises="no key 'mae'")] * 2, [slow(raises="no key 'mse'")] * 2, 5),
        ([slow(raises="no key 'mae'")] * 2, [slow(raises="no such key 'mae'")] * 2, 0),
        ([slow(raises="no such layer here")], [slow(raises="bad shape of input")], 0),
    ],
)
def test_a_difference_is_run_again_until_luck_is_unlikely(tmp_path, before, after, wanted):
    assert attempts_wanted(*cells(tmp_path, before, after)) == wanted


@pytest.mark.parametrize(("attempts", "is_told"), [(1, False), (4, False), (5, True)])
def test_a_finding_tells_only_a_change_that_was_run_often_enough(tmp_path, attempts, is_told):
    [grid] = grids_of(cells(tmp_path, [slow("1")] * attempts, [slow("2")] * attempts))

    told = "The output changes between Keras 3.0.0 and Keras 3.1.0." in finding_of(grid)

    assert told == is_told


def test_a_script_that_fails_in_either_of_two_ways_at_random_does_not_differ(tmp_path):
    one, other = ran(raises="no such layer here"), ran(raises="bad shape of input")
    assert not differ(*cells(tmp_path, [one, other], [other, one]))


@pytest.mark.parametrize("gap", [", ", "\n"])
def test_the_excerpt_of_a_long_array_shows_where_it_differs(tmp_path, gap):
    texts = ["[" + gap.join(["1000000"] * 40 + ["1.5, 1.5" * 20, last]) + "]" for last in "78"]

    change = confirmed_output_change(*cells(tmp_path, *([slow(text)] * 5 for text in texts)))

    assert (change.before[-1][-2:], change.after[-1][-2:]) == ("7]", "8]")


def test_an_excerpt_does_not_start_inside_a_secret(tmp_path):
    texts = ["x " * 200 + "ghp_" + "Zq9Y" * 9 + " y" * 90 + last for last in (" 7", " 8")]

    change = confirmed_output_change(*cells(tmp_path, *([slow(text)] * 5 for text in texts)))

    assert change.before == ("…" + "y " * 90 + "7",)
