"""Takes reports through triage a few at a time, and tells of each as it is done."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness.engine.progress import Listener
from harness.errors import Cancelled
from harness.judge.result import Result
from harness.triage.assessment import Assessment
from harness.triage.batch.assess import Assessor, Examination
from harness.triage.batch.report import Groups
from harness.triage.overview.write import write_overview

POLL_SECONDS = 0.02
# While reports keep coming, the overview is written again this often.
OVERVIEW_SECONDS = 10


@dataclass(frozen=True)
class Tally:
    """How far a run has come."""

    done: int
    total: int
    # Whether a tracker has pages that are not counted yet.
    more_follow: bool

    def __str__(self) -> str:
        return f"{self.done} of {self.total}{'+' if self.more_follow else ''}"


# Gets the tally whenever it moves, with the assessment that moved it, if one did.
OnTally = Callable[[Tally, Assessment | None], None]


class SessionListener(Listener):
    """Passes the progress of all of a run's sessions on, and can stop them all."""

    def __init__(self, listener: Listener) -> None:
        self.stop = threading.Event()
        self._listener = listener
        self._said: set[str] = set()

    def say(self, message: str) -> None:
        # Each session would repeat the same warnings.
        if message not in self._said:
            self._said.add(message)
            self._listener.say(message)

    def expect(self, cells: int) -> None:
        self._listener.expect(cells)

    def began(self, activity: str) -> None:
        self._listener.began(activity)

    def ended(self, activity: str) -> None:
        self._listener.ended(activity)

    def judged(self, result: Result) -> None:
        self._listener.judged(result)

    def wants_to_stop(self) -> bool:
        return self.stop.is_set() or self._listener.wants_to_stop()


class Batch:
    """One run over many reports.

    The calling thread reads them, talks to the tracker and writes the overview. Only examinations
    go to other threads, and no more of them are taken up than can run.
    """

    def __init__(self, root: Path, listener: Listener, on_tally: OnTally) -> None:
        self.sessions = SessionListener(listener)
        self.overview: Path | None = None
        self._root = root
        self._say = listener.say
        self._on_tally = on_tally
        self._guard = threading.Lock()
        # By position in the order given.
        self._done: dict[int, Assessment] = {}
        self._total, self._more_follow = 0, False
        self._running: list[Future[None]] = []
        self._in_overview, self._overview_due = 0, time.monotonic() + OVERVIEW_SECONDS

    @property
    def assessments(self) -> list[Assessment]:
        """Those that are finished, in the order in which their reports were given."""
        with self._guard:
            return [self._done[position] for position in sorted(self._done)]

    def run(self, groups: Groups, assessor: Assessor, jobs: int) -> None:
        """Assess every report. What is finished stays in `assessments`, whatever is raised."""
        with ThreadPoolExecutor(jobs, "repro-matrix-triage") as pool:
            try:
                for group in groups:
                    first = self._total
                    self._count(len(group.reports), group.more_follow)
                    is_alone = self._total == 1 and not group.more_follow
                    for position, report in enumerate(group.reports, first):
                        self._wait_until(lambda: len(self._running) < jobs)
                        step = assessor.look_at(report)
                        if isinstance(step, Assessment):
                            self._finish(position, step)
                        else:
                            work = (position, step, jobs if is_alone else 1)
                            self._running.append(pool.submit(self._examine, *work))
                self._wait_until(lambda: not self._running)
            except BaseException:
                self.sessions.stop.set()
                raise

    def pause(self, seconds: float, reason: str) -> None:
        """Wait for the tracker, while examinations go on. An interruption ends the wait."""
        length = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} minutes"
        self._say(f"{reason}. Asking again in {length}; finished reports are kept.")
        end = time.monotonic() + seconds
        self._wait_until(lambda: time.monotonic() >= end)

    def update_overview(self) -> None:
        """Write the page and the table of all that is finished, unless they show it already."""
        assessments = self.assessments
        if len(assessments) > self._in_overview:
            self.overview = write_overview(assessments, self._root)
            self._in_overview = len(assessments)
            self._overview_due = time.monotonic() + OVERVIEW_SECONDS

    def _wait_until(self, is_over: Callable[[], bool]) -> None:
        while True:
            if self.sessions.wants_to_stop():
                raise Cancelled("cancelled")
            for ended in [future for future in self._running if future.done()]:
                self._running.remove(ended)
                ended.result()
            if time.monotonic() >= self._overview_due:
                self.update_overview()
            if is_over():
                return
            time.sleep(POLL_SECONDS)

    def _examine(self, position: int, examination: Examination, cells_at_once: int) -> None:
        self._finish(position, examination(cells_at_once))

    def _count(self, reports: int, more_follow: bool) -> None:
        with self._guard:
            self._total, self._more_follow = self._total + reports, more_follow
            self._on_tally(Tally(len(self._done), self._total, more_follow), None)

    def _finish(self, position: int, assessment: Assessment) -> None:
        with self._guard:
            self._done[position] = assessment
            self._on_tally(Tally(len(self._done), self._total, self._more_follow), assessment)
