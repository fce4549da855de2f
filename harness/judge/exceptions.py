"""Whether a step showed the exception that a symptom names: uncaught, or caught and printed."""

import ast
import re
from collections.abc import Iterator

from harness.frameworks.logs import ERROR_MODULE_ALIASES
from harness.frameworks.proofs import STACK_FAULT
from harness.judge.lines import evidence_lines, is_quotation
from harness.judge.side_failures import place_of
from harness.judge.signature import MAX_FAILURE_LENGTH, headline, normalise
from harness.judge.suites import report_of
from harness.judge.tracebacks import tracebacks_of
from harness.run.observation import Observation, RaisedException
from harness.spec.comparison import Undecided
from harness.spec.patterns import PatternTooSlow, is_pattern, search
from harness.spec.repro import Repro, Symptom
from harness.spec.source import UNPARSABLE, nodes_of, shared_tree
from harness.text import decode, shortened

# Errors that tell of the machine, and not of the release.
NO_NETWORK = re.compile(
    r"name resolution|Name or service not known|Network is unreachable|nodename nor servname"
    r"|Could not resolve host|Couldn't resolve host|NameResolutionError|Connection refused"
)
DISK_FULL = re.compile(r"No space left on device|Disk quota exceeded")
NEEDS_NETWORK = "it needs the network, which a cell does not have: pass --network"

# A shorter match in plain output may be there by chance.
_SHORTEST_MESSAGE = 8
_LEADING_CLASS = re.compile(r"\^?[\w.\\]*(?:Error|Exception): *(?:\[\\s\\S\]\*|\.\*)?")
_CATCHES_ALL = re.compile(r"\bexcept *(?::|\(? *(?:Base)?Exception\b)")
_OPTIONAL_IMPORTS = re.compile(r"try:\n?((?:[ \t]+(?:import|from) .*\n)+)[ \t]*except")
_NAMED_CLASS = re.compile(r"\b[A-Z]\w{0,80}(?:Error|Exception|Warning)\b")


def exception_line(symptom: Symptom, repro: Repro, observation: Observation) -> str | None:
    """The line that shows the symptom's exception, or None. Raises Undecided."""
    pattern = symptom.exception
    assert pattern
    for error in _exceptions(observation):
        of_the_machine = NO_NETWORK.search(error.message) or DISK_FULL.search(error.message)
        # For the error that ends a script, the verdict's own rules say so.
        is_last = error == observation.seen.exception
        if of_the_machine and not (is_last or names_this_error(symptom, error)):
            continue
        # TensorFlow puts quotes of the script inside its messages.
        said = error.replace(message="\n".join(evidence_lines(error.message, repro)))
        if _matches(pattern, said):
            return shortened(headline(error), MAX_FAILURE_LENGTH)
    if line := _printed_later(pattern, repro, observation):
        return line
    _check_for_another(repro, observation)
    return None


def _exceptions(observation: Observation) -> Iterator[RaisedException]:
    """Every exception that reached the script, the one that ended it first."""
    seen = observation.seen
    noted = [seen.exception, *(f.error for f in seen.side_failures or ()), *seen.printed]
    yield from filter(None, noted)
    yield from filter(None, report_of(observation).failures.values())
    # A log does not mark where a message ends, so the probe's version of one is the better.
    known = {_first_line(error) for error in noted if error}
    for traceback in tracebacks_of(observation):
        counts = traceback.reached_script or place_of(traceback)
        if counts and _first_line(traceback.error) not in known:
            yield traceback.error


def _first_line(error: RaisedException) -> tuple[str, str, str]:
    return error.module, error.type, error.message.partition("\n")[0]


def _matches(pattern: str, error: RaisedException) -> bool:
    """Whether a pattern matches an exception, by its class's bare name or by a full one."""
    if any(not is_quotation(match) for _, match in search(pattern, [str(error)])):
        return True
    parts = error.module.split(".") if error.module else []
    modules = [".".join(parts[:length]) for length in range(len(parts), 0, -1)]
    for module in (*modules, *ERROR_MODULE_ALIASES.get(error.module, ())):
        # A word of the module's name alone, such as `errors`, names no exception.
        matches = search(pattern, [f"{module}.{error}"])
        if any(match.start() <= len(module) < match.end() - 1 for _, match in matches):
            return True
    return False


def _printed_later(pattern: str, repro: Repro, observation: Observation) -> str | None:
    """A line of stdout with the exception's message, as from a script that keeps it for the end."""
    if "except" not in repro.source:
        return None
    lines = evidence_lines(decode(observation.stdout), repro)
    # What the script says in its own words is no error, and neither is one of another class.
    other_text = [*_own_text(repro.source), *(error.message for error in observation.seen.printed)]
    message = _LEADING_CLASS.sub("", pattern, count=1)
    for sought in filter(is_pattern, dict.fromkeys([pattern, message])):
        for _, match in search(sought, lines):
            before, after = match.string[: match.start()], match.string[match.end() :]
            if _NAMED_CLASS.fullmatch(match[0]):
                is_error = after.startswith((": ", "('", '("'))
            else:
                classes = _NAMED_CLASS.findall(before[-200:]) if sought != pattern else []
                fits = all(name in pattern for name in classes)
                is_error = fits and len(match[0]) >= _SHORTEST_MESSAGE
            if is_error and not (is_quotation(match) or any(match[0] in t for t in other_text)):
                return shortened(match.string.strip(), MAX_FAILURE_LENGTH)
    return None


def _own_text(source: str) -> list[str]:
    """The strings in a script, but for the messages that it raises."""
    try:
        nodes = nodes_of(shared_tree(source))
    except UNPARSABLE:
        return [source]
    raised = {part for node in nodes if isinstance(node, ast.Raise) for part in ast.walk(node)}
    return [str(n.value) for n in nodes if isinstance(n, ast.Constant) and n not in raised]


def _check_for_another(repro: Repro, observation: Observation) -> None:
    """Raise Undecided if a handler that waits for the bug printed some other error.

    The code that could show the bug did not run to its end. An error that the script names in an
    `except` is one that it expects.
    """
    if not _CATCHES_ALL.search(repro.source):
        return
    optional = re.findall(r"\w+", "".join(_OPTIONAL_IMPORTS.findall(repro.source)))
    for error in observation.seen.printed:
        if any(error.message == f"No module named {name!r}" for name in optional):
            continue
        if not re.search(rf"except\b[^:#]*\b{re.escape(error.type)}\b", repro.source):
            other = shortened(normalise(headline(error)), MAX_FAILURE_LENGTH)
            raise Undecided(f"the script caught another error: {other}")


def cuda_fault(error: RaisedException, device: str) -> str:
    """Why a GPU cell's error tells of a missing part of CUDA, or else nothing."""
    if fault := device == "gpu" and STACK_FAULT.search(error.message):
        return f"the CUDA stack cannot run it: {shortened(fault[0], MAX_FAILURE_LENGTH)}"
    return ""


def names_this_error(symptom: Symptom, error: RaisedException) -> bool:
    """Whether a symptom names this very error, and not just any error of its type.

    `TypeError` must not turn a framework that cannot import into a reproduction.
    """
    for pattern in (*symptom.patterns, *filter(None, [symptom.exception])):
        try:
            if not _matches(pattern, error):
                continue
            if not _matches(pattern, error.replace(message="\0")) or _is_import_error(pattern):
                return True
        except PatternTooSlow:
            continue
    return False


def _is_import_error(pattern: str) -> bool:
    return "ImportError" in pattern or "ModuleNotFoundError" in pattern
