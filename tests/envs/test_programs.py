"""Running helper programs, and stopping them."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.waiting import wait_until

from harness.envs.programs import Programs
from harness.errors import Unavailable


def test_a_program_that_a_stop_kills_is_not_taken_for_a_broken_one(tmp_path):
    programs, command = Programs(), ["/bin/sh", "-c", "touch started; sleep 600"]
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(programs.run, command, os.environ, cwd=tmp_path)
        wait_until((tmp_path / "started").exists, "the program runs")
        programs.stop()
        with pytest.raises(Unavailable, match="interrupted"):
            running.result()


def test_nothing_starts_after_a_stop(tmp_path):
    programs = Programs()
    programs.stop()
    programs.stop()
    with pytest.raises(Unavailable, match="interrupted"):
        programs.run(["/bin/sh", "-c", ": > started"], {}, cwd=tmp_path)
    assert not (tmp_path / "started").exists()
