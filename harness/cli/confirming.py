"""Running stored cells again to confirm them, with the locks and flags that they had."""

import os
from collections.abc import Sequence
from dataclasses import replace

import click

from harness.cli import choosing, running
from harness.cli.choosing import Flags
from harness.cli.progress import LiveProgress
from harness.cli.verbs.run import run
from harness.engine.confirm import rerun
from harness.engine.job import Job
from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.session import Session
from harness.envs.lock import Lock
from harness.errors import InputError, Unavailable
from harness.history.compare import Diff
from harness.judge.result import Result
from harness.plan.cell import Cell
from harness.report.write import write_report
from harness.spec.matrix import Matrix, find_matrix, load_matrix
from harness.spec.repro import Repro
from harness.store.manifest import Manifest
from harness.store.results import current_results
from harness.store.store import Store


def confirm_stored(store: Store, selection: str, diff: Diff, scripts: Sequence[str]) -> None:
    """Adds a run that repeats the stored one, with more attempts at the cells that changed."""
    whole = _whole_run(store, selection, diff.run)
    doubted = {change.id for change in diff.unconfirmed}
    records = [record for record in whole.cells if record.id in doubted] if whole else []
    if not (whole and records):
        return
    try:
        given, matrix, options = _as_it_ran(records[0].flags, store)
        named = choosing.choose_repros(scripts, matrix, given) if scripts else []
    except (InputError, click.ClickException) as error:
        click.echo(f"Nothing can be rerun: {error}", err=True)
        return
    with LiveProgress() as progress, open_session(options, progress) as lab:
        jobs = []
        for record in records:
            try:
                path = whole.repros[record.repro].path
                found = [repro for repro in named if repro.name == record.repro]
                [now] = found or choosing.choose_repros([path], matrix, given)
                lock = whole.locks[record.lock or ""]
                jobs.append(_same_job(lab, whole.cell(record), lock, record.key, now))
            except (InputError, Unavailable) as error:
                progress.say(f"{record.id} cannot be rerun: {error}")
        lab.run(jobs)
        rerun(lab, jobs, diff.unconfirmed)
        again = lab.manifest(complete=True)
    if newer := {record.id: record for record in again.cells}:
        cells = tuple(newer.get(record.id, record) for record in whole.cells)
        repeat = whole.replace(run=again.run, started=again.started, shard=None, cells=cells)
        store.add_manifest(repeat.replace(confirms=diff.run))
        write_report(current_results(store), store.out)


def _whole_run(store: Store, selection: str, name: str) -> Manifest | None:
    """With its shards joined."""
    wanted = (name, selection, True)
    whole = None
    for part in store.manifests(lambda m: (m["run"], m.get("selection"), m["complete"]) == wanted):
        whole = whole or part
        whole = whole.replace(
            repros=part.repros | whole.repros,
            environments=part.environments | whole.environments,
            locks=part.locks | whole.locks,
            cells=tuple({cell.id: cell for cell in part.cells + whole.cells}.values()),
        )
    return whole


def confirm_fork(store: Store, forked: Result, now: Repro) -> None:
    """Adds a run of this one cell in a fresh process. Raises Unavailable if there can be none."""
    assert forked.lock
    try:
        options = _as_it_ran(forked.cell.flags, store)[2]
    except (InputError, click.ClickException) as error:
        raise Unavailable(str(error)) from None
    with LiveProgress() as progress, open_session(options, progress) as lab:
        job = _same_job(lab, forked.cell, forked.lock, forked.key, now)
        [result] = lab.run([job], fresh=True)
        if not result.attempts:
            raise Unavailable(result.judgement.reason)
        lab.save(complete=True)


def _as_it_ran(flags: tuple[str, ...], store: Store) -> tuple[Flags, Matrix, Options]:
    words = [os.path.expanduser(word) for word in flags]
    given = run.make_context("run", [*words, "--out", str(store.out)]).params
    matrix = load_matrix(find_matrix(given["matrix"]))
    return given, matrix, replace(running.options_from(given, matrix), flags=flags)


def _same_job(lab: Session, cell: Cell, lock: Lock, key: str | None, now: Repro) -> Job:
    if now.digest != cell.repro.digest:
        raise Unavailable("its script has been edited since")
    cell = replace(cell, repro=cell.repro.replace(files=now.files))
    # A manifest keeps no lock for a writer or a reference, and an image must be looked at again.
    resolved = lab.resolve([cell]) if cell.earlier or lock.taken_as_is else []
    job = replace(resolved[0], lock=lock) if resolved else Job(cell, lock)
    if lab.key(job) != key:
        raise Unavailable("its variables or this machine differ from those of the run")
    return job
