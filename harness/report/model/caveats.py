"""The part of a finding that says what the cells lacked or kept, which a verdict may rest on."""

from harness.frameworks.names import proper_name
from harness.judge.result import Result
from harness.report.model.grid import Grid
from harness.spec.requirements import parse_requirement
from harness.text import listed


def caveat_sentences(grid: Grid) -> list[str]:
    """Sentences on old pins beside a newest release, and on files that stayed behind."""
    sentences = []
    for result in (result for result in grid.results if result.cell.held_pins):
        asked = result.cell.environment.parsed_requirements
        newest = _releases(result, [one.family for one in asked if one.channel])
        old = _releases(result, [parse_requirement(pin).family for pin in result.cell.held_pins])
        if newest and old:
            sentences.append(f"the header's pin kept {old} beside {newest}")
    if grid.repro.left_behind:
        sentences.append(f"the script ran without {grid.repro.left_behind}")
    return list(dict.fromkeys(sentences))


def _releases(result: Result, names: list[str]) -> str:
    packages = result.packages
    return listed([f"{proper_name(name)} {packages[name]}" for name in names if name in packages])
