"""What git knows of a project's folder. Nothing is written, and no git is no error."""

import os
import subprocess
from pathlib import Path

# Far above any real answer. It only keeps a stalled network disk from stalling the run.
_PATIENCE_SECONDS = 120


def ignored_paths(root: Path) -> set[str]:
    """The files and folders that git ignores, by their paths from `root`."""
    listing = _git(
        root, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"
    )
    paths = {path.removesuffix("/") for path in listing.split("\0")} - {""}
    # A project that another repository ignores as a whole is not under version control.
    return set() if "." in paths else paths


def tracked_paths(root: Path) -> set[str]:
    """The files that git tracks, and the top folders that they lie in."""
    files = set(_git(root, "ls-files", "-z").split("\0")) - {""}
    return files | {name.partition("/")[0] for name in files}


def last_tag(root: Path) -> str:
    """The nearest tag with a number in it. Empty if there is none."""
    return _git(root, "describe", "--tags", "--abbrev=0", "--match=*[0-9]*").strip()


def _git(root: Path, *arguments: str) -> str:
    # A hook's variables would point git at another repository.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments],
            cwd=root,
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return "" if done.returncode else os.fsdecode(done.stdout)
