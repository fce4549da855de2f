"""Telling repro-matrix's own output from a user's files, so that no script takes it along.

Output changes with every run, and would change the digest of a script that took it along. An output
folder is known by what it holds, since it may have any name and come from an earlier command. It
may also hold the user's own files, so only those that repro-matrix writes are left out. A new kind
of file in the output folder must be added here.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

TRIAGE_FOLDER = "triage"
# In the folder of each triaged report: which report it belongs to.
TRIAGE_OWNER_FILE = "report.id"

_MANIFEST = re.compile(r"manifest-(?:[0-9a-f]{8}|at-[\w-]+)\.json")
_FOLDERS = ("runs", "locks", "history", "drafts", TRIAGE_FOLDER)
# Paths below the output folder.
_OUTPUT_FILE = re.compile(
    rf"runs/[^/]+/(?:{_MANIFEST.pattern}|confirmation-[\w-]+\.json|pruned|attempts/[^/]+/[^/]+)"
    r"|locks/[0-9a-f]{20}\.txt"
    r"|history/[0-9a-f]{20}-[^/]+\.json"
    r"|index\.html|report\.(?:md|json)|junit\.xml|changes\.md"
    r"|(?:cells|claims|events|metrics|tests)\.csv"
    rf"|{TRIAGE_FOLDER}/(?:index\.html|issues\.csv|\.lock|\w+/[^/]+)"
    r"|\.report-stamp|\.history-cache\.json"
    r"|drafts/(?P<drafted>[^/]+?)(?:\.md|\.comment\.md|\.ipynb|\.py)"
    # What `files.draft_path` names: a file or folder that is still being written.
    r"|(?:.+/)?\.[^/]+\.[0-9a-f]{8}\.draft(?:/.+)?"
)


def output_test(top: Path) -> Callable[[Path], bool]:
    """A test for whether repro-matrix wrote a file that lies in `top` or a folder below it."""
    is_output_folder = cache(_is_output_folder)

    def is_output(path: Path) -> bool:
        parts = path.relative_to(top).parts
        for depth in range(len(parts)):
            match = _OUTPUT_FILE.fullmatch("/".join(parts[depth:]))
            if match and is_output_folder(folder := top.joinpath(*parts[:depth])):
                return not match["drafted"] or _has_run(folder, match["drafted"])
        return False

    return is_output


def is_output_part(folder: Path) -> bool:
    """Whether this is an output folder, or one of the folders that repro-matrix makes in it."""
    return _is_output_folder(folder) or is_made_by_us(folder)


def is_made_by_us(folder: Path) -> bool:
    """Whether this is one of the folders that repro-matrix makes in an output folder."""
    return folder.name in _FOLDERS and _is_output_folder(folder.parent)


def files_in_the_way(out: Path) -> list[str]:
    """The user's own files that a first run would overwrite in this output folder."""
    if _is_output_folder(out) or (out / ".report-stamp").exists():
        return []
    return sorted(path.name for path in out.glob("*") if _OUTPUT_FILE.fullmatch(path.name))


def is_stored_run(folder: Path) -> bool:
    """Whether this is one run's folder in a store. A year of them is too much to look through."""
    return folder.parent.name == "runs" and (
        any(_MANIFEST.fullmatch(path.name) for path in folder.glob("manifest-*.json"))
        or any(folder.glob("attempts/*.*.*/attempt.json"))
    )


def _is_output_folder(folder: Path) -> bool:
    """Whether a run has written here.

    One that was killed leaves attempts and no manifest, and a triage may have run nothing.
    """
    signs = ("runs/*/attempts/*.*.*/attempt.json", f"{TRIAGE_FOLDER}/*/{TRIAGE_OWNER_FILE}")
    return any(_manifests(folder)) or any(any(folder.glob(sign)) for sign in signs)


def _manifests(folder: Path) -> Iterator[Path]:
    return (path for path in folder.glob("runs/*/*.json") if _MANIFEST.fullmatch(path.name))


def _has_run(folder: Path, repro: str) -> bool:
    """Whether the folder holds results of a repro of this name, so that it may hold its draft."""
    for manifest in sorted(_manifests(folder), reverse=True):
        with suppress(OSError):
            if f'"repro":"{repro}"' in manifest.read_text("utf-8", errors="replace"):
                return True
    return False
