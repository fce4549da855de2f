"""Choosing a GPU's packages, on a made-up list of releases with the real index's gaps."""

from datetime import date

import pytest
from packaging.version import Version

from harness.envs.lock_inputs import LockInputs
from harness.envs.platforms import PYTHONS
from harness.envs.recipe import make_recipe
from harness.envs.release import Release
from harness.errors import Unavailable
from harness.spec.environment import from_argument

NVCC = "nvidia-cuda-nvcc-cu11"
JAXLIB = {
    "0.4.20": "2023-11-02",
    "0.4.23": "2023-12-14",
    "0.4.24": "2024-02-07",
    "0.4.34": "2024-10-04",
    "0.4.35": "2024-10-22",
    "0.4.36": "2024-12-05",
    "0.5.0": "2025-01-17",
    "0.6.0": "2025-04-17",
}
PLUGIN = {version: day for version, day in JAXLIB.items() if version not in ("0.4.20", "0.6.0")}
TABLE = {
    "jax": JAXLIB | {"0.4.24": "2024-02-06", "0.4.37": "2024-12-10"},
    "jaxlib": JAXLIB,
    "jax-cuda12-plugin": PLUGIN,
    "jax-cuda12-pjrt": PLUGIN | {"0.6.0": "2025-04-17"},
    "jax-cuda13-plugin": {"0.6.0": "2025-04-17"},
    "jax-cuda13-pjrt": {"0.6.0": "2025-04-17"},
    "keras": {"3.0.0": "2023-11-28"},
    "tensorflow": {"2.3.0": "2020-07-27", "2.11.0": "2022-11-18", "2.17.0": "2024-07-11"},
    NVCC: {"11.7.99": "2022-08-03", "11.8.89": "2022-10-03"},
}
PYTHONS_OF = {("jax-cuda12-plugin", "0.5.0"): {"3.12"}}


def releases(name):
    found = [
        Release(
            name,
            Version(version),
            date.fromisoformat(day),
            False,
            frozenset(PYTHONS_OF.get((name, version), PYTHONS)),
        )
        for version, day in TABLE.get(name, {}).items()
    ]
    return sorted(found, key=lambda release: release.version)


def recipe(text, backend="jax", platform="linux-x86_64", **fields):
    environment = from_argument(text).replace(**fields)
    return make_recipe(LockInputs(environment, platform, backend, "gpu"), releases)


@pytest.mark.parametrize(
    ("text", "fields", "jax", "jaxlib", "note"),
    [
        ("jax==latest", {}, "0.5.0", "0.5.0", "jax 0.6.0 needs jax-cuda12-plugin 0.6.0"),
        ("jax<0.6", {"python": "3.11"}, "0.4.37", "0.4.36", "plugin 0.5.0 has no wheel for this"),
        ("keras==3.0.0", {"as_of": "2024-02-06"}, "0.4.23", "0.4.23", "had no CUDA plugin yet"),
        ("keras==3.0.0", {}, "0.4.23", "0.4.23", "though it came out after 2023-12-02"),
        ("jax==0.4.35", {}, "0.4.35", "0.4.34", ""),
    ],
)
def test_jax_is_taken_only_with_its_plugins(text, fields, jax, jaxlib, note):
    made = recipe(text, **fields)

    assert {f"jax[cuda12]=={jax}", f"jaxlib=={jaxlib}"} <= set(made.requirements)
    assert [note in text for text in made.notes] == [True] * bool(note)


def test_the_plugin_chooses_the_python_and_may_be_later_than_the_day():
    assert recipe("jax==0.5.0").python == "3.12"
    made = recipe("keras==3.0.0")
    assert made.cutoff == date(2023, 12, 2)
    assert set(made.exempt) == {"jax", "jaxlib", "jax-cuda12-plugin", "jax-cuda12-pjrt"}


@pytest.mark.parametrize(
    ("text", "as_of", "reason"),
    [
        ("jax==0.6.0", None, "jax 0.6.0 needs jax-cuda12-plugin 0.6.0, which the index lacks"),
        ("jax==0.4.20", None, "no CUDA is known for jax 0.4.20"),
        ("keras==3.0.0", "2023-11-10", "no CUDA is known for jax 0.4.20"),
    ],
)
def test_a_jax_without_plugins_is_refused(text, as_of, reason):
    with pytest.raises(Unavailable, match=reason):
        recipe(text, as_of=as_of)


def test_the_users_extras_are_added_to_unless_they_choose_the_device():
    assert recipe("jax[k8s]==0.4.23").requirements[0] == "jax[k8s,cuda12]==0.4.23"
    assert recipe("jax[cuda13]==latest").requirements[0] == "jax[cuda13]==0.6.0"


def test_an_old_tensorflow_gets_a_compiler_that_came_out_after_it():
    made = recipe("tensorflow==2.3.0", "tensorflow")

    assert made.requirements == ("tensorflow==2.3.0", f"{NVCC}==11.8.89")
    assert made.exempt == (NVCC,)


def test_a_freeze_gets_the_compiler_unless_it_has_one():
    made = recipe("tensorflow==2.11.0", "tensorflow", kind="freeze")
    own = recipe(f"tensorflow==2.11.0 {NVCC}==11.7.99", "tensorflow", kind="freeze")

    assert made.requirements[-1] == f"{NVCC}==11.8.89"
    assert made.notes == (f"{NVCC} 11.8.89 is added for the GPU",)
    assert f"{NVCC}==11.8.89" not in own.requirements


def test_no_cuda_is_asked_for_where_the_platform_has_no_build_for_it():
    made = recipe("tensorflow==2.17.0", "tensorflow", "macos-arm64")
    assert made.requirements == ("tensorflow==2.17.0",)
