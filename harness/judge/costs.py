"""Which metrics are costs: measures of time or memory, which vary whatever the script computes."""

import re
from collections.abc import Mapping
from functools import lru_cache
from itertools import pairwise
from types import MappingProxyType
from typing import Literal

MetricKind = Literal["time", "memory"]

_NO_UNITS: Mapping[str, str] = MappingProxyType({})

_TIME_UNIT = re.compile(
    r"(?i)([nuµm]?s|[num]?secs?|(nano|micro|milli)?seconds?|min(s|utes?)?|h|hours?)(/.+)?"
    r"|.+/(s|sec|second)"
)
_MEMORY_UNIT = re.compile(r"(?i)([kmgt]i?b|b|(kilo|mega|giga|[kmg])?bytes?)(/.+)?")
_RATE_UNIT = re.compile(r"(?i).*(/ ?|per[ _])(s|secs?|seconds?)")

# These three match one whole word of a name, in lower case.
_TIME_WORD = re.compile(
    r"[num]s|[num]?secs?|(nano|micro|milli)?seconds|millis|minutes|hours"
    r"|(run|wall|cpu)?time|timing|elapsed|duration|latency|throughput|speedup"
)
_MEMORY_WORD = re.compile(
    r"[kmg]i?b|(kilo|mega|giga|[kmg])?bytes|(peak|max|gpu)?(mem|memory|rss)|v?ram|heap|hwm"
)
_ANSWER_WORD = re.compile(
    r"loss(es)?|err|errors?|acc|accuracy|r?mse|mae|ssim|score|dims?|shape|version|equal|match(es)?"
)

# Beside one of these words, `memory` or `bytes` is a tensor of the model, as in `memory_norm`.
_TENSOR_WORD = re.compile(
    r"(check)?sum|hash|norm|(in|out)puts?|states?|weights?|grad(ient)?s?|logits|masks?|results?"
)

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_PREPOSITIONS = {"after", "at", "before", "for", "in", "of", "per", "to"}


def metric_kind(name: str, units: Mapping[str, str] = _NO_UNITS) -> MetricKind | None:
    """Whether a metric measures time or memory. None means that it is one of the script's answers.

    A unit that the header declares decides. Otherwise the name does, by its main noun: `loss_time`
    is a time and `memory_loss` is an answer. Either mistake can give a wrong verdict: a cost that
    is compared with the reference's reads as `reproduced`, and an answer left out as `clean`.
    """
    return _kind_of_unit(units[name]) if name in units else _kind_of_name(name)


def is_rate(name: str, units: Mapping[str, str]) -> bool:
    """Whether a metric is of work per time, so that more of it is faster."""
    if _RATE_UNIT.fullmatch(units.get(name, "")):
        return True
    words = _words(name)
    divisors = [after for word, after in pairwise(words) if word == "per"]
    is_per_time = any(word in ("s", "second") or _TIME_WORD.fullmatch(word) for word in divisors)
    return is_per_time or not {"throughput", "speedup"}.isdisjoint(words)


def kinds_mentioned(name: str, units: Mapping[str, str]) -> set[MetricKind]:
    """Every kind of cost that any word of a metric's name or unit hints at.

    This is for choices in which a false hit is harmless, such as whether to run a cell fresh.
    """
    kinds = {_kind_of_word(word) for word in _words(name) + _words(units.get(name, ""))}
    return {kind for kind in (*kinds, metric_kind(name, units)) if kind}


def _kind_of_unit(unit: str) -> MetricKind | None:
    if _TIME_UNIT.fullmatch(unit):
        return "time"
    return "memory" if _MEMORY_UNIT.fullmatch(unit) else None


@lru_cache(maxsize=1024)
def _kind_of_name(name: str) -> MetricKind | None:
    words = _words(name)
    if any(map(_TENSOR_WORD.fullmatch, words)):
        words = [word for word in words if word not in ("memory", "mem", "bytes")]
    # The main noun is the last one before any preposition, as in `fit_time_to_accuracy`.
    end = next((n for n, word in enumerate(words) if word in _PREPOSITIONS), len(words))
    for word in (*reversed(words[:end]), *words[end:]):
        if _ANSWER_WORD.fullmatch(word):
            return None
        if kind := _kind_of_word(word):
            return kind
    return None


def _kind_of_word(word: str) -> MetricKind | None:
    if _TIME_WORD.fullmatch(word):
        return "time"
    return "memory" if _MEMORY_WORD.fullmatch(word) else None


def _words(name: str) -> list[str]:
    """The words of a snake_case or camelCase name, in lower case."""
    name = re.sub(r"(?i)_s$|(?<=per)_second$", "_seconds", name.replace("iB", "ib"))
    # These are about a sequence's axis, not about the clock.
    name = re.sub(r"(?i)time_?(?=steps|series|axis|distributed)", "", name)
    return [word.lower() for word in _WORD.findall(name)]
