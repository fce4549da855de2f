"""How long a report of 5,000 cells takes to write and to use. Needs `chromium` on PATH.

    python benchmarks/large_report.py

The cells are made up, with 2 kB of log and three metrics each.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from harness.report.write import write_report

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.stored import StoredRun, ran

RELEASES, VARIANTS, BACKENDS = 50, 50, ("tensorflow", "jax")


@contextmanager
def timed(what: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), time.process_time()
    yield
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"{what}: {wall:.2f} s ({cpu:.2f} s of this process's CPU)", flush=True)


def large_run(folder: Path) -> StoredRun:
    header = 'dependencies = ["keras"]\n[tool.repro]\nsymptom = { output = "BUG" }\n'
    variants = [f"v{number}" for number in range(1, VARIANTS)]
    header += "".join(f'variants.{name} = {{ args = ["{name}"] }}\n' for name in variants)
    run = StoredRun(folder, header)
    for minor in range(RELEASES):
        for number, variant in enumerate(["default", *variants]):
            for index, backend in enumerate(BACKENDS):
                stamp = f"2024-01-01 10:{minor:02}:{number:02}.12345{index}"
                stderr = "".join(
                    f"{stamp}: I tensorflow/core/part{n}.cc:42] {'Starting a service. ' * 7}\n"
                    for n in range(10)
                )
                stdout = "".join(f"METRIC m{n}={minor + number + n}\n" for n in range(3))
                attempt = ran(stdout, stderr + "a BUG appears\n" * (minor < number))
                run.add(f"3.{minor}.0", attempt, variant=variant, backend=backend)
    return run


def use(path: Path) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def drawn_after(what: str, selector: str) -> None:
            milliseconds = page.evaluate(
                """async (selector) => {
                    const start = performance.now();
                    document.querySelector(selector).click();
                    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
                    return performance.now() - start;
                }""",
                selector,
            )
            print(f"{what}: {milliseconds / 1000:.2f} s")

        with timed("load"):
            page.goto(path.as_uri())
        drawn_after("open a cell", "[data-verdict=reproduced] a")
        drawn_after("pick it", ".open .pick")
        drawn_after("compare", "[data-verdict=clean] a")
        drawn_after("filter", ".filters [value=reproduced]")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        run = large_run(Path(folder))
        with timed("read and judge the store"):
            results = run.results()
        with timed(f"write the page and CSV files of {len(results.cells)} cells"):
            path = write_report(results, run.out)
        print(f"page: {path.stat().st_size / 1e6:.1f} MB")
        use(path)
