"""The one builder of the commands that are printed for users to run."""

import shlex
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from harness.errors import InputError
from harness.frameworks.packages import NO_BACKEND
from harness.plan.cell import Cell
from harness.plan.request import PlanRequest
from harness.spec.environment import Environment
from harness.spec.header import split_header
from harness.spec.overrides import Overrides
from harness.spec.repro import Variant


def command_line(verb: str, script: str, words: Sequence[str] = ()) -> str:
    """A command for a POSIX shell."""
    # A script whose name starts with a dash would be taken for a flag.
    return shlex.join(["repro-matrix", verb, "./" * script.startswith("-") + script, *words])


def rerun_command(cell: Cell) -> str:
    """The command that runs just this cell again, with the script named as a report may name it."""
    request = _environment_request(cell).replace(
        backend=() if cell.backend == NO_BACKEND else (cell.backend,),
        variant=(cell.variant,),
        # Even the CPU is named, since the matrix may list other devices.
        device=(cell.device,),
    )
    return command_line("run", cell.repro.path, [*request.to_words(), *_settings_flags(cell)])


def experiment_flags(cell: Cell) -> list[str]:
    """The flags that repeat a cell's experiment in another environment, on any backend."""
    request = PlanRequest.model_construct(
        device=() if cell.device == "cpu" else (cell.device,), writer=_writer_argument(cell)
    )
    return [*_settings_flags(cell), *request.to_words()]


def _environment_request(cell: Cell) -> PlanRequest:
    """The flags that ask for the cell's environment, its writer's and its reference's."""
    own = cell.environment
    others = [environment for environment in (cell.writer, cell.reference) if environment]
    swept = next((environment for environment in (own, *others) if environment.sweep), None)
    # --as-of and --python act on every environment of a command. So where a sweep has chosen them
    # for one of several, or a file was held beside it, only that sweep gives the same cell.
    if swept and swept.sweep and (others or not own.names_releases or ";" in own.argument):
        named = () if cell.writer and cell.writer.sweep else _writer_argument(cell)
        return PlanRequest.from_words(swept.sweep).replace(writer=named, cell=(cell.id,))
    # An environment that is made from the script's own dependencies is what it gets with no --env.
    arguments = (own.argument,) if own.argument else ()
    as_of, python = _date_and_python(own, others)
    return PlanRequest.model_construct(
        env=arguments, writer=_writer_argument(cell), as_of=as_of, python=python
    )


def _date_and_python(own: Environment, others: list[Environment]) -> tuple[str | None, str | None]:
    """The values of --as-of and --python. A file or a name from the matrix brings its own."""
    if own.is_spelled_out and (own.as_of or own.python):
        return own.as_of, own.python
    every = [own, *others]
    as_of = next((e.as_of for e in every if e.name.endswith(f"@{e.as_of}")), None)
    renamed = (e for e in every if e.name.partition("@")[0].endswith(f"+py{e.python}"))
    return as_of, next((e.python for e in renamed), None)


def _writer_argument(cell: Cell) -> tuple[str, ...]:
    return (cell.writer.argument,) if cell.writer and cell.writer.argument else ()


def _settings_flags(cell: Cell) -> list[str]:
    """The run's options that bear on the result, and what its flags changed in the header."""
    declared = _declared_variants(cell.repro.source).get(cell.variant) or Variant()
    return [*cell.flags, *Overrides.between(declared, cell.settings).to_words()]


@lru_cache
def _declared_variants(source: str) -> dict[str, Variant]:
    try:
        header, _ = split_header(source, Path())
    except InputError:
        # A stored script, whose header this version no longer reads.
        return {}
    return header.tool.repro.whole_variants()
