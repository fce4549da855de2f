"""The verdict on each test of a file, from the log of its cases."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from harness.frameworks.packages import FRAMEWORK_MODULES
from harness.judge.exceptions import (
    DISK_FULL,
    NEEDS_NETWORK,
    NO_NETWORK,
    cuda_fault,
    names_this_error,
)
from harness.judge.metrics import last_values, numbers_among
from harness.judge.result import CaseResult
from harness.judge.signature import (
    MAX_FAILURE_LENGTH,
    failure_with_limit,
    headline,
    normalise,
    signature,
)
from harness.judge.symptom import LINES_KEPT, evidence_of
from harness.judge.variation import ANY_NUMBER
from harness.plan.cell import Cell
from harness.run.case_log import WHOLE_FILE, Case, CaseLog, Problem
from harness.run.observation import BrokenImport, Ending, Observation, RaisedException, Seen
from harness.spec.comparison import Undecided
from harness.text import one_line, plain, shortened

# How much of each stream of a failed test's output goes into its details.
MAX_OUTPUT_SHOWN = 4000

NOT_REACHED = "it was not reached"
_NO_PYTEST = "pytest does not import in this environment"
_ABOUT_A_PLUGIN = re.compile(r"plugin|unrecognized arguments|Unknown config option")
# What these say is often the same for unrelated tests, so their place is part of their signature.
_ASSERTIONS = ("AssertionError", "Failed")
# A sentence that says what to do about an error. Releases reword these, while the error stays.
_ADVICE = re.compile(r"(?<=\.) (?:Please|Use|Try|See|Consider|Make sure|You (?:can|should|may)) .*")
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)*(?:e[-+]?\d+)?(?!\w)")
_PHASES = {"call": "", "collection": " (in collecting the file)"}
_NO_FRAMEWORK = {f"No module named {name!r}": name for name in FRAMEWORK_MODULES}


class JudgedCases(NamedTuple):
    """A file's tests with their verdicts, and what they printed that counts for the whole cell."""

    tests: tuple[CaseResult, ...]
    # The lines that show the symptom.
    matched: tuple[str, ...]
    metrics: dict[str, float]


def judge_cases(
    cell: Cell, log: CaseLog, broken: BrokenImport | None, *, network: bool
) -> JudgedCases:
    """A result for each test, and one for the file itself if the tests do not say it all."""
    judge = _Judge(cell, broken, network)
    tests = [judge.test(name, case) for name, case in log.tests.items()]
    tests += judge.rest(log, tests)
    printing = (case for case in (log.file, *log.tests.values()) if case.stdout or case.stderr)
    values = {n: v for case in printing for n, v in last_values(case.stdout, case.stderr).items()}
    return JudgedCases(tuple(tests), tuple(judge.matched)[:LINES_KEPT], numbers_among(values))


class _Judge:
    """Judges the cases of one attempt. The first rule that fits wins, and `clean` comes last."""

    def __init__(self, cell: Cell, broken: BrokenImport | None, network: bool) -> None:
        assert cell.repro.suite
        self._cell, self._suite, self._symptom = cell, cell.repro.suite, cell.settings.symptom
        self._network = network
        self._broken = broken if broken and broken.module in FRAMEWORK_MODULES else None
        self.matched: dict[str, None] = {}
        # Why the symptom could not be looked for in a test, and whether it could in any.
        self._undecided, self._was_decided = "", False

    def test(self, name: str, case: Case) -> CaseResult:
        test_id = self._suite.label + (f"::{name}" if name else "")
        if not case.is_settled and name:
            return CaseResult(test_id, "unavailable", NOT_REACHED)
        evidence = self._evidence(case)
        if case.problems or case.death:
            return self._failure(test_id, case, evidence)
        if evidence is not None:
            self.matched |= dict.fromkeys(evidence)
            return _reproduced(test_id, case, evidence)
        if case.expected_problem:
            reason = f"expected to fail: {_words(case.expected_problem)[0]}"
            return CaseResult(test_id, "unavailable", reason, skipped=True)
        if case.skipped is not None:
            reason = shortened(f"skipped: {one_line(case.skipped)}", MAX_FAILURE_LENGTH)
            return CaseResult(test_id, "unavailable", reason, skipped=True)
        if name and not case.passed:
            return CaseResult(test_id, "unavailable", "pytest did not call it")
        if case.is_cut and self._symptom and (self._symptom.patterns or self._symptom.metric):
            return CaseResult(test_id, "unavailable", "its output is too long to be searched")
        return CaseResult(test_id, "clean", seconds=case.seconds)

    def rest(self, log: CaseLog, tests: list[CaseResult]) -> Iterator[CaseResult]:
        """The results that belong to no test that ran."""
        label = self._suite.label
        if log.no_pytest:
            yield CaseResult(label, "unavailable", f"{_NO_PYTEST}: {headline(log.no_pytest)}")
            return
        if log.refusal is not None:
            yield CaseResult(label, "unavailable", _refused(log.refusal), details=log.refusal)
            return
        own = self.test(WHOLE_FILE, log.file)
        # A skipped class in a file whose other tests ran says nothing of the file.
        if own.verdict != "clean" and not (own.skipped and tests):
            yield own
        elif not tests and self._suite.only:
            asked = ", ".join(self._suite.only)
            yield CaseResult(label, "unavailable", f"pytest finds no test {asked} in this file")
        elif not tests:
            yield CaseResult(label, "unavailable", "pytest finds no test in it", skipped=True)
        elif (reason := self._swallowed_import()) and not any(t.reason == reason for t in tests):
            yield CaseResult(label, "unavailable", reason)
        elif self._undecided and not self._was_decided:
            yield CaseResult(label, "failed", self._undecided, self._undecided)

    def _failure(self, test_id: str, case: Case, evidence: list[str] | None) -> CaseResult:
        first = case.problems[0] if case.problems else None
        error = first.error if first else None
        symptom = self._symptom if evidence is not None else None
        is_named = bool(symptom and error and names_this_error(symptom, error))
        if not (is_named or (symptom and symptom.during_import)) and (why := self._obstacle(case)):
            return CaseResult(test_id, "unavailable", why, details=_details(case))
        if error and not (self._network or is_named) and NO_NETWORK.search(error.message):
            reason = mark = NEEDS_NETWORK
        elif evidence is not None:
            self.matched |= dict.fromkeys(evidence)
            return _reproduced(test_id, case, evidence)
        elif first:
            reason, mark = _words(first)
        else:
            assert case.death
            reason, mark = _last_words(case.death)
        place = first.place if first else ""
        return CaseResult(test_id, "failed", reason, mark, case.seconds, place, _details(case))

    def _obstacle(self, case: Case) -> str:
        """Why a failure tells of the environment or the machine and not of the test, if it does."""
        broken = self._broken
        if not case.problems:
            died_in_import = broken and not broken.error and case.death
            if broken and died_in_import and died_in_import.ending.how in ("exit", "signal"):
                return f"{broken.module} does not import: {_last_words(died_in_import)[0]}"
            return ""
        if not (error := case.problems[0].error):
            return ""
        missing = error.type == "ModuleNotFoundError" and _NO_FRAMEWORK.get(error.message)
        is_broken = broken and broken.error and headline(broken.error) == headline(error)
        if module := missing or (broken and is_broken and broken.module):
            return _does_not_import(module, error)
        if DISK_FULL.search(error.message):
            return "the disk is full"
        return cuda_fault(error, self._cell.device)

    def _swallowed_import(self) -> str:
        """Why tests that did without an installed framework say nothing of its release."""
        broken = self._broken
        if not (broken and broken.error) or broken.error.message in _NO_FRAMEWORK:
            return ""
        return _does_not_import(broken.module, broken.error)

    def _evidence(self, case: Case) -> list[str] | None:
        """The lines that show the symptom in this case, or None."""
        if not self._symptom:
            return None
        values = last_values(case.stdout, case.stderr)
        for observation in _as_scripts(case):
            try:
                evidence = evidence_of(self._symptom, self._cell.repro, observation, values)
            except Undecided as error:
                self._undecided = str(error)
                continue
            self._was_decided |= case.passed
            if evidence is not None:
                self._was_decided = True
                return evidence
        return None


def _refused(stderr: str) -> str:
    """Why pytest would not start. Most often, the settings are for a plugin that is not there."""
    errors = re.findall(r"(?:ERROR|\berror): (?!usage:)(.+)", plain(stderr))
    cause = shortened(errors[-1] if errors else one_line(stderr), MAX_FAILURE_LENGTH)
    hint = ". If it lacks a plugin, add that to --env" if _ABOUT_A_PLUGIN.search(cause) else ""
    return f"pytest would not start: {cause}{hint}"


def _does_not_import(module: str, error: RaisedException) -> str:
    return f"{module} does not import: {shortened(headline(error), MAX_FAILURE_LENGTH)}"


def _as_scripts(case: Case) -> Iterator[Observation]:
    """A case as the observation of a script that did the same, once for each of its errors."""
    stdout, stderr = case.stdout.encode(), case.stderr.encode()
    if death := case.death:
        yield death.replace(stdout=stdout + death.stdout, stderr=stderr + death.stderr)
    problems = (*case.problems, *filter(None, [case.expected_problem]))
    errors = [problem.error for problem in problems if problem.error]
    for error in errors:
        yield Observation(
            ending=Ending(how="exit", status=1),
            seen=Seen(exception=error),
            stdout=stdout,
            stderr=stderr + str(error).encode(),
        )
    if not (errors or death):
        yield Observation(ending=Ending(how="exit", status=0), stdout=stdout, stderr=stderr)


def _reproduced(test_id: str, case: Case, evidence: list[str]) -> CaseResult:
    first = next(iter(case.problems), case.expected_problem)
    reason = shortened(one_line(next(iter(evidence), "")), MAX_FAILURE_LENGTH)
    mark = _words(first)[1] if first else normalise(reason)
    place = first.place if first else ""
    return CaseResult(test_id, "reproduced", reason, mark, case.seconds, place, _details(case))


def _words(problem: Problem) -> tuple[str, str]:
    """A failure's reason, and its signature."""
    error = problem.error
    if error:
        line, mark = _headline_and_signature(error.type, error.message)
    else:
        line = shortened(one_line(plain(problem.report)[-1000:]), MAX_FAILURE_LENGTH)
        mark = normalise(line)
    if error and error.type in _ASSERTIONS and problem.place:
        # The numbers that one assertion compares drift from release to release.
        mark = f"{_NUMBER.sub(ANY_NUMBER, mark)} at {problem.place}"
    return line + _PHASES.get(problem.phase, f" (in {problem.phase})"), mark


# A thousand tests may fail with one error.
@lru_cache(maxsize=4096)
def _headline_and_signature(kind: str, message: str) -> tuple[str, str]:
    line = headline(RaisedException(type=kind, message=message))
    # pytest's own wording must not make one failure look like two.
    line = re.sub(r"(?<=DID NOT RAISE )<class '(?:[\w.]+\.)?(\w+)'>", r"\1", line)
    mark = normalise(line if kind in _ASSERTIONS else _ADVICE.sub("", line))
    return shortened(line, MAX_FAILURE_LENGTH), shortened(mark, MAX_FAILURE_LENGTH)


def _last_words(process: Observation) -> tuple[str, str]:
    """The reason and the signature for a process that died."""
    # pytest's own totals, if it got to print them, are about the other tests.
    process = process.replace(stdout=b"")
    early = f"the process exited early, with status {process.ending.status}"
    return failure_with_limit(process) or early, signature(process) or early


def _details(case: Case) -> str:
    problems = (*case.problems, *filter(None, [case.expected_problem]))
    parts = [problem.report or str(problem.error) for problem in problems]
    streams = {"stdout": case.stdout, "stderr": case.stderr}
    if case.death:
        streams["stderr"] += case.death.stderr.decode()
    parts += [f"--- {n} ---\n{text[-MAX_OUTPUT_SHOWN:]}" for n, text in streams.items() if text]
    return plain("\n".join(parts))
