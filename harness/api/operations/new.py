"""`new`: write a repro from a script, a notebook or an issue. Nothing is run."""

import os
from typing import Annotated, Self

from pydantic import Field, model_validator

from harness.errors import InputError
from harness.files import write_atomically
from harness.frameworks.packages import PACKAGE_OF_IMPORT
from harness.intake.convert import Intake, take_in
from harness.intake.sources import read_thread, thread_of_text
from harness.spec.flag_types import UserPath
from harness.spec.inputs import Inputs, Text


class NewRequest(Inputs):
    """The arguments and flags of `new`."""

    positional = ("source",)

    # A file or a URL, or else the text itself.
    source: Text | None = None
    text: str | None = None
    output: UserPath
    block: Annotated[int, Field(ge=1)] | None = None
    force: bool = False

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.source is None) == (self.text is None):
            raise InputError("give a file or a URL, or else the text itself")
        return self


def write_repro(request: NewRequest) -> Intake:
    """Write the repro to the request's output. Returns its text, and notes on how it was made."""
    output = request.output
    if output.suffix != ".py":
        raise InputError(f"{output}: a repro is a script, so end its name in .py")
    if output.stem in PACKAGE_OF_IMPORT:
        raise InputError(f"{output}: this name would hide the package {output.stem}")
    if os.path.lexists(output) and not request.force:
        raise InputError(f"{output} exists. Choose another name, or pass --force to replace it")
    if request.source is None:
        thread = thread_of_text(request.text or "", "the text")
    else:
        thread = read_thread(request.source)
    intake = take_in(thread, request.block)
    write_atomically(output, intake.text)
    return intake
