"""Which of the files that a script wrote are arrays to compare, and which are weights."""

from pathlib import PurePosixPath

MAX_ARRAY_BYTES = 64_000_000

_WEIGHT_SUFFIXES = (".h5", ".keras", ".pt", ".pth", ".safetensors")


def is_weights(name: str) -> bool:
    """Whether a file's name marks it as a model's weights, which are shared and not compared."""
    return name.endswith(_WEIGHT_SUFFIXES) or PurePosixPath(name).stem == "weights"


def arrays_to_keep(files: dict[str, bytes]) -> dict[str, bytes]:
    """The `.npy` and `.npz` files to store, among those that a script wrote.

    A file past the size limit is kept empty, so that its loss cannot read as agreement.
    """
    kept, room = {}, MAX_ARRAY_BYTES
    for name, data in sorted(files.items()):
        if name.endswith((".npy", ".npz")) and name.isprintable() and not is_weights(name):
            kept[name] = data if len(data) <= room else b""
            room -= len(kept[name])
    return kept
