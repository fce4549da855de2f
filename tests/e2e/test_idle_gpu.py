"""A GPU cell whose framework sees the GPU, and puts nothing on it.

All is real but nvidia-smi, the proof, and a jax and a torch that count their bytes as on a GPU.
"""

import pytest
from support.in_process import take_variables
from support.nvidia import list_gpus
from support.real_pytest import publish_pytest
from support.standins import module

from harness import api
from harness.frameworks.proofs import PROOFS

JAX = """
import atexit, os, types

_stats = {"peak_bytes_in_use": 0}
_counts = os.environ.get("XLA_PYTHON_CLIENT_ALLOCATOR") != "platform"
# The real one drops its devices at exit, and then makes new ones if it is asked.
atexit.register(_stats.update, peak_bytes_in_use=0)

def default_backend(): return "gpu"
def memory_stats(): return _stats if _counts else None
def local_devices(): return [types.SimpleNamespace(memory_stats=memory_stats)]
def compute(): _stats["peak_bytes_in_use"] = 256
"""
SCRIPT = """
    # /// script
    # [tool.repro]
    # symptom = "the bug"
    # [tool.repro.variants]
    # computes = { args = ["computes"] }
    # shows = { args = ["shows"] }
    # uncounted = { args = ["computes"], env = { XLA_PYTHON_CLIENT_ALLOCATOR = "platform" } }
    # ///
    import sys, jax
    if "computes" in sys.argv:
        jax.compute()
    if "shows" in sys.argv:
        print("the bug")
"""
TORCH = """
import types

_reserved = [0, 0]
cuda = types.SimpleNamespace(
    is_initialized=lambda: True, device_count=lambda: 2, max_memory_reserved=_reserved.__getitem__
)
def compute(device): _reserved[device] = 256
"""
CUDA = ("jax-cuda12-plugin", "jax-cuda12-pjrt", "nvidia-cuda-runtime-cu12", "nvidia-cudnn-cu12")


@pytest.fixture
def run(project, index, monkeypatch):
    """Runs a file on the GPU, and returns the frames."""
    for name in CUDA:
        index.publish(name, "12.0" if name.startswith("nvidia") else "0.4.38")
    requires = [f'{name}; extra == "cuda12"' for name in CUDA]
    index.publish("jax", "0.4.38", files=module("jax", "0.4.38", JAX), requires=requires)
    index.publish("torch", "2.5.0", files=module("torch", "2.5.0", TORCH))
    list_gpus(project, "0, GPU-00, Made-up H100, 580.1")
    take_variables(project, monkeypatch)
    for backend in ("jax", "torch"):
        monkeypatch.setitem(PROOFS, backend, f"import {backend}\nprint('PROVED cuda= cudnn=')")

    def run(name, code, env="jax==0.4.38"):
        where = {"env": [env], "device": ["gpu"], "out": project.path / "reports"}
        return api.run(project.write(name, code), **where)

    return run


def test_a_script_is_clean_only_if_it_put_something_on_the_gpu(run):
    cells = run("bug.py", SCRIPT).cells.set_index("variant")

    assert cells.verdict.to_dict() == {
        "default": "unavailable",
        "computes": "clean",
        "shows": "reproduced",
        "uncounted": "clean",
    }, cells.reason.to_dict()
    assert cells.reason["default"] == "the script did not use the GPU"


@pytest.mark.parametrize(("code", "verdict"), [("", "unavailable"), ("torch.compute(1)", "clean")])
def test_torch_must_have_put_something_on_one_of_its_gpus(run, code, verdict):
    cells = run("bug.py", f"import torch\n{code}\n", "torch==2.5.0").cells

    assert list(cells.verdict) == [verdict], list(cells.reason)
    assert ("did not use the GPU" in cells.reason[0]) == (verdict == "unavailable")


def test_tests_beside_an_idle_gpu_may_fail_and_are_never_clean(run, index):
    publish_pytest(index)

    code = "import jax, os\ndef test_a(): pass\ndef test_b(): os.abort()\ndef test_c(): pass\n"

    tests = run("test_it.py", code).tests

    assert list(tests.verdict) == ["unavailable", "failed", "unavailable"]


def test_a_clean_result_from_before_idleness_was_noted_is_run_again(run, project):
    run("bug.py", "import jax\njax.compute()")
    [stored] = project.path.glob("reports/runs/*/attempts/*/attempt.json")
    stored.write_text(stored.read_text().replace('"idle_gpu":false,', ""))
    assert "idle_gpu" not in stored.read_text()

    for _ in range(2):
        assert list(run("bug.py", "import jax\njax.compute()").cells.verdict) == ["clean"]
        assert len(list(project.path.glob("reports/runs/*/attempts/*"))) == 2
