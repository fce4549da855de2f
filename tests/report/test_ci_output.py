import re
from xml.etree import ElementTree

import pytest
from support.stored import BUG, CLEAN, CRASH, NO_GPU, StoredRun, ran
from support.suite_results import upgrade_story

from harness.report.formats.junit import junit_xml
from harness.report.formats.summary import CUT, LIMIT_BYTES, step_summary
from harness.store.results import Results


@pytest.fixture
def results(tmp_path):
    run = StoredRun(tmp_path).add("3.1.0", BUG).add("3.2.0", BUG, CLEAN).add("3.3.0", CRASH)
    return run.add("3.4.0", NO_GPU).add("3.5.0", CLEAN).results()


def test_each_verdict_has_its_junit_outcome(results):
    [suite] = root = ElementTree.fromstring(junit_xml(results))
    outcomes = [[child.tag for child in case] for case in suite]
    assert outcomes == [["failure"], ["failure"], ["error"], ["skipped"], []]
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "2", "1"]
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == list("5211")
    assert suite[0].get("name") == "default/keras-3.1.0/tensorflow/cpu"
    assert suite[1][0].get("message") == "reproduced in 1 of 2 attempts"
    assert suite[3][0].get("message") == NO_GPU


def test_junit_keeps_to_the_schema_of_jenkins(results):
    """By element, the attributes that junit-10.xsd requires and those of ours that it allows."""
    counts = {"tests", "failures", "errors"}
    schema = {
        "testsuites": (set(), {"name", "time", *counts}),
        "testsuite": ({"name", *counts}, {"time", "skipped"}),
        "testcase": ({"name"}, {"classname", "time"}),
        **dict.fromkeys(("failure", "error", "skipped"), (set(), {"type", "message"})),
    }
    with_tests = Results([*results.cells, *upgrade_story().cells], [])
    for element in ElementTree.fromstring(junit_xml(with_tests)).iter():
        required, optional = schema[element.tag]
        assert required <= element.attrib.keys() <= required | optional, element.tag
        assert re.fullmatch(r"\d+(\.\d{1,3})?", element.get("time", "0"))


def test_junit_is_valid_and_private_whatever_a_log_holds(tmp_path):
    line = "BUG \x00\x08\uffff\x1b[31m]]> <a> & /home/ann/a.py"
    run = StoredRun(tmp_path).add("3.1.0", ran(stderr=line)).add("3.2.0", ran(raises=line[4:]))
    failure, error = ElementTree.fromstring(junit_xml(run.results())).findall(".//testcase/*")
    assert failure.text == "BUG ]]> <a> & ~/a.py"
    assert "<a> & ~/a.py" in error.get("message")


def test_a_summary_has_changes_then_findings_then_grids(results):
    text = step_summary(results, "# Newly fixed").decode()
    assert text.index("# Newly fixed") < text.index("Reproduces on") < text.index("| Environment")
    assert CUT not in text


def test_a_summary_is_cut_at_a_section_and_says_so(results):
    whole = step_summary(results)
    findings = whole.partition(b"\n## State is lost")[0]
    assert step_summary(results, room=len(whole) - 1) == findings + CUT.encode()
    assert step_summary(results, room=10) == b""
    long = step_summary(results, ("- " + "é" * 500 + "\n") * 2000)
    assert LIMIT_BYTES - 1100 < len(long) <= LIMIT_BYTES
    assert long.decode().endswith("é\n" + CUT)
