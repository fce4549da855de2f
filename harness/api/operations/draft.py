"""`draft`: write a bug report for the maintainers, from stored results."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator

from harness.api.operations.recording import read_matrix, report_on
from harness.draft.case import Case, NotReproduced, case_of, results_of
from harness.draft.render import Draft, draft_of
from harness.engine.confirm import job_as_stored
from harness.engine.open import open_session
from harness.engine.options import DEFAULT_OUT, Options
from harness.engine.progress import Listener
from harness.errors import InputError, Unavailable, nearest
from harness.files import write_atomically
from harness.frameworks.trackers import REPOSITORIES
from harness.judge.result import Result
from harness.plan.scripts import load_one_script
from harness.spec.flag_types import UserPath
from harness.spec.inputs import Inputs, Text
from harness.spec.matrix import Matrix, find_matrix, load_matrix
from harness.spec.repro import Repro
from harness.store.store import Store

_SUFFIXES = {"issue": ".md", "comment": ".comment.md", "notebook": ".ipynb", "script": ".py"}


def _check_repository(name: str) -> str:
    if name not in REPOSITORIES:
        raise ValueError(f"unknown repository {name!r}.{nearest(name, REPOSITORIES)}")
    return name


class DraftRequest(Inputs):
    """The arguments and flags of `draft`."""

    positional = ("script",)

    # None for all of the matrix's repros.
    script: Text | None = None
    to: Annotated[str, AfterValidator(_check_repository)] | None = None
    format: Literal["issue", "comment", "notebook", "script"] = "issue"
    variant: str | None = None
    matrix: UserPath | None = None
    out: UserPath = DEFAULT_OUT


def draft_script(request: DraftRequest, listener: Listener) -> Draft:
    """The draft for the request's script. Raises NotReproduced if no result shows its bug."""
    if not request.script:
        raise InputError("name the script to write a draft for")
    matrix, store = load_matrix(find_matrix(request.matrix)), Store(request.out, listener.say)
    return _draft(request.script, request, matrix, store, listener)


def draft_all(request: DraftRequest, listener: Listener) -> list[Path]:
    """Write a draft to OUT/drafts for each of the matrix's repros that reproduced."""
    matrix, store = load_matrix(find_matrix(request.matrix)), Store(request.out, listener.say)
    written = []
    for name, file in matrix.scripts().items():
        target = request.out / "drafts" / (name + _SUFFIXES[request.format])
        try:
            write_atomically(target, _draft(str(file), request, matrix, store, listener).text)
            written.append(target)
        except NotReproduced as refusal:
            target.unlink(missing_ok=True)
            listener.say(f"Skipped {refusal}")
    if not written:
        raise InputError(
            f"--out {request.out}: no repro was reproduced here. Run `repro-matrix run`"
        )
    return written


def _draft(
    name: str, request: DraftRequest, matrix: Matrix, store: Store, listener: Listener
) -> Draft:
    repro = load_one_script(name, matrix, None, "a draft").repro
    case = _confirmed_case(repro, request.variant, store, listener)
    case = replace(case, matrix_variables=dict(matrix.variables))
    return draft_of(case, request.to, request.format)


def _confirmed_case(repro: Repro, variant: str | None, store: Store, listener: Listener) -> Case:
    """The case for the bug, once each cell that it rests on has run as maintainers will: fresh."""
    tried: set[str] = set()
    try:
        while True:
            case = case_of(*results_of(repro, store), variant)
            forks = (r for r in case.witnesses if r.forked and r.cell.id not in tried)
            if not (fork := next(forks, None)):
                return case
            tried.add(fork.cell.id)
            listener.say(f"Confirming {fork.cell.id} in a fresh process.")
            try:
                _run_fresh(fork, repro, store, listener)
            except (InputError, Unavailable, OSError) as error:
                listener.say(f"It could not be confirmed here: {error}. Run it with --fresh.")
    finally:
        if tried:
            # A draft can be had from a store that cannot be written to.
            with suppress(OSError):
                report_on(store, store.out)


def _run_fresh(forked: Result, script: Repro, store: Store, listener: Listener) -> None:
    """Add a run of this one cell in a fresh process."""
    assert forked.lock
    _, options = read_matrix(Options.from_words(forked.cell.flags, out=store.out))
    with open_session(options, listener, store) as session:
        job = job_as_stored(session, forked.cell, forked.lock, forked.key, script)
        [result] = session.run([job], fresh=True)
        if not result.attempts:
            raise Unavailable(result.judgement.reason)
        session.save(complete=True)
