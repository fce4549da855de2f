"""The `repro-matrix` command. Verbs import the rest of the harness only once they run."""

import gc
import io
import os
import signal
import sys

import click

from harness.cli import exits
from harness.cli.verbs.bisect import bisect
from harness.cli.verbs.diff import diff
from harness.cli.verbs.doctor import doctor
from harness.cli.verbs.draft import draft
from harness.cli.verbs.envs import envs
from harness.cli.verbs.image import image
from harness.cli.verbs.init import init
from harness.cli.verbs.new import new
from harness.cli.verbs.nightly import nightly
from harness.cli.verbs.prune import prune
from harness.cli.verbs.report import report
from harness.cli.verbs.run import run
from harness.cli.verbs.shrink import shrink
from harness.cli.verbs.triage import triage
from harness.cli.verbs.verify import verify
from harness.errors import InputError, Unavailable


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="repro-matrix")
def verbs() -> None:
    """Run a bug script across real TensorFlow and Keras releases, backends and devices."""


for verb in (
    triage,
    init,
    new,
    run,
    nightly,
    diff,
    bisect,
    verify,
    shrink,
    draft,
    report,
    doctor,
    envs,
    prune,
    image,
):
    verbs.add_command(verb)


def main() -> None:
    """The entry point of `repro-matrix` and `python -m harness`."""
    if sys.platform == "win32":
        sys.exit("repro-matrix runs on Linux and macOS. On Windows, run it in WSL.")
    # A terminal that lacks a character, from a log or a mark, shows `?` in its place.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Most of our objects live to the end, and looking for cycles among them slows a short run.
    gc.set_threshold(100_000)
    # We use no plugin, and pydantic would read every installed package's metadata to look for one.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # CI systems cancel a job with TERM, and a shell starts background jobs with INT ignored.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        status = verbs.main(prog_name="repro-matrix", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        status = exits.BAD_INPUT
    except InputError as error:
        click.echo(f"error: {error}", err=True)
        status = exits.BAD_INPUT
    except (click.Abort, KeyboardInterrupt):
        status = exits.INTERRUPTED
    except (OSError, Unavailable) as error:
        click.echo(f"error: {error}", err=True)
        status = exits.UNAVAILABLE
    gc.freeze()
    sys.exit(status)
