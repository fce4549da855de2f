"""`nox -s bench`. Run it on an idle machine. docs/performance.md has the method."""

import os
import tempfile
from pathlib import Path

import click
from measuring import ROOT, Bench
from works import WORKS

from harness.engine.options import default_jobs
from harness.envs.cache import Cache


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(WORKS)))
@click.option("--rounds", type=click.IntRange(1), default=3, show_default=True)
@click.option("--jobs", "-j", type=click.IntRange(1), default=default_jobs)
@click.option("--warm/--no-warm", default=True, help="Time whole jobs from warm caches too.")
def bench(names: tuple[str, ...], rounds: int, jobs: int, warm: bool) -> None:
    """Time the named works, or all of them. Figures are medians, with the least and greatest."""
    os.chdir(ROOT)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # Beside the user's cache, since /tmp may be in memory.
    caches = Cache.of_user().root.parent
    caches.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="repro-matrix-bench-", dir=caches) as folder:
        os.environ["REPRO_MATRIX_CACHE"] = f"{folder}/cache"
        # So that the wheels are in that cache too, where they are cleared and counted.
        os.environ.pop("UV_CACHE_DIR", None)
        # Or the wheels that a later round needs might be dropped.
        os.environ["REPRO_MATRIX_CACHE_CAP"] = "1TB"
        for work in (WORKS[name] for name in names or WORKS):
            click.echo(work.__doc__)
            for line in work(Bench(Path(folder), rounds, jobs, warm)):
                click.echo(f"  {line}")


bench(prog_name="nox -s bench --")
