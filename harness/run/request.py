"""What a runner is asked to do."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from harness.envs.lock import Lock
from harness.spec.repro import Project


@dataclass(frozen=True)
class SuiteRequest:
    """Which of a file's tests pytest is to run. `Suite` explains the first three fields."""

    only: tuple[str, ...]
    found_in: str | None
    runs_itself: bool
    # The names of those that are left after a process died. Empty for the first process.
    remaining: tuple[str, ...] = ()


@dataclass(frozen=True)
class Request:
    """One run of one script. It names no path, so it can run on any machine."""

    lock: Lock
    # The script's name in `files`, which are laid out in its working folder.
    script: str
    files: dict[str, bytes]
    args: tuple[str, ...]
    variables: dict[str, str]
    backend: str
    device: str
    timeout_seconds: float
    memory_bytes: int
    network: bool = False
    # How many GPUs it needs, and which ones it has been given.
    gpus: int = 0
    gpu_ids: tuple[str, ...] = ()
    # Patterns to look for in the part of a log that is too long to keep.
    watch: tuple[str, ...] = ()
    # Whether to hand back the files that the script writes.
    collect: bool = False
    # The script's leading imports, if it may be forked from a process that has run them.
    imports: str = ""
    # For a fork whose result is only a guess: the imports' objects are not torn down at its exit.
    skip_teardown: bool = False
    # Whether its result could show that its imports had to compile something.
    needs_all_bytecode: bool = True
    # The package among its files that is to look installed.
    project: Project | None = None
    # For a file of tests, which pytest runs in place of Python.
    tests: SuiteRequest | None = None
    # For a guess: the files of a package, by their paths in site-packages, which hide the lock's.
    layer: dict[str, bytes] = field(default_factory=dict)

    @property
    def is_fresh(self) -> bool:
        """Whether the script must start in a new Python, and may not be forked."""
        return not self.imports

    @property
    def fork_group(self) -> Hashable:
        """A key shared by all requests that one parent can serve. None for a fresh request."""
        if self.is_fresh:
            return None
        files = frozenset((name, hash(data)) for name, data in self.data_files.items())
        place = self.lock.digest, self.backend, self.device, self.memory_bytes
        return self.imports, files, frozenset(self.variables.items()), place, self.hidden_modules

    @property
    def hidden_modules(self) -> frozenset[str]:
        """The top-level modules of its lock that its layer takes the place of."""
        entries = (path.removesuffix("/__init__.py").removesuffix(".py") for path in self.layer)
        return frozenset(entries).intersection([*self.lock.versions, *self.lock.built_modules])

    @property
    def script_path(self) -> str:
        """The script's name as Python's argument, where a leading dash would be read as a flag."""
        return f"./{self.script}" if self.script.startswith("-") else self.script

    def fresh(self) -> "Request":
        """The same request, for a new Python."""
        return replace(self, imports="")

    @property
    def data_files(self) -> dict[str, bytes]:
        """The files that are not Python code."""
        return {name: data for name, data in self.files.items() if not self._is_code(name)}

    @property
    def sources(self) -> tuple[bytes, ...]:
        """The contents of the script and of the Python files beside it."""
        return tuple(data for name, data in self.files.items() if self._is_code(name))

    def _is_code(self, name: str) -> bool:
        return name == self.script or name.endswith(".py")

    @property
    def own_modules(self) -> set[str]:
        """The names under which Python could import its files."""
        installed = self.project.distributions if self.project else ()
        beside = {name.partition("/")[0].partition(".")[0] for name in self.files}
        return beside.union(*(distribution.modules for distribution in installed))
