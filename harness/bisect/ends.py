"""Prepares the user's good and bad environments, so that packages can be swapped between them."""

from contextlib import suppress
from datetime import date

from harness.bisect.blame.pins import Pin, PinSet
from harness.bisect.trials import Trials
from harness.envs.candidates import candidates
from harness.envs.lock_inputs import allowed_pythons
from harness.envs.platforms import PYTHONS, minor, preferred_python
from harness.envs.recipe import make_recipe
from harness.envs.release import IndexDown
from harness.errors import Unavailable
from harness.judge.result import Result
from harness.plan.sweep import lock_inputs_of
from harness.spec.environment import Environment
from harness.spec.requirements import Requirement


def on_shared_python(trials: Trials, ends: list[Environment]) -> list[Environment]:
    """The environments, where those that name no Python get one that suits all, if there is one."""
    with suppress(Unavailable):
        options = [_possible_pythons(trials, end) for end in ends]
        if shared := set.intersection(*(pythons for pythons, _ in options)):
            python = preferred_python(shared, min(day for _, day in options))
            return [e if e.python or e.taken_as_is else e.replace(python=python) for e in ends]
    return ends


def _possible_pythons(trials: Trials, end: Environment) -> tuple[set[str], date]:
    """The Pythons that an environment can run on, and the day as of which it is resolved."""
    session, cell = trials.session, trials.cell_in(end)
    if end.taken_as_is or end.sources:
        locks = (job.lock for job in session.resolve([cell]) if job.lock)
        return {minor(lock.python) for lock in locks} & PYTHONS.keys(), date.today()
    if end.python:
        return {minor(end.python)} & PYTHONS.keys(), date.today()
    inputs = lock_inputs_of(cell, session.platform)
    recipe = make_recipe(inputs, session.releases)
    pythons = {recipe.python, *recipe.pythons}
    if end.is_frozen:
        releases = [
            candidates(requirement, session.releases)[-1]
            for requirement in end.parsed_requirements
            if not requirement.marker
        ]
        served = [release.pythons for release in releases if recipe.python in release.pythons]
        pythons |= allowed_pythons(inputs).intersection(*served)
    return pythons, recipe.cutoff or date.today()


def run_in_a_copy(trials: Trials, end: Result) -> tuple[Result, list[Pin]]:
    """The result in a copy of an interpreter or image, and the packages that the copy lacks.

    Packages cannot be swapped in the original, so the copy is installed from the index, without
    those that the index does not have. Any other environment needs no copy, and keeps its result.
    """
    if not (end.lock and end.lock.taken_as_is):
        return end, []
    original = PinSet.of(end)
    missing = [pin for pin in original.packages if not _is_in_index(trials, pin)]
    copy = original.without(name for name, pins in original.by_name.items() if pins[0] in missing)
    return trials.run_one(copy.environment(f"rebuilt-{end.cell.environment.name}")), missing


def _is_in_index(trials: Trials, pin: Pin) -> bool:
    requirement = Requirement(pin.distribution, f"=={pin.version}")
    try:
        return bool(candidates(requirement, trials.session.releases))
    except IndexDown:
        raise
    except Unavailable:
        return False
