"""`repro-matrix prune`."""

import time

import click

from harness.cli import exits, flags


@click.command()
@click.option("--keep", type=flags.size, help="Keep the most recently used, up to this size.")
@click.option(
    "--older-than", type=click.IntRange(0), metavar="DAYS", help="Only those unused for so long."
)
def prune(keep: int | None, older_than: int | None) -> int:
    """Remove built environments that are not in use. Results and locks stay."""
    from harness.envs import disk
    from harness.envs.cache import Cache
    from harness.envs.settings import read_settings
    from harness.envs.uv import Uv
    from harness.files import human_size, remove_tree
    from harness.run.scratch import remove_abandoned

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
