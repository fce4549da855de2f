"""Calls for the tests or the main function that a script defines and never runs."""

import ast
import re
from dataclasses import replace

from harness.frameworks.idioms import EVALUATION_STEPS
from harness.frameworks.lost_imports import base_of_tests
from harness.intake.readings.names import names_read_by
from harness.intake.readings.reading import Reading
from harness.intake.readings.rewrite import first_line, last_line
from harness.intake.statements import shifted
from harness.spec.definitions import calls_nothing, leaves_main_unrun, leaves_tests_unrun
from harness.spec.source import parse
from harness.text import some_of

# With these options the file is not taken for a suite, and leaves nothing behind.
_PYTEST = 'sys.exit(pytest.main([__file__, "-s", "-q", "-p", "no:cacheprovider"]))'
_MAIN_NAME = re.compile(r"main|(?:run_)?repro(?:duce)?(?:_\w+)?")
_FIXTURES = {"tmp_path", "tmpdir", "capsys", "capfd", "monkeypatch", "recwarn", "caplog"}


def with_entry_point(reading: Reading) -> Reading:
    """The reading with a last block that runs what it would otherwise only define."""
    if leaves_tests_unrun(reading.code):
        return _running_tests(_with_test_class(reading))
    tree = parse(reading.code)
    used = names_read_by(tree)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    unused = [f.name for f in functions if f.name not in used and not _required(f)]
    if leaves_main_unrun(reading.code):
        return _calling(reading, [name for name in unused if _MAIN_NAME.fullmatch(name)])
    if unused and calls_nothing(reading.code):
        # Such a function may only build what the reporter then went on to use.
        builds = any(isinstance(f.body[-1], ast.Return) for f in functions if f.name in unused)
        return replace(_calling(reading, unused), is_unsure=reading.is_unsure or builds)
    return reading


def _required(function: ast.FunctionDef) -> list[str]:
    """The names of the arguments that have no default."""
    arguments = [*function.args.posonlyargs, *function.args.args]
    return [arg.arg for arg in arguments[: len(arguments) - len(function.args.defaults)]]


def _is_test(node: ast.stmt) -> bool:
    name = node.name if isinstance(node, ast.FunctionDef) else ""
    return name.startswith("test") and name not in EVALUATION_STEPS


def _with_test_class(reading: Reading) -> Reading:
    """The reading with a class around test methods that were pasted without theirs."""
    body = parse(reading.code).body
    methods = [n for n in body if isinstance(n, ast.FunctionDef) and _required(n)[:1] == ["self"]]
    if not any(map(_is_test, methods)):
        return reading
    lines = reading.code.split("\n")
    moved: list[str] = []
    for method in reversed(methods):
        place = slice(first_line(method) - 1, last_line(method))
        moved[:0] = shifted(lines[place], 4)
        del lines[place]
    base = base_of_tests(reading.code)
    code = "\n".join([*lines, f"class ReportedTest({base}):", *moved, ""])
    return reading.edited(code, f"Put the test in a class, a `{base}`.")


def _running_tests(reading: Reading) -> Reading:
    body = parse(reading.code).body
    functions = [n for n in body if isinstance(n, ast.FunctionDef) and _is_test(n)]
    classes = [n for n in body if isinstance(n, ast.ClassDef) and any(map(_is_test, n.body))]
    needs_pytest = (
        re.search(r"\bpytest\.(?!raises|approx|warns)", reading.code)
        or any(_FIXTURES.intersection(_required(function)) for function in functions)
        or any(not test_class.bases for test_class in classes)
        or (classes and functions)
    )
    if needs_pytest:
        return _ending_with(reading, [_PYTEST], "Added a call of pytest, to run the tests.")
    if classes:
        return _ending_with(
            reading, ["unittest.main()"], "Added `unittest.main()`, to run the tests."
        )
    return _calling(reading, [function.name for function in functions if not _required(function)])


def _calling(reading: Reading, names: list[str]) -> Reading:
    calls = [f"{name}()" for name in names]
    edit = f"Called {some_of([f'`{call}`' for call in calls])}, which nothing called."
    return _ending_with(reading, calls, edit) if calls else reading


def _ending_with(reading: Reading, lines: list[str], edit: str) -> Reading:
    block = ['if __name__ == "__main__":', *shifted(lines, 4), ""]
    return reading.edited("\n".join([reading.code.rstrip(), "", "", *block]), edit)
