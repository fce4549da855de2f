"""Each cell's logs, metrics and packages for the page. What cells share is included once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from harness.judge.result import Result
from harness.judge.signature import normalise
from harness.report.html.folding import Block, folded_log, undated
from harness.report.privacy import shareable

# The page's room for logs, in characters, is divided evenly, within these bounds for each log.
LOG_ROOM, LEAST_LOG_ROOM, MOST_LOG_ROOM = 3_000_000, 900, 60_000


@dataclass(frozen=True)
class Log:
    """One stream of one cell, or else the error that kept it from being read."""

    stream: str
    blocks: list[Block]
    # The stored file, relative to the page.
    link: str | None = None
    error: str | None = None


def log_limit(cells: int, room: int = LOG_ROOM) -> int:
    """The characters that each log may take on a page with so many cells."""
    return min(max(room // max(1, 2 * cells), LEAST_LOG_ROOM), MOST_LOG_ROOM)


def read_log(stream: str, path: Path, limit: int, matched: Sequence[str], link: str | None) -> Log:
    """A stored log, folded into about `limit` characters."""
    try:
        return Log(stream, folded_log(path, limit, matched), link)
    except OSError as error:
        return Log(stream, [], error=error.strerror or "unknown error")


@dataclass(frozen=True)
class CellEvidence:
    """What one cell's panel shows."""

    logs: list[Log]
    metrics: dict[str, str]
    # The number of its list in `Evidence.package_lists`.
    packages: int
    # Its lines, as indexes into the `lines` of `Evidence.shared`.
    stderr: list[int]


class Evidence:
    """The evidence of every cell by id, with the package lists and log lines that they share."""

    def __init__(self, results: Sequence[Result], out: Path) -> None:
        self._limit = log_limit(len(results))
        self._out = out
        self._normalise = cache(normalise)
        self._shareable = cache(shareable)
        self._lines: dict[str, int] = {}
        self.package_lists: dict[tuple[tuple[str, str], ...], int] = {}
        self.cells = {result.cell.id: self._gather(result) for result in results}

    @property
    def shared(self) -> dict[str, Any]:
        """What the page's script needs to compare two cells, beyond the page's own text."""
        return {"lines": list(self._lines)}

    def _gather(self, result: Result) -> CellEvidence:
        matched = [self._shareable(line) for line in result.judgement.matched]
        streams = (("stderr", result.stderr), ("stdout", result.stdout))
        logs = [self._log(stream, path.absolute(), matched) for stream, path in streams if path]
        stderr = [
            self._lines.setdefault(text, len(self._lines))
            for log in logs
            if log.stream == "stderr"
            for block in log.blocks
            for line in block.lines
            for text in ["[cut here]" if block.kind == "cut" else self._normalise(undated(line))]
        ]
        packages = tuple(sorted(result.packages.items()))
        units = result.cell.repro.units
        return CellEvidence(
            logs,
            {n: f"{v:.6g} {units.get(n, '')}".strip() for n, v in result.judgement.metrics.items()},
            self.package_lists.setdefault(packages, len(self.package_lists)),
            stderr,
        )

    def _log(self, stream: str, path: Path, matched: Sequence[str]) -> Log:
        inside = f"{self._out.as_posix()}/"
        place = path.as_posix()
        link = quote(place.removeprefix(inside)) if place.startswith(inside) else None
        return read_log(stream, path, self._limit, matched, link)
