"""Builds a project's wheel to learn its metadata: as a cell, so as contained as one, and cached."""

import json
from contextlib import suppress

from pydantic import ValidationError

from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.envs.cache import Cache
from harness.envs.needs import indexes_set_up
from harness.envs.settings import read_settings
from harness.errors import Unavailable
from harness.files import digest, write_atomically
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


def build_wheel(task: BuildTask, options: Options, listener: Listener) -> BuiltWheel:
    """What the wheel of a tree holds. Raises Unavailable if it cannot be built."""
    # One file for each folder, so that a year of edits leaves no pile of them.
    path = Cache.of_user() / "locks" / f"project-{digest(str(task.tree.root))}"
    key = digest([task.tree.digest, task.variables, inside_source("building.py")])
    with suppress(OSError, ValidationError, UnicodeError):
        stored_key, _, text = path.read_text(encoding="utf-8").partition("\n")
        if stored_key == key:
            return BuiltWheel.model_validate_json(text)
    where = Options(runner=options.runner, image=options.image, platform=options.platform)
    with open_session(where, listener) as session, session.activity("building the project"):
        wheel = _build(task, session)
    with suppress(OSError):
        write_atomically(path, f"{key}\n{wheel.model_dump_json()}")
    return wheel


def _build(task: BuildTask, session: Session) -> BuiltWheel:
    requires = task.requires
    for _ in range(_ROUNDS):
        [job] = session.resolve([_cell(task, requires)])
        observation = session.run_for_files(job)
        if _ANSWER not in observation.files:
            lines = decode(observation.stderr).strip().splitlines() or [
                f"by {observation.ending.how}"
            ]
            raise Unavailable(shortened(one_line(lines[-1]), 300))
        answer = json.loads(observation.files[_ANSWER])
        if "lacks" not in answer:
            return BuiltWheel.model_validate(answer)
        requires = (*requires, *answer["lacks"])
    raise Unavailable("its build backend keeps asking for more packages")


def _check_sources(task: BuildTask, requirements: list[Requirement]) -> None:
    """Raise Unavailable for a build tool whose name on the user's index may be a stranger's."""
    for name, origin in origins(task.declared, requirements).items():
        if origin.address not in indexes_set_up(read_settings()):
            way_on = ". Add that index to UV_INDEX" if origin.address else ""
            raise Unavailable(
                f"it takes {name} from {origin.words}, so that is not looked up on yours{way_on}"
            )


def _cell(task: BuildTask, requires: tuple[str, ...]) -> Cell:
    try:
        requirements = list(map(parse_requirement, requires))
    except ValueError as error:
        raise Unavailable(str(error)) from None
    _check_sources(task, requirements)
    told = {"backend": task.backend, "path": task.backend_path, "installed": requires}
    settings = Variant(
        args=(json.dumps(told | {"answer": _ANSWER}),), env=task.variables, timeout=_SECONDS
    )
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
    tools = Environment(
        name="build tools",
        argument="",
        kind="requirements",
        requirements=tuple(map(str, requirements)),
    )
    return Cell(repro, DEFAULT_VARIANT, tools, NO_BACKEND, "cpu")
