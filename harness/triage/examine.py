"""Triage of one report: read it, look for its bug, and follow that to the newest release."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from harness.engine.session import Session
from harness.envs.release import IndexDown
from harness.frameworks.names import proper_name
from harness.frameworks.packages import FIRST_MULTI_BACKEND_KERAS
from harness.frameworks.usage import KERAS, Usage, backends_to_try
from harness.intake.asks import Ask
from harness.intake.complaint.find import complaint_of
from harness.intake.readings.find import readings_of
from harness.intake.setup import Setup
from harness.intake.stand_ins.apply import with_stand_ins
from harness.intake.thread import Thread
from harness.intake.versions.find import setup_of
from harness.text import listed, one_line, shortened
from harness.triage.assessment import Assessment
from harness.triage.following import Follower
from harness.triage.limits import CutShort, Limits
from harness.triage.looking import Lookout
from harness.triage.places import Places, Releases
from harness.triage.runs import Run, Runs
from harness.triage.scripts import MAX_TITLE, Scripts, usage_of
from harness.triage.unseen import assess_unseen, is_placed

# How often each cell runs if the report says that the bug comes and goes.
ATTEMPTS_IF_FLAKY = 5

_NO_FRAMEWORK = Ask(kind="script", what="a script that shows it, with its imports")


def examine(
    thread: Thread, source: str, folder: Path, session: Session, limits: Limits
) -> Assessment:
    """A report's assessment, without its reply. Its scripts are written to `folder`."""
    title = shortened(one_line(thread.title), MAX_TITLE)
    blank = Assessment(source=source, title=title, url=thread.url, status="untested", reason="")
    found, setup = readings_of(thread), setup_of(thread)
    readings = [with_stand_ins(one, network=session.options.network) for one in found.scripts]
    usages = {one: usage_of(one, setup.variables) for one in readings}
    readings = [one for one in readings if backends_to_try(usages[one], (), ())]
    if not (main := next((one for one in readings if not one.is_control), None)):
        reason = "The report has no script that can be run."
        return blank.replace(
            status="needs-info", reason=reason, asks=found.asks or (_NO_FRAMEWORK,)
        )
    usage = usages[main]
    wanted = backends_to_try(usage, setup.failing_backends, setup.working_backends)
    if not (backends := _allowed(wanted, usage, setup, limits)):
        needed = listed([proper_name(backend) for backend in wanted], "or")
        return blank.replace(reason=f"It needs the {needed} backend, which --backend leaves out.")

    runs = Runs(session, limits.budget_seconds, guesses=limits.guess)
    complaint = complaint_of(thread)
    if complaint.says("flaky"):
        runs.attempts = ATTEMPTS_IF_FLAKY
    if "no-error" in complaint.title_claims:
        # Where the bug is a missing error, a release that "runs fine" may be one that has it.
        setup = replace(setup, failing=(*setup.failing, *setup.working), working=())
    lookout = Lookout(complaint, readings, Scripts(thread, setup.variables, folder), runs)
    places = Places(setup, usage, thread.opened, Releases(session.releases))
    try:
        answer = _assess(Follower(lookout, places, setup, backends, limits), blank)
    except (CutShort, IndexDown) as cause:
        answer = blank.replace(reason=f"No answer yet: {cause}.", complete=False)
    return answer.replace(
        cells=tuple(run.result.cell.id for run in runs.all),
        trials=tuple(run.trial(usage) for run in runs.all),
    )


def _allowed(wanted: Sequence[str], usage: Usage, setup: Setup, limits: Limits) -> list[str]:
    """The backends to try, of those that --backend allows."""
    allowed = [backend for backend in wanted if backend in (limits.backends or wanted)]
    if allowed or not usage.takes_any_backend or usage.framework:
        return allowed
    return [backend for backend in limits.backends if backend not in setup.working_backends][:1]


def _assess(follower: Follower, blank: Assessment) -> Assessment:
    lookout, places, setup = follower.lookout, follower.places, follower.setup
    on_cpu = places.to_look_in(follower.backends, "cpu")
    if not on_cpu:
        name = places.package(follower.backends[0])
        return blank.replace(reason=f"The index has no release of {name}.", complete=False)
    blank = blank.replace(
        reported=next((place.release for place in on_cpu if place.ground == "reported"), None),
        newest=places.releases.newest(on_cpu[0].package),
        as_of={
            name: version
            for backend in follower.backends
            if (newest := places.newest(backend, "cpu"))
            for name, version in newest.pins
        },
    )
    shown = lookout.find(on_cpu)
    sweep = [] if shown or not _is_worth_a_sweep(lookout) else places.to_sweep(follower.backends[0])
    shown = shown or lookout.find(sweep)
    if not shown and setup.device and follower.limits.gpu:
        shown = lookout.find(places.to_look_in(follower.backends, "gpu"))
    if shown:
        return follower.follow(shown, blank)
    runs = lookout.runs.all
    is_swept = bool(sweep) and not _may_lie_further_back(runs, places.releases)
    return assess_unseen(runs, lookout.complaint, setup, blank, is_swept=is_swept)


def _is_worth_a_sweep(lookout: Lookout) -> bool:
    """Whether a sound script has been tried only on releases that may not be the reporter's."""
    runs = lookout.runs.all
    return not (is_placed(runs) or lookout.complaint.ask) and runs[0].showing == "right"


def _may_lie_further_back(runs: Sequence[Run], releases: Releases) -> bool:
    """Whether the script still runs on a Keras before the sweep, and there are older ones yet."""
    right = [Version(v) for run in runs if run.showing == "right" and (v := run.version(KERAS))]
    oldest = min(right, default=FIRST_MULTI_BACKEND_KERAS)
    return releases.of(KERAS)[0].version < oldest < FIRST_MULTI_BACKEND_KERAS
