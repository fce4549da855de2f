"""A warning or a log message as the bug."""

from harness.frameworks.logs import START_UP_NOISE
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.messages import (
    first_sentence,
    key_words,
    quotes_part,
    shared_share,
    telling,
    words_of,
)
from harness.intake.complaint.warnings import logged_in
from harness.run.observation import Observation
from harness.spec.repro import Symptom
from harness.triage.recognise.patterns import message_pattern
from harness.triage.recognise.run import Run, run_of
from harness.triage.sighting import Sighting

MOST_MESSAGES = 500
# A warning that is missed reads as a fix, so its pattern is shorter than an error's.
WORDS_KEPT = 9
SAME_MESSAGE = 0.8
# A later message that shares this much may be the same one, reworded.
AKIN_MESSAGE = 0.6


def warning(complaint: Complaint, run: Run) -> Sighting | None:
    """The message that the report is about."""
    if not complaint.warnings:
        return None
    sought = complaint.warnings[0]
    in_title = quotes_part(words_of(complaint.title), words_of(sought), length=4)
    stops = complaint.errors or complaint.title_claims & {"killed", "crash"}
    if "warning" not in complaint.title_claims and (
        stops or (complaint.says("killed") and not in_title)
    ):
        return None
    message = next((m for m in _messages(run) if _is_same(m, sought)), None)
    if message is None or (START_UP_NOISE.search(message) and not in_title):
        return None
    words = key_words(message)
    others = [key_words(other) for other in _messages(run) if not _is_same(other, sought)]

    def fault_in(later: Observation) -> str:
        for other in _messages(run_of(run.reading, later)):
            theirs = key_words(other)
            is_akin = len(telling(words) & set(theirs)) >= AKIN_MESSAGE * len(telling(words))
            if is_akin and theirs not in others:
                return first_sentence(other)
        return ""

    pattern = message_pattern(message, set(complaint.quoted), WORDS_KEPT)
    symptom = Symptom(output=(pattern,))
    return Sighting(symptom, first_sentence(message), fault_in, cause=" ".join(words))


def _messages(run: Run) -> list[str]:
    return logged_in(f"{run.stderr}\n{run.stdout}")[:MOST_MESSAGES]


def _is_same(message: str, sought: str) -> bool:
    ours, theirs = key_words(message), key_words(sought)
    if min(len(ours), len(theirs)) < 4:
        return len(ours) >= 3 and ours == theirs
    return shared_share(ours, theirs) >= SAME_MESSAGE or (
        # A title quotes a message in part, among words of its own.
        len(words_of(sought)) <= 25 and quotes_part(words_of(sought), words_of(message))
    )
