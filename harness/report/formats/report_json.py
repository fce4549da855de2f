"""report.json: what `run --json` prints, with the stored searches, and safe to share."""

from typing import Any

from harness.report.formats.answers import change_json, failure_json, shared_answer
from harness.report.formats.json import cell_json, run_json
from harness.report.privacy import scrubbed, stored_path
from harness.store.results import Results


def report_json(results: Results) -> dict[str, Any]:
    """The contents of `report.json`."""
    whole = run_json(results)
    whole["cells"] = list(map(_with_stored_paths, whole["cells"]))
    whole["trials"] = [_with_stored_paths(cell_json(result)) for result in results.trials]
    whole["searches"] = [
        answer.model_dump(mode="json")
        | {"changes": list(map(change_json, answer.changes))}
        | {"other_failures": list(map(failure_json, answer.other_failures))}
        for answer in map(shared_answer, results.answers)
    ]
    return dict(scrubbed(whole))


def _with_stored_paths(cell: dict[str, Any]) -> dict[str, Any]:
    """A cell's object, with the paths of its logs relative to the output folder."""
    return cell | {log: cell[log] and stored_path(cell[log]) for log in ("stdout", "stderr")}
