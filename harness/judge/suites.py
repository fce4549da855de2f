"""What pytest, unittest or doctest reported in a script's logs, whatever its exit status."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

from harness.judge.tracebacks import parse_error, tracebacks_in
from harness.run.observation import Observation, RaisedException
from harness.text import decode, plain

_PYTEST_COUNT = (
    r"[1-9]\d* (?:subtests )?(?:x?passed|x?failed|skipped|deselected|warnings?|errors?|rerun"
    r"|tests? collected)"
)
_PYTEST_TOTALS = re.compile(
    rf"(?m)^(?:=+ )?(no tests (?:ran|collected)|{_PYTEST_COUNT}(?:, {_PYTEST_COUNT})*)"
    r" in [\d.]+(?:s| seconds)\b"
)
_PYTEST_FAILURES = re.compile(r"(?ms)^=+ (?:FAILURES|ERRORS) =+$(.*?)(?=^=+ .{1,200} =+$|\Z)")
_PYTEST_BLOCK = re.compile(r"(?m)^_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) )?(.+) _+$")
_PYTEST_ERROR = re.compile(r"(?m)(?:^E(?: .*)?\n)+")
_PYTEST_PROGRESS = re.compile(r"(?m)^([.FEsxX]+) +\[ *\d+%\]$")
_SUMMARY_HEADING = "= short test summary info ="
_PYTEST_SUMMARY = re.compile(r"(?m)^(?:FAILED|ERROR) \S+\.py(?:::(\S.*?))?(?: - (.*))?$")
_PYTEST_STOPPED = re.compile(
    r"(?m)^(?:INTERNALERROR>|ERROR: (?:usage|(?:file (?:or directory )?)?not found):"
    r"|ImportError while loading conftest|!{3,} (?:KeyboardInterrupt|_pytest\.outcomes\.Exit))"
)
_UNITTEST_TOTALS = re.compile(
    r"(?m)^Ran (\d+) tests? in [\d.]+s\n+(OK|FAILED|NO TESTS RAN)(?: \((.*)\))?$"
)
_UNITTEST_PASS = re.compile(r"(?m)^[sx]*\.[.sx]*\n-{70}$| \.\.\. ok$")
_UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\S+) \(")
_DOCTEST_FAILURE = re.compile(r'(?m)^(?:File ".*", line \S+|Line \d+), in (\S+)\nFailed example:$')

# The patterns above are slow. Each needs a duration or one of these, which few other logs have.
_DURATION = re.compile(r" in [\d.]+(?:s| seconds)")
_SIGNS = (
    *("= FAILURES =", "= ERRORS =", _SUMMARY_HEADING, "%]", "Failed example:", "INTERNALERROR>"),
    *("ERROR: usage", "not found:", "loading conftest", "!!! "),
)


@dataclass(frozen=True)
class TestReport:
    """What the test runners in one step reported, all taken together."""

    # The tests that failed, each with its error where that was printed.
    failures: dict[str, RaisedException | None] = field(default_factory=dict)
    # Whether a runner reported a failure, or that it could not finish. It may name no test.
    failed: bool = False
    runs: int = 0
    passed: int = 0

    @property
    def tried_nothing(self) -> bool:
        """Whether a runner ran, and every test was skipped, expected to fail, or not found."""
        return bool(self.runs) and not (self.passed or self.failed)

    def __add__(self, other: "TestReport") -> "TestReport":
        return TestReport(
            self.failures | other.failures,
            self.failed or other.failed,
            self.runs + other.runs,
            self.passed + other.passed,
        )


def report_of(observation: Observation) -> TestReport:
    return _read(observation.stdout) + _read(observation.stderr)


@lru_cache(maxsize=4)
def _read(log: bytes) -> TestReport:
    text = plain(decode(log))
    if not (_DURATION.search(text) or any(sign in text for sign in _SIGNS)):
        return TestReport()
    doctests = dict.fromkeys(_DOCTEST_FAILURE.findall(text))
    return _pytest(text) + _unittest(text, log) + TestReport(doctests, bool(doctests))


def _pytest(text: str) -> TestReport:
    totals = _PYTEST_TOTALS.findall(text)
    failures: dict[str, RaisedException | None] = {}
    for section in _PYTEST_FAILURES.findall(text):
        _, *parts = _PYTEST_BLOCK.split(section)
        for name, block in zip(parts[::2], parts[1::2], strict=True):
            failures[name] = _pytest_error(block)
    if not failures:
        for name, message in _PYTEST_SUMMARY.findall(text.partition(_SUMMARY_HEADING)[2]):
            failures[name or "collection"] = parse_error([message]) if message else None
    # With `-qq` there are no totals, only a mark for each test.
    marks = "" if totals else "".join(_PYTEST_PROGRESS.findall(text))
    if marks:
        totals = ["1 failed" if "F" in marks or "E" in marks else f"{marks.count('.')} passed"]
    counts = ", ".join(totals)
    failed = re.search(r"\d (?:subtests )?(?:failed|error)", counts) or _PYTEST_STOPPED.search(text)
    passed = sum(map(int, re.findall(r"(\d+) x?passed", counts)))
    return TestReport(failures, bool(failed or failures), len(totals), passed)


def _pytest_error(block: str) -> RaisedException | None:
    """The last exception in the report of one test."""
    report = block.partition("- Captured ")[0]
    if not (marked := _PYTEST_ERROR.findall(report)):
        return next((t.error for t in reversed(tracebacks_in(report.encode()))), None)
    lines = [line[1:] for line in marked[-1].splitlines()]
    indent = len(lines[0]) - len(lines[0].lstrip())
    return parse_error([line[indent:] for line in lines])


def _unittest(text: str, log: bytes) -> TestReport:
    report = TestReport()
    for ran, word, details in _UNITTEST_TOTALS.findall(text):
        idle = sum(map(int, re.findall(r"(?:skipped|expected failures)=(\d+)", details)))
        # A skipped class or subtest is counted as skipped, and not as run.
        passed = max(int(ran) - idle, int(int(ran) > 0 and bool(_UNITTEST_PASS.search(text))))
        report += TestReport(failed=word == "FAILED", runs=1, passed=passed)
    for traceback in tracebacks_in(log) if report.failed else ():
        if names := [m[1] for m in map(_UNITTEST_FAILURE.match, traceback.heading) if m]:
            report.failures[names[-1]] = traceback.error
    return report
