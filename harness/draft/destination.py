"""Which repository a bug belongs in, and why."""

import re
from dataclasses import dataclass

from harness.draft.case import Case, is_fix
from harness.frameworks.names import proper_name
from harness.frameworks.packages import DEFAULT_BACKEND, FIRST_MULTI_BACKEND_KERAS, NO_BACKEND
from harness.frameworks.trackers import REPOSITORIES
from harness.report.model.versions import version_order

_NATIVE_LOG = re.compile(r"\.cc:\d+\]")


@dataclass(frozen=True)
class Destination:
    """The repository that should get the report, and the reason in words."""

    # A key of REPOSITORIES. None if the bug belongs in none of them.
    name: str | None
    why: str


def destination_of(case: Case) -> Destination:
    """The repository that the evidence points to. The first rule that fits wins."""
    example = case.example
    packages, backend = example.packages, example.cell.backend
    keras = _repository_of_keras(case)
    repositories = {"keras": keras, "tf-keras": "tf-keras", "tensorflow": "tensorflow"}
    for change in sorted(case.changes, key=is_fix):
        if blamed := change.blamed:
            if name := next((name for name in REPOSITORIES if name in blamed), None):
                return Destination(repositories[name], f"a bisect blames {proper_name(name)}")
            return Destination(None, f"a bisect blames {', '.join(map(proper_name, blamed))}")
    if not packages.keys() & REPOSITORIES.keys():
        return Destination(None, "the script ran with neither Keras nor TensorFlow")
    if backend not in (DEFAULT_BACKEND, NO_BACKEND):
        return Destination("keras", f"the bug shows with Keras on the {backend} backend")
    if others := {r.cell.backend for r in case.row if case.shows(r)} - {backend}:
        return Destination("keras", f"the bug also shows on {', '.join(sorted(others))}")
    for name, unchanged in (("keras", "tensorflow"), ("tensorflow", "keras")):
        if version := _clean_with_same(case, name, unchanged):
            release = f"{proper_name(name)} {version}"
            why = f"the bug is not seen on {release} with the same {proper_name(unchanged)}"
            return Destination(repositories[name], why)
    if "tensorflow" in packages:
        if "keras" not in case.repro.source.split("# ///")[-1]:
            return Destination("tensorflow", "the script does not use Keras")
        crashed = example.observation and example.observation.ending.how == "signal"
        if crashed or any(map(_NATIVE_LOG.search, example.judgement.matched)):
            return Destination("tensorflow", "the bug comes from TensorFlow's native code")
    used = {"keras": "Keras 3", "tf-keras": "Keras 2"}.get(keras, "the Keras inside TensorFlow")
    return Destination(keras, f"the script uses {used}, and no bisect has blamed another package")


def _repository_of_keras(case: Case) -> str:
    """Who maintains the Keras that ran: Keras 3, Keras 2 and tf.keras each have their own."""
    example = case.example
    if example.observation and "tf_keras" in example.observation.seen.loaded:
        return "tf-keras"
    unknown, version = version_order(example.packages.get("keras"))
    if unknown:
        return "tf-keras" if "tf-keras" in example.packages else "tensorflow"
    return "keras" if version >= FIRST_MULTI_BACKEND_KERAS else "tf-keras"


def _clean_with_same(case: Case, name: str, unchanged: str) -> str | None:
    """A release of `name` that is clean with the same release of `unchanged` as a bad cell."""
    bad = [r.packages for r in case.comparable if case.shows(r) and unchanged in r.packages]
    for good in (r.packages for r in case.comparable if r.verdict == "clean"):
        if any(good.get(unchanged) == b[unchanged] and good.get(name) != b.get(name) for b in bad):
            return good.get(name)
    return None
