"""The test index and the stand-ins must behave as the real ones do, or other tests mislead."""

import subprocess
import sys

import pytest
import requests
from uv import find_uv_bin


def install(project, *args):
    command = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--target", ".", *args]
    return subprocess.run(
        command, cwd=project.path, env=project.environ, capture_output=True, text=True
    )


def python(project, code, **variables):
    variables["HOME"] = str(project.path)
    return subprocess.check_output(
        [sys.executable, "-S", "-c", code], cwd=project.path, env=variables, text=True
    ).split()


def test_uv_installs_from_the_index_as_of_a_day(project):
    done = install(project, "tensorflow-cpu", "jax", "widget", "--exclude-newer", "2024-02-01")
    assert done.returncode == 0, done.stderr
    code = "import keras, widget; print(keras.__version__, widget.__version__, widget.work())"
    assert python(project, code) == ["2.15.0", "1.0.0", "42"]


def test_the_keras_stand_in_takes_its_backend_from_the_variable_and_then_the_file(project):
    assert install(project, "keras", "tensorflow", "jax").returncode == 0
    code = "import keras, sys; print(keras.backend.backend(), 'jax' in sys.modules)"
    assert python(project, code) == ["tensorflow", "False"]
    project.write(".keras/keras.json", '{"backend": "jax"}')
    assert python(project, code) == ["jax", "True"]
    assert python(project, code, KERAS_BACKEND="tensorflow") == ["tensorflow", "False"]


def test_an_index_with_credentials_serves_only_those_who_have_them(project, index):
    index.credentials = ("reader", "p@ss word")
    assert install(project, "widget").returncode != 0
    project.environ["UV_DEFAULT_INDEX"] = index.url_with_credentials
    assert install(project, "widget").returncode == 0
    assert "/files/widget-1.5.0-py3-none-any.whl" in index.requests


def test_an_index_that_is_down_answers_503_or_hangs_up(index):
    with requests.Session() as session:
        session.trust_env = False
        index.down = True
        assert session.get(index.url + "widget/").status_code == 503
        index.down = "closed"
        with pytest.raises(requests.ConnectionError):
            session.get(index.url + "widget/")
