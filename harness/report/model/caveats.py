"""The part of a finding that says what the cells lacked or kept, which a verdict may rest on."""

from harness.frameworks.legacy import legacy_keras
from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.judge.speed import WHOLE_SCRIPT
from harness.report.model.grid import Grid
from harness.spec.requirements import parse_requirement
from harness.text import listed


def caveat_sentences(grid: Grid) -> list[str]:
    """Sentences on old pins beside a newest release, tf-keras, files left behind, and timings."""
    sentences = []
    for result in (result for result in grid.results if result.cell.held_pins):
        asked = result.cell.environment.parsed_requirements
        newest = _releases(result, [one.family for one in asked if one.channel])
        old = _releases(result, [parse_requirement(pin).family for pin in result.cell.held_pins])
        if newest and old:
            sentences.append(f"the header's pin kept {old} beside {newest}")
    switched = (result for result in grid.results if result.cell.environment.variables)
    ran = [
        (result.cell.environment.variables_in_words, legacy_keras(result.loaded, result.packages))
        for result in switched
    ]
    for variables in dict.fromkeys(variables for variables, keras in ran if keras):
        used = dict.fromkeys(keras for own, keras in ran if own == variables and keras)
        sentences.append(f"the Keras that ran with {variables} was {listed(list(used), 'or')}")
    if grid.repro.left_behind:
        sentences.append(f"the script ran without {grid.repro.left_behind}")
    return list(dict.fromkeys(sentences + _timing_sentences(grid)))


def _timing_sentences(grid: Grid) -> list[str]:
    """Sentences on timings that say less than the user wants, with the way to better ones."""
    speeds = [speed for result in grid.results for speed in result.judgement.speeds]
    sentences = []
    if any(speed.metric == WHOLE_SCRIPT for speed in speeds):
        sentences.append(
            "the script prints no time, so all of it was timed, and its imports may hide or make "
            "a change: print `METRIC predict_ms=NUMBER` for the part that matters"
        )
    if any(speed.status == "cannot tell" for speed in speeds):
        sentences.append(
            "for a clear answer on speed, time more work and print all its digits, or close other "
            "programs and pass --rerun"
        )
    return sentences


def _releases(result: Result, names: list[str]) -> str:
    packages = result.packages
    return listed([f"{proper_name(name)} {packages[name]}" for name in names if name in packages])
