"""Applies the rules to a script until none has anything left to do."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, get_args

from harness.draft.flatten import folding, inlining, metrics, switches, tidying
from harness.draft.flatten.observers import idle_observers
from harness.draft.flatten.script import Edit, Script
from harness.draft.flatten.unused import unused
from harness.spec.source import UNPARSABLE, parse, quiet_filename

# Each edit has the script read again, so the time grows with the square of its length.
MAX_LINES, MAX_EDITS = 600, 600

# What becomes of the metrics that the symptom does not read. `bold` removes them with the calls
# that worked them out, `careful` keeps those calls, and `printed` prints them like the others.
Measurements = Literal["bold", "careful", "printed"]
# A rule offers edits, or lists of edits that must be made together.
_Rule = Callable[[Script], Iterable[Edit | list[Edit]]]


@dataclass(frozen=True)
class Choices:
    """What is settled about the one run of a script that its flat form stands for."""

    filename: str
    # None if the script has to go on reading them, as when its steps get different ones.
    arguments: Sequence[str] | None = ()
    # The environment variables that tell variants apart. None for one that is not set.
    variables: Mapping[str, str | None] = field(default_factory=dict)
    # The metrics that show the bug.
    metrics: Collection[str] = ()


@dataclass(frozen=True)
class FlatScript:
    """A script's code for one variant, without switches and without METRIC lines."""

    code: str
    # Whether its command still needs the variant's arguments.
    takes_arguments: bool


def flat_scripts(
    code: str,
    choices: Choices,
    lay_out: Callable[[str], str],
    ways: Sequence[Measurements] = get_args(Measurements),
) -> Iterator[FlatScript]:
    """Flat forms of a script, from the boldest to the safest. None if it is plain already.

    `lay_out` is a formatter, which must give each statement lines of its own.
    """
    signs = ("argparse", "argv", *choices.variables)
    has_signs = tidying.OURS.search(code) or any(sign in code for sign in signs)
    if not has_signs or code.count("\n") > MAX_LINES:
        return
    # Deep nesting may also overflow the stack, and then the script stays as it was written.
    with suppress(*UNPARSABLE):
        parse(code)
        original = Script(lay_out(code))
        settled = _with_arguments(original, choices)
        seen = {original.text}
        for measurements in ways:
            script = _without_ours(settled or original, choices, measurements)
            if script is not original:
                script = _exhausted(script, _simplifications(bold=measurements == "bold"))
            if (text := lay_out(script.text)).strip() and text not in seen:
                seen.add(text)
                yield FlatScript(text, takes_arguments=settled is None)


def _with_arguments(script: Script, choices: Choices) -> Script | None:
    """The script with its arguments written in, or None if it must go on reading them."""
    if choices.arguments is None:
        return None
    parsed = switches.without_argparse(script, choices.arguments)
    if parsed is None and "argparse" in script.text:
        return None
    command = [choices.filename, *choices.arguments]
    return switches.without_argv(parsed or script, command) or parsed


def _without_ours(script: Script, choices: Choices, measurements: Measurements) -> Script:
    """The script with its variables written in, and with no METRIC and no comment about us."""
    rules: list[_Rule] = [partial(switches.variables_written_in, values=choices.variables)]
    if measurements != "printed":
        bold = measurements == "bold"
        unneeded = partial(metrics.unneeded_metrics, needed=choices.metrics, bold=bold)
        rules.append(_all_at_once(unneeded))
    return _exhausted(_exhausted(script, rules), [metrics.plain_metrics, tidying.our_comments])


def _simplifications(bold: bool) -> list[_Rule]:
    """The rules that follow up on those edits. An earlier one goes first."""
    return [
        tidying.needless_passes,
        _all_at_once(folding.branches),
        folding.unreachable,
        _all_at_once(folding.expressions),
        folding.spread_keywords,
        folding.empty_contexts,
        partial(unused, bold=bold),
        partial(tidying.empty_statements, bold=bold),
        inlining.constants,
        idle_observers,
        inlining.first_time_setup,
        inlining.builders,
        inlining.one_line_wrappers,
        tidying.late_imports,
        tidying.help_text,
        tidying.wide_gaps,
    ]


def _all_at_once(rule: Callable[[Script], Iterable[Edit]]) -> _Rule:
    """A rule whose edits do not depend on each other, so that one reading of the script will do."""
    return lambda script: [list(rule(script))]


def _exhausted(script: Script, rules: Sequence[_Rule]) -> Script:
    """The script after the first edit that any rule offers, again and again."""
    for _ in range(MAX_EDITS):
        offers = (offer for rule in rules for offer in rule(script))
        if not (changed := next(filter(None, map(partial(_after, script), offers)), None)):
            break
        script = changed
    return script


def _after(script: Script, offer: Edit | list[Edit]) -> Script | None:
    """The script after an edit. None if that changes nothing, or leaves no valid Python."""
    text = script.edited(offer if isinstance(offer, list) else [offer])
    if text == script.text:
        return None
    try:
        compile(text, quiet_filename(), "exec", dont_inherit=True)
    except UNPARSABLE:
        return None
    return Script(text, script.original)
