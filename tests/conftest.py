import gc
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from support.index import Index
from support.project import Project
from support.standins import publish_standins

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

TESTS = Path(__file__).parent


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests that start the command, so that `-m "not e2e"` leaves a quick set."""
    for item in items:
        folder = item.path.relative_to(TESTS).parts[0]
        if folder in ("e2e", "released", "acceptance") or "project" in item.fixturenames:
            item.add_marker("e2e")


def pytest_collection_finish():
    """What is loaded by now lives to the end, so no collection of garbage need look through it."""
    gc.freeze()


@pytest.fixture
def index():
    with Index() as index:
        publish_standins(index)
        yield index


@pytest.fixture
def project(tmp_path, index):
    project = Project(tmp_path, index)
    yield project
    project.close()
