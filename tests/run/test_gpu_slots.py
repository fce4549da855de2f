"""Sharing a machine's GPUs between cells."""

import threading

import pytest

from harness.errors import Unavailable
from harness.files import locked
from harness.run.gpu.devices import take_slots
from harness.run.runner import Gpu


def test_no_gpu_is_ever_lent_twice_and_a_cell_that_wants_all_gets_its_turn(tmp_path):
    gpus = [Gpu(str(n), f"GPU-{n}", "", "") for n in range(3)]
    busy, clashes, finished = set(), [], []

    def cell(count):
        for _ in range(5):
            with take_slots(gpus, count, tmp_path, lambda: False) as taken:
                clashes.extend(busy & set(taken))
                busy.update(taken)
                threading.Event().wait(0.005)
                busy.difference_update(taken)
        finished.append(len(taken))

    threads = [threading.Thread(target=cell, args=[n], daemon=True) for n in (1, 1, 2, 3, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(60)

    assert clashes == []
    assert sorted(finished) == [1, 1, 2, 3, 3]


def test_a_stop_ends_the_wait_behind_another_run(tmp_path):
    gpus = [Gpu("0", "GPU-0", "", "")]
    with (
        locked(tmp_path / "gpu-queue"),
        pytest.raises(Unavailable, match="interrupted"),
        take_slots(gpus, 1, tmp_path, lambda: True),
    ):
        pass
