"""The public functions. Each parses its keywords, calls one operation and narrows the outcome.

All but `new` take `progress`, a function that gets each `Progress` event, and `cancel`, an event
that stops the call from another thread, after which it raises Cancelled.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Unpack

from harness.api.keywords import (
    BisectKeywords,
    DraftKeywords,
    RunKeywords,
    ShrinkKeywords,
    StrPath,
    TriageKeywords,
    VerifyKeywords,
)
from harness.api.operations.bisect import BisectRequest, bisect_script
from harness.api.operations.diff import DiffRequest, diff_runs
from harness.api.operations.draft import DraftRequest, draft_script
from harness.api.operations.new import NewRequest, write_repro
from harness.api.operations.run import RunRequest, run_cells
from harness.api.operations.shrink import ShrinkRequest, shrink_script
from harness.api.operations.triage import TriageRequest, triage_reports
from harness.api.operations.verify import VerifyRequest, verify_change
from harness.api.progress import CallbackListener, Progress
from harness.api.results import (
    BisectResult,
    DiffResult,
    DraftResult,
    NewResult,
    ShrinkResult,
    TriageResult,
    VerifyResult,
    bisect_result,
    diff_result,
    issue_result,
    shrink_result,
    verify_result,
)
from harness.errors import Cancelled, InputError, Unavailable
from harness.report.formats.answers import answer_json
from harness.report.formats.changes import diff_json
from harness.report.frames import Frames
from harness.spec.validation import one_or_many
from harness.triage.batch.sources import PASTED
from harness.verify.output import verification_json

OnProgress = Callable[[Progress], object] | None


def run(
    *scripts: StrPath | Sequence[StrPath],
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[RunKeywords],
) -> Frames:
    """Run scripts across environments, and return their cells' results as pandas frames.

    A script is a file, a folder of them, or the name of one of the matrix's repros. With none, all
    of those run. The keywords are the flags of `repro-matrix run`, such as `env`, `sweep`,
    `backend`, `symptom` and `out`. Stored results are reused, and the report in `out` is updated.

    A cell that cannot be tried has the verdict `unavailable`. With `strict`, that raises instead.
    """
    keywords = {n: list(v) if isinstance(v, Iterator) else v for n, v in flags.items()}
    if "scripts" in keywords:
        raise InputError("scripts are arguments: pass them without `scripts=`")
    for name in ("env", "cell"):
        # An empty list would be taken for no filter, and so select everything.
        if name in keywords and not (keywords[name] is None or keywords[name]):
            raise InputError(f"{name} is an empty list: leave it out, or give at least one")
    request = RunRequest.parse(**keywords, scripts=_flattened(scripts))
    with _listening(progress, cancel) as listener:
        outcome = run_cells(request, listener)
        if outcome.interruption:
            raise outcome.interruption
    if request.options.strict and (missing := outcome.missing):
        raise Unavailable(missing[0].judgement.reason).within(missing[0].cell.id)
    return Frames(outcome.results)


def bisect(
    script: StrPath,
    range: str | None = None,
    *,
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[BisectKeywords],
) -> BisectResult:
    """Find the release that broke or fixed a script or tests, and the package to blame.

    Give a range such as "keras>=3.4", or else `good` and `bad`. With `repo`, it goes on to the
    commit. The keywords are the flags of `repro-matrix bisect`. Raises Unavailable if nothing
    could be tried or the index went down, since an answer would then have gaps.
    """
    request = BisectRequest.parse(**flags, script=script, range=range)
    with _listening(progress, cancel) as listener:
        outcome = bisect_script(request, listener)
        if outcome.interruption:
            raise outcome.interruption
    if outcome.gap:
        raise Unavailable(outcome.gap)
    return bisect_result(answer_json(outcome.answer, outcome.results))


def verify(
    script: StrPath,
    *,
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[VerifyKeywords],
) -> VerifyResult:
    """Say whether a commit, a branch or a pull request fixes the bug of a script or a test.

    Give `repo`, and either `ref` or `pr`. The keywords are the flags of `repro-matrix verify`.
    """
    request = VerifyRequest.parse(**flags, script=script)
    with _listening(progress, cancel) as listener:
        outcome = verify_change(request, listener)
        if outcome.interruption:
            raise outcome.interruption
    return verify_result(verification_json(outcome.verification, outcome.command))


def shrink(
    script: StrPath,
    output: StrPath,
    *,
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[ShrinkKeywords],
) -> ShrinkResult:
    """Write to `output` a smaller script that still shows the bug.

    The keywords are the flags of `repro-matrix shrink`. If the call is cancelled, `output` holds
    the best script so far, which has not been confirmed.
    """
    request = ShrinkRequest.parse(**flags, script=script, output=output)
    with _listening(progress, cancel) as listener:
        outcome = shrink_script(request, listener)
        if outcome.interruption:
            raise outcome.interruption
    return shrink_result(outcome.as_json())


def new(
    source: StrPath | None = None,
    output: StrPath | None = None,
    *,
    text: str | None = None,
    block: int | None = None,
    force: bool = False,
) -> NewResult:
    """Write a repro to `output` from a file, a GitHub issue's URL, or pasted `text`.

    Nothing is run. Read the repro before you run it, as it is a stranger's code.
    """
    request = NewRequest.parse(source=source, output=output, text=text, block=block, force=force)
    with _listening(None, None):
        intake = write_repro(request)
    return NewResult(
        output=request.output,
        text=intake.text,
        notes=tuple(intake.notes),
        obstacles=tuple(intake.obstacles),
    )


def triage(
    *sources: StrPath | Sequence[StrPath],
    text: str | None = None,
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[TriageKeywords],
) -> TriageResult:
    """Give bug reports a status and a reply, by running their scripts. Nothing is posted.

    Give files, folders and URLs of GitHub issues, or pasted `text`, or else a `tracker`. The
    keywords are the flags of `repro-matrix triage`. A report that could not be tried is no error:
    its status is `untested`. Raises Unavailable if the tracker could not be listed to its end.
    """
    if "sources" in flags:
        raise InputError("reports are arguments: pass them without `sources=`")
    named = [source for group in sources for source in one_or_many(group)]
    pasted = [] if text is None else [PASTED]
    data = text.encode(errors="replace") if isinstance(text, str) else text
    request = TriageRequest.parse(**flags, sources=named + pasted, text=data)
    with _listening(progress, cancel) as listener:
        outcome = triage_reports(request, listener, listener.tallied)
        if outcome.interruption:
            raise outcome.interruption
    if outcome.gap:
        raise Unavailable(outcome.gap)
    return TriageResult(issues=tuple(map(issue_result, outcome.as_json()["issues"])))


def draft(
    script: StrPath,
    *,
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
    **flags: Unpack[DraftKeywords],
) -> DraftResult:
    """Return a bug report or a comment for the maintainers, with a script that has been run.

    The keywords are the flags of `repro-matrix draft`. Raises InputError if no result has the bug.
    """
    request = DraftRequest.parse(**flags, script=script)
    with _listening(progress, cancel) as listener:
        written = draft_script(request, listener)
    return DraftResult(text=written.text, notes=tuple(written.notes))


def diff(
    *scripts: StrPath | Sequence[StrPath],
    project: StrPath | None = None,
    out: StrPath = "reports",
    progress: OnProgress = None,
    cancel: threading.Event | None = None,
) -> DiffResult:
    """Say what the newest complete run changed, against earlier runs of the same selection.

    A change is confirmed by a rerun. Name a script or the `project` only if it is no longer where
    it was run, or is outside the working folder.
    """
    request = DiffRequest.parse(scripts=_flattened(scripts), project=project, out=out)
    with _listening(progress, cancel) as listener:
        outcome = diff_runs(request, listener)
    return diff_result(diff_json(outcome.diff, unfinished=outcome.unfinished))


def _flattened(scripts: Sequence[object]) -> list[object]:
    """Scripts may be given one by one or in a list."""
    groups = [one_or_many(group) for group in scripts]
    # No script means all of the matrix's, which is hours of work that an empty glob never meant.
    if groups and not any(groups):
        raise InputError("the list of scripts is empty")
    if [""] in groups:
        raise InputError("a script's name is empty")
    return [script for group in groups for script in group]


@contextmanager
def _listening(progress: OnProgress, cancel: threading.Event | None) -> Iterator[CallbackListener]:
    """A listener for one call. The block turns OSError into Unavailable, and raises any exception
    from the progress callback.
    """
    listener = CallbackListener(progress, cancel)
    try:
        if listener.wants_to_stop():
            raise Cancelled("cancelled")
        yield listener
    except Cancelled:
        if listener.failure is None:
            raise
    except OSError as error:
        raise Unavailable(str(error)) from error
    if listener.failure:
        raise listener.failure
