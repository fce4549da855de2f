"""Runs a package's build backend as a cell, so that it is as contained as one."""

import json
from dataclasses import replace
from datetime import date
from typing import Any

from harness.engine.session import Session
from harness.envs.needs import indexes_set_up
from harness.envs.release import IndexDown
from harness.envs.settings import read_settings
from harness.errors import Unavailable
from harness.frameworks.packages import NO_BACKEND
from harness.plan.cell import Cell
from harness.run.protocol import inside_source
from harness.spec.environment import Environment
from harness.spec.project.backend import BuildTask, BuiltWheel
from harness.spec.project.origins import origins
from harness.spec.repro import DEFAULT_VARIANT, Repro, Variant
from harness.spec.requirements import Requirement, parse_requirement
from harness.text import decode, one_line, shortened

_SCRIPT = ".repro-matrix-build.py"
_ANSWER = ".repro-matrix-wheel.json"
_SECONDS = 600
# A backend may ask for more than the project lists, and then for more again.
_ROUNDS = 3
_TOOLS = Environment(name="build tools", argument="", kind="requirements")
# With one time on all its files, the same source gives the same wheel. A zip has none earlier.
_FIXED_TIME = {"SOURCE_DATE_EPOCH": "315532800"}


def describe_wheel(task: BuildTask, session: Session) -> BuiltWheel:
    """What the wheel of a project holds. Raises Unavailable if it cannot be built."""
    return BuiltWheel.model_validate(_build(task, session, _TOOLS, whole=False)[0])


def whole_wheel(task: BuildTask, day: date, session: Session) -> tuple[str, bytes]:
    """The name and the bytes of a source's wheel. Raises Unavailable if it cannot be built."""
    task = replace(task, variables=task.variables | _FIXED_TIME)
    tools = _TOOLS.replace(untrusted=True)
    try:
        answer, files = _build(task, session, tools, whole=True)
    except IndexDown:
        raise
    except Unavailable as error:
        # Today's tools serve most commits from one environment, but some need those of their day.
        try:
            answer, files = _build(task, session, tools.replace(as_of=str(day)), whole=True)
        except Unavailable:
            raise error from None
    if (name := str(answer.get("wheel"))) not in files:
        raise Unavailable("its build gave no wheel")
    return name, files[name]


def _build(
    task: BuildTask, session: Session, tools: Environment, *, whole: bool
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The answer of `inside/building.py`, and the files that it left."""
    requires = task.requires
    for _ in range(_ROUNDS):
        [job] = session.resolve([_cell(task, requires, tools, whole)])
        observation = session.run_for_files(job)
        try:
            answer = dict(json.loads(observation.files[_ANSWER]))
        except (KeyError, TypeError, ValueError):
            lines = decode(observation.stderr).strip().splitlines()
            cause = lines[-1] if lines else f"by {observation.ending.how}"
            raise Unavailable(shortened(one_line(cause), 300)) from None
        if "lacks" not in answer:
            return answer, observation.files
        requires = (*requires, *map(str, answer["lacks"]))
    raise Unavailable("its build backend keeps asking for more packages")


def _check_sources(task: BuildTask, requirements: list[Requirement]) -> None:
    """Raise Unavailable for a build tool whose name on the user's index may be a stranger's."""
    for name, origin in origins(task.declared, requirements).items():
        if origin.address not in indexes_set_up(read_settings()):
            way_on = ". Add that index to UV_INDEX" if origin.address else ""
            raise Unavailable(
                f"it takes {name} from {origin.words}, so that is not looked up on yours{way_on}"
            )


def _cell(task: BuildTask, requires: tuple[str, ...], tools: Environment, whole: bool) -> Cell:
    try:
        requirements = list(map(parse_requirement, requires))
    except ValueError as error:
        raise Unavailable(str(error)) from None
    _check_sources(task, requirements)
    told = {"backend": task.backend, "path": task.backend_path, "installed": requires}
    argument = json.dumps(told | {"answer": _ANSWER, "whole": whole})
    settings = Variant(args=(argument,), env=task.variables, timeout=_SECONDS)
    source = inside_source("building.py")
    repro = Repro(
        name="build",
        filename=_SCRIPT,
        path=_SCRIPT,
        source=source,
        digest=task.tree.digest,
        title="build",
        requires_python=task.declared.requires_python,
        variants={DEFAULT_VARIANT: settings},
    ).replace(files=task.tree.files | {_SCRIPT: source.encode()})
    tools = tools.replace(requirements=tuple(map(str, requirements)))
    return Cell(repro, DEFAULT_VARIANT, tools, NO_BACKEND, "cpu")
