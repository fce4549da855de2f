"""The setting in which release d220882 was recorded, made again for the tests to replay it in.

The packages below are part of the recording: their bytes go into every lock digest. That is why
they are not the stand-ins of `support`, which are free to change.
"""

import json
import shlex
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from support.index import Index
from support.project import PATIENCE_SECONDS, Project

FIXTURE = Path(__file__).parent.parent / "fixtures" / "d220882"

# By version: the day of upload, whether it has the bug of lost_shape.py, and save_load.py's metric.
KERAS = {
    "3.5.0": ("2024-08-12", False, 4),
    "3.6.0": ("2024-10-03", False, 4),
    "3.7.0": ("2024-11-26", True, 4),
    "3.8.0": ("2025-01-07", False, 8),
    "3.9.0": ("2025-03-04", True, 8),
}
TENSORFLOW = {"2.17.0": "2024-07-11", "2.18.0": "2024-10-24"}

_TORCH = """
from types import SimpleNamespace as space

tensor = space(sum=lambda: tensor, item=lambda: 324.0)
ones = lambda *shape, device: tensor
nn = space(functional=space(conv2d=lambda image, kernel: image))
cuda = space(is_initialized=lambda: True)
version = space(cuda="12.8")
backends = space(cudnn=space(version=lambda: 91002))
"""


def recorded(name):
    """What the release answered, from a JSON file of the fixture."""
    return json.loads((FIXTURE / "answers" / f"{name}.json").read_text())


def publish_keras(index, version):
    day, has_bug, weights = KERAS[version]
    code = (
        f"import tensorflow\nfrom keras import backend\n__version__ = {version!r}\n"
        f"WEIGHTS = {weights}\ndef shape():\n    return (None, {None if has_bug else 6})\n"
    )
    backend = 'def backend():\n    return "tensorflow"\n'
    index.publish("keras", version, day, {"keras/__init__.py": code, "keras/backend.py": backend})


@contextmanager
def recorded_setting(root, newest_keras="3.8.0"):
    """A project with the fixture's scripts and matrix, and the index that it installs from."""
    with Index() as index, closing(Project(root, index)) as project:
        for version in list(KERAS)[: list(KERAS).index(newest_keras) + 1]:
            publish_keras(index, version)
        for version, day in TENSORFLOW.items():
            files = {"tensorflow/__init__.py": f"__version__ = {version!r}\n"}
            for name in ("tensorflow", "tensorflow-cpu"):
                index.publish(name, version, day, files)
        index.publish("torch", "2.5.0", "2024-10-17", {"torch/__init__.py": _TORCH})
        shutil.copytree(FIXTURE / "project", project.path, dirs_exist_ok=True)
        project.environ |= {
            # A result's key says whether there was a sandbox, and every machine can do without.
            "REPRO_MATRIX_SANDBOX": "off",
            "CUDA_VISIBLE_DEVICES": "",
            "DOCKER_HOST": f"unix://{root}/no-engine",
        }
        yield project, index


def add_store(project):
    """Give the project a copy of the output folder that the release wrote."""
    return shutil.copytree(FIXTURE / "reports", project.path / "reports")


def add_gpu(project):
    """Give the project an nvidia-smi that lists two GPUs."""
    rows = "".join(f"echo '{n}, GPU-{n}{n}, Made-up T4, 550.54'\n" for n in (0, 1))
    program = project.write("bin/nvidia-smi", f"#!/bin/sh\n{rows}")
    program.chmod(0o755)
    project.environ["PATH"] = f"{program.parent}:{project.environ['PATH']}"
    project.environ["CUDA_VISIBLE_DEVICES"] = "0,1"


def launch(project, *commands, statuses=(0,)):
    """Run command lines through launcher.py, and return a CompletedProcess for each."""
    launcher = subprocess.run(
        [sys.executable, "-P", Path(__file__).with_name("launcher.py")],
        input=json.dumps([shlex.split(command) for command in commands]),
        cwd=project.path,
        env=project.environ,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert launcher.returncode == 0, launcher.stderr
    results = zip(commands, json.loads(launcher.stdout), strict=True)
    finished = [subprocess.CompletedProcess(command, *result) for command, result in results]
    for done in finished:
        assert done.returncode in statuses, f"{done.args}: exit {done.returncode}\n{done.stderr}"
    return finished


def attempts_in(out):
    """The folder of each time that a script was run."""
    return {path.relative_to(out).as_posix() for path in out.glob("runs/*/attempts/*")}


def key_paths(value, prefix=""):
    """Every key of a JSON value, at any depth, such as `.cells[].packages`."""
    if isinstance(value, list):
        return {path for item in value for path in key_paths(item, f"{prefix}[]")}
    if not isinstance(value, dict):
        return set()
    inner = {path for key, item in value.items() for path in key_paths(item, f"{prefix}.{key}")}
    return inner | {f"{prefix}.{key}" for key in value}
