"""The five verdicts that a cell can get. `judge/verdict.py` holds the rules that choose one.

The type is here, below the judge, because a claim in a header can expect a verdict.
"""

from typing import Literal

Verdict = Literal[
    # The script showed its symptom, and no attempt was clean.
    "reproduced",
    # Some attempts showed the symptom, and some were clean.
    "flaky",
    # The script ran to its end without the symptom.
    "clean",
    # Something other than the symptom went wrong.
    "failed",
    # The bug could not be tried here, so the cell is no evidence either way.
    "unavailable",
]
