import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cells import observed

from harness.judge.signature import failure
from harness.run import capture
from harness.run.capture import Capture
from harness.spec import patterns

KEPT, CHUNK = 10_000, 5_000
FILLER = b"0123456789 filler\n" * 2000


@pytest.fixture(scope="module", autouse=True)
def small_limits():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(capture, "KEPT_BYTES", KEPT)
        patch.setattr(capture, "CHUNK_BYTES", CHUNK)
        yield


def fed(data, *watch, step=1000):
    stream = Capture(watch)
    for start in range(0, len(data), step):
        stream.feed(data[start : start + step])
    return stream


@given(st.binary(min_size=1, max_size=50), st.integers(0, 2 * KEPT), st.integers(100, 30_000))
def test_a_log_that_fits_is_kept_whole(piece, length, step):
    data = (piece * length)[:length]
    assert fed(data, "bug", step=step).kept() == data


def test_a_long_log_keeps_its_ends_in_whole_lines_and_marks_the_cut():
    stream = fed(b"first\n" + FILLER * 10 + b"last\n")
    assert len(stream.kept()) < 2 * KEPT + CHUNK + 200
    assert list(dict.fromkeys(stream.kept().decode().splitlines())) == [
        "first",
        "0123456789 filler",
        f"[repro-matrix: {stream.dropped:,} bytes are cut here, but for these lines]",
        "[repro-matrix: the log goes on]",
        "last",
    ]


@pytest.mark.parametrize("filler", [FILLER, b"x" * len(FILLER)], ids=["lines", "one line"])
def test_a_symptom_is_kept_wherever_a_cut_falls(filler):
    for boundary in range(KEPT, 30_000, 1000):
        for place in range(boundary - 9, boundary + 2):
            data = filler[:place] + "the bég".encode() + filler[place:]
            assert "the bég".encode() in fed(data, "the bég").kept(), place


def test_a_cut_makes_up_no_line_end():
    data = b"loss 10 of 100\n" * 10_000
    assert b"loss 1\n" not in fed(data, r"^loss 1$", step=997).kept()


def test_a_repeated_match_does_not_crowd_out_a_later_one():
    data = FILLER + b"bug one\n" * 5000 + b"bug two\n" + FILLER
    kept = fed(data, "bug").kept()
    assert (kept.count(b"bug one"), kept.count(b"bug two")) == (1, 1)


def test_matches_without_end_cost_bounded_memory():
    data = FILLER + b"".join(b"bug %d\n" % n for n in range(20_000)) + FILLER
    assert fed(data, "bug").kept().count(b"bug") == capture.MAX_MATCHES


def test_a_quote_of_the_source_keeps_the_line_that_shows_it_to_be_one():
    quote = b'  File "script.py", line 1\n    print("the bug")\n'
    assert quote in fed(FILLER + quote + FILLER, "the bug").kept()


def test_the_last_value_of_a_metric_survives_the_cut():
    kept = fed(FILLER + b"METRIC ms=1\n" + FILLER + b"METRIC ms=25\n" + FILLER).kept()
    assert [line for line in kept.splitlines() if b"METRIC" in line] == [b"METRIC ms=25"]


def test_a_pattern_that_is_too_slow_does_not_count_as_searched(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_PER_SEARCH", 0.05)
    stream = fed(FILLER + b"a" * 60 + b"!\n" + FILLER, "(a|aa)+$", "bug")
    assert stream.searched == ["bug"]


@pytest.mark.parametrize(
    "report",
    [
        b"Exception in thread Thread-1:\n",
        b"ERROR:asyncio:Task exception was never retrieved\n",
        b"Error in atexit._run_exitfuncs:\n",
        b"=== 1 failed, 2 passed in 0.1s ===\n",
        b"Ran 2 tests in 0.1s\n\nFAILED (errors=1)\n",
    ],
)
def test_a_failure_in_the_middle_of_a_long_log_is_still_one(report):
    kept = fed(FILLER + report + FILLER).kept().decode()
    assert "bytes are cut here" in kept
    assert failure(observed(0, stderr=kept))
