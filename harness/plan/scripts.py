"""Loads the scripts and files of tests that a command names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from harness.errors import InputError
from harness.plan.targets import targets_named
from harness.spec.definitions import calls_nothing
from harness.spec.matrix import Matrix
from harness.spec.overrides import Overrides
from harness.spec.project import Builder, in_project, load_project
from harness.spec.repro import Repro
from harness.spec.script import load_repro, read_source
from harness.spec.suites.checkout import InstalledCode
from harness.spec.suites.loading import SuiteLoader, Target, with_shared_dependencies
from harness.spec.suites.recognising import is_suite, runs_itself
from harness.spec.suites.settings import settings_for

MISTAKES_SHOWN = 10


@dataclass(frozen=True, eq=False)
class Script:
    """A repro, and where it was found."""

    repro: Repro
    file: Path
    # The matrix's own repros run on its profiles. Any other script runs on its dependencies.
    in_matrix: bool


def load_scripts(
    names: Sequence[str],
    matrix: Matrix,
    overrides: Overrides | None,
    *,
    as_scripts: bool = False,
    build: Builder | None = None,
    installed: InstalledCode | None = None,
) -> list[Script]:
    """Each name is a file, a folder, a pytest id or one of the matrix's repros. None is all those.

    With no overrides, a repro is just as its header has it. With `as_scripts`, a file that starts
    its own tests is taken for a script. The error for scripts that do not load names each of them,
    so that they can all be mended at once. `build` is for a project that needs its wheel built.
    `installed` is for scripts that lie in the checkout of a package which their cells install.
    """
    known = matrix.scripts()
    if not (names or known):
        raise InputError(f"name a script to run: there are none in {matrix.repro_folder}")
    targets = targets_named(names, known) or [Target(file) for file in known.values()]
    loader = _Loader(known, overrides, as_scripts, build, installed)
    scripts, mistakes = [], []
    for target in targets:
        try:
            scripts.append(loader.load(target))
        except InputError as error:
            mistakes.append(str(error))
    if mistakes:
        raise InputError("\n".join(list(dict.fromkeys(mistakes))[:MISTAKES_SHOWN]))
    repros = with_shared_dependencies([script.repro for script in scripts])
    return [replace(script, repro=repro) for script, repro in zip(scripts, repros, strict=True)]


def load_one_script(
    name: str,
    matrix: Matrix,
    overrides: Overrides | None,
    purpose: str,
    installed: InstalledCode | None = None,
) -> Script:
    """For a verb that takes one script, and no tests. `purpose` is as in "a shrink"."""
    scripts = load_scripts([name], matrix, overrides, as_scripts=True, installed=installed)
    if len(scripts) > 1:
        raise InputError(f"{name} is a folder of {len(scripts)} scripts, and {purpose} takes one")
    if scripts[0].repro.suite:
        raise InputError(
            f"{name} is for pytest to run, and {purpose} takes a script: "
            "copy the test's code into one that calls it"
        )
    return scripts[0]


class _Loader:
    """Loads each target as a script or as a file of tests."""

    def __init__(
        self,
        known: dict[str, Path],
        overrides: Overrides | None,
        as_scripts: bool,
        build: Builder | None,
        installed: InstalledCode | None,
    ):
        self._known, self._overrides = known, overrides
        folder = overrides and overrides.project
        self._project = load_project(Path(folder), build) if folder else None
        installed = None if self._project else installed
        self._installed = installed.modules if installed else ()
        self._suites = SuiteLoader(self._project, installed)
        self._settings_for = cache(settings_for)
        self._as_scripts = as_scripts or bool(overrides and (overrides.reference or overrides.read))

    def load(self, target: Target) -> Script:
        file, known = target.file, self._known
        in_matrix = file.stem in known and known[file.stem].resolve() == file.resolve()
        if self._is_for_pytest(target):
            repro = self._suites.load(target, self._settings_for(target.place.parent))
        else:
            # A file of the repro's name in the working folder would be taken in its place.
            by_name = in_matrix and not Path(file.stem).is_file()
            repro = load_repro(file, file.stem if by_name else None, installed=self._installed)
            repro = in_project(repro, self._project) if self._project else repro
        repro = self._overrides.apply(repro) if self._overrides else repro
        if repro.suite and any(one.reference or one.steps for one in repro.variants.values()):
            raise InputError(
                f"{file} is a file of tests, which cannot have a reference or a writer. "
                "Compare the answers of a script, such as one that predicts"
            )
        return Script(repro, file, in_matrix)

    def _is_for_pytest(self, target: Target) -> bool:
        if target.test:
            return True
        file, source = target.place, read_source(target.file)
        # Most scripts need no closer look, and no reading of pytest's settings.
        if "test" not in (source + str(target.file)).lower() and ">>> " not in source:
            return False
        may_be_script = "test" not in file.stem and not calls_nothing(source)
        if self._as_scripts and (may_be_script or runs_itself(source)):
            return False
        in_a_project = self._project is not None
        return is_suite(file, source, self._settings_for(file.parent), in_project=in_a_project)
