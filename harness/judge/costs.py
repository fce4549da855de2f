"""Which metrics measure time or memory."""

import re
from collections.abc import Mapping

# Time and memory differ from run to run, whatever the answers.
_COST_UNIT = re.compile(
    r"(?i)([nuµm]?s|secs?|(nano|micro|milli)?seconds?|min(utes?)?|h|hours?|[kmg]i?b|bytes)(/.+)?"
    r"|.+/(s|sec|second)"
)
_COST_NAME = re.compile(
    r"(?i)(^|_)([num]s|secs?|seconds|time|elapsed|duration|latency|throughput|[kmg]i?b)(_|$)|_s$"
)
_MEMORY = re.compile(r"(?i)(^|_)([kmg]i?b|bytes|mem|memory|rss|maxrss)(_|/|$)")


def is_cost(name: str, units: Mapping[str, str]) -> bool:
    return bool(_COST_UNIT.fullmatch(units[name]) if name in units else _COST_NAME.search(name))


def is_memory(name: str, units: Mapping[str, str]) -> bool:
    return bool(_MEMORY.search(f"{name}_{units.get(name, '')}"))
