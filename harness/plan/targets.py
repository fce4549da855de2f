"""The files that a command's arguments name: scripts, folders, files of tests and pytest ids."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.errors import InputError, nearest
from harness.spec.neighbours.exclusions import is_repro, is_shared
from harness.spec.script import read_source
from harness.spec.suites.finding import CONFTEST, is_helper, is_test_folder, tests_in
from harness.spec.suites.loading import Target
from harness.spec.suites.recognising import is_suite
from harness.spec.suites.settings import is_project_root, settings_for


def targets_named(names: Sequence[str], known: Mapping[str, Path]) -> list[Target]:
    """Each file or test once, in the order given. `known` has the matrix's repros, by name."""
    found: dict[tuple[Path, str], Target] = {}
    for target in (target for name in names for target in _targets(name, known)):
        # Two links to one file of tests may each lie under another conftest.py.
        place = target.place if "test" in target.file.name else target.file.resolve(), target.test
        # A file that is named itself is run, whatever pytest's settings say of its folder.
        if place not in found or not target.folder:
            found[place] = target
    return [one for (file, test), one in found.items() if not (test and (file, "") in found)]


def _targets(name: str, known: Mapping[str, Path]) -> list[Target]:
    path = Path(name)
    if path.is_file():
        return [Target(path)]
    if name in known:
        return [Target(known[name])]
    if path.is_dir() and (files := _files_in(path)):
        return [Target(file, folder=path) for file in files]
    before, _, test = name.partition("::")
    if Path(before).is_file():
        return [Target(Path(before), test)]
    if path.is_dir():
        raise InputError(f"{name}: no such script, and this folder has no script or file of tests")
    nearby = [*known, *map(str, Path(before).parent.glob("*.py"))]
    raise InputError(f"{before}: no such script.{nearest(before, nearby)}")


def _files_in(folder: Path) -> list[Path]:
    """The files of tests in and below a folder, with the scripts in it that are not helpers."""
    scripts = [file for file in sorted(folder.glob("[!._]*.py")) if file.name != CONFTEST]
    if is_shared(folder.resolve()):
        return scripts
    settings = settings_for(folder.resolve())
    tests = tests_in(folder, settings)
    others = [file for file in scripts if file not in tests]
    with_header = list(filter(is_repro, others))

    def is_for_pytest(file: Path) -> bool:
        place = Target(file, folder=folder).place
        return is_suite(place, read_source(file), settings, in_project=False)

    # Scripts may well have names like `test_bug.py`, and lie in a folder like `testing`.
    if scripts and not any(map(is_for_pytest, tests)):
        return scripts
    is_for_tests = (
        is_test_folder(folder)
        or (folder / "__init__.py").is_file()
        or (not with_header and (is_project_root(folder) or settings.folder == folder.resolve()))
        or all(map(is_helper, others))
    )
    if is_for_tests:
        return [*tests, *with_header]
    # A folder that mixes scripts with tests must not lose the tests in its folders.
    is_mixed = any(is_for_pytest(file) for file in scripts if file in tests)
    return list(dict.fromkeys([*scripts, *tests])) if is_mixed else scripts
