"""`repro-matrix nightly`."""

import click

from harness.cli import exits, flags
from harness.cli.verbs.run import run


# A night follows each metric through its own history, so it has no use for --slower.
@click.command(params=[param for param in run.params if param.name != "slower"])
@flags.check
def nightly(check: bool, only_list: bool, as_json: bool, **keywords: object) -> int:
    """Run what is new, and say what has changed since the last run.

    It is `run --refresh`, with each change confirmed by a rerun. With no profile, environment
    or device named, it takes the gpu profile, in containers, if there is a GPU.

    A missing environment or device exits 3. An environment with no wheel for this platform
    does so only on the night that it is lost, or with --strict. A file whose tests are all
    skipped does so only with --strict.
    """
    from harness.api.operations.nightly import list_tonight, run_night
    from harness.api.operations.run import RunRequest
    from harness.cli.output.progress import LiveProgress
    from harness.cli.output.run import exit_status, print_jobs, print_run

    request = RunRequest.parse(**keywords)
    if only_list:
        print_jobs(LiveProgress().call(list_tonight, request), as_json=as_json)
        return exits.DONE
    outcome = LiveProgress().call(run_night, request)
    print_run(outcome, as_json=as_json)
    changed = check and outcome.diff and outcome.diff.changes
    excused: set[str] = set()
    if outcome.diff and not request.options.strict:
        excused = outcome.diff.lacking | outcome.skipped
    status = exit_status(outcome, request.options, strict=True, excused=excused)
    return status or (exits.CHANGED if changed else exits.DONE)
