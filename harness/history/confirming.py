"""The rounds of reruns that settle which of a run's changes are real."""

from collections.abc import Mapping
from typing import Protocol

from harness.history.compare import Diff, Track
from harness.history.known import CellChange
from harness.history.runs import Run

# A cheap cell is tried more often, which finds a flaky one without being told of it.
CHEAP_ATTEMPTS = 6
CONFIRMING_SECONDS = 4


class Rerunner(Protocol):
    """What can add attempts to a run that is under way."""

    def run(self) -> Run:
        """The run as it stands, with its controls."""

    def can_repeat(self, cell_id: str) -> bool:
        """Whether this cell can be run again."""

    def seconds(self, cell_id: str) -> float:
        """How long one more attempt at this cell would take."""

    def repeat(self, attempts: Mapping[str, int]) -> None:
        """Bring each of these cells up to so many attempts."""

    def control(self, attempts: Mapping[str, tuple[str, int]]) -> None:
        """Bring each cell's control, in the lock of the result with this key, up to so many."""


def confirm_night(track: Track, rerunner: Rerunner) -> Diff:
    """What a nightly changed. One clean attempt in new packages may be luck, so gets company."""
    known = track.as_of_last_night().known
    cells = rerunner.run().cells if known else {}
    moved = {
        name: _affordable(rerunner, name)
        for name, state in cells.items()
        if (state.verdict == "clean" or state.tests)
        and (name not in known or known[name].state.key != state.key)
    }
    rerunner.repeat({name: count for name, count in moved.items() if count > cells[name].attempts})
    return confirm(track, rerunner)


def confirm(track: Track, rerunner: Rerunner) -> Diff:
    """What the run changed, once every doubt has had the attempts that it asks for."""
    # A request that could not be met is not made again.
    asked = set()
    while True:
        run = rerunner.run()
        diff = track.after(run).diff
        doubts = [
            change
            for change in diff.unconfirmed
            if rerunner.can_repeat(change.id) and _request(change) not in asked
        ]
        if not doubts:
            return diff
        asked |= set(map(_request, doubts))
        repeats: dict[str, int] = {}
        controls: dict[str, tuple[str, int]] = {}
        # A file of tests may have several doubts, and gets the most that any asks for.
        for change in doubts:
            name, cheap = change.id, _affordable(rerunner, change.id)
            if run.cells[name].attempts < max(change.needs, cheap):
                repeats[name] = max(change.needs, cheap, repeats.get(name, 0))
            if change.control_needs:
                _, so_far = controls.get(name, ("", 0))
                controls[name] = change.earlier_key, max(change.control_needs, cheap, so_far)
        rerunner.repeat(repeats)
        rerunner.control(controls)


def _request(change: CellChange) -> tuple[str, str, int, int]:
    return change.id, change.earlier_key, change.needs, change.control_needs


def _affordable(rerunner: Rerunner, cell_id: str) -> int:
    return min(CHEAP_ATTEMPTS, int(CONFIRMING_SECONDS / max(rerunner.seconds(cell_id), 0.01)))
