"""`repro-matrix draft`."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from harness.cli import exits, flags
from harness.errors import InputError, Unavailable, nearest
from harness.frameworks.trackers import REPOSITORIES

if TYPE_CHECKING:
    from harness.draft.case import Case
    from harness.judge.result import Result
    from harness.spec.repro import Repro
    from harness.store.store import Store

_SUFFIXES = {"issue": ".md", "comment": ".comment.md", "notebook": ".ipynb", "script": ".py"}


@click.command()
@click.argument("script", required=False)
@click.option(
    "--to",
    type=click.Choice(list(REPOSITORIES)),
    help="The repository. By default the evidence decides.",
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_SUFFIXES)),
    default="issue",
    show_default=True,
    help="A new issue, a comment on a thread, a notebook for Colab, or the script alone.",
)
@click.option("--variant", metavar="NAME", help="By default, the first one that reproduced.")
@click.option(
    "--all",
    "every",
    is_flag=True,
    help="In place of SCRIPT: write a draft to OUT/drafts for each of the matrix's repros.",
)
@click.option("--matrix", type=click.Path(path_type=Path), help="The matrix that names repros.")
@flags.out
def draft(
    script: str | None,
    to: str | None,
    kind: str,
    variant: str | None,
    every: bool,
    matrix: Path | None,
    out: Path,
) -> int:
    """Write a bug report for the maintainers, from stored results. Nothing is posted."""
    from harness.draft.case import NotReproduced
    from harness.draft.render import Draft, draft_of
    from harness.files import write_atomically
    from harness.spec.matrix import find_matrix, load_matrix
    from harness.spec.script import load_repro
    from harness.store.store import Store

    say = partial(click.echo, err=True)
    store, spec = Store(out, say), load_matrix(find_matrix(matrix))

    def drafted(path: Path, name: str | None) -> Draft:
        case = _confirmed_case(load_repro(path, name), store, variant)
        return draft_of(replace(case, matrix_variables=dict(spec.variables)), to, kind)

    if every == bool(script) or (every and variant):
        raise InputError("name one script, or else pass --all, which takes no --variant")
    is_file = bool(script and Path(script).is_file())
    known = spec.scripts()
    if script:
        if not (is_file or script in known):
            raise InputError(f"{script}: no such script.{nearest(script, known)}")
        result = drafted(Path(script), None) if is_file else drafted(known[script], script)
        click.echo(result.text, nl=False)
        say("\n".join(result.notes))
        return exits.DONE
    written = 0
    for name, path in known.items():
        target = out / "drafts" / (name + _SUFFIXES[kind])
        try:
            write_atomically(target, drafted(path, name).text)
        except NotReproduced as refusal:
            target.unlink(missing_ok=True)
            say(f"Skipped {refusal}")
        else:
            click.echo(target)
            written += 1
    if not written:
        raise InputError(f"--out {out}: no repro was reproduced here. Run `repro-matrix run`")
    return exits.DONE


def _confirmed_case(repro: "Repro", store: "Store", variant: str | None) -> "Case":
    """The cells that it rests on have run as the maintainers will run them: fresh."""
    from harness.draft.case import case_of, results_of

    tried: set[str] = set()
    try:
        while True:
            case = case_of(*results_of(repro, store), variant)
            forks = (r for r in case.witnesses if r.forked and r.cell.id not in tried)
            if not (fork := next(forks, None)):
                return case
            tried.add(fork.cell.id)
            _confirm(store, fork, repro)
    finally:
        if tried:
            from harness.report.write import write_report
            from harness.store.results import current_results

            # A draft can be had from a store that cannot be written to.
            with suppress(OSError):
                write_report(current_results(store), store.out)


def _confirm(store: "Store", fork: "Result", repro: "Repro") -> None:
    from harness.cli.confirming import confirm_fork

    click.echo(f"Confirming {fork.cell.id} in a fresh process.", err=True)
    try:
        confirm_fork(store, fork, repro)
    except (Unavailable, OSError) as error:
        click.echo(f"It could not be confirmed here: {error}. Run it with --fresh.", err=True)
