import shutil

import pytest
from click.testing import CliRunner
from support.stored import BUG, CLEAN, CRASH, HEADER, NO_GPU, StoredRun, ran

from harness.cli.main import verbs
from harness.history.ledger import read_ledger
from harness.history.pruning import prune_runs
from harness.report.formats.changes import diff_markdown
from harness.spec.environment import Environment
from harness.store.confirmation import Confirmation, add_confirmation
from harness.store.manifest import Manifest
from harness.store.results import current_results
from harness.store.store import Store, new_run_id

LATEST = Environment(name="latest", argument="latest", requirements=("keras",))


class Nights:
    def __init__(self, folder):
        self.folder = folder
        self.store = Store(folder / "out", pytest.fail)

    def play(self, keras, *attempts, header=HEADER, device="cpu", **manifest):
        """The release decides the cell's key, as it does in a real run."""
        run = StoredRun(self.folder, header).add(
            keras, *attempts, environment=LATEST, device=device
        )
        fields = {"run": new_run_id(), "complete": True, "selection": "ours"} | manifest
        empty = Manifest(started="2026-01-01T00:00:00Z", **fields)
        self.last = empty.with_results(run._results, self.store.runs)
        cells = tuple(cell.replace(key=cell.key and keras) for cell in self.last.cells)
        self.last = self.last.replace(cells=cells, judge=manifest.get("judge", self.last.judge))
        return self.add(self.last)

    def add(self, manifest):
        self.store.add_manifest(manifest)
        return read_ledger(self.store).tracks["ours"].diff

    def quiet(self):
        return self.add(self.last.replace(run=new_run_id()))


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def kinds(changes):
    return [change.kind for change in changes]


def test_a_change_waits_for_its_rerun_and_is_then_told_once(nights):
    nights.play("1", BUG)
    diff = nights.play("2", CLEAN)
    assert diff.changes == []
    assert kinds(diff.unconfirmed) == ["fixed"]
    assert "reproduced → clean; moved: keras 1 → 2" in diff_markdown(nights.play("2", CLEAN, CLEAN))
    assert nights.quiet().changes == []


def test_a_fix_is_told_across_a_night_without_evidence(nights):
    nights.play("1", BUG)
    diff = nights.play("2", NO_GPU)
    assert diff.changes == []
    assert [change.reason for change in diff.missing] == [NO_GPU]
    assert kinds(nights.play("3", CLEAN, CLEAN).changes) == ["fixed"]


def test_another_crash_is_no_fix_and_neither_is_the_end_of_one(nights):
    nights.play("1", BUG)
    assert kinds(nights.play("2", CRASH, CRASH).changes) == ["failing"]
    assert nights.play("3", CRASH).unconfirmed == []
    assert kinds(nights.play("4", *[ran(raises="a third thing")] * 2).changes) == ["failing"]
    assert kinds(nights.play("5", CLEAN, CLEAN).changes) == ["fixed"]
    nights.play("6", CRASH, CRASH)
    assert kinds(nights.play("7", CLEAN, CLEAN).changes) == ["recovered"]


def test_a_flaky_cell_is_not_fixed_by_two_lucky_attempts(nights):
    nights.play("1", BUG)
    diff = nights.play("2", CLEAN, BUG)
    assert diff.changes == []
    assert len(diff.flaky) == 1
    diff = nights.play("3", CLEAN, CLEAN)
    assert diff.changes == []
    assert kinds(nights.play("3", *[CLEAN] * diff.unconfirmed[0].needs).changes) == ["fixed"]


def test_a_cell_that_was_only_ever_flaky_is_never_called_fixed(nights):
    nights.play("1", BUG, CLEAN)
    diff = nights.play("2", *[CLEAN] * 30)
    assert diff.changes == []
    assert len(diff.flaky) == 1


def test_another_verdict_with_nothing_moved_is_flaky(nights):
    nights.play("1", BUG)
    diff = nights.play("1", CLEAN, CLEAN)
    assert diff.changes == []
    assert len(diff.flaky) == 1


def test_an_edited_symptom_is_not_a_releases_change(nights):
    nights.play("1", BUG)
    diff = nights.play("1", BUG, BUG, header=HEADER.replace('"BUG"', '"OTHER"'))
    assert diff.changes == []
    assert kinds(diff.edited) == ["edited"]


def test_an_edit_beside_a_release_waits_for_a_control(nights):
    nights.play("1", BUG)
    diff = nights.play("2", BUG, BUG, header=HEADER.replace('"BUG"', '"OTHER"'))
    assert diff.changes == diff.edited == []
    assert [change.control_needs for change in diff.unconfirmed] == [2]


@pytest.mark.parametrize(
    ("name", "before", "after", "crowded", "changed"),
    [
        ("step_ms", [10, 11, 10], [16, 17, 16], False, True),
        ("step_ms", [10, 11, 10], [16, 17, 16], True, False),
        ("step_ms", [10], [16, 17, 16], False, False),
        ("step_ms", [10, 11, 10], [90], False, False),
        ("peak_memory", [1000] * 3, [1020] * 3, False, False),
        ("peak_memory", [1000] * 3, [1500] * 3, False, True),
        ("loss", [1, 2, 3], [4, 5, 6], False, False),
        ("loss", [1], [1.1, 1.1, 1.1], True, True),
        ("loss", [1], ["nan"] * 3, False, True),
    ],
)
def test_an_earlier_releases_runs_give_the_metric_changes_that_it_told(
    nights, name, before, after, crowded, changed
):
    for keras, values in (("1", before), ("2", after)):
        attempts = [ran(f"METRIC {name}={v}\n").replace(crowded=crowded) for v in values]
        diff = nights.play(keras, *attempts, judge=0)
    assert kinds(diff.changes) == ["metric"] * changed


def test_a_run_counts_only_when_it_and_all_its_shards_are_complete(nights):
    nights.play("1", BUG)
    assert nights.play("2", CLEAN, CLEAN, complete=False).changes == []
    assert nights.play("2", CLEAN, CLEAN, run="night", shard=(1, 2)).changes == []
    assert read_ledger(nights.store).unfinished
    assert kinds(nights.add(nights.last.replace(shard=(2, 2), cells=())).changes) == ["fixed"]


def test_pruning_keeps_the_moments_and_the_attempts_that_are_reused(nights, tmp_path):
    nights.play("1", BUG)
    nights.play("2", CLEAN, CLEAN)
    nights.quiet()
    moments = read_ledger(nights.store).moments
    shutil.copytree(nights.store.out, tmp_path / "copy")
    assert prune_runs(nights.store, 1) == (2, 1)
    assert len(moments) == 1
    assert read_ledger(nights.store).moments == moments
    assert [result.verdict for result in current_results(nights.store).cells] == ["clean"]
    shutil.copytree(tmp_path / "copy", nights.store.out, dirs_exist_ok=True)
    assert read_ledger(nights.store).moments == moments


def test_pruning_keeps_the_last_night_for_the_next_ones_controls(nights):
    add_confirmation(nights.store, night := new_run_id(), Confirmation(nightly=True))
    nights.play("1", BUG, run=night)
    nights.play("2", CLEAN, CLEAN)
    nights.quiet()
    assert prune_runs(nights.store, 1) == (1, 2)
    assert nights.store.whole_run("ours", night)
    [known] = read_ledger(nights.store).tracks["ours"].as_of_last_night().known.values()
    assert known.state.verdict == "reproduced"


def test_a_checkpoint_keeps_values_that_are_not_finite(nights):
    for keras in "12":
        nights.play(keras, ran("METRIC loss=nan\nMETRIC gap=inf\n"))
    prune_runs(nights.store, 1)
    [known] = read_ledger(nights.store).tracks["ours"].known.values()
    assert str(known.earlier.values) == "{'loss': [nan], 'gap': [inf]}"


def test_a_job_that_has_lost_its_gpu_fails(nights):
    nights.play("1", BUG, device="gpu")
    arguments = ["nightly", "--out", str(nights.store.out)]
    done = CliRunner().invoke(verbs, arguments, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "had a GPU" in str(done.exception)
