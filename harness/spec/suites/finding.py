"""Where pytest would look for tests, and which folder is the root of the project they are in."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness.spec.definitions import calls_nothing
from harness.spec.neighbours.exclusions import Reason, exclusion, is_shared
from harness.spec.output_folder import is_stored_run
from harness.spec.suites.settings import PytestSettings, is_project_root
from harness.spec.user_files import read_bytes
from harness.text import decode

CONFTEST = "conftest.py"

_FOLDER_NAME = re.compile(r"(?i)(\w+[_-]|unit)?test(s|ing)?")


def tests_in(folder: Path, settings: PytestSettings) -> list[Path]:
    """The files of tests in a folder and below it, as pytest finds them."""
    starts = [folder]
    if settings.folder == folder.resolve():
        named = (name for name in settings.testpaths if name and not name.startswith("/"))
        found = [
            path for name in named for path in ([*folder.glob(name)] if name != "." else starts)
        ]
        starts = sorted(found) or starts
    return list(dict.fromkeys(file for start in starts for file in _search(start, settings)))


def _search(path: Path, settings: PytestSettings, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """`above` has the real paths of the folders on the way here, to which a link may lead back."""
    if path.is_file():
        is_named = has_name_of_tests(path, settings) and read_bytes(path).strip()
        if is_named or has_doctests(path, settings):
            yield path
        return
    real = path.resolve()
    if any(folder.is_relative_to(real) for folder in above):
        return
    for inner in sorted(path.glob("*")):
        if inner.is_file() or (inner.is_dir() and not _is_passed_over(inner, settings)):
            yield from _search(inner, settings, (*above, real))


def _is_passed_over(folder: Path, settings: PytestSettings) -> bool:
    # `tests/secrets` is where the tests of a module `secrets` lie.
    is_foreign = exclusion(folder, is_folder=True) not in (None, Reason.SECRET)
    return is_foreign or is_stored_run(folder) or settings.passes_over(folder.absolute())


def has_name_of_tests(file: Path, settings: PytestSettings) -> bool:
    """Whether pytest or unittest would look for tests in a file of this name."""
    if settings.names_tests(file.absolute()):
        return not file.name.startswith("._")
    # unittest also finds `tests.py` and `testModel.py`.
    is_for_unittest = settings.has_usual_names and file.match("test*.py")
    return is_for_unittest and b"TestCase" in read_bytes(file)


def has_doctests(file: Path, settings: PytestSettings) -> bool:
    """Whether a file is a module with examples that the settings have pytest run."""
    if not (settings.runs_doctests and file.match("[!.]*.py")) or file.name == "__main__.py":
        return False
    return b">>> " in read_bytes(file) and (_is_package(file.parent) or is_helper(file))


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def lies_among_tests(file: Path) -> bool:
    """Whether a file lies in a package, or in or below a folder of tests."""
    return bool(_folders_of_tests(file))


def _folders_of_tests(file: Path) -> list[Path]:
    """The packages and folders of tests that a file is in, from the inside out."""
    top = _top_of(file)
    return [
        folder
        for distance, folder in enumerate(_folders_above(file))
        if (is_test_folder(folder) or _is_package(folder))
        # With no project to bound it, a far folder such as `/data/test` means nothing.
        and (folder.is_relative_to(top) if top else distance < 2 or _is_surely_of_tests(folder))
    ]


def _is_surely_of_tests(folder: Path) -> bool:
    return folder.name == "tests" or (folder / CONFTEST).is_file() or _is_package(folder)


def _folders_above(file: Path) -> list[Path]:
    return [folder for folder in file.parents if not is_shared(folder)]


def _top_of(file: Path) -> Path | None:
    return next(filter(is_project_root, _folders_above(file)), None)


def is_test_folder(folder: Path) -> bool:
    """Whether a folder is evidently for tests, so that its other files are their helpers."""
    signs = (folder / CONFTEST).is_file() or _FOLDER_NAME.fullmatch(folder.resolve().name)
    return bool(signs) and not is_shared(folder.resolve())


def is_helper(file: Path) -> bool:
    """Whether a file among tests is there to be imported, and not to be run."""
    return file.name == CONFTEST or calls_nothing(decode(read_bytes(file)))


def root_of(file: Path, settings: PytestSettings) -> Path | None:
    """The folder that comes along whole with a file of tests. None for a file that stands alone."""
    above = _folders_above(file)
    if settings.folder in above:
        return settings.folder
    if not (of_tests := _folders_of_tests(file)):
        return None
    # The code under test lies beside the folder of tests, unless that has all of it.
    outer = of_tests[-1]
    is_inner = _FOLDER_NAME.fullmatch(outer.name) or _is_package(outer)
    return _top_of(file) or (outer.parent if is_inner and outer.parent in above else outer)
