"""A real scheduler and two worker processes on loopback, each worker with caches of its own."""

import json
import logging
import shutil
import signal
import socket
import subprocess
import sys
import threading
import warnings
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from distributed import Client
from support import shop
from support.cheap_search import check_cheap_search
from support.index import Index
from support.project import PATIENCE_SECONDS, Project
from support.repositories import BROKEN, BUG, Repo
from support.standins import TORCH, module, publish_standins
from support.waiting import processes_with, wait_until

import harness
from harness.envs.lock import Lock
from harness.errors import Unavailable
from harness.run.cluster import greeting, runner
from harness.run.cluster.runner import ClusterRunner
from harness.run.request import Request

LOOPBACK = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
WIDGETS = ("--env", "widget==1.1.0", "--env", "widget==1.2.0", "--symptom", "widget is broken")

# This script stays, with a child, until the test's server hangs up. With no server it goes on.
WAITS_AT_THE_GATE = """
    import socket, subprocess, sys, widget
    try:
        gate = socket.create_connection(("127.0.0.1", {port}))
    except OSError:
        pass
    else:
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "waiting-{port}"])
        gate.recv(1)
    widget.work()
"""


class Cluster:
    def __init__(self, root, index):
        self.root, self.index = root, index
        self.machines, self.processes = {}, {}
        file = root / "scheduler.json"
        self._start(self.machine("scheduler"), "scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"), "it listens")
        self.address = json.loads(file.read_text())["address"]
        self.client = Client(self.address, set_as_default=False)

    def machine(self, name):
        if name not in self.machines:
            (self.root / name).mkdir()
            self.machines[name] = Project(self.root / name, self.index)
        return self.machines[name]

    def _start(self, machine, role, *args):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *args]
        with (machine.path / "log.txt").open("w") as log:
            self.processes[machine.path.parent.name] = subprocess.Popen(
                command, cwd=machine.path, env=machine.environ, stdout=log, stderr=log
            )

    def _workers(self):
        return {worker["name"] for worker in self.client.scheduler_info()["workers"].values()}

    def have(self, *names):
        """Exactly these workers."""
        for name in self.processes.keys() - {"scheduler", *names}:
            self.kill(name)
        for name in set(names) - self.processes.keys():
            machine = self.machine(name)
            options = ("--no-nanny", "--nthreads", "1", "--local-directory", machine.path)
            self._start(machine, "worker", self.address, "--name", name, *options)
        wait_until(lambda: self._workers() == set(names), "the workers have joined")

    def kill(self, name):
        with self.processes.pop(name) as process:
            process.kill()

    def built(self, name):
        return len(list(self.machine(name).cache.glob("envs/*/ready.json")))


@pytest.fixture(scope="module")
def index():
    with Index() as index:
        publish_standins(index)
        index.publish("torch", "2.5.0", files=module("torch", "2.5.0", TORCH))
        yield index


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, index):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"), index)
    try:
        for name, body in {"plain": "exit 1", "gpu": "echo '0, GPU-00, Made-up T4, 550'"}.items():
            machine = cluster.machine(name)
            path = machine.write("bin/nvidia-smi", f"#!/bin/sh\n{body}\n")
            path.chmod(0o755)
            machine.environ["PATH"] = f"{path.parent}:{machine.environ['PATH']}"
            machine.environ.pop("CUDA_VISIBLE_DEVICES", None)
        yield cluster
    finally:
        cluster.client.close()
        for name in list(cluster.processes):
            cluster.kill(name)


@pytest.fixture
def gate(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_SECONDS)
        project.write("bug.py", WAITS_AT_THE_GATE.format(port=server.getsockname()[1]))
        yield server


def children_waiting_at(gate):
    word = f"waiting-{gate.getsockname()[1]}"
    wait_until(lambda: processes_with(word), "the script has started its child")
    return lambda: processes_with(word)


def outcomes(cells):
    return [(c["id"], c["verdict"], c["signature"], Path(c["stderr"]).read_text()) for c in cells]


def test_a_worker_is_sent_the_wheel_of_a_source_that_it_cannot_reach(project, cluster):
    cluster.have("plain")
    head = Repo(project.path / "checkout").commit("Start", BROKEN)
    project.write("bug.py", BUG)
    where = ("--env", "gadget @ checkout", "--cluster", cluster.address)

    [cell] = project.run("bug.py", *where, "--symptom", "the bug")

    assert (cell["verdict"], cell["packages"]["gadget"]) == ("reproduced", f"git-{head[:10]}")
    assert list(cluster.machine("plain").cache.glob("sources/wheels/*/gadget-*.whl"))
    assert not list(project.cache.glob("envs/*/venv/lib/*/site-packages/gadget"))


def test_a_gpu_cell_is_proved_on_the_worker_with_a_gpu_which_then_keeps_its_environment(
    project, cluster
):
    cluster.have("plain", "gpu")
    project.write("bug.py", "import torch\ntorch.ones(1, device='cuda')\nprint('the bug')\n")
    project.write("dice.py", "import uuid\nprint(uuid.uuid4())\n")
    where = ("--env", "torch==2.5.0", "--cluster", cluster.address)
    before = cluster.built("plain")

    [cell] = project.run("bug.py", *where, "--device", "gpu", "--symptom", "the bug")
    project.run("dice.py", *where, "--repeat", "3", "--out", "dice")

    assert cell["verdict"] == "reproduced", cell["reason"]
    assert cell["gpu"]["model"] == "Made-up T4"
    assert cell["crowded"] is False
    assert cluster.built("plain") == before
    assert not list(project.cache.glob("envs/*"))
    assert len({path.read_text() for path in project.path.glob("dice/**/stdout.txt")}) == 3


def test_a_bisect_runs_on_the_cluster(project, cluster):
    cluster.have("plain", "gpu")
    project.write("bug.py", "import widget\nwidget.work()\n")
    where = ("--json", "--cluster", cluster.address)
    done = project.cli("bisect", "bug.py", "widget>=1.1,<1.3", *WIDGETS[4:], *where)
    [change] = json.loads(done.stdout)["changes"]
    assert (change["before"], change["after"], change["to"]) == ("1.1.0", "1.2.0", "reproduced")
    assert not list(project.cache.glob("envs/*"))


def test_guesses_run_on_the_cluster(project, cluster):
    cluster.have("plain", "gpu")
    check_cheap_search(project, "--cluster", cluster.address)
    assert not list(project.cache.glob("envs/*"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_ends_its_remote_cells(number, project, cluster, gate):
    cluster.have("plain", "gpu")
    run = project.start("run", "bug.py", *WIDGETS[:2], "--network", "--cluster", cluster.address)
    with gate.accept()[0]:
        children = children_waiting_at(gate)
        run.send_signal(number)
        assert run.wait(PATIENCE_SECONDS) == (130 if number == signal.SIGINT else -number)
        wait_until(lambda: not children(), "the script is gone", patience=30)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_worker_killed_in_a_cell_costs_a_retry_and_the_verdicts_are_the_local_ones(
    number, project, cluster, gate
):
    cluster.have("plain", "gpu")
    arguments = ("bug.py", *WIDGETS, "--network")
    run = project.start("run", *arguments, "--json", "--cluster", cluster.address)
    # Both wait at once, so --jobs has followed the cluster's two threads.
    with gate.accept()[0], gate.accept()[0]:
        doomed = psutil.Process(cluster.processes["gpu"].pid)
        children = children_waiting_at(gate)
        wait_until(lambda: len(children()) == 2, "both scripts have started their children")
        family = set(doomed.children(recursive=True))
        assert len(family & set(children())) == 1
        gate.close()
        doomed.send_signal(number)
        wait_until(lambda: not family & set(processes_with("")), "its script is gone", patience=30)
        assert len(children()) == 1
        cluster.kill("gpu")
    stdout, stderr = run.communicate(timeout=PATIENCE_SECONDS)

    cells = json.loads(stdout)["cells"]
    assert stderr.count("A worker was lost") == 1
    assert [cell["verdict"] for cell in cells] == ["clean", "reproduced"]
    assert any(cell["crowded"] for cell in cells)
    assert len(list(project.path.glob("reports/**/attempt.json"))) == 2
    assert outcomes(cells) == outcomes(project.run(*arguments, "--out", "local"))


def test_a_cell_that_no_worker_can_take_is_unavailable_with_the_reason(project, cluster):
    project.write("bug.py", "import torch\n")

    def reasons(*args):
        cells = project.run("bug.py", "--env", "torch==2.5.0", *args, "--cluster", cluster.address)
        assert {cell["verdict"] for cell in cells} == {"unavailable"}
        return " | ".join(cell["reason"] for cell in cells)

    cluster.have("plain")
    said = reasons("--device", "gpu", "--env", sys.executable)
    assert "worker: nvidia-smi lists none" in said
    assert "an interpreter cannot be sent to a cluster" in said

    other = cluster.machine("other")
    shutil.copytree(Path(harness.__file__).parent, other.path / "harness")
    other.write("harness/run/added.py", "ADDED = True\n")
    cluster.have("other")
    assert "another version of repro-matrix" in reasons()

    cluster.have()
    assert "the cluster has no workers" in reasons()


def test_a_closed_runner_leaves_no_thread_or_setting_and_says_nothing(cluster, capfd):
    cluster.have("plain")
    logger, said = logging.getLogger("distributed"), []
    # Dask starts some threads that last, at its first connection.
    ClusterRunner(cluster.address, said.append, lambda: None).close()
    threads, level, filters = set(threading.enumerate()), logger.level, list(warnings.filters)

    first, second = (ClusterRunner(cluster.address, said.append, lambda: None) for _ in range(2))
    first.close()
    assert logger.level == logging.CRITICAL
    assert second.threads == 1
    for end in (second.stop, second.close, second.stop, second.close):
        end()

    assert logger.level == level
    assert warnings.filters == filters
    wait_until(lambda: set(threading.enumerate()) <= threads, "its threads have ended", 30)
    assert capfd.readouterr() == ("", "")


def test_a_silent_worker_is_left_out_and_holds_up_neither_the_start_nor_the_end(
    cluster, monkeypatch
):
    cluster.have("plain")
    monkeypatch.setattr(greeting, "ANSWER_SECONDS", 0.3)
    monkeypatch.setattr(runner, "CONNECT_SECONDS", 0.5)
    said = []
    cluster.processes["plain"].send_signal(signal.SIGSTOP)
    try:
        with closing(ClusterRunner(cluster.address, said.append, lambda: None)) as ours:
            assert ours.threads == 0
    finally:
        cluster.processes["plain"].send_signal(signal.SIGCONT)
    [words] = said
    assert words.startswith("A worker is left out: it does not answer the scheduler")


def test_a_cell_does_not_wait_for_ever_on_a_worker_that_dask_has_paused(cluster, monkeypatch):
    def limit_memory(limit, status):
        def apply(dask_worker):
            dask_worker.memory_manager.memory_limit = limit

        def statuses():
            return [one["status"] for one in cluster.client.scheduler_info()["workers"].values()]

        cluster.client.run(apply)
        wait_until(lambda: statuses() == [status], f"the worker is {status}")

    cluster.have("plain")
    monkeypatch.setattr(runner, "RESTART_SECONDS", 0)
    limit_memory(1, "paused")
    try:
        with closing(ClusterRunner(cluster.address, print, lambda: None)) as ours:
            lock = Lock(python="3.11", platform=ours.platform, packages={})
            request = Request(lock, "bug.py", {"bug.py": b""}, (), {}, "none", "cpu", 60, 2**30)
            with pytest.raises(Unavailable, match=r"paused every worker .* --memory-limit"):
                ours.run(request)
    finally:
        limit_memory(2**40, "running")


def test_a_program_and_its_data_reach_a_worker(project, cluster):
    cluster.have("plain")
    project.write("bug.py", "import os\nos.system('./run.sh')")
    project.write("run.sh", "#!/bin/sh\ncat data/*.txt").chmod(0o755)
    project.write("data/a.txt", "the bug")
    where = ("--env", "widget==1.1.0", "--cluster", cluster.address)
    [cell] = project.run("bug.py", "--symptom", "the bug", *where)
    assert cell["verdict"] == "reproduced"


def test_a_project_travels_to_a_worker(project, cluster):
    cluster.have("plain")
    shop.write_shop(project)
    [cell] = project.run(*shop.WORDS, "--cluster", cluster.address)
    assert Path(cell["stdout"]).read_text() == shop.PRINTED


def test_losing_the_scheduler_ends_the_cell_and_makes_it_unavailable(project, cluster, gate):
    """The last test with the cluster."""
    cluster.have("plain")
    where = ("--network", "--json", "--cluster", cluster.address)
    run = project.start("run", "bug.py", *WIDGETS[:2], *where)
    with gate.accept()[0]:
        children = children_waiting_at(gate)
        cluster.client.close()
        cluster.kill("scheduler")
        [cell] = json.loads(run.communicate(timeout=PATIENCE_SECONDS)[0])["cells"]
        wait_until(lambda: not children(), "the script is gone", patience=30)
    assert cell["verdict"] == "unavailable"
    assert "cluster" in cell["reason"]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["127.0.0.1"], "tcp://HOST:PORT"),
        (["127.0.0.1:1", "--runner", "docker"], "drop --runner"),
        (["127.0.0.1:1"], "pip install '.[cluster]'"),
    ],
)
def test_bad_input_and_a_missing_extra_get_one_line_of_advice(args, advice, project):
    project.write("bug.py", "import widget\n")
    hidden = project.write("hidden/distributed.py", "raise ImportError").parent
    done = project.cli("run", "bug.py", *WIDGETS, "--cluster", *args, env={"PYTHONPATH": hidden})
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert advice in line


def test_dask_is_not_imported_until_a_cluster_is_named():
    code = "import sys, harness.cli.main, harness.api.functions; sys.exit('dask' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
