"""The only imports of the harness's internals in this folder. Mend them when a module moves.

test_released_noxfile.py imports from the harness too, but those names are public and must stay.
"""

from harness.cli.main import verbs
from harness.envs.lock import Lock


def root_command():
    """The click group that holds every verb."""
    return verbs


def lock_digest(stored):
    """The digest of a lock, given as it stands in a manifest."""
    return Lock.model_validate(stored).digest
