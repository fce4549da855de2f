"""One report of a batch, from its source to its record. Whatever it holds, it gets a status."""

import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.engine.options import Options
from harness.engine.session import Session
from harness.errors import Cancelled, ReproMatrixError
from harness.files import digest, locked
from harness.intake.asks import Ask
from harness.intake.thread import Thread
from harness.text import one_line, shortened
from harness.triage.assessment import Assessment
from harness.triage.batch.names import claim_folder
from harness.triage.batch.new_releases import NewReleases
from harness.triage.batch.records import (
    RULES_VERSION,
    basis_of,
    clear_record,
    load_record,
    save_record,
)
from harness.triage.batch.report import Report, Unreadable, check_size
from harness.triage.examine import examine
from harness.triage.limits import Limits

_A_READABLE_REPORT = Ask(kind="script", what="a short script that shows the problem, as text")
_NO_THREAD = Thread("", ())

# Takes how many cells may run at once.
SessionOpener = Callable[[int], AbstractContextManager[Session]]
# The work that a report still needs. It takes the same number.
Examination = Callable[[int], Assessment]


@dataclass(frozen=True)
class Assessor:
    """Gives reports their assessments, and keeps each in a folder below `root`."""

    root: Path
    options: Options
    limits: Limits
    open_session: SessionOpener
    new_releases: NewReleases
    wants_to_stop: Callable[[], bool]

    def look_at(self, report: Report) -> Assessment | Examination:
        """A report's assessment, if that takes no session. Or else the work, for any thread."""
        folder = claim_folder(self.root, report.stem, report.identity)
        thread = _NO_THREAD
        try:
            thread = report.read(folder)
            check_size(thread)
        except Unreadable as error:
            return _keep_unreadable(folder, _unreadable(report.source, thread, error))
        except Cancelled:
            raise
        except Exception as error:
            # An earlier answer stays in the folder, since the report may not have changed.
            return _untested(report.source, thread, error)
        basis = basis_of(thread, self.options, self.limits)
        stored = None if self.options.rerun else load_record(folder, basis, report.source)
        if stored and self._still_holds(stored):
            return stored
        return partial(self._examine, thread, report.source, folder, basis)

    def _still_holds(self, stored: Assessment) -> bool:
        # The GPU that was asked for and missing may be there now.
        lacked_gpu = self.limits.gpu and stored.status == "needs-gpu"
        if lacked_gpu or stored.status == "untested":
            return False
        return not self.new_releases.outdate(stored.as_of)

    def _examine(
        self, thread: Thread, source: str, folder: Path, basis: str, cells_at_once: int
    ) -> Assessment:
        try:
            with (
                # Another run into the same output folder may have come to the same report.
                locked(folder / ".lock", stopped=self.wants_to_stop),
                self.open_session(cells_at_once) as session,
            ):
                clear_record(folder)
                complete = False
                try:
                    assessment = examine(thread, source, folder, session, self.limits)
                    complete = True
                finally:
                    session.save(complete=complete)
                return save_record(folder, basis, assessment, list(session.results.values()))
        except Exception as error:
            # Work that a stop cut short can fail in any way.
            if isinstance(error, Cancelled) or self.wants_to_stop():
                raise Cancelled("cancelled") from None
            # If this fails too, as on a full disk, no later report would fare better.
            return save_record(folder, basis, _untested(source, thread, error), ())


def _keep_unreadable(folder: Path, assessment: Assessment) -> Assessment:
    basis = digest([assessment.title, assessment.reason, RULES_VERSION])
    if stored := load_record(folder, basis, assessment.source):
        return stored
    clear_record(folder)
    return save_record(folder, basis, assessment, ())


def _unreadable(source: str, thread: Thread, error: Unreadable) -> Assessment:
    return Assessment(
        source=source,
        title=_brief(thread.title),
        url=thread.url,
        status="needs-info",
        reason=f"The report cannot be read: {_brief(str(error))}.",
        asks=(_A_READABLE_REPORT,),
    )


def _untested(source: str, thread: Thread, error: Exception) -> Assessment:
    if isinstance(error, ReproMatrixError | OSError):
        cause = _brief(str(error))
    else:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{Path(frame.filename).name}:{frame.lineno}"
        cause = f"repro-matrix itself failed, at {place}, with {_brief(repr(error))}"
    return Assessment(
        source=source,
        title=_brief(thread.title),
        url=thread.url,
        status="untested",
        reason=f"It could not be tried: {cause}.",
        complete=False,
    )


def _brief(text: str) -> str:
    return shortened(one_line(text), 300).removesuffix(".")
