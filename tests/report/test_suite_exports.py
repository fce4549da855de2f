"""A project's tests in the terminal, in Markdown, in JUnit and in the frames."""

import io
from xml.etree import ElementTree

import pandas as pd
from rich.console import Console
from support.suite_results import PASS, fails, suite_cell, upgrade_story

from harness.report.formats.json import run_json
from harness.report.formats.junit import junit_xml
from harness.report.formats.markdown import report_markdown
from harness.report.formats.summary import step_summary
from harness.report.formats.terminal import print_results
from harness.report.frames import Frames
from harness.store.results import Results

HOSTILE = "=cmd|<b>@ann \uffff\x00 /home/ann/a.py"


def printed(results, width=80, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding)
    print_results(Console(file=file, width=width), results)
    file.seek(0)
    return file.read()


def hostile():
    broken = {f"a[{HOSTILE}]": fails(HOSTILE, details=HOSTILE)}
    return Results([suite_cell("keras==3.1", broken)], [])


def test_the_terminal_leads_with_the_answer_and_has_no_grid_for_the_file():
    text = printed(upgrade_story())
    assert text.startswith("\nshop: 7 tests in 1 file\nNo release tried passes everything")
    assert (
        "\n  tensorflow==2.15.0 keras==2.15.0 numpy==1.26.2 pyyaml==6.0.1 pandas==2.1.3\n" in text
    )
    assert "\n  export TF_USE_LEGACY_KERAS=1\n" in text
    assert (
        "Broken by an upgrade: 3 tests  2.15.0  2.17.0  2.17.0\n"
        "                                               +tf-keras\n"
        "  AttributeError: module 'keras.backend' has no attribute 'log'\n"
        "  at src/shop/net.py:7\n"
        "    test_a.py::logs            ✓       ✗       ✓\n"
    ) in text
    assert "builds" not in text
    assert "symptom" not in text


def test_many_columns_are_numbered_and_many_tests_are_cut_even_in_ascii():
    def tests(minor):
        return {f"t{n}": fails() if minor > 6 else PASS for n in range(1200)}

    results = Results([suite_cell(f"keras==3.{n}.0", tests(n)) for n in range(1, 13)], [])
    lines = [" ".join(line.split()) for line in printed(results, encoding="ascii").split("\n")]
    assert "12 X 1,200 failed Keras 3.12.0" in lines
    assert "test_a.py::t0 . . . . . . X X X X X X" in lines
    assert "and 1,195 tests more" in lines


def test_a_long_error_is_wrapped_at_its_spaces():
    results = Results([suite_cell("keras==3.1", {"a": fails("KeyError: " + "tf-keras " * 9)})], [])
    assert f"\n  KeyError:{' tf-keras' * 5}\n {' tf-keras' * 4}\n" in printed(results, width=60)


def test_markdown_and_the_step_summary_lead_with_the_answer():
    results = upgrade_story()
    for text in (report_markdown(results), step_summary(results).decode()):
        assert "## shop: 7 tests in 1 file\n\n**No release tried passes everything" in text
        assert "```text\ntensorflow==2.15.0\nkeras==2.15.0\n" in text
        assert "| test_a.py::saves | ✓ | ✗ | ✓ |" in text
        assert "Findings" not in text
        assert "Verdicts" not in text


def test_json_names_the_way_out_and_each_group():
    data = run_json(upgrade_story())
    [suite] = data["suites"]
    way_out = "TensorFlow 2.17.0 with tf-keras and TF_USE_LEGACY_KERAS=1"
    assert suite["lanes"] == [
        {"backend": "tensorflow", "device": "cpu", "newest_passing": None, "ways_out": [way_out]}
    ]
    assert suite["groups"][0]["tests"] == ["test_a.py::logs", "test_a.py::logs_twice"]
    assert suite["groups"][0]["columns"] == ["TensorFlow 2.17.0"]
    assert suite["columns"][1]["left_out"] == ["test_a.py::sparse"]
    assert data["findings"] == {}


def test_junit_has_a_case_for_each_test_and_column():
    cells = [suite_cell("keras==3.1", {"a": PASS, "b": fails(details="E   why")})]
    cells += [suite_cell("keras==3.2", {"": fails()}), suite_cell("keras==3.3", "no wheel")]
    root = ElementTree.fromstring(junit_xml(Results(cells, [])))
    assert {case.get("name"): [tag.tag for tag in case] for case in root.iter("testcase")} == {
        "a (keras-3.1)": [],
        "b (keras-3.1)": ["failure"],
        "a (keras-3.2)": ["error"],
        "b (keras-3.2)": ["error"],
        "a (keras-3.3)": ["skipped"],
        "b (keras-3.3)": ["skipped"],
    }
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["6", "1", "2"]
    assert root.find(".//failure").text == "E   why"


def test_junit_takes_the_failure_of_a_class_for_an_error_of_its_tests():
    cells = [suite_cell("keras==3.1", {"Net::a": PASS}), suite_cell("keras==3.2", {"Net": fails()})]
    root = ElementTree.fromstring(junit_xml(Results(cells, [])))
    assert (root.get("failures"), root.get("errors")) == ("0", "1")


def test_the_frame_pivots_into_the_table():
    table = Frames(upgrade_story()).tests.pivot(index="test", columns="column", values="state")
    assert table.shape == (7, 3)
    assert list(table.loc["test_a.py::sparse"]) == ["passed", "skipped", "passed"]


def test_what_a_test_says_stays_text_and_private_in_every_export(tmp_path):
    results = hostile()
    failure = ElementTree.fromstring(junit_xml(results)).find(".//failure")
    assert failure.text == failure.get("message") == "=cmd|<b>@ann  ~/a.py"
    assert "/home/ann" not in report_markdown(results)
    assert "| test_a.py::a\\[=cmd\\|\\<b\\>@\u2060ann" in report_markdown(results)
    Frames(results).to_csv(tmp_path)
    [reason] = pd.read_csv(tmp_path / "tests.csv")["reason"]
    assert reason.startswith("'=cmd")
    assert reason.endswith(" ~/a.py")


def test_a_test_with_two_reasons_has_each_with_its_columns():
    by_release = {"3.1": PASS, "3.2": fails("KeyError: 1"), "3.3": fails("TypeError: 2")}
    cells = [suite_cell(f"keras=={n}", {"a": case}) for n, case in by_release.items()]
    cells.append(suite_cell("keras==3.1", {"a": fails("KeyError: 1")}, variables={"TF_X": "1"}))
    text = printed(Results(cells, []))
    assert "Keras 3.2: KeyError: 1" in text and "On Keras 3.3: TypeError: 2" in text
    assert "1 test does not pass, though it does on Keras 3.1 alone." in text


def test_the_json_says_what_the_answer_does_not_cover():
    cell = suite_cell("keras==3.1", {"a": PASS}, tree={"files_in_tree": 3})
    [suite] = run_json(Results([cell], []))["suites"]
    assert suite["not_covered"] == ["This covers only 1 of the project's 3 files of tests."]
