"""Assessments and trials, with the fields that a test does not care about filled in."""

from harness.triage.assessment import Assessment, Trial

ERROR = "ValueError: no such axis"


def trial(keras, showing, saw="", backend="jax", script="bug", device="cpu"):
    return Trial(
        cell=f"{script}/default/keras-{keras}/{backend}/{device}",
        versions={"keras": keras},
        backend=backend,
        device=device,
        showing=showing,
        saw=saw,
    )


def assessed(status, **fields):
    usual = {"source": "bug.md", "reason": "The reason.", "package": "keras", "backend": "jax"}
    usual |= {"newest": "3.16.0"}
    if status in ("open", "fixed", "changed"):
        usual |= {"symptom": ERROR, "first_bad": "3.6.0", "last_bad": "3.9.0"}
    return Assessment(status=status, **(usual | fields))
