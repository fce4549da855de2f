"""Calling git, with nothing asked of the user and no housekeeping."""

import os
import re
import signal
from pathlib import Path

from harness.envs.programs import Programs
from harness.errors import Unavailable
from harness.spec.source_packages import without_logins
from harness.text import decode, one_line, shortened

# A hook's variables would point git at another repository. Those for logins and proxies stay.
_OTHER_REPOSITORY = re.compile(
    r"GIT_(DIR|COMMON_DIR|WORK_TREE|INDEX_FILE|NAMESPACE|PREFIX|SHALLOW_FILE|GRAFT_FILE"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH)"
)
_SETTINGS = (
    *("core.fsmonitor=false", "gc.auto=0", "maintenance.auto=false", "log.showSignature=false"),
    "fetch.writeCommitGraph=false",
    # A download that stalls for half a minute is given up.
    *("http.lowSpeedLimit=1", "http.lowSpeedTime=30"),
)


class GitFailed(Unavailable):
    """git exited with an error. The message is its own."""


class Git:
    """Runs git in one folder. If `objects` is given, whatever git fetches is kept there."""

    def __init__(self, programs: Programs, folder: Path, objects: Path | None = None) -> None:
        self._programs = programs
        self._folder = folder
        self._variables = {
            name: value
            for name, value in os.environ.items()
            if not _OTHER_REPOSITORY.fullmatch(name)
        } | {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
        if objects:
            self._variables["GIT_OBJECT_DIRECTORY"] = str(objects)

    def __call__(self, *arguments: str, timeout: float | None = None) -> str:
        """What git prints, without the last newline. Raises GitFailed."""
        return decode(self.raw(*arguments, timeout=timeout)).removesuffix("\n")

    def or_empty(self, *arguments: str) -> str:
        """What git prints, or nothing if it fails, which is how many commands say "none"."""
        try:
            return self(*arguments)
        except GitFailed:
            return ""

    def raw(self, *arguments: str, given: bytes = b"", timeout: float | None = None) -> bytes:
        """The bytes that git prints when it reads `given`. Raises GitFailed."""
        command = ["git", *(word for one in _SETTINGS for word in ("-c", one)), *arguments]
        try:
            done = self._programs.run_for_bytes(
                command, self._variables, cwd=self._folder, given=given, timeout=timeout
            )
        except FileNotFoundError:
            raise Unavailable("git is not installed, and a source needs it") from None
        if done.returncode == -signal.SIGKILL and timeout:
            raise GitFailed(f"nothing came within {timeout:g} s")
        if done.returncode:
            raise GitFailed(_first_error(decode(done.stderr)))
        return done.stdout


def _first_error(stderr: str) -> str:
    lines = [line for line in stderr.splitlines() if line and not line.startswith("warning:")]
    words = re.sub(r"^(fatal|error): ", "", lines[0]) if lines else "git failed"
    return shortened(one_line(without_logins(words)), 300).rstrip(".")
