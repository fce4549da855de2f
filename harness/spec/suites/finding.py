"""Which files are files of tests, and which folder is the root of the project that they are in."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path

from harness.spec.definitions import calls_nothing, leaves_tests_unrun
from harness.spec.neighbours.exclusions import exclusion, is_repro, is_shared
from harness.spec.output_folder import is_stored_run
from harness.spec.source import parse_what_can_be
from harness.spec.suites.settings import PytestSettings, is_project_root
from harness.spec.user_files import read_bytes
from harness.text import decode

CONFTEST = "conftest.py"

_FOLDER_NAME = re.compile(r"(?i)(\w+[_-]|unit)?test(s|ing)?")
_STARTS_TESTS = re.compile(
    r"(?:(?:sys\.)?exit\(|raise SystemExit\()?"
    r"(?:(?:unittest|absltest|(?:\w+\.)*test)\.main\((?:verbosity=\d)?\)"
    r"|pytest\.main\((?:\[(?:'-[vqs]+', )*__file__(?:, '-[vqs]+')*\])?\))\)?"
)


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


def _search(path: Path, settings: PytestSettings) -> Iterator[Path]:
    if path.is_file():
        if _has_name_of_tests(path, settings) and read_bytes(path).strip():
            yield path
        return
    for inner in sorted(path.glob("*")):
        if inner.is_file() or (inner.is_dir() and not _is_passed_over(inner, settings)):
            yield from _search(inner, settings)


def _is_passed_over(folder: Path, settings: PytestSettings) -> bool:
    is_foreign = bool(exclusion(folder, is_folder=True)) or is_stored_run(folder)
    return is_foreign or folder.is_symlink() or settings.passes_over(folder.absolute())


def _has_name_of_tests(file: Path, settings: PytestSettings) -> bool:
    if settings.names_tests(file.absolute()):
        return not file.name.startswith("._")
    # unittest also finds `tests.py` and `testModel.py`.
    is_for_unittest = settings.has_usual_names and file.match("test*.py")
    return is_for_unittest and b"TestCase" in read_bytes(file)


def is_test_folder(folder: Path) -> bool:
    """Whether a folder is evidently for tests, so that its other files are their helpers."""
    signs = (folder / CONFTEST).is_file() or _FOLDER_NAME.fullmatch(folder.resolve().name)
    return bool(signs) and not is_shared(folder.resolve())


def is_helper(file: Path) -> bool:
    """Whether a file among tests is there to be imported, and not to be run."""
    return file.name == CONFTEST or calls_nothing(decode(read_bytes(file)))


def is_suite(file: Path, source: str, settings: PytestSettings, *, in_project: bool) -> bool:
    """Whether a file is for pytest to run. If in doubt it is a script, as it always was."""
    if leaves_tests_unrun(source):
        return True
    if is_repro(file) or not _has_name_of_tests(file, settings):
        return False
    if runs_itself(source):
        return True
    # A script that is called `test_bug.py` does its work at the top level, and has no test.
    among_tests = in_project or is_test_folder(file.parent) or is_test_folder(file.parent.parent)
    has_tests = re.search(
        r"(?m)^\s*(?:(?:async )?def test|class \w*Test|from \S+ import \*)", source
    )
    return among_tests and bool(has_tests or calls_nothing(source) or not settings.has_usual_names)


def runs_itself(source: str) -> bool:
    """Whether a file ends by starting a test runner on itself, in the usual way and no other."""
    match parse_what_can_be(source).body[-1:]:
        case [ast.If(test=ast.Compare(ast.Name("__name__")), body=body, orelse=[])]:
            work = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
            return len(work) == 1 and bool(_STARTS_TESTS.fullmatch(ast.unparse(work[0])))
    return False


def root_of(file: Path, settings: PytestSettings) -> Path | None:
    """The folder that comes along whole with a file of tests. None for a file that stands alone."""
    own = file.resolve().parent
    above = [folder for folder in (own, *own.parents) if not is_shared(folder)]
    top = next(filter(is_project_root, above), None)
    if settings.folder in above:
        return settings.folder
    within = [folder for folder in above if folder.is_relative_to(top or own.parent)]
    of_tests = [f for f in within if is_test_folder(f) or (f / "__init__.py").is_file()]
    if not of_tests:
        return None
    # The code under test lies beside the folder of tests, unless that has all of it.
    outer = of_tests[-1]
    is_inner = _FOLDER_NAME.fullmatch(outer.name) or (outer / "__init__.py").is_file()
    return top or (outer.parent if is_inner and outer.parent in above else outer)
