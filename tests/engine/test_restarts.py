"""A file of tests goes on in a new process when one dies."""

from hypothesis import given
from hypothesis import strategies as st
from support.case_logs import Processes, attempt_of, judged, suite_cell, verdicts

from harness.engine.restarts import MAX_DEATHS, MAX_HANGS
from harness.judge.verdict import judge_attempt

VERDICTS = {"pass": "clean", "slow": "clean", "skip": "unavailable"}
WORDS = st.sampled_from(["pass", "slow", "skip", "abort", "hang", "KeyError: 1"])


def numbered(words):
    return {f"test_{number}": word for number, word in enumerate(words)}


@given(st.lists(WORDS, min_size=1, max_size=12).filter(lambda ws: ws.count("hang") < MAX_HANGS))
def test_each_test_gets_the_verdict_that_it_would_get_alone(tmp_path_factory, words):
    tests = numbered(words)
    judgement = judged(suite_cell(tmp_path_factory.mktemp("suite")), tests)
    assert verdicts(judgement) == {
        name: VERDICTS.get(word, "failed") for name, word in tests.items()
    }


def test_a_hang_shows_in_the_ending_and_a_slow_file_does_not(tmp_path):
    cell = suite_cell(tmp_path)
    [hung] = attempt_of(cell, Processes(numbered(["abort", "hang", "pass"])))
    [slow] = attempt_of(cell, Processes(numbered(["slow"] * 5)))
    assert (hung.ending.how, slow.ending.how) == ("timeout", "exit")


def test_past_the_limits_the_rest_is_untried(tmp_path):
    for word, most in (("abort", MAX_DEATHS), ("hang", MAX_HANGS)):
        processes = Processes(numbered([word] * 30))
        attempt_of(suite_cell(tmp_path), processes)
        found = list(verdicts(judged(suite_cell(tmp_path), numbered([word] * 30))).values())
        assert len(processes.started) == most
        assert found == ["failed"] * most + ["unavailable"] * (30 - most)


def test_only_a_failure_after_a_restart_has_the_living_tests_run_together(tmp_path):
    calm, doubtful = (Processes(numbered(["pass", "abort", w])) for w in ("pass", "KeyError: 1"))
    for processes in (calm, doubtful):
        attempt_of(suite_cell(tmp_path), processes)
    assert calm.started == [["test_0", "test_1"], ["test_2"]]
    assert doubtful.started == [*calm.started, ["test_0", "test_2"]]


def test_running_the_living_tests_again_hides_no_failure_from_before_the_restart(tmp_path):
    tests = numbered(["KeyError: 1", "abort", "KeyError: 2"])
    processes, cell = Processes(tests), suite_cell(tmp_path)

    def run(request):
        if len(processes.started) == 2:
            tests.update(test_0="pass", test_2="pass")
        return processes(request)

    judgement = judge_attempt(cell, attempt_of(cell, run))
    assert list(verdicts(judgement).values()) == ["failed", "failed", "clean"]
