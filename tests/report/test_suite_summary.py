"""What a project's tests say together, from made-up results."""

from pathlib import Path

import pytest
from support.suite_results import FLAKY, PASS, SKIP, UNREACHED, fails, suite_cell, upgrade_story

from harness.report.formats.suites.json import suite_json
from harness.report.model.suites.details import excerpt
from harness.report.model.suites.sections import folded_sections, open_sections
from harness.report.model.suites.summary import summaries_of
from harness.spec.environment import Environment
from harness.spec.repro import Project

FAIL = fails()
GOOD = {"a": PASS, "b": PASS, "c": PASS}
BAD = GOOD | {"c": FAIL}
NEWEST_IS_3_1 = "Of the releases tried, Keras 3.1 is the newest on which all 3 tests pass."


def summary_of(*cells):
    [summary] = summaries_of(cells)
    return summary


def releases(*suites, **more):
    """A cell on each of Keras 3.1, 3.2 and so on."""
    return [suite_cell(f"keras==3.{n}", tests, **more) for n, tests in enumerate(suites, 1)]


def states(summary):
    return {row.id: [entry.state for entry in row.entries] for row in summary.rows}


def newest_passing(summary):
    return [lane["newest_passing"] for lane in suite_json(summary)["lanes"]]


@pytest.mark.parametrize(
    ("suites", "newest", "headline"),
    [
        ([GOOD], "3.1", ["All 3 tests pass on Keras 3.1."]),
        ([BAD], None, ["On Keras 3.1, 1 test fails."]),
        ([GOOD, GOOD], "3.2", ["All 3 tests pass on Keras 3.1 and 3.2."]),
        (
            [GOOD] * 10,
            "3.10",
            ["All 3 tests pass on the 10 releases tried from Keras 3.1 to 3.10."],
        ),
        ([GOOD, BAD, BAD], "3.1", [NEWEST_IS_3_1, "On Keras 3.2 and 3.3, 1 test fails."]),
        (
            [GOOD, BAD, GOOD],
            "3.3",
            [
                "All 3 tests pass on Keras 3.3, the newest release tried.",
                "On Keras 3.2, which is older, 1 test fails.",
            ],
        ),
        (
            [GOOD, BAD | {"b": fails("KeyError: 1"), "a": FLAKY}],
            "3.1",
            [NEWEST_IS_3_1, "On Keras 3.2, 2 tests fail, for 2 reasons, and 1 test is flaky."],
        ),
        (
            [GOOD | {"a": FAIL}, BAD],
            None,
            [
                "No release tried passes everything.",
                "On Keras 3.1, 1 test fails.",
                "On Keras 3.2, 1 test fails.",
            ],
        ),
        (
            [BAD, BAD | {"b": FAIL}],
            None,
            [
                "No release tried passes everything: 1 test fails everywhere.",
                "Of the releases tried, Keras 3.1 is the newest on which the other 2 tests pass.",
                "On Keras 3.2, 1 test fails as well.",
            ],
        ),
        (
            [GOOD, {"a": PASS, "b": SKIP}],
            "3.2",
            [
                "The one test that ran passes on Keras 3.2, the newest release tried, "
                "but 2 tests that run elsewhere are skipped or not collected there.",
                "Keras 3.1 is the newest release on which all 3 tests pass, with none left out.",
            ],
        ),
        (
            [GOOD, "no wheel fits"],
            "3.1",
            [
                "Keras 3.1 is the newest release on which all 3 tests pass, as far as is known.",
                "On Keras 3.2, nothing ran (no wheel fits).",
            ],
        ),
        (
            [GOOD, GOOD | {"c": UNREACHED}],
            "3.1",
            [
                "Keras 3.1 is the newest release on which all 3 tests pass, as far as is known.",
                "On Keras 3.2, no test fails, but 1 test was not run (not reached).",
            ],
        ),
        (
            ["no wheel fits", BAD],
            None,
            ["On Keras 3.2, 1 test fails.", "On Keras 3.1, nothing ran (no wheel fits)."],
        ),
        (
            [{"a": SKIP}, {"a": SKIP}],
            None,
            [
                "No test ran, so this shows nothing.",
                "On Keras 3.1 and 3.2, every test was skipped.",
                "test_a.py is wholly skipped everywhere.",
            ],
        ),
    ],
)
def test_the_headline_says_no_more_than_was_run(suites, newest, headline):
    summary = summary_of(*releases(*suites))
    assert summary.headline == headline
    assert newest_passing(summary) == [newest and f"Keras {newest}"]


@pytest.mark.parametrize(
    ("other_file", "gap"),
    [
        ([GOOD], "3 tests were not run (its file was not run here)"),
        ([GOOD, "no wheel fits"], "3 tests were not run (no wheel fits)"),
        ([GOOD, {"": SKIP}], "test_b.py was wholly skipped"),
    ],
)
def test_a_release_passes_only_if_every_file_ran_there(other_file, gap):
    summary = summary_of(*releases(GOOD, GOOD), *releases(*other_file, file="test_b"))
    assert newest_passing(summary) == ["Keras 3.1"]
    assert summary.headline[1] == f"On Keras 3.2, no test fails, but {gap}."


def test_a_file_that_is_skipped_everywhere_is_named_and_blocks_nothing():
    summary = summary_of(*releases(GOOD, GOOD), *releases({"": SKIP}, {"": SKIP}, file="test_b"))
    assert summary.headline == [
        "All 3 tests that ran pass on Keras 3.1 and 3.2.",
        "test_b.py is wholly skipped everywhere.",
    ]


def test_a_failure_to_collect_shows_against_the_tests_that_it_kept_from_running():
    tests = {"a": PASS, "Net::b[x::y]": PASS}
    summary = summary_of(*releases(tests, {"a": PASS, "Net": FAIL}, {"": fails("ImportError: x")}))
    assert states(summary) == {
        "test_a.py::a": ["passed", "passed", "failed"],
        "test_a.py::Net::b[x::y]": ["passed", "failed", "failed"],
    }
    assert [(g.kind, g.reason, len(g.rows)) for g in summary.groups] == [
        ("upgrade", "ValueError: no", 1),
        ("upgrade", "ImportError: x", 2),
    ]


def test_a_crash_at_exit_has_a_row_that_is_not_counted_as_a_test():
    summary = summary_of(*releases(GOOD, GOOD | {"": fails("SIGSEGV")}))
    assert states(summary)["test_a.py"] == ["passed", "failed"]
    assert summary.headline == [NEWEST_IS_3_1, "On Keras 3.2, 1 file fails."]
    assert summary.title == "shop: 3 tests in 1 file"


def test_failures_are_grouped_by_reason_and_told_apart_by_kind():
    summary = summary_of(*upgrade_story().cells)
    shown = {
        section.title: [(b.reason[:14], b.where, len(b.rows)) for b in section.blocks]
        for section in open_sections(summary)
    }
    assert shown == {
        "Broken by an upgrade: 3 tests": [
            ("AttributeError", "src/shop/net.py:7", 2),
            ("ValueError: In", "tests/test_a.py:12", 1),
        ],
        "Failing everywhere: 1 test": [("OSError: no ne", "tests/test_a.py:40", 1)],
        "Skipped or not collected in places: 1 test": [("skipped: needs", "", 1)],
    }
    folded = [section.title for section in folded_sections(summary)]
    assert folded == ["1 test passes everywhere", "1 test is skipped everywhere"]


@pytest.mark.parametrize(
    ("cases", "kind"),
    [
        ([FAIL, PASS], "older"),
        ([FAIL, PASS, FAIL], "upgrade"),
        ([SKIP, FAIL, FAIL], "other"),
        ([PASS, FLAKY], "flaky"),
        ([PASS, FAIL, FAIL._replace(attempts=(PASS, FAIL))], "flaky"),
        ([PASS, FAIL._replace(attempts=(PASS, FAIL))], "flaky"),
        ([FAIL, UNREACHED, FAIL], "everywhere"),
    ],
)
def test_an_upgrade_is_blamed_only_after_the_test_has_passed(cases, kind):
    [group] = summary_of(*releases(*({"a": case} for case in cases))).groups
    assert group.kind == kind


@pytest.mark.parametrize(
    ("beside", "sentence"),
    [
        (GOOD, "Keras 3.2 with legacy and TF_USE_LEGACY_KERAS=1 is a way out: all 3 tests pass."),
        (
            GOOD | {"c": SKIP},
            "On Keras 3.2 with legacy and TF_USE_LEGACY_KERAS=1, both tests that ran pass, "
            "but 1 test that runs elsewhere is skipped there.",
        ),
        (
            GOOD | {"a": FAIL},
            "On Keras 3.2 with legacy and TF_USE_LEGACY_KERAS=1, 1 test does not pass: "
            "against Keras 3.2 alone, that mends 1 and breaks 1.",
        ),
    ],
)
def test_other_packages_beside_a_release_are_never_taken_for_that_release(beside, sentence):
    alternative = suite_cell("keras==3.2 legacy", beside, variables={"TF_USE_LEGACY_KERAS": "1"})
    summary = summary_of(alternative, *releases(GOOD, BAD))
    assert summary.headline == [NEWEST_IS_3_1, "On Keras 3.2, 1 test fails.", sentence]
    assert [column.heading for column in summary.columns] == [
        ("3.1",),
        ("3.2",),
        ("3.2", "+legacy"),
    ]


def test_an_alternative_is_no_way_out_unless_its_plain_release_was_seen_to_fail():
    summary = summary_of(*releases(GOOD), suite_cell("keras==3.2 legacy", GOOD))
    assert summary.headline[1] == "On Keras 3.2 with legacy, all 3 tests pass."
    assert [pins.requirements for pins in summary.pins] == [["keras==3.1"], ["keras==3.2"]]
    assert newest_passing(summary) == ["Keras 3.1"]


def test_each_lane_has_its_own_answer_and_a_file_with_no_framework_counts_in_all():
    plain = releases({"a": PASS}, {"a": PASS}, file="test_b", backend="none")
    summary = summary_of(*releases(GOOD, GOOD), *releases(GOOD, BAD, backend="jax"), *plain)
    assert summary.headline == [
        "With tensorflow: All 4 tests pass on Keras 3.1 and 3.2.",
        "With jax: Of the releases tried, Keras 3.1 is the newest on which all 4 tests pass. "
        "On Keras 3.2, 1 test fails.",
    ]
    assert newest_passing(summary) == ["Keras 3.2 on tensorflow", "Keras 3.1 on jax"]


def test_columns_that_cannot_be_ordered_have_no_newest():
    ours, theirs = (Environment(name=n, argument=n, kind="freeze") for n in ("ours", "theirs"))
    has = {"keras": "3.1"}
    summary = summary_of(suite_cell(ours, GOOD, has=has), suite_cell(theirs, BAD, has=has))
    assert summary.headline == [
        "All 3 tests pass on ours (Keras 3.1).",
        "On theirs (Keras 3.1), 1 test fails.",
    ]
    assert [group.kind for group in summary.groups] == ["other"]
    assert newest_passing(summary) == [None]


def test_the_compared_package_is_the_one_that_moves():
    cells = [suite_cell(f"keras==3.1 numpy=={n}", t) for n, t in (("2.0", BAD), ("1.26", GOOD))]
    assert newest_passing(summary_of(*cells)) == ["NumPy 1.26"]


def test_pins_hold_the_frameworks_and_the_dependencies():
    keep, way_out = summary_of(*upgrade_story().cells).pins
    assert " ".join(keep.requirements) == (
        "tensorflow==2.15.0 keras==2.15.0 numpy==1.26.2 pyyaml==6.0.1 pandas==2.1.3"
    )
    assert keep.title == "Pins for TensorFlow 2.15.0 (Python 3.11)"
    assert way_out.requirements[:2] == ["tensorflow==2.17.0", "tf-keras==2.17.0"]
    assert way_out.variables == {"TF_USE_LEGACY_KERAS": "1"}
    assert "pandas==2.2.2" in way_out.requirements
    assert keep.warning == "1 test fails with these too."


def test_pins_hold_all_that_chooses_a_keras_and_its_backend():
    freeze = Environment(name="prod", argument="prod.txt", kind="freeze")
    has = {"keras": "3.4.1", "tf-keras": "2.17.0", "h5py": "3.11.0", "pytest": "8.0"}
    flags = ("--set", "TF_USE_LEGACY_KERAS=1", "--set", "TOKEN=...")
    [pins] = summary_of(suite_cell(freeze, GOOD, has=has, backend="jax", flags=flags)).pins
    assert pins.requirements == ["keras==3.4.1", "tf-keras==2.17.0", "h5py==3.11.0"]
    assert pins.variables == {"TF_USE_LEGACY_KERAS": "1", "KERAS_BACKEND": "jax"}


def test_pins_name_the_projects_bounds_in_their_way_and_no_private_package():
    requirements = ("keras<3", "keras<2; python_version < '3'", "pandas>=1")
    project = Project(
        name="shop", path=".", requirements=requirements, elsewhere={"pandas": "a Git repository"}
    )
    [pins] = summary_of(*releases(GOOD, project=project, has={"pandas": "2.0"})).pins
    assert pins.requirements == ["keras==3.1"]
    assert pins.warning == "The project asks for keras<3, which must change."


def test_a_release_that_passed_only_under_a_set_variable_is_not_the_newest():
    newer = suite_cell("keras==3.3", GOOD, flags=("--set", "TF_USE_LEGACY_KERAS=1"))
    assert summary_of(*releases(BAD, GOOD), newer).headline == [
        "All 3 tests pass on Keras 3.2, the newest plain release tried.",
        "On Keras 3.1, which is older, 1 test fails.",
        "On Keras 3.3 with TF_USE_LEGACY_KERAS=1, all 3 tests pass.",
    ]


def test_a_test_does_not_fail_everywhere_if_a_release_could_not_be_tried():
    summary = summary_of(*releases("no wheel fits", BAD, BAD))
    assert summary.headline[0] == (
        "No release was seen to pass everything: 1 test fails wherever it ran."
    )
    assert open_sections(summary)[0].title == "Failing wherever it ran: 1 test"


@pytest.mark.parametrize(("newer", "is_named"), [(BAD, True), (GOOD, False)])
def test_a_change_of_python_is_named_where_a_test_changes_with_it(newer, is_named):
    summary = summary_of(*releases(GOOD), suite_cell("keras==3.2", newer, python="3.12.1"))
    warning = "Python may be a cause too: Keras 3.1 ran on 3.11, and Keras 3.2 on 3.12."
    assert (warning in summary.headline) == is_named


@pytest.mark.parametrize(
    ("more", "sentence"),
    [
        ({"tree": {"files_in_tree": 4}}, "This covers only 1 of the project's 4 files of tests."),
        ({"only": ("Net",)}, "Of test_a.py, this covers only the tests that were picked."),
        (
            {"flags": ("--set", "PYTEST_ADDOPTS=...")},
            "PYTEST_ADDOPTS was set, and any tests that it deselects are not counted.",
        ),
    ],
)
def test_an_answer_on_part_of_a_suite_says_so(more, sentence):
    assert summary_of(*releases(GOOD, **more)).headline[1:] == [sentence]


def test_a_file_that_is_only_for_another_backend_does_not_block_a_lane():
    cells = [*releases(GOOD), *releases(GOOD, backend="jax"), *releases(GOOD, file="test_b")]
    summary = summary_of(*cells, *releases({"": SKIP}, file="test_b", backend="jax"))
    assert summary.headline[1] == (
        "With jax: All 3 tests that ran pass on Keras 3.1, "
        "but 3 tests that run elsewhere are skipped there."
    )


@pytest.mark.parametrize(
    ("env", "installed", "pin"),
    [
        ("tensorflow==2.17.0", "tensorflow-cpu", "tensorflow==2.17.0"),
        ("tensorflow-cpu==2.17.0", "tensorflow-cpu", "tensorflow-cpu==2.17.0"),
        ("tensorflow[and-cuda]==2.17.0", "tensorflow", "tensorflow[and-cuda]==2.17.0"),
        ("tensorflow==nightly", "tf-nightly-cpu", "tf-nightly==2.17.0"),
    ],
)
def test_a_pin_names_a_distribution_that_can_be_installed(env, installed, pin):
    [pins] = summary_of(suite_cell(env, GOOD, has={installed: "2.17.0"})).pins
    assert pins.requirements == [pin]


@pytest.mark.parametrize(
    ("whole", "picked", "last", "state"),
    [
        (PASS, FAIL, "whole", "passed"),
        (PASS, FAIL, "picked", "failed"),
        (FAIL, PASS, "picked", "failed"),
    ],
)
def test_a_picked_test_shares_its_row_with_the_run_of_its_file(whole, picked, last, state):
    def at(name):
        return (Path(f"runs/{1 + (name == last)}/attempts/key"),)

    summary = summary_of(
        suite_cell("keras==3.1", GOOD | {"c": whole}, at=at("whole")),
        suite_cell("keras==3.1", {"c": picked}, only=("c",), at=at("picked")),
    )
    assert list(states(summary).values()) == [["passed"], ["passed"], [state]]


def test_two_projects_in_one_folder_are_summed_up_apart():
    other = releases(BAD, file="test_b", project=Project(name="mill", path="../mill"))
    assert [(s.project, s.headline) for s in summaries_of([*releases(GOOD), *other])] == [
        ("mill", ["On Keras 3.1, 1 test fails."]),
        ("shop", ["All 3 tests pass on Keras 3.1."]),
    ]


def test_two_trees_with_no_project_are_summed_up_apart():
    ours = releases(GOOD, project=None, tree={"contents": "1"}, folder="shop/")
    theirs = releases(BAD, file="test_b", project=None, tree={"contents": "2"}, folder="../mill/")
    assert [(s.project, s.headline) for s in summaries_of([*ours, *theirs])] == [
        ("../mill", ["On Keras 3.1, 1 test fails."]),
        ("shop", ["All 3 tests pass on Keras 3.1."]),
    ]


def test_a_long_report_keeps_its_error_and_gives_nothing_away():
    lines = ["def test():", *["source"] * 500, "E   KeyError: /home/ann/x", *["output"] * 500]
    short = excerpt("\n".join(lines), 600)
    assert short.startswith("def test():\n")
    assert "source\nE   KeyError: ~/x\noutput" in short
    assert short.count(" lines cut]") == 2
    assert len(short) < 700
