"""What is measured. Each function gives the lines of its result."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator

import commit_job
import psutil
import release_job
import suite_job
import suite_page
import suites
import triage_job
from measuring import OURS, ROOT, WORK, Bench, ratios, spread, timed
from peer import race
from whole_jobs import compare

from harness.api.operations.envs import list_cache
from harness.engine.progress import Listener
from harness.envs.cache import Cache

FIT = str(WORK / "fit_save_load.py")
KERAS = [f"3.{minor}.0" for minor in (3, 6, 7, 10, 4, 5, 8, 9, 11, 12)]
# A short command is timed more often, since it costs little.
SHORT_ROUNDS = 9


def _beside_one_tensorflow(releases: list[str]) -> list[str]:
    return [f"--env=keras=={release} tensorflow==2.17.0" for release in releases]


def bisect(bench: Bench) -> Iterator[str]:
    """Which of 41 Keras releases fixed a bug, against a binary search over `uv run`"""
    return compare(bench, release_job.ReleaseBisect(bench))


def commits(bench: Bench) -> Iterator[str]:
    """Which of 256 commits brought a bug, against `git bisect run`"""
    return compare(bench, commit_job.CommitBisect(bench))


def triage(bench: Bench) -> Iterator[str]:
    """Twenty reports, against running each right script on the same releases"""
    return compare(bench, triage_job.Triage(bench))


def upgrade(bench: Bench) -> Iterator[str]:
    """1,000 tests on five Keras releases, against `nox -j`"""
    return compare(bench, suite_job.SuiteOnReleases(bench))


def variants(bench: Bench) -> Iterator[str]:
    """4 Keras releases on one TensorFlow, with 6 variants each"""
    return race(bench, FIT, *_beside_one_tensorflow(KERAS[:4]), in_detail=True)


def default(bench: Bench) -> Iterator[str]:
    """The default profile"""
    return race(bench)


def idle(bench: Bench) -> Iterator[str]:
    """The default profile with nothing new"""
    cells = bench.ours("run")[1]["cells"]
    # Every run tries a broken import again, as when a new NumPy has broken `latest`.
    retried = {c["repro"] for c in cells if c["verdict"] == "unavailable" and c["attempts"]}
    kept = [cell["repro"] for cell in cells if cell["repro"] not in retried]
    named = sorted(set(kept)) if retried else []
    yield f"{len(kept)} of {len(cells)} cells"
    flags = (*named, "--out", str(bench.folder / "reports"))
    nox = (sys.executable, "-m", "nox", "-s", "matrix", "--", *flags)
    commands = {"nox -s matrix": nox, "repro-matrix run": (*OURS, "run", *flags)}
    if bubblewrap := shutil.which("bwrap"):
        offline = (bubblewrap, "--dev-bind", "/", "/", "--unshare-net")
        commands["nox -s matrix, offline"] = (*offline, *nox)
    for name, command in commands.items():
        yield f"{name}: {spread([timed(*command)[0] for _ in range(SHORT_ROUNDS)], ' s')}"


def releases(bench: Bench) -> Iterator[str]:
    """One script over the Keras 3 releases on jax"""
    return race(bench, FIT, "--variant=default", "--sweep=keras>=3,<=3.16", "--backend=jax")


def shrink(bench: Bench) -> Iterator[str]:
    """Candidates a minute in a shrink"""
    script, bad, good = WORK / "buried_bug.py", "keras==3.12.4", "keras==3.13.0"
    where = ("--env", bad, "--good", good, "--symptom", "static shape lost")
    bench.ours("run", script, "--env", bad, "--env", good, "--backend=tensorflow")

    def rate(*flags: str) -> float:
        # To the end, so that both ways try the same candidates.
        output = ("-o", bench.folder / "small.py", "--budget", "3600")
        answer = bench.ours("shrink", script, *where, *output, *flags)[1]
        return 60 * answer["candidates"] / answer["seconds"]

    fresh, forked = zip(*((rate("--fresh"), rate()) for _ in range(bench.rounds)), strict=True)
    yield f"{ratios(forked, fresh)} fresh processes"
    yield f"fresh {spread(fresh, '', 0)}, forked {spread(forked, '', 0)}"


def usage(bench: Bench) -> Iterator[str]:
    """--help"""
    yield spread([timed(*OURS, "--help")[0] for _ in range(SHORT_ROUNDS)], " s")


def overhead(bench: Bench) -> Iterator[str]:
    """Our own cost for each cell, one at a time"""
    script = bench.folder / "empty.py"

    def run(cells: int, code: str, where: str) -> tuple[float, int]:
        named = "".join(f"# v{n} = {{ args = [{n}] }}\n" for n in range(1, cells))
        script.write_text(f"# /// script\n# [tool.repro.variants]\n{named}# ///\n{code}\n")
        bench.clear("reports")
        return _timed_with_memory(*OURS, "run", str(script), where, *bench.flags, "--jobs=1")

    def measure(cells: int, code: str, where: str, not_ours: Callable[[], float]) -> str:
        costs, peaks = [], []
        for _ in range(bench.rounds):
            (one, _), (seconds, peak) = run(1, code, where), run(cells, code, where)
            costs.append(1000 * ((seconds - one) / (cells - 1) - not_ours()))
            peaks.append(peak)
        return f"{spread(costs, ' ms', 1)}, and {max(peaks) / 1e6:.0f} MB of memory"

    fresh = ("pass", "--env=six")
    forked = ("import os, keras\nos._exit(0)", *_beside_one_tensorflow(KERAS[:1]))
    for kind in (fresh, forked):
        run(1, *kind)
    [python] = [e.python for _, e in Cache.of_user().built() if list(e.lock.packages) == ["six"]]

    def plain_python() -> float:
        return statistics.mean(timed(python, os.devnull)[0] for _ in range(100))

    for cells in (200, 2000):
        yield f"{cells:,} fresh cells, less Python's start: {measure(cells, *fresh, plain_python)}"
    yield f"200 forks of TensorFlow: {measure(200, *forked, lambda: 0)}"


def _timed_with_memory(*command: str) -> tuple[float, int]:
    """The peak of this one process, which `wait4` would mix with those of its children."""
    began, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen(command, cwd=ROOT, **quiet) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{' '.join(command)} exited {process.returncode}")
    return time.perf_counter() - began, peak


def disk(bench: Bench) -> Iterator[str]:
    """Ten environments that differ only in Keras"""
    bench.clear_environments()
    bench.ours(
        "run", FIT, "--variant=default", "--as-of=2025-11-01", *_beside_one_tensorflow(KERAS)
    )
    listing = list_cache(Listener())
    built = listing.environments
    one, ten = max(environment.size for environment in built), listing.local_size
    yield f"{ten / one:.2f}× the disk of one: {len(built)} take {ten / 1e9:.2f} GB"


def suite(bench: Bench) -> Iterator[str]:
    """5,000 small tests of Keras on ten releases"""
    return suites.race(bench, "layer_tests.py")


def cost(bench: Bench) -> Iterator[str]:
    """The tests of `suite`, with both sides at once on a core each"""
    return suites.side_by_side(bench, "layer_tests.py")


def empty(bench: Bench) -> Iterator[str]:
    """5,000 empty tests on ten releases"""
    return suites.race(bench, "empty_tests.py")


def page(bench: Bench) -> Iterator[str]:
    """The page of 5,000 tests on ten releases, of which 1,000 fail"""
    return suite_page.measure(bench)


WORKS: dict[str, Callable[[Bench], Iterator[str]]] = {
    work.__name__: work
    for work in (
        bisect,
        commits,
        triage,
        upgrade,
        variants,
        default,
        idle,
        releases,
        shrink,
        usage,
        overhead,
        disk,
        suite,
        cost,
        empty,
        page,
    )
}
