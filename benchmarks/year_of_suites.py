"""Time `diff` on a year of a suite's nights: python benchmarks/year_of_suites.py [NIGHTS]

5,000 tests in 30 files run in ten environments, beside the same cells as scripts. A tenth of the
tests always fail. Three environments move every night, and each tenth night breaks or mends a
test in each file. Only manifests are written, since history reads nothing else.
"""

import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from year_of_nights import lock_of

from harness.judge.result import CaseResult, Judgement, Result
from harness.judge.suite_verdict import judgement_of
from harness.plan.cell import Cell
from harness.spec.environment import Environment
from harness.spec.script import load_repro
from harness.store.manifest import Manifest
from harness.store.store import Store

TESTS, FILES, ENVIRONMENTS, FLOATING = 5000, 30, 10, 3


def judged(file: str, is_broken: bool) -> Judgement:
    cases = []
    for number in range(TESTS // FILES):
        error = f"ValueError: shape {number % 7}" * (
            number % 10 == 0 or (number == 1 and is_broken)
        )
        test = f"{file}::TestLayer::test_case_{number * 7919}[float32]"
        cases.append(CaseResult(test, "failed" if error else "clean", error, error))
    return judgement_of(tuple(cases)).replace(attempts=2)


def write_nights(folder: Path, nights: int, *, by_test: bool) -> Store:
    store, repros = Store(folder / "out", print), []
    for number in range(FILES):
        script = folder / f"file_{number}.py"
        script.write_text("import keras\n")
        repros.append(load_repro(script))
    results: dict[str, Result] = {}
    for night in range(nights):
        judgements = [judged(repro.filename, night // 10 % 2 == 1) for repro in repros]
        for place in range(FLOATING if night else ENVIRONMENTS):
            environment, lock = Environment(name=f"env-{place}", argument=""), lock_of(f"3.{night}")
            for repro, judgement in zip(repros, judgements, strict=True):
                cell = Cell(repro, "default", environment, "tensorflow", "cpu")
                kept = judgement if by_test else judgement.replace(tests=())
                results[cell.id] = Result(cell, kept, lock, key=repro.name + lock.digest)
        started = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=night)
        run = f"{started:%Y%m%d-%H%M%S-%f}-0000"
        manifest = Manifest(run=run, started=started.isoformat(), complete=True, selection="year")
        store.add_manifest(manifest.with_results(list(results.values()), store.runs))
    return store


def main() -> None:
    for by_test in (False, True):
        with tempfile.TemporaryDirectory() as folder:
            store = write_nights(Path(folder), int([*sys.argv, 365][1]), by_test=by_test)
            size = sum(path.stat().st_size for path in store.manifest_paths())
            print(f"{'By test' if by_test else 'As scripts'}: {size / 1e6:.0f} MB of manifests")
            for cache in ("cold", "warm"):
                began = time.perf_counter()
                command = [sys.executable, "-m", "harness", "diff", "--out", str(store.out)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                print(f"  diff, {cache}: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
