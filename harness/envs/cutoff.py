"""The cut-off day: nothing that was uploaded after it goes into a lock."""

from collections.abc import Iterable
from datetime import date, timedelta

from harness.envs.candidates import listed_releases
from harness.envs.release import Release, ReleaseLookup
from harness.frameworks import packages as known
from harness.spec.environment import TODAY, Environment
from harness.spec.requirements import Requirement

# A pinned release is resolved as of this many days after its upload. That is long enough for
# companions that are uploaded a day late, whereas three months is already too long.
DAYS_AFTER_RELEASE = 4


def requirements_that_set_the_day(
    environment: Environment, own: list[Requirement], added: list[Requirement]
) -> list[Requirement]:
    """The requirements that set the cut-off day, and that win over other packages' bounds."""
    pins = [
        requirement
        for requirement in own + added
        if (requirement.exact or requirement.channel) and not requirement.marker
    ]
    if not environment.names_releases or set(pins) & set(own):
        return pins
    # With no pin to go by, one package leads at its newest. A framework with a bound is preferred.
    unmarked = [requirement for requirement in own if not requirement.marker]
    unmarked.sort(
        key=lambda requirement: (
            requirement.family not in known.HEADLINE,
            not requirement.specifier,
        )
    )
    return unmarked[:1] + pins


def accepts_future_releases(leads: list[Requirement], releases: ReleaseLookup) -> bool:
    """Whether a release that came out tomorrow would be taken."""
    return any(requirement.channel for requirement in leads) or any(
        requirement.allows(listed_releases(requirement.name, releases)[-1].version)
        for requirement in leads
        if not requirement.exact
    )


def named_day(environment: Environment) -> date | None:
    """The day that the user gave, if any. `today` is no limit."""
    given = environment.as_of
    return date.fromisoformat(given) if given and given != TODAY else None


def day_after(releases: Iterable[Release]) -> date | None:
    """The day as of which these releases are resolved. None if the index gives no dates."""
    days = [release.uploaded for release in releases if release.uploaded]
    return max(days) + timedelta(days=DAYS_AFTER_RELEASE) if days else None


def later_than(day: date | None, releases: Iterable[Release]) -> tuple[str, ...]:
    """The pinned packages to exempt from the cut-off: those that are later, or have no date."""
    later = (r.name for r in releases if day and (r.uploaded is None or r.uploaded > day))
    return tuple(dict.fromkeys(later))


def end_of_day(day: date) -> str:
    """The moment at which a day ends in UTC. uv would read a bare date in the local time zone."""
    return f"{day + timedelta(days=1)}T00:00:00Z"
