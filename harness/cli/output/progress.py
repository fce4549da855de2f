"""Live progress on stderr: a bar on a terminal, and a line for each cell in a log."""

import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from harness.engine.progress import Listener
from harness.judge.result import Result

if TYPE_CHECKING:
    from rich.progress import Progress

SHOWN_ACTIVITIES = 8
# In a log, what is running is named after this long a silence, which doubles up to a limit.
FIRST_SILENCE_SECONDS = 10
LONGEST_SILENCE_SECONDS = 60

R = TypeVar("R")
T = TypeVar("T")


def _printable(text: str) -> Text:
    return Text("".join(letter if letter.isprintable() else " " for letter in text))


def _new_bar(unit: str) -> "Progress":
    # Imported here, since a run with nothing new has no bar and need not pay for it.
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

    bar = Progress(BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn())
    bar.add_task("", total=0)
    return bar


class LiveProgress(Listener):
    """The command line's listener."""

    # What the bar counts.
    unit = "cells"

    def __init__(self) -> None:
        self._console = Console(stderr=True, highlight=False, soft_wrap=True)
        self._bar: Progress | None = None
        self._activities: list[str] = []
        self._expected = self._done = 0
        self._guard = threading.Lock()
        self._last_line = time.monotonic()
        self._silence: float = FIRST_SILENCE_SECONDS
        self._live = Live(
            console=self._console,
            get_renderable=self._render,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
        )

    def call(self, operation: Callable[[R, Listener], T], request: R) -> T:
        """Call an operation with this as its listener, and clear the bar away afterwards."""
        over = threading.Event()
        if self._console.is_terminal:
            self._live.start()
        else:
            threading.Thread(target=self._break_silences, args=[over], daemon=True).start()
        try:
            return operation(request, self)
        finally:
            with self._guard:
                over.set()
            self._live.stop()

    def _break_silences(self, over: threading.Event) -> None:
        """Until `over` is set, say what is running whenever nothing has been said for long."""
        while not over.wait(FIRST_SILENCE_SECONDS / 10):
            with self._guard:
                silence, running = self._silence, self._activities[:SHOWN_ACTIVITIES]
                if running and time.monotonic() - self._last_line >= silence and not over.is_set():
                    self.say(f"Still running: {', '.join(running)}")
                    self._silence = min(2 * silence, LONGEST_SILENCE_SECONDS)

    def _render(self) -> Group:
        lines = [_printable(f"  {words}") for words in self._activities[:SHOWN_ACTIVITIES]]
        if self._bar is None:
            return Group(*lines)
        self._bar.update(self._bar.task_ids[0], completed=self._done, total=self._expected)
        return Group(self._bar.get_renderable(), *lines)

    def say(self, message: str) -> None:
        self._last_line, self._silence = time.monotonic(), FIRST_SILENCE_SECONDS
        self._console.print(_printable(message))

    def expect(self, cells: int) -> None:
        with self._guard:
            self._expected += cells
            if cells and self._bar is None:
                self._bar = _new_bar(self.unit)

    def began(self, activity: str) -> None:
        self._activities.append(activity)

    def ended(self, activity: str) -> None:
        self._activities.remove(activity)

    def judged(self, result: Result) -> None:
        with self._guard:
            self._done += 1
            if not self._console.is_terminal:
                self.say(f"[{self._done}/{self._expected}] {result.verdict:<11} {result.cell.id}")
