"""A repro: a script, how its bug shows, its variants, and what the thread claims."""

import re
import signal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, model_validator

from harness.errors import nearest
from harness.frameworks.logs import NAN_LOSS
from harness.spec.assignments import without_secrets
from harness.spec.comparison import Comparison, metrics_of_other_cell
from harness.spec.patterns import MessagePattern, Pattern
from harness.spec.requirements import RequirementTexts
from harness.spec.validation import Backend, Device, Many, Mistake, UserTable
from harness.spec.verdicts import Verdict
from harness.value import Value

DEFAULT_VARIANT = "default"

_SIGNAL_SPELLINGS = {"SIGSEGFAULT": "SIGSEGV", "SIGABORT": "SIGABRT", "SIGIOT": "SIGABRT"}


def parse_signal(text: str) -> str:
    """A signal's usual name: `SIGSEGV` for `segv` or `segfault`."""
    name = "SIG" + text.upper().removeprefix("SIG")
    name = _SIGNAL_SPELLINGS.get(name, name)
    if name not in signal.Signals.__members__:
        raise ValueError(f"unknown signal {text!r}.{nearest(name, signal.Signals.__members__)}")
    return name


def _word(value: Any) -> Any:
    """An argument or a variable's value as text. A TOML number is turned into one."""
    if isinstance(value, str) and "\0" in value:
        raise ValueError("a NUL character cannot be passed to a script")
    return str(value) if type(value) in (int, float) else value


def parse_variable_name(name: str) -> str:
    """The name itself, if an environment variable can have it. Otherwise raises ValueError."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError(f"{name!r} cannot be the name of an environment variable")
    return name


Word = Annotated[str, BeforeValidator(_word)]
Variables = dict[Annotated[str, AfterValidator(parse_variable_name)], Word]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Symptom(UserTable):
    """How the bug shows. Every part that is given must hold."""

    # Patterns for a line of either stream, or of one.
    output: Many[Pattern] = ()
    stdout: Many[Pattern] = ()
    stderr: Many[Pattern] = ()
    exception: MessagePattern | None = None
    signal: Annotated[str, AfterValidator(parse_signal)] | None = None
    timeout: bool = False
    memory: bool = False
    metric: Many[Comparison] = ()
    nan_loss: bool = False
    # Whether the arrays or metrics must differ from the reference's.
    differs: bool = False
    # Whether a framework that does not import counts as the bug, and not as `unavailable`.
    during_import: bool = False

    @model_validator(mode="before")
    @classmethod
    def _pattern_alone(cls, data: Any) -> Any:
        return {"output": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _can_be_seen(self) -> Self:
        endings = sum(map(bool, (self.exception, self.signal, self.timeout, self.memory)))
        if endings > 1:
            raise ValueError(
                "a script ends one way: give one of exception, signal, timeout, memory"
            )
        if not (endings or self.patterns or self.metric or self.differs):
            raise ValueError("an empty symptom would match anything: give a pattern or an ending")
        if any(map(metrics_of_other_cell, self.metric)):
            raise Mistake("a symptom sees one cell: only a claim can read versus.NAME", "metric")
        return self

    @property
    def patterns(self) -> tuple[str, ...]:
        """Every pattern that this symptom looks for in the logs."""
        return self.output + self.stdout + self.stderr + (NAN_LOSS,) * self.nan_loss


class Applies(UserTable):
    """The backends, devices and releases on which a repro is run. An empty field sets no bound."""

    backends: Many[Backend] = ()
    devices: Many[Device] = ()
    releases: RequirementTexts = ()


class Steps(UserTable):
    """The script's arguments for each step. The reader gets the files that the writer wrote."""

    write: Many[Word]
    read: Many[Word]


class Reference(UserTable):
    """Where the right answers come from. A part that is left out is the cell's own."""

    environment: Annotated[str, PlainSerializer(without_secrets, str)] | None = None
    backend: Backend | None = None
    device: Device | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.environment or self.backend or self.device):
            raise ValueError("a reference needs an environment, a backend or a device")
        return self


class Tolerance(UserTable):
    """How far a value may be from the reference's, as in `numpy.isclose`."""

    rtol: float = Field(default=1e-4, ge=0, allow_inf_nan=False)
    atol: float = Field(default=1e-5, ge=0, allow_inf_nan=False)


class Settings(UserTable):
    """What a repro sets for all of its variants, and a variant may set again."""

    args: Many[Word] = ()
    env: Variables = {}
    symptom: Symptom | None = None
    applies: Applies = Applies()
    gpus: int = Field(default=0, ge=0)
    timeout: Seconds | None = None
    network: bool = False
    steps: Steps | None = None
    reference: Reference | None = None
    tolerance: Tolerance = Tolerance()
    # The arrays and metrics to compare. With none, all but those that measure time or memory.
    compare: Many[str] = ()


class Variant(Settings):
    """One way to run a repro's script: as it is, with a workaround, or as a control."""

    role: Literal["repro", "workaround", "control"] = "repro"
    about: str = ""


class CellFilter(UserTable):
    """The cells that a claim is about."""

    variant: Many[str] = ()
    releases: RequirementTexts = ()
    backend: Backend | None = None
    device: Device | None = None
    platform: str | None = None


class Claim(UserTable):
    """A statement from the bug's thread, with what some cells must show for it to be true."""

    # The statement, in words.
    says: str
    on: CellFilter = CellFilter()
    expect: Verdict | None = None
    output: Pattern | None = None
    metric: Comparison | None = None
    # The cells that `metric` reads as versus.NAME.
    versus: CellFilter | None = None
    # Why no cell can check it.
    untestable: str | None = None

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if bool(self.expect or self.output or self.metric) == bool(self.untestable):
            raise ValueError("a claim needs expect, output or metric, or else untestable")
        if self.expect == "unavailable":
            raise Mistake("an unavailable cell is no evidence, so it cannot be expected", "expect")
        if bool(metrics_of_other_cell(self.metric or "0")) != (self.versus is not None):
            raise ValueError("`versus` and a metric that reads versus.NAME go together")
        return self


class Executable(bytes):
    """The contents of a file that has its executable bit set."""


class Suite(Value):
    """What makes a repro a file of tests, which pytest runs, with a verdict for each test."""

    # How the ids of its tests start: `test_model.py`, with folders only if another file needs that.
    label: str
    # What follows the first `::` in each pytest id that was asked for. Empty for the whole file.
    only: tuple[str, ...] = ()
    # The folder that was searched for it, from the root. None if the file itself was named.
    found_in: str | None = None
    # Whether it starts its own tests, so that it can run as a script where there is no pytest.
    runs_itself: bool = False
    # If it ran in a whole tree of files: a hash of that tree's place, and one of its contents.
    root: str = ""
    contents: str = ""
    # How many files of tests that tree has, so that a report can say when only some ran.
    files_in_tree: int = 0


class Distribution(Value):
    """A package that is installed from the project's folder, and never looked up on an index."""

    name: str
    # Empty for a folder with no packaging.
    version: str = ""
    # The top-level names that it makes importable.
    modules: tuple[str, ...] = ()
    # By group, and then by name.
    entry_points: dict[str, dict[str, str]] = {}


class Project(Value):
    """The user's own package, which `--project` installs beside a repro."""

    name: str
    # How a command names its folder.
    path: str
    # The folders that its modules are imported from, relative to its root, which is `.`.
    import_roots: tuple[str, ...] = ()
    # The folder of each package whose name is not that folder's.
    renamed: dict[str, str] = {}
    # Its own, and then those of its dependencies that it names by a path.
    distributions: tuple[Distribution, ...] = ()
    # Its dependencies with those of its tests, as it declares them.
    requirements: tuple[str, ...] = ()
    requires_python: str = ""
    # Where each of those comes from that must not be looked up on the user's index, in words.
    elsewhere: dict[str, str] = {}
    # For those that come from another index, a hash of its address, which may hold a password.
    indexes: dict[str, str] = {}


class Repro(Value):
    """A bug's script, with its header's settings and what was read off its code."""

    name: str
    # Its name in `files`. That is a path from the root if it has a project, or is a suite in one.
    filename: str
    # How a report names the script in a command. It gives away no folder outside the project.
    path: str
    # How the user named it, for commands on their own terminal. It is not stored.
    typed_path: str = Field(default="", exclude=True)
    # Where it lies on this machine. It is not stored either.
    file_path: str = Field(default="", exclude=True)
    source: str
    # A hash of the script without its header, and of the files beside it.
    digest: str
    has_header: bool = True
    title: str
    # The URL of the bug's report.
    upstream: str = ""
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""
    # The backends that its imports allow, and the one that it sets for itself, if it does.
    backends: tuple[str, ...] = ()
    own_backend: str | None = None
    # Whether it sets that backend whatever happens, so that no flag can choose another.
    insists_on_backend: bool = False
    # Imports that no known package provides, if the header lists no dependencies.
    unknown_imports: tuple[str, ...] = ()
    variants: dict[str, Variant]
    claims: tuple[Claim, ...] = ()
    # By metric.
    units: dict[str, str] = {}
    # A sentence on what the script reaches for and does not get. Empty if it gets everything.
    left_behind: str = ""
    suite: Suite | None = None
    project: Project | None = None
    # If it lies in a checkout: the modules there that it gets from its environment instead.
    installed: tuple[str, ...] = ()
    # From --slower: the share by which it may be slower than on its reference.
    slower: float | None = None
    # The script and its neighbours, by relative path. They may be private, so are never stored.
    files: dict[str, bytes] = Field(default={}, exclude=True, repr=False)
