"""One attempt on disk: a folder that appears whole, by a rename, and never changes."""

import zlib
from pathlib import Path

from pydantic import ValidationError

from harness.files import draft_path, remove_tree
from harness.run.observation import Attempt, Observation
from harness.store.format import FORMAT, Damaged, read_versioned
from harness.value import Value

# The log of the test cases, if the last step ran a file of tests.
_CASE_LOG = "cases.jsonl"


class _Record(Value):
    """The contents of attempt.json."""

    format: int = FORMAT
    steps: tuple[Observation, ...]
    # A CRC for each file in the folder. A log that has lost its symptom must not read as clean.
    checksums: dict[str, int]
    # For each step, the names that the script gave to its arrays.
    arrays: tuple[tuple[str, ...], ...] = ()


def log_name(stream: str, step: int, steps: int) -> str:
    """The file that holds one stream of a step. The last step's is plain `stdout.txt`."""
    return f"{stream}.txt" if step == steps - 1 else f"step-{step + 1}-{stream}.txt"


def _array_name(step: int, number: int, name: str) -> str:
    """The file that holds an array: numbered, since the script's name for it is no safe path."""
    return f"step-{step + 1}-array-{number + 1}.{'npz' if name.endswith('.npz') else 'npy'}"


def write_attempt(folder: Path, attempt: Attempt) -> None:
    """Store an attempt as `folder`, which appears only once all of it is written."""
    contents = {
        log_name(stream, number, len(attempt)): data
        for number, step in enumerate(attempt)
        for stream, data in (("stdout", step.stdout), ("stderr", step.stderr))
    }
    contents |= {
        _array_name(number, position, name): data
        for number, step in enumerate(attempt)
        for position, (name, data) in enumerate(step.files.items())
    }
    if attempt[-1].case_log:
        contents[_CASE_LOG] = attempt[-1].case_log
    record = _Record(
        steps=attempt,
        checksums={name: zlib.crc32(data) for name, data in contents.items()},
        arrays=tuple(tuple(step.files) for step in attempt),
    )
    draft = draft_path(folder)
    try:
        draft.mkdir(parents=True)
        for name, data in contents.items():
            (draft / name).write_bytes(data)
        (draft / "attempt.json").write_text(record.model_dump_json(), encoding="utf-8")
        draft.rename(folder)
    finally:
        remove_tree(draft)


def read_attempt(folder: Path) -> Attempt:
    """The attempt in a folder, with its logs. Raises Damaged if any file is lost or changed."""
    path = folder / "attempt.json"
    try:
        record = _Record.model_validate(read_versioned(path))
    except ValidationError:
        raise Damaged(path, "it is not an attempt") from None
    if not record.steps:
        raise Damaged(path, "it has no steps")

    def read(name: str) -> bytes:
        try:
            data = (folder / name).read_bytes()
        except OSError as error:
            raise Damaged(folder / name, error.strerror or "") from None
        if zlib.crc32(data) != record.checksums.get(name):
            raise Damaged(folder / name, "it has changed since it was written")
        return data

    def read_arrays(step: int) -> dict[str, bytes]:
        names = record.arrays[step] if step < len(record.arrays) else ()
        return {name: read(_array_name(step, number, name)) for number, name in enumerate(names)}

    return tuple(
        step.replace(
            stdout=read(log_name("stdout", number, len(record.steps))),
            stderr=read(log_name("stderr", number, len(record.steps))),
            files=read_arrays(number),
            case_log=read(_CASE_LOG) if _CASE_LOG in record.checksums else b"",
        )
        for number, step in enumerate(record.steps)
    )
