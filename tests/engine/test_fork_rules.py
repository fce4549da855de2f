"""Which cells may be forked, and who has the last word."""

import pytest
from support.cells import make_cell, make_repro, observed

from harness.engine.attempts import DISPUTE_ATTEMPTS, attempts_at
from harness.engine.fork_rules import in_doubt
from harness.engine.job import request_for
from harness.engine.options import Options
from harness.envs.lock import Lock
from harness.run.local.forks.imports import imports_to_share
from harness.run.observation import Fork
from harness.run.request import Request

LOCK = Lock(python="3.11", platform="any", packages={})
LIMITS = {"timeout_seconds": 100, "memory_cap_bytes": 1000}
FORK = Fork(import_seconds=30, import_memory_bytes=400)


def shared(code, by_metric=False, **beside):
    sources = {"bug": code, **beside}.items()
    files = {f"{name}.py": text.encode() for name, text in sources}
    request = Request(LOCK, "bug.py", files, (), {}, "tensorflow", "cpu", 1, 1)
    return imports_to_share(request, by_metric)


@pytest.mark.parametrize(
    ("code", "imports"),
    [
        ("'''About.'''\nimport os, keras as k\nimport numpy", "import keras"),
        ("import numpy as np, uuid\nimport keras", "import numpy\nimport uuid\nimport keras"),
        ("from keras.layers import Dense as D, Input", "import keras"),
        ("from jax import jit as j, vmap\nimport keras", "from jax import jit, vmap\nimport keras"),
        ("import keras, numpy, tensorflow\nfrom keras import layers", "import keras"),
        ("import tensorflow\nfrom tensorflow import keras\nimport keras", "import tensorflow"),
        ("import keras, jax.numpy", "import keras\nimport jax"),
        ("import jax\nx = 1\nimport keras", "import jax"),
        ("import jax\nimport unknown\nimport keras", "import jax"),
        ("import os\nos.environ['KERAS_BACKEND'] = 'jax'\nimport keras", ""),
        ("import unknown\nimport keras", ""),
        ("try:\n    import keras\nexcept ImportError:\n    pass", ""),
        ("from . import keras", ""),
        ("import numpy", ""),
        ("import keras\nprint 'old'", ""),
    ],
)
def test_a_parent_runs_the_leading_imports_up_to_the_last_new_framework(code, imports):
    assert shared(code) == imports


@pytest.mark.parametrize(
    "code",
    [
        "def peak():\n    import resource",
        "from psutil import Process",
        "import gc",
        "open('/proc/self/status')",
        "print(hash('a'))",
        "import time\nprint(time.process_time())",
        "import time\nassert time.time() < 5",
        "from time import monotonic as now\nstart = now()\ntook = now() - start\nif took > 1: 0",
        "import time\ndef took():\n    return time.time()\nassert took() < 1",
        "import time\nall = []\nall.append(time.time())\nassert max(all) < 1",
        "import time\ndef check(t):\n    assert t < 1\ncheck(time.time())",
        "import timeit\nself.took = timeit.timeit(f)\nself.assertLess(self.took, 1)",
        "import time\ndef check(*, took):\n    assert took < 1\nthing.check(took=time.time())",
        "Path('/proc') / 'self'",
    ],
)
def test_a_script_that_decides_by_memory_or_time_runs_fresh_as_does_its_neighbours(code):
    assert shared(f"import keras\n{code}") == ""
    assert shared("import keras\nimport helper", helper=code) == ""


def test_a_script_that_only_prints_its_timings_is_forked_unless_its_symptom_reads_a_metric():
    code = "import keras, time\nself.t = time.time()\nprint('METRIC t=%f' % self.t, self.n < 1)"
    assert shared(code) == "import keras"
    assert shared(code, by_metric=True) == ""


@pytest.mark.parametrize("name", ["random", "keras", "numpy"])
def test_a_neighbour_that_hides_a_module_keeps_a_script_fresh(name):
    assert shared("import keras", **{name: ""}) == ""


def forkable(folder, table="", device="cpu", lock=LOCK, **options):
    cell = make_cell(make_repro(folder, table, "import keras"), device=device)
    return bool(request_for(cell, lock, Options(**options)).imports)


@pytest.mark.parametrize(
    "given",
    [
        {"device": "gpu"},
        {"fresh": True},
        {"alone": True},
        {"network": True},
        {"variables": {"PYTHONHASHSEED": "1"}},
        {"lock": LOCK.replace(python="3.6.15")},
        {"table": "network = true"},
        {"table": "env.PYTHONWARNINGS = 'error'"},
        {"table": "symptom = { timeout = true }"},
        {"table": "symptom = { memory = true }"},
        {"table": "symptom = { signal = 'SIGSEGV' }"},
        {"table": "symptom = { output = 'x', during_import = true }"},
        {"table": "symptom = { metric = 'step_ms > 5' }"},
        {"table": "symptom = { metric = 'rss > 5' }"},
        {"table": "symptom = { metric = 'growth > 5' }\nunits.growth = 'MB'"},
    ],
    ids=str,
)
def test_these_cells_run_fresh(tmp_path, given):
    assert forkable(tmp_path, "symptom = { metric = 'loss > 5' }\nenv.XLA_FLAGS = 'x'")
    assert not forkable(tmp_path, **given)


@pytest.mark.parametrize(
    ("fields", "doubted"),
    [
        ({"wall_seconds": 44, "peak_memory_bytes": 600}, False),
        ({"wall_seconds": 46}, True),
        ({"peak_memory_bytes": 601}, True),
        ({"ending": 1, "raised": "ValueError: x", "stdout": "METRIC step_ms=1\n"}, False),
        ({"ending": 1, "raised": "SyntaxError: x"}, True),
        ({"ending": "SIGSEGV"}, True),
        ({"stdout": "METRIC growth_mb=1\n"}, True),
    ],
)
def test_a_fork_is_doubted_near_a_limit_that_its_imports_count_against(tmp_path, fields, doubted):
    cell = make_cell(make_repro(tmp_path))
    assert in_doubt(cell, observed(fork=FORK, **LIMITS, **fields)) == doubted
    assert not in_doubt(cell, observed(**LIMITS, **fields))


@pytest.mark.parametrize(
    ("fresh_endings", "kept"),
    [(["SIGABRT"], 1), ([0, 0, "SIGABRT"], 3), ([0] * 20, DISPUTE_ATTEMPTS)],
)
def test_what_a_doubted_fork_saw_is_looked_for_in_fresh_processes(tmp_path, fresh_endings, kept):
    endings = iter(fresh_endings)

    def attempt(number, fresh):
        return (observed(next(endings)) if fresh else observed("SIGABRT", fork=FORK, **LIMITS),)

    attempts = list(attempts_at(make_cell(make_repro(tmp_path)), attempt, range(1)))
    assert [step.fork for (step,) in attempts] == [None] * kept


@pytest.mark.parametrize("code", [b"import keras\n# caf\xe9", b"\xef\xbb\xbfimport keras\r\n"])
def test_code_is_forked_however_its_file_was_saved(code):
    files = {"bug.py": code, "helper.py": code}
    request = Request(LOCK, "bug.py", files, (), {}, "tensorflow", "cpu", 1, 1)
    assert imports_to_share(request) == "import keras"
