"""`draft`: write a bug report for the maintainers, from stored results."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from pydantic import AfterValidator

from harness.api.operations.checkouts import installed_code
from harness.api.operations.recording import read_matrix, report_on
from harness.draft.case import Case, NotReproduced, case_of, results_of
from harness.draft.proving import Prover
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

# In the output folder. It is a store of its own, so that no report takes these runs for results.
DRAFT_RUNS = ".draft-runs"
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
    # None for a comment if the bug is fixed or has a thread, and otherwise an issue.
    format: Literal["issue", "comment", "notebook", "script"] | None = None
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
        target = request.out / "drafts" / (name + _SUFFIXES[request.format or "issue"])
        try:
            draft = _draft(str(file), request, matrix, store, listener)
            write_atomically(target, draft.text)
            written.append(target)
            for note in draft.advice:
                listener.say(f"{name}: {note}")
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
    # If it lies in a checkout, it is read as it was when it last ran.
    stored = (run.repros.get(Path(name).stem) for run in store.manifests())
    installed = installed_code(next((one.installed for one in stored if one), ()))
    repro = load_one_script(name, matrix, None, "a draft", installed).repro
    case = _confirmed_case(repro, request.variant, store, listener)
    case = replace(case, matrix_variables=dict(matrix.variables))
    case, how_it_was_checked = _proved(case, store, listener)
    draft = draft_of(case, request.to, request.format)
    return replace(draft, advice=[*draft.advice, how_it_was_checked])


def _proved(case: Case, results: Store, listener: Listener) -> tuple[Case, str]:
    """The case with a script that was run as it stands, if that can be done here, and a note."""
    try:
        with _store_for_scripts(results, listener) as store:
            _, options = read_matrix(Options.from_words(case.example.cell.flags, out=store.out))
            with (
                open_session(options, listener, store) as session,
                session.activity("the draft's script"),
            ):
                return Prover(case, session, store).prove()
    except (InputError, Unavailable, OSError) as error:
        return case, (
            f"The script could not be run here: {str(error).rstrip('.')}. So it is offered as it "
            "was written, with the log of the stored run."
        )


@contextmanager
def _store_for_scripts(results: Store, listener: Listener) -> Iterator[Store]:
    """Where the runs of drafted scripts are kept. Beside read-only results, they are not kept."""
    if os.access(results.out, os.W_OK):
        yield Store(results.out / DRAFT_RUNS, listener.say)
    else:
        with TemporaryDirectory() as folder:
            yield Store(Path(folder), listener.say)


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
