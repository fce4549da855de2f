"""Platforms, and the Pythons that a wheel serves on them."""

import platform
import re
import sys
from collections.abc import Collection
from datetime import date

from packaging.tags import Tag

# uv's name for each platform. The glibc is that of the default container image.
UV_PLATFORMS = {
    "linux-x86_64": "x86_64-manylinux_2_36",
    "linux-aarch64": "aarch64-manylinux_2_36",
    "macos-x86_64": "x86_64-apple-darwin",
    "macos-arm64": "aarch64-apple-darwin",
}

# In order of preference, each with the time from which most projects had wheels for it.
# 3.11 and 3.7 come early because between them they run every TensorFlow from 1.13 on, and
# results that share a Python are easier to compare.
PYTHONS = {
    "3.11": date(2023, 1, 1),
    "3.12": date(2024, 1, 1),
    "3.13": date(2025, 1, 1),
    "3.14": date(2026, 1, 1),
    "3.15": date(2027, 1, 1),
    "3.7": date(2018, 10, 1),
    "3.8": date(2020, 1, 1),
    "3.9": date(2021, 1, 1),
    "3.10": date(2022, 1, 1),
    "3.6": date(2017, 1, 1),
}


def host_platform() -> str:
    """This machine's platform, such as `linux-x86_64` or `macos-arm64`."""
    return f"{'macos' if sys.platform == 'darwin' else sys.platform}-{platform.machine()}"


def minor(python: str) -> str:
    """`3.11` for `3.11.7`."""
    return ".".join(python.split(".")[:2])


def preferred_python(allowed: Collection[str], day: date) -> str:
    """The first allowed Python that was in common use on `day`, or else the first allowed."""
    pythons = [python for python in PYTHONS if python in allowed]
    return next((python for python in pythons if PYTHONS[python] <= day), pythons[0])


def pythons_served(tag: Tag, target: str) -> set[str]:
    """The Pythons that can install a wheel with this tag on the platform `target`."""
    system, _, machine = target.partition("-")
    pattern = rf"macosx_.*_({machine}|universal2|intel)" if system == "macos" else ""
    if not re.fullmatch(f"any|{pattern or rf'(many)?linux.*_{machine}'}", tag.platform):
        return set()
    match = re.fullmatch(r"(py|cp)3(\d*)", tag.interpreter)
    if not match or tag.abi.endswith("t"):
        return set()
    oldest = int(match[2] or 0)
    if match[1] == "cp" and tag.abi != "abi3":
        return {f"3.{oldest}"} & PYTHONS.keys()
    return {python for python in PYTHONS if int(python[2:]) >= oldest}
