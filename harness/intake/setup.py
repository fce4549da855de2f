"""Where a reporter saw the bug: releases, backends and devices."""

from dataclasses import dataclass, field

from packaging.version import Version


@dataclass(frozen=True)
class Mention:
    """A version as a report gives it, which need not be a release."""

    # The package's everyday name.
    package: str
    # With two parts, as in `2.16`, it is a series, and with one a generation. Version takes `2.16`
    # and `2.16.0` for equal, so look at `len(version.release)`. A nightly has `.devYYYYMMDD`, or
    # `.dev0` if its day is not known.
    version: Version


@dataclass(frozen=True)
class Setup:
    """What a report says of where its bug shows, and where it does not."""

    # Each is likeliest first.
    failing: tuple[Mention, ...] = ()
    working: tuple[Mention, ...] = ()
    failing_backends: tuple[str, ...] = ()
    working_backends: tuple[str, ...] = ()
    # The packages that it says fail as "nightly", "master" or "latest", with no number.
    at_newest: tuple[str, ...] = ()
    # The framework that it is about, if its tracker or its form says so.
    subject: str | None = None
    # The words that tie it to a GPU or another accelerator. Empty if none do.
    device: str = ""
    # Whether those words say only that the reporter's machine has one, as a form's field does.
    device_only_listed: bool = False
    # The system that it says the bug is particular to, such as `Windows`. Empty if none.
    system: str = ""
    # Variables that it says to set, such as TF_USE_LEGACY_KERAS, of those that are known.
    variables: dict[str, str] = field(default_factory=dict)
