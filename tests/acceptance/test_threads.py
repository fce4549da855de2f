"""The full profile, against what each release was separately measured to do on Linux CPUs.

Environments go by their names in matrix.yaml. The values for `latest` are those of Keras 3.16.0
on TensorFlow 2.22.0, and hold on 2.22.1 too.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.acceptance

ROOT = Path(__file__).parent.parent.parent
MEMSET, RNN, XLA = "memset_fallback", "rnn_skipped_optimization", "xla_determinism"
PREDICT, MIRRORED, WHERE = "retracing_predict", "retracing_mirrored", "where_breaks_loading"

RETRACING = "tf-2.0 tf-2.1 tf-2.2 tf-2.2.1"
RELAXED = "tf-2.3 tf-2.4 tf-2.8"
MODERN = "keras-2.15 keras-3.6 latest"
LOAD_RAISES = "keras-2.15 keras-3.0.0 keras-3.0.1"
LOAD_FORGETS = "keras-3.0.2 keras-3.0.3 keras-3.0 keras-3.3 keras-3.6 keras-3.10 keras-3.15 latest"
RECENT = "keras-3.6 keras-3.15 latest"
BEFORE_XLA_FIX, AFTER_XLA_FIX = "keras-2.15 keras-3.6", "keras-3.7 latest"
AROUND_XLA_FIX = f"{BEFORE_XLA_FIX} {AFTER_XLA_FIX}"

FORGOTTEN = {"iterations_saved": 8, "iterations_loaded": 0, "weights_loaded": 0}
KEPT = {"iterations_saved": 8, "iterations_loaded": 8, "prediction_error": 0}

# Repro, variants, environments, verdict, metrics.
VERDICTS = [
    (MEMSET, "default", "keras-2.15 keras-3.0", "unavailable", {}),
    (MEMSET, "cpu", "keras-2.15 keras-3.0", "clean", {"parameters": 639_760, "jit_compile": 0}),
    (MEMSET, "cpu_xla", "keras-2.15 keras-3.0", "clean", {"jit_compile": 1}),
    (MEMSET, "cpu_graph_flag", "keras-3.0", "clean", {}),
    (MEMSET, "cpu_graph_flag", "latest", "failed", {}),
    (RNN, "default lstm", "tf-1.14 tf-1.15 tf-2.1", "clean", {}),
    (RNN, "default lstm", "tf-2.0 tf-2.0.4", "reproduced", {}),
    (RNN, "v2", "tf-1.14", "clean", {}),
    (RNN, "sigmoid", "tf-1.14 tf-2.0 tf-2.1", "clean", {}),
    (RNN, "graph_mode quiet", "tf-2.0", "clean", {}),
    (RNN, "verbose", "tf-2.1", "reproduced", {}),
    (RNN, "v2_verbose", "tf-1.15", "reproduced", {}),
    (PREDICT, "default", RETRACING, "reproduced", {"warnings": 15, "traces": 19}),
    (PREDICT, "default", RELAXED, "clean", {"warnings": 0, "traces": 3}),
    (PREDICT, "default", MODERN, "clean", {"warnings": 0, "traces": 2}),
    (PREDICT, "direct_call relaxed_shapes input_signature", RETRACING, "clean", {"warnings": 0}),
    (PREDICT, "last_step", RETRACING, "reproduced", {}),
    (PREDICT, "fresh_models", "tf-2.1 tf-2.2 tf-2.2.1", "clean", {"warnings": 0}),
    (PREDICT, "fresh_models", "tf-2.3", "reproduced", {"warnings": 4}),
    (PREDICT, "fresh_models", "latest", "reproduced", {"warnings": 2}),
    (PREDICT, "plain_function", f"tf-2.8 {MODERN}", "reproduced", {"warnings": 2, "traces": 19}),
    (MIRRORED, "four_devices", "tf-2.0 tf-2.1", "reproduced", {"later_traces": 0}),
    (MIRRORED, "one_device", "tf-2.0 tf-2.1 tf-2.2", "clean", {}),
    (MIRRORED, "default", "tf-2.2", "reproduced", {"replicas": 5, "later_traces": 0}),
    (MIRRORED, "four_devices", "tf-2.2", "clean", {}),
    (MIRRORED, "eight_devices", f"{RELAXED} keras-2.15 latest", "clean", {"replicas": 8}),
    (WHERE, "default eager", LOAD_RAISES, "failed", {}),
    (WHERE, "default eager", LOAD_FORGETS, "reproduced", FORGOTTEN),
    (WHERE, "keras_ops cast build_from_config functional_registered", RECENT, "clean", KEPT),
    (WHERE, "functional", RECENT, "failed", {}),
    (WHERE, "functional_registered", "keras-3.0", "failed", {}),
    (WHERE, "plain_int", "keras-3.4", "failed", {}),
    (XLA, "default", AROUND_XLA_FIX, "unavailable", {}),
    (XLA, "cpu", AROUND_XLA_FIX, "clean", {"jit_compile": 0}),
    (XLA, "forced_xla", BEFORE_XLA_FIX, "reproduced", {}),
    (XLA, "forced_xla", AFTER_XLA_FIX, "clean", {"jit_compile": 0}),
    (XLA, "no_determinism", AROUND_XLA_FIX, "clean", {"jit_compile": 1}),
    (XLA, "unseeded_op", AROUND_XLA_FIX, "reproduced", {}),
    (XLA, "unseeded_fit", f"{BEFORE_XLA_FIX} keras-3.7", "reproduced", {}),
    (XLA, "unseeded_fit", "latest", "clean", {}),
]

# Repro, variants, environments, text, whether stderr holds it.
LINES = [
    (MEMSET, "cpu_graph_flag", "latest", "xla_gpu_graph_level", True),
    (RNN, "v2", "tf-1.14", "Unsupported type: 21", True),
    (RNN, "default", "tf-1.14 tf-1.15 tf-2.0 tf-2.0.4 tf-2.1", "Unsupported type: 21", False),
    (RNN, "graph_mode", "tf-2.0", "Unsupported type: 21", False),
    (WHERE, "default eager", LOAD_FORGETS, "the model cannot be built automatically", True),
    (WHERE, "functional", RECENT, "Could not locate class 'CustomMask'", True),
    (WHERE, "functional_registered", "keras-3.0", "model.fit(", True),
    (WHERE, "default eager", LOAD_RAISES, "load_model(", True),
    (XLA, "forced_xla", AFTER_XLA_FIX, "Proceeding with `jit_compile=False`", True),
]


def each_cell(table):
    return [
        pytest.param((repro, variant, name), *expected, id=f"{repro}/{variant}/{name}")
        for repro, variants, environments, *expected in table
        for variant in variants.split()
        for name in environments.split()
    ]


class Run:
    def __init__(self, answer):
        self.claims = answer["claims"]
        self.cells = {cell["id"]: cell for cell in answer["cells"]}

    def cell(self, repro, variant, environment, backend="tensorflow"):
        return self.cells[f"{repro}/{variant}/{environment}/{backend}/cpu"]

    def metrics(self, *which):
        return self.cell(*which)["metrics"]

    def stderr(self, *which):
        return Path(self.cell(*which)["stderr"]).read_text(errors="replace")


@pytest.fixture(scope="module")
def full():
    out = os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT") or ROOT / ".nox" / "acceptance-reports"
    command = [sys.executable, "-m", "harness", "run", "--profile", "full", "--json", "--out", out]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    return Run(json.loads(done.stdout))


def test_the_latest_releases_are_those_that_the_tables_describe(full):
    packages = full.cell(WHERE, "default", "latest")["packages"]
    assert packages["keras"] == "3.16.0"
    assert packages["tensorflow"] in ("2.22.0", "2.22.1")


@pytest.mark.parametrize(("which", "verdict", "metrics"), each_cell(VERDICTS))
def test_a_cell_has_its_known_verdict_and_metrics(full, which, verdict, metrics):
    cell = full.cell(*which)
    assert cell["verdict"] == verdict, cell["reason"]
    assert {name: cell["metrics"].get(name) for name in metrics} == metrics
    if verdict == "unavailable":
        assert "GPU" in cell["reason"]


@pytest.mark.parametrize(("which", "text", "present"), each_cell(LINES))
def test_a_log_has_its_known_lines(full, which, text, present):
    assert (text in full.stderr(*which)) == present


def test_the_folding_error_does_not_grow_with_the_steps(full):
    short, long = (full.stderr(RNN, variant, "tf-1.14") for variant in ("v2", "long_run"))
    assert full.metrics(RNN, "long_run", "tf-1.14")["steps"] == 60
    assert full.metrics(RNN, "v2", "tf-1.14")["steps"] == 20
    assert long.count("Unsupported type: 21") == short.count("Unsupported type: 21") > 0


@pytest.mark.parametrize("environment", ["tf-1.14", "tf-2.0"])
def test_memory_does_not_grow_over_sixty_eager_steps(full, environment):
    metrics = full.metrics(RNN, "long_run", environment)
    # Under a megabyte a step is the allocator settling, not a leak.
    assert metrics["growth_mb"] < metrics["steps"]


@pytest.mark.parametrize("environment", f"{RETRACING} {RELAXED} {MODERN}".split())
def test_varying_lengths_are_slow_only_where_predict_retraces(full, environment):
    varying, fixed = (full.metrics(PREDICT, v, environment) for v in ("default", "fixed_length"))
    # The known ratios are about 5 and about 1. Two leaves room for a busy machine.
    assert (varying["call_ms"] > 2 * fixed["call_ms"]) == (environment in RETRACING.split())


def test_the_claim_about_a_release_candidate_is_untested(full):
    [claim] = [c for c in full.claims if "going back to 2.1" in c["says"]]
    assert claim["status"] == "untested"


@pytest.mark.parametrize("environment", ["tf-2.0", "tf-2.1", "tf-2.2"])
def test_a_mirrored_loss_is_traced_about_once_for_each_replica(full, environment):
    metrics = full.metrics(MIRRORED, "default", environment)
    assert metrics["replicas"] <= metrics["traces"] < 2 * metrics["replicas"]


@pytest.mark.parametrize(
    ("variant", "environment", "error"),
    [
        *(("default", name, "ValueError") for name in LOAD_RAISES.split()),
        ("plain_int", "keras-3.4", "TypeError"),
    ],
)
def test_another_failure_names_its_exception(full, variant, environment, error):
    assert error in full.cell(WHERE, variant, environment)["reason"]


@pytest.mark.parametrize("environment", LOAD_FORGETS.split())
def test_the_loaded_model_predicts_from_other_weights(full, environment):
    assert full.metrics(WHERE, "default", environment)["prediction_error"] > 0.01


@pytest.mark.parametrize("environment", ["keras-3.15", "latest"])
def test_keras_ops_keeps_the_optimizer_on_jax_too(full, environment):
    cell = full.cell(WHERE, "keras_ops", environment, "jax")
    assert (cell["verdict"], cell["metrics"]["iterations_loaded"]) == ("clean", 8)


@pytest.mark.parametrize("backend", ["tensorflow", "jax", "torch", "numpy"])
def test_every_backend_saves_and_loads_a_model(full, backend):
    cell = full.cell(WHERE, "no_fit", "keras-3.15", backend)
    assert cell["verdict"] == "clean", cell["reason"]
