import pytest
from support.cells import make_repro

from harness.errors import InputError
from harness.plan.expand import MAX_CELLS, Selection, plan
from harness.spec.environment import from_argument
from harness.spec.matrix import Profile


def ids(repro, environments=("keras==3.6.0",), **selection):
    cells = plan([repro], [from_argument(text) for text in environments], Selection(**selection))
    return [cell.id.removeprefix("bug/") for cell in cells]


@pytest.mark.parametrize(
    ("code", "environment", "backend"),
    [
        ("import keras", "keras", "tensorflow"),
        ("import keras", "keras jax", "jax"),
        ("import torch", "keras", "torch"),
        ("import os, keras\nos.environ['KERAS_BACKEND'] = 'jax'", "keras tensorflow", "jax"),
        ("import widget", "widget", "none"),
    ],
)
def test_the_backend_that_nobody_names_is_the_likely_one(tmp_path, code, environment, backend):
    [cell] = plan([make_repro(tmp_path, code=code)], [from_argument(environment)], Selection())
    assert cell.backend == backend


def test_cells_outside_a_repros_backends_or_releases_are_not_planned(tmp_path):
    repro = make_repro(tmp_path, 'applies = { backends = "jax", releases = "keras>=3" }')
    found = ids(repro, ["keras==2.15.0", "keras==3.6.0"], backends=("tensorflow", "jax"))
    assert found == ["default/keras-3.6.0/jax/cpu"]


def test_an_unpinned_release_is_settled_by_the_lock(tmp_path):
    repro = make_repro(tmp_path, 'applies.releases = "keras>=3"')
    [cell] = plan([repro], [from_argument("tf==2.15.0")], Selection())
    assert cell.applies_to({"keras": "3.0.0"})
    assert not cell.applies_to({"keras": "2.15.0"})


def test_a_variant_that_needs_a_gpu_is_planned_once_with_or_without_one(tmp_path):
    repro = make_repro(tmp_path, 'gpus = 1\nvariants.cpu = { gpus = 0, applies.devices = "cpu" }')
    default, cpu = "default/keras-3.6.0/tensorflow/", "cpu/keras-3.6.0/tensorflow/cpu"
    assert ids(repro) == [default + "cpu", cpu]
    assert ids(repro, devices=("cpu", "gpu")) == [default + "gpu", cpu]
    assert ids(repro, devices=("gpu",)) == [default + "gpu"]


def test_profiles_variants_and_ids_narrow_the_selection(tmp_path):
    repro, both = make_repro(tmp_path, "variants = { eager = {} }"), ["six", "widget"]
    profile = Profile(environments="w*", exclude=[{"variants": "default"}])
    assert ids(repro, both, profile=profile) == ["eager/widget/none/cpu"]
    assert ids(repro, both, variants=("e*",), cells=("*/six/*",)) == ["eager/six/none/cpu"]
    with pytest.raises(InputError, match="Did you mean 'eager'"):
        ids(repro, variants=("eagre",))


def test_no_two_cells_share_an_id(tmp_path):
    repro = make_repro(tmp_path)
    assert ids(repro, ["six", "six"], devices=("cpu", "cpu")) == ["default/six/none/cpu"]
    other = make_repro(tmp_path, code="print()")
    with pytest.raises(InputError, match="two scripts are named 'bug'"):
        plan([repro, other], [from_argument("six")], Selection())


def test_a_run_has_a_limit_on_its_cells(tmp_path):
    repro = make_repro(tmp_path, "\n".join(f"variants.v{i} = {{}}" for i in range(200)))
    with pytest.raises(InputError, match="limit of 20,000 cells"):
        ids(repro, [f"widget=={i}" for i in range(MAX_CELLS // 200)])
