import csv
import io
import json
import re
import subprocess
import sys
from html import unescape
from pathlib import Path

import pytest
from rich.console import Console
from support.stored import BUG, CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

import harness
from harness.errors import InputError
from harness.plan.cell import Lane
from harness.report.formats.json import run_json
from harness.report.formats.terminal import print_results
from harness.report.frames import MOST_EVENT_ROWS, Frames
from harness.report.html.folding import Block, folded_log
from harness.report.html.layout import layout_of, outcome_groups_of
from harness.report.model.command import rerun_command
from harness.report.model.grid import grids_of
from harness.report.write import write_report
from harness.spec.environment import Environment


@pytest.fixture
def run(tmp_path):
    return StoredRun(tmp_path)


def printed(run, encoding="utf-8"):
    file = io.TextIOWrapper(io.BytesIO(), encoding=encoding, errors="replace")
    print_results(Console(file=file, width=80, color_system=None), run.results())
    file.seek(0)
    return file.read()


def page(run):
    return write_report(run.results(), run.out).read_text()


def test_the_terminal_shows_grid_reasons_finding_and_claims(run):
    run.add("3.10.0", CRASH).add("3.7.0", CLEAN).add("3.6.0", BUG)
    run.add("3.6.0", NO_GPU, variant="ops").add("3.10.0", NO_GPU, variant="ops")
    assert [line.rstrip() for line in printed(run).strip().split("\n")] == [
        "bug: State is lost",
        "                    keras  keras  keras",
        "                    3.6.0  3.7.0  3.10.0",
        "  default           ●      ✓      !",
        "  ops (workaround)  –             –",
        "  ! keras-3.10.0: ValueError: something else",
        "  – 2 cells on keras-3.6.0, keras-3.10.0: there is no GPU",
        "Reproduces on Keras 3.6.0; not seen on 3.7.0; 3.10.0 fails differently. One",
        "workaround is untested. Not tried: GPU; Keras 3.8 to 3.9.",
        "changed: It shows on Keras 3.6.0, and is gone in 3.7.0, but 3.10.0 fails in",
        "another way.",
        "Claims: 1 confirmed",
        "",
        "● 1 reproduced  ✓ 1 clean  ! 1 failed  – 2 unavailable",
    ]


def test_many_environments_wrap_into_blocks_that_fit(run):
    for minor in range(24):
        run.add(f"3.{minor}.0", BUG)
    lines = printed(run).split("\n")
    assert max(map(len, lines)) <= 80
    assert sum(line.count("●") for line in lines if line.startswith("  default")) == 24


def test_text_from_a_script_stays_text_even_in_an_ascii_terminal(run):
    text = printed(run.add("3.6.0", ran(raises="[/bold] :smile: \x1b[2J\x07é")), "ascii")
    assert "ValueError: [/bold] :smile: ?\n" in text


def test_the_terminal_and_json_do_not_wait_for_pandas():
    code = (
        "import sys, harness.report.formats.terminal, harness.report.formats.json\n"
        "print('pandas' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"


def test_json_has_the_contract_keys_and_no_nan(run):
    run.add("3.6.0", ran("METRIC loss=nan\nMETRIC step_ms=2\n", "BUG")).add("3.7.0", NO_GPU)
    data = json.loads(json.dumps(run_json(run.results()), allow_nan=False))
    first, second = data["cells"]
    expected = {
        "id": "bug/default/keras-3.6.0/tensorflow/cpu",
        "repro": "bug",
        "variant": "default",
        "environment": "keras-3.6.0",
        "backend": "tensorflow",
        "device": "cpu",
        "python": "3.11.9",
        "packages": {"keras": "3.6.0"},
        "verdict": "reproduced",
        "reason": "",
        "signature": "",
        "metrics": {"loss": None, "step_ms": 2},
    }
    assert {key: first[key] for key in expected} == expected
    assert Path(first["stderr"]).is_absolute()
    assert Path(first["stderr"]).read_text() == "BUG"
    assert second["reason"] == NO_GPU
    assert second["stdout"] is second["stderr"] is None
    assert data["format"] == 1
    assert data["claims"][0]["status"] == "untested"


def test_load_results_gives_cells_metrics_events_and_claims(run):
    bars = "1/2 [=>.]\r2/2 [===] - 1s 8ms/step\n1/2 [=>.]\r2/2 [===] - 1s 4ms/step\n"
    warnings = "WARNING:absl:at 0x1\nWARNING:absl:at 0x2\n"
    attempts = [ran(f"{bars}METRIC step_ms={ms}\n", warnings) for ms in (1, 9, 2)]
    run.add("3.10.0", BUG).add("3.7.0", *attempts).results()
    frames = harness.load_results(run.out)
    cells = frames.cells[["keras", "verdict"]].to_numpy().tolist()
    assert cells == [["3.7.0", "clean"], ["3.10.0", "reproduced"]]
    metrics = frames.metrics[["metric", "value", "unit", "low", "high"]].to_numpy().tolist()
    assert metrics == [["step_ms", 2, "ms", 1, 9]]
    assert frames.events["ms_per_step"].dropna().tolist() == [8, 4]
    messages = frames.events.query("stream == 'stderr'")
    assert messages[["normalised", "count"]].to_numpy().tolist() == [["at <address>", 2]]
    assert frames.claims["status"].tolist() == ["confirmed"]


def test_a_folder_without_results_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no results"):
        harness.load_results(tmp_path)


def test_a_flood_of_messages_is_cut_counted_and_keeps_its_traceback(run):
    flood = "".join(f"INFO:app:item {n}\n" for n in range(MOST_EVENT_ROWS + 50))
    run.add("3.6.0", ran(stderr=flood + "Traceback (most recent call last):\nKeyError: 1\n"))
    events = Frames(run.results()).events
    assert events["kind"].tolist()[-2:] == ["traceback", "cut"]
    assert len(events) == MOST_EVENT_ROWS + 1
    assert events["count"].iloc[-1] == 51


def test_logs_are_read_only_when_events_are_asked_for(run):
    results = run.add("3.6.0", BUG).results()
    frames = Frames(results)
    assert len(frames.cells) == 1
    results.cells[0].stderr.unlink()
    assert frames.events["message"].tolist() == ["cannot be read: No such file or directory"]


def test_csv_defuses_formulas_and_keeps_negative_numbers(run):
    page(run.add("3.6.0", ran("METRIC gain=-2\n", "WARNING:absl:=1+1\n=BUG()\n")))

    def first(name):
        return next(csv.DictReader(io.StringIO((run.out / f"{name}.csv").read_text())))

    assert first("events")["message"] == "'=1+1"
    assert first("cells")["matched"] == "'=BUG()"
    assert first("metrics")["value"] == "-2.0"
    assert first("claims")["says"] == "3.7 fixes it"


def test_the_page_holds_the_evidence_and_every_link_has_a_target(run):
    run.add("3.6.0", BUG, as_of="2024-10-07", notes=("a pin won",)).add("3.0.4", NO_GPU)
    html = page(run.add("3.7.0", ran("METRIC step_ms=12.5\n")))
    for text in (
        "Reproduces on Keras 3.6.0; not seen on 3.7.0; could not be tried on 3.0.4.",
        "repro-matrix run bug.py --env keras==3.6.0 --backend tensorflow --variant default",
        *("a BUG appears", "2024-10-07", "a pin won", NO_GPU, "3.7 fixes it", "<dd>12.5 ms"),
    ):
        assert text in unescape(html)
    links = set(re.findall(r' href="#(.*?)"', html)) - {"top"}
    assert links == set(re.findall(r' id="(\w+/.*?)"', html))
    files = re.findall(r'href="(runs/.*?)"', html)
    assert [(run.out / name).name for name in files if (run.out / name).exists()] == [
        "stderr.txt",
        "stdout.txt",
    ]


def test_markup_from_a_script_stays_text_on_the_page(tmp_path):
    header = HEADER.replace('"State is lost"', '"<img src=x>"\nupstream = "javascript:alert(1)"')
    html = page(StoredRun(tmp_path, header).add("3.6.0", ran(stderr="BUG </pre><script>\x07")))
    assert "BUG &lt;/pre&gt;&lt;script&gt;</pre>" in html
    assert not re.search('</pre><script|<img|href="javascript', html)


def test_a_long_log_keeps_both_ends_and_marks_the_cut(run):
    html = page(run.add("3.6.0", ran("start" + "x" * 999_992 + "end")))
    assert re.search(r"startx+</pre>\s.*the whole log has 1,000,000 bytes.*\s.*>x+end", html)
    assert len(html) < 100_000


def test_a_bar_is_drawn_once_and_what_interrupted_it_stays(tmp_path):
    log = tmp_path / "log"
    log.write_bytes(b"1/4 [=>..]\r2/4 [==>.]\nhello\n3/4 [===>]\b\b\r4/4 [====]\n1/4 [=>..]")
    assert folded_log(log, 1000, []) == [
        Block("plain", ["2/4 [==>.]", "hello", "4/4 [====]", "1/4 [=>..]"])
    ]


def test_routine_lines_are_folded_but_never_an_error_or_a_match(tmp_path):
    lines = ["INFO:absl:a", "INFO:absl:b", "INFO:absl:BUG", "ERROR:absl:c", "ERROR:absl:d"]
    (tmp_path / "log").write_text("\n".join(lines))
    assert folded_log(tmp_path / "log", 1000, ["INFO:absl:BUG"]) == [
        Block("noise", lines[:2]),
        Block("matched", lines[2:3]),
        Block("plain", lines[3:]),
    ]


def test_a_range_of_like_outcomes_stops_at_a_gap_and_a_boundary_needs_evidence(run):
    for minor, attempt in enumerate([BUG, BUG, CRASH, BUG, CLEAN]):
        run.add(f"3.{minor}.0", attempt)
    layout = layout_of(grids_of(run.results().cells)[0])
    slots = layout.lanes[Lane("tensorflow", "cpu")]["default"]
    assert [slot.changed_since for slot in slots] == [None] * 4 + [slots[3].result]
    (extent,) = outcome_groups_of(layout)[0].extents
    versions = [[result.packages["keras"] for result in one] for one in extent.streaks]
    assert versions == [["3.0.0", "3.1.0"], ["3.3.0"]]


def test_the_page_groups_unavailable_cells_by_why_they_could_not_run(run):
    elsewhere = CRASH.replace(seen=CRASH.seen.replace(backends=("jax",)))
    layout = layout_of(grids_of(run.add("3.6.0", elsewhere).results().cells)[0])
    (group,) = outcome_groups_of(layout)
    assert group.text == "it ran on the jax backend, not on tensorflow"


def test_the_command_repeats_what_was_given_on_the_command_line(run):
    environment = Environment(name="old", argument="keras==3.6.0 numpy<2").with_date_and_python(
        "today", "3.10"
    )
    run.add("3.6.0", BUG, environment=environment, backend="jax", device="gpu", variant="ops")
    assert rerun_command(run.results().cells[0].cell) == (
        "repro-matrix run bug.py --env 'keras==3.6.0 numpy<2' --backend jax --variant ops "
        "--as-of today --python 3.10 --device gpu"
    )
