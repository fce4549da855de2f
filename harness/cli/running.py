"""What every verb that runs cells does before and after them."""

import json
import os
import shlex
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import click

from harness.cli import exits
from harness.cli.choosing import Flags
from harness.cli.progress import LiveProgress
from harness.cli.step_summary import summarize_at_exit
from harness.engine.open import open_session
from harness.engine.options import DEFAULT_MEMORY_BYTES, Options, default_jobs
from harness.engine.session import Session
from harness.errors import InputError
from harness.frameworks.variables import framework_variables
from harness.judge.result import Result
from harness.report.write import update_report
from harness.spec.matrix import Matrix
from harness.spec.repro import Repro
from harness.store.results import current_results


def options_from(flags: Flags, matrix: Matrix) -> Options:
    for name in ("image", "platform"):
        if flags[name] and flags["runner"] != "docker":
            raise InputError(f"--{name} is for containers: add --runner docker")
    return Options(
        out=flags["out"],
        jobs=flags["jobs"] or default_jobs(),
        timeout_seconds=flags["timeout"],
        memory_bytes=flags["memory"] or DEFAULT_MEMORY_BYTES,
        network=flags["network"],
        matrix_variables=matrix.variables,
        variables=dict(flags["variables"]),
        flags=tuple(_bearing_on_results(flags)),
        rerun=flags["rerun"],
        fresh=flags["fresh"],
        alone=flags["alone"],
        refresh=flags["refresh"],
        shard=flags.get("shard"),
        run_id=flags.get("run_id"),
        runner=flags["runner"],
        cluster=flags["cluster"],
        jobs_given=bool(flags["jobs"]),
        image=flags["image"],
        platform=flags["platform"],
    )


def _bearing_on_results(flags: Flags) -> Iterator[str]:
    for name in ("matrix", "timeout", "image", "platform"):
        if flags[name]:
            yield from (f"--{name}", _without_home(str(flags[name])))
    if flags["memory"]:
        yield from ("--memory", f"{flags['memory'] / 1e6:f}".rstrip("0").rstrip(".") + "MB")
    if flags["runner"] != "local":
        yield from ("--runner", flags["runner"])
    if flags["network"]:
        yield "--network"
    for name, value in flags["variables"]:
        yield from ("--set", _without_secret(name, value))


def _without_home(text: str) -> str:
    return text.replace(f"{Path.home()}/", "~/")


def _without_secret(name: str, value: str) -> str:
    """Only a framework's own variables are known to hold no token."""
    return f"{name}={_without_home(value) if framework_variables([name]) else '...'}"


@dataclass
class Running:
    lab: Session
    selection: str = ""
    interrupted: bool = False


@contextmanager
def session(options: Options, repros: Sequence[Repro]) -> Iterator[Running]:
    """A lab whose finished cells are kept, whatever ends the run. Ctrl-C ends just the block."""
    with LiveProgress() as progress, open_session(options, progress) as lab:
        lab._store.open_for_writing()
        for warning in _warnings(options, repros):
            progress.say(warning)
        current, complete = Running(lab), False
        try:
            yield current
            complete = True
        except KeyboardInterrupt:
            current.interrupted = True
            progress.say("Interrupted. Finished cells are kept, and the same command resumes.")
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            lab.save(complete=complete)
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _warnings(options: Options, repros: Sequence[Repro]) -> Iterator[str]:
    passed = options.matrix_variables | options.variables
    if dropped := framework_variables(name for name in os.environ if name not in passed):
        yield (
            f"Your shell sets {', '.join(dropped)}, which scripts do not get. "
            "If the bug needs one, pass --set NAME=VALUE."
        )
    for repro in repros:
        if repro.unknown_imports:
            yield (
                f"{repro.filename} imports {', '.join(repro.unknown_imports)}, which is installed "
                "only if --env or the header's dependencies name its package."
            )


def own_command(script: str, repro: Repro, flags: Flags) -> str:
    """This command as it was typed, fit to be shown in a report."""
    shown = {script: repro.path}
    for name, value in flags["variables"]:
        for prefix in ("", "--set="):
            shown[f"{prefix}{name}={value}"] = prefix + _without_secret(name, value)
    words = (shown.get(word, _without_home(word)) for word in sys.argv[1:] if word != "--json")
    return shlex.join(["repro-matrix", *words])


def write_report(lab: Session) -> str:
    results, out = current_results(lab._store, list(lab.results.values())), lab.options.out
    page = update_report(results, out)
    summarize_at_exit(results, out)
    return f"Report: {page}"


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=1, allow_nan=False))


def exit_status(current: Running, results: Sequence[Result], *, strict: bool = False) -> int:
    if current.interrupted:
        return exits.INTERRUPTED
    missing = [result for result in results if result.verdict == "unavailable"]
    # A variant that wants more GPUs than the run asked for is not the run's failure.
    lost = [
        r for r in missing if r.lock is None or r.cell.settings.gpus <= (r.cell.device == "gpu")
    ]
    # A shard may be empty, or hold only such variants.
    if current.lab.options.shard and not lost:
        return exits.DONE
    return exits.UNAVAILABLE if len(missing) == len(results) or (strict and lost) else exits.DONE
