"""There is no GPU to test on, so nvidia-smi and torch are stand-ins. All between them is real."""

from pathlib import Path

import pytest
from support.standins import TORCH, module

VARIANTS = """
    # /// script
    # [tool.repro]
    # symptom = "the bug"
    # [tool.repro.variants]
    # stays_on_cpu = { args = ["cpu"] }
    # hides_then_aborts = { args = ["hide"] }
    # no_driver = { env = { NO_DRIVER = "1" } }
    # no_asserts = { env = { PYTHONOPTIMIZE = "1", WRONG_BY = "1" } }
    # two = { gpus = 2 }
    # four = { gpus = 4 }
    # ///
    import os, sys
    if "hide" in sys.argv:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    import torch
    print("the bug", os.environ["CUDA_VISIBLE_DEVICES"])
    if "hide" in sys.argv:
        os.abort()
    torch.ones(1, device="cpu" if "cpu" in sys.argv else "cuda")
"""


@pytest.fixture
def machine(project, index):
    """Gives the project an nvidia-smi that lists two GPUs with a given driver."""
    index.publish("torch", "2.5.0", files=module("torch", "2.5.0", TORCH))
    project.write("bug.py", VARIANTS)

    def install(driver):
        rows = "".join(f"echo '{n}, GPU-{n}{n}, Made-up T4, {driver}'\n" for n in (0, 1))
        path = project.write("bin/nvidia-smi", f"#!/bin/sh\n{rows}")
        path.chmod(0o755)
        project.environ["PATH"] = f"{path.parent}:{project.environ['PATH']}"

    return install


def by_variant(cells):
    return {cell["variant"]: cell for cell in cells}


def test_a_gpu_cell_counts_only_if_it_was_seen_on_the_gpu(project, machine):
    machine("550.54")

    cells = by_variant(project.run("bug.py", "--env", "torch==2.5.0", "--device", "gpu"))

    assert cells["default"]["verdict"] == cells["two"]["verdict"] == "reproduced"
    assert cells["default"]["gpu"] == {
        "model": "Made-up T4",
        "driver": "550.54",
        "count": 1,
        "cuda": "12.8",
        "cudnn": "91002",
    }
    assert Path(cells["default"]["stdout"]).read_text().count("GPU-") == 1
    assert Path(cells["two"]["stdout"]).read_text().count("GPU-") == 2
    assert cells.pop("no_asserts")["reason"].startswith("torch does not compute on the GPU")
    assert {name: c["reason"] for name, c in cells.items() if c["verdict"] == "unavailable"} == {
        "stays_on_cpu": "the script did not use the GPU",
        "hides_then_aborts": "the script did not use the GPU",
        "no_driver": "torch does not compute on the GPU: "
        "Could not load dynamic library 'libcuda.so.1'",
        "four": "needs 4 GPUs, and there are 2",
    }


def test_a_new_driver_runs_the_cell_again_and_a_cpu_cell_sees_no_gpu(project, machine):
    command = ("bug.py", "--env", "torch==2.5.0", "--variant", "default")
    both = (*command, "--device", "cpu", "--device", "gpu")
    machine("550.54")
    cpu, gpu = project.run(*both)
    machine("580.1")
    cpu_again, gpu_again = project.run(*both, env={"CUDA_VISIBLE_DEVICES": "1"})

    assert Path(cpu["stdout"]).read_text() == "the bug -1\n"
    assert cpu_again["stdout"] == cpu["stdout"]
    assert gpu_again["stdout"] != gpu["stdout"]
    assert Path(gpu_again["stdout"]).read_text() == "the bug GPU-11\n"


def test_without_a_gpu_nothing_is_built_and_strict_fails(project, machine):
    project.write("bin/nvidia-smi", "#!/bin/sh\necho 'No devices were found'; exit 6").chmod(0o755)
    env = {"PATH": f"{project.path}/bin:{project.environ['PATH']}"}
    command = ("bug.py", "--env", "torch==2.5.0", "--variant", "default", "--device", "gpu")

    [cell] = project.run(*command, env=env)

    assert (cell["verdict"], cell["reason"]) == ("unavailable", "no GPU: No devices were found")
    assert not list(project.cache.glob("envs/*"))
    assert project.cli("run", *command, "--device", "cpu", env=env).returncode == 0
    assert project.cli("run", *command, "--device", "cpu", "--strict", env=env).returncode == 3


def test_each_release_gets_its_own_cuda_stack(project, index):
    index.publish("tensorflow", "2.0.0", "2019-09-30")
    index.publish("tensorflow-gpu", "2.0.0", "2019-09-30")
    index.publish("cuda-bits", "1.0", "2023-01-01")
    extra = ['cuda-bits; extra == "and-cuda"']
    index.publish("tensorflow", "2.15.0.post1", "2023-12-05", requires=extra)
    project.write("bug.py", "import tensorflow")

    old, mended = project.run(
        "bug.py", "--env", "tensorflow==2.0.0", "--env", "tensorflow==2.15.0", "--device", "gpu"
    )

    assert old["packages"]["tensorflow-gpu"] == "2.0.0"
    locks = "".join(path.read_text() for path in project.path.glob("reports/locks/*"))
    assert "cudatoolkit 10.0.*" in locks
    assert mended["packages"]["tensorflow"] == "2.15.0.post1"
    assert "cuda-bits" in mended["packages"]
