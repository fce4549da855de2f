import json

import pytest
from support.stored import BUG, CLEAN, HEADER, StoredRun, ran

from harness.history.ledger import read_ledger
from harness.history.runs import run_of_manifest
from harness.store.answer import Answer
from harness.store.manifest import Manifest, holds_only
from harness.store.results import current_results
from harness.store.store import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out", pytest.fail)


def manifest_of(store, attempts, header=HEADER, **fields):
    """A run with one cell for each release in `attempts`."""
    run = StoredRun(store.out.parent, header)
    for release, attempt in attempts.items():
        run.add(release, attempt)
    fields = {"run": "night", "complete": True, "selection": "ours", "started": "2026"} | fields
    return Manifest(**fields).with_results(run._results, store.runs)


def verdicts(manifest):
    return {cell.environment: cell.judgement.verdict for cell in manifest.cells}


def test_a_run_is_whole_only_with_every_shard_complete(store):
    store.add_manifest(manifest_of(store, {"1": BUG}, shard=(1, 2)))
    store.add_manifest(manifest_of(store, {"2": BUG}, shard=(2, 2), complete=False))
    assert store.whole_run("ours", "night") is None
    store.add_manifest(manifest_of(store, {"2": CLEAN}, shard=(2, 2)))
    whole = store.whole_run("ours", "night")
    assert verdicts(whole) == {"keras-1": "reproduced", "keras-2": "clean"}
    assert whole.shard is None
    assert store.whole_run("theirs", "night") is None
    assert store.whole_run("ours", "another") is None


def test_history_sees_the_same_run_from_the_model_as_from_the_files(store):
    store.add_manifest(manifest_of(store, {"1": BUG}, shard=(1, 2)))
    store.add_manifest(manifest_of(store, {"2": ran("METRIC loss=inf\n")}, shard=(2, 2)))
    from_files = {name: k.state for name, k in read_ledger(store).tracks["ours"].known.items()}
    assert len(from_files) == 2
    assert run_of_manifest(store.whole_run("ours", "night")).cells == from_files


def test_cells_of_a_script_that_was_edited_between_shards_are_left_out(store):
    store.add_manifest(manifest_of(store, {"1": BUG}, shard=(1, 2)))
    edited = HEADER.replace('"BUG"', '"OTHER"')
    store.add_manifest(manifest_of(store, {"2": BUG}, edited, shard=(2, 2)))
    assert verdicts(store.whole_run("ours", "night")) == {"keras-2": "clean"}


@pytest.mark.parametrize("metric", ["loss", "cells", "id", "answers"])
def test_the_cells_of_a_stored_manifest_are_told_without_parsing_it(store, metric):
    attempts = dict.fromkeys("123", ran(f"METRIC {metric}=1\n"))
    manifest = manifest_of(store, attempts)
    stored, ids = manifest.to_json().encode(), {cell.id for cell in manifest.cells}
    assert holds_only(stored, ids)
    for one in ids:
        assert not holds_only(stored, ids - {one})


def test_a_stored_clean_is_judged_again_by_the_script_that_was_stored_with_it(store):
    manifest = manifest_of(store, {"1": CLEAN})
    tests = manifest.repros["bug"].replace(source="def test_it():\n    assert False\n")
    store.add_manifest(manifest.replace(repros={"bug": tests}))
    assert verdicts(manifest) == {"keras-1": "clean"}
    assert [result.verdict for result in current_results(store).cells] == ["unavailable"]


def test_a_manifest_with_an_answer_or_in_another_layout_must_be_parsed(store):
    manifest = manifest_of(store, {"1": BUG})
    ids = {cell.id for cell in manifest.cells}
    searched = manifest.replace(answers=(Answer(repro="bug", question="", command=""),))
    assert not holds_only(searched.to_json().encode(), ids)
    assert not holds_only(json.dumps(json.loads(manifest.to_json())).encode(), ids)


def test_a_search_that_is_spelled_another_way_is_the_same_search():
    def search(flags):
        return Answer(repro="bug", question="", command=f"repro-matrix bisect b.py {flags}").search

    typed = search("'six>=1' --symptom=Error --timeout 60 -j 2 --out r")
    assert typed == search("'six>=1' --timeout 60.0 --symptom Error --jobs 2")
    assert typed != search("'six>=1' --timeout 60 --symptom Other")
    assert typed != search("'six>=2' --timeout 60 --symptom Error")
