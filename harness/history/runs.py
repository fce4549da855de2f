"""Runs, cut down to what a comparison needs.

A year of manifests is too much to validate in full, so these are made from plain JSON.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter

from harness.files import digest
from harness.frameworks.packages import HEADLINE, family
from harness.history.sweeps import swept_releases
from harness.judge.outcome import Outcome
from harness.judge.result import Judgement
from harness.spec.flag_types import Bytes, Platform
from harness.spec.verdicts import Verdict
from harness.store.case_table import CaseTable
from harness.store.confirmation import Confirmation
from harness.store.format import Json
from harness.store.manifest import Manifest
from harness.store.store import series_of

# A cell that is in doubt is brought up to these numbers of attempts, one after the other.
ROUNDS = (3, 6, 12, 24)
# A script that takes longer than this is spared the last round.
SLOW_SECONDS = 30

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
    # Which series of the key's attempts it rests on. `--rerun` starts a new one.
    series: str = ""
    # The wall time of one attempt.
    seconds: float = 0
    # Whether a writer or a reference runs first. Their packages are not among `packages`.
    has_steps: bool = False
    # The signatures of attempts that failed with an error unrelated to `signature`.
    other_errors: tuple[str, ...] = ()
    # Whether it is unavailable because the index has no wheel for its platform.
    no_wheel: bool = False
    # For a suite, the verdict of each test.
    tests: CaseTable | None = None

    @property
    def outcome(self) -> Outcome:
        return Outcome.of(self.verdict, self.signature, self.reason)

    @property
    def is_flaky(self) -> bool:
        """Whether some of its attempts were clean and some were not."""
        return self.verdict == "flaky" or 0 < self.clean < self.attempts

    @property
    def is_mixed(self) -> bool:
        """Whether it reproduced, but some of its attempts failed in another way."""
        return self.verdict == "reproduced" and self.reproduced < self.attempts

    @property
    def most_attempts(self) -> int:
        """How many attempts may be spent on a doubt about it."""
        return ROUNDS[-2 if self.seconds > SLOW_SECONDS else -1]

    @property
    def next_round(self) -> int:
        """How many attempts to bring it up to, if it is in doubt. 0 once it has had the most."""
        return next((n for n in ROUNDS if self.attempts < n <= self.most_attempts), 0)

    def with_judgement(self, judgement: Judgement) -> "State":
        """The same cell, with what another set of attempts showed."""
        return replace(self, **_judged(dict(judgement)))


@dataclass(frozen=True)
class Run:
    """One complete run: the state of each of its cells, by id."""

    id: str
    started: str
    cells: dict[str, State]
    # The run that this one repeats, with more attempts at the cells that changed.
    confirms: str | None = None
    # The version of the rules that gave its verdicts.
    judge: int = 0
    # None for a plain `run`, which reruns nothing to confirm it.
    confirmation: Confirmation | None = None
    # For a sweep: how each release stands in the ids of its cells, oldest first.
    releases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Evidence:
    """What a run offers for judging one cell, beside the cell's own attempts."""

    # Its attempts in the packages that it had before, and the signatures of those that failed.
    control: State | None = None
    failures: tuple[str, ...] = ()
    # Whether a control can be run, or given more attempts.
    can_control: bool = False
    # Whether the run came from `nightly` or `diff`, which run whatever is asked of them.
    is_confirmed: bool = False
    # Whether an earlier release made the run. What it reported then must come out the same now.
    is_old_run: bool = False
    # Whether any package or part of the machine is known to differ from before.
    has_moved: bool = False
    # How many metrics the whole selection has, since each is a chance for a false alarm.
    metric_count: int = 1
    # Whether it is about one test of a suite.
    is_test: bool = False
    # Whether that test did not run in the file's last state, whose packages a control takes.
    was_untried: bool = False

    def lacks_control(self, attempts: int) -> bool:
        """Whether the control has fewer attempts than this, and could be given more."""
        return self.can_control and (self.control.attempts if self.control else 0) < attempts


# By cell id: its last record, the hash of its experiment, and the state made from those two.
Memo = dict[str, tuple[Json, str, State]]


def run_of(manifest: Json, memo: Memo, confirmation: Confirmation | None = None) -> Run:
    """The run in a whole manifest. `memo` saves work on records that repeat the last run's."""
    return Run(
        manifest["run"],
        manifest["started"],
        _states(manifest, memo),
        manifest.get("confirms"),
        manifest.get("judge", 0),
        confirmation,
        swept_releases(manifest["environments"].values()),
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
    lock, repro = manifest["locks"].get(cell.get("lock"), {}), manifest["repros"][cell["repro"]]
    settings, attempts = repro["variants"][cell["variant"]], cell.get("attempts")
    return State(
        **_judged(cell["judgement"]),
        key=cell.get("key", ""),
        experiment=experiment,
        has_symptom="symptom" in settings,
        has_steps="steps" in settings or "reference" in settings,
        series=series_of(Path(attempts[0])) if attempts else "",
        seconds=cell.get("seconds", 0),
        units=repro["units"],
        crowded=cell.get("crowded", False),
        no_wheel=cell.get("no_wheel", False),
        tests=CaseTable(**cell["tests"]) if "tests" in cell else None,
        packages={name: facts["version"] for name, facts in lock.get("packages", {}).items()}
        | {name: source["label"] for name, source in lock.get("sources", {}).items()},
        machine={
            "Python": lock.get("python", ""),
            "platform": lock.get("platform", ""),
            "contents": lock.get("contents", "")[:19],
            "flags": " ".join(cell.get("flags", ())),
            **cell.get("machine", {}),
        },
    )


def _judged(judgement: Json) -> Json:
    """The fields of a state that come from a judgement."""
    same = ("verdict", "reason", "signature", "attempts", "reproduced")
    return {name: judgement[name] for name in same} | {
        "clean": judgement.get("clean", 0),
        "other_errors": tuple(judgement.get("other_errors", ())),
        "samples": {name: list(map(float, v)) for name, v in judgement["samples"].items()},
    }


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
    if old.get("flags") != new.get("flags"):
        old["flags"], new["flags"] = (_respelled(side.get("flags", "")) for side in (old, new))
    pairs = ((name, old.get(name) or None, new.get(name) or None) for name in old | new)
    changes = (VersionChange(name, was, now) for name, was, now in pairs if was != now)
    return tuple(sorted(changes, key=lambda one: (family(one.name) not in HEADLINE, one.name)))


def _respelled(flags: str) -> str:
    """Stored flags as they are spelled today. Earlier releases wrote two of them differently."""

    def respell(flag: re.Match[str]) -> str:
        kind: TypeAdapter[object] = TypeAdapter(Bytes if flag[1] == "--memory" else Platform)
        with suppress(ValueError):
            return f"{flag[1]} {kind.dump_python(kind.validate_python(flag[2]))}"
        return flag[0]

    return re.sub(r"(--memory|--platform) (\S+)", respell, flags)
