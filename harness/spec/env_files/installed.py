"""Packages in a list of what is installed that belong to the machine, and not to an index."""

from harness.frameworks.packages import PLATFORM_BUILDS
from harness.spec.env_files.listing import Listing
from harness.spec.requirements import Requirement

# Colab and Linux distributions install these. The index has no such release, or a stranger's.
_OF_A_SYSTEM = frozenset(
    [
        "google-colab",
        "python-apt",
        "apturl",
        "brlapi",
        "cloud-init",
        "command-not-found",
        "cupshelpers",
        "distro-info",
        "language-selector",
        "louis",
        "screen-resolution-extra",
        "ubuntu-advantage-tools",
        "ubuntu-drivers-common",
        "ubuntu-pro-client",
        "ufw",
        "unattended-upgrades",
        "usb-creator",
        "xkit",
    ]
)
# These have wheels for one system only, and `pip freeze` gives them no marker.
_OF_ONE_PLATFORM = frozenset(
    {"pywin32", "pypiwin32", "pywinpty", "windows-curses", *PLATFORM_BUILDS}
)


def is_placeholder(pin: Requirement) -> bool:
    """Whether it installs nothing: Debian's stray `pkg-resources`, or the old `sklearn` alias."""
    return pin.name in ("pkg-resources", "scikit-learn") and (pin.exact or "").startswith("0.0")


def set_machine_apart(listing: Listing) -> None:
    """Leave out a system's own packages. If there are any, the rest may be the system's too."""
    own = [one for one in listing.requirements if one.name in _OF_A_SYSTEM]
    for requirement in own:
        listing.requirements.remove(requirement)
        listing.withhold(requirement.name, "part of Colab or of a Linux distribution")
    unmarked = {one.name for one in listing.requirements if not one.marker}
    listing.optional |= unmarked & _OF_ONE_PLATFORM
    # pip writes `===` for a version that breaks the standard, as a distribution's often do.
    listing.optional.update(r.name for r in listing.requirements if r.specifier.startswith("==="))
    if listing.withheld & _OF_A_SYSTEM:
        listing.optional.update(one.name for one in listing.requirements)
        listing.gaps = "fill"
