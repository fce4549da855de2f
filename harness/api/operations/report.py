"""`report`: write an output folder's report again, from its stored results alone."""

from harness.api.operations.recording import Report
from harness.engine.options import DEFAULT_OUT
from harness.engine.progress import Listener
from harness.errors import InputError
from harness.report.write import write_report
from harness.spec.flag_types import UserPath
from harness.spec.inputs import Inputs
from harness.store.results import current_results
from harness.store.store import Store


class ReportRequest(Inputs):
    """The flags of `report`."""

    out: UserPath = DEFAULT_OUT


def rewrite_report(request: ReportRequest, listener: Listener) -> Report:
    """Write all of the report's files, even if they are up to date."""
    out = request.out
    results = current_results(Store(out, listener.say))
    if not results.cells:
        raise InputError(f"--out {out}: there are no results here. `repro-matrix run` makes some")
    return Report(write_report(results, out), results)
