"""An output folder that release d220882 wrote opens whole, is reused, and its history goes on.

A result's key holds the processor and whether there was a sandbox. So that the keys match on any
Linux machine, launcher.py reports the recorded processor, and the sandbox is off, as it was for
all the recorded runs but one. Python counts only as 3.11. The harness computes every key itself.
"""

import json
import re
import shutil
import sys

import pytest
from released.replay import (
    FIXTURE,
    add_store,
    attempts_in,
    launch,
    publish_keras,
    recorded,
    recorded_setting,
)
from released.surface import BISECT, SANDBOXED_RUN, TABLES, read_store, read_table
from support.drafts import blocks
from support.needs import needs

import harness

RELEASED = recorded("store")
STORED_ATTEMPTS = attempts_in(FIXTURE / "reports")
CELL = "lost_shape/default/latest/tensorflow/cpu"
# Sentences for people, which may be reworded.
PROSE = {"findings", "saw", "explanation", "question", "command"}


def part_like(then, now):
    """`now`, without prose and without the keys that have been added since `then`."""
    if isinstance(then, dict) and isinstance(now, dict):
        return {key: part_like(then[key], now[key]) for key in (then.keys() & now.keys()) - PROSE}
    if isinstance(then, list) and isinstance(now, list) and len(then) == len(now):
        return list(map(part_like, then, now))
    return now


def assert_same_facts(now, then):
    assert part_like(then, now) == part_like(then, then)


def history_in(out):
    """What moved at each moment of the report's History, newest first."""
    page = (out / "index.html").read_text()
    return re.findall(r"</time>.*?moved: (keras \S+ → [\d.]+)", page, re.DOTALL)


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    """What the reading verbs say of a copy of the store, and that copy."""
    with recorded_setting(tmp_path_factory.mktemp("store")) as (project, _):
        return read_store(project) | {"out": project.path / "reports"}


@pytest.fixture
def setting(tmp_path):
    with recorded_setting(tmp_path) as (project, index):
        yield project, index, add_store(project)


def test_no_file_is_skipped_as_damaged(opened):
    assert opened["warnings"] == []


def test_reading_adds_no_result(opened):
    assert opened["new attempts"] == []


def test_the_report_keeps_its_file_names(opened):
    assert set(RELEASED["files"]) - set(opened["files"]) == set()


@pytest.mark.parametrize("part", ["format", "cells", "claims", "trials", "searches"])
def test_the_report_gives_the_recorded_facts(opened, part):
    assert_same_facts(opened["report"][part], RELEASED["report"][part])


def test_the_report_shows_the_recorded_history(opened):
    assert history_in(opened["out"]) == ["keras 3.7.0 → 3.8.0"] * 2


def test_diff_tells_the_recorded_changes(opened):
    assert_same_facts(opened["diff"], RELEASED["diff"])


def test_a_draft_has_the_recorded_header_command_and_error(opened):
    now, then = (
        blocks(opened["draft"]),
        blocks((FIXTURE / "reports/drafts/lost_shape.md").read_text()),
    )
    switch = '(None, 6) if "--explicit" in sys.argv else '
    assert now["python"] == then["python"].replace(switch, "")
    assert now["shell"] == then["shell"]
    assert now["text"].splitlines()[-1] == then["text"].splitlines()[-1]


@pytest.mark.parametrize("change", ["v3.6.0...v3.7.0", "v3.7.0...v3.8.0"])
def test_a_draft_links_to_the_changes_that_the_bisect_found(opened, change):
    assert f"keras/compare/{change}" in opened["draft"]


@pytest.mark.parametrize("name", TABLES)
def test_a_csv_file_starts_with_the_released_columns_in_order(opened, name):
    then = list(RELEASED["tables"][name][0])
    assert list(opened["tables"][name][0])[: len(then)] == then


@pytest.mark.parametrize("name", TABLES)
def test_a_csv_file_has_the_recorded_rows(opened, name):
    assert_same_facts(opened["tables"][name], RELEASED["tables"][name])


@pytest.mark.parametrize("name", TABLES)
def test_a_frame_starts_with_the_released_columns_in_order(opened, name):
    frame, then = getattr(harness.load_results(opened["out"]), name), RELEASED["tables"][name][0]
    assert list(frame.columns)[: len(then)] == list(then)


def test_frames_are_loaded_from_reports_unless_a_folder_is_named(opened, monkeypatch):
    monkeypatch.chdir(opened["out"].parent)
    verdicts = harness.load_results().cells.set_index("id")["verdict"].to_dict()
    assert verdicts == {cell["id"]: cell["verdict"] for cell in RELEASED["report"]["cells"]}


def test_frames_write_the_recorded_tables_and_return_their_paths(opened, tmp_path):
    paths = harness.load_results(path=str(opened["out"])).to_csv(folder=str(tmp_path))
    assert_same_facts({path.stem: read_table(path) for path in paths}, RELEASED["tables"])


def test_a_run_and_a_bisect_reuse_every_result(setting):
    project, _, out = setting
    launch(project, "run", BISECT)
    assert attempts_in(out) == STORED_ATTEMPTS


def test_a_run_reuses_results_that_were_forked_in_a_sandbox(setting):
    needs(sys.platform == "linux" and shutil.which("bwrap"), "bubblewrap on PATH")
    project, _, out = setting
    project.environ["REPRO_MATRIX_SANDBOX"] = "auto"
    [done] = launch(project, SANDBOXED_RUN)
    needs("without a sandbox" not in done.stderr, "Linux namespaces")
    assert attempts_in(out) == STORED_ATTEMPTS


def test_a_night_with_nothing_new_follows_the_last_one_and_tells_nothing_again(setting):
    project, _, _ = setting
    last, tonight = (json.loads(d.stdout) for d in launch(project, "diff --json", "nightly --json"))
    assert (tonight["since"] or "") > last["since"]
    assert tonight["changes"] + tonight["unconfirmed"] + tonight["flaky"] + tonight["edited"] == []


def as_written(out):
    pass


def from_checkpoints_alone(out):
    (out / ".history-cache.json").unlink()
    for manifest in out.glob("runs/*/manifest*.json"):
        manifest.unlink()


def from_manifests_alone(out):
    (out / ".history-cache.json").unlink()
    shutil.rmtree(out / "history")


@pytest.mark.parametrize("history", [as_written, from_checkpoints_alone, from_manifests_alone])
def test_a_night_with_a_new_release_tells_only_the_new_change(setting, history):
    project, index, out = setting
    history(out)
    publish_keras(index, "3.9.0")

    [night] = launch(project, "nightly --check --json", statuses=[1])

    told = [(c["id"], c["kind"], c["moved"]["keras"]) for c in json.loads(night.stdout)["changes"]]
    assert told == [(CELL, "reproduced", {"from": "3.8.0", "to": "3.9.0"})]
    assert history_in(out) == ["keras 3.8.0 → 3.9.0", *["keras 3.7.0 → 3.8.0"] * 2]
