"""Reports in files, in folders and on standard input."""

import os
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness.errors import InputError, Unavailable
from harness.files import digest, human_size
from harness.intake.sources import looks_like_saved_issue, thread_of_text
from harness.intake.thread import Thread
from harness.spec.output_folder import is_made_by_us, output_test
from harness.spec.user_files import text_of
from harness.text import decode, listed
from harness.triage.batch.report import Report, Unreadable

SUFFIXES = (".md", ".markdown", ".txt", ".ipynb", ".py", ".json")
# Far more than the limit on a report's text, since most of a notebook is its pictures.
MAX_BYTES = 30_000_000
# JSON that has no issue's `body` this early is not an issue.
_SNIFFED_BYTES = 1_000_000
_NO_REPORTS_IN = ("__pycache__", "node_modules")
_BINARY = "it is binary data, and not text"


def reports_at(source: str, out: Path) -> list[Report]:
    """The report in a file, or those in a folder. Raises InputError if there is none."""
    path = Path(os.path.expanduser(source))
    try:
        path.stat()
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: {getattr(error, 'strerror', error)}") from None
    if not path.is_dir():
        return [_file_report(source, path, out)]
    reports = [
        _file_report(os.path.join(source, file.relative_to(path)), file, out)
        for file in sorted(_files_in(path, out), key=_numbers_in_order)
    ]
    if not reports:
        raise InputError(f"{source}: this folder has no {listed(SUFFIXES, 'or')} report")
    return reports


def pasted_report(data: bytes) -> Report:
    """A report that was piped in or passed as text. It is known by its contents."""
    mark = digest(data)
    return Report("-", f"text:{mark}", f"pasted_{mark[:8]}", lambda _: _thread_of(data, "-"))


def _file_report(source: str, path: Path, out: Path) -> Report:
    # From the output folder, so that the two can move together, as from one checkout to the next.
    identity = "file:" + os.path.relpath(path.resolve(), out.resolve())
    return Report(decode(os.fsencode(source)), ascii(identity), path.stem, partial(_read, path))


def _files_in(top: Path, out: Path) -> Iterator[Path]:
    is_output, out = output_test(top), out.resolve()

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}")

    for parent, folders, names in os.walk(top, onerror=refuse):
        folders[:] = [name for name in folders if _may_hold_reports(Path(parent, name), out)]
        paths = (Path(parent, name) for name in names)
        yield from (path for path in paths if _is_report(path) and not is_output(path))


def _may_hold_reports(folder: Path, out: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _NO_REPORTS_IN:
        return False
    is_venv = os.path.exists(folder / "pyvenv.cfg")
    return not (is_venv or folder.resolve() == out or is_made_by_us(folder))


def _is_report(path: Path) -> bool:
    suffix = path.suffix.lower()
    if path.name.startswith(".") or path.stem.lower() == "readme" or suffix not in SUFFIXES:
        return False
    return path.is_file() and (suffix != ".json" or _may_be_issue(path))


def _may_be_issue(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            head = file.read(_SNIFFED_BYTES)
    except OSError:
        # Reading it will fail again, and the user is then told.
        return True
    # Dropping these leaves the keys of JSON as they are, in any encoding.
    return looks_like_saved_issue(head.replace(b"\0", b"").decode("ascii", errors="ignore"))


def _numbers_in_order(path: Path) -> list[tuple[str, int]]:
    """A key that sorts `bug2.md` before `bug10.md`."""
    return [
        (text, int(digits or -1)) for text, digits in re.findall(r"([^0-9]*)([0-9]*)", str(path))
    ]


def _read(path: Path, _folder: Path) -> Thread:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Unavailable(f"its file could not be read ({error.strerror})") from None
    return _thread_of(data, "report" + path.suffix)


def _thread_of(data: bytes, name: str) -> Thread:
    if len(data) > MAX_BYTES:
        raise Unreadable(f"it is larger than the limit of {human_size(MAX_BYTES)}")
    try:
        text = text_of(data, name)
    except InputError as error:
        raise Unreadable(_BINARY) if b"\0" in data else _badly_saved(error) from None
    # A log that was pasted may hold a stray NUL.
    if text.count("\0") * 20 > len(text):
        raise Unreadable(_BINARY)
    if not text.strip():
        raise Unreadable("it is empty")
    try:
        return thread_of_text(text, name)
    except InputError as error:
        raise _badly_saved(error) from None


def _badly_saved(error: InputError) -> Unavailable:
    """The error for a file that may hold a sound report, so that its reporter is asked nothing."""
    return Unavailable(str(error).partition(": ")[2])
