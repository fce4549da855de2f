"""The steps from an environment's file to its lock."""

from collections.abc import Callable
from typing import TypeVar

from harness.envs.file_terms import for_one_target, settled, with_public_builds
from harness.envs.gaps import Compile, with_gaps_filled
from harness.envs.lock_inputs import LockInputs
from harness.envs.platforms import PYTHONS, minor
from harness.envs.release import ReleaseLookup
from harness.envs.settings import IndexSettings
from harness.envs.uv import NoSolution
from harness.spec.env_files.markers import Target, holds

T = TypeVar("T")


def lock_of_file(
    inputs: LockInputs,
    settings: IndexSettings,
    releases: ReleaseLookup,
    compile_: Compile,
    resolve: Callable[[LockInputs], T],
) -> T:
    """What `resolve` makes of the file as it is written, or else of `_loosened` inputs."""
    inputs = settled(inputs, settings, releases)
    if _skips_the_usual_python(inputs):
        inputs = for_one_target(inputs, releases)
    try:
        return resolve(with_gaps_filled(inputs, releases, compile_))
    except NoSolution:
        if (loosened := _loosened(inputs, releases)) == inputs:
            raise
    return resolve(with_gaps_filled(loosened, releases, compile_))


def _skips_the_usual_python(inputs: LockInputs) -> bool:
    """Whether the usual Python gets none of its lines, as from `poetry export` for an older one."""
    usual = Target(minor(inputs.environment.python or next(iter(PYTHONS))), inputs.platform)
    requirements = inputs.environment.parsed_requirements
    return bool(requirements) and not any(holds(one.marker, usual) for one in requirements)


def _loosened(inputs: LockInputs, releases: ReleaseLookup) -> LockInputs:
    """The inputs without the local versions that an index may lack, and on a Python that fits."""
    environment = inputs.environment
    requirements = environment.parsed_requirements
    # Lines with markers had no say in the choice of the day and the Python.
    if environment.is_frozen and any(one.marker for one in requirements):
        inputs = for_one_target(inputs, releases)
    # A hash stands for one build and no other.
    return with_public_builds(inputs, {one.name for one in requirements} - set(environment.hashes))
