"""`repro-matrix run --list`. Environments are resolved, to see where a repro applies, not built."""

from collections.abc import Callable, Sequence

import click

from harness.cli.choosing import nothing_selected
from harness.cli.progress import LiveProgress
from harness.cli.running import print_json
from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.session import Session
from harness.judge.result import Judgement, Result
from harness.plan.cell import Cell
from harness.report.formats.json import run_json
from harness.spec.repro import Repro
from harness.store.results import Results


def list_cells(
    choose: Callable[[Session], Sequence[Cell]],
    repros: Sequence[Repro],
    options: Options,
    *,
    as_json: bool,
) -> None:
    with LiveProgress() as progress, open_session(options, progress) as lab:
        cells = choose(lab)
        jobs = lab.resolve(lab.own_share(cells, selection=""))
    if not (jobs or (cells and options.shard)):
        raise nothing_selected(repros)
    if not as_json:
        for job in jobs:
            click.echo(job.cell.id + (f"  (unavailable: {job.obstacle})" if job.obstacle else ""))
        return
    unrun = [
        Result(j.cell, Judgement(verdict="unavailable", reason=str(j.obstacle or "")), j.lock)
        for j in jobs
    ]
    listing = run_json(Results(unrun, []))
    for job, cell in zip(jobs, listing["cells"], strict=True):
        if not job.obstacle:
            cell["verdict"] = None
    print_json(listing)
