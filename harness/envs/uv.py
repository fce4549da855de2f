"""Calling uv, and turning its failures into one-line errors."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from subprocess import CompletedProcess

from uv import find_uv_bin

from harness.envs.cache import user_wheel_cache
from harness.envs.certificates import bundle
from harness.envs.network import NETWORK_VARIABLE, is_offline
from harness.envs.outages import LOGIN, OFFLINE, explain, unreachable
from harness.envs.programs import Programs
from harness.envs.release import IndexDown
from harness.envs.settings import IndexSettings, without_urls
from harness.envs.undated import exemptions, undated_packages
from harness.envs.uv_config import uv_config
from harness.errors import Cause, NoWheel, Unavailable

# These, and the network's. The user's other uv variables could change what is resolved.
_KEPT = re.compile(r"UV_(NO_CACHE|LOCK_TIMEOUT|PYTHON_INSTALL_\w+)")
_UNREACHABLE = re.compile(
    r"Failed to (fetch|download(?! and build))|Request failed|error sending request"
    r"|[Nn]etwork (was|connectivity is) disabled|HTTP status (server|client) error"
)
# uv takes a refused login for a package that does not exist, and gives the status in a hint.
_REFUSED = re.compile(r"401 Unauthorized|403 Forbidden|Missing credentials")
# The index answered, and lacks one file.
_MISSING_FILE = re.compile(r"HTTP status client error \((404 Not Found|410 Gone)\)")
_OTHER_PLATFORMS = re.compile(r"no wheels with a matching platform tag")
# uv's account of a failure starts from its cause.
_FIRST_BLAMED = re.compile(
    r"(?:Failed to (?:download and )?build `|Because "
    r"(?:(?:there (?:is|are) no|only the following|all) versions? of |only )?)([\w.-]+)"
)


class NoSolution(Unavailable):
    """The requirements contradict each other."""

    cause: Cause = "no-solution"


class NoSolutionHere(NoWheel, NoSolution):
    """The requirements lead to a release that has wheels only for other platforms."""


class Uv:
    """Runs uv with the user's index settings. `programs.stop()` ends every call."""

    def __init__(self, settings: IndexSettings, wheel_cache: Path | None = None) -> None:
        self.settings = settings
        self.wheel_cache = wheel_cache or user_wheel_cache()
        self.programs = Programs()
        # Read once, like the settings, so that every call in a session sees the same ones.
        self.variables = (
            _own_variables() | settings.variables | {"NO_COLOR": "1", "UV_NO_WRAP": "1"}
        )
        self.variables["UV_CACHE_DIR"] = str(self.wheel_cache)

    def __call__(
        self,
        *arguments: str | Path,
        files: Mapping[str, str] | None = None,
        keep_open: Sequence[int] = (),
        exempt: Callable[[set[str], str], set[str]] | None = None,
    ) -> str:
        """uv's output. It runs in a folder that holds just `files`.

        Under `--exclude-newer`, uv drops files that have no upload time. It is then run again with
        no limit on those of their packages that `exempt` picks, given them and the output. By
        default that is all of them, if uv failed with the index at hand.
        """
        exempted: set[str] = set()
        while True:
            done = self._run([*arguments, *exemptions(exempted)], files or {}, keep_open)
            dropped = undated_packages(done.stderr) - exempted
            if exempt:
                dropped = dropped and exempt(dropped, "" if done.returncode else done.stdout)
            elif not done.returncode or "--offline" in arguments:
                break
            if not dropped:
                break
            exempted |= dropped
        if done.returncode:
            failure = uv_failure(done.stderr)
            if isinstance(failure, IndexDown) and is_offline(self.variables):
                raise IndexDown(unreachable(OFFLINE))
            raise failure
        return done.stdout

    def _run(
        self, arguments: list[str | Path], files: Mapping[str, str], keep_open: Sequence[int]
    ) -> CompletedProcess[str]:
        # Given a file, uv reads no other. This one has no name, as it may hold credentials.
        with (
            tempfile.TemporaryDirectory(prefix="repro-matrix-") as folder,
            tempfile.TemporaryFile() as config,
        ):
            config.write(uv_config(self.settings).encode())
            config.seek(0)
            for name, text in files.items():
                Path(folder, name).write_text(text, encoding="utf-8")
            command = [find_uv_bin(), *arguments, f"--config-file=/dev/fd/{config.fileno()}"]
            return self.programs.run(
                command,
                self.variables | self._trust(Path(folder)),
                cwd=folder,
                keep_open=[*keep_open, config.fileno()],
            )

    def _trust(self, folder: Path) -> dict[str, str]:
        """The variables that give uv the user's certificate authorities."""
        if self._bundle is None:
            return {}
        if sys.platform == "darwin" and not self.settings.certificates:
            # Only uv can read the keychain.
            return {"UV_SYSTEM_CERTS": "1"}
        (folder / "certificates.pem").write_text(self._bundle, encoding="latin-1")
        return {"SSL_CERT_FILE": str(folder / "certificates.pem"), "SSL_CERT_DIR": ""}

    @cached_property
    def _bundle(self) -> str | None:
        return bundle(self.settings)


def _own_variables() -> dict[str, str]:
    """Those of this process's variables that uv may see."""
    return {
        name: value
        for name, value in os.environ.items()
        if _KEPT.fullmatch(name)
        or NETWORK_VARIABLE.fullmatch(name)
        or not name.startswith(("UV_", "PYTHON", "VIRTUAL_ENV"))
    }


def uv_failure(stderr: str) -> Unavailable:
    """uv's error as one line, without URLs or paths."""
    text = without_urls(stderr)
    report = re.split(r"^(?:error:|\s*×)", text, maxsplit=1, flags=re.MULTILINE)[-1]
    report = re.split(r"^\s*(?:hint:|help:|\[stdout\]|\[stderr\])", report, flags=re.MULTILINE)[0]
    line = " ".join(re.sub(r"\s*(?:cause:|Caused by:|╰─▶|├─▶)", ":", report).split())
    line = re.sub(r"(?<![\w>])/[^\s`'\"]+/", "…/", line).replace("::", ":")
    line = line if len(line) <= 400 else f"{line[:200]} … {line[-190:]}"
    if "No space left" in text:
        return Unavailable("the disk is full")
    if _MISSING_FILE.search(text):
        return Unavailable(f"the index lists a file that it does not have: {line}")
    if _UNREACHABLE.search(report) and (cause := explain(report)):
        return IndexDown(unreachable(cause))
    if "Failed to build" not in report and (refused := _REFUSED.search(text)):
        return IndexDown(f"the package index wants a login ({refused[0]}). {LOGIN}")
    if "No solution found" in text and not _UNREACHABLE.search(text):
        return (NoSolutionHere if _OTHER_PLATFORMS.search(report) else NoSolution)(line)
    if _UNREACHABLE.search(text):
        return IndexDown(unreachable(line))
    return Unavailable(line or "uv was stopped")


def first_blamed(failure: Unavailable) -> str | None:
    """The package that a `uv_failure` names as the one that could not be found or built."""
    match = _FIRST_BLAMED.search(str(failure))
    return match[1] if match else None
