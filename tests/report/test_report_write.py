import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from support.stored import BUG, CLEAN, StoredRun

from harness.report.stamp import is_current
from harness.report.write import update_report, write_report

NOTHING_NEW = """
import sys
from pathlib import Path
from harness.report.frames import Frames
from harness.report.write import update_report
from harness.store.results import current_results
from harness.store.store import Store

out = Path(sys.argv[1])
results = current_results(Store(out, sys.exit))
update_report(results, out)
print(Frames(results), sorted({"pandas", "jinja2"} & set(sys.modules)))
"""


def test_a_report_is_updated_only_when_its_results_change(tmp_path):
    run = StoredRun(tmp_path).add("3.6.0", BUG)
    results = run.results()
    page = update_report(results, run.out)
    first = page.stat().st_ino

    assert update_report(results, run.out).stat().st_ino == first
    assert write_report(results, run.out).stat().st_ino != first
    assert "keras-3.7.0" in update_report(run.add("3.7.0", CLEAN).results(), run.out).read_text()


def test_a_current_report_and_unread_frames_import_neither_pandas_nor_jinja(tmp_path):
    run = StoredRun(tmp_path).add("3.6.0", BUG)
    write_report(run.results(), run.out)

    printed = subprocess.check_output([sys.executable, "-c", NOTHING_NEW, run.out], text=True)

    assert (
        printed
        == "<Frames: 1 cell of 1 repro; read .cells, .metrics, .events, .claims or .tests> []\n"
    )


def test_threads_that_write_at_once_leave_one_whole_report(tmp_path):
    run = StoredRun(tmp_path)
    versions = [run.add(f"3.{minor}.0", BUG).results() for minor in range(4)]

    with ThreadPoolExecutor(len(versions)) as pool:
        list(pool.map(lambda results: update_report(results, run.out), versions))

    cells = json.loads((run.out / "report.json").read_text())["cells"]
    assert is_current(versions[len(cells) - 1], run.out)
    assert not list(run.out.glob(".*.draft"))
