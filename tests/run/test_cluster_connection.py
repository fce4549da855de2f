"""Reaching a scheduler, and telling whether a worker has our code."""

import shutil
import socket
import threading
from pathlib import Path

import pytest
from support.waiting import wait_until

import harness
from harness.errors import Unavailable
from harness.run.cluster import connection
from harness.run.cluster.worker import CODE_DIGEST, code_digest


def test_a_scheduler_that_does_not_answer_gets_advice_and_leaves_no_thread(monkeypatch):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    threads = set(threading.enumerate())
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with (
            pytest.raises(Unavailable, match=r"^no Dask scheduler answers at .* running there$"),
            connection.connect(f"127.0.0.1:{deaf.getsockname()[1]}"),
        ):
            pass
    wait_until(lambda: set(threading.enumerate()) <= threads, "its threads have ended", 30)


@pytest.fixture
def package(tmp_path):
    without = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(harness.__file__).parent, tmp_path / "harness", ignore=without)


@pytest.mark.parametrize(
    "path",
    ["run/inside/probe.py", "run/local/forks/pool.py", "envs/build.py", "frameworks/cuda.py"],
)
def test_the_digest_covers_the_code_that_runs_a_cell(package, path):
    assert code_digest(package) == CODE_DIGEST
    (package / path).write_text((package / path).read_text() + "# changed\n")
    assert code_digest(package) != CODE_DIGEST


@pytest.mark.parametrize("folder", ["run", "envs", "frameworks"])
def test_a_missing_folder_is_an_error(package, folder):
    shutil.rmtree(package / folder)
    with pytest.raises(FileNotFoundError, match=f"{folder} holds no code"):
        code_digest(package)
