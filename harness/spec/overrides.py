"""Flags that stand in for keys of a script's header: its symptom, steps and reference."""

import shlex
from collections.abc import Sequence
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, PlainSerializer, model_validator

from harness.errors import InputError
from harness.frameworks.packages import BACKENDS, SPELLINGS
from harness.spec.flag_types import EnvironmentText
from harness.spec.inputs import Inputs, Text
from harness.spec.patterns import PastedPattern
from harness.spec.repro import Reference, Repro, Steps, Symptom, Tolerance, Variant, Word
from harness.spec.validation import Many


def _parse_arguments(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _parse_tolerance(value: Any) -> Tolerance:
    """From `RTOL,ATOL`, a pair of numbers, or one number that stands for both."""
    if isinstance(value, Tolerance):
        return value
    text = ",".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
    relative, _, absolute = text.partition(",")
    try:
        return Tolerance(rtol=float(relative), atol=float(absolute or relative))
    except ValueError:
        raise ValueError(f"{text!r} is not RTOL,ATOL or one number, from 0 up") from None


def _parse_reference(texts: Sequence[str]) -> Reference:
    parts: dict[str, str] = {}
    for text in texts:
        word = SPELLINGS.get(text.strip().lower(), text.strip().lower())
        if not word:
            raise ValueError("name an environment, a backend or a device")
        kind = "backend" if word in BACKENDS else "device" if word in ("cpu", "gpu") else ""
        if (kind or "environment") in parts:
            raise ValueError(f"there can be only one {kind or 'environment'}")
        parts[kind or "environment"] = word if kind else text
    return Reference(**parts)


def _check_reference(texts: tuple[str, ...]) -> tuple[str, ...]:
    # The texts are kept as typed, since they are part of the selection's hash.
    if texts:
        _parse_reference(texts)
    return texts


_Arguments = Annotated[
    tuple[Word, ...], BeforeValidator(_parse_arguments), PlainSerializer(shlex.join, str)
]
_Tolerance = Annotated[
    Tolerance,
    BeforeValidator(_parse_tolerance),
    PlainSerializer(lambda tolerance: f"{tolerance.rtol},{tolerance.atol}", str),
]


class Overrides(Inputs):
    """What the command line says in place of a script's header, for all of its variants."""

    symptom: PastedPattern | None = None
    nan_loss: bool = False
    write: _Arguments | None = None
    read: _Arguments | None = None
    reference: Annotated[Many[EnvironmentText], AfterValidator(_check_reference)] = ()
    tolerance: _Tolerance | None = None
    compare: Many[str] = ()
    # The folder of the user's own package, which `plan/scripts.py` loads.
    project: Text | None = None

    @model_validator(mode="after")
    def _both_steps(self) -> Self:
        if (self.write is None) != (self.read is None):
            raise InputError("--write and --read go together: give the arguments of each step")
        return self

    @classmethod
    def between(cls, declared: Variant, actual: Variant) -> "Overrides":
        """The overrides that turn a variant as its header declares it into one as it ran."""
        steps = actual.steps if actual.steps != declared.steps else None
        reference = actual.reference if actual.reference != declared.reference else None
        symptom = actual.symptom if actual.symptom != declared.symptom else None
        places = (reference.environment, reference.backend, reference.device) if reference else ()
        # --tolerance and --compare are refused without a reference, and would do nothing.
        compared = actual if actual.reference else declared
        return cls.model_construct(
            symptom=symptom.output[0] if symptom and symptom.output else None,
            nan_loss=bool(symptom and symptom.nan_loss),
            write=steps.write if steps else None,
            read=steps.read if steps else None,
            reference=tuple(filter(None, places)),
            tolerance=compared.tolerance if compared.tolerance != declared.tolerance else None,
            compare=compared.compare if compared.compare != declared.compare else (),
        )

    @property
    def reference_environment(self) -> str | None:
        """The environment among the words of --reference, if there is one."""
        return _parse_reference(self.reference).environment if self.reference else None

    def apply(self, repro: Repro) -> Repro:
        """The repro with these settings in each of its variants."""
        changes = self._changes()
        variants = {name: variant.replace(**changes) for name, variant in repro.variants.items()}
        if not any(variant.reference for variant in variants.values()):
            for name in changes.keys() & {"tolerance", "compare"}:
                raise InputError(f"--{name} is for a comparison: pass --reference too")
        return repro.replace(
            variants={name: with_implied_symptom(variant) for name, variant in variants.items()},
            # Claims are about the header's own experiment.
            claims=() if changes else repro.claims,
        )

    def _changes(self) -> dict[str, object]:
        """The new values of a variant's fields."""
        changes: dict[str, object] = {"tolerance": self.tolerance, "compare": self.compare}
        if self.write is not None and self.read is not None:
            changes["steps"] = Steps(write=self.write, read=self.read)
        if self.reference:
            changes["reference"] = _parse_reference(self.reference)
        if self.symptom or self.nan_loss:
            output = (self.symptom,) if self.symptom else ()
            changes["symptom"] = Symptom(output=output, nan_loss=self.nan_loss)
        return {name: value for name, value in changes.items() if value}


def with_implied_symptom(variant: Variant) -> Variant:
    """A variant with a reference and no symptom shows its bug by differing from the reference."""
    implied = variant.reference and not variant.symptom
    return variant.replace(symptom=Symptom(differs=True)) if implied else variant
