"""How the engine reports its progress to whoever is watching."""

from collections.abc import Iterator
from contextlib import contextmanager

from harness.errors import Unavailable
from harness.judge.result import Result


class Listener:
    """Receives progress, from any thread. This base class ignores it."""

    def say(self, message: str) -> None:
        """A line that should stay on the screen."""

    def expect(self, cells: int) -> None:
        """So many more cells are about to run."""

    def began(self, activity: str) -> None:
        """A resolve, a build or a cell has started."""

    def ended(self, activity: str) -> None:
        """The activity that began with these words is over."""

    def judged(self, result: Result) -> None:
        """One of the expected cells has its verdict."""

    def wants_to_stop(self) -> bool:
        """Whether the work should be cancelled. It is asked many times a second."""
        return False


@contextmanager
def activity(listener: Listener, words: str) -> Iterator[None]:
    """Show a piece of work as in progress while the block runs."""
    listener.began(words)
    try:
        yield
    except OSError as error:
        # Our own trouble with the disk or the system is never a script's result.
        cause = error.strerror or type(error).__name__
        raise Unavailable(f"this machine failed: {cause}") from None
    finally:
        listener.ended(words)
