"""`shrink`: make a script smaller while it still shows its bug."""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import Field

from harness.api.operations.checkouts import installed_code, modules_of_sources
from harness.api.operations.recording import Interruption, Report, read_matrix, recording
from harness.engine.options import ONLY_FOR_A_RUN, Options
from harness.engine.progress import Listener
from harness.errors import InputError
from harness.judge.result import Result
from harness.plan.cell import Cell
from harness.plan.environments import as_requested, named_environments, own_environment
from harness.plan.planner import plan_one_cell
from harness.plan.request import CellRequest
from harness.plan.scripts import Script, load_one_script
from harness.report.formats.json import FORMAT, cell_json
from harness.shrink.driver import ShrinkRun, count_lines
from harness.spec.flag_types import EnvironmentText, Seconds, UserPath
from harness.spec.inputs import Inputs, Text
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.repro import Repro
from harness.spec.source import read_code


class ShrinkRequest(Inputs):
    """The arguments and flags of `shrink`."""

    positional = ("script",)
    not_taken = ONLY_FOR_A_RUN

    script: Text
    output: UserPath
    # An environment in which the script must stay clean.
    good: EnvironmentText | None = None
    budget: Seconds = 300
    cell_request: CellRequest = Field(default_factory=CellRequest)
    overrides: Overrides = Field(default_factory=Overrides)
    options: Options = Field(default_factory=Options)


@dataclass(frozen=True)
class ShrinkOutcome:
    """How far a shrink came."""

    output: Path
    lines_before: int
    # None if it was interrupted before it wrote anything.
    lines_after: int | None
    candidates: int
    seconds: float
    out_of_time: bool
    # The fresh runs that confirm the output. There are none after an interruption.
    results: list[Result]
    report: Report | None
    interruption: Interruption | None

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "output": str(self.output),
            "lines_before": self.lines_before,
            "lines_after": self.lines_after,
            "candidates": self.candidates,
            "seconds": round(self.seconds, 1),
            "out_of_time": self.out_of_time,
            "confirmed": bool(self.results),
            "cells": [cell_json(result) for result in self.results],
        }


def shrink_script(request: ShrinkRequest, listener: Listener) -> ShrinkOutcome:
    """Write the smallest script that could be found and confirmed to the request's output."""
    if request.overrides.project:
        raise InputError("a shrink works on one script, and takes no --project")
    matrix, options = read_matrix(request.options)
    modules = modules_of_sources(request.cell_request, request.overrides, matrix, options, listener)

    def load(name: str) -> Script:
        return load_one_script(name, matrix, request.overrides, "a shrink", installed_code(modules))

    script, output = load(request.script), request.output
    if Path(request.script).is_dir() and request.script not in matrix.scripts():
        raise InputError(f"{request.script} is a folder, and a shrink takes one script")
    _check_output(output, script)
    cells = _bad_and_good_cells(script.repro, matrix, request)
    results: list[Result] = []
    # The confirmation must be a run of its own, even if an earlier shrink came to the same script.
    with recording(options.replace(rerun=True), [script.repro], listener) as current:
        run = ShrinkRun(current.session, cells, output, request.budget)
        run.shrink()
        results = run.confirm(lambda: load(str(output)).repro)
    return ShrinkOutcome(
        output=output,
        lines_before=count_lines(script.repro.source),
        lines_after=count_lines(run.history[-1]) if run.history else None,
        candidates=run.candidates,
        seconds=run.seconds,
        out_of_time=run.out_of_time,
        results=results,
        report=None if current.interruption else current.update_report(),
        interruption=current.interruption,
    )


def _check_output(output: Path, script: Script) -> None:
    """Refuse an output that would overwrite the user's files, or that could not run as they do."""
    repro, folder = script.repro, script.file.resolve().parent
    for path in (script.file, *(folder / name for name in repro.files)):
        if output.resolve() == path.resolve() or (
            output.exists() and path.exists() and output.samefile(path)
        ):
            raise InputError(f"-o {output} is {path.name} itself, which a shrink never changes")
    if output.suffix != ".py" or output.is_dir():
        raise InputError(f"-o {output}: the name of a script ends in .py, and is no folder's")
    if output.stem in (*read_code(repro.source).imports, *sys.stdlib_module_names):
        raise InputError(f"-o {output} would hide the module {output.stem}: choose another name")
    beside = [name for name in repro.files if name != repro.filename]
    if beside and output.parent.resolve() != folder:
        raise InputError(
            f"-o {output}: {script.file.name} uses {beside[0]}, so write to the same folder"
        )


def _bad_and_good_cells(repro: Repro, matrix: Matrix, request: ShrinkRequest) -> list[Cell]:
    """The cell that shows the bug, and the one that must stay clean if --good names it."""
    where = request.cell_request.for_one_cell("a shrink")
    bad = named_environments(where.env, matrix, where)
    cell = plan_one_cell(repro, bad or [as_requested(own_environment(repro), where)], matrix, where)
    if not request.good:
        return [cell]
    [good] = named_environments([request.good], matrix, where)
    if good.name == cell.environment.name:
        good = good.replace(name=f"good-{good.name}")
    return [cell, replace(cell, environment=good)]
