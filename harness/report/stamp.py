"""The stamp, which says without rendering anything whether the report on disk is up to date.

`OUT/.report-stamp` holds a digest of the report's files and of all that they were made from,
followed by the files' names.
"""

import json
import os
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

import harness
from harness.files import digest, walk_files, write_atomically
from harness.history.ledger import read_ledger
from harness.store.results import Results
from harness.store.store import Store
from harness.value import Value

STAMP = ".report-stamp"


def sources_digest(results: Results, out: Path) -> str:
    """A digest of all that a report is made from. Any new input of the report belongs here."""
    cells = (*results.cells, *results.trials)
    logs = [_file_digest(log) for cell in cells for log in (cell.stdout, cell.stderr) if log]
    # Damaged files were reported when the results were read.
    moments = read_ledger(Store(out, lambda _: None)).moments
    # These decide which names the report hides.
    user = [os.getuid(), *map(os.environ.get, ("HOME", "LOGNAME", "USER", "LNAME", "USERNAME"))]
    return _deep_digest([results, logs, moments, out.absolute(), user, _own_code()])


def write_stamp(sources: str, folder: Path) -> None:
    """Stamp a folder that holds a report and nothing else. `sources` is its `sources_digest`."""
    names = sorted(path.name for path in folder.iterdir())
    write_atomically(folder / STAMP, "\n".join([_seal(sources, folder, names), *names]))


def is_current(results: Results, out: Path) -> bool:
    """Whether the report in `out` was made from these results, and has not been touched since."""
    try:
        seal, *names = (out / STAMP).read_text("ascii").split("\n")
        return seal == _seal(sources_digest(results, out), out, names)
    except (OSError, ValueError):
        return False


def _seal(sources: str, folder: Path, names: Iterable[str]) -> str:
    return digest([sources, {name: _file_digest(folder / name) for name in names}])


def _file_digest(path: Path) -> str | None:
    try:
        return digest(path.read_bytes())
    except OSError:
        return None


def _own_code() -> list[tuple[str, int, int]]:
    """When each file of this package last changed. The version would miss an edit in a checkout."""
    files = walk_files(Path(harness.__file__).parent, skip="__pycache__")
    return sorted((path, facts.st_size, facts.st_ctime_ns) for path, facts in files)


def _deep_digest(value: object) -> str:
    """A digest of every field, so that none can be forgotten. A shared part is read once."""
    known: dict[int, str] = {}

    def of_json(part: object) -> str:
        return digest(encoder.encode(part).encode())

    def of_object(part: Any) -> str:
        if id(part) not in known:
            if names := _field_names(part.__class__):
                known[id(part)] = of_json([getattr(part, name) for name in names])
            else:
                known[id(part)] = digest(part) if isinstance(part, bytes) else repr(part)
        return known[id(part)]

    encoder = json.JSONEncoder(default=of_object)
    return of_json(value)


@cache
def _field_names(kind: type) -> list[str]:
    """The fields of a record that a report may show. Empty for any other class."""
    if issubclass(kind, Value):
        # A field that is never stored cannot appear in a report.
        return [name for name, field in kind.model_fields.items() if not field.exclude]
    return [field.name for field in fields(kind)] if is_dataclass(kind) else []
