"""The command that runs one cell again."""

import shlex
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError
from harness.frameworks.packages import NO_BACKEND
from harness.plan.cell import Cell
from harness.spec.header import split_header
from harness.spec.overrides import as_flags
from harness.spec.repro import Symptom


def rerun_command(cell: Cell) -> str:
    environment = cell.environment
    words = ["repro-matrix", "run", cell.repro.path]
    # An environment made from the script's own dependencies is what it gets with no --env.
    if environment.argument:
        words += ["--env", environment.argument]
    if cell.backend != NO_BACKEND:
        words += ["--backend", cell.backend]
    words += ["--variant", cell.variant]
    # A name from the matrix brings its own date and Python.
    if environment.as_of and environment.argument != environment.name:
        words += ["--as-of", environment.as_of]
    named = environment.argument == environment.name.partition("@")[0]
    if environment.python and not named:
        words += ["--python", environment.python]
    return shlex.join([*words, *experiment_flags(cell)])


def experiment_flags(cell: Cell) -> list[str]:
    """What the command line added to the script's header, whichever environment it ran in."""
    words, symptom = [*cell.flags, *as_flags(cell.settings)], cell.settings.symptom
    if cell.device != "cpu":
        words += ["--device", cell.device]
    if symptom and symptom.output and symptom not in _declared_symptoms(cell.repro.source):
        words += ["--symptom", symptom.output[0]]
    if cell.writer and cell.writer.argument:
        words += ["--writer", cell.writer.argument]
    return words


@lru_cache
def _declared_symptoms(source: str) -> list[Symptom | None]:
    """Any other symptom came from --symptom."""
    try:
        header, _ = split_header(source, Path())
    except InputError:
        # A stored script, whose header this version no longer reads.
        return []
    return [variant.symptom for variant in header.tool.repro.whole_variants().values()]
