"""Programs from conda-forge: Pythons that uv does not offer, old CUDA libraries, and bubblewrap.

Run as a process of its own, so that Ctrl-C can end it: `python -m harness.envs.conda PREFIX SPEC…`.
"""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from harness.envs.programs import Programs
from harness.envs.settings import without_urls
from harness.errors import Unavailable
from harness.files import locked, remove_tree

READY = "repro-matrix-ready"


def install(specs: Sequence[str], prefix: Path, programs: Programs) -> None:
    """Install conda packages into a folder of their own, unless that has been done."""
    with locked(prefix.with_name(prefix.name + ".lock"), stopped=programs.is_stopped) as lock:
        if (prefix / READY).exists():
            return
        remove_tree(prefix)
        package_root = Path(__file__).resolve().parents[2]
        command = [sys.executable, "-m", __name__, str(prefix), *specs]
        done = programs.run(command, os.environ, cwd=package_root, keep_open=[lock], timeout=900)
        if done.returncode:
            cause = without_urls(" ".join(done.stderr.split()))[:200]
            raise Unavailable(f"conda-forge did not supply {', '.join(specs)}: {cause}")
        (prefix / READY).touch()


async def _install(specs: Sequence[str], prefix: Path) -> None:
    import rattler

    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=system)
    # A private package cache, so that no file of the prefix is linked to another tool's.
    downloads = prefix / "downloads"
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    remove_tree(downloads)


if __name__ == "__main__":
    import asyncio

    try:
        asyncio.run(_install(sys.argv[2:], Path(sys.argv[1])))
    except Exception as error:
        sys.exit(str(error))
    # rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
