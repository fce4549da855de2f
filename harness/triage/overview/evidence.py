"""Writes the page of one report: its answer and reply, and the runs that they rest on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from markupsafe import escape

from harness.files import write_atomically
from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.html.evidence import Log, log_limit, read_log
from harness.report.html.rendering import inline_script
from harness.report.html.scripts import Script, shown_script
from harness.report.model.command import rerun_command
from harness.report.privacy import shareable, without_folders
from harness.report.write import PAGE
from harness.text import decode
from harness.triage.assessment import Assessment, Trial
from harness.triage.overview.pages import relative_link, triage_template
from harness.triage.reply import reply_to, stand_ins_sentence
from harness.triage.tried import Track, backend_words, release_of, tracks_of

# In characters. It is small, since a tracker gives a thousand such pages.
LOG_ROOM = 200_000


@dataclass(frozen=True)
class Run:
    """A trial as the page shows it."""

    trial: Trial
    anchor: str
    release: str
    # Python's and the frameworks'.
    versions: str
    # These two are empty if its result is not at hand.
    command: str
    logs: list[Log]


def write_evidence(assessment: Assessment, results: Sequence[Result], folder: Path) -> Path:
    """Write index.html into a report's folder, just below the overview's. Returns its path."""
    by_cell = {result.cell.id: result for result in results}
    tracks = tracks_of(assessment)
    page = triage_template("evidence.html").render(
        found=assessment,
        # It is scrubbed already, and what is copied must be just what its file holds.
        reply=escape(reply_to(assessment)),
        tracks=[
            (
                _heading(track, assessment, list(tracks)),
                [_run(trial, assessment, by_cell.get(trial.cell), folder) for trial in trials],
            )
            for track, trials in tracks.items()
        ],
        scripts=_scripts(assessment, results, folder),
        stand_ins=stand_ins_sentence(assessment),
        overview=f"../{PAGE}",
        **inline_script(),
    )
    write_atomically(folder / PAGE, page)
    return folder / PAGE


def _heading(track: Track, assessment: Assessment, tracks: Sequence[Track]) -> str:
    """What tells a track from the others."""
    has_other_scripts = any(other.script != track.script for other in tracks)
    words = [
        f"{track.script}.py" if has_other_scripts else "The script",
        backend_words(assessment.package, [track.backend]),
        f"on the {track.device.upper()}",
    ]
    return " ".join(filter(None, words))


def _run(trial: Trial, assessment: Assessment, result: Result | None, folder: Path) -> Run:
    package, version = release_of(trial, assessment.package)
    python = {"python": result.python} if result and result.python else {}
    versions = [f"{proper_name(name)} {one}" for name, one in (trial.versions | python).items()]
    return Run(
        trial,
        anchor=f"run-{assessment.trials.index(trial) + 1}",
        release=f"{proper_name(package)} {version}".strip() or "Unknown release",
        versions=", ".join(versions),
        command=without_folders(rerun_command(result.cell)) if result else "",
        logs=_logs(result, log_limit(len(assessment.trials), LOG_ROOM), folder) if result else [],
    )


def _logs(result: Result, limit: int, folder: Path) -> list[Log]:
    matched = [shareable(line) for line in result.judgement.matched]
    return [
        read_log(stream, path, limit, matched, relative_link(path, folder))
        for stream, path in (("stdout", result.stdout), ("stderr", result.stderr))
        if path
    ]


def _scripts(assessment: Assessment, results: Sequence[Result], folder: Path) -> list[Script]:
    """The script that the answer rests on, and then any other forms of it that were run."""
    sources = {result.cell.repro.filename: result.cell.repro.source for result in results}
    if assessment.script:
        path = Path(assessment.script)
        try:
            source = decode(path.read_bytes())
        except OSError:
            source = sources.get(path.name, "")
        sources.pop(path.name, None)
        sources = {path.name: source} | sources
    return [_script(folder / name, source) for name, source in sources.items() if source]


def _script(path: Path, source: str) -> Script:
    link = relative_link(path, path.parent) if path.is_file() else ""
    return shown_script(path.name, source, link)
