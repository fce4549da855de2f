"""Which releases a report's versions mean, and the order in which places are tried."""

from datetime import date

import pytest
from packaging.version import Version

from harness.envs.release import Release
from harness.frameworks.usage import Usage, backends_to_try
from harness.intake.setup import Mention, Setup
from harness.triage.places import Places, Releases

DAYS = {
    "keras": {
        "2.15.0": "2023-11-07",
        "3.0.0": "2023-11-28",
        "3.0.5": "2024-02-14",
        "3.3.3": "2024-04-26",
        "3.4.1": "2024-06-26",
        "3.6.0": "2024-10-03",
        "3.7.0": "2024-11-26",
        "3.8.0": "2025-01-07",
    },
    "tensorflow": {
        "2.15.0": "2023-11-14",
        "2.16.0rc0": "2024-02-26",
        "2.16.1": "2024-03-09",
        "2.16.2": "2024-06-28",
        "2.17.0": "2024-07-11",
        "2.18.0": "2024-10-25",
    },
    "jax": {"0.4.33": "2024-09-16", "0.4.38": "2024-12-17"},
}
RELEASES = Releases(
    lambda name: [
        Release(name, Version(version), date.fromisoformat(day), False, frozenset({"3.11"}))
        for version, day in DAYS.get(name, {}).items()
    ]
)
KERAS = Usage(("keras",))
TF_KERAS = Usage(("tensorflow",), names_tf_keras=True)


def mentions(text):
    pairs = (word.split("==") for word in text.split())
    return tuple(Mention(name, Version(version)) for name, version in pairs)


def tried(usage, failing="", backends=("tensorflow",), opened=None, subject=None):
    places = Places(Setup(mentions(failing), subject=subject), usage, opened, RELEASES)
    return [
        f"{place.ground} {place.environment.argument} {place.backend}"
        for place in places.to_look_in(backends, "cpu")
    ]


@pytest.mark.parametrize(
    ("reported", "meant"),
    [
        ("2.17.0", ["2.17.0"]),
        ("2.17.0+cpu", ["2.17.0"]),
        ("2.16", ["2.16.1", "2.16.2"]),
        ("2.16.0", ["2.16.1"]),
        ("2.16.9", ["2.16.2"]),
        ("2.16.0rc0", ["2.16.1", "2.15.0"]),
        ("2.17.0.dev20240401", ["2.17.0", "2.16.1"]),
        ("2.19.0.dev20241201", ["2.18.0"]),
        ("2", []),
        ("9.9.9", []),
    ],
)
def test_a_reported_version_means_releases_that_exist(reported, meant):
    found = RELEASES.meant_by(Mention("tensorflow", Version(reported)))
    assert [str(release.version) for release in found] == meant


def test_one_pin_is_tried_before_all_of_them_and_none_follows_to_the_newest():
    assert tried(KERAS, "keras==3.6.0 tensorflow==2.17.0 jax==0.4.33") == [
        "reported keras==3.6.0 tensorflow",
        "reported keras==3.6.0 tensorflow==2.17.0 tensorflow",
        "newest keras==3.8.0 tensorflow==2.18.0 tensorflow",
    ]


def test_a_tensorflow_that_takes_any_keras_is_also_tried_with_a_later_one():
    assert tried(TF_KERAS, "tensorflow==2.16.1")[:2] == [
        "reported tensorflow==2.16.1 tensorflow",
        "reported keras==3.4.1 tensorflow==2.16.1 tensorflow",
    ]


def test_a_script_without_keras_pins_none_that_the_report_does_not_name():
    assert tried(Usage(("tensorflow",)), "tensorflow==2.17.0") == [
        "reported tensorflow==2.17.0 tensorflow",
        "newest tensorflow==2.18.0 tensorflow",
    ]


def test_with_no_version_the_day_of_the_report_comes_first_and_old_releases_last():
    places = tried(KERAS, backends=("jax",), opened=date(2024, 7, 1))
    assert places[:3] == [
        "dated keras==3.4.1 jax",
        "newest keras==3.8.0 jax",
        "guess keras==3.7.0 jax",
    ]


def test_each_backend_gets_a_recent_release_before_any_gets_an_old_one():
    guesses = [p for p in tried(KERAS, backends=("tensorflow", "jax")) if p.startswith("guess")]
    assert guesses[:3] == [
        "guess keras==3.7.0 tensorflow",
        "guess keras==3.7.0 jax",
        "guess keras==3.6.0 tensorflow",
    ]


@pytest.mark.parametrize(
    ("packages", "failing", "working", "order"),
    [
        (("keras",), (), (), ["tensorflow", "jax"]),
        (("keras",), (), ("tensorflow",), ["jax"]),
        (("keras",), ("torch",), (), ["jax", "torch"]),
        (("keras",), ("torch",), ("jax", "tensorflow"), ["torch"]),
        (("keras",), ("torch", "tensorflow"), (), ["tensorflow", "torch"]),
        (("keras", "torch"), ("torch",), (), ["torch"]),
        (("keras", "tensorflow"), (), (), ["tensorflow"]),
        (("tensorflow-probability",), (), (), ["tensorflow"]),
        (("numpy",), (), (), []),
    ],
)
def test_a_cheap_backend_is_tried_before_torch(packages, failing, working, order):
    assert backends_to_try(Usage(packages), failing, working) == order


def test_the_switch_to_keras_2_brings_its_package():
    code = 'import os\nos.environ["TF_USE_LEGACY_KERAS"] = "1"\nimport tensorflow as tf\ntf.keras\n'
    usage = Usage.of(code, ["tensorflow"], {})
    assert usage.dependencies("tensorflow") == ("tensorflow", "tf-keras")
    assert not usage.uses_keras


@pytest.mark.parametrize(
    ("usage", "oldest"),
    [(KERAS, ["keras==3.0.0"]), (TF_KERAS, ["keras==3.3.3 tensorflow==2.16.1"])],
)
def test_a_sweep_goes_back_to_the_first_keras_3_that_the_script_would_get(usage, oldest):
    sweep = Places(Setup(), usage, None, RELEASES).to_sweep("tensorflow")
    assert [place.environment.argument for place in sweep[-1:]] == oldest


def test_a_report_from_a_nightly_is_last_looked_for_in_the_series_before_its_number():
    setup = Setup(mentions("tensorflow==2.17"), at_newest=("tensorflow",))
    places = Places(setup, Usage(("tensorflow",)), None, RELEASES).to_look_in(["tensorflow"], "cpu")
    assert [place.release for place in places] == ["2.17.0", "2.18.0", "2.16.2"]


def test_the_reporter_s_keras_is_tried_though_the_script_names_only_tensorflow():
    places = tried(Usage(("tensorflow",)), "tensorflow==2.15.0 keras==3")
    assert "reported keras==3.0.0 tensorflow==2.15.0 tensorflow" in places
