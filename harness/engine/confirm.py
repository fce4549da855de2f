"""Reruns that tell a change from a stroke of luck."""

import json
from collections.abc import Sequence

from harness.engine.job import Job
from harness.engine.session import Lab
from harness.history.compare import Change, Diff, Track
from harness.history.ledger import read_ledger
from harness.history.runs import run_of

# A cheap cell is tried more often, which finds a flaky one without being told of it.
CHEAP_ATTEMPTS = 6
CONFIRMING_SECONDS = 4


def confirm_run(lab: Lab, jobs: Sequence[Job], selection: str) -> Diff:
    """Reruns the lab's cells that differ from the selection's earlier runs."""
    track = read_ledger(lab.store).tracks.get(selection, Track())

    def compare() -> Diff:
        manifest = lab.manifest(complete=True, selection=selection)
        as_stored = json.loads(manifest.model_dump_json(exclude_none=True))
        return track.after(run_of([as_stored], {})).diff

    rerun(lab, jobs, compare().unconfirmed)
    return compare()


def rerun(lab: Lab, jobs: Sequence[Job], changes: Sequence[Change]) -> None:
    """The jobs must have results in the lab."""
    needs = {change.id: change.needs for change in changes}
    batches: dict[int, list[Job]] = {}
    for job in jobs:
        if job.cell.id in needs:
            observation = lab.results[job.cell.id].observation
            seconds = max(observation.seconds_with_imports if observation else 0, 0.01)
            cheap = min(CHEAP_ATTEMPTS, int(CONFIRMING_SECONDS / seconds))
            batches.setdefault(max(needs[job.cell.id], cheap), []).append(job)
    for attempts, batch in batches.items():
        lab.run(batch, attempts)
