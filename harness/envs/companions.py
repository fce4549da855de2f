"""Backends and companions: packages that must suit the ones that were asked for."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from harness.envs.picker import Picker, series_of
from harness.envs.release import Release
from harness.frameworks import packages as known
from harness.spec.requirements import Requirement


def pick_tensorflow_in_step(
    picker: Picker, requirements: Sequence[Requirement], day: date | None
) -> None:
    """For a chosen Keras 2 or tf-keras. With no day, it is the TensorFlow of that release's."""
    tensorflow = next((w for w in requirements if w.family == "tensorflow" and not w.marker), None)
    leader = next(iter(_chosen_companions(picker)), None)
    if tensorflow and leader and "tensorflow" not in picker.chosen:
        picker.pick_in_step(tensorflow, leader, day or leader.uploaded)


def without_implied_keras(picker: Picker, requirements: Sequence[Requirement]) -> list[Requirement]:
    """A bare `keras` beside a chosen TensorFlow means the Keras that it brings."""
    tensorflow = picker.chosen.get("tensorflow")
    brought = tensorflow and tensorflow.version >= known.TENSORFLOW_BRINGS_KERAS
    if brought and "keras" not in picker.chosen:
        return [requirement for requirement in requirements if requirement != Requirement("keras")]
    return list(requirements)


def pick_followers(picker: Picker, requirements: Sequence[Requirement], day: date | None) -> None:
    """Pin what a resolver would step back, or take out of step. The rest is left to it."""
    # Backends first, since the others follow them.
    for requirement in sorted(
        requirements, key=lambda requirement: requirement.family not in known.BACKENDS
    ):
        if requirement.marker or requirement.family in picker.chosen:
            continue
        jax, tensorflow = picker.chosen.get("jax"), picker.chosen.get("tensorflow")
        if requirement.family == "jaxlib" and not requirement.specifier:
            # jax bounds its jaxlib itself, but only since 0.4.30.
            if jax:
                picker.pick(replace(requirement, specifier=f"<={jax.version}"), day)
        elif requirement.family in known.NEVER_STEPPED_BACK:
            picker.pick(requirement, day)
        elif (
            tensorflow
            and not requirement.specifier
            and requirement.family in _companions_of(tensorflow)
        ):
            picker.pick_in_step(requirement, tensorflow, day)


def constraints(picker: Picker, requirements: Sequence[Requirement]) -> tuple[str, ...]:
    """For companions that are left to the resolver. Their own bound is on an excluded twin."""
    tensorflow = picker.chosen.get("tensorflow")
    if tensorflow is None or tensorflow.version.is_devrelease:
        return ()
    settled = {
        requirement.family for requirement in requirements if requirement.specifier
    } | picker.chosen.keys()
    names = [name for name in _companions_of(tensorflow) if name not in settled]
    return tuple(name + series_of(tensorflow) for name in names)


def out_of_step(picker: Picker) -> list[str]:
    """Notes on pins that uv cannot see to conflict, for the same reason."""
    tensorflow = picker.chosen.get("tensorflow")
    return [
        f"{release} is made for another TensorFlow than {tensorflow.version}"
        for release in _chosen_companions(picker)
        if tensorflow and series_of(release) != series_of(tensorflow)
    ]


def repairs(picker: Picker) -> list[str]:
    return [
        repair.add
        for repair in known.REPAIRS
        if repair.package in picker.chosen
        and Requirement(repair.package, repair.releases).allows(
            picker.chosen[repair.package].version
        )
    ]


def displaced_twins(picker: Picker) -> tuple[str, ...]:
    return tuple(
        twin
        for family, release in picker.chosen.items()
        for twin in known.TWINS.get(family, ())
        if twin != release.name
    )


def _chosen_companions(picker: Picker) -> list[Release]:
    return [r for name, r in picker.chosen.items() if known.moves_with_tensorflow(name, r.version)]


def _companions_of(tensorflow: Release) -> list[str]:
    # TensorFlow bounds its Keras itself.
    names = [name for name in known.TWINS if name != "keras"]
    return [name for name in names if known.moves_with_tensorflow(name, tensorflow.version)]
