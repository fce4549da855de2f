"""From `bisect`'s arguments to a search. Mistakes are found before anything is built."""

from collections.abc import Callable
from functools import partial

from harness.bisect.releases import SearchOptions, search_range
from harness.bisect.trials import Trials
from harness.bisect.upgrade import explain_upgrade
from harness.cli.choosing import (
    Flags,
    choose_environment,
    environments_of_sweep,
    held,
    nothing_selected,
    own_environment,
    plan_in,
)
from harness.cli.crossing import cross
from harness.engine.session import Session
from harness.errors import InputError
from harness.frameworks.packages import NO_BACKEND
from harness.plan.cell import Cell
from harness.plan.sweep import on_one_python, releases_in
from harness.spec.environment import Environment, parse_as_of
from harness.spec.matrix import Matrix
from harness.spec.repro import DEFAULT_VARIANT, Repro
from harness.spec.requirements import Requirement, parse_range
from harness.store.answer import Answer


def question_from(
    repro: Repro, span: str | None, matrix: Matrix, flags: Flags
) -> Callable[[Session], Answer]:
    for name in ("env", "backend", "device", "variant", "writer"):
        if len(flags[name]) > 1:
            raise InputError(f"a bisect takes one --{name}")
    if flags["factor"] and not flags["metric"]:
        raise InputError("--factor needs --metric")
    if flags["metric"] and flags["symptom"]:
        raise InputError("give --metric or --symptom, not both")
    flags = {**flags, "variant": flags["variant"] or (DEFAULT_VARIANT,)}
    if span and not (flags["good"] or flags["bad"]):
        try:
            return partial(_along_releases, repro, parse_range(span), matrix, flags)
        except ValueError as error:
            raise InputError(str(error)) from None
    if span or not (flags["good"] and flags["bad"]):
        raise InputError('give a RANGE, such as "keras>=3.4", or else both --good and --bad')
    if flags["metric"] or flags["nightlies"] or flags["every"]:
        raise InputError("--metric, --nightlies and --all need a RANGE")
    good, bad = (_side(name, repro, matrix, flags) for name in ("good", "bad"))
    if good.name == bad.name:
        good, bad = good.replace(name=f"good-{good.name}"), bad.replace(name=f"bad-{bad.name}")
    cell = _one_cell(repro, bad, matrix, flags)
    return lambda lab: explain_upgrade(Trials(lab, cell, flags["repeat"]), good, bad)


def _side(name: str, repro: Repro, matrix: Matrix, flags: Flags) -> Environment:
    try:
        day = parse_as_of(flags[name])
    except ValueError:
        if flags["env"]:
            raise InputError("--env goes with dates in --good and --bad") from None
        return held([choose_environment(flags[name], matrix)], flags)[0]
    base = choose_environment(flags["env"][0], matrix) if flags["env"] else own_environment(repro)
    if base.taken_as_is:
        raise InputError(f"--env {base.argument} is taken as it is, so it has no dates")
    # Pinned lines are not a freeze here: what they leave open is what the dates decide.
    base = base.thawed()
    return base.with_date_and_python(day, flags["python"])


def _one_cell(repro: Repro, environment: Environment, matrix: Matrix, flags: Flags) -> Cell:
    cells = plan_in([repro], [environment], matrix, flags)
    if not cells:
        raise nothing_selected([repro])
    return cross(cells[:1], matrix, flags)[0]


def _along_releases(
    repro: Repro, span: Requirement, matrix: Matrix, flags: Flags, lab: Session
) -> Answer:
    releases = releases_in(span, lab)
    if len(releases) < 2:
        raise InputError(f"{span} holds only {releases[0]}, and a bisect needs two releases")
    environments = environments_of_sweep(span, releases, matrix, flags)
    cells = plan_in([repro], environments, matrix, flags)
    if not cells:
        raise nothing_selected([repro])
    trials = Trials(lab, cross(cells[:1], matrix, flags)[0], flags["repeat"])
    row = on_one_python([trials.cell_in(environment) for environment in environments], lab)
    options = SearchOptions(
        *(flags[name] for name in ("every", "blame", "nightlies", "metric", "factor"))
    )
    question = str(span) + ("" if cells[0].backend == NO_BACKEND else f" on {cells[0].backend}")
    return search_range(trials, releases, [cell.environment for cell in row], options, question)
