"""An exception as the bug: the one that was pasted, quoted in part, named, or only hinted at."""

import builtins
import re

from harness.frameworks.reprs import WAY_TO_RUN
from harness.intake.complaint.complaint import Complaint
from harness.intake.complaint.errors import PastedError
from harness.intake.complaint.messages import (
    FEWEST_WORDS,
    causes_in,
    first_sentence,
    holds_run,
    key_words,
    quotes_part,
    shared_share,
    telling,
    words_of,
)
from harness.judge.exceptions import DISK_FULL, NO_NETWORK
from harness.judge.signature import normalise
from harness.judge.tracebacks import tracebacks_of
from harness.run.observation import Observation, RaisedException
from harness.spec.patterns import escaped
from harness.spec.repro import Symptom
from harness.text import plain
from harness.triage.recognise.comparing import is_chance, is_input
from harness.triage.recognise.patterns import message_pattern, value_patterns
from harness.triage.recognise.run import Run
from harness.triage.sighting import Sighting

# Two messages are the same if they share this much of their words.
SAME_MESSAGE = 0.8
# A message of so many words tells its error without the class, which wrappers change.
TELLING_WORDS = 5
LONG_MESSAGE = 25

# In these errors the name is all that tells one from another.
_NAMED = re.compile(
    r"(?:has no attribute|cannot import name|No module named|keyword argument|^name"
    r"|positional arguments?:|local variable) '[^']{1,200}'|^'[^']{1,200}'$"
)
_OWNER = re.compile(r"'(\w{1,80})' object")
_NOT_INSTALLED = re.compile(
    r"No module named '?\w+'?$|(?i:\bpip install|must install|not installed)"
)
_MISSING_FILE = re.compile(
    r"(?i)No such file|file not found|(?:file|directory|path).{0,200} not exist|unable to open file"
    r"|URL fetch failure|Could not find directory"
)
_OF_THE_SCRIPT = ("NameError", "UnboundLocalError", "SyntaxError", "IndentationError", "TabError")
# What a script gets from a release that is too old or too new for it, or from a slip of its own.
_MISUSE = re.compile(
    r"module '[\w.]+' has no attribute|cannot import name|No module named|keyword argument"
    r"|positional argument|Unrecognized (?:keyword|data type)|Keyword argument not understood"
    r"|EOF when reading|Invalid filepath extension|must end in|(?i:\b[gt]pu\b|cuda)"
)
_SHOWS_VALUES = re.compile(r"print|summary\(|logg|assert|\.write\(")
_COMMON = ("ValueError", "TypeError", "AttributeError", "RuntimeError", "KeyError", "Exception")


def quoted_error(complaint: Complaint, run: Run) -> Sighting | None:
    """An error whose message the report gives."""
    # Where the bug is that one case is accepted, an error from another is the right behaviour.
    is_control = "no-error" in complaint.title_claims or (
        complaint.says("no-error") and not run.uncaught and not _title_says_it_fails(complaint)
    )
    errors = [*run.uncaught, *run.caught]
    if is_control and not complaint.says("poor-error"):
        wished = complaint.wished_classes
        errors = [error for error in run.uncaught if wished and error.type not in wished]
    for error in errors:
        if not _is_no_bug(error, run) and (cause := _quoted_cause(complaint, error)):
            return _sighting(complaint, run, error, cause)
    return None


def unquoted_error(complaint: Complaint, run: Run) -> Sighting | None:
    """An error of which the report gives only the class, or says only that there is one."""
    if complaint.errors or complaint.says("killed") or complaint.is_hang or complaint.warnings:
        return None
    for error in (*run.uncaught, *run.caught):
        cause = cause_of(error)
        if _is_no_bug(error, run) or _MISSING_FILE.search(cause) or error.type in _OF_THE_SCRIPT:
            continue
        if _MISUSE.search(cause) and not _names_it(complaint, cause):
            continue
        if error.type in complaint.classes and "no-error" not in complaint.title_claims:
            said = telling(key_words(cause))
            is_described = len(said & set(complaint.prose)) >= max(2, len(said) / 2)
            is_vague = error.type in _COMMON and not is_described
            return _sighting(complaint, run, error, cause, is_vague=is_vague)
        if _only_says_it_fails(complaint, run) and not run.observation.seen.broken_import:
            return _sighting(complaint, run, error, cause, is_vague=True)
    return None


def cause_of(error: RaisedException) -> str:
    """The line of an error's message that says what is wrong."""
    return next(iter(causes_in(plain(error.message))), "")


def fail_alike(one: Observation | None, other: Observation | None) -> bool:
    """Whether two runs end in the same error, though a release may have reworded it a little."""
    ours, theirs = (run.seen.exception if run else None for run in (one, other))
    if not (ours and theirs):
        return False
    return _is_same(ours.type, cause_of(ours), PastedError(theirs.type, cause_of(theirs)))


def may_be_reported(complaint: Complaint, observation: Observation) -> bool:
    """Whether a run's error, though not known to be the report's, could be it in other words."""
    error = observation.seen.exception
    if not error or observation.seen.broken_import or _MISUSE.search(cause_of(error)):
        return False
    if complaint.classes:
        return error.type in complaint.classes
    return complaint.says("raises", "fails", "crash")


def _title_says_it_fails(complaint: Complaint) -> bool:
    return bool(complaint.title_claims & {"raises", "fails", "crash"})


def _only_says_it_fails(complaint: Complaint, run: Run) -> bool:
    if complaint.classes or complaint.says("no-error"):
        return False
    if _title_says_it_fails(complaint) and not _may_be_about_values(complaint, run):
        # Whatever else is said, a script with no output has only one way to show a bug.
        return True
    if complaint.ask or complaint.title_claims & {"wrong", "nan"}:
        return False
    if complaint.says("wrong", "differ", "nan"):
        # "Fails to keep the dtype" is about a value.
        return complaint.says("raises", "crash")
    return complaint.says("raises", "fails", "crash")


def _may_be_about_values(complaint: Complaint, run: Run) -> bool:
    names_values = any(statement.role != "shown" for statement in complaint.statements)
    is_measured = complaint.says("nan", "plot", "speed", "memory", "quality")
    return bool(is_measured or names_values or _SHOWS_VALUES.search(run.reading.code))


def _names_it(complaint: Complaint, cause: str) -> bool:
    """Whether the title has the name that an error says is missing."""
    names = re.findall(r"'(\w{3,80})'", cause)
    return bool(names) and names[-1] in re.findall(r"\w+", complaint.title)


def _is_no_bug(error: RaisedException, run: Run) -> bool:
    """Whether an error tells of the script or the machine, even if the reporter had it too."""
    message = error.message[:5000]
    if NO_NETWORK.search(message) or DISK_FULL.search(message) or _NOT_INSTALLED.search(message):
        return True
    if _MISSING_FILE.search(message) and not re.search(r"save|export|Checkpoint", run.reading.code):
        return True
    if error.type not in _OF_THE_SCRIPT:
        return False
    name = re.search(r"'(\w+)'", message)
    is_own_name = name and re.search(rf"(?<![\w.]){name[1]}\b", run.reading.code)
    last = tracebacks_of(run.observation)[-1:]
    return bool(is_own_name) or not last or last[0].raised_by_script


def _quoted_cause(complaint: Complaint, error: RaisedException) -> str:
    """The line of a real error that the report gives, or nothing."""
    causes = causes_in(plain(error.message))[:6]
    for number, cause in enumerate(causes):
        words = key_words(cause)
        if number and len(words) < TELLING_WORDS:
            continue
        if any(_is_same(error.type, cause, pasted) for pasted in complaint.errors):
            return cause
        # Further lines are often advice that many errors share.
        if number and complaint.errors:
            continue
        if _NAMED.search(cause):
            if not complaint.errors and _names_it(complaint, cause) and _quotes(complaint, cause):
                return cause
        elif _quotes(complaint, cause):
            return cause
    return ""


def _quotes(complaint: Complaint, cause: str) -> bool:
    """Whether a message stands somewhere in the report, with no class before it."""
    words = key_words(cause)
    if (
        len(words) >= FEWEST_WORDS
        and len(telling(words)) >= 2
        and holds_run(complaint.quoted, words)
    ):
        return True
    return not complaint.errors and quotes_part(complaint.quoted, words_of(cause))


def _is_same(kind: str, cause: str, pasted: PastedError) -> bool:
    """Whether a real error is a pasted one, but for names, numbers, gaps and its tail."""
    ours, theirs = _NAMED.search(cause), _NAMED.search(pasted.cause)
    if (ours and theirs and ours[0] != theirs[0]) or _owner(cause) != _owner(pasted.cause):
        return False
    if ours and theirs:
        return True
    real, said = key_words(cause), key_words(pasted.cause)
    if min(len(real), len(said)) < 4:
        is_cut = len(said) >= 2 and real[: len(said)] == said
        return bool(real) and kind == pasted.type and (real == said or is_cut)
    if kind == pasted.type and real[:4] == said[:4] and _is_reworded(cause, pasted.cause):
        return True
    return shared_share(real, said) >= SAME_MESSAGE and (
        len(said) > 6 or len(telling(said) - set(words_of(cause))) == 0
    )


def _is_reworded(cause: str, other: str) -> bool:
    """Whether two long messages are the same but for a few words, wherever those are."""
    ours, theirs = (words_of(text)[:LONG_MESSAGE] for text in (cause, other))
    return len(ours) == len(theirs) == LONG_MESSAGE and shared_share(ours, theirs) >= SAME_MESSAGE


def _owner(cause: str) -> str:
    """The built-in type that an error is about. A framework's own types get renamed."""
    owner = _OWNER.match(cause)
    return owner[1] if owner and (owner[1] == "NoneType" or hasattr(builtins, owner[1])) else ""


def _sighting(
    complaint: Complaint, run: Run, error: RaisedException, cause: str, *, is_vague: bool = False
) -> Sighting:
    named = _NAMED.search(cause)
    pattern = escaped(named[0]) if named else message_pattern(cause, set(complaint.quoted))
    if owner := _owner(cause):
        pattern = f"'{owner}' " + (f"object.*{pattern}" if named else pattern)
    if not pattern:
        pattern = rf"\b{error.type}\b" if error.message else rf"\b{error.type}$"
    elif named or len(key_words(cause)) < TELLING_WORDS or complaint.wished_classes:
        pattern = rf"{error.type}: [\s\S]*{pattern}"
    is_telling = named or len(key_words(cause)) >= 4
    is_assertion = error.type == "AssertionError"
    broken = run.observation.seen.broken_import
    symptom = Symptom(exception=pattern, during_import=bool(broken and broken.error == error))
    return Sighting(
        symptom.replace(stdout=_other_side(complaint, run)),
        f"{error.type}: {first_sentence(cause)}" if cause else error.type,
        is_vague=is_vague,
        cause=_grouped(error.type, cause) if is_telling and not is_assertion else "",
    )


def _other_side(complaint: Complaint, run: Run) -> tuple[str, ...]:
    """Patterns for the result of one way to run, if the bug is that another way raises.

    Without them, a release on which both ways raise would seem to have the bug.
    """
    has_two_ways = len(set(re.findall(rf"\b(?:{WAY_TO_RUN})\b", " ".join(complaint.prose)))) > 1
    if not (complaint.says("no-error") or ("differ" in complaint.title_claims and has_two_ways)):
        return ()
    messages = [text for error in run.caught if (text := cause_of(error)[:30])]
    results = [
        value
        for value in run.printed
        if value.has_value and not (is_input(value) or is_chance(value, run))
        if not any(text in value.text for text in messages) and "error" not in value.text.lower()
    ]
    return tuple(value_patterns(results[-1], exact=False)[:1]) if results else ()


def _grouped(kind: str, cause: str) -> str:
    text = first_sentence(cause)
    return f"{kind}: " + (normalise(text) if _NAMED.search(text) else " ".join(key_words(text)))
