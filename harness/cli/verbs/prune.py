"""`repro-matrix prune`."""

import time
from functools import partial
from pathlib import Path

import click

from harness.cli import exits, flags
from harness.errors import InputError


@click.command()
@click.option("--keep", type=flags.size, help="Keep the most recently used, up to this size.")
@click.option(
    "--older-than", type=click.IntRange(0), metavar="DAYS", help="Only those unused for so long."
)
@click.option(
    "--runs",
    type=click.IntRange(1),
    metavar="KEEP",
    help="Remove old runs instead: all but the newest KEEP of each selection. History stays.",
)
@flags.out
def prune(keep: int | None, older_than: int | None, runs: int | None, out: Path) -> int:
    """Remove built environments that are not in use. Results and locks stay."""
    source = click.get_current_context().get_parameter_source("out")
    if runs is None and source is click.core.ParameterSource.COMMANDLINE:
        raise InputError("--out is for pruning runs: add --runs KEEP")
    if runs is None:
        return _prune_environments(keep, older_than)
    if keep is not None or older_than is not None:
        raise InputError("--keep and --older-than are for environments, which --runs leaves alone")
    return _prune_runs(runs, out)


def _prune_runs(keep: int, out: Path) -> int:
    from harness.history.pruning import prune_runs
    from harness.store.store import Store

    store = Store(out, partial(click.echo, err=True))
    if not store.runs.is_dir():
        raise InputError(f"--out {out}: there are no runs here")
    removed, kept = prune_runs(store, keep)
    click.echo(f"Removed {removed} of {removed + kept} runs. Their history stays.")
    return exits.DONE


def _prune_environments(keep: int | None, older_than: int | None) -> int:
    from harness.envs import disk
    from harness.envs.cache import Cache
    from harness.envs.settings import read_settings
    from harness.envs.uv import Uv
    from harness.files import human_size, remove_tree
    from harness.run.local.scratch import remove_abandoned

    cache = Cache.of_user()
    latest_use = time.time() - (older_than or 0) * 86400
    gone, kept = disk.prune(
        cache,
        Uv(read_settings()),
        lambda built, rest: built.last_used <= latest_use and disk.total_size(rest) >= (keep or 0),
    )
    remove_abandoned(cache / "scratch")
    if not kept:
        remove_tree(cache / "downloads")
    left = disk.total_size(kept)
    freed = disk.total_size(gone + kept) - left
    click.echo(f"Removed {len(gone)} ({human_size(freed)}). Kept {len(kept)} ({human_size(left)}).")
    return exits.DONE
