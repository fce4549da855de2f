"""From a thread to what its reporter says of where the bug shows."""

import re
from collections.abc import Iterable

from packaging.version import Version

from harness.frameworks.reported import FORM_SIGNS, SUBJECT_OF_REPOSITORY, SUBJECTS
from harness.intake.setup import Mention, Setup
from harness.intake.thread import Thread
from harness.intake.versions.backends import backends_in
from harness.intake.versions.claim import Claim, Source, named_claims
from harness.intake.versions.claims import claims_in
from harness.intake.versions.device import device_in
from harness.intake.versions.numbers import PYTHON
from harness.intake.versions.passages import MAX_POST, reporters_passages
from harness.intake.versions.releases import failing_and_working, packages_at_newest
from harness.intake.versions.system import system_in
from harness.intake.versions.variables import variables_in

_REPOSITORY = re.compile(r"https?://[^/]+/([^/]+/[^/]+)/")


def setup_of(thread: Thread) -> Setup:
    """The releases, backends, device, system and variables that a thread's reporter gives."""
    passages = reporters_passages(thread)
    subject = _subject_of(thread)
    claims = claims_in(passages, subject)
    claims += [claim for label in thread.labels for claim in named_claims(label, Source.LABEL)]
    failing, working = failing_and_working([c for c in claims if c.package != PYTHON])
    main = subject or next((c.package for c in failing + working if c.package in SUBJECTS), None)
    failing_backends, working_backends = backends_in(passages, thread.labels)
    device, device_only_listed = device_in(passages)
    return Setup(
        failing=_mentions(failing),
        working=_mentions(working),
        failing_backends=failing_backends,
        working_backends=working_backends,
        at_newest=packages_at_newest(passages, main),
        subject=subject,
        device=device,
        device_only_listed=device_only_listed,
        system=system_in(passages),
        variables=variables_in(passages),
    )


def _subject_of(thread: Thread) -> str | None:
    """The package that the thread's tracker takes reports for, or whose form it was typed in."""
    repository = _REPOSITORY.match(thread.url.lower())
    if repository and repository[1] in SUBJECT_OF_REPOSITORY:
        return SUBJECT_OF_REPOSITORY[repository[1]]
    report = thread.posts[0].text[:MAX_POST] if thread.posts else ""
    return next((package for sign, package in FORM_SIGNS if sign.search(report)), None)


def _mentions(claims: Iterable[Claim]) -> tuple[Mention, ...]:
    return tuple(Mention(claim.package, Version(claim.version.public)) for claim in claims)
