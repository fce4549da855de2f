"""The script and the commands that repeat a cell with uv alone, without repro-matrix."""

import re
import shlex
from datetime import date
from pathlib import Path

from packaging.version import Version

from harness.draft.case import Case
from harness.engine.options import Options
from harness.envs.cutoff import end_of_day
from harness.envs.lock import Lock
from harness.envs.platforms import minor
from harness.frameworks import packages as known
from harness.frameworks.trackers import CUDA_PREFIXES, INDEPENDENT_OF_TENSORFLOW
from harness.frameworks.variables import backend_variables
from harness.judge.result import Result
from harness.plan.cell import Cell, Role
from harness.report.privacy import scrub, scrub_code
from harness.spec.assignments import shown_value
from harness.spec.header import split_header
from harness.spec.header_writing import Setting, header_text
from harness.spec.requirements import parse_requirement

OLDEST_PYTHON_FROM_UV = Version("3.8")
CONDA_PREFIX = "./old-python"


def written_code(case: Case) -> str:
    """The script's source without its header."""
    return split_header(case.repro.source, Path(case.repro.filename))[1].strip("\n") + "\n"


def code_of(case: Case) -> str:
    """The code that the draft offers, before it is scrubbed."""
    return case.flat.code if case.flat else written_code(case)


def script_of(case: Case) -> str:
    """The script for the maintainers: scrubbed, and with a header that pins its environment."""
    return f"{_header(case.example)}\n{scrub_code(code_of(case))}"


def takes_arguments(case: Case) -> bool:
    """Whether the script that is offered still reads its variant from the command line."""
    return case.flat is None or case.flat.takes_arguments


def line_shift(case: Case) -> int:
    """By how many lines the quoted run's line numbers differ from those of the offered script."""
    ran = case.quoted.cell.repro.source
    return script_of(case).rstrip().count("\n") - ran.rstrip().count("\n")


def _header(result: Result) -> str:
    """A PEP 723 header from which uv builds the environment that a cell ran in."""
    lock = _lock(result)
    direct = _packages_to_pin(result.cell, lock)
    uv: dict[str, Setting] = {}
    if lock.as_of:
        uv["exclude-newer"] = end_of_day(date.fromisoformat(lock.as_of))
        # The date must not exclude a pin that is newer than it, or whose day of release is unknown.
        if late := [n for n in direct if (lock.packages[n].released or "9") > lock.as_of]:
            uv["exclude-newer-package"] = dict.fromkeys(late, False)
    overrides = list(lock.overrides)
    if result.cell.environment.is_frozen or lock.taken_as_is:
        # No resolver chose these versions, so no date would bring them back.
        overrides = [_pin(name, lock, result.cell) for name in lock.packages]
    if overrides:
        uv["override-dependencies"] = overrides
    if excluded := _packages_to_exclude(direct):
        uv["exclude-dependencies"] = excluded
    top: dict[str, Setting] = {
        "requires-python": f"=={minor(lock.python)}.*",
        "dependencies": [_pin(name, lock, result.cell) for name in direct],
    }
    return header_text(top, {"tool.uv": uv})


def _lock(result: Result) -> Lock:
    assert result.lock, "a cell that ran has a lock"
    return result.lock


def _packages_to_pin(cell: Cell, lock: Lock) -> list[str]:
    """The packages that the header names. Its date settles the rest, as it did for the lock."""
    requirements = [*map(parse_requirement, cell.repro.dependencies)]
    if not (cell.environment.is_frozen or cell.environment.taken_as_is):
        requirements += cell.environment.parsed_requirements
    families = {requirement.family for requirement in requirements} | {
        *known.HEADLINE,
        "tf-keras",
        "numpy",
    }
    families |= set(known.BACKEND_PACKAGES.get(cell.backend, ()))
    families |= {
        repair.add
        for repair in known.REPAIRS
        if (version := lock.versions.get(repair.package))
        and parse_requirement(repair.package + repair.releases).allows(Version(version))
    }
    return [
        name
        for name, package in lock.packages.items()
        if known.family(name) in families
        or Version(package.version).is_prerelease
        or (cell.device == "gpu" and name.startswith(CUDA_PREFIXES))
    ]


def _pin(name: str, lock: Lock, cell: Cell) -> str:
    """A requirement for the locked version of a package, with any extras that were asked for."""
    texts = (*cell.repro.dependencies, *cell.environment.requirements)
    extras = next((m[1] for t in texts if (m := re.match(rf"{re.escape(name)}(\[.*?\])", t))), "")
    # A local label such as +cpu is not on the index.
    return f"{name}{extras}=={Version(lock.packages[name].version).public}"


def _packages_to_exclude(direct: list[str]) -> list[str]:
    """Distributions that would overwrite a pinned one, as `tensorflow` would `tensorflow-cpu`."""
    names = {known.family(name) for name in direct if known.family(name) != name}
    if all(known.family(name) in INDEPENDENT_OF_TENSORFLOW for name in direct):
        names.discard("tensorflow")
    if any("nightly" in name for name in direct):
        names |= {known.nightly_of(known.family(n)) for n in direct}
    return sorted(names - set(direct))


def conda_packages(result: Result) -> list[str]:
    """What uv cannot supply: an old Python, and the CUDA libraries of an old TensorFlow."""
    lock = _lock(result)
    if Version(minor(lock.python)) >= OLDEST_PYTHON_FROM_UV and not lock.libraries:
        return []
    return [f"python={minor(lock.python)}", *lock.libraries]


def setup_command(result: Result) -> str:
    """The command that installs the `conda_packages`. Empty if there are none."""
    packages = conda_packages(result)
    words = ["conda", "create", "-y", "-p", CONDA_PREFIX, "-c", "conda-forge", *packages]
    return shlex.join(words) if packages else ""


def run_commands(case: Case) -> list[str]:
    """The shell commands that repeat the example: any writer's and reference's, then its own."""
    cell = case.example.cell
    earlier = [
        f"{_command(case, step.cell, step.role)}  # the {step.role}" for step in cell.earlier
    ]
    return [*earlier, _command(case, cell)]


def _command(case: Case, cell: Cell, role: Role | None = None) -> str:
    variables = backend_variables(cell.backend, cell.device) | _passed(case, cell)
    if _lock(case.example).libraries:
        variables["LD_LIBRARY_PATH"] = f"{CONDA_PREFIX}/lib"
    words = ["uv", "run"]
    if cell.environment.name != case.example.cell.environment.name:
        words += [*_environment_options(case, cell), "python"]
    elif conda_packages(case.example):
        words += ["--python", f"{CONDA_PREFIX}/bin/python"]
    arguments = cell.arguments(role) if takes_arguments(case) else ()
    words += map(scrub, [case.repro.filename, *arguments])
    assignments = (scrub(f"{name}={value}").partition("=") for name, value in variables.items())
    return " ".join([*(f"{n}={shlex.quote(v)}" for n, _, v in assignments), shlex.join(words)])


def _passed(case: Case, step: Cell) -> dict[str, str]:
    """The variables that the matrix, the variant, --set and this step's environment set."""
    cell = case.example.cell
    given = Options.from_words(cell.flags).variables
    shared, flagged, own = (
        {name: shown_value(name, value) for name, value in variables.items()}
        for variables in (case.matrix_variables, given, step.environment.variables)
    )
    return shared | cell.settings.env | flagged | own


def _environment_options(case: Case, cell: Cell) -> list[str]:
    """uv's options for an environment other than the header's."""
    place = (cell.environment.name, cell.backend)
    locks = (r.lock for r in case.cells if (r.cell.environment.name, r.cell.backend) == place)
    words = ["--no-project"]
    if lock := next(filter(None, locks), None):
        pins = [_pin(name, lock, cell) for name in _packages_to_pin(cell, lock)]
        words += ["--python", minor(lock.python)]
        if lock.as_of:
            words += ["--exclude-newer", end_of_day(date.fromisoformat(lock.as_of))]
    else:
        pins = [*cell.environment.requirements, *known.BACKEND_PACKAGES.get(cell.backend, ())]
    return words + [word for pin in pins for word in ("--with", pin)]
