"""Times a whole job, from a user's question to its answer, beside a peer and a floor."""

import sys
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from measuring import Bench, ratios, spread
from peer import failed_in_nox, lay_out, time_nox

from harness.engine.job import request_for
from harness.engine.options import Options
from harness.run.request import Request
from harness.store.results import current_results
from harness.store.store import Store


class WholeJob(ABC):
    """One question, and two ways to its answer. Ours runs first, so a peer may use its results."""

    peer_name: str

    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        # By key, whether each cell that was handed to a noxfile exited with 0 when we ran it.
        self._succeeded: dict[str, bool] = {}

    @abstractmethod
    def ours(self) -> tuple[float, object]:
        """The seconds that we take, and our answer."""

    @abstractmethod
    def evidence(self) -> dict[str, Request]:
        """The runs that our last answer rests on, which no tool could do without."""

    def prepare_peer(self) -> None:  # noqa: B027
        """Take from our results what the peer is told for free, before they are cleared."""

    @abstractmethod
    def peer(self) -> tuple[float, object]:
        """The seconds that the peer takes, and its answer in the same form as ours."""

    def requests_of(self, cells: Iterable[tuple[str, Path]]) -> dict[str, Request]:
        """The stored cells with these ids, each with the script beside its id, by their keys."""
        stored = current_results(Store(self.bench.folder / "reports", sys.exit))
        results = {result.cell.id: result for result in (*stored.cells, *stored.trials)}
        requests = {}
        for name, script in cells:
            if (result := results[name]).observation and result.lock and result.key:
                repro = result.cell.repro
                repro = repro.replace(files={repro.filename: script.read_bytes()})
                options = Options(timeout=result.observation.timeout_seconds)
                cell = replace(result.cell, repro=repro)
                requests[result.key] = request_for(cell, result.lock, options)
                self._succeeded[result.key] = result.observation.ending.status == 0
        return requests

    def check_noxfile(self, keys: Iterable[str]) -> None:
        """Stop unless the noxfile's last run of these cells ended as ours did."""
        failed = failed_in_nox(self.bench)
        if differ := [key for key in keys if self._succeeded[key] == (key in failed)]:
            sys.exit(f"the noxfile did other work: these ended differently: {differ}")


def compare(bench: Bench, job: WholeJob) -> Iterator[str]:
    """The lines of a job's result. Warm caches have all that a side left but its results."""
    figures: dict[str, list[float]] = defaultdict(list)
    for _ in range(bench.rounds):
        for name, value in _round(bench, job):
            figures[name].append(value)
            # Told at once, so that a check which stops a long round loses no figure.
            print(f"    {name}: {value:.2f}", file=sys.stderr)
    for state in ("empty", "warm")[: 1 + bench.warm]:
        ours, theirs = figures[f"ours {state}"], figures[f"peer {state}"]
        times = f"{job.peer_name} {spread(theirs, ' s', 1)}, we {spread(ours, ' s', 1)}"
        yield f"from {state} caches, {ratios(theirs, ours)} as fast: {times}"
    yield f"the same command again: {spread(figures['again'], ' s', 1)}"
    theirs, ours = (spread(figures[f"{side} disk"], " GB") for side in ("peer", "ours"))
    yield f"on disk: {job.peer_name} {theirs}, we {ours}"
    yield f"the most disk that we used at one time: {spread(figures['ours peak'], ' GB')}"
    downloads, scripts = figures["downloads"], figures["scripts"]
    floor = [sum(parts) for parts in zip(downloads, scripts, strict=True)]
    yield (
        f"the floor is {spread(floor, ' s', 1)}: {spread(downloads, ' s', 1)} to download and "
        f"unpack, and {spread(scripts, ' s', 1)} for imports and scripts"
    )


def _round(bench: Bench, job: WholeJob) -> Iterator[tuple[str, float]]:
    bench.clear("peer")
    bench.clear_caches()
    (seconds, answer), peak = bench.with_peak_disk(job.ours)
    yield from (("ours empty", seconds), ("ours disk", bench.disk() / 1e9))
    yield "ours peak", peak / 1e9
    yield "again", _checked(job.ours(), answer)
    if bench.warm:
        bench.clear("reports")
        yield "ours warm", _checked(job.ours(), answer)
    job.prepare_peer()
    lay_out(bench, evidence := job.evidence())
    bench.clear_caches()
    yield "downloads", time_nox(bench, "--install-only")
    # Once to write the bytecode, which is no part of the floor.
    time_nox(bench, "-R")
    yield "scripts", time_nox(bench, "-R")
    job.check_noxfile(evidence)
    bench.clear_caches()
    yield "peer empty", _checked(job.peer(), answer)
    yield "peer disk", bench.disk() / 1e9
    if bench.warm:
        yield "peer warm", _checked(job.peer(), answer)


def _checked(timing: tuple[float, object], answer: object) -> float:
    if timing[1] != answer:
        sys.exit(f"the answers differ: {timing[1]} against {answer}")
    return timing[0]


class AgainstNox(WholeJob):
    """A job whose peer is a noxfile that is handed the locks of the cells to run."""

    _requests: dict[str, Request]
    _is_laid_out = False

    @abstractmethod
    def peer_requests(self) -> dict[str, Request]:
        """What the noxfile runs."""

    def prepare_peer(self) -> None:
        self._requests, self._is_laid_out = self.peer_requests(), False

    def time_peer(self) -> float:
        """The seconds of the noxfile. A second run keeps the environments of the first."""
        if not self._is_laid_out:
            lay_out(self.bench, self._requests)
        seconds = time_nox(self.bench, *["-R"] * self._is_laid_out)
        self._is_laid_out = True
        self.check_noxfile(self._requests)
        return seconds
