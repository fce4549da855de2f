"""Resolving an environment into a lock with uv, and caching the lock."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from datetime import date, timedelta
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version
from pydantic import ValidationError

from harness.envs.additions import missing_from, recipes_to_add
from harness.envs.candidates import listed_releases
from harness.envs.giving_way import Solution, solve_for_project, what_gave_way
from harness.envs.listings import load_listing, save_listing
from harness.envs.lock import Lock, Package
from harness.envs.once import Once
from harness.envs.platforms import UV_PLATFORMS, host_platform
from harness.envs.pythons import Pythons
from harness.envs.recipe import LockInputs, Recipe, make_recipe
from harness.envs.release import IndexDown, Release, Unreachable
from harness.envs.undated import UPLOADED_AGAIN, exemptions
from harness.envs.uv import NoSolution, NoSolutionHere, Uv
from harness.errors import Unavailable
from harness.files import digest, write_atomically
from harness.frameworks.packages import HEADLINE, TRUE_FLOORS, family, with_families
from harness.spec.requirements import parse_requirement
from harness.text import listed
from harness.value import Value

if TYPE_CHECKING:
    from harness.envs.index import Index

# How long `latest`, `nightly` and `today` keep their meaning before the index is asked again.
FRESH_SECONDS = 3600

# Raise this when a change to the recipe should replace the locks that users have cached.
RECIPE_VERSION = 4

# uv's names for the platforms on which a release may have the wheels that it lacks on ours.
_ALL_PLATFORMS = UV_PLATFORMS | {"windows": "x86_64-pc-windows-msvc"}


class _CachedLock(Value):
    lock: Lock
    floats: bool
    resolved_at: float
    # The lock's notes on what became of a file, or of a project's bounds. Every run says them.
    file_notes: tuple[str, ...] = ()


class Resolver:
    """Lists releases and makes locks for one platform, with a cache in `folder`.

    An environment floats if tomorrow's lock may differ, as with `latest`. Its cached lock expires
    after an hour, and any other is kept for good.
    """

    def __init__(
        self, uv: Uv, pythons: Pythons, folder: Path, platform: str, say: Callable[[str], None]
    ) -> None:
        self.platform = platform
        # Whether an old lock will do for a floating environment when the index is down.
        self.allow_stale = True
        self._uv = uv
        self._pythons = pythons
        self._folder = folder
        self._say_always = say
        self._said: Once[None] = Once()
        self._fresh_since = time.time() - FRESH_SECONDS
        self._listed: set[str] = set()
        # The listings handed out within `allowing_old_listings`. None outside that block.
        self._old_listings: dict[str, list[Release]] | None = None
        self._outage: Unreachable | None = None
        # The packages for which a cut-off had to be lifted.
        self._undated: set[str] = set()

    def _say(self, message: str) -> None:
        """Say a message once, however many locks and threads come to it."""
        self._said.get(message, partial(self._say_always, message))

    def refresh(self) -> None:
        """Resolve every floating environment anew, once."""
        self._fresh_since = time.time()

    @cached_property
    def _index(self) -> "Index":
        # Imported late: a run with nothing new never asks the index.
        from harness.envs.index import Index

        return Index(self._uv.settings, self.platform)

    @contextmanager
    def allowing_old_listings(self) -> Iterator[None]:
        """A block in which `releases` falls back on a stored listing if the index is down.

        Use it only to choose cells. A lock or a search would pass an old listing off as today's.
        """
        self._old_listings = {}
        try:
            yield
        finally:
            self._old_listings = None

    def releases(self, name: str) -> list[Release]:
        """A package's releases in version order, or none if it is unknown. Raises IndexDown."""
        old = self._old_listings
        if old is None or not self.allow_stale:
            return self._ask(name)
        if name not in old:
            cached = load_listing(self._listing_path(name), name)
            try:
                if cached and self._outage:
                    raise self._outage
                old[name] = self._ask(name)
            except IndexDown as error:
                if cached is None:
                    raise
                day, old[name] = cached
                self._say(f"{name}: {error}. Using its releases as listed on {day}.")
        return old[name]

    def _ask(self, name: str) -> list[Release]:
        try:
            releases = self._index.releases(name)
        except Unreachable as error:
            self._outage = error
            raise
        if name not in self._listed:
            self._listed.add(name)
            # The first answer about a package is a live one, so the index is back.
            self._outage = None
            save_listing(self._listing_path(name), releases)
        return releases

    def _listing_path(self, name: str) -> Path:
        return self._folder / f"releases-{digest([name, self.platform, self._uv.settings.digest])}"

    def _raise_if_unreachable(self, lock: Lock) -> None:
        """Find out quickly whether the index is gone, since uv takes many seconds to give up."""
        if not self._outage and (names := lock.pinned or tuple(lock.packages)):
            with suppress(IndexDown):
                self._ask(names[0])
        if outage := self._outage:
            raise outage

    def resolve(self, inputs: LockInputs) -> Lock:
        """The lock for these inputs, from the cache if it still holds. Raises Unavailable."""
        if inputs.needs:
            inputs = replace(inputs, needs=inputs.needs.served_by(self._uv.settings))
        try:
            record = self._cached_or_new(inputs)
        except Unavailable:
            # What was left out, such as an index, may be the cause.
            if inputs.environment.terms and not inputs.needs:
                self._say_notes(inputs, inputs.environment.terms.all_notes)
            raise
        self._say_notes(inputs, record.file_notes)
        return record.lock

    def _say_notes(self, inputs: LockInputs, notes: tuple[str, ...]) -> None:
        # A sweep's columns all come from one file, and are named for it after the release.
        name = inputs.environment.name.partition("+")[2] if inputs.environment.sweep else ""
        for note in notes:
            self._say(f"{name or inputs.environment.name}: {note}.")

    def _cached_or_new(self, inputs: LockInputs) -> _CachedLock:
        path = self._folder / f"{self._key(inputs)}.json"
        cached = None
        with suppress(OSError, ValidationError):
            cached = _CachedLock.model_validate_json(path.read_bytes())
        if cached and not (cached.floats and cached.resolved_at < self._fresh_since):
            return cached
        try:
            if cached and self.allow_stale:
                self._raise_if_unreachable(cached.lock)
            record = self._resolve_file(inputs)
        except IndexDown as error:
            if cached is None or not self.allow_stale:
                raise
            day = date.fromtimestamp(cached.resolved_at)
            self._say(f"{inputs.environment.name}: {error}. Using its lock of {day}.")
            return cached
        with suppress(OSError):
            write_atomically(path, record.model_dump_json())
        return record

    def _key(self, inputs: LockInputs) -> str:
        labels = {"name", "argument", "backends", "variables", "trial", "sweep"}
        unset = set() if inputs.environment.terms else {"terms"}
        asked = inputs.environment.model_dump(exclude=labels | unset)
        rest = [inputs.platform, inputs.backend, inputs.device, inputs.requires_python]
        torch_backend = self._uv.variables.get("UV_TORCH_BACKEND")
        sources = [self._uv.settings.digest, torch_backend, RECIPE_VERSION]
        # Only where they count, so that other locks keep their keys.
        if inputs.needs:
            floors = list(map(asdict, TRUE_FLOORS))
            rest.append(digest([asdict(inputs.needs), bool(inputs.environment.argument), floors]))
        if inputs.for_tests and inputs.environment.is_frozen:
            rest.append("tests")
        return digest([asked, sorted(inputs.dependencies), rest, sources])

    def _resolve_file(self, inputs: LockInputs) -> _CachedLock:
        """A new lock, once all that an environment's file leaves open is settled."""
        if inputs.environment.names_releases or inputs.environment.trial:
            return self._resolve(inputs)
        # Imported late: a run with nothing new resolves nothing.
        from harness.envs.file_locks import lock_of_file

        compile_ = partial(self._compile, frozen=False)
        return lock_of_file(inputs, self._uv.settings, self.releases, compile_, self._resolve)

    def _resolve(self, inputs: LockInputs) -> _CachedLock:
        """A new lock."""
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
            if name in self._undated or name in recipe.exempt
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
            platform=self.platform,
            packages=packages,
            libraries=recipe.libraries,
            as_of=str(recipe.cutoff or date.today()),
            pinned=tuple(name for name in pinned if not frozen or name in HEADLINE),
            notes=tuple(notes),
            overrides=overridden,
        )
        terms = inputs.environment.terms
        return _CachedLock(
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
                return Solution(recipe, *self._compile_with_fewest_overrides(recipe, frozen))
            return Solution(recipe, self._compile(recipe, overrides, frozen), overrides)

        if inputs.needs and not frozen:
            return solve_for_project(inputs, inputs.needs, self.releases, solve)
        solution = solve(make_recipe(inputs, self.releases))
        return self._with_additions(solution, inputs) if frozen else solution

    def _with_additions(self, frozen: Solution, inputs: LockInputs) -> Solution:
        """A freeze's packages, and those that it lacks to run a project or its tests."""
        recipe, packages, _ = frozen
        if not (missing := missing_from(packages, inputs, recipe.python)):
            return frozen
        conflicts = []
        for way in recipes_to_add(missing, packages, recipe):
            try:
                found = self._compile(way, (), frozen=False)
            except NoSolution as conflict:
                conflicts.append(conflict)
                continue
            added = [f"{name} {one.version}" for name, one in found.items() if name not in packages]
            notes = (*recipe.notes, f"added to the freeze: {listed(added)}")
            return frozen._replace(recipe=replace(recipe, notes=notes), packages=found | packages)
        raise conflicts[-1]

    def _compile_with_fewest_overrides(
        self, recipe: Recipe, frozen: bool
    ) -> tuple[dict[str, Package], tuple[str, ...]]:
        """The packages, and the pins that had to override another package's bound."""
        try:
            return self._compile(recipe, (), frozen), ()
        except NoSolution as conflict:
            blamed = [pin for pin in recipe.pins if parse_requirement(pin).name in str(conflict)]
            tries = [(pin,) for pin in blamed[:4]] + [tuple(blamed), recipe.pins]
            for overrides in dict.fromkeys(filter(None, tries)):
                with suppress(NoSolution):
                    return self._compile(recipe, overrides, frozen), overrides
            # For a misspelt name, our own error is better than uv's: it has the nearest match.
            for requirement in map(parse_requirement, recipe.requirements):
                if not requirement.marker:
                    listed_releases(requirement.name, self.releases)
            if isinstance(conflict, NoSolutionHere) and not frozen:
                self._raise_if_no_wheel_would_help(recipe)
            raise

    def _raise_if_no_wheel_would_help(self, recipe: Recipe) -> None:
        """Raise the conflict that remains on a platform with all the wheels, unless one resolves.

        uv's account of a conflict also names each release that it passed over for lack of a wheel.
        """
        conflicts = []
        for platform in (name for name in _ALL_PLATFORMS if name != self.platform):
            try:
                self._compile(recipe, recipe.pins, frozen=False, platform=platform)
            except IndexDown:
                raise
            except Unavailable as error:
                if error.cause == "no-solution":
                    conflicts.append(error)
            else:
                return
        if conflicts:
            raise conflicts[0]

    def _compile(
        self, recipe: Recipe, overrides: tuple[str, ...], frozen: bool, platform: str | None = None
    ) -> dict[str, Package]:
        # Imported late: a run with nothing new resolves nothing.
        from harness.envs.pylock import read_pylock

        preferred = ""
        if recipe.late:
            # The rest keep the versions of their own day, unless the late ones need newer.
            timely = tuple(text for text in recipe.requirements if text not in recipe.late)
            preferred = self._pylock(
                replace(recipe, requirements=timely), overrides, frozen, platform
            )
            recipe = replace(recipe, cutoff=recipe.late_cutoff)
        return read_pylock(self._pylock(recipe, overrides, frozen, platform, preferred))

    def _pylock(
        self,
        recipe: Recipe,
        overrides: tuple[str, ...],
        frozen: bool,
        platform: str | None,
        preferred: str = "",
    ) -> str:
        """uv's lock for a recipe. It keeps to the versions of the lock `preferred` where it can."""
        lists = {
            "overrides": overrides,
            "excludes": recipe.excludes,
            "constraints": recipe.constraints,
        }
        arguments = ["pip", "compile", "in.txt", "--format=pylock.toml", "--resolution=highest"]
        arguments += [f"--{name}={name}.txt" for name in lists if lists[name]]
        arguments += ["--prerelease=if-necessary", *self._target(recipe, platform)]
        files = {f"{name}.txt": "\n".join(lines) for name, lines in lists.items()}
        files["in.txt"] = "\n".join(recipe.requirements)
        if frozen:
            arguments.append("--no-deps")
        if preferred:
            files["pylock.toml"] = preferred
            arguments.append("--output-file=pylock.toml")
        if recipe.cutoff:
            foreseen = () if frozen else self._foresee_undated(recipe, arguments, files)
            arguments.append(f"--exclude-newer={end_of_day(recipe.cutoff)}")
            arguments += exemptions({*recipe.exempt, *foreseen, *UPLOADED_AGAIN})
        elif not frozen:
            # uv would trust its copy of a package's page for some minutes more.
            arguments.append("--refresh")
        return self._uv(*arguments, files=files, exempt=self._wholly_undated)

    def _foresee_undated(
        self, recipe: Recipe, arguments: list[str], files: dict[str, str]
    ) -> set[str]:
        """On a mirror with no dates, the packages to exempt, from a lock made with no cut-off.

        Else uv would come upon them a few at a time, and try every release of whatever needs one.
        """
        from harness.envs.pylock import read_pylock

        try:
            names = (parse_requirement(text).name for text in recipe.requirements)
            if any(release.uploaded for name in names for release in self.releases(name)):
                return set()
            output = self._uv(*arguments, files=files)
        except NoSolution:
            # A cut-off could only leave less to choose from.
            raise
        except Unavailable:
            return set()
        return self._wholly_undated(set(read_pylock(output)), output)

    def _wholly_undated(self, names: set[str], output: str) -> set[str]:
        """Those of which no release has a date. If some have, the cut-off keeps uv to those."""
        from harness.envs.pylock import read_pylock

        # A date in uv's lock saves asking the index.
        locked = read_pylock(output) if output else {}
        unsure = names - {name for name, package in locked.items() if package.released}
        undated = {name for name in unsure if not any(r.uploaded for r in self.releases(name))}
        self._undated.update(undated)
        return undated

    def _target(self, recipe: Recipe, platform: str | None) -> list[str]:
        """uv's arguments for resolving for its Python on a platform, by default ours."""
        python, platform = recipe.python, platform or self.platform
        if platform == host_platform() and not recipe.is_trial:
            return [f"--python={self._pythons.get(python)}"]
        # Any Python can read an sdist's requirements.
        interpreter = self._pythons.find(python) or sys.executable
        return [
            f"--python={interpreter}",
            f"--python-version={python}",
            f"--python-platform={_ALL_PLATFORMS[platform]}",
        ]


def end_of_day(day: date) -> str:
    """The moment at which a day ends in UTC. uv would read a bare date in the local time zone."""
    return f"{day + timedelta(days=1)}T00:00:00Z"
