"""Running `uv pip compile` on a recipe."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.envs.candidates import listed_releases
from harness.envs.cutoff import end_of_day
from harness.envs.lock import Package
from harness.envs.platforms import UV_PLATFORMS, host_platform
from harness.envs.pylock import read_pylock
from harness.envs.pythons import Pythons
from harness.envs.recipe import Recipe
from harness.envs.release import IndexDown, ReleaseLookup
from harness.envs.undated import exemptions, uploaded_again_since
from harness.envs.uv import NoSolution, NoSolutionHere, Uv
from harness.errors import Unavailable
from harness.spec.requirements import parse_requirement

# uv's names for the platforms on which a release may have the wheels that it lacks on ours.
_ALL_PLATFORMS = UV_PLATFORMS | {"windows": "x86_64-pc-windows-msvc"}


class Compiler:
    """Turns recipes into packages, for one platform.

    A requirement on a package in `wheels` is met by that file, and not from the index.
    """

    def __init__(
        self,
        uv: Uv,
        pythons: Pythons,
        platform: str,
        releases: ReleaseLookup,
        wheels: Mapping[str, Path] | None = None,
    ) -> None:
        self._wheels = wheels or {}
        self._uv = uv
        self._pythons = pythons
        self._platform = platform
        self._releases = releases
        # The packages for which a cut-off had to be lifted.
        self.undated: set[str] = set()

    def compile_with_fewest_overrides(
        self, recipe: Recipe, frozen: bool
    ) -> tuple[dict[str, Package], tuple[str, ...]]:
        """The packages, and the pins that had to override another package's bound."""
        try:
            return self.compile(recipe, (), frozen), ()
        except NoSolution as conflict:
            blamed = [pin for pin in recipe.pins if parse_requirement(pin).name in str(conflict)]
            tries = [(pin,) for pin in blamed[:4]] + [tuple(blamed), recipe.pins]
            for overrides in dict.fromkeys(filter(None, tries)):
                with suppress(NoSolution):
                    return self.compile(recipe, overrides, frozen), overrides
            # For a misspelt name, our own error is better than uv's: it has the nearest match.
            for requirement in map(parse_requirement, recipe.requirements):
                if not requirement.marker:
                    listed_releases(requirement.name, self._releases)
            if isinstance(conflict, NoSolutionHere) and not frozen:
                self._raise_if_no_wheel_would_help(recipe)
            raise

    def _raise_if_no_wheel_would_help(self, recipe: Recipe) -> None:
        """Raise the conflict that remains on a platform with all the wheels, unless one resolves.

        uv's account of a conflict also names each release that it passed over for lack of a wheel.
        """
        conflicts = []
        for platform in (name for name in _ALL_PLATFORMS if name != self._platform):
            try:
                self.compile(recipe, recipe.pins, frozen=False, platform=platform)
            except IndexDown:
                raise
            except Unavailable as error:
                if error.cause == "no-solution":
                    conflicts.append(error)
            else:
                return
        if conflicts:
            raise conflicts[0]

    def compile(
        self, recipe: Recipe, overrides: tuple[str, ...], frozen: bool, platform: str | None = None
    ) -> dict[str, Package]:
        """A recipe's packages, and unless `frozen` all that they require. Raises Unavailable."""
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
        restored = uploaded_again_since(recipe.cutoff)
        lists = {
            "overrides": tuple(map(self._from_its_wheel, overrides)),
            "excludes": recipe.excludes,
            "constraints": (*recipe.constraints, *(() if frozen else restored.values())),
        }
        arguments = ["pip", "compile", "in.txt", "--format=pylock.toml", "--resolution=highest"]
        arguments += [f"--{name}={name}.txt" for name in lists if lists[name]]
        arguments += ["--prerelease=if-necessary", *self._target(recipe, platform)]
        files = {f"{name}.txt": "\n".join(lines) for name, lines in lists.items()}
        files["in.txt"] = "\n".join(map(self._from_its_wheel, recipe.requirements))
        if recipe.wheels_only:
            arguments.append("--no-build")
        if frozen:
            arguments.append("--no-deps")
        if preferred:
            files["pylock.toml"] = preferred
            arguments.append("--output-file=pylock.toml")
        if recipe.cutoff:
            foreseen = () if frozen else self._foresee_undated(recipe, arguments, files)
            arguments.append(f"--exclude-newer={end_of_day(recipe.cutoff)}")
            arguments += exemptions({*recipe.exempt, *foreseen, *restored})
        elif not frozen:
            # uv would trust its copy of a package's page for some minutes more.
            arguments.append("--refresh")
        return self._uv(*arguments, files=files, exempt=self._wholly_undated)

    def _from_its_wheel(self, text: str) -> str:
        requirement = parse_requirement(text)
        if wheel := self._wheels.get(requirement.name):
            return f"{replace(requirement, specifier='')} @ {wheel.as_uri()}"
        return text

    def _foresee_undated(
        self, recipe: Recipe, arguments: list[str], files: dict[str, str]
    ) -> set[str]:
        """On a mirror with no dates, the packages to exempt, from a lock made with no cut-off.

        Else uv would come upon them a few at a time, and try every release of whatever needs one.
        """
        try:
            names = (parse_requirement(text).name for text in recipe.requirements)
            if any(release.uploaded for name in names for release in self._releases(name)):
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
        # A date in uv's lock saves asking the index.
        locked = read_pylock(output) if output else {}
        unsure = names - {name for name, package in locked.items() if package.released}
        undated = {name for name in unsure if not any(r.uploaded for r in self._releases(name))}
        self.undated.update(undated)
        return undated

    def _target(self, recipe: Recipe, platform: str | None) -> list[str]:
        """uv's arguments for resolving for its Python on a platform, by default ours."""
        python, platform = recipe.python, platform or self._platform
        if platform == host_platform() and not recipe.is_trial:
            return [f"--python={self._pythons.get(python)}"]
        # Any Python can read an sdist's requirements.
        interpreter = self._pythons.find(python) or sys.executable
        return [
            f"--python={interpreter}",
            f"--python-version={python}",
            f"--python-platform={_ALL_PLATFORMS[platform]}",
        ]
