"""Whether the report on disk is the one that some results would give, told without rendering it.

OUT/.report-stamp  a digest of the report and of all that it was made from, then its files' names
"""

import json
import os
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import harness
from harness.files import digest, walk_files, write_atomically
from harness.history.ledger import read_ledger
from harness.store.results import Results
from harness.store.store import Store
from harness.value import Value

PAGE = "index.html"
STAMP = ".report-stamp"


def sources_of(results: Results, out: Path) -> str:
    """A digest of all that a report is made from. Whatever else it comes to read belongs here."""
    cells = (*results.cells, *results.trials)
    logs = [_content(log) for cell in cells for log in (cell.stdout, cell.stderr) if log]
    # Whoever read the results has already told of any damaged file.
    moments = read_ledger(Store(out, lambda _: None)).moments
    # These decide which names the report hides.
    user = [os.getuid(), *map(os.environ.get, ("HOME", "LOGNAME", "USER", "LNAME", "USERNAME"))]
    return _deep_digest([results, logs, moments, out.absolute(), user, _own_code()])


def write_stamp(sources: str, folder: Path) -> None:
    """For a folder that holds a report and nothing else."""
    names = sorted(path.name for path in folder.iterdir())
    write_atomically(folder / STAMP, "\n".join([_seal(sources, folder, names), *names]))


def is_current(results: Results, out: Path) -> bool:
    try:
        seal, *names = (out / STAMP).read_text("ascii").split("\n")
        return seal == _seal(sources_of(results, out), out, names)
    except (OSError, ValueError):
        return False


def _seal(sources: str, folder: Path, names: Iterable[str]) -> str:
    return digest([sources, {name: _content(folder / name) for name in names}])


def _content(path: Path) -> str | None:
    try:
        return digest(path.read_bytes())
    except OSError:
        return None


def _own_code() -> list[tuple[str, str | None]]:
    """Templates too. The version number would miss an edit in a checkout."""
    paths = sorted(path for path, _ in walk_files(Path(harness.__file__).parent))
    return [(path, _content(Path(path))) for path in paths if "/__pycache__/" not in path]


def _deep_digest(value: object) -> str:
    """Of every field, so that a new one cannot be forgotten. What cells share is read once."""
    known: dict[int, str] = {}

    def of_json(part: object) -> str:
        return digest(json.dumps(part, default=of_object).encode())

    def of_object(part: Any) -> str:
        if id(part) not in known:
            if isinstance(part, Value):
                # What is never stored cannot be shown.
                stored = (n for n, field in type(part).model_fields.items() if not field.exclude)
                known[id(part)] = of_json([getattr(part, name) for name in stored])
            elif is_dataclass(part):
                known[id(part)] = of_json([getattr(part, field.name) for field in fields(part)])
            else:
                known[id(part)] = digest(part) if isinstance(part, bytes) else repr(part)
        return known[id(part)]

    return of_json(value)
