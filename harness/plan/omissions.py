"""Sentences on what a command asked for and its plan does not have. Pure."""

from collections.abc import Iterator, Sequence

from harness.plan.cell import Cell
from harness.plan.environments import named_environments
from harness.plan.expand import id_matches
from harness.plan.obstacles import where_it_applies
from harness.plan.profiles import unmatched_patterns
from harness.plan.request import CellRequest, PlanRequest
from harness.plan.scripts import Script
from harness.plan.sweep import replaced_pins
from harness.spec.matrix import DEFAULT_PROFILE, Matrix, matching
from harness.spec.repro import Repro
from harness.spec.requirements import parse_requirement
from harness.text import listed

MAX_SCRIPTS_NAMED = 10


def omissions(
    scripts: Sequence[Script],
    matrix: Matrix,
    request: PlanRequest,
    cells: Sequence[Cell],
    *,
    named: bool,
) -> Iterator[str]:
    """What has no effect on a run of these cells, or another effect than it seems to have.

    `named` says that the command named the scripts, and did not leave them to a profile.
    """
    yield from replaced_pins(request.sweep, request.env, matrix)
    yield from _unused_settings(request, cells)
    yield from _held_pins(cells)
    if request.cell:
        # All that it does not pick is left out on purpose.
        unused = (p for p in request.cell if not any(id_matches((p,), cell) for cell in cells))
        yield from (f"--cell {pattern} matches no cell." for pattern in unused)
        return
    if named or request.backend or request.names_environments:
        yield from _scripts_left_out(scripts, request, cells)
    yield from _flags_with_no_cell(matrix, request, cells)
    if request.profile or (not request.names_environments and any(s.in_matrix for s in scripts)):
        yield from _unused_in_profile(scripts, matrix, request, cells)


def _scripts_left_out(
    scripts: Sequence[Script], request: PlanRequest, cells: Sequence[Cell]
) -> Iterator[str]:
    backends: dict[str, set[str]] = {}
    for cell in cells:
        backends.setdefault(cell.repro.name, set()).add(cell.backend)
    lines = []
    for repro in (script.repro for script in scripts):
        missing = [name for name in request.backend if name not in backends.get(repro.name, ())]
        if repro.name not in backends:
            lines.append(f"{repro.filename} is left out: {_why_left_out(repro, request)}.")
        elif missing:
            why = _why_left_out(repro, request)
            lines.append(f"{repro.filename} is left out on {listed(missing)}: {why}.")
    yield from lines[:MAX_SCRIPTS_NAMED]
    if rest := lines[MAX_SCRIPTS_NAMED:]:
        yield f"So are {listed([line.partition(' is left out')[0] for line in rest])}."


def _why_left_out(repro: Repro, request: PlanRequest) -> str:
    if not any(matching(request.variant, name) for name in repro.variants):
        return f"it has no variant {listed(request.variant, 'or')}"
    if bounds := where_it_applies(repro):
        if not request.names_environments and not request.backend:
            return f"the profile has no cell for it. It applies to {bounds}"
        return f"it applies only to {bounds}"
    return "the profile has no such cell for it"


def _flags_with_no_cell(
    matrix: Matrix, request: PlanRequest, cells: Sequence[Cell]
) -> Iterator[str]:
    why = "has no cell: no selected script applies there."
    if not request.sweep:
        used = {(cell.environment.argument, cell.environment.requirements) for cell in cells}
        used_names = {cell.environment.name for cell in cells}
        for one in named_environments(request.env, matrix, request):
            if one.name not in used_names and (one.argument, one.requirements) not in used:
                yield f"--env {one.argument} {why}"
    devices, variants = {cell.device for cell in cells}, {cell.variant for cell in cells}
    yield from (f"--device {name} {why}" for name in request.device if name not in devices)
    for pattern in request.variant:
        if not any(matching((pattern,), name) for name in variants):
            yield f"--variant {pattern} has no cell: it does not apply to this selection."


def _unused_in_profile(
    scripts: Sequence[Script], matrix: Matrix, request: PlanRequest, cells: Sequence[Cell]
) -> Iterator[str]:
    name = request.profile or DEFAULT_PROFILE
    profile = matrix.profile(name)
    for kind, pattern, _ in unmatched_patterns(profile, scripts, matrix):
        yield f"The profile {name} names the {kind} {pattern!r}, which this run does not have."
    asked = [] if request.backend else profile.backends
    for backend in (b for b in asked if not any(cell.backend == b for cell in cells)):
        yield (
            f"The profile {name} has no cell on {backend}. Its `backends` only narrow those that "
            "its environments and scripts have."
        )


def _unused_settings(request: CellRequest, cells: Sequence[Cell]) -> Iterator[str]:
    flags = ["--as-of"] * bool(request.as_of) + ["--python"] * bool(request.python)
    fixed = dict.fromkeys(c.environment.name for c in cells if c.environment.taken_as_is)
    if flags and fixed:
        yield f"{listed(flags)} cannot change {listed(list(fixed))}, which is taken as it is."


def _held_pins(cells: Sequence[Cell]) -> Iterator[str]:
    said = set()
    for cell in cells:
        if (pins := cell.held_pins) and cell.repro.name not in said:
            said.add(cell.repro.name)
            asked = list(cell.environment.requirements)
            newest = [f"{parse_requirement(pin).name}==latest" for pin in pins]
            yield (
                f"{cell.repro.filename} pins {listed(pins)} in its header, and that holds beside "
                f"{listed(asked)}. For the newest of each, pass --env '{' '.join(asked + newest)}'."
            )
