"""`run`: plan the cells, run those that are new, and update the report."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from harness.api.operations.checkouts import installed_code, modules_of_sources
from harness.api.operations.noise import tell_changes_from_noise
from harness.api.operations.recording import (
    Interruption,
    Report,
    project_builder,
    read_matrix,
    recording,
)
from harness.api.operations.timing import time_in_turns, timed_scripts
from harness.engine.job import Job
from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.files import digest
from harness.history.compare import Diff, Track
from harness.history.ledger import read_ledger
from harness.judge.result import Result
from harness.plan.cell import Cell
from harness.plan.obstacles import check_range
from harness.plan.omissions import omissions
from harness.plan.planner import nothing_selected, plan_cells
from harness.plan.request import PlanRequest
from harness.plan.scripts import Script, load_scripts
from harness.plan.survey import package_to_survey
from harness.spec.flag_types import Percentage
from harness.spec.inputs import Inputs, Repeat, Text
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.validation import Many
from harness.store.results import Results, with_claims


class RunRequest(Inputs):
    """The arguments and flags of `run` and `nightly`."""

    positional = ("scripts",)

    scripts: Many[Text] = ()
    plan: PlanRequest = Field(default_factory=PlanRequest)
    overrides: Overrides = Field(default_factory=Overrides)
    repeat: Repeat = 1
    # By how much a cell may be slower than its reference.
    slower: Percentage | None = None
    options: Options = Field(default_factory=Options)

    @property
    def selection(self) -> str:
        """The hash under which this run is compared with earlier ones."""
        asked = self.plan.selection(self.scripts, self.overrides.reference, self.overrides.project)
        return asked if self.slower is None else digest([asked, self.slower])


@dataclass(frozen=True)
class Survey:
    """The results of a first look at a script with no header, oldest release first."""

    package: str
    results: list[Result]


@dataclass(frozen=True)
class RunOutcome:
    """What a run found."""

    # Of this run's own cells, in the order of the plan.
    results: Results
    surveys: list[Survey]
    # What changed since the selection's earlier runs, if the run was asked to confirm that.
    diff: Diff | None
    report: Report | None
    interruption: Interruption | None

    @property
    def missing(self) -> list[Result]:
        """The unavailable cells, less those that need a GPU in a CPU run, or several GPUs."""
        unavailable = (result for result in self.results.cells if result.verdict == "unavailable")
        return [
            result
            for result in unavailable
            if result.lock is None or result.cell.settings.gpus <= (result.cell.device == "gpu")
        ]

    @property
    def skipped(self) -> set[str]:
        """The ids of the files in which the suite itself chose to skip every test."""
        return {result.cell.id for result in self.results.cells if result.judgement.all_skipped}


def run_cells(request: RunRequest, listener: Listener, *, confirm: bool = False) -> RunOutcome:
    """Run what the request selects. With `confirm`, each change since the last run is rerun."""
    matrix, options, scripts = _load(request, listener)
    cells: list[Cell] = []
    diff = None
    with recording(options, [script.repro for script in scripts], listener) as current:
        session = current.session
        cells = _plan(request, scripts, matrix, session)
        jobs = _resolve(request, scripts, matrix, cells, session)
        if request.slower is None:
            session.run(jobs, request.repeat)
        else:
            time_in_turns(session, jobs, request.repeat)
        if confirm:
            # Only a nightly needs this, and a run with nothing new is mostly imports.
            from harness.engine.confirm import confirm_against

            track = read_ledger(current.store).tracks.get(request.selection, Track())
            diff = confirm_against(track, session, jobs)
        else:
            tell_changes_from_noise(session, jobs)
    judged = [session.results[cell.id] for cell in cells if cell.id in session.results]
    return RunOutcome(
        results=with_claims(judged),
        surveys=_surveys(scripts, request.plan, judged),
        diff=diff,
        report=current.update_report(),
        interruption=current.interruption,
    )


def list_jobs(request: RunRequest, listener: Listener) -> list[Job]:
    """The cells that the run would have. They are resolved, to see which apply, and not built."""
    matrix, options, scripts = _load(request, listener)
    with open_session(options, listener) as session:
        cells = _plan(request, scripts, matrix, session)
        return _resolve(request, scripts, matrix, cells, session)


def _load(request: RunRequest, listener: Listener) -> tuple[Matrix, Options, list[Script]]:
    matrix, options = read_matrix(request.options)
    build = project_builder(options, listener)
    modules = modules_of_sources(request.plan, request.overrides, matrix, options, listener)
    scripts = load_scripts(
        request.scripts, matrix, request.overrides, build=build, installed=installed_code(modules)
    )
    check_range(request.plan.sweep, scripts[0].repro)
    if request.slower is None:
        return matrix, options, scripts
    return matrix, options.replace(alone=True), timed_scripts(scripts, request.slower, options)


def _plan(
    request: RunRequest, scripts: list[Script], matrix: Matrix, session: Session
) -> list[Cell]:
    with session.allowing_old_listings():
        return plan_cells(scripts, matrix, request.plan, session)


def _resolve(
    request: RunRequest, scripts: list[Script], matrix: Matrix, cells: list[Cell], session: Session
) -> list[Job]:
    share = session.own_share(cells, request.selection)
    jobs = session.resolve(share)
    # A shard may have no cell of its own.
    if not (jobs or (cells and request.options.shard)):
        raise nothing_selected([script.repro for script in scripts])
    ruled_out = {cell.id for cell in share} - {job.cell.id for job in jobs}
    kept = [cell for cell in cells if cell.id not in ruled_out]
    for sentence in omissions(scripts, matrix, request.plan, kept, named=bool(request.scripts)):
        session.say(sentence)
    return jobs


def _surveys(scripts: list[Script], plan: PlanRequest, judged: Sequence[Result]) -> list[Survey]:
    surveys = []
    for script in scripts:
        if package := package_to_survey(script, plan):
            own = [result for result in judged if result.cell.repro is script.repro]
            surveys += [Survey(package, own)] if own else []
    return surveys
