"""What a draft says of the example cell: its title, behaviour, log and system."""

import re

from harness.draft.case import Case
from harness.draft.standalone import line_shift
from harness.frameworks.legacy import unused_packages
from harness.frameworks.names import proper_name
from harness.frameworks.packages import DEFAULT_BACKEND, HEADLINE, NO_BACKEND
from harness.judge.result import Result
from harness.report.formats.markup import code_span, escaped
from harness.report.privacy import scrub
from harness.spec.comparison import metric_names
from harness.spec.repro import Symptom
from harness.text import counted, decode, listed, one_line, plain, printable, shortened

MAX_TITLE, MAX_LINE, MAX_MATCHED, MAX_TAIL, MAX_ITEMS = 150, 500, 4, 14, 10

_OUR_FOLDERS = re.compile(r"<env>/lib/python[\d.]+/site-packages/|<work>/")
_SOURCE_LOCATION = re.compile(r"^.*?(?:\.py:\d+: |\.cc:\d+\] )")
_ADDRESS = re.compile(r" at 0x[0-9a-f]+")
_WARNING = re.compile(r"Warning: |\bWARNING\b|(?:^| )W\d{0,4} .{0,200}\.cc:\d+\]")


def title(case: Case) -> str:
    """The header's title, or else what went wrong and with which release."""
    if has_own_title(case):
        return shortened(one_line(scrub(case.repro.title)), MAX_TITLE)
    judgement, symptom = case.quoted.judgement, case.example.cell.settings.symptom
    said = _logged_matches(case)
    if symptom is None or (said and (symptom.exception or symptom.patterns)):
        text = _ADDRESS.sub("", _SOURCE_LOCATION.sub("", next(iter(said), judgement.reason)))
    else:
        text = f"A script {' and '.join(_what_it_does(case, symptom))}".replace("`", "")
    release = next((n for n in case.subjects if n in case.example.packages), "")
    where = f" ({proper_name(release)} {case.example.packages[release]})" if release else ""
    return shortened(one_line(scrub(text)).rstrip("."), MAX_TITLE - len(where)) + where


def has_own_title(case: Case) -> bool:
    return case.repro.title != case.repro.name


def _main_packages(result: Result) -> str:
    """The frameworks that ran, or else the pinned packages: `Keras 3.6.0 and JAX 0.4.34`."""
    packages, unused = result.packages, unused_packages(result.loaded)
    names = [name for name in (*HEADLINE, "tf-keras") if name in packages and name not in unused]
    names = names or list(result.lock.pinned if result.lock else ()) or list(packages)[:2]
    return listed([f"{proper_name(name)} {packages[name]}" for name in names if name in packages])


def actual_behavior(case: Case) -> str:
    """What the script does in the quoted run, in Markdown sentences."""
    example = case.example
    cell, symptom = example.cell, example.cell.settings.symptom
    where = f"With {_main_packages(example) or f'Python {example.python}'}"
    if cell.backend not in (NO_BACKEND, DEFAULT_BACKEND):
        where += f" ({cell.backend} backend)"
    where += f" on a {cell.device.upper()}"
    if symptom is None:
        return f"{escaped(where)}, the script fails: {_quoted(case.quoted.judgement.reason)}."
    text = f"{escaped(where)}, the script {', and '.join(_what_it_does(case, symptom))}."
    judgement = case.quoted.judgement
    if judgement.attempts > 1:
        text += f" It did so in {judgement.reproduced} of {judgement.attempts} runs."
    return text


def _what_it_does(case: Case, symptom: Symptom) -> list[str]:
    """A clause for each part of the symptom, such as `is killed by SIGSEGV`."""
    observation = case.quoted.observation
    raised = observation.seen.exception if observation else None
    does = []
    if symptom.exception and raised:
        does.append(f"raises {code_span(raised.type)}")
    elif symptom.exception:
        does.append("reports the error below")
    elif symptom.patterns and observation and observation.ending.status != 0:
        does.append("fails with the log below")
    elif symptom.nan_loss:
        does.append("gets a loss of NaN")
    elif symptom.patterns:
        does.append(f"prints the {message_noun(case)} below")
    does += [f"is killed by {symptom.signal}"] * bool(symptom.signal)
    does += ["runs out of memory"] * symptom.memory
    if symptom.timeout and observation:
        does.append(f"does not finish in {observation.timeout_seconds:g} seconds")
    if symptom.differs:
        gap = case.quoted.judgement.metrics.get("largest_difference")
        by = f" by up to {gap:.3g}" if gap else ""
        does.append(f"gives results that differ from the reference's{by}")
    values = metric_values(symptom, case.quoted)
    return does + [f"reports {values}"] * bool(values)


def metric_values(symptom: Symptom, result: Result) -> str:
    """The values in a result of the metrics that a symptom reads, as Markdown."""
    metrics = result.judgement.metrics
    names = dict.fromkeys(name for text in symptom.metric for name in metric_names(text))
    return listed([code_span(f"{n}={metrics[n]:.6g}") for n in names if n in metrics])


def message_noun(case: Case) -> str:
    """What to call the line that shows the bug: `warning` or `message`."""
    return "warning" if any(map(_WARNING.search, _logged_matches(case))) else "message"


def _logged_matches(case: Case) -> list[str]:
    """The lines that matched, less the comparisons of metrics, which no log holds."""
    symptom = case.example.cell.settings.symptom
    comparisons = tuple(f"{text} (" for text in (symptom.metric if symptom else ()))
    return [line for line in case.quoted.judgement.matched if not line.startswith(comparisons)]


def _quoted(text: str) -> str:
    return code_span(shortened(one_line(scrub(text)), 300))


def log_excerpt(case: Case) -> str:
    """The lines that matched, and the end of stderr if the script did not exit 0."""
    run, lines = case.quoted, _logged_matches(case)
    # Of lines that differ only in their numbers, such as a repeated warning, one is kept.
    lines = list({re.sub(r"\d+", "", line): line for line in lines[::-1]}.values())[::-1]
    lines = lines[:MAX_MATCHED]
    if run.observation and run.observation.ending.status != 0 and run.stderr:
        log = plain(decode(run.stderr.read_bytes()))
        stderr = [line for line in log.split("\n") if line.strip()]
        tail = _last_failure(stderr)
        lines = [line for line in lines if line.split(": ", 1)[-1][:60] not in "\n".join(tail)]
        lines += tail
    # Scrubbed before it is cut, since half a token would not be recognised.
    lines = [shortened(printable(scrub(line)), MAX_LINE) for line in lines]
    return _as_standalone("\n".join(lines), case)


def _as_standalone(text: str, case: Case) -> str:
    """A log as the standalone script would print it: with its line numbers, not in our folders."""
    own = rf'<work>/({re.escape(case.repro.filename)}(?:", line |:))(\d+)'
    shift = line_shift(case)
    return _OUR_FOLDERS.sub("", re.sub(own, lambda m: f"{m[1]}{int(m[2]) + shift}", text))


def _last_failure(lines: list[str]) -> list[str]:
    """The last traceback, less its middle if it is long, or else the last few lines."""
    starts = [n for n, line in enumerate(lines) if line.startswith(("Traceback", "Fatal Python"))]
    if not starts:
        return lines[-MAX_MATCHED:]
    lines = [line for line in lines[starts[-1] :] if line.strip(" ^~")]
    half = MAX_TAIL // 2
    return lines if len(lines) <= MAX_TAIL else [*lines[:half], "[...]", *lines[-half:]]


def system(result: Result) -> dict[str, str]:
    """The platform, Python, packages and GPU that a cell ran with, by label."""
    observation = result.observation
    gpu = observation.gpu if observation else None
    libraries = {"CUDA": gpu.cuda, "cuDNN": gpu.cudnn} if gpu else {}
    facts = {
        "Platform": result.lock.platform if result.lock else "",
        "Python": result.python or "",
        "Packages": _main_packages(result),
        "GPU": f"{counted(gpu.count, 'GPU')}: {gpu.model}, driver {gpu.driver}" if gpu else "",
        "CUDA": ", ".join(f"{name} {version}" for name, version in libraries.items() if version),
    }
    return {name: one_line(scrub(text)) for name, text in facts.items() if text}


def other_files(case: Case) -> str:
    """The names of the files that the script needs. Their contents may be private."""
    names = [_quoted(name) for name in case.repro.files if name != case.repro.filename]
    rest = len(names) - MAX_ITEMS
    return listed(names[:MAX_ITEMS] + [f"{rest} more"] * (rest > 0))
