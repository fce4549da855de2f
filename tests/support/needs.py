"""Skipping a test on a machine that lacks what it needs."""

import os

import pytest


def needs(condition, what):
    """Skip where a machine lacks something, but never in CI, where a skip would pass unseen."""
    if condition:
        return
    if os.environ.get("CI"):
        pytest.fail(f"this test needs {what}, and CI must provide it")
    pytest.skip(f"needs {what}")
