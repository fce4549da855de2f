"""Removing old runs, while keeping their history and the attempts that newer runs reuse."""

from collections import Counter

from harness.files import remove_tree
from harness.history.ledger import read_ledger, write_checkpoints
from harness.store.store import Store

# This file marks a run's folder that is left only for its attempts. A folder with neither it nor a
# manifest may belong to a run that is under way.
_MARK = "pruned"


def prune_runs(store: Store, keep: int) -> tuple[int, int]:
    """Remove all but each selection's `keep` newest runs. Returns how many went and stayed."""
    write_checkpoints(store)
    tracks = read_ledger(store).tracks.values()
    # The next night takes the locks for its controls from the last one.
    compared = {t.diff.run for t in tracks} | {t.last_night.run for t in tracks if t.last_night}
    seen: Counter[str] = Counter()
    old, reused = [], set()
    for folder in dict.fromkeys(path.parent for path in reversed(store.manifest_paths())):
        parts = [part for path in folder.glob("manifest*.json") if (part := store.read_json(path))]
        if not parts:
            continue
        selection = parts[0].get("selection", "")
        seen[selection] += 1
        if seen[selection] > keep and folder.name not in compared:
            old.append(folder)
            continue
        cells = [cell for part in parts for cell in part.get("cells", ())]
        reused |= {store.runs / path for cell in cells for path in cell.get("attempts", ())}
    for folder in old:
        (folder / _MARK).touch()
        for manifest in folder.glob("manifest*.json"):
            manifest.unlink()
    for folder in [mark.parent for mark in store.runs.glob(f"*/{_MARK}")]:
        # Copying in another output folder may have brought its manifest back.
        if any(folder.glob("manifest*.json")):
            continue
        attempts = set(folder.glob("attempts/*"))
        for path in attempts - reused if attempts & reused else [folder]:
            remove_tree(path)
    return len(old), seen.total() - len(old)
