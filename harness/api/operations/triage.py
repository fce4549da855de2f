"""`triage`: give bug reports, or a whole tracker, a status and a reply. Nothing is posted."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from harness.api.operations.recording import Interruption
from harness.engine.open import open_session
from harness.engine.options import ONLY_FOR_A_RUN, Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.envs.cache import Cache
from harness.envs.disk.cap import growing_by_at_most
from harness.envs.once import Once
from harness.envs.release import Release
from harness.errors import Cancelled, InputError
from harness.intake.github.addresses import parse_repository
from harness.report.formats.json import FORMAT
from harness.spec.flag_types import Seconds
from harness.spec.inputs import Inputs, Text, flag
from harness.spec.output_folder import TRIAGE_FOLDER
from harness.spec.validation import Backend, Device, Many
from harness.store.store import Store
from harness.triage.assessment import Assessment
from harness.triage.batch.assess import Assessor
from harness.triage.batch.new_releases import NewReleases
from harness.triage.batch.run import Batch, OnTally
from harness.triage.batch.sources import PASTED, Sources
from harness.triage.limits import DEFAULT_BUDGET_SECONDS, MOST_NEW_CACHE_BYTES, Limits


class TriageRequest(Inputs):
    """The arguments and flags of `triage`."""

    positional = ("sources",)
    not_taken = (
        *ONLY_FOR_A_RUN,
        *("matrix", "image", "platform", "set", "cluster", "fresh", "alone", "refresh"),
    )

    # Files, folders and URLs. `-` stands for `text`.
    sources: Many[Text] = ()
    text: bytes | None = None
    tracker: Annotated[str, AfterValidator(parse_repository)] | None = None
    label: Many[Annotated[str, Field(min_length=1)]] = ()
    state: Literal["open", "closed", "all"] | None = None
    limit: Annotated[int, Field(ge=1)] | None = None
    budget: Seconds = DEFAULT_BUDGET_SECONDS
    backend: Many[Backend] = ()
    device: Many[Device] = ()
    bisect: bool = True
    guess: bool = True
    # Whether to refuse where scripts would run with neither the sandbox nor a container.
    sandbox: bool = True
    options: Options = Field(default_factory=Options)

    @model_validator(mode="after")
    def _reports_or_a_tracker(self) -> Self:
        if self.sources and self.tracker:
            raise InputError("give reports or --tracker, not both")
        if not (self.sources or self.tracker):
            raise InputError("give a report's file, folder or URL, or --tracker OWNER/NAME")
        if "" in self.sources:
            raise InputError("a report's name is empty")
        for name in ("label", "state"):
            if getattr(self, name) and not self.tracker:
                raise InputError(f"{flag(name)} selects the issues of a --tracker")
        if PASTED in self.sources and self.text is None:
            raise InputError(f"{PASTED} stands for standard input. In Python, pass text=")
        return self

    @property
    def limits(self) -> Limits:
        return Limits(self.budget, self.backend, "gpu" in self.device, self.bisect, self.guess)


@dataclass(frozen=True)
class TriageOutcome:
    """The assessments that were finished, in the order in which their reports were given."""

    assessments: list[Assessment]
    # The page of them all. None if there is none.
    overview: Path | None
    # Why a tracker's list broke off. Empty if it was read to its end.
    gap: str
    interruption: Interruption | None

    def as_json(self) -> dict[str, Any]:
        issues = [assessment.model_dump(mode="json") for assessment in self.assessments]
        return {"format": FORMAT, "issues": issues}


def triage_reports(request: TriageRequest, listener: Listener, on_tally: OnTally) -> TriageOutcome:
    """Assess each report that has no stored answer which still holds, and write the overview."""
    options = request.options.replace(needs_isolation=request.sandbox)
    root = options.out / TRIAGE_FOLDER
    batch = Batch(root, listener, on_tally)
    sources = Sources(options.out, request.limit, batch.pause)
    if request.tracker:
        groups = sources.listed(request.tracker, request.state or "open", request.label)
    else:
        groups = sources.named(request.sources, request.text or b"")
    store = Store(options.out, listener.say)
    listings: Once[list[Release]] = Once()
    cache = growing_by_at_most(Cache.of_user(), MOST_NEW_CACHE_BYTES)

    def session_with(jobs: int) -> AbstractContextManager[Session]:
        return open_session(options.replace(jobs=jobs), batch.sessions, store, listings, cache)

    interruption = None
    # This one runs nothing. It shows at once whether scripts can be isolated, and asks the index.
    with session_with(1) as session:
        store.open_for_writing()
        releases, stopped = NewReleases(session), batch.sessions.wants_to_stop
        assessor = Assessor(root, options, request.limits, session_with, releases, stopped)
        try:
            batch.run(groups, assessor, options.cells_at_once)
        except (KeyboardInterrupt, Cancelled) as error:
            interruption = error
            listener.say("Interrupted. Finished reports are kept, and the same command resumes.")
    batch.update_overview()
    return TriageOutcome(batch.assessments, batch.overview, sources.gap, interruption)
