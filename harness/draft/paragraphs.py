"""What a report says of the example: its title, behaviour, log, workarounds and system."""

import re
import shlex

from harness.draft.case import Case
from harness.draft.fences import inline
from harness.draft.standalone import line_shift
from harness.draft.timeline import versions_of
from harness.frameworks.names import proper_name
from harness.frameworks.packages import HEADLINE, NO_BACKEND
from harness.judge.result import Result
from harness.report.formats.markdown import escaped
from harness.report.model.grid import column_of, version_order
from harness.report.privacy import scrub
from harness.spec.comparison import metric_names
from harness.text import counted, decode, listed, one_line, plain, printable, shortened

MAX_TITLE, MAX_LINE, MAX_MATCHED, MAX_TAIL, MAX_ITEMS = 150, 500, 4, 14, 10

_OUR_FOLDERS = re.compile(r"<env>/lib/python[\d.]+/site-packages/|<work>/")
_PLACE_IN_FRONT = re.compile(r"^.*?(?:\.py:\d+: |\.cc:\d+\] )")


def title(case: Case) -> str:
    text, judgement = case.repro.title, case.example.judgement
    if text == case.repro.name:
        seen = next(iter(judgement.matched), judgement.reason)
        text = _PLACE_IN_FRONT.sub("", seen) or text
    return shortened(one_line(scrub(text)), MAX_TITLE)


def releases(result: Result) -> str:
    packages = result.packages
    names = [name for name in (*HEADLINE, "tf-keras") if name in packages]
    names = names or list(result.lock.pinned if result.lock else ()) or list(packages)[:2]
    return listed([f"{proper_name(name)} {packages[name]}" for name in names if name in packages])


def _comparisons(result: Result) -> list[str]:
    symptom = result.cell.settings.symptom
    return list(symptom.metric) if symptom else []


def actual(case: Case) -> str:
    example = case.example
    cell, judgement = example.cell, example.judgement
    symptom = cell.settings.symptom
    where = f"With {releases(example) or f'Python {example.python}'}"
    if cell.backend not in (NO_BACKEND, "tensorflow"):
        where += f" ({cell.backend} backend)"
    where += f" on a {cell.device.upper()}"
    if symptom is None:
        return (
            f"{escaped(where)}, the script fails: {_quoted(judgement.reason)}. No symptom was "
            "declared: this is reported as a failure, since the same script exits 0 elsewhere."
        )
    seen = example.observation.seen if example.observation else None
    does = []
    if symptom.exception and seen and seen.exception:
        does.append(f"raises {inline(seen.exception.type)}")
    elif symptom.patterns and example.observation and example.observation.ending.status != 0:
        does.append("fails with the log below")
    elif symptom.patterns:
        does.append("prints the message in the log below")
    does += [f"is killed by {symptom.signal}"] * bool(symptom.signal)
    does += ["runs out of memory"] * symptom.memory
    if symptom.timeout and example.observation:
        does.append(f"does not finish in {example.observation.timeout_seconds:g} seconds")
    does += ["gives other results than the reference"] * symptom.differs
    names = dict.fromkeys(name for text in symptom.metric for name in metric_names(text))
    values = [inline(f"{n}={judgement.metrics[n]:.6g}") for n in names if n in judgement.metrics]
    does += [f"reports {listed(values)}"] * bool(values)
    text = f"{escaped(where)}, the script {', and '.join(does)}."
    if judgement.attempts > 1:
        text += f" It did so in {judgement.reproduced} of {judgement.attempts} runs."
    return text


def expected(case: Case, package: str) -> str:
    symptom = case.example.cell.settings.symptom
    text = "The script runs to its end"
    if symptom and symptom.patterns and not symptom.exception:
        text += " without that message"
    if symptom and symptom.differs:
        text += ", with the results of the reference"
    if comparisons := _comparisons(case.example):
        text += f", and {inline(' and '.join(comparisons))} is not true"
    good = {v for r in case.lane if r.verdict == "clean" and (v := r.packages.get(package))}
    if good := good - {r.packages.get(package) for r in case.lane if case.shows(r)}:
        text += escaped(f", as on {proper_name(package)} {max(good, key=version_order)}")
    return f"{text}."


def _quoted(text: str) -> str:
    return inline(shortened(one_line(scrub(text)), 300))


def log(case: Case) -> str:
    """The lines that matched, and the end of stderr if it ended badly."""
    example = case.example
    comparisons = tuple(f"{text} (" for text in _comparisons(example))
    lines = [line for line in example.judgement.matched if not line.startswith(comparisons)]
    # A repeated warning differs only in its numbers.
    lines = list({re.sub(r"\d+", "", line): line for line in lines[::-1]}.values())[::-1]
    lines = lines[:MAX_MATCHED]
    if example.observation and example.observation.ending.status != 0 and example.stderr:
        log = plain(decode(example.stderr.read_bytes()))
        stderr = [line for line in log.split("\n") if line.strip()]
        tail = _last_failure(stderr)
        lines = [line for line in lines if line.split(": ", 1)[-1][:60] not in "\n".join(tail)]
        lines += tail
    # Scrubbed before it is cut, or half a token would pass.
    lines = [shortened(printable(scrub(line)), MAX_LINE) for line in lines]
    return _as_standalone("\n".join(lines), case)


def _as_standalone(text: str, case: Case) -> str:
    """Without our folders, and with the line numbers of the script as the draft shows it."""
    own = rf'<work>/({re.escape(case.repro.filename)}(?:", line |:))(\d+)'
    shift = line_shift(case)
    return _OUR_FOLDERS.sub("", re.sub(own, lambda m: f"{m[1]}{int(m[2]) + shift}", text))


def _last_failure(lines: list[str]) -> list[str]:
    starts = [n for n, line in enumerate(lines) if line.startswith(("Traceback", "Fatal Python"))]
    if not starts:
        return lines[-MAX_MATCHED:]
    lines = [line for line in lines[starts[-1] :] if line.strip(" ^~")]
    half = MAX_TAIL // 2
    return lines if len(lines) <= MAX_TAIL else [*lines[:half], "[...]", *lines[-half:]]


def workarounds(case: Case, package: str) -> list[str]:
    """Those that were clean where the bug showed every time, and never showed it there."""
    bad = {column_of(r) for r in case.row if case.shows(r) and r.verdict != "flaky"}
    items = []
    for name, variant in case.repro.variants.items():
        tried = [r for r in case.cells if r.cell.variant == name and column_of(r) in bad]
        if variant.role != "workaround" or {r.verdict for r in tried} != {"clean"}:
            continue
        words = [*(f"{key}={value}" for key, value in variant.env.items()), *variant.args]
        about = escaped(shortened(variant.about or name, 300).rstrip("."))
        how = f" ({_quoted(shlex.join(words))})" if words else ""
        where = escaped(f"{proper_name(package)} {versions_of(tried, package)}")
        items.append(f"{about}{how}. Holds on {where}.")
    return items[:MAX_ITEMS]


def related(case: Case, package: str) -> list[str]:
    """Other ways to run the script that show the bug on further releases."""
    known = {result.packages.get(package) for result in case.row if case.shows(result)}
    items = []
    for name, variant in case.repro.variants.items():
        seen = [r for r in case.cells if r.cell.variant == name and r.verdict == "reproduced"]
        more = [result for result in seen if result.packages.get(package) not in known]
        if (
            more
            and variant.role == "repro"
            and variant.symptom == case.example.cell.settings.symptom
        ):
            words = [*(f"{key}={value}" for key, value in variant.env.items()), *variant.args]
            where = escaped(f"{proper_name(package)} {versions_of(more, package)}")
            about = escaped(shortened(variant.about, 300))
            items.append(
                f"With {_quoted(shlex.join(words))} it also shows on {where}. {about}".strip()
            )
    return items[:MAX_ITEMS]


def system(result: Result) -> dict[str, str]:
    observation = result.observation
    gpu = observation.gpu if observation else None
    libraries = {"CUDA": gpu.cuda, "cuDNN": gpu.cudnn} if gpu else {}
    facts = {
        "Platform": result.lock.platform if result.lock else "",
        "Python": result.python or "",
        "Packages": releases(result),
        "GPU": f"{counted(gpu.count, 'GPU')}: {gpu.model}, driver {gpu.driver}" if gpu else "",
        "CUDA": ", ".join(f"{name} {version}" for name, version in libraries.items() if version),
    }
    return {name: one_line(scrub(text)) for name, text in facts.items() if text}


def neighbours(case: Case) -> str:
    """By name only: they may be somebody's data."""
    names = [_quoted(name) for name in case.repro.files if name != case.repro.filename]
    rest = len(names) - MAX_ITEMS
    return listed(names[:MAX_ITEMS] + [f"{rest} more"] * (rest > 0))
