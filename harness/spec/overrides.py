"""Flags that stand in for keys of a header: steps, a reference and the ready-made symptoms."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.frameworks.packages import BACKENDS, SPELLINGS
from harness.spec.repro import Reference, Repro, Steps, Symptom, Tolerance, Variant


def parse_arguments(text: str) -> tuple[str, ...]:
    return tuple(shlex.split(text))


def parse_tolerance(text: str) -> Tolerance:
    """One number stands for both."""
    relative, _, absolute = text.partition(",")
    try:
        return Tolerance(rtol=float(relative), atol=float(absolute or relative))
    except ValueError:
        raise ValueError(f"{text!r} is not RTOL,ATOL or one number, from 0 up") from None


def parse_reference(texts: Sequence[str]) -> Reference:
    parts: dict[str, str] = {}
    for text in texts:
        word = SPELLINGS.get(text.strip().lower(), text.strip().lower())
        if not word:
            raise InputError("--reference: name an environment, a backend or a device")
        kind = "backend" if word in BACKENDS else "device" if word in ("cpu", "gpu") else ""
        if (kind or "environment") in parts:
            raise InputError(f"--reference: there can be only one {kind or 'environment'}")
        parts[kind or "environment"] = word if kind else text
    return Reference(**parts)


def overridden(repro: Repro, flags: Mapping[str, Any]) -> Repro:
    changes = _changes(flags)
    variants = {name: variant.replace(**changes) for name, variant in repro.variants.items()}
    if not any(variant.reference for variant in variants.values()):
        for name in changes.keys() & {"tolerance", "compare"}:
            raise InputError(f"--{name} is for a comparison: pass --reference too")
    return repro.replace(
        variants={name: with_implied_symptom(variant) for name, variant in variants.items()},
        # They are about the header's own experiment.
        claims=() if changes else repro.claims,
    )


def with_implied_symptom(variant: Variant) -> Variant:
    implied = variant.reference and not variant.symptom
    return variant.replace(symptom=Symptom(differs=True)) if implied else variant


def _changes(flags: Mapping[str, Any]) -> dict[str, Any]:
    changes = {name: flags[name] for name in ("tolerance", "compare") if flags[name]}
    if (flags["write"] is None) != (flags["read"] is None):
        raise InputError("--write and --read go together: give the arguments of each step")
    if flags["write"] is not None:
        changes["steps"] = Steps(write=flags["write"], read=flags["read"])
    if flags["reference"]:
        changes["reference"] = parse_reference(flags["reference"])
    if flags["nan_loss"]:
        output = (flags["symptom"],) if flags["symptom"] else ()
        changes["symptom"] = Symptom(output=output, nan_loss=True)
    return changes


def as_flags(variant: Variant) -> list[str]:
    """The words that give a script these settings, whatever its header says."""
    words: list[str] = []
    if steps := variant.steps:
        words += ["--write", shlex.join(steps.write), "--read", shlex.join(steps.read)]
    if reference := variant.reference:
        for part in filter(None, (reference.environment, reference.backend, reference.device)):
            words += ["--reference", part]
        if variant.tolerance != Tolerance():
            words += ["--tolerance", f"{variant.tolerance.rtol},{variant.tolerance.atol}"]
        words += [word for name in variant.compare for word in ("--compare", name)]
    symptom = variant.symptom
    if symptom and symptom.nan_loss and symptom == Symptom(output=symptom.output, nan_loss=True):
        words.append("--nan-loss")
    return words
