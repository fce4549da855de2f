"""A comparison with a reference, in words and in the terminal."""

import io
from dataclasses import replace

import numpy as np
import pytest
from rich.console import Console
from support.cells import make_cell, make_repro, observed

from harness.judge.result import Result
from harness.judge.timings import timings_of, with_speed
from harness.judge.verdict import combine, judge_attempt
from harness.report.formats.terminal import print_results
from harness.report.model.comparisons import Comparison
from harness.report.model.findings import finding_of
from harness.report.model.grid import grid_of
from harness.spec.environment import from_argument
from harness.store.results import Results


@pytest.fixture
def repro(tmp_path):
    return make_repro(tmp_path, "reference = { environment = 'keras==3.0.0' }")


def step(values=(0.5,), stdout="", **fields):
    np.save(saved := io.BytesIO(), np.array(values))
    files = {} if values is None else {"pred.npy": saved.getvalue()}
    return observed(stdout=stdout, files=files, **{"in_turn": True} | fields)


def compared(repro, version, reference, own):
    cell = make_cell(repro, env=f"keras=={version}")
    cell = replace(cell, reference=from_argument("keras==3.0.0"))
    judgement = combine([judge_attempt(cell, (reference, own))] * 5)
    return Result(cell, with_speed(cell, judgement, [timings_of(cell, (reference, own))] * 5), None)


def timed(repro, version, milliseconds, **fields):
    sides = (step(stdout=f"METRIC predict_ms={ms}", **fields) for ms in (400, milliseconds))
    return compared(repro.replace(slower=0.2), version, *sides)


def printed(*results):
    console = Console(file=io.StringIO(), width=80)
    print_results(console, Results(list(results), []))
    return [line.rstrip() for line in console.file.getvalue().strip().splitlines()]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ([0.5], "same predictions in pred.npy"),
        ([], "same predictions in pred.npy (empty)"),
        ([np.nan], "same predictions in pred.npy (all NaN)"),
        (None, "no array compared, but the same batch"),
    ],
)
def test_same_says_what_was_compared(repro, values, words):
    side = step(values, "METRIC batch=32")
    assert Comparison(compared(repro, "3.1.0", side, side)).likeness == words


def test_the_terminal_gives_each_timed_answer_once(repro):
    assert printed(timed(repro, "3.1.0", 400), timed(repro, "3.2.0", 600)) == [
        "bug",
        "  Against keras-3.0.0:",
        "  ✓ keras-3.1.0",
        "    same predictions in pred.npy (largest difference 0)",
        "    no clear change in speed, within the 20% allowed",
        "    predict_ms 400 against 400 (5 runs of each: from 0.2% faster to 0.3% slower)",
        "  ● keras-3.2.0",
        "    same predictions in pred.npy (largest difference 0)",
        "    50% slower, over the 20% allowed",
        "    predict_ms 600 against 400 (5 runs of each: from 50% slower to 50% slower)",
        "",
        "● 1 reproduced  ✓ 1 clean",
    ]


def test_a_finding_leads_with_the_worst_and_joins_those_that_agree(repro):
    results = [timed(repro, f"3.{n}.0", ms) for n, ms in ((1, 400), (2, 400), (3, 600))]
    results.append(timed(repro, "3.4.0", 400, in_turn=False))
    assert finding_of(grid_of(results[0].cell.repro, results)) == (
        "On keras-3.3.0: same predictions in pred.npy; 50% slower, over the 20% allowed. "
        "On keras-3.4.0: same predictions in pred.npy; not timed. "
        "On keras-3.1.0 and keras-3.2.0: same predictions in pred.npy; no clear change in speed, "
        "within the 20% allowed. The reference is keras-3.0.0."
    )


def test_a_timing_that_says_little_comes_with_the_way_to_a_better_one(repro):
    side = step(wall_seconds=5.01)
    whole = compared(repro.replace(slower=0.2), "3.1.0", side, side)
    assert "The script prints no time, so all of it was timed" in " ".join(printed(whole))
    assert "pass --rerun" in " ".join(printed(timed(repro, "3.1.0", 480)))


def test_a_heading_keeps_a_package_and_a_variable_whole(tmp_path):
    cell = make_cell(make_repro(tmp_path), env="tensorflow==2.17.0 tf-keras")
    cell = replace(cell, environment=cell.environment.with_variables({"TF_USE_LEGACY_KERAS": "1"}))
    lines = printed(Result(cell, judge_attempt(cell, (observed(),)), None))
    heading = [line.strip() for line in lines[1:5]]
    assert heading == ["tensorflow", "2.17.0", "+tf-keras", "+TF_USE_LEGACY_KERAS=1"]
