"""Where a cell ran, as a grid's column and in words."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.frameworks.names import proper_name
from harness.frameworks.packages import DEFAULT_BACKEND, NO_BACKEND
from harness.judge.result import Result
from harness.plan.cell import CellId, Lane


class Column(NamedTuple):
    """All that tells a cell from the other cells of its variant."""

    environment: str
    lane: Lane
    # The environment of the writing step. Empty unless the repro has steps.
    writer: str = ""

    @property
    def reader(self) -> "Column":
        """The same column without its writer."""
        return self._replace(writer="")

    def describe(self, name: str) -> str:
        """`name`, then the lane if unusual and any writer: `keras-3.6, jax, written by old`."""
        return with_writer(", ".join([name, *self.lane.unusual]), self.writer)


def column_of(result: Result) -> Column:
    """The column of the grid that a result belongs in."""
    cell, writer = result.cell, result.cell.written_in
    return Column(cell.environment.name, cell.lane, writer.name if writer else "")


def with_writer(place: str, writer: str) -> str:
    """A place in words, followed by the name of its writer if it has one."""
    return f"{place}, written by {writer}" if writer else place


def lane_in_a_list(lane: Lane) -> str:
    """A lane's name with no comma in it, to stand in a list: `jax`, `jax GPU` or `CPU`."""
    backend = [] if lane.backend == NO_BACKEND else [lane.backend]
    return " ".join([*backend, "GPU"] if lane.device == "gpu" else backend) or "CPU"


def lane_among(lane: Lane, lanes: Sequence[Lane]) -> list[str]:
    """What tells a lane from some others, such as `with the JAX backend` and `on a GPU`."""
    words = []
    if len({other.backend for other in lanes}) > 1 and lane.backend != NO_BACKEND:
        words.append(f"with the {proper_name(lane.backend)} backend")
    if len({other.device for other in lanes}) > 1:
        words.append("on a GPU" if lane.device == "gpu" else "on the CPU")
    return words


def lane_order(lane: Lane) -> tuple[bool, Lane]:
    """A sort key that puts the default backend first."""
    return lane.backend != DEFAULT_BACKEND, lane


def id_within_repro(cell_id: str) -> str:
    """A cell's id without its repro, for use under that repro's heading."""
    return cell_id.removeprefix(f"{CellId.parse(cell_id).repro}/")
