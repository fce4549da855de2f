"""The real CUDA builds, as far as a machine without a GPU can take them."""

import json
import os
import shutil
import subprocess
import sys

import pytest

pytestmark = pytest.mark.acceptance


def run(tmp_path, *arguments, env=None):
    command = [sys.executable, "-m", "harness", "run", "--json", *arguments]
    done = subprocess.run(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    return json.loads(done.stdout)["cells"]


def test_every_environment_of_the_gpu_profile_resolves_with_cuda(tmp_path):
    cells = run(tmp_path, "--profile", "gpu", "--list")

    assert {cell["backend"] for cell in cells} == {"tensorflow", "jax"}
    for cell in cells:
        assert any(name.startswith("nvidia-cudnn") for name in cell["packages"]), cell["reason"]


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="needs a machine without a GPU")
def test_a_real_cuda_tensorflow_that_falls_back_to_the_cpu_is_unavailable(tmp_path):
    (tmp_path / "bug.py").write_text("import tensorflow as tf\nprint(tf.ones(3) * 2)\n")
    command = ("bug.py", "--env", "tensorflow[and-cuda]==2.17.0", "--device", "gpu")
    [cell] = run(tmp_path, *command)
    assert (cell["verdict"], cell["reason"][:6]) == ("unavailable", "no GPU")

    # A machine that lists a GPU which the framework cannot reach.
    liar = tmp_path / "nvidia-smi"
    liar.write_text("#!/bin/sh\necho '0, GPU-0, Made-up T4, 550.54'\n")
    liar.chmod(0o755)
    [cell] = run(tmp_path, *command, env=os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert cell["verdict"] == "unavailable"
    assert cell["reason"].startswith("tensorflow does not compute on the GPU: ")
    assert "libcuda.so.1" in cell["reason"]
