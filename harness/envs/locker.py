"""Making a new lock, with the notes that explain it."""

import time
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import partial
from pathlib import Path

from packaging.version import Version

from harness.envs.additions import missing_from, recipes_to_add
from harness.envs.compiler import Compiler
from harness.envs.cpu_builds import with_cpu_builds
from harness.envs.file_locks import lock_of_file
from harness.envs.giving_way import Solution, solve_for_project, what_gave_way
from harness.envs.lock import Lock, LockRecord
from harness.envs.lock_inputs import LockInputs
from harness.envs.pythons import Pythons
from harness.envs.recipe import Recipe, make_recipe
from harness.envs.release import ReleaseLookup
from harness.envs.uv import NoSolution, Uv
from harness.errors import Unavailable
from harness.frameworks.packages import HEADLINE, family, with_families
from harness.spec.requirements import parse_requirement
from harness.text import listed


class Locker:
    """Makes locks for one platform. It has no cache: that is the `Resolver`'s."""

    def __init__(
        self,
        uv: Uv,
        pythons: Pythons,
        platform: str,
        releases: ReleaseLookup,
        wheels: Mapping[str, Path] | None = None,
    ) -> None:
        self._compiler = Compiler(uv, pythons, platform, releases, wheels)
        self._settings = uv.settings
        self._platform = platform
        self._releases = releases

    def new_lock(self, inputs: LockInputs) -> LockRecord:
        """A new lock, once all that an environment's file leaves open is settled."""
        if inputs.environment.names_releases or inputs.environment.trial:
            return self._lock(inputs)
        compile_ = partial(self._compiler.compile, frozen=False)
        return lock_of_file(inputs, self._settings, self._releases, compile_, self._lock)

    def _lock(self, inputs: LockInputs) -> LockRecord:
        """A new lock of inputs that leave nothing open."""
        frozen = inputs.environment.is_frozen
        recipe, packages, overridden = self._solve(inputs)
        for name, hashes in inputs.environment.hashes.items():
            if name in packages:
                packages[name] = packages[name].replace(hashes=hashes)
        asked = [parse_requirement(text).name for text in recipe.requirements]
        notes = [*recipe.notes, *(f"{pin} overrides another package's bound" for pin in overridden)]
        notes += [
            f"{name} {package.version} is a pre-release, which another package requires"
            for name, package in packages.items()
            if Version(package.version).is_prerelease and name not in asked
        ]
        versions = with_families({name: one.version for name, one in packages.items()})
        gave_way = what_gave_way(inputs, recipe.python, versions)
        notes += gave_way.values()
        given = inputs.environment.parsed_requirements
        # That a package which the user named wins is no news.
        unasked = [note for name, note in gave_way.items() if all(r.family != name for r in given)]
        exact = {
            r.family for r in (*given, *map(parse_requirement, inputs.dependencies)) if r.exact
        }
        undated = [
            name
            for name, package in packages.items()
            if name in self._compiler.undated or name in recipe.exempt
            if not package.released and family(name) not in exact
        ]
        if undated and recipe.cutoff and not frozen:
            names = listed(undated) if len(undated) < 4 else f"{len(undated)} packages"
            notes.append(
                f"the index gives no upload dates for {names}, which may be newer than "
                f"{recipe.cutoff}"
            )
        doubled = [name for name, count in Counter(map(family, packages)).items() if count > 1]
        if doubled and not frozen:
            twins = " and ".join(name for name in packages if family(name) == doubled[0])
            raise Unavailable(f"{twins} would overwrite each other: pin the one that you want")
        pinned = [family(parse_requirement(text).name) for text in recipe.pins]
        lock = Lock(
            python=recipe.python,
            platform=self._platform,
            packages=packages,
            libraries=recipe.libraries,
            as_of=str(recipe.cutoff or date.today()),
            pinned=tuple(name for name in pinned if not frozen or name in HEADLINE),
            notes=tuple(notes),
            overrides=overridden,
            untrusted=inputs.environment.untrusted,
        )
        terms = inputs.environment.terms
        return LockRecord(
            lock=lock,
            floats=recipe.floats,
            resolved_at=time.time(),
            file_notes=(
                *(terms.all_notes if terms else ()),
                *(() if inputs.environment.trial else unasked),
            ),
        )

    def _solve(self, inputs: LockInputs) -> Solution:
        frozen = inputs.environment.is_frozen

        def solve(recipe: Recipe, overrides: tuple[str, ...] | None = None) -> Solution:
            if overrides is None:
                return Solution(
                    recipe, *self._compiler.compile_with_fewest_overrides(recipe, frozen)
                )
            return Solution(recipe, self._compiler.compile(recipe, overrides, frozen), overrides)

        if inputs.needs and not frozen:
            solution = solve_for_project(inputs, inputs.needs, self._releases, solve)
        else:
            solution = solve(make_recipe(inputs, self._releases))
        if frozen:
            return self._with_additions(solution, inputs)
        on_cpu = inputs.device == "cpu"
        if on_cpu and (
            lighter := with_cpu_builds(solution.recipe, solution.packages, self._releases)
        ):
            with suppress(NoSolution):
                return solve(lighter, solution.overrides)
        return solution

    def _with_additions(self, frozen: Solution, inputs: LockInputs) -> Solution:
        """A freeze's packages, and those that it lacks to run a project or its tests."""
        recipe, packages, _ = frozen
        if not (missing := missing_from(packages, inputs, recipe.python)):
            return frozen
        conflicts = []
        for way in recipes_to_add(missing, packages, recipe):
            try:
                found = self._compiler.compile(way, (), frozen=False)
            except NoSolution as conflict:
                conflicts.append(conflict)
                continue
            added = [f"{name} {one.version}" for name, one in found.items() if name not in packages]
            notes = (*recipe.notes, f"added to the freeze: {listed(added)}")
            return frozen._replace(recipe=replace(recipe, notes=notes), packages=found | packages)
        raise conflicts[-1]
