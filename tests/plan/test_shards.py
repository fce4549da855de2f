import json
import shutil
from datetime import date

import pytest
from support.cells import make_cell, make_repro, with_header

from harness.plan.shards import BUILD_COST, cost, shared_run_id, split
from harness.store.manifest import Manifest
from harness.store.store import Store, new_run_id

HEADER = """
dependencies = ["widget"]
[tool.repro]
symptom = { exception = "broken" }
[[tool.repro.claims]]
says = "1.2 is slower than 1.1"
on = { releases = ["widget==1.2.0"] }
versus = { releases = ["widget==1.1.0"] }
metric = "minor > versus.minor"
"""
CODE = "import widget\nprint('METRIC minor=' + widget.__version__[2])\nwidget.work()\n"
RUN = ("bug.py", "--sweep", "widget>=1.1,<1.5")


@pytest.fixture
def repro(tmp_path):
    variants = "".join(f"variants.v{n} = {{ args = ['{n}'] }}\n" for n in range(12))
    return make_repro(tmp_path, variants + "variants.gpu = { gpus = 1 }")


def names(shards):
    return [sorted({cell.environment.name for cell in shard}) for shard in shards]


def test_environments_stay_whole_and_costs_are_balanced_in_any_order(repro):
    sizes = {"3.1.0": 1, "3.2.0": 12, "3.3.0": 2, "3.4.0": 2}
    cells = [make_cell(repro, f"v{n}", f"keras=={v}") for v in sizes for n in range(sizes[v])]
    shards = split(cells, 2)
    assert [len(shard) for shard in shards] == [12, 5]
    assert [cost(shard) for shard in shards] == [12 + BUILD_COST, 5 + 3 * BUILD_COST]
    assert names(split(cells[::-1], 3)) == names(split(cells, 3))


def test_a_cell_that_lacks_its_gpu_costs_nothing(repro):
    assert cost([make_cell(repro, "gpu")]) == 0
    assert cost([make_cell(repro, "gpu", device="gpu")]) == 1 + BUILD_COST


def test_shards_of_a_github_run_share_an_id_across_midnight():
    job, days = (
        {"GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "2"},
        [date(2026, 1, n) for n in (1, 2)],
    )
    assert {shared_run_id("abc", 3, job, day) for day in days} == {"github-7-2-in-3-abc"}
    assert shared_run_id("abc", 3, {}, days[0]) == "20260101-in-3-abc"


def test_runs_are_read_newest_first_whatever_their_ids(tmp_path):
    store, runs = Store(tmp_path, pytest.fail), []
    for name in ("zebra", None, "0", None, "apple"):
        runs.append(name or new_run_id())
        store.add_manifest(Manifest(run=runs[-1], started="2026-01-01T00:00:00Z", complete=True))
    assert [manifest.run for manifest in store.manifests()] == runs[::-1]


def test_three_shards_merged_equal_one_whole_run(project):
    def report(out):
        whole = json.loads((project.path / out / "report.json").read_text())
        keys = ("id", "verdict", "signature", "packages", "metrics")
        return (
            [[c[key] for key in keys] for c in whole["cells"]],
            whole["claims"],
            whole["findings"],
        )

    project.write("bug.py", with_header(HEADER, CODE))
    sizes = []
    for n in (1, 2, 3):
        cells = project.run(*RUN, "--shard", f"{n}/3", "--out", n, env={"GITHUB_RUN_ID": 7})
        sizes.append(len(cells))
        shutil.copytree(project.path / str(n), project.path / "merged", dirs_exist_ok=True)
    project.run(*RUN, "--out", "whole")
    project.cli("report", "--out", "merged")

    cells, claims, _ = merged = report("merged")
    assert merged == report("whole")
    assert sizes == [2, 1, 1]
    assert [cell[1] for cell in cells] == ["clean", "reproduced", "reproduced", "clean"]
    assert [claim["status"] for claim in claims] == ["confirmed"]
    parts = list(Store(project.path / "merged", pytest.fail).manifests())
    [whole] = Store(project.path / "whole", pytest.fail).manifests()
    assert [part.shard for part in parts] == [(3, 3), (2, 3), (1, 3)]
    assert {(part.run, part.selection) for part in parts} == {(parts[0].run, whole.selection)}


def test_an_empty_shard_succeeds_and_leaves_its_manifest(project):
    project.write("bug.py", "import widget\n")
    done = project.cli("run", "bug.py", "--env", "widget", "--shard", "2/2", "--run-id", "monday")
    assert done.returncode == 0, done.stderr
    [part] = Store(project.path / "reports", pytest.fail).manifests()
    assert (part.run, part.shard, part.complete, part.cells) == ("monday", (2, 2), True, ())


@pytest.mark.parametrize("flag", ["--shard=0/3", "--shard=4/3", "--run-id=../up"])
def test_a_bad_shard_or_id_is_refused(project, flag):
    done = project.cli("run", flag)
    assert done.returncode == 2
    assert f"{flag.partition('=')[2]!r} is not" in done.stderr
