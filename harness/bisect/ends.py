"""The user's good and bad environments, made fit to be compared and taken apart."""

from contextlib import suppress
from datetime import date

from harness.bisect.blame.pins import Mix
from harness.bisect.blame.swaps import mix_of
from harness.bisect.trials import Trials
from harness.envs.candidates import candidates
from harness.envs.platforms import PYTHONS, minor, preferred_python
from harness.envs.recipe import make_recipe
from harness.envs.release import IndexDown
from harness.errors import Unavailable
from harness.judge.result import Result
from harness.plan.sweep import needs_of
from harness.spec.environment import Environment
from harness.spec.requirements import Requirement


def on_shared_python(trials: Trials, ends: list[Environment]) -> list[Environment]:
    """Those that name no Python get one that suits both, if there is one."""
    with suppress(Unavailable):
        options = [_pythons(trials, end) for end in ends]
        if shared := set.intersection(*(pythons for pythons, _ in options)):
            python = preferred_python(shared, min(day for _, day in options))
            return [e if e.python or e.taken_as_is else e.replace(python=python) for e in ends]
    return ends


def _pythons(trials: Trials, end: Environment) -> tuple[set[str], date]:
    catalog, cell = trials.session, trials.cell_in(end)
    if end.taken_as_is:
        locks = (job.lock for job in trials.session.resolve([cell]) if job.lock)
        return {minor(lock.python) for lock in locks} & PYTHONS.keys(), date.today()
    if end.python:
        return {minor(end.python)} & PYTHONS.keys(), date.today()
    recipe = make_recipe(needs_of(cell, catalog.platform), catalog.releases)
    pythons = {recipe.python, *recipe.pythons}
    if end.is_frozen:
        found = [
            candidates(requirement, catalog.releases)[-1]
            for requirement in end.parsed_requirements
            if not requirement.marker
        ]
        served = [release.pythons for release in found if recipe.python in release.pythons]
        allowed = Requirement("python", cell.repro.requires_python)
        pythons |= {p for p in PYTHONS if all(p in s for s in served) and allowed.allows(p)}
    return pythons, recipe.cutoff or date.today()


def rebuilt(trials: Trials, end: Result) -> tuple[Result, list[str]]:
    """An interpreter or image cannot be altered, so a copy is, less what the index lacks."""
    if not (end.lock and end.lock.taken_as_is):
        return end, []
    mix = mix_of(end)
    missing = [pin for pin in mix.packages if not _is_listed(trials, *pin)]
    copy = mix.taking([name for name, pins in mix.pins.items() if pins[0] in missing], Mix({}))
    [result] = trials.run([copy.environment(f"rebuilt-{end.cell.environment.name}")])
    return result, [f"{name} {version}" for name, version in missing]


def _is_listed(trials: Trials, name: str, version: str) -> bool:
    try:
        return bool(candidates(Requirement(name, f"=={version}"), trials.session.releases))
    except IndexDown:
        raise
    except Unavailable:
        return False
