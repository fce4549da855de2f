"""Runs cells again where they differ from their neighbours, to tell a change from noise."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from harness.engine.job import Job
from harness.engine.session import Session
from harness.judge.result import Result
from harness.report.model.grid import script_grids_of
from harness.report.model.outputs import compared_rows
from harness.store.differences import attempts_wanted, is_compared


def tell_changes_from_noise(session: Session, jobs: Sequence[Job]) -> None:
    """Give more attempts to neighbours with no symptom whose output or failure differs.

    The jobs must have run. Cells that agree, or differ only in known noise, are not run again.
    Nor are files of tests, whose verdicts say what differs.
    """
    by_id = {job.cell.id: job for job in jobs}
    asked: dict[str, int] = {}
    while True:
        results = [session.results[name] for name in by_id if name in session.results]
        batches: dict[int, dict[str, Job]] = {}
        for name, attempts in _wanted(list(filter(is_compared, results))):
            if attempts > asked.get(name, 0):
                batches.setdefault(attempts, {})[name] = by_id[name]
        if not batches:
            return
        if not asked:
            session.say("Some outputs differ. Running those cells again, to leave out noise.")
        # The cheapest first, since what it shows may spare the rest.
        attempts = min(batches)
        asked |= dict.fromkeys(batches[attempts], attempts)
        again = session.run(list(batches[attempts].values()), attempts)
        # A cell that cannot be run again keeps the verdict that it had.
        session.run([by_id[result.cell.id] for result in again if not result.attempts])


def _wanted(results: Sequence[Result]) -> Iterator[tuple[str, int]]:
    """The ids of the cells that need more attempts, each with how many."""
    for grid in script_grids_of(results):
        for row in compared_rows(grid):
            for pair in pairwise(row):
                if attempts := attempts_wanted(*pair, row):
                    yield from ((result.cell.id, attempts) for result in pair)
                    # One pair's second run shows the noise of the whole row.
                    if all(len(result.attempts) == 1 for result in row):
                        break
