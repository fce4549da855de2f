"""Runs, cut down to what a comparison needs.

A year of manifests is too much to validate in full, so these are made from plain JSON.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.files import digest
from harness.frameworks.packages import HEADLINE, family

Json = dict[str, Any]

# The parts of a variant that cannot alter a verdict.
_WORDING = ("about", "role", "applies")


@dataclass(frozen=True)
class State:
    """One cell in one run."""

    verdict: str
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
    # Versions of packages, and Python, the driver, the image and flags.
    packages: dict[str, str] = field(default_factory=dict)
    machine: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    id: str
    started: str
    cells: dict[str, State]
    # The run that this one repeats, with more attempts at the cells that changed.
    confirms: str | None = None


def run_of(parts: Sequence[Json]) -> Run:
    """From its one manifest, or from those of its shards."""
    return Run(
        id=parts[0]["run"],
        started=min(part["started"] for part in parts),
        cells={name: state for part in parts for name, state in _states(part).items()},
        confirms=parts[0].get("confirms"),
    )


def _states(manifest: Json) -> dict[str, State]:
    versions = {
        name: {package: facts["version"] for package, facts in lock["packages"].items()}
        for name, lock in manifest["locks"].items()
    }
    experiments = {
        (name, variant): digest([repro["digest"], _what_is_set(settings)])
        for name, repro in manifest["repros"].items()
        for variant, settings in repro["variants"].items()
    }
    states = {}
    for cell in manifest["cells"]:
        judgement, lock = cell["judgement"], manifest["locks"].get(cell.get("lock"), {})
        variant = manifest["repros"][cell["repro"]]["variants"][cell["variant"]]
        states[cell["id"]] = State(
            verdict=judgement["verdict"],
            key=cell.get("key", ""),
            experiment=experiments[cell["repro"], cell["variant"]],
            has_symptom="symptom" in variant,
            reason=judgement["reason"],
            signature=judgement["signature"],
            attempts=judgement["attempts"],
            reproduced=judgement["reproduced"],
            clean=judgement.get("clean", 0),
            samples={name: list(map(float, v)) for name, v in judgement["samples"].items()},
            units=manifest["repros"][cell["repro"]]["units"],
            crowded=cell.get("crowded", False),
            packages=versions.get(cell.get("lock"), {}),
            machine={
                "Python": lock.get("python", ""),
                "platform": lock.get("platform", ""),
                "contents": lock.get("contents", "")[:19],
                "flags": " ".join(cell.get("flags", ())),
                **cell.get("machine", {}),
            },
        )
    return states


def _what_is_set(settings: Json) -> Json:
    """Empty fields are left out, since older manifests lack some."""
    return {
        name: _what_is_set(value) if name == "symptom" else value
        for name, value in settings.items()
        if value and name not in _WORDING
    }


@dataclass(frozen=True)
class Moved:
    name: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.name} {self.before or 'none'} → {self.after or 'none'}"


def moved_between(before: State, after: State) -> tuple[Moved, ...]:
    """Frameworks first."""
    old, new = before.packages | before.machine, after.packages | after.machine
    names = sorted(old.keys() | new.keys(), key=lambda name: (family(name) not in HEADLINE, name))
    pairs = ((name, old.get(name) or None, new.get(name) or None) for name in names)
    return tuple(Moved(name, was, now) for name, was, now in pairs if was != now)
