import pytest
from support.cells import make_cell, make_repro, observed

from harness.judge.claims import check_claims
from harness.judge.lines import evidence_lines
from harness.judge.result import Result
from harness.judge.verdict import combine, judge_attempt, unavailable
from harness.run.observation import GpuFacts
from harness.spec import patterns

TABLE = """
symptom = "boom"
variants.fix = { role = "workaround" }
variants.cpu = { role = "control", applies.devices = "cpu" }
[[tool.repro.claims]]
says = "so they say"
"""
CLEAN, BOOM, CRASH = observed(), observed(0, "boom"), observed(1, raised="KeyError: 'x'")


def ran(*observations, keras="3.6.0", **cell):
    """A cell with its attempts. With none, it is unavailable."""
    if cell.get("device") == "gpu":
        proved = GpuFacts(model="T4", driver="550", count=1, cuda="12.3", cudnn="8.9")
        observations = tuple(one.replace(gpu=proved) for one in observations)
    return observations, {"env": f"keras=={keras}", **cell}


@pytest.fixture
def check(tmp_path):
    def check(claim, *runs):
        repro, results = make_repro(tmp_path, TABLE + claim), []
        for observations, options in runs:
            cell = make_cell(repro, **options)
            if observations:
                judgement = combine([judge_attempt(cell, (one,)) for one in observations])
                results.append(Result(cell, judgement, observation=observations[0]))
            else:
                results.append(Result(cell, unavailable("no GPU")))
        [checked] = check_claims(
            repro, results, lambda result: evidence_lines(result.observation.stdout.decode(), repro)
        )
        return checked

    return check


@pytest.mark.parametrize(
    ("claim", "attempts", "status"),
    [
        ('expect = "clean"', [CLEAN], "confirmed"),
        ('expect = "clean"', [BOOM], "refuted"),
        ('expect = "clean"', [CLEAN, BOOM], "refuted"),
        ('expect = "clean"', [CRASH], "untested"),
        ('expect = "clean"', [], "untested"),
        ('expect = "reproduced"', [CLEAN, BOOM], "confirmed"),
        ('expect = "reproduced"', [CLEAN], "refuted"),
        ('expect = "reproduced"', [CRASH], "untested"),
        ('output = "oo"', [BOOM], "confirmed"),
        ('output = "oo"', [CLEAN], "refuted"),
        ('output = "oo"', [CRASH], "untested"),
        ('output = "oo"', [observed(cut_after_searching=["boom"])], "untested"),
        ('metric = "a > 1"', [observed(0, "METRIC a=2")], "confirmed"),
        ('metric = "a > 1"', [observed(0, "METRIC a=1")], "refuted"),
        ('metric = "a > 1"', [CLEAN], "untested"),
        ('untestable = "It needs a TPU."', [CLEAN], "untested"),
    ],
)
def test_only_evidence_confirms_or_refutes(check, claim, attempts, status):
    assert check(claim, ran(*attempts)).status == status


@pytest.mark.parametrize(
    "on", ['releases = "keras==3.5.0"', 'device = "gpu"', 'backend = "jax"', 'platform = "arm64"']
)
def test_a_claim_about_what_was_not_run_is_untested_beside_the_nearest_result(check, on):
    found = check(f'on.{on}\nexpect = "clean"', ran(CLEAN), ran(BOOM, keras="3.9.0"))
    assert found.status == "untested"
    assert found.saw.endswith("Nearest result: clean on keras-3.6.0")
    assert found.cells == ("bug/default/keras-3.6.0/tensorflow/cpu",)


def test_each_named_release_needs_evidence_and_one_against_refutes(check):
    claim = 'on.releases = ["keras==3.6.0", "keras==3.7.0"]\nexpect = "clean"'
    assert check(claim, ran(CLEAN)).saw.startswith("not run: keras==3.7.0")
    assert check(claim, ran(CLEAN), ran(keras="3.7.0")).status == "untested"
    assert check(claim, ran(CLEAN), ran(CLEAN, keras="3.7.0")).status == "confirmed"
    assert check(claim, ran(CLEAN), ran(BOOM, keras="3.7.0")).status == "refuted"


EITHER = 'on.variant = ["default", "cpu"]\nexpect = "clean"'


def test_an_unavailable_variant_does_not_block_another_but_is_named(check):
    found = check(EITHER, ran(), ran(CLEAN, variant="cpu"))
    assert found.status == "confirmed"
    assert found.saw == (
        "cpu on keras-3.6.0: clean. No evidence from default on keras-3.6.0: unavailable (no GPU)"
    )


def test_a_cpu_variant_does_not_block_a_run_on_the_gpu(check):
    assert check(EITHER, ran(CLEAN, device="gpu")).status == "confirmed"


def test_a_variant_that_crashed_or_was_left_out_does_block(check):
    assert check(EITHER, ran(CRASH), ran(CLEAN, variant="cpu")).status == "untested"
    assert check(EITHER, ran(CLEAN)).status == "untested"
    assert check(EITHER, ran(), ran(variant="cpu")).status == "untested"


def test_a_workaround_that_raises_is_refuted_only_where_the_script_runs_without_it(check):
    claim = 'on.variant = "fix"\nexpect = "clean"'
    assert check(claim, ran(BOOM), ran(CRASH, variant="fix")).status == "refuted"
    assert check(claim, ran(CRASH), ran(CRASH, variant="fix")).status == "untested"


def test_a_metric_is_compared_with_the_cell_that_differs_only_as_named(check):
    claim = 'on.variant = "fix"\nversus.variant = "default"\nmetric = "ms < versus.ms / 2"'
    fix = ran(observed(0, "METRIC ms=1"), variant="fix")
    elsewhere = ran(observed(0, "METRIC ms=1"), keras="3.7.0")
    found = check(claim, fix, elsewhere, ran(observed(0, "METRIC ms=5")))
    assert found.status == "confirmed"
    assert found.saw == "keras-3.6.0: ms = 1, the other cell's ms = 5"
    assert "nothing to compare with" in check(claim, fix, elsewhere).saw


def test_a_pattern_that_runs_out_of_time_refutes_nothing(check, monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS_PER_SEARCH", 0.05)
    assert check('output = "^(a|aa)+$"', ran(observed(0, "a" * 200 + "b"))).status == "untested"
