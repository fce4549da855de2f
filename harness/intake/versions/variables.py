"""The environment variables that a report sets outside its script, and needs for the bug."""

import re
from collections.abc import Sequence

from harness.frameworks.variables import REPORTABLE_VARIABLES
from harness.intake.versions.cues import Stance
from harness.intake.versions.passages import Kind, Passage
from harness.intake.versions.stances import stances

_SETTING = re.compile(
    rf"""\b({"|".join(REPORTABLE_VARIABLES)})(?: ?= ?| (?:is )?(?:set )?to )"""
    r"""(?:"([^"]{1,100})"|'([^']{1,100})'|([\w=-]{1,100})(?=$|[ ,;:)]|\.(?!\w)))"""
)
# Advice, of the reporter's or in a message of the framework's.
_ADVICE = re.compile(
    r"(?i)work-? ?around|\b(?:avoid|unless|turn them off|you can|tr(?:y|ied|ying)|without|for now"
    r"|get around|no (?:difference|effect)|loads|right (?:answer|result|value|output)s?)\b"
)


def variables_in(passages: Sequence[Passage]) -> dict[str, str]:
    """The known variables that the report sets to plain values, other than as a workaround."""
    needed: dict[str, str] = {}
    mending = set()
    for passage in passages:
        if passage.later or not (passage.is_words or passage.kind is Kind.SHELL):
            continue
        settings = list(_SETTING.finditer(passage.text))
        said = stances(passage.text, [match.span() for match in settings])
        for match, stance in zip(settings, said, strict=True):
            name, value = match[1], match[2] or match[3] or match[4]
            is_advice = _ADVICE.search(f"{passage.lead} {passage.text}")
            if is_advice or passage.or_leads(stance) in (Stance.WORKS, Stance.UNTRIED):
                mending.add((name, value))
            elif re.fullmatch(REPORTABLE_VARIABLES[name], value, re.ASCII):
                first = needed.setdefault(name, value)
                if first != value and stance is not Stance.FAILS:
                    # The report compares two values, and does not say which has the bug.
                    mending.add((name, first))
    return {name: value for name, value in needed.items() if (name, value) not in mending}
