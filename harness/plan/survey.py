"""A survey: a first look at a script with no header, on a few releases spread over the years."""

from contextlib import suppress

from packaging.version import Version

from harness.envs.candidates import candidates
from harness.envs.release import ReleaseLookup
from harness.errors import Unavailable
from harness.frameworks.defaults import survey_backends
from harness.frameworks.packages import HEADLINE, SURVEY_SERIES
from harness.plan.request import PlanRequest
from harness.plan.scripts import Script
from harness.spec.environment import Environment, from_requirements
from harness.spec.repro import Repro
from harness.spec.requirements import Requirement, parse_requirement

EARLIER_RELEASES = 3


def package_to_survey(script: Script, request: PlanRequest) -> str | None:
    """Whose releases to try. None if a header, the matrix or a flag says where the script runs."""
    user_chose = request.names_environments or request.profile or request.as_of or request.python
    names = [parse_requirement(text).name for text in script.repro.dependencies]
    if (
        user_chose
        or script.in_matrix
        or script.repro.has_header
        or script.repro.project
        or not names
    ):
        return None
    # The other packages of a suite are its tools, such as pytest.
    otherwise = None if script.repro.suite else names[0]
    return next((name for name in HEADLINE if name in names), otherwise)


def survey_environments(repro: Repro, package: str, releases: ReleaseLookup) -> list[Environment]:
    """A few earlier releases of the package, oldest first, and then `latest`."""
    imported = [parse_requirement(text).family for text in repro.dependencies]
    newest = f"{package}==latest"
    environments: dict[Version | None, Environment] = {
        version: from_requirements([Requirement(package, f"=={version}")])
        for version in _earlier_versions(package, releases)
    }
    environments[None] = Environment(name="latest", argument=newest, requirements=(newest,))
    if repro.own_backend:
        return list(environments.values())
    return [
        environment.replace(backends=survey_backends(package, version, imported))
        for version, environment in environments.items()
    ]


def _earlier_versions(package: str, releases: ReleaseLookup) -> list[Version]:
    """The last patch of a few series. The newest series is left out, since `latest` covers it."""
    with suppress(Unavailable):
        listed = [r.version for r in candidates(Requirement(package), releases) if r.pythons]
        patches = list({version.release[:2]: version for version in listed}.values())[:-1]
        chosen = [v for v in patches if v.release[:2] in SURVEY_SERIES.get(package, ())]
        # For a package that we know nothing about, every second one of the recent series.
        return chosen or patches[::-1][: 2 * EARLIER_RELEASES : 2][::-1]
    return []
