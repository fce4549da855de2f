"""A shrink's runs: the original, the candidates, which are not stored, and the confirmation."""

import re
import subprocess
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from harness.engine.job import Job
from harness.engine.session import Session
from harness.errors import InputError, Unavailable
from harness.files import digest, write_atomically
from harness.judge.result import Judgement, Result
from harness.judge.verdict import judge_attempt, unavailable
from harness.plan.cell import Cell
from harness.run.observation import Attempt, Observation
from harness.shrink.checks import Checks, Clues
from harness.shrink.reducer import OutOfTime, Script, Shrinker
from harness.spec.comparison import metric_names
from harness.spec.header import split_header
from harness.spec.patterns import found
from harness.spec.repro import Repro, Symptom
from harness.spec.source import parse
from harness.text import decode, plain

# A candidate may take so many times as long as the original, and so many seconds more.
PATIENCE_FACTOR, PATIENCE_SECONDS = 3, 5
# If the result fails its confirmation, so many earlier gains are tried in its place.
FALLBACKS = 2
SHORTEST_TELLING_TEXT = 6

_OWN_CHECK = (
    "The bug shows in a statement of the script's own, so all that it depends on is kept. "
    "Pass --good to shrink that too."
)
_NO_CONTROL = "With no --good, a cut may turn the bug into a mistake that has the same message."

T = TypeVar("T")


@dataclass(frozen=True)
class Trial:
    judgement: Judgement
    attempt: Attempt = ()

    @property
    def seconds(self) -> float:
        return sum(step.wall_seconds for step in self.attempt)


class ShrinkRun:
    """`cells` are the bad one and, if there is one, the good one."""

    def __init__(
        self, session: Session, cells: Sequence[Cell], output: Path, budget: float
    ) -> None:
        self._session, self._cells, self._output, self._budget = session, cells, output, budget
        self._repro = cells[0].repro
        self._jobs: list[Job] = []
        self._originals: list[Trial] = []
        self._forking = False
        self._width = session.cells_at_once
        self._started = time.monotonic()
        # What the original took, and what a candidate that holds is expected to take.
        self._confirming_seconds = self._candidate_seconds = 0.0
        # The original, and then each gain. The last is what the output holds.
        self.history: list[str] = []
        self.candidates = 0
        self.out_of_time = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    def shrink(self) -> None:
        repro, say = self._repro, self._session.say
        try:
            tree = parse(repro.source)
        except (SyntaxError, ValueError, RecursionError) as error:
            raise InputError(f"{repro.filename} cannot be parsed: {error}") from None
        self._jobs = [self._build(cell) for cell in self._cells]
        self._started = time.monotonic()
        self._run_originals()
        original = Script(repro.source, self._traceback(self._originals[0]))
        clues = _clues(self._cells[0], self._originals[0], controlled=len(self._cells) > 1)
        if not clues.controlled:
            say(_OWN_CHECK if Checks(tree, original.lines, clues).own else _NO_CONTROL)
        self._keep(original)
        render = partial(_script, _header(repro))
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", SyntaxWarning)
                Shrinker(original, clues, render, self._test, self._keep, self._width).run()
        except OutOfTime:
            self.out_of_time = True

    def _run_originals(self) -> None:
        """Candidates are forked only if forks of the original do as its fresh runs do."""
        count = len(self._jobs)
        forkable = all(map(self._session.can_fork, self._jobs))
        calls = [partial(self._run, job, fork=False) for job in self._jobs]
        calls += [partial(self._run, job, fork=True) for job in self._jobs if forkable]
        trials = self._together(calls)
        self._originals, forks = trials[:count], trials[count:]
        self._confirming_seconds = self._candidate_seconds = sum(t.seconds for t in self._originals)
        self._check_original()
        self._forking = bool(forks) and self._holds([trial.judgement for trial in forks])

    def _holds(self, judgements: Sequence[Judgement]) -> bool:
        bad, *good = judgements
        return self._shows_bug(bad) and all(other.verdict == "clean" for other in good)

    def confirm(self, load: Callable[[], Repro]) -> list[Result]:
        """Run the output as it is on disk. If no gain holds, it gets the original back."""
        for _ in range(FALLBACKS + 1):
            repro = load()
            jobs = [self._resolve(replace(cell, repro=repro)) for cell in self._cells]
            results = self._session.run(jobs, fresh=True)
            if self._holds([result.judgement for result in results]):
                return results
            told = "; ".join(f"{r.cell.environment.name} is {_told(r.judgement)}" for r in results)
            self._session.say(f"The result did not hold in a fresh run: {told}.")
            if len(self.history) <= 2:
                break
            self.history.pop()
            write_atomically(self._output, self.history[-1])
        write_atomically(self._output, self.history[0])
        raise Unavailable(
            f"no smaller script was confirmed, so {self._output} holds the original. "
            "The bug may be flaky: `run --repeat 10` tells"
        )

    def _resolve(self, cell: Cell) -> Job:
        jobs = self._session.resolve([cell])
        if not jobs:
            raise InputError(f"the header's `applies` rules out {cell.environment.name}")
        return jobs[0]

    def _build(self, cell: Cell) -> Job:
        job = self._resolve(cell)
        if job.obstacle or job.lock is None:
            raise Unavailable(f"{cell.environment.name}: {job.obstacle}")
        self._session.say(f"Preparing {cell.environment.name}.")
        self._session.prepare(job)
        return job

    def _check_original(self) -> None:
        name = self._repro.filename
        for cell, trial in zip(self._cells, self._originals, strict=True):
            if trial.judgement.verdict == "unavailable":
                raise Unavailable(f"{cell.environment.name}: {trial.judgement.reason}")
        (cell, *others), (bad, *good) = self._cells, self._originals
        ran = len(bad.attempt) > len(cell.earlier)
        if not (ran and self._shows_bug(bad.judgement)):
            hint = "" if cell.settings.symptom else " If it exits 0 with the bug, pass --symptom."
            raise InputError(
                f"{name} does not reproduce on {cell.environment.name}: it is "
                f"{_told(bad.judgement)}. --env names the bad environment.{hint}"
            )
        if good and good[0].judgement.verdict != "clean":
            raise InputError(
                f"{name} is not clean on --good {others[0].environment.name}: "
                f"it is {_told(good[0].judgement)}"
            )

    def _shows_bug(self, judgement: Judgement) -> bool:
        signature = self._originals[0].judgement.signature
        if not self._cells[0].settings.symptom:
            return judgement.verdict == "failed" and judgement.signature == signature != ""
        # A broad symptom also fits other failures. Sizes in a message may change.
        alike = _without_numbers(judgement.signature) in ("", _without_numbers(signature))
        return judgement.verdict == "reproduced" and alike

    def _keep(self, script: Script) -> None:
        write_atomically(self._output, script.source)
        self.history.append(script.source)
        self._session.say(
            f"[{self.seconds:3.0f} s] {count_lines(script.source)} lines, "
            f"{len(script.source)} characters, after {self.candidates} candidates"
        )

    def _test(self, sources: Sequence[str]) -> list[Script | None]:
        if self.seconds + self._candidate_seconds + self._confirming_seconds > self._budget:
            raise OutOfTime
        self.candidates += len(sources)
        with self._session.activity(f"trying candidate {self.candidates}"):
            return self._together([partial(self._test_one, source) for source in sources])

    def _test_one(self, source: str) -> Script | None:
        repro = self._repro.replace(
            source=source,
            digest=digest(source),
            files=self._repro.files | {self._repro.filename: source.encode()},
        )
        bad, *good = (replace(job, cell=replace(job.cell, repro=repro)) for job in self._jobs)
        slowest = max(step.wall_seconds for trial in self._originals for step in trial.attempt)
        patience = PATIENCE_FACTOR * slowest + PATIENCE_SECONDS
        began = self.seconds
        run = partial(self._run, patience=patience, fork=self._forking)
        trial = run(bad)
        if not self._shows_bug(trial.judgement):
            return None
        if any(run(job).judgement.verdict != "clean" for job in good):
            return None
        self._candidate_seconds = self.seconds - began
        return Script(source, self._traceback(trial))

    def _run(self, job: Job, patience: float = float("inf"), *, fork: bool) -> Trial:
        try:
            attempt = self._session.try_unstored(job, fork=fork, patience=patience)
        except Unavailable as error:
            return Trial(unavailable(str(error)))
        return Trial(judge_attempt(job.cell, attempt), attempt)

    def _together(self, calls: Sequence[Callable[[], T]]) -> list[T]:
        return self._session.in_parallel(calls, self._width)

    def _traceback(self, trial: Trial) -> tuple[int, ...]:
        last = trial.attempt[-1]
        # A crash that comes after the symptom is no guide to it.
        if not (last.seen.exception and _is_the_bug(self._cells[0], trial)):
            return ()
        frame = rf'File "(?:<work>/)?{re.escape(self._repro.filename)}", line (\d+)'
        return tuple(map(int, re.findall(frame, _last_traceback(last))))


def _last_traceback(observation: Observation) -> str:
    log = plain(decode(observation.stderr))
    return re.split(r"(?m)^Traceback \(most recent call last\)", log)[-1]


def _is_the_bug(cell: Cell, trial: Trial) -> bool:
    """Whether the way in which the script ended is what shows the bug."""
    symptom, last = cell.settings.symptom, trial.attempt[-1]
    if not symptom or symptom.exception or symptom.signal or symptom.timeout or symptom.memory:
        return True
    return any(found(pattern, str(last.seen.exception or "")) for pattern in symptom.patterns)


def _clues(cell: Cell, trial: Trial, *, controlled: bool) -> Clues:
    symptom: Symptom | None = cell.settings.symptom
    last, judgement = trial.attempt[-1], trial.judgement
    patterns = symptom.patterns if symptom else ()
    metrics = [name for text in (symptom.metric if symptom else ()) for name in metric_names(text)]
    evidence = judgement.matched if symptom else (judgement.reason,)

    files = re.findall(r'File "([^"]+)", line', _last_traceback(last))

    def tells(text: str) -> bool:
        if metric := re.search(r"METRIC +(\w*)", text):
            return any(name.startswith(metric[1]) for name in metrics)
        text = text.strip()
        quoted = len(text) >= SHORTEST_TELLING_TEXT and any(text in line for line in evidence)
        return quoted or any(found(pattern, text) for pattern in patterns)

    return Clues(
        tells=tells,
        printed=bool(metrics)
        or any(line in plain(decode(last.stdout)) for line in judgement.matched),
        exits=bool(judgement.signature) and not last.seen.exception,
        raised_here=bool(files) and files[-1].removeprefix("<work>/") == cell.repro.filename,
        hangs=last.ending.how in ("timeout", "memory"),
        controlled=controlled,
    )


def _without_numbers(signature: str) -> str:
    return re.sub(r"\d+", "0", signature)


def _told(judgement: Judgement) -> str:
    return judgement.verdict + (f" ({judgement.reason})" if judgement.reason else "")


def count_lines(source: str) -> int:
    return len(source.splitlines())


def _header(repro: Repro) -> str:
    """The `# /// script` block as it was written, after the shebang if there is one."""
    lines = repro.source.split("\n")
    length = len(lines) - len(split_header(repro.source, Path(repro.filename))[1].split("\n"))
    start = next((n for n, s in enumerate(lines) if re.fullmatch(r"\s*#\s*///\s*script\s*", s)), 0)
    shebang = lines[:1] if lines[0].startswith("#!") else []
    return "".join(f"{line}\n" for line in (*shebang, *lines[start : start + length]))


def _script(header: str, code: str) -> str:
    """Candidates run as formatted, so one that is not valid on an old Python is never kept."""
    command = [sys.executable, "-P", "-m", "ruff", "format", "--isolated", "--no-cache"]
    command += ["--line-length", "100", "--target-version", "py37", "-"]
    done = subprocess.run(
        command, input=code, capture_output=True, encoding="utf-8", start_new_session=True
    )
    if done.returncode:
        raise Unavailable(f"ruff could not format a candidate: {done.stderr.strip()}")
    return header + done.stdout
