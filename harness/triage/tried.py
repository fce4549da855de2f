"""A report's trials, put in order and in words."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.frameworks.names import proper_name
from harness.frameworks.packages import MULTI_BACKEND_PACKAGES, NO_BACKEND
from harness.report.model.versions import version_order
from harness.text import listed
from harness.triage.assessment import Assessment, Trial


class Track(NamedTuple):
    """One script on one backend and device. Only within a track can releases be compared."""

    script: str
    backend: str
    device: str


def track_of(trial: Trial) -> Track:
    """The track that a trial is on. A cell's id starts with the name of its script."""
    return Track(trial.cell.partition("/")[0], trial.backend, trial.device)


def release_of(trial: Trial, package: str | None) -> tuple[str, str]:
    """The package and version that stand for a trial: `package` if it has that, else its first."""
    if package in trial.versions:
        return package, trial.versions[package]
    return next(iter(trial.versions.items()), ("", ""))


def trials_of_script(assessment: Assessment, trials: Sequence[Trial]) -> list[Trial]:
    """Those of some trials that ran the assessment's own script, or all of them if none did."""
    name = Path(assessment.script or "").stem
    return [trial for trial in trials if track_of(trial).script == name] or list(trials)


def one_script_per_backend(assessment: Assessment) -> list[Trial]:
    """The trials of the assessment's own script, and on other backends those of the first tried.

    The rest ran less likely readings of the report, which may leave out the very line that fails.
    """
    scripts: dict[str, str] = {}
    for trial in (*trials_of_script(assessment, assessment.trials), *assessment.trials):
        scripts.setdefault(trial.backend, track_of(trial).script)
    return [one for one in assessment.trials if track_of(one).script == scripts[one.backend]]


def tracks_of(assessment: Assessment) -> dict[Track, list[Trial]]:
    """The trials of each track, oldest release first. The track that the answer rests on leads."""
    tracks: dict[Track, list[Trial]] = {}
    showing = trials_of_script(assessment, [t for t in assessment.trials if t.showing == "bug"])
    deciding = [trial for trial in showing if trial.backend == assessment.backend] or showing
    if deciding:
        tracks[track_of(deciding[-1])] = []
    for trial in assessment.trials:
        tracks.setdefault(track_of(trial), []).append(trial)
    for trials in tracks.values():
        trials.sort(key=lambda trial: version_order(release_of(trial, assessment.package)[1]))
    return tracks


def backend_words(package: str | None, backends: Iterable[str | None]) -> str:
    """Such as `with the JAX backend`. Empty for a package that has no choice of backend."""
    names = [proper_name(name) for name in backends if name and name != NO_BACKEND]
    if not names or package not in MULTI_BACKEND_PACKAGES:
        return ""
    return f"with the {listed(names)} backend{'s' * (len(names) > 1)}"


def places_in_words(trials: Iterable[Trial], package: str | None) -> list[str]:
    """Where some trials ran, as phrases such as `Keras 3.6.0 and 3.7.0 with the JAX backend`.

    Backends that were tried on the same releases share a phrase.
    """
    releases: dict[tuple[str, str, str], set[str]] = {}
    for trial in trials:
        name, version = release_of(trial, package)
        if version:
            backend = trial.backend if name in MULTI_BACKEND_PACKAGES else NO_BACKEND
            releases.setdefault((name, backend, trial.device), set()).add(version)
    backends: dict[tuple[str, str, str], list[str]] = {}
    for (name, backend, device), versions in releases.items():
        in_order = listed(sorted(versions, key=lambda version: (version_order(version), version)))
        backends.setdefault((name, in_order, device), []).append(backend)
    phrases = (
        (proper_name(name), in_order, backend_words(name, names), _device_words(device))
        for (name, in_order, device), names in backends.items()
    )
    return [" ".join(filter(None, words)) for words in phrases]


def _device_words(device: str) -> str:
    return "" if device == "cpu" else f"on a {device.upper()}"
