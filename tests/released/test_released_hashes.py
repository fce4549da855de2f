"""The five hashes, as release d220882 computed them. If one moves, users lose reuse or history.

hashes.py has the cases. A failure here is mended in the harness, never in the recording.
"""

import pytest
from released import hashes
from released.replay import recorded, recorded_setting


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    with recorded_setting(tmp_path_factory.mktemp("hashes")) as (project, _):
        return hashes.run_hashes(project)


@pytest.mark.parametrize("kind", ["repro", "lock", "key", "experiment", "selection"])
def test_a_run_stores_the_hashes_that_the_release_stored(runs, kind):
    then = {case: found[kind] for case, found in recorded("run_hashes").items()}
    assert {case: found[kind] for case, found in runs.items()} == then


def test_each_way_to_select_cells_keeps_its_hash(tmp_path):
    with recorded_setting(tmp_path) as (project, _):
        assert hashes.selection_hashes(project) == recorded("selection_hashes")


def test_locks_of_other_machines_keep_their_digests():
    assert hashes.lock_digests() == recorded("lock_digests")
