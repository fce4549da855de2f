"""From the arguments of `triage` to its reports, each of them once."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from harness.errors import InputError, Unavailable
from harness.intake.sources import is_url
from harness.triage.batch.files import pasted_report, reports_at
from harness.triage.batch.report import Group, Groups, Report

if TYPE_CHECKING:
    from harness.intake.github.client import Client

PASTED = "-"


class Sources:
    """Finds a run's reports. `wait` takes seconds and a reason, when GitHub asks for patience."""

    def __init__(self, out: Path, limit: int | None, wait: Callable[[float, str], None]) -> None:
        # Why a tracker's list broke off after its first page. Empty if it did not.
        self.gap = ""
        self._out = out
        self._limit = limit
        self._wait = wait
        self._seen: set[str] = set()
        self._client = cache(self._new_client)

    def named(self, sources: Sequence[str], pasted: bytes) -> Groups:
        """The reports in files, folders and at URLs. Raises InputError at once for a bad name."""
        reports = [report for source in sources for report in self._at(source, pasted)]
        return iter([Group(self._new(reports))])

    def listed(self, repository: str, state: str, labels: Sequence[str]) -> Groups:
        """A tracker's issues. A page is asked for only when those before it have been taken."""
        # requests is slow to import, and files do not need it.
        from harness.triage.batch.tracker import tracker_reports

        try:
            for page in tracker_reports(repository, state, labels, self._client()):
                reports = self._new(page.reports)
                is_enough = len(self._seen) == self._limit
                yield Group(reports, page.more_follow and not is_enough)
                if is_enough:
                    return
        except (InputError, Unavailable) as error:
            if not self._seen:
                raise
            self.gap = str(error)

    def _at(self, source: str, pasted: bytes) -> list[Report]:
        if source == PASTED:
            return [pasted_report(pasted)]
        if not is_url(source):
            return reports_at(source, self._out)
        from harness.triage.batch.tracker import issue_report

        return [issue_report(source, self._client())]

    def _new(self, reports: Iterable[Report]) -> list[Report]:
        """Those not met before, up to the limit. A new issue pushes an old one to the next page."""
        new = []
        for report in reports:
            if report.identity not in self._seen and len(self._seen) != self._limit:
                self._seen.add(report.identity)
                new.append(report)
        return new

    def _new_client(self) -> "Client":
        from harness.intake.github.client import Client

        return Client.of_user(self._wait)
