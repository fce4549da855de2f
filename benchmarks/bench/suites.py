"""The same tests with us and with pytest alone, in the same built environments."""

import re
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from measuring import OURS, WORK, Bench, ratios, spread, timed

from harness.envs.cache import Cache
from harness.frameworks.variables import backend_variables

FILES, BACKEND = 5, "numpy"
RELEASES = [f"3.{minor}.0" for minor in range(3, 13)]
# One day for all, so that the environments differ only in Keras.
AS_OF = "2025-11-01"

_TOTAL = re.compile(r"(\d+) (passed|failed)")


class Timing(NamedTuple):
    """One side's round: its seconds, those of its processes' CPU, and how many tests ended how."""

    seconds: float
    cpu_seconds: float
    counts: Counter[str]


def race(bench: Bench, source: str) -> Iterator[str]:
    """Time `FILES` copies of a file of tests on each release."""
    project, files = _write_project(bench, source)
    pythons = _prepare(bench, project, files[0])
    sides: dict[str, Callable[[], Counter[str]]] = {
        "we": partial(_ours, bench, project),
        "pytest, a process for each file": partial(
            _pytest, bench, project, [(python, name) for python in pythons for name in files]
        ),
        "pytest, a process for each release": partial(
            _pytest, bench, project, [(python, ".") for python in pythons]
        ),
    }
    rounds: dict[str, list[Timing]] = {name: [] for name in sides}
    for number in range(bench.rounds):
        bench.clear("reports")
        # The last side is far from the others, so one round of it says enough.
        for name, side in reversed(list(sides.items())[: 2 if number else 3]):
            rounds[name].append(_timing(side))
    ours, *theirs = rounds.values()
    if any(timing.counts != ours[0].counts for side in rounds.values() for timing in side):
        sys.exit(f"the sides did other work: {rounds}")
    yield f"{ours[0].counts['passed']:,} passed and {ours[0].counts['failed']:,} failed, each way"
    yield f"we: {spread([timing.seconds for timing in ours], ' s', 1)}"
    for name, side in zip(list(rounds)[1:], theirs, strict=True):
        seconds = [timing.seconds for timing in side]
        each = [1000 * timing.cpu_seconds / timing.counts.total() for timing in side]
        yield f"{name}: {spread(seconds, ' s', 1)}, or {spread(each, ' ms', 2)} of CPU a test"
        beside = [timing.seconds for timing in ours[: len(side)]]
        yield f"  we take {ratios(beside, seconds)} as long"


def side_by_side(bench: Bench, source: str) -> Iterator[str]:
    """Run both sides at once with one job each, so that the machine's drift hits both alike."""
    project, files = _write_project(bench, source)
    runs = [(python, name) for python in _prepare(bench, project, files[0]) for name in files]
    alone = replace(bench, jobs=1)
    sides = partial(_ours, alone, project), partial(_pytest, alone, project, runs)
    ours, theirs = [], []
    for _ in range(bench.rounds):
        bench.clear("reports")
        with ThreadPoolExecutor(len(sides)) as pool:
            own, other = pool.map(_timing, sides)
        if own.counts != other.counts:
            sys.exit(f"the sides did other work: {own.counts} against {other.counts}")
        ours.append(own.seconds)
        theirs.append(other.seconds)
    yield f"we: {spread(ours, ' s', 1)}; pytest, a process for each file: {spread(theirs, ' s', 1)}"
    yield f"  we take {ratios(ours, theirs)} as long"


def _write_project(bench: Bench, source: str) -> tuple[Path, list[str]]:
    """A folder with `FILES` copies of a file of tests, and their names."""
    project = bench.folder / "suite"
    bench.clear("suite", "pycache")
    project.mkdir()
    (project / "pytest.ini").write_text("[pytest]\n")
    files = [f"test_{number}.py" for number in range(FILES)]
    for name in files:
        shutil.copy(WORK / source, project / name)
    return project, files


def _timing(side: Callable[[], Counter[str]]) -> Timing:
    began, cpu = time.perf_counter(), _cpu_of_children()
    counts = side()
    return Timing(time.perf_counter() - began, _cpu_of_children() - cpu, counts)


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _selection() -> list[str]:
    environments = (f"--env=keras=={release}" for release in RELEASES)
    return [*environments, f"--backend={BACKEND}", f"--as-of={AS_OF}"]


def _prepare(bench: Bench, project: Path, file: str) -> list[str]:
    """Build the environments and compile each side's bytecode. Returns the Pythons."""
    cells = bench.ours("run", project / file, *_selection())[1]["cells"]
    built = [installed for _, installed in Cache.of_user().built()]

    def python_of(cell: dict[str, Any]) -> str:
        return next(one.python for one in built if one.lock.versions == cell["packages"])

    pythons = list(map(python_of, cells))
    _pytest(bench, project, [(python, "--collect-only") for python in pythons])
    return pythons


def _ours(bench: Bench, project: Path) -> Counter[str]:
    """The command as a user types it, with the table that it prints and its report."""
    flags = [flag for flag in bench.flags if flag != "--json"]
    return _totals(timed(*OURS, "run", project, *_selection(), *flags)[1].replace(",", ""))


def _pytest(bench: Bench, project: Path, runs: Sequence[tuple[str, str]]) -> Counter[str]:
    """Run pytest with each Python and argument, as many at once as we run cells."""
    # Bytecode that pytest wrote into the environments would speed up our side too.
    variables = {"HOME": str(bench.folder), "PYTHONPYCACHEPREFIX": str(bench.folder / "pycache")}
    variables |= backend_variables(BACKEND, "cpu")

    def last_line(run: tuple[str, str]) -> str:
        command = [run[0], "-m", "pytest", run[1]]
        done = subprocess.run(command, cwd=project, env=variables, capture_output=True, text=True)
        return done.stdout.strip().rpartition("\n")[2]

    with ThreadPoolExecutor(bench.jobs) as pool:
        return _totals("\n".join(pool.map(last_line, runs)))


def _totals(printed: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for count, state in _TOTAL.findall(printed):
        counts[state] += int(count)
    return counts
