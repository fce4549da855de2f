"""A stream of any length, kept in bounded memory: its head, its tail, and what matters between."""

from itertools import pairwise

from harness.run.observation import METRIC_LINE, OUR_LINE
from harness.spec.patterns import PatternTooSlow, may_match, search
from harness.text import decode, plain

KEPT_BYTES = 4_000_000
CHUNK_BYTES = 1_000_000
# A line that never ends is searched in pieces, which overlap by this much.
OVERLAP_BYTES = 4096
MAX_MATCHES = 100
MAX_METRICS = 1000
# With these, Python or a test runner reports a failure that leaves the exit status at 0.
_FAILURE_PHRASES = (
    *("Exception in thread ", " in atexit", " never retrieved", " never awaited"),
    *("\nRan ", " failed in ", " failed, "),
)


class Capture:
    """One output stream of a cell. If it is too long, its middle is dropped.

    Lines in the middle are still kept if they report a metric or a failure, or match a pattern in
    `watch`.
    """

    def __init__(self, watch: tuple[str, ...]) -> None:
        # The patterns for which all that was dropped has been searched.
        self.searched = list(watch)
        self.dropped = 0
        self._head = bytearray()
        self._tail = bytearray()
        self._carry = b""
        self._matches: dict[str, dict[str, None]] = {pattern: {} for pattern in watch}
        self._metrics: dict[str, str] = {}
        self._failures: dict[str, str] = {}

    def feed(self, data: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > KEPT_BYTES + CHUNK_BYTES:
            cut = len(self._tail) - KEPT_BYTES
            if not self.dropped:
                self._carry = self._last_lines(self._head)
            # The start of the tail is searched too, so that a match across the cut is seen whole.
            ahead = self._tail[cut : cut + OVERLAP_BYTES].partition(b"\n")[0]
            self._search(self._carry + self._tail[:cut] + ahead)
            self._carry = self._last_lines(self._tail[:cut])
            self.dropped += cut
            del self._tail[:cut]

    @staticmethod
    def _last_lines(data: bytearray) -> bytes:
        end = bytes(data[-OVERLAP_BYTES:])
        return end.partition(b"\n")[2] if end.count(b"\n") > 1 else end

    def _search(self, data: bytes) -> None:
        """Keep the metrics and the watched lines of a part that is about to be dropped."""
        text = plain(decode(data))
        if "METRIC" in text:
            for match in METRIC_LINE.finditer(text):
                if match[1] in self._metrics or len(self._metrics) < MAX_METRICS:
                    self._metrics[match[1]] = match[0]
        for phrase in _FAILURE_PHRASES:
            if phrase not in self._failures and (place := text.find(phrase) + 1):
                start = max(text.rfind("\n", 0, place) + 1, place - 500)
                # unittest gives its totals and its verdict on separate lines.
                lines = text[start : place + 500].split("\n")
                self._failures[phrase] = "\n".join(lines[: 3 if phrase == "\nRan " else 1])
        for pattern in list(self.searched):
            matches = self._matches[pattern]
            try:
                if len(matches) >= MAX_MATCHES or not may_match(pattern, text):
                    continue
                # A flood mostly repeats itself, and the script waits while we search.
                pairs = list(dict.fromkeys(pairwise(["", *text.split("\n")])))
                for number, hit in search(pattern, (line for _, line in pairs)):
                    # An indented line may be a traceback's quote of the script, which the
                    # line before it shows.
                    line = hit.string[max(0, hit.start() - 1000) : hit.start() + OVERLAP_BYTES]
                    before = pairs[number][0][:1000] + "\n" if line[:1] == " " else ""
                    matches[before + line] = None
                    if len(matches) >= MAX_MATCHES:
                        break
            except PatternTooSlow:
                self.searched.remove(pattern)

    def kept(self) -> bytes:
        """The whole stream, or its head and tail with the lines that matter between them."""
        if not self.dropped:
            return bytes(self._head + self._tail)
        lines = [line for matches in self._matches.values() for line in matches]
        middle = [
            f"\n{OUR_LINE}{self.dropped:,} bytes are cut here, but for these lines]",
            *lines,
            *self._failures.values(),
            *self._metrics.values(),
            f"{OUR_LINE}the log goes on]\n",
        ]
        # A line that the cut has split could be taken for a whole one, such as a shorter number.
        head, tail = self._head, self._tail
        if (end := head.rfind(b"\n", -OVERLAP_BYTES // 2)) >= 0:
            head = head[:end]
        if (start := tail.find(b"\n", 0, OVERLAP_BYTES)) >= 0:
            tail = tail[start + 1 :]
        return bytes(head) + "\n".join(middle).encode() + bytes(tail)
