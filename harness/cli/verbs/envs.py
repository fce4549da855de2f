"""`repro-matrix envs`."""

from datetime import date

import click

from harness.cli import exits, flags


@click.command()
@flags.as_json
def envs(as_json: bool) -> int:
    """List the built environments, with their real sizes."""
    import json

    from harness.envs.cache import Cache
    from harness.envs.disk import built_environments, own_sizes, total_size
    from harness.files import human_size

    cache = Cache.of_user()
    built = built_environments(cache)[::-1]
    sized = list(zip(built, own_sizes(built), strict=True))
    if as_json:
        rows = [
            {
                "path": str(one.folder),
                "python": one.lock and one.lock.python,
                "packages": one.lock and one.lock.versions,
                "bytes": one.size,
                "own_bytes": own,
            }
            for one, own in sized
        ]
        click.echo(json.dumps({"format": 1, "environments": rows, "bytes": total_size(built)}))
        return exits.DONE
    if built:
        click.echo(f"{'size':>8} {'unshared':>9}  {'last used':<10}  {'id':<8}  packages")
    for one, own in sized:
        used = str(date.fromtimestamp(one.last_used)) if one.lock else ""
        about = f"{one.lock.headline}, Python {one.lock.python}" if one.lock else "half built"
        sizes = f"{human_size(one.size):>8} {human_size(own):>9}"
        click.echo(f"{sizes}  {used:<10}  {one.folder.name[:8]}  {about}")
    click.echo(f"{len(built)} in {cache.root}, {human_size(total_size(built))} together.")
    return exits.DONE
