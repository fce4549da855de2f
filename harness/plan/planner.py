"""The planner: from scripts, the matrix and a request to a run's final cells, in one pass."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.errors import InputError
from harness.plan.cell import WRITER_MARK, Cell
from harness.plan.environments import apart_from, as_requested, named_environments, own_environment
from harness.plan.expand import (
    Selection,
    check_variants,
    distinct_repros,
    expand,
    id_matches,
    within_limit,
)
from harness.plan.obstacles import check_backends, where_it_applies
from harness.plan.profiles import check_profile
from harness.plan.request import CellRequest, PlanRequest
from harness.plan.scripts import Script
from harness.plan.survey import package_to_survey, survey_environments
from harness.plan.sweep import Catalog, on_one_python, releases_in, sweep_environments
from harness.plan.writers import check_writer, with_writers_and_references
from harness.spec.environment import Environment
from harness.spec.matrix import DEFAULT_PROFILE, Matrix, Profile, matching
from harness.spec.repro import Repro
from harness.spec.requirements import parse_range


def plan_cells(
    scripts: Sequence[Script], matrix: Matrix, request: PlanRequest, catalog: Catalog
) -> list[Cell]:
    """The cells of a run."""
    check_variants(distinct_repros(script.repro for script in scripts), request.variant)
    candidates = _reading_cells(scripts, matrix, request, catalog)
    # With --cell, only the cells that it picks count against the limit.
    cells = list(candidates) if request.cell else within_limit(candidates)
    # An environment may come both from a flag and from the profile.
    cells = list({cell.id: cell for cell in cells}.values())
    # Before --cell narrows them, since it may pick a variant with one step from a larger run.
    check_writer(cells, request)
    # Patterns that name no writer pick the readers, and only those readers then write.
    if not any(WRITER_MARK.strip("/") in pattern for pattern in request.cell):
        cells = [cell for cell in cells if id_matches(request.cell, cell)]
    final = with_writers_and_references(cells, matrix, request)
    cells = within_limit(cell for cell in final if id_matches(request.cell, cell))
    check_backends(cells)
    return cells


def plan_one_cell(
    repro: Repro, environments: Sequence[Environment], matrix: Matrix, request: CellRequest
) -> Cell:
    """The cell that a search moves from one environment to another, in the first that applies."""
    check_variants([repro], request.variant)
    first = next(expand([repro], environments, _selection(Profile(), matrix, request)), None)
    if first is None:
        raise nothing_selected([repro])
    check_backends([first])
    check_writer([first], request)
    return next(with_writers_and_references([first], matrix, request))


def nothing_selected(repros: Sequence[Repro]) -> InputError:
    """The error for a plan with no cell, which says where the first few repros do apply."""
    places = {repro.name: where_it_applies(repro) for repro in repros[:3]}
    bounds = [f" {name} applies to: {place}." for name, place in places.items() if place]
    return InputError("no cell is selected." + "".join(bounds) + " `run --list` shows the cells.")


def _reading_cells(
    scripts: Sequence[Script], matrix: Matrix, request: PlanRequest, catalog: Catalog
) -> Iterator[Cell]:
    """Cells without writers. --env and --sweep replace the default profile, not a named one."""
    repros = [script.repro for script in scripts]
    selection = _selection(Profile(), matrix, request)
    in_profile: list[Environment] = []
    if request.profile:
        check_profile(request.profile, scripts, matrix)
        named = _environments_of(matrix.profile(request.profile), matrix)
        in_profile = [as_requested(environment, request) for environment in named]
    if request.sweep:
        releases = releases_in(parse_range(request.sweep), catalog)
        row = sweep_environments(repros, releases, matrix, request)
        row = apart_from(in_profile, row, "sweep")
        yield from on_one_python(list(expand(repros, row, selection)), catalog)
    elif request.env:
        row = apart_from(in_profile, named_environments(request.env, matrix, request), "env")
        yield from expand(repros, row, selection)
    if request.profile:
        yield from _profile_cells(repros, matrix, request)
    elif not request.names_environments:
        for script in (script for script in scripts if not script.in_matrix):
            yield from expand(
                [script.repro], _unasked_environments(script, request, catalog), selection
            )
        if ours := [script.repro for script in scripts if script.in_matrix]:
            check_profile(DEFAULT_PROFILE, scripts, matrix)
            yield from _profile_cells(ours, matrix, request)


def _unasked_environments(
    script: Script, request: PlanRequest, catalog: Catalog
) -> list[Environment]:
    """Where a script of the user's own runs when no flag names an environment."""
    if package := package_to_survey(script, request):
        return survey_environments(script.repro, package, catalog.releases)
    return [as_requested(own_environment(script.repro), request)]


def _profile_cells(repros: Sequence[Repro], matrix: Matrix, request: PlanRequest) -> Iterator[Cell]:
    profile = matrix.profile(request.profile or DEFAULT_PROFILE)
    named = _environments_of(profile, matrix)
    # --as-of and --python rename an environment, so the profile picks before they are applied.
    renamed = {environment.name: as_requested(environment, request) for environment in named}
    # Here --backend narrows the profile, whereas with --env it sets the backends.
    selection = replace(_selection(profile, matrix, request), backends=())
    for cell in expand(repros, named, selection):
        if matching(request.backend, cell.backend):
            yield replace(cell, environment=renamed[cell.environment.name])


def _environments_of(profile: Profile, matrix: Matrix) -> list[Environment]:
    return [e for e in matrix.environments.values() if matching(profile.environments, e.name)]


def _selection(profile: Profile, matrix: Matrix, request: CellRequest) -> Selection:
    return Selection(
        profile=profile.replace(variants=()) if request.variant else profile,
        variants=request.variant,
        backends=request.backend,
        devices=request.device or profile.devices or matrix.devices,
    )
