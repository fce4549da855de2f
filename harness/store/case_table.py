"""What a manifest keeps of a suite's tests: enough for history, which reads no attempts.

It is packed, so that a year of nights stays small, and two that are equal need not be opened.
"""

import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from harness.judge.by_test import are_evidence, settled
from harness.judge.result import CaseResult

# Each environment of a run may have its own list.
_LISTS_KEPT = 256


@dataclass(frozen=True)
class CaseTable:
    """The verdicts of one cell's tests. Each field is a JSON list, deflated and in base64."""

    # The ids of those that passed in every attempt.
    passed: str
    # For each of the rest: id, verdict, reason, signature, skipped, and each attempt's own
    # verdict, reason and signature if they differ.
    others: str

    @classmethod
    def of(cls, cases: Sequence[CaseResult]) -> "CaseTable | None":
        """The table of these results, or None if no test passed or failed to any purpose."""
        if not are_evidence(cases) or all(case.verdict == "unavailable" for case in cases):
            return None
        passed = sorted(case.id for case in cases if case.verdict == "clean")
        others = [
            [*case[:4], case.skipped, [attempt[1:4] for attempt in case.attempts]]
            for case in map(settled, cases)
            if case.verdict != "clean"
        ]
        return cls(_packed(passed), _packed(others))

    @property
    def passed_ids(self) -> frozenset[str]:
        return _passed(self.passed)

    @property
    def not_passed(self) -> dict[str, CaseResult]:
        """The tests that failed or were not tried, by id. It is shared, so must not be changed."""
        return _others(self.others)

    @property
    def cases(self) -> list[CaseResult]:
        return [*(CaseResult(test, "clean") for test in self.passed_ids), *self.not_passed.values()]


def _packed(rows: Sequence[object]) -> str:
    return b64encode(zlib.compress(json.dumps(rows).encode())).decode()


def _unpacked(text: str) -> Any:
    """Raises ValueError if the text is damaged."""
    try:
        return json.loads(zlib.decompress(b64decode(text)))
    except zlib.error as error:
        raise ValueError(str(error)) from None


@lru_cache(maxsize=_LISTS_KEPT)
def _passed(text: str) -> frozenset[str]:
    return frozenset(_unpacked(text))


@lru_cache(maxsize=_LISTS_KEPT)
def _others(text: str) -> dict[str, CaseResult]:
    return {
        test: CaseResult(
            test,
            verdict,
            reason,
            signature,
            skipped=skipped,
            attempts=tuple(CaseResult(test, *attempt) for attempt in attempts),
        )
        for test, verdict, reason, signature, skipped, attempts in _unpacked(text)
    }
