"""Twenty reports: with `triage`, and by running each right script on the same releases."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from measuring import ROOT
from whole_jobs import AgainstNox

from harness.run.request import Request

REPORTS = ROOT / "tests/acceptance/pasted"
_NAMED = ("first_bad", "last_bad", "last_good", "fixed_in", "newest")


class Triage(AgainstNox):
    """The peer is told the script, the releases and their locks, and runs each once.

    It reads no report and judges no log. So its exit statuses are checked, in place of an answer.
    """

    peer_name = "by hand"

    def ours(self) -> tuple[float, object]:
        seconds, answer = self.bench.ours("triage", REPORTS)
        self._issues = answer["issues"]
        self._statuses = [(issue["status"], issue["fixed_in"]) for issue in self._issues]
        return seconds, self._statuses

    def evidence(self) -> dict[str, Request]:
        def is_named(issue: Any, trial: Any) -> bool:
            return trial["versions"].get(issue["package"]) in filter(None, map(issue.get, _NAMED))

        return self.requests_of(self._cells(is_named))

    def peer_requests(self) -> dict[str, Request]:
        return self.requests_of(self._cells(lambda issue, trial: True))

    def peer(self) -> tuple[float, object]:
        return self.time_peer(), self._statuses

    def _cells(self, is_wanted: Callable[[Any, Any], bool]) -> Iterator[tuple[str, Path]]:
        """The ids of the cells of each report's right script, with that script."""
        for issue in (issue for issue in self._issues if issue["script"]):
            script = Path(issue["script"])
            for trial in issue["trials"]:
                if trial["cell"].startswith(f"{script.stem}/") and is_wanted(issue, trial):
                    yield trial["cell"], script
