"""Runs written through the real store and judged by the real judge, with no process started."""

from harness.envs.lock import Lock, Package
from harness.judge.result import Result
from harness.judge.verdict import unavailable
from harness.plan.cell import Cell
from harness.run.observation import Ending, GpuFacts, Observation, RaisedException, Seen
from harness.spec.environment import Environment
from harness.spec.script import load_repro
from harness.store.manifest import Manifest
from harness.store.results import current_results, judge_stored
from harness.store.store import Store, new_run_id, new_series

HEADER = """
dependencies = ["keras"]
[tool.repro]
title = "State is lost"
symptom = { output = "BUG" }
units = { step_ms = "ms" }
[tool.repro.variants]
forced = { args = ["forced"], role = "repro" }
control = { args = ["control"], role = "control" }
cast = { args = ["cast"], role = "workaround" }
ops = { args = ["ops"], role = "workaround" }
eager = { args = ["eager"], role = "workaround" }
[[tool.repro.claims]]
says = "3.7 fixes it"
on = { releases = ["keras==3.7.0"] }
expect = "clean"
"""


def ran(stdout="", stderr="", raises=None):
    """An attempt that exits 0, or that raises a ValueError with the given message."""
    return Observation(
        ending=Ending(how="exit", status=1 if raises else 0),
        seen=Seen(
            python="3.11.9", exception=raises and RaisedException(type="ValueError", message=raises)
        ),
        stdout=stdout.encode(),
        stderr=stderr.encode(),
    )


BUG = ran(stderr="a BUG appears\n")
CLEAN = ran()
CRASH = ran(raises="something else")
NO_GPU = "there is no GPU"


class StoredRun:
    def __init__(self, folder, header=HEADER, script=None, name="bug.py"):
        if script is None:
            script = folder / name
            lines = ["/// script", *header.strip().split("\n"), "///"] if header else []
            script.write_text("".join(f"# {line}\n" for line in lines) + "import keras\n")
        self.repro = load_repro(script, shown_as=script.name)
        self.out = folder / "out"
        self._store = Store(self.out, _fail)
        self._run = new_run_id()
        self._results = []

    def add(self, keras, *attempts, variant="default", backend="tensorflow", device="cpu", **more):
        """Add a cell. An attempt is an observation, or a tuple with one for each of its steps.

        A string in place of the attempts is the reason why the cell is unavailable.
        """
        pin = f"keras=={keras}"
        environment = more.pop("environment", None) or Environment(
            name=f"keras-{keras}", argument=pin, requirements=(pin,)
        )
        cell = Cell(self.repro, variant, environment, backend, device, more.pop("writer", None))
        packages = {"keras": Package(version=keras)}
        lock = Lock(python="3.11", platform="linux-x86_64", packages=packages, **more)
        if isinstance(attempts[0], str):
            self._results.append(Result(cell, unavailable(attempts[0]), lock))
            return self
        key, series = f"key{len(self._results)}", new_series()
        attempts = [steps if isinstance(steps, tuple) else (steps,) for steps in attempts]
        if device == "gpu":
            proved = GpuFacts(model="T4", driver="550", count=1, cuda="12.3", cudnn="8.9")
            attempts = [tuple(step.replace(gpu=proved) for step in steps) for steps in attempts]
        folders = [self._store.add_attempt(self._run, key, series, steps) for steps in attempts]
        self._results.append(judge_stored(self._store, cell, lock, key, folders))
        return self

    def results(self):
        """As a later command reads them back."""
        manifest = Manifest(run=self._run, started="2026-01-01T00:00:00Z", complete=True)
        self._store.add_manifest(manifest.with_results(self._results, self._store.runs))
        return current_results(Store(self.out, _fail))


def _fail(warning):
    raise AssertionError(warning)
