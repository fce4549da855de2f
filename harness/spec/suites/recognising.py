"""Whether a file is for pytest to run, or is a script.

Both mistakes are costly. A file of tests that runs as a script is `clean` without running one, and
pytest does not run what a script has under `if __name__ == "__main__"`.
"""

import ast
import re
from pathlib import Path

from harness.frameworks.idioms import EVALUATION_STEPS
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.spec.definitions import calls_nothing, leaves_tests_unrun
from harness.spec.neighbours.exclusions import is_repro
from harness.spec.source import is_standard, parse_what_can_be
from harness.spec.suites.finding import has_doctests, has_name_of_tests, lies_among_tests
from harness.spec.suites.settings import PytestSettings

_STARTS_TESTS = re.compile(
    r"(?:(?:sys\.)?exit\(|raise SystemExit\()?"
    r"(?:(?:unittest|absltest|(?:\w+\.)*test)\.main\((?:verbosity=\d)?\)"
    r"|pytest\.main\((?:\[(?:'-[vqs]+', )*__file__(?:, '-[vqs]+')*\])?\))\)?"
)
_MAIN_BLOCK = re.compile(r"(?m)^if __name__ == .__main__.")
_READS_ARGUMENTS = re.compile(r"\bsys\.argv\b|\.parse_args\(")
# With one of these names, code may run tests without naming any.
_RUNNERS = {"main", "run_tests", "runmodule", "TextTestRunner", "globals", "locals", "getmembers"}
# Tests that are marked, made by a call, or imported.
_OTHER_TESTS = re.compile(
    r"(?m)^(?:\s*@pytest\.mark\.|Test\w* = |from \S+ import .*\bTest(?!Case)[A-Z])"
    r"|\bglobals\(\)(?:\.update|\[.*\] = )"
)


def is_suite(file: Path, source: str, settings: PytestSettings, *, in_project: bool) -> bool:
    """Whether a file is for pytest to run. If in doubt it is a script, as it always was."""
    has_header, has_name = is_repro(file), has_name_of_tests(file, settings)
    if not has_header and has_doctests(file, settings):
        return True
    if has_name and not has_header:
        if leaves_tests_unrun(source):
            return True
        if in_project or lies_among_tests(file):
            # A script that is called `test_bug.py` does its work at the top level, and has no test.
            is_idle = runs_itself(source) or calls_nothing(source)
            return is_idle or _has_tests(source) or not settings.has_usual_names
        if runs_itself(source):
            # pytest would leave out the tests that unittest gets from this function.
            return "def load_tests(" not in source
    if _MAIN_BLOCK.search(source) or (not has_name and _READS_ARGUMENTS.search(source)):
        return False
    return leaves_tests_unrun(source) or (has_name and _has_tests(source) and _starts_none(source))


def runs_itself(source: str) -> bool:
    """Whether a file ends by starting a test runner on itself, in the usual way and no other."""
    match parse_what_can_be(source).body[-1:]:
        case [ast.If(test=ast.Compare(ast.Name("__name__")), body=body, orelse=[])]:
            work = [node for node in body if not isinstance(node, ast.Import | ast.ImportFrom)]
            return len(work) == 1 and bool(_STARTS_TESTS.fullmatch(ast.unparse(work[0])))
    return False


def _has_tests(source: str) -> bool:
    """Whether pytest may find a test. It goes by the text, since the file may not parse."""

    def is_called(name: str, arguments: str = "") -> bool:
        return bool(re.search(rf"(?<!def )(?<!class )(?<![\w.]){name}\({arguments}", source))

    functions = re.findall(r"(?m)^\s*(?:async )?def (test\w*)", source)
    classes = re.findall(r"(?m)^\s*class (\w*Test\w*)", source)
    starred = re.findall(r"(?m)^from (\w*)\S* import \*", source)
    return (
        # A script may have a `test_accuracy(model)` or a `TestModel()` of its own.
        any(name not in EVALUATION_STEPS and not is_called(name, r"(?!\))") for name in functions)
        or not all(map(is_called, classes))
        or any(name not in PACKAGE_OF_IMPORT and not is_standard(name) for name in starred)
        or bool(_OTHER_TESTS.search(source))
    )


def _starts_none(source: str) -> bool:
    """Whether the file's top level names none of its own functions and classes, and no runner."""
    own, used = set[str](), set[str]()
    for statement in parse_what_can_be(source).body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            own.add(statement.name)
        elif not isinstance(statement, ast.Import | ast.ImportFrom):
            used |= {getattr(n, "id", "") or getattr(n, "attr", "") for n in ast.walk(statement)}
    return bool(own) and used.isdisjoint(own | _RUNNERS)
