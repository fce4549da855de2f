"""What uv is told in order to install a lock."""

from datetime import date

from harness.envs.cutoff import end_of_day
from harness.envs.lock import Lock
from harness.envs.undated import exemptions


def install_arguments(lock: Lock) -> list[str]:
    """uv's arguments for installing a lock whose text is in lock.txt."""
    arguments = ["pip", "sync", "lock.txt", "--allow-empty-requirements"]
    if lock.untrusted:
        arguments.append("--no-build")
    if lock.as_of:
        # The lock fixes the packages. The date is for the tools that build an old sdist.
        arguments.append(f"--exclude-newer={end_of_day(date.fromisoformat(lock.as_of))}")
        arguments += exemptions(lock.packages)
    return arguments
