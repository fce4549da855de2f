"""A thousand tests that do nothing, and import no framework."""

import pytest


@pytest.mark.parametrize("number", range(1000))
def test_nothing(number):
    pass
