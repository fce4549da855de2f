"""A repro: a script, how its bug shows, its variants, and what the thread claims."""

import re
import signal
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from harness.errors import nearest
from harness.frameworks.logs import NAN_LOSS
from harness.spec.comparison import Comparison, metrics_of_other_cell
from harness.spec.patterns import MessagePattern, Pattern
from harness.spec.requirements import RequirementTexts
from harness.spec.validation import Backend, Device, Many, Mistake, UserTable
from harness.spec.verdicts import Verdict
from harness.value import Value

DEFAULT_VARIANT = "default"

_SIGNAL_SPELLINGS = {"SIGSEGFAULT": "SIGSEGV", "SIGABORT": "SIGABRT", "SIGIOT": "SIGABRT"}


def parse_signal(text: str) -> str:
    name = "SIG" + text.upper().removeprefix("SIG")
    name = _SIGNAL_SPELLINGS.get(name, name)
    if name not in signal.Signals.__members__:
        raise ValueError(f"unknown signal {text!r}.{nearest(name, signal.Signals.__members__)}")
    return name


def _word(value: Any) -> Any:
    """TOML numbers are welcome where a command line or a variable takes text."""
    if isinstance(value, str) and "\0" in value:
        raise ValueError("a NUL character cannot be passed to a script")
    return str(value) if type(value) in (int, float) else value


def parse_variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name):
        raise ValueError(f"{name!r} cannot be the name of an environment variable")
    return name


Word = Annotated[str, BeforeValidator(_word)]
Variables = dict[Annotated[str, AfterValidator(parse_variable_name)], Word]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class Symptom(UserTable):
    """How the bug shows. Every part that is given must hold."""

    output: Many[Pattern] = ()
    stdout: Many[Pattern] = ()
    stderr: Many[Pattern] = ()
    exception: MessagePattern | None = None
    signal: Annotated[str, AfterValidator(parse_signal)] | None = None
    timeout: bool = False
    memory: bool = False
    metric: Many[Comparison] = ()
    nan_loss: bool = False
    # From the reference.
    differs: bool = False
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
        return self.output + self.stdout + self.stderr + (NAN_LOSS,) * self.nan_loss


class Applies(UserTable):
    """Where a repro means something. An empty field sets no bound."""

    backends: Many[Backend] = ()
    devices: Many[Device] = ()
    releases: RequirementTexts = ()


class Steps(UserTable):
    """The script's arguments for each step. The reader gets the files that the writer wrote."""

    write: Many[Word]
    read: Many[Word]


class Reference(UserTable):
    """Where the right answers come from. A part that is left out is the cell's own."""

    environment: str | None = None
    backend: Backend | None = None
    device: Device | None = None

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.environment or self.backend or self.device):
            raise ValueError("a reference needs an environment, a backend or a device")
        return self


class Tolerance(UserTable):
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
    # Names of arrays and metrics. With none, all but those that measure time or memory.
    compare: Many[str] = ()


class Variant(Settings):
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
    says: str
    on: CellFilter = CellFilter()
    expect: Verdict | None = None
    output: Pattern | None = None
    metric: Comparison | None = None
    versus: CellFilter | None = None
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


class Repro(Value):
    name: str
    filename: str
    # How a report names the script in a command. It gives away no folder outside the project.
    path: str
    # How the user named it, for commands on their own terminal. It is not stored.
    typed_path: str = Field(default="", exclude=True)
    source: str
    # Of the script without its header, and of the files beside it.
    digest: str
    has_header: bool = True
    title: str
    upstream: str = ""
    dependencies: tuple[str, ...] = ()
    requires_python: str = ""
    # The backends that its imports allow, and the one that it sets for itself, if it does.
    backends: tuple[str, ...] = ()
    own_backend: str | None = None
    unknown_imports: tuple[str, ...] = ()
    variants: dict[str, Variant]
    claims: tuple[Claim, ...] = ()
    units: dict[str, str] = {}
    # The script and its neighbours, by relative path. They may be private, so are never stored.
    files: dict[str, bytes] = Field(default={}, exclude=True, repr=False)
