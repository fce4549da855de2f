"""What a draft says of the example cell: its title, behaviour, log, workarounds and system."""

import re
import shlex

from harness.draft.case import Case
from harness.draft.standalone import line_shift
from harness.draft.timeline import versions_of
from harness.frameworks.legacy import unused_packages
from harness.frameworks.names import proper_name
from harness.frameworks.packages import DEFAULT_BACKEND, HEADLINE, NO_BACKEND
from harness.judge.result import Result
from harness.report.formats.markup import code_span, escaped
from harness.report.model.places import column_of
from harness.report.privacy import scrub
from harness.spec.comparison import metric_names
from harness.spec.repro import Variant
from harness.text import counted, decode, listed, one_line, plain, printable, shortened

MAX_TITLE, MAX_LINE, MAX_MATCHED, MAX_TAIL, MAX_ITEMS = 150, 500, 4, 14, 10

_OUR_FOLDERS = re.compile(r"<env>/lib/python[\d.]+/site-packages/|<work>/")
_SOURCE_LOCATION = re.compile(r"^.*?(?:\.py:\d+: |\.cc:\d+\] )")


def title(case: Case) -> str:
    """The header's title, or else the first line that matched or the reason for the failure."""
    text, judgement = case.repro.title, case.example.judgement
    if text == case.repro.name:
        seen = next(iter(judgement.matched), judgement.reason)
        text = _SOURCE_LOCATION.sub("", seen) or text
    return shortened(one_line(scrub(text)), MAX_TITLE)


def _main_packages(result: Result) -> str:
    """The frameworks that ran, or else the pinned packages: `Keras 3.6.0 and JAX 0.4.34`."""
    packages, unused = result.packages, unused_packages(result.loaded)
    names = [name for name in (*HEADLINE, "tf-keras") if name in packages and name not in unused]
    names = names or list(result.lock.pinned if result.lock else ()) or list(packages)[:2]
    return listed([f"{proper_name(name)} {packages[name]}" for name in names if name in packages])


def actual_behavior(case: Case) -> str:
    """What the script does in the example cell, in Markdown sentences."""
    example = case.example
    cell, judgement = example.cell, example.judgement
    symptom = cell.settings.symptom
    where = f"With {_main_packages(example) or f'Python {example.python}'}"
    if cell.backend not in (NO_BACKEND, DEFAULT_BACKEND):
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
        does.append(f"raises {code_span(seen.exception.type)}")
    elif symptom.exception:
        does.append("reports the error below")
    elif symptom.patterns and example.observation and example.observation.ending.status != 0:
        does.append("fails with the log below")
    elif symptom.patterns:
        does.append("prints the message in the log below")
    does += [f"is killed by {symptom.signal}"] * bool(symptom.signal)
    does += ["runs out of memory"] * symptom.memory
    if symptom.timeout and example.observation:
        does.append(f"does not finish in {example.observation.timeout_seconds:g} seconds")
    does += ["gives results that differ from the reference's"] * symptom.differs
    names = dict.fromkeys(name for text in symptom.metric for name in metric_names(text))
    values = [code_span(f"{n}={judgement.metrics[n]:.6g}") for n in names if n in judgement.metrics]
    does += [f"reports {listed(values)}"] * bool(values)
    text = f"{escaped(where)}, the script {', and '.join(does)}."
    if judgement.attempts > 1:
        text += f" It did so in {judgement.reproduced} of {judgement.attempts} runs."
    return text


def _quoted(text: str) -> str:
    return code_span(shortened(one_line(scrub(text)), 300))


def log_excerpt(case: Case) -> str:
    """The lines that matched, and the end of stderr if the script did not exit 0."""
    example = case.example
    symptom = example.cell.settings.symptom
    # Comparisons of metrics are among the matched lines, but no log holds them.
    comparisons = tuple(f"{text} (" for text in (symptom.metric if symptom else ()))
    lines = [line for line in example.judgement.matched if not line.startswith(comparisons)]
    # Of lines that differ only in their numbers, such as a repeated warning, one is kept.
    lines = list({re.sub(r"\d+", "", line): line for line in lines[::-1]}.values())[::-1]
    lines = lines[:MAX_MATCHED]
    if example.observation and example.observation.ending.status != 0 and example.stderr:
        log = plain(decode(example.stderr.read_bytes()))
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


def workarounds(case: Case, package: str) -> list[str]:
    """A line for each workaround that was clean wherever it ran beside a sure reproduction."""
    bad = {column_of(r) for r in case.row if case.shows(r) and r.verdict != "flaky"}
    items = []
    for name, variant in case.repro.variants.items():
        tried = [r for r in case.cells if r.cell.variant == name and column_of(r) in bad]
        if variant.role != "workaround" or {r.verdict for r in tried} != {"clean"}:
            continue
        about = escaped(shortened(variant.about or name, 300).rstrip("."))
        how = f" ({_how_to_run(variant)})" if variant.env or variant.args else ""
        items.append(f"{about}{how}. Holds on {_releases_of(tried, package)}.")
    return items[:MAX_ITEMS]


def related_variants(case: Case, package: str) -> list[str]:
    """A line for each other variant that shows the same symptom on further releases."""
    known = {result.packages.get(package) for result in case.row if case.shows(result)}
    symptom = case.example.cell.settings.symptom
    items = []
    for name, variant in case.repro.variants.items():
        seen = [r for r in case.cells if r.cell.variant == name and r.verdict == "reproduced"]
        more = [result for result in seen if result.packages.get(package) not in known]
        if more and variant.role == "repro" and variant.symptom == symptom:
            how, where = _how_to_run(variant), _releases_of(more, package)
            about = escaped(shortened(variant.about, 300))
            items.append(f"With {how} the bug also shows on {where}. {about}".strip())
    return items[:MAX_ITEMS]


def _how_to_run(variant: Variant) -> str:
    """A variant's variables and arguments, as they would be typed."""
    variables = (f"{name}={value}" for name, value in variant.env.items())
    return _quoted(shlex.join([*variables, *variant.args]))


def _releases_of(results: list[Result], package: str) -> str:
    return escaped(f"{proper_name(package)} {versions_of(results, package)}")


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
