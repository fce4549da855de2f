"""The status of a report whose bug no run has shown."""

from collections.abc import Sequence

from harness.frameworks.downloads import ABOUT_DOWNLOADS, ABOUT_PLOTTING
from harness.frameworks.names import proper_name
from harness.frameworks.usage import wants_a_device
from harness.intake.asks import Ask
from harness.intake.complaint.complaint import Complaint
from harness.intake.setup import Setup
from harness.judge.exceptions import NEEDS_NETWORK
from harness.text import listed
from harness.triage.assessment import Assessment
from harness.triage.recognise.absent import prints_a_wrong_value, shows_absence
from harness.triage.recognise.raised import may_be_reported
from harness.triage.recognise.run import run_of
from harness.triage.runs import Run
from harness.triage.wording import on_release

# No release would mend these. A missing module may be of an older or a newer one.
_OWN_ERRORS = ("NameError", "FileNotFoundError")
_A_CHECK = Ask(kind="symptom", what="the script with an `assert` that fails because of the bug")
_VERSIONS = Ask(kind="version", what="the output of `pip freeze`, and your system")
_VERSION_AND_ERROR = Ask(kind="version", what="the output of `pip freeze`, and the whole traceback")
_WHOLE_SCRIPT = Ask(kind="whole-script", what="the whole script that shows it, in one code block")


def is_scripts_fault(run: Run) -> bool:
    """Whether it stopped for want of something that the report does not give."""
    error = run.result.observation.seen.exception if run.result.observation else None
    if run.result.judgement.reason == NEEDS_NETWORK:
        return True
    if error and error.type == "ModuleNotFoundError":
        return any(doubt.kind == "package" for doubt in run.script.reading.doubts)
    return bool(error and error.type in _OWN_ERRORS and run.script.reading.doubts)


def is_placed(runs: Sequence[Run]) -> bool:
    """Whether any run was on the reporter's release, going by the report's words or its date."""
    return any(run.place.ground in ("reported", "dated") for run in runs)


def assess_unseen(
    runs: Sequence[Run], complaint: Complaint, setup: Setup, blank: Assessment, *, is_swept: bool
) -> Assessment:
    """The assessment, but for its list of runs, of which there is at least one.

    `is_swept` says that each series of Keras that can run the script was tried.
    """
    main = _telling_run(runs, setup)
    reading = main.script.reading
    answer = blank.replace(
        package=main.place.package,
        backend=main.place.backend,
        symptom=complaint.words or None,
        script=str(main.script.path),
        edits=reading.edits,
        stand_ins=reading.stand_ins,
    )
    observation = main.result.observation
    if observation is None or observation.seen.broken_import:
        return answer.replace(reason=f"No release could be run: {main.saw}")
    stopped_early = main.showing != "right" and observation.ending.how not in ("timeout", "memory")
    on_gpu = any(run.place.device != "cpu" and run.result.observation for run in runs)
    message = observation.seen.exception.message if observation.seen.exception else ""
    wants_gpu = stopped_early and wants_a_device(main.saw, message) and not is_scripts_fault(main)
    is_tied = setup.device and not setup.device_only_listed and complaint.words
    logged = main.observation() or observation
    is_only_on_device = is_tied and not (
        stopped_early or prints_a_wrong_value(complaint, run_of(reading, logged))
    )
    if not on_gpu and (wants_gpu or is_only_on_device):
        did = "ran to its end" if main.showing == "right" else f"stopped ({main.saw})"
        reason = f"The report ties it to a device that is not here. On a CPU, the script {did}."
        return answer.replace(status="needs-gpu", reason=reason)
    if main.showing != "right":
        return answer.replace(
            status="needs-info",
            reason=f"{on_release(main)}, the script does not get as far as what was reported: "
            f"{main.saw}",
            instead=main.saw,
            asks=_asks_after(main, complaint),
        )
    if complaint.ask:
        reason = "The script runs, but the report does not say how to tell the bug from its output."
        return answer.replace(status="needs-info", reason=reason, asks=(complaint.ask,))
    if reading.is_unsure:
        reason = "What could be made of the code runs, but it may not be all that the reporter ran."
        return answer.replace(status="needs-info", reason=reason, asks=(_WHOLE_SCRIPT,))
    if _is_about_what_was_replaced(main, complaint):
        return answer.replace(
            reason="The report is about a download or a plot, which the script ran without. "
            "For a download, pass --network."
        )
    if not shows_absence(complaint, reading, logged):
        reason = "The script runs, but its output does not tell whether the bug is there."
        return answer.replace(status="needs-info", reason=reason, asks=(_A_CHECK,))
    if missed := _backends_missed(runs, setup):
        reason = f"It does not show on other backends, and {missed} was not tried."
        return answer.replace(reason=reason)
    own = [run for run in runs if run.script.path == main.script.path]
    if main.place.ground != "reported" and (suspect := _suspect(own, complaint)):
        reason = (
            f"The report names no release. {on_release(suspect)}, the script stops with what "
            f"may be its error: {suspect.saw}"
        )
        return answer.replace(
            status="needs-info", reason=reason, instead=suspect.saw, asks=(_VERSION_AND_ERROR,)
        )
    reason = f"The script runs, and it does not show on {_places_in_words(own, main)}."
    if not (is_placed(own) or is_swept):
        reason += " The report names no release, and the others were not tried."
        return answer.replace(status="needs-info", reason=reason, asks=(_VERSIONS,))
    right = {run.place.release for run in own if run.showing == "right"}
    others = (r for r in own if r.showing == "other" and r.place.ground != "guess")
    if other := next((run for run in others if run.place.release not in right), None):
        reason += f" {on_release(other)}, it fails in another way: {other.saw}"
    return answer.replace(
        status="not-reproduced",
        reason=reason,
        caveats=tuple(
            f"This was not tried on {what}."
            for what in (setup.system, setup.device and not on_gpu and "a GPU")
            if what
        ),
        asks=(_VERSIONS,),
    )


def _telling_run(runs: Sequence[Run], setup: Setup) -> Run:
    """The run that best stands for the report: its likeliest reading, nearest to its setup."""
    first = runs[0].script.reading

    def rank(run: Run) -> tuple[bool, ...]:
        ran = run.result.observation
        return (
            ran is not None and not ran.seen.broken_import,
            run.place.backend in setup.failing_backends,
            run.place.ground == "reported",
            run.script.reading.code == first.code or run.script.backend != runs[0].script.backend,
            run.showing == "right",
        )

    return max(runs, key=rank)


def _suspect(runs: Sequence[Run], complaint: Complaint) -> Run | None:
    """A run whose error was not recognised, and yet cannot be ruled out as the report's."""
    ran = ((run, run.result.observation) for run in runs)
    return next((run for run, seen in ran if seen and may_be_reported(complaint, seen)), None)


def _asks_after(run: Run, complaint: Complaint) -> tuple[Ask, ...]:
    """What to ask for when the script stopped in a way that nobody reported."""
    doubts = run.script.reading.doubts
    if doubts and not run.timed_out:
        return doubts
    if run.timed_out:
        what = "a smaller script, that shows it within a minute or two on a CPU"
    else:
        what = "a script that shows it when it is run as it stands"
    return (Ask(kind="working-script", what=what), *filter(None, [complaint.ask]))


def _is_about_what_was_replaced(run: Run, complaint: Complaint) -> bool:
    """Whether a stand-in may have taken the place of the very thing that goes wrong."""
    reading, said = run.script.reading, f"{complaint.title} {complaint.words}"
    is_plotless = any(ABOUT_PLOTTING.search(edit) for edit in reading.edits)
    return bool(
        (reading.stand_ins and ABOUT_DOWNLOADS.search(said))
        or (is_plotless and ABOUT_PLOTTING.search(said))
    )


def _backends_missed(runs: Sequence[Run], setup: Setup) -> str:
    """The report's backends in words, if the script ran on none of them."""
    ran = {run.place.backend for run in runs if run.showing != "untested"}
    if ran & set(setup.failing_backends) or runs[0].script.repro.backends:
        return ""
    return listed([proper_name(backend) for backend in setup.failing_backends], "or")


def _places_in_words(runs: Sequence[Run], main: Run) -> str:
    package = main.place.package
    versions = (run.version(package) for run in runs if run.showing == "right")
    return f"{proper_name(package)} {listed([v for v in dict.fromkeys(versions) if v], 'or')}"
