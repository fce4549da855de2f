"""The objects that `--json` prints. Keys may be added, and never renamed."""

import math
from typing import Any

from harness.frameworks.legacy import keras_in_use
from harness.judge.result import CaseResult, Result
from harness.report.formats.suites.json import suite_json
from harness.report.model.comparisons import comparison_of
from harness.report.model.findings import finding_of
from harness.report.model.grid import script_grids_of
from harness.report.model.outputs import changed_outputs
from harness.report.model.status import conclusion_of
from harness.report.model.suites.summary import summaries_of
from harness.spec.assignments import recorded_values
from harness.store.results import Results

FORMAT = 1


def run_json(results: Results) -> dict[str, Any]:
    """What `run --json` prints: the cells, the claims, the findings, statuses and suites."""
    grids = script_grids_of(results.cells)
    return {
        "format": FORMAT,
        "cells": [cell_json(result) for result in results.cells],
        "claims": [
            {
                "repro": c.repro,
                "says": c.says,
                "status": c.status,
                "saw": c.saw,
                "cells": [*c.cells],
            }
            for c in results.claims
        ],
        "findings": {grid.repro.name: finding_of(grid) for grid in grids},
        "status": {grid.repro.name: conclusion_of(grid).status for grid in grids},
        "suites": list(map(suite_json, summaries_of(results.cells))),
        "output_changes": [
            {
                "repro": grid.repro.name,
                "cells": [change.before.cell.id, change.after.cell.id],
                **change.lines.model_dump(mode="json"),
            }
            for grid in grids
            for change in changed_outputs(grid)
        ],
    }


def cell_json(result: Result, *, with_tests: bool = True) -> dict[str, Any]:
    """One cell's object. The paths of its logs are absolute, and nothing is scrubbed."""
    cell, judgement, lock, ran = result.cell, result.judgement, result.lock, result.observation
    return {
        "id": cell.id,
        "repro": cell.repro.name,
        "variant": cell.variant,
        "environment": cell.environment.name,
        "backend": cell.backend,
        "device": cell.device,
        "writer": cell.written_in.name if cell.written_in else None,
        "reference": next((e.place for e in cell.earlier if e.role == "reference"), None),
        "comparison": _comparison_json(result),
        "python": result.python,
        "packages": dict(result.packages),
        "verdict": judgement.verdict,
        "reason": judgement.reason,
        "signature": judgement.signature,
        "metrics": {n: v if math.isfinite(v) else None for n, v in judgement.metrics.items()},
        "stdout": str(result.stdout.absolute()) if result.stdout else None,
        "stderr": str(result.stderr.absolute()) if result.stderr else None,
        "sources": {
            name: {"commit": one.commit, "edited": one.edited, "version": lock.versions[name]}
            for name, one in lock.sources.items()
        }
        if lock
        else {},
        "role": cell.settings.role,
        "attempts": judgement.attempts,
        "reproduced": judgement.reproduced,
        "matched": list(judgement.matched),
        "as_of": lock.as_of if lock else None,
        "notes": list(lock.notes) if lock else [],
        "left_behind": cell.repro.left_behind,
        "loaded": dict(ran.seen.loaded) if ran else {},
        "keras_in_use": keras_in_use(result.loaded, result.packages),
        "variables": recorded_values(cell.environment.variables),
        "gpu": ran.gpu.model_dump() if ran and ran.gpu else None,
        "isolation": ran.isolation if ran else None,
        "started": ("forked" if result.forked else "fresh") if ran else None,
        "crowded": ran.crowded if ran else None,
        "wall_seconds": ran.wall_seconds if ran else None,
        "cpu_seconds": ran.cpu_seconds if ran else None,
        "peak_memory_bytes": ran.peak_memory_bytes if ran else None,
        "tests": [_test_json(test) for test in judgement.tests if with_tests],
    }


def _test_json(test: CaseResult) -> dict[str, Any]:
    return {
        "id": test.id,
        "verdict": test.verdict,
        "reason": test.reason,
        "signature": test.signature,
        "place": test.place,
        "skipped": test.skipped,
        "seconds": test.seconds,
    }


def _comparison_json(result: Result) -> dict[str, Any] | None:
    if not (comparison := comparison_of(result)):
        return None
    largest = comparison.largest_difference
    return {
        "same_predictions": comparison.same,
        "largest_difference": largest if largest is not None and math.isfinite(largest) else None,
        "compared": list(result.judgement.compared),
        "says": comparison.predictions,
        "speed": [
            speed.model_dump(mode="json") | {"says": str(speed)}
            for speed in result.judgement.speeds
        ],
    }
