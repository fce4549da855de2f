"""repro-matrix: run a bug script across real TensorFlow and Keras releases."""

from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.report.frames import Frames

__all__ = ["load_results"]


def load_results(path: str | PathLike[str] = "reports") -> "Frames":
    """The newest result of every cell in an output folder, as pandas frames."""
    # Imported late, so that the command line does not wait for pandas.
    from pathlib import Path

    from harness.report.frames import load_frames

    return load_frames(Path(path))
