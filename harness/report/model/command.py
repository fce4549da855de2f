"""The one builder of the commands that are printed for users to run."""

import shlex
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError
from harness.frameworks.packages import NO_BACKEND
from harness.judge.timings import is_timed
from harness.plan.cell import Cell
from harness.plan.request import CellRequest
from harness.spec.environment import Environment
from harness.spec.header import split_header
from harness.spec.inputs import script_word
from harness.spec.overrides import Overrides
from harness.spec.repro import Variant
from harness.text import percent

PROGRAM = "repro-matrix"


def command_line(verb: str, script: str, words: Sequence[str] = ()) -> str:
    """A command for a POSIX shell."""
    return shlex.join([PROGRAM, verb, script_word(script), *words])


def rerun_command(cell: Cell) -> str:
    """The command that runs just this cell again, with the script named as a report may name it."""
    own = cell.environment
    others = [environment for environment in (cell.writer, cell.reference) if environment]
    # --as-of and --python act on every environment of a command. So where a sweep has chosen them
    # for one of several, or has put a release into a file, only that sweep gives the same cell.
    sweep = next((environment.sweep for environment in (own, *others) if environment.sweep), None)
    if sweep and (others or not own.names_releases or ";" in own.argument):
        return shlex.join([PROGRAM, "run", *sweep, "--cell", cell.id, *_settings_flags(cell)])
    as_of, python = _date_and_python(own, others)
    request = CellRequest.model_construct(
        # An environment made from the script's own dependencies is what it gets with no --env.
        env=(own.argument,) if own.argument else (),
        backend=() if cell.backend == NO_BACKEND else (cell.backend,),
        variant=(cell.variant,),
        as_of=as_of,
        python=python,
        # Even the CPU is named, since the matrix may list other devices.
        device=(cell.device,),
        writer=_writer_argument(cell),
    )
    return command_line("run", cell.repro.path, [*request.to_words(), *_settings_flags(cell)])


def experiment_flags(cell: Cell) -> list[str]:
    """The flags that repeat a cell's experiment in another environment, on any backend."""
    request = CellRequest.model_construct(
        device=() if cell.device == "cpu" else (cell.device,), writer=_writer_argument(cell)
    )
    return [*_settings_flags(cell), *request.to_words()]


def search_threshold(cell: Cell) -> str:
    """The comparison that `bisect --metric` made a cell's symptom. Empty for any other symptom."""
    symptom = cell.settings.symptom
    if not (symptom and symptom.metric):
        return ""
    declared = (_declared_variants(cell.repro.source).get(cell.variant) or Variant()).symptom
    return "" if declared and declared.metric == symptom.metric else symptom.metric[0]


def _date_and_python(own: Environment, others: list[Environment]) -> tuple[str | None, str | None]:
    """The values of --as-of and --python. A file or a name from the matrix brings its own."""
    if own.argument_is_requirements and (own.as_of or own.python):
        return own.as_of, own.python
    every = [own, *others]
    as_of = next((e.as_of for e in every if e.name.endswith(f"@{e.as_of}")), None)
    renamed = (e for e in every if e.name.removesuffix(f"@{e.as_of}").endswith(f"+py{e.python}"))
    return as_of, next((e.python for e in renamed), None)


def _writer_argument(cell: Cell) -> tuple[str, ...]:
    return (cell.writer.argument,) if cell.writer and cell.writer.argument else ()


def _settings_flags(cell: Cell) -> list[str]:
    """The run's options that bear on the result, and what its flags changed in the header."""
    declared = _declared_variants(cell.repro.source).get(cell.variant) or Variant()
    overrides = Overrides.between(declared, cell.settings)
    if project := cell.repro.project:
        overrides = overrides.replace(project=project.path)
    slower = ["--slower", percent(cell.repro.slower or 0)] if is_timed(cell) else []
    return [*cell.flags, *overrides.to_words(), *slower]


@lru_cache
def _declared_variants(source: str) -> dict[str, Variant]:
    try:
        header, _ = split_header(source, Path())
    except InputError:
        # A stored script, whose header this version no longer reads.
        return {}
    return header.tool.repro.whole_variants()
