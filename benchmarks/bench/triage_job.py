"""Twenty reports: with `triage`, and by running each right script on the same releases."""

import os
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
        # With no cap set, a triage keeps to a limit of its own, and pays for that in time.
        variables = {n: value for n, value in os.environ.items() if n != "REPRO_MATRIX_CACHE_CAP"}
        seconds, answer = self.bench.ours("triage", REPORTS, env=variables)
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
