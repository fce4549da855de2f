"""What is particular to containers. test_every_runner.py has what they share with any runner."""

import io
import json
import os
import signal
import uuid
from pathlib import Path

import pytest
from support import engine
from support.waiting import processes_with, wait_until
from support.wheels import build_wheel

from harness.run.docker.engine import docker_platform, native_platform

DOCKER = ("--runner", "docker")
WIDGET = ("--env", "widget", "--python", "3.11")


@pytest.fixture
def docked(project):
    engine.needs_engine()
    yield project
    project.close()
    engine.clear_away(project.cache)


@pytest.fixture
def derive():
    """Makes an image from ours, with more lines of Dockerfile."""
    engine.needs_engine()
    name = f"repro-matrix-test:{uuid.uuid4().hex[:8]}"
    made = []

    def build(*lines):
        recipe = io.BytesIO("\n".join([f"FROM {engine.IMAGE}", *lines]).encode())
        images = engine.client().images
        made.append(images.build(fileobj=recipe, tag=name, rm=True, network_mode="none")[0])
        return name

    yield build
    for image in reversed(made):
        image.remove(force=True)


def printed(cell):
    assert cell["verdict"] == "clean", cell["reason"]
    return Path(cell["stdout"]).read_text()


def start_hanging(project):
    """A run, and its container, once the script has begun."""
    mark, before = f"hang_{uuid.uuid4().hex}.py", engine.containers(project.cache)
    project.write(mark, "import time\ntime.sleep(600)\n")
    run = project.start("run", mark, *DOCKER, *WIDGET)

    def began():
        assert run.poll() is None, run.communicate()
        return any(process.uids().real == 65534 for process in processes_with(mark))

    wait_until(began, "the script runs")
    [container] = engine.containers(project.cache) - before
    return run, container


CONFINED = """
import json, os, socket, sys, threading
status = dict(line.split(":", 1) for line in open("/proc/self/status"))
threading.stack_size(1 << 16)
threads, over = 0, threading.Event()
try:
    while threads < 5000:
        threading.Thread(target=over.wait, daemon=True).start()
        threads += 1
except RuntimeError:
    pass
print(json.dumps({
    "user": os.getuid(),
    "capabilities": int(status["CapBnd"], 16),
    "no_new_privileges": int(status["NoNewPrivs"]),
    "interfaces": [name for _, name in socket.if_nameindex() if name.startswith(("lo", "e"))],
    "read_only": [bool(os.statvfs(p).f_flag & os.ST_RDONLY) for p in ("/", sys.prefix, ".")],
    "threads_capped": 4000 < threads < 5000,
}), flush=True)
os._exit(0)
"""


def test_a_cell_is_confined_and_its_container_is_removed(docked):
    docked.write("confined.py", CONFINED)
    [cell] = docked.run("confined.py", *DOCKER, *WIDGET)
    assert json.loads(printed(cell)) == {
        "user": 65534,
        "capabilities": 0,
        "no_new_privileges": 1,
        "interfaces": ["lo"],
        "read_only": [True, True, False],
        "threads_capped": True,
    }
    assert not engine.containers(docked.cache)


def test_the_network_is_there_only_when_asked_for(docked):
    docked.write("interfaces.py", "import socket\nprint(len(socket.if_nameindex()))\n")
    closed, opened = (
        int(printed(*docked.run("interfaces.py", "--env", f"image:{engine.IMAGE}", *flags)))
        for flags in ((), ("--network",))
    )
    assert closed < opened


# These pages belong to no process, so only the kernel sees them.
HIDDEN_HOARD = """
import os
if not os.fork():
    with open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    hoard = os.memfd_create("hoard")
    for _ in range(1000):
        os.write(hoard, bytes(1_000_000))
    os._exit(0)
os.wait()
"""


def test_a_cell_that_loses_a_child_to_the_kernels_limit_is_never_clean(docked):
    docked.write("hoard.py", HIDDEN_HOARD)
    [cell] = docked.run("hoard.py", "--env", f"image:{engine.IMAGE}", "--memory", "100MB")
    assert cell["verdict"] == "unavailable"
    assert "ran out of memory" in cell["reason"]


def test_a_killed_runs_container_is_removed_by_the_next_but_a_live_runs_is_not(docked):
    live, its_container = start_hanging(docked)
    dead, left_behind = start_hanging(docked)
    dead.kill()
    dead.wait()
    stopped = engine.client().api.wait(left_behind, timeout=120)
    assert stopped["StatusCode"] == 1

    docked.write("fine.py", "print('fine')\n")
    assert printed(*docked.run("fine.py", *DOCKER, *WIDGET)) == "fine\n"
    assert engine.containers(docked.cache) == {its_container}

    live.send_signal(signal.SIGINT)
    assert live.wait(120) == 130
    assert not engine.containers(docked.cache)


def test_a_container_that_does_not_start_is_removed(docked, derive):
    image = derive("RUN rm /opt/repro-matrix/bin/python")
    docked.write("fine.py", "print('fine')\n")
    [cell] = docked.run("fine.py", *DOCKER, *WIDGET, "--image", image)
    assert cell["verdict"] == "unavailable"
    assert cell["reason"].startswith("the Docker engine refused: ")
    assert not engine.containers(docked.cache)


def test_a_result_is_reused_until_the_image_changes(docked, derive):
    docked.write("fine.py", "print('fine')\n")
    flags = ("fine.py", *DOCKER, *WIDGET, "--image", derive("LABEL edition=1"))
    [first], [again] = docked.run(*flags), docked.run(*flags)
    derive("LABEL edition=2")
    [changed] = docked.run(*flags)
    assert printed(changed) == "fine\n"
    assert first["stdout"] == again["stdout"] != changed["stdout"]


def test_an_image_is_taken_as_it_is_beside_local_cells(docked, derive):
    image = derive(
        "ENV PATH=/opt/repro-matrix/bin:/bin LD_LIBRARY_PATH=/own/lib CUDA_VISIBLE_DEVICES=0",
        'ENTRYPOINT ["false"]',
    )
    names = ("PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
    docked.write("own.py", f"import os\nprint(*map(os.environ.get, {names}))\n")
    docked.write("matrix.yaml", f"environments:\n  theirs: {{image: '{image}'}}\n")
    cells = docked.run("own.py", "--env", "theirs", "--env", "widget", "--symptom", "the bug")
    [theirs] = [cell for cell in cells if cell["isolation"] == "container"]
    assert [cell["verdict"] for cell in cells] == ["clean", "clean"]
    assert printed(theirs) == "<env>/bin:/bin /own/lib -1\n"
    assert theirs["environment"] == "theirs"
    assert "pydantic" in theirs["packages"]


def test_find_links_reach_the_build_and_credentials_reach_nothing_else(docked, index, tmp_path):
    wheels = tmp_path / "wheels"
    wheels.mkdir(mode=0o700)
    name, data = build_wheel("private", "1.0", {"private.py": "ANSWER = 42"})
    (wheels / name).write_bytes(data)
    secret = f"secret{uuid.uuid4().hex}"
    settings = {
        "UV_FIND_LINKS": wheels,
        "UV_DEFAULT_INDEX": index.url.replace("://", f"://user:{secret}@"),
    }
    docked.write("uses.py", "import private, widget, os\nprint(private.ANSWER, os.environ)\n")
    flags = ("--env", "private widget", "--python", "3.11", "--as-of", "today")
    [cell] = docked.run("uses.py", *DOCKER, *flags, env=settings)
    assert printed(cell).startswith("42 ")
    kept = [path.read_bytes() for path in docked.path.rglob("*") if path.is_file()]
    assert not [data for data in kept if secret.encode() in data]
    assert engine.in_volumes(docked.cache, f"grep -rl {secret} . || echo none") == b"none\n"


def reason_of(project, *flags, env=None):
    project.write("fine.py", "print('fine')\n")
    done = project.cli("run", "fine.py", "--json", *flags, env=env)
    assert done.returncode == 3, done.stderr
    [cell] = json.loads(done.stdout)["cells"]
    return cell["reason"]


def test_a_missing_image_says_how_to_get_it(docked):
    assert reason_of(docked, *DOCKER, *WIDGET, "--image", "absent:1") == (
        "there is no image absent:1: build it with `repro-matrix image`"
    )
    assert reason_of(docked, "--env", "image:absent:1") == (
        "there is no image absent:1: fetch it with `docker pull absent:1`"
    )


def test_an_image_for_another_processor_is_refused(docked):
    [other] = {"linux/amd64", "linux/arm64"} - {docker_platform(native_platform())}
    reason = reason_of(docked, *DOCKER, *WIDGET, "--platform", other)
    assert reason.endswith(f"build it with `repro-matrix image --platform {other}`")


def test_a_missing_engine_is_one_line_in_a_run_and_in_doctor(project, tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    line = "no Docker engine answers: start one, or set DOCKER_HOST"
    assert reason_of(project, *DOCKER, *WIDGET, env=nowhere) == line
    checks = json.loads(project.cli("doctor", "--json", env=nowhere).stdout)["checks"]
    assert [(c["ok"], c["found"]) for c in checks if c["name"] == "docker"] == [(False, line)]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--platform", "linux/amd64"], "add --runner docker"),
        (["--image", "mine"], "add --runner docker"),
        ([*DOCKER, "--platform", "windows"], "is not linux/amd64 or linux/arm64"),
        (["--env", "image:"], "name an image"),
    ],
)
def test_a_flag_that_cannot_hold_is_bad_input(project, flags, words):
    project.write("fine.py", "print('fine')\n")
    done = project.cli("run", "fine.py", *flags)
    assert done.returncode == 2
    assert words in done.stderr


@pytest.mark.real
def test_a_real_keras_cell_computes_in_the_gpu_image(docked):
    code = """
    import keras
    print("METRIC total=%d" % keras.ops.sum(keras.ops.arange(5)))
    """
    docked.write("total.py", code)
    flags = ("--env", "keras==3.6.0", "--backend", "jax", "--image", "repro-matrix:gpu")
    docked.environ = os.environ | {"REPRO_MATRIX_CACHE": docked.cache}
    [cell] = docked.run("total.py", *DOCKER, *flags)
    assert (cell["verdict"], cell["metrics"]) == ("clean", {"total": 10}), cell["reason"]
    assert (cell["isolation"], cell["packages"]["keras"]) == ("container", "3.6.0")
