"""Time `diff` and `report` on a year of nights: python benchmarks/year_of_nights.py [NIGHTS]

Ten repros run in 30 environments of 45 packages. Three environments move every night, and
each tenth night fixes or breaks their cells. Runs go through the real store and judge.
"""

import hashlib
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from harness.envs.lock import Lock, Package
from harness.judge.result import Result
from harness.plan.cell import Cell
from harness.run.observation import Ending, Observation, Seen
from harness.spec.environment import Environment
from harness.spec.script import load_repro
from harness.store.manifest import Manifest
from harness.store.results import judge_stored
from harness.store.store import Store, new_series

REPROS, ENVIRONMENTS, FLOATING, PACKAGES = 10, 30, 3, 45
HEADER = '# /// script\n# dependencies = ["keras"]\n# tool.repro.symptom = "BUG"\n# ///\n'


def lock_of(keras: str) -> Lock:
    versions = {"keras": keras} | {f"package-{n}": "1.2.3" for n in range(PACKAGES - 1)}
    packages = {
        name: Package(
            version=version,
            hashes=(f"sha256:{hashlib.sha256((name + version).encode()).hexdigest()}",) * 2,
            size=1_234_567,
            released="2025-01-01",
        )
        for name, version in versions.items()
    }
    return Lock(python="3.11", platform="linux-x86_64", packages=packages)


def write_nights(folder: Path, nights: int) -> Store:
    store, repros = Store(folder / "out", print), []
    for number in range(REPROS):
        script = folder / f"bug_{number}.py"
        script.write_text(HEADER + "import keras\n" + "model = keras.Sequential([])\n" * 100)
        repros.append(load_repro(script))
    results: dict[str, Result] = {}
    for night in range(nights):
        started = datetime(2025, 1, 1, tzinfo=UTC) + timedelta(days=night)
        run = f"{started:%Y%m%d-%H%M%S-%f}-0000"
        step = Observation(
            ending=Ending(how="exit", status=0),
            seen=Seen(python="3.11.9"),
            stdout=b"METRIC loss=0.5\nMETRIC step_ms=12\n" + b"BUG\n" * (night // 10 % 2),
        )
        for place in range(FLOATING if night else ENVIRONMENTS):
            environment = Environment(name=f"env-{place}", argument=f"env-{place}")
            lock = lock_of(f"3.{place}.{night}")
            for repro in repros:
                cell = Cell(repro, "default", environment, "tensorflow", "cpu")
                key, series = f"{repro.name}{lock.digest}", new_series()
                attempts = range(1 if night % 10 else 2)
                folders = [store.add_attempt(run, key, series, (step,)) for _ in attempts]
                result = judge_stored(store, cell, lock, key, folders)
                assert result
                results[cell.id] = result
        manifest = Manifest(run=run, started=started.isoformat(), complete=True, selection="year")
        store.add_manifest(manifest.with_results(list(results.values()), store.runs))
    return store


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = write_nights(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 365)
        sizes = [path.stat().st_size for path in store.manifest_paths()]
        print(f"{len(sizes)} manifests, {sum(sizes) / 1e6:.0f} MB")
        for verb in ("diff", "report"):
            (store.out / ".history-cache.json").unlink(missing_ok=True)
            for cache in ("cold", "warm"):
                began = time.perf_counter()
                command = [sys.executable, "-m", "harness", verb, "--out", str(store.out)]
                subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
                print(f"{verb}, {cache}: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    main()
