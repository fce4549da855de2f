"""Whether a bug went with Keras or with its backend, told by swapping one of them."""

from harness.frameworks.names import proper_name
from harness.frameworks.usage import KERAS, TENSORFLOW, can_swap_keras
from harness.triage.boundaries import Span
from harness.triage.runs import Run, Runs, patience_after


def package_that_changed(shown: Run, newest: Run, runs: Runs) -> str:
    """Whose releases to search: Keras's, if a bug reported against TensorFlow goes with Keras."""
    old, new = shown.version(KERAS), newest.version(KERAS)
    is_free = KERAS in dict(newest.place.pins) and can_swap_keras(old, new) and old != new
    if shown.place.package != TENSORFLOW or not is_free:
        return shown.place.package
    # An old Keras may not work on a new backend at all, and then the reverse has to tell.
    for keras, backend in ((shown, newest), (newest, shown)):
        outcome = _outcome(_mixed(keras, backend, runs))
        if outcome in (_outcome(keras), _outcome(backend)):
            return KERAS if outcome == _outcome(keras) else TENSORFLOW
    return TENSORFLOW


def sides_if_backend_fixed_it(span: Span, runs: Runs) -> tuple[Run, Run] | None:
    """The runs before and at a fix in Keras, if the earlier Keras is right on the later backend."""
    if span.package != KERAS or not (fixed_in := span.fixed_in):
        return None
    before, after = span.runs[span.before(fixed_in)], span.runs[fixed_in]
    old, new = (run.version(after.place.backend) for run in (before, after))
    is_free = old and new and old != new and can_swap_keras(before.version(KERAS))
    return (before, after) if is_free and _mixed(before, after, runs).showing == "right" else None


def caveat_on_backend(before: Run, after: Run) -> str:
    """The sentence for a fix that came with the backend."""
    backend = after.place.backend
    name, old, new = proper_name(backend), before.version(backend), after.version(backend)
    return (
        f"The fix comes with {name} ({old} to {new}), so upgrade that too: "
        f"{proper_name(KERAS)} {before.version(KERAS)} runs correctly on {name} {new}."
    )


def _outcome(run: Run) -> object:
    return run.showing, run.result.outcome.without_flakiness


def _mixed(keras: Run, backend: Run, runs: Runs) -> Run:
    """A run with the Keras of one run, and the backend's release of another."""
    name = backend.place.backend
    pins = ((KERAS, keras.version(KERAS) or ""), (name, backend.version(name) or ""))
    place = keras.place.with_pins(*pins)
    return runs.one(keras.script, place, patience=patience_after([keras, backend]))
