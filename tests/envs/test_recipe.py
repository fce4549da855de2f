"""Choosing releases, a day and a Python, on a made-up list of releases."""

from datetime import date

import pytest
from packaging.version import Version

from harness.envs.lock_inputs import LockInputs
from harness.envs.platforms import PYTHONS
from harness.envs.recipe import make_recipe
from harness.envs.release import Release
from harness.errors import Unavailable
from harness.spec.environment import Environment, from_argument

OLD, NEW = "3.6 3.7", "3.9 3.10 3.11"
TENSORFLOW = [
    ("2.3.0", "2020-07-27", OLD + " 3.8"),
    ("2.15.0", "2023-11-14", NEW),
    ("2.15.1", "2024-03-08", NEW),
    ("2.16.0rc0", "2024-02-15", NEW),
    ("2.16.1", "2024-03-09", NEW),
    ("2.17.0", "2024-07-11", NEW + " 3.12"),
]
TABLE = {
    "tensorflow": [("2.0.0", "2019-09-30", OLD), *TENSORFLOW],
    "tensorflow-cpu": TENSORFLOW,
    "tf-nightly": [("2.18.0.dev1", "2024-08-01", NEW), ("2.18.0.dev2", "2024-08-02", NEW)],
    "tf-nightly-cpu": [("2.18.0.dev2", "2024-08-02", NEW)],
    "keras": [("2.15.0", "2023-11-07"), ("3.0.5", "2024-02-14"), ("3.6.0", "2024-10-03")],
    "keras-nightly": [("3.7.0.dev1", "2024-10-20")],
    "tf-keras": [("2.16.0", "2024-03-10"), ("2.17.0", "2024-07-20"), ("2.18.0", "2024-10-24")],
    "tf-keras-nightly": [("2.18.0.dev5", "2024-08-03")],
    "jax": [("0.4.24", "2024-02-06"), ("0.4.33", "2024-09-16"), ("0.4.38", "2024-12-17")],
    "jaxlib": [("0.4.24", "2024-02-06"), ("0.4.33", "2024-09-16"), ("0.4.34", "2024-10-04")],
    "torch": [("2.4.0", "2024-07-24", NEW)],
    "numpy": [("1.26.4", "2024-02-05"), ("2.0.0", "2024-06-16")],
    "speedups": [("1.0", "2019-01-01", "3.6")],
    "undated": [("1.0", None)],
}


def release(name, version, day, pythons=None):
    pythons = frozenset(pythons.split() if pythons else PYTHONS)
    return Release(name, Version(version), day and date.fromisoformat(day), False, pythons)


def releases(name):
    return [release(name, *row) for row in TABLE.get(name, [])]


def recipe(text, as_of=None, python=None, kind="releases", **needs):
    environment = from_argument(text).replace(as_of=as_of, python=python, kind=kind)
    return make_recipe(LockInputs(environment, "linux-x86_64", **needs), releases)


@pytest.mark.parametrize(
    ("text", "backend", "requirements", "python", "day"),
    [
        ("tensorflow==2.0.0", "tensorflow", "tensorflow==2.0.0", "3.7", "2019-10-04"),
        ("tensorflow==2.3.0", "tensorflow", "tensorflow-cpu==2.3.0", "3.7", "2020-07-31"),
        ("keras==3.6.0", "jax", "keras==3.6.0 jax==0.4.33 jaxlib==0.4.33", "3.11", "2024-10-07"),
        # Neither the release candidate nor an old TensorFlow that has no bound on Keras.
        (
            "keras==3.0.5",
            "tensorflow",
            "keras==3.0.5 tensorflow-cpu==2.15.0 packaging",
            "3.11",
            "2024-02-18",
        ),
        # Its TensorFlow came a week after it.
        (
            "keras==2.15.0",
            "tensorflow",
            "keras==2.15.0 tensorflow-cpu==2.15.0",
            "3.11",
            "2023-11-18",
        ),
        (
            "tf-keras==2.16.0",
            "tensorflow",
            "tf-keras==2.16.0 tensorflow-cpu==2.16.1",
            "3.11",
            "2024-03-14",
        ),
        (
            "tensorflow==2.17.0 tf-keras",
            "tensorflow",
            "tensorflow-cpu==2.17.0 tf-keras==2.17.0",
            "3.11",
            "2024-07-15",
        ),
        ("keras>=3,<3.6", "none", "keras==3.0.5 packaging", "3.11", "2024-02-18"),
        ("torch==2.4.0+cpu", "torch", "torch==2.4.0+cpu", "3.11", "2024-07-28"),
        ("numpy<2 keras", "none", "numpy<2 keras==3.6.0", "3.11", "None"),
        ("keras==latest", "torch", "keras==3.6.0 torch==2.4.0", "3.11", "None"),
        (
            "tf-keras==nightly",
            "tensorflow",
            "tf-keras-nightly==2.18.0.dev5 tf-nightly-cpu==2.18.0.dev2",
            "3.11",
            "None",
        ),
    ],
)
def test_a_request_gets_the_builds_python_and_day_of_its_release(
    text, backend, requirements, python, day
):
    made = recipe(text, backend=backend)
    assert " ".join(made.requirements) == requirements
    assert (made.python, str(made.cutoff), made.floats) == (python, day, day == "None")


@pytest.mark.parametrize(("jax", "added"), [("0.12.1", False), ("0.12.2", True)])
def test_a_jax_that_does_not_declare_scipy_gets_it(monkeypatch, jax, added):
    for name in ("jax", "jaxlib"):
        monkeypatch.setitem(TABLE, name, [(jax, "2026-12-01")])
    assert ("scipy" in recipe("keras==latest", backend="jax").requirements) == added


def test_a_named_day_moves_the_backend_and_never_the_pin():
    made = recipe("keras==3.6.0", as_of="2024-03-01", backend="jax")
    assert made.requirements == ("keras==3.6.0", "jax==0.4.24", "jaxlib==0.4.24")
    assert (made.cutoff, made.exempt) == (date(2024, 3, 1), ("keras",))


def test_as_of_today_a_companion_gets_the_last_tensorflow_of_its_series():
    made = recipe("keras==2.15.0", as_of="today", backend="tensorflow")
    assert made.requirements == ("keras==2.15.0", "tensorflow-cpu==2.15.1")
    assert (made.cutoff, made.floats) == (None, True)


def test_a_late_companion_is_exempt_from_the_day():
    assert recipe("tensorflow==2.17.0 tf-keras").exempt == ("tf-keras",)


def test_companions_that_another_package_brings_are_held_in_step():
    made = recipe("tensorflow==2.17.0")
    assert made.constraints == ("tf-keras==2.17.*", "tensorflow-text==2.17.*")
    assert (
        recipe("tensorflow==2.17.0 tf-keras", kind="requirements").constraints == made.constraints
    )


def test_companions_pinned_out_of_step_are_kept_and_noted():
    assert recipe("tensorflow==2.17.0 tf-keras==2.16.0").notes == (
        "tf-keras 2.16.0 is made for another TensorFlow than 2.17.0",
    )


def test_a_gpu_keeps_the_full_build_and_each_build_displaces_its_twins():
    gpu, cpu = (
        recipe("tensorflow==2.17.0", backend="tensorflow", device=device)
        for device in ("gpu", "cpu")
    )
    assert gpu.requirements == ("tensorflow[and-cuda]==2.17.0",)
    assert "tensorflow-cpu" in gpu.excludes
    assert "tensorflow" in cpu.excludes
    assert recipe("keras==nightly").excludes == ("keras",)


def test_a_bare_keras_is_the_one_that_tensorflow_brings():
    made = recipe("tensorflow==2.15.0", dependencies=("keras", "numpy"))
    assert made.requirements == ("tensorflow-cpu==2.15.0", "numpy")


def test_the_script_can_bound_the_python():
    assert recipe("tensorflow==2.3.0", requires_python=">=3.8").python == "3.8"


def test_a_backend_that_steps_back_for_the_python_says_so():
    made = recipe("keras==3.6.0", python="3.8", backend="tensorflow")
    assert made.notes[0].startswith("tensorflow-cpu 2.3.0 is taken: tensorflow-cpu 2.17.0 is for")


def test_a_freeze_gains_and_loses_nothing_though_a_package_lacks_a_wheel():
    text = "speedups==1.0 tensorflow==2.15.0 torch==2.4.0+cpu"
    made = recipe(text, kind="freeze", backend="jax", dependencies=("numpy",))
    assert (" ".join(made.requirements), made.python, made.excludes) == (text, "3.11", ())


def test_missing_dates_are_noted_only_where_a_package_lacks_them():
    assert "no upload dates" in recipe("undated==1.0").notes[0]
    empty = LockInputs(Environment(name="latest", argument=""), "linux-x86_64")
    assert make_recipe(empty, releases).notes == ()


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("kears==3.6.0", {}, "no package named 'kears'. Did you mean 'keras'?"),
        ("keras==3.1.0", {}, "keras has no release 3.1.0. Nearest: 3.0.5, 3.6.0."),
        ("keras", {"as_of": "2020-01-01"}, "no final release fits keras as of 2020-01-01"),
        ("tensorflow==2.0.0", {"python": "3.11"}, "3.6, 3.7, and this environment needs 3.11"),
        ("keras", {"requires_python": "<3"}, "no Python from 3.6 up fits <3"),
        ("keras==2.15.0 tensorflow>=2.16", {}, "no final release fits tensorflow>=2.16,==2.15.*"),
    ],
)
def test_an_impossible_request_says_why(text, options, reason):
    with pytest.raises(Unavailable) as raised:
        recipe(text, **options)
    assert str(raised.value).endswith(reason)


def test_a_files_bound_on_a_framework_chooses_the_python():
    assert recipe("tensorflow==2.3.*", kind="requirements").python == "3.7"
