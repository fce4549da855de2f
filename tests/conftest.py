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
