"""`repro-matrix diff`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import exits, flags
from harness.errors import InputError

if TYPE_CHECKING:
    from harness.history.compare import Diff


@click.command()
@click.argument("scripts", nargs=-1, metavar="[SCRIPT]...")
@flags.check
@flags.out
@flags.as_json
def diff(scripts: tuple[str, ...], check: bool, out: Path, as_json: bool) -> int:
    """Say what the last complete run changed, against earlier runs of the same selection.

    A change is confirmed by a rerun. Name a SCRIPT only if it is no longer where it was run,
    or is outside this folder.
    """
    from harness.history.ledger import read_ledger
    from harness.store.store import Store

    store = Store(out, partial(click.echo, err=True))
    ledger = read_ledger(store)
    if ledger.newest is None:
        raise InputError(
            f"--out {out}: there is no complete run here. `repro-matrix run` makes one"
        )
    found = ledger.tracks[ledger.newest].diff
    if ledger.unfinished:
        click.echo("The newest run was interrupted or lacks a shard, so is left out.", err=True)
    elif found.unconfirmed:
        from harness.cli.confirming import confirm_stored

        confirm_stored(store, ledger.newest, found, scripts)
        found = read_ledger(store).tracks[ledger.newest].diff
    announce(found, out, as_json=as_json)
    if check and ledger.unfinished:
        return exits.UNAVAILABLE
    return exits.CHANGED if check and found.changes else exits.DONE


def announce(found: "Diff", out: Path, *, as_json: bool) -> None:
    import json

    from harness.report.formats.changes import diff_json, diff_text, write_changes

    write_changes(found, out)
    click.echo(json.dumps(diff_json(found), indent=1) if as_json else diff_text(found))
