"""What `nightly` or `diff` did to confirm a run's changes. It is stored beside the manifest.

A control is tonight's script, run in the packages that its cell had before. It shows whether a
change came with the packages, or with an edit, the machine, chance or newer rules of the judge.
"""

from pathlib import Path

from pydantic import ValidationError

from harness.files import write_atomically
from harness.judge.result import Judgement
from harness.store.case_table import CaseTable
from harness.store.format import FORMAT, Damaged
from harness.store.store import Store, new_run_id
from harness.value import Value


class Control(Value):
    """The attempts of one cell in its earlier packages. Their logs are not kept."""

    # The key of the earlier result whose lock it used.
    earlier_key: str
    # `unavailable` if it could not be run.
    judgement: Judgement
    # The signature of each attempt that failed.
    failures: tuple[str, ...] = ()
    # For a suite, the verdict of each test.
    tests: CaseTable | None = None


class Confirmation(Value):
    """The contents of one confirmation-TIME.json. Each shard writes its own."""

    format: int = FORMAT
    nightly: bool = False
    # By cell id.
    controls: dict[str, Control] = {}


def add_confirmation(store: Store, run: str, confirmation: Confirmation) -> None:
    """Store it in the run's folder. It must be there before the manifest, which history follows."""
    path = store.runs / run / f"confirmation-{new_run_id()}.json"
    write_atomically(path, confirmation.model_dump_json())


def read_confirmation(store: Store, folder: Path) -> Confirmation | None:
    """The confirmation of the run in this folder, with its shards joined. None if it had none."""
    parts = []
    for path in sorted(folder.glob("confirmation-*.json")):
        try:
            if data := store.read_json(path):
                parts.append(Confirmation.model_validate(data))
        except ValidationError:
            store.skip(Damaged(path, "it is not a confirmation"))
    controls = {name: control for part in parts for name, control in part.controls.items()}
    return parts[-1].replace(controls=controls) if parts else None
