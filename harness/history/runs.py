"""Runs, cut down to what a comparison needs.

A year of manifests is too much to validate in full, so these are made from plain JSON.
"""

import json
from dataclasses import dataclass, field

from harness.files import digest
from harness.frameworks.packages import HEADLINE, family
from harness.judge.outcome import Outcome
from harness.spec.verdicts import Verdict
from harness.store.format import Json
from harness.store.manifest import Manifest

# The parts of a variant that cannot alter a verdict.
_WORDING = ("about", "role", "applies")


@dataclass(frozen=True)
class State:
    """One cell in one run. Its fields are stored in `OUT/history/`, so must keep their names."""

    verdict: Verdict
    # Equal for two runs with the same script, packages and machine.
    key: str = ""
    # A hash of the script, its arguments and its symptom.
    experiment: str = ""
    has_symptom: bool = True
    reason: str = ""
    signature: str = ""
    attempts: int = 0
    reproduced: int = 0
    clean: int = 0
    samples: dict[str, list[float]] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    crowded: bool = False
    # Versions, by package.
    packages: dict[str, str] = field(default_factory=dict)
    # The rest of what it ran on: Python, the GPU's driver, the image, and flags.
    machine: dict[str, str] = field(default_factory=dict)

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.verdict, self.signature, self.reason)


@dataclass(frozen=True)
class Run:
    """One complete run: the state of each of its cells, by id."""

    id: str
    started: str
    cells: dict[str, State]
    # The run that this one repeats, with more attempts at the cells that changed.
    confirms: str | None = None


# By cell id: its last record, the hash of its experiment, and the state made from those two.
Memo = dict[str, tuple[Json, str, State]]


def run_of(manifest: Json, memo: Memo) -> Run:
    """The run in a whole manifest. `memo` saves work on records that repeat the last run's."""
    return Run(
        manifest["run"], manifest["started"], _states(manifest, memo), manifest.get("confirms")
    )


def run_of_manifest(manifest: Manifest) -> Run:
    """The run that history would read from this manifest once it was stored."""
    # The hash of an experiment is defined on the stored JSON.
    return run_of(json.loads(manifest.to_json()), {})


def _states(manifest: Json, memo: Memo) -> dict[str, State]:
    experiments = {
        (name, variant): digest([repro["digest"], _deciding_settings(settings)])
        for name, repro in manifest["repros"].items()
        for variant, settings in repro["variants"].items()
    }
    states = {}
    for cell in manifest["cells"]:
        name, experiment = cell["id"], experiments[cell["repro"], cell["variant"]]
        if name not in memo or memo[name][:2] != (cell, experiment):
            memo[name] = cell, experiment, _state(manifest, cell, experiment)
        states[name] = memo[name][2]
    return states


def _state(manifest: Json, cell: Json, experiment: str) -> State:
    judgement, lock = cell["judgement"], manifest["locks"].get(cell.get("lock"), {})
    repro = manifest["repros"][cell["repro"]]
    return State(
        verdict=judgement["verdict"],
        key=cell.get("key", ""),
        experiment=experiment,
        has_symptom="symptom" in repro["variants"][cell["variant"]],
        reason=judgement["reason"],
        signature=judgement["signature"],
        attempts=judgement["attempts"],
        reproduced=judgement["reproduced"],
        clean=judgement.get("clean", 0),
        samples={name: list(map(float, v)) for name, v in judgement["samples"].items()},
        units=repro["units"],
        crowded=cell.get("crowded", False),
        packages={name: facts["version"] for name, facts in lock.get("packages", {}).items()},
        machine={
            "Python": lock.get("python", ""),
            "platform": lock.get("platform", ""),
            "contents": lock.get("contents", "")[:19],
            "flags": " ".join(cell.get("flags", ())),
            **cell.get("machine", {}),
        },
    )


def _deciding_settings(settings: Json) -> Json:
    """The settings of a variant that can alter a verdict.

    Empty ones are left out, since older manifests lack some.
    """
    return {
        name: _deciding_settings(value) if name == "symptom" else value
        for name, value in settings.items()
        if value and name not in _WORDING
    }


@dataclass(frozen=True)
class VersionChange:
    """A package, or a part of the machine, that differs between two runs of a cell."""

    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.before or 'none'} → {self.after or 'none'}"


def version_changes(before: State, after: State) -> tuple[VersionChange, ...]:
    """The packages and parts of the machine that differ between two states, frameworks first."""
    old, new = before.packages | before.machine, after.packages | after.machine
    names = sorted(old.keys() | new.keys(), key=lambda name: (family(name) not in HEADLINE, name))
    pairs = ((name, old.get(name) or None, new.get(name) or None) for name in names)
    return tuple(VersionChange(name, was, now) for name, was, now in pairs if was != now)
