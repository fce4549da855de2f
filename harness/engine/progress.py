"""What the pipeline tells whoever is watching. Any thread may call these."""

from harness.judge.result import Result


class Listener:
    def say(self, message: str) -> None:
        """A line that should stay on the screen."""

    def expect(self, cells: int) -> None:
        """So many more cells are about to run."""

    def began(self, activity: str) -> None:
        """A resolve, a build or a cell."""

    def ended(self, activity: str) -> None:
        """With the words that it began with."""

    def judged(self, result: Result) -> None:
        """One of the expected cells."""
