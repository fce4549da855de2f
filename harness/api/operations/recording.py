"""What every operation that runs cells does before and after them."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.engine.open import open_session
from harness.engine.options import Options
from harness.engine.progress import Listener
from harness.engine.session import Session
from harness.engine.variables import check_paths
from harness.errors import Cancelled, InputError
from harness.frameworks.variables import framework_variables
from harness.judge.result import Result
from harness.report.write import update_report
from harness.spec.matrix import Matrix, find_matrix, load_matrix
from harness.spec.output_folder import files_in_the_way
from harness.spec.project.backend import Builder, BuildTask, BuiltWheel
from harness.spec.repro import Repro
from harness.spec.tree.rules import IGNORE_FILE
from harness.store.results import Results, current_results
from harness.store.store import Store

# Ctrl-C, or a caller's cancel.
Interruption = KeyboardInterrupt | Cancelled


@dataclass(frozen=True)
class Report:
    """An output folder's report, and all the results that it shows."""

    page: Path
    results: Results


@dataclass
class Recording:
    """A session that is being kept in the store, and how it ended."""

    session: Session
    store: Store
    interruption: Interruption | None = None

    def update_report(self) -> Report | None:
        """Bring the output folder's report up to date. None if this session judged no cell."""
        judged = list(self.session.results.values())
        return report_on(self.store, self.session.options.out, judged) if judged else None


def read_matrix(options: Options) -> tuple[Matrix, Options]:
    """The matrix that the options name, and the options with that matrix's variables."""
    matrix = load_matrix(find_matrix(options.matrix))
    return matrix, options.replace(matrix_variables=matrix.variables)


def project_builder(options: Options, listener: Listener) -> Builder:
    """What builds the wheel of a --project, in the kind of place that the options run cells in."""

    def build(task: BuildTask) -> BuiltWheel:
        # Imported late: most projects state their metadata, and most runs have no project.
        from harness.engine.wheels import build_wheel

        return build_wheel(task, options, listener)

    return build


@contextmanager
def recording(options: Options, repros: Sequence[Repro], listener: Listener) -> Iterator[Recording]:
    """A session whose finished cells are kept, whatever ends it.

    An interruption ends just the block, so that the operation can still report what it has.
    """
    warnings = [*check_paths(options, repros), *_warnings(options, repros)]
    # Many projects have a `reports/` of their own, which is also our default.
    if any(repro.project for repro in repros) and (own := files_in_the_way(options.out)):
        raise InputError(f"the report would overwrite {options.out / own[0]}: pass another --out")
    store = Store(options.out, listener.say)
    with open_session(options, listener, store) as session:
        store.open_for_writing()
        for warning in warnings:
            listener.say(warning)
        current, complete = Recording(session, store), False
        try:
            yield current
            complete = True
        except (KeyboardInterrupt, Cancelled) as interruption:
            current.interruption = interruption
            listener.say("Interrupted. Finished cells are kept, and the same command resumes.")
        finally:
            # Only the main thread is interrupted, so a second Ctrl-C cannot lose the manifest.
            with ThreadPoolExecutor(1) as saver:
                saver.submit(session.save, complete=complete).result()


def report_on(store: Store, out: Path, judged: Sequence[Result] = ()) -> Report:
    """Update the report of all stored results. Those just judged need no second reading."""
    results = current_results(store, judged)
    return Report(update_report(results, out), results)


def _warnings(options: Options, repros: Sequence[Repro]) -> Iterator[str]:
    passed = options.matrix_variables | options.variables
    if dropped := framework_variables(name for name in os.environ if name not in passed):
        yield (
            f"Your shell sets {', '.join(dropped)}, which scripts do not get. "
            "If the bug needs one, pass --set NAME=VALUE."
        )
    if options.alone and (options.jobs or 1) > 1:
        yield "--jobs has no effect, since these cells run alone."
    yield from dict.fromkeys(sentence for repro in repros for sentence in _lacks(repro))


def _lacks(repro: Repro) -> Iterator[str]:
    """What a repro will run without. The files of a suite say it in the same words, so once."""
    subject = "The suite" if repro.suite else repro.filename
    if repro.left_behind:
        way_on = f" To bring one, write !PATH in {IGNORE_FILE}." if repro.project else ""
        yield f"{subject} runs without {repro.left_behind}.{way_on}"
    is_installed = repro.project or repro.installed
    if repro.suite and not is_installed and repro.files.keys() & {"pyproject.toml", "setup.py"}:
        yield "These tests are in a project, whose dependencies are installed only with --project."
    elif repro.unknown_imports:
        yield (
            f"{subject} imports {', '.join(repro.unknown_imports)}, which is installed "
            "only if --env or the header's dependencies name its package."
        )
