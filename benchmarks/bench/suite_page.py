"""The page of a large suite: its size, and how long it takes to write, to open and to filter."""

import shutil
import sys
import time
from collections.abc import Iterator

from measuring import ROOT, Bench, spread

from harness.report.write import write_report
from harness.store.results import Results

FILES, TESTS_IN_A_FILE, RELEASES, REASONS = 50, 100, 10, 40

# Each action is timed in the page, up to the frame that shows its result.
_UNTIL_DRAWN = """async (action) => {
    const start = action ? performance.now() : 0;
    const [selector, text] = action ?? [];
    const node = selector && document.querySelector(selector);
    if (text === null) node.click();
    else if (node) {
        node.value = text;
        node.dispatchEvent(new Event("input", { bubbles: true }));
    }
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now() - start;
}"""
_ACTIONS = {
    "open": None,
    "filter by text": (".test-filters input", "layer_3"),
    "clear the filter": (".test-filters input", ""),
    "filter by state": (".test-filters [value=failed]", None),
    "show a failure": ("tr.match a", None),
}


def _made_up_results() -> Results:
    """A fifth of the tests fail on the seven newest releases, each with a report of 2 kB."""
    sys.path.insert(0, str(ROOT / "tests"))
    from support.suite_results import PASS, fails, suite_cell

    def cases(file: int, minor: int) -> dict[str, object]:
        def failure(number: int) -> object:
            reason = f"ValueError: Unknown argument of Layer{(file + number) % REASONS}"
            report = f"test {file} {number} {minor}\n" + "    x = layers.apply(model, x)\n" * 64
            return fails(reason, f"src/shop/layers.py:{number}", f"{report}E   {reason}")

        return {
            f"test_layer_{file}_keeps_its_shape[{n}]": PASS if n % 5 or minor < 3 else failure(n)
            for n in range(TESTS_IN_A_FILE)
        }

    cells = [
        suite_cell(f"keras==3.{minor}.0", cases(file, minor), file=f"test_{file}")
        for minor in range(RELEASES)
        for file in range(FILES)
    ]
    return Results(cells, [])


def measure(bench: Bench) -> Iterator[str]:
    """Needs `chromium` on PATH."""
    from playwright.sync_api import sync_playwright

    results, began = _made_up_results(), time.process_time()
    path = write_report(results, bench.folder / "page")
    seconds = time.process_time() - began
    yield f"{path.stat().st_size / 1e6:.1f} MB, written with every export in {seconds:.1f} s of CPU"
    times: dict[str, list[float]] = {name: [] for name in _ACTIONS}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        # The first round is left out, since the browser itself is still starting.
        for _ in range(1 + bench.rounds):
            page = browser.new_page()
            page.goto(path.as_uri())
            for name, action in _ACTIONS.items():
                times[name].append(page.evaluate(_UNTIL_DRAWN, action) / 1000)
            page.close()
    yield from (f"{name}: {spread(own[1:], ' s')}" for name, own in times.items())
