"""What is kept of one report in its folder, and when a later run may take it as it is."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from pydantic import ValidationError

from harness.engine.options import Options
from harness.files import digest, write_atomically
from harness.intake.thread import Thread
from harness.judge.result import Result
from harness.store.format import FORMAT
from harness.store.manifest import JUDGE_VERSION
from harness.triage.assessment import Assessment
from harness.triage.limits import Limits
from harness.triage.overview.evidence import write_evidence
from harness.triage.reply import reply_to
from harness.value import Value

# Raise this when the same report and releases would get another assessment or reply.
RULES_VERSION = 2

RECORD_FILE = "assessment.json"
REPLY_FILE = "reply.md"
_PATHS = ("script", "reply", "evidence")


class _Record(Value):
    """An assessment, and a hash of what it was made from."""

    format: int = FORMAT
    basis: str
    assessment: Assessment


def basis_of(thread: Thread, options: Options, limits: Limits) -> str:
    """A hash of all that decides an assessment, apart from the releases.

    The budget is no part of it: an answer that the budget cut short is not `complete`.
    """
    report = asdict(thread) | {"opened": str(thread.opened)}
    flags = [options.stored_flags, sorted(limits.backends), limits.gpu, limits.bisect]
    return digest([report, flags, RULES_VERSION, JUDGE_VERSION])


def load_record(folder: Path, basis: str, source: str) -> Assessment | None:
    """The finished assessment with this basis, if it and all of its files are still there."""
    try:
        record = _Record.model_validate_json((folder / RECORD_FILE).read_bytes())
    except (OSError, ValidationError):
        return None
    stored = record.assessment
    if (record.format, record.basis) != (FORMAT, basis) or not stored.complete:
        return None
    # The report and the output folder may be spelled differently this time.
    paths = {key: folder / Path(path).name for key in _PATHS if (path := getattr(stored, key))}
    if not all(path.is_file() for path in paths.values()):
        return None
    return stored.replace(source=source, **{key: str(path) for key, path in paths.items()})


def clear_record(folder: Path) -> None:
    """Remove an earlier answer, so that no part of it can be taken for a part of the next."""
    (folder / RECORD_FILE).unlink(missing_ok=True)
    for pattern in (REPLY_FILE, "*.html", f"{folder.name}.py", f"{folder.name}-[0-9]*.py"):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def save_record(
    folder: Path, basis: str, assessment: Assessment, results: Sequence[Result]
) -> Assessment:
    """Write the reply, the evidence and last the record. Returns the assessment with its paths."""
    assessment = assessment.replace(reply=str(folder / REPLY_FILE))
    write_atomically(folder / REPLY_FILE, reply_to(assessment))
    assessment = assessment.replace(evidence=str(write_evidence(assessment, results, folder)))
    record = _Record(basis=basis, assessment=assessment)
    write_atomically(folder / RECORD_FILE, record.model_dump_json(indent=1))
    return assessment
