"""One attempt on disk: a folder that appears whole, by a rename, and never changes."""

import zlib
from pathlib import Path

from pydantic import ValidationError

from harness.files import draft_path, remove_tree
from harness.run.observation import Attempt, Observation
from harness.spec.values import Value
from harness.store.format import FORMAT, Damaged, read_versioned


class _Record(Value):
    format: int = FORMAT
    steps: tuple[Observation, ...]
    # Of each file in the folder. A log that has lost its symptom must not read as clean.
    checksums: dict[str, int]


def log_name(stream: str, step: int, steps: int) -> str:
    return f"{stream}.txt" if step == steps - 1 else f"step-{step + 1}-{stream}.txt"


def write_attempt(folder: Path, attempt: Attempt) -> None:
    contents = {
        log_name(stream, number, len(attempt)): data
        for number, step in enumerate(attempt)
        for stream, data in (("stdout", step.stdout), ("stderr", step.stderr))
    }
    record = _Record(steps=attempt, checksums={n: zlib.crc32(d) for n, d in contents.items()})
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
    path = folder / "attempt.json"
    try:
        record = _Record.model_validate(read_versioned(path))
    except ValidationError:
        raise Damaged(path, "it is not an attempt") from None
    if not record.steps:
        raise Damaged(path, "it has no steps")

    def read_log(stream: str, step: int) -> bytes:
        log = folder / log_name(stream, step, len(record.steps))
        try:
            data = log.read_bytes()
        except OSError as error:
            raise Damaged(log, error.strerror or "") from None
        if zlib.crc32(data) != record.checksums.get(log.name):
            raise Damaged(log, "it has changed since it was written")
        return data

    return tuple(
        step.replace(stdout=read_log("stdout", number), stderr=read_log("stderr", number))
        for number, step in enumerate(record.steps)
    )
