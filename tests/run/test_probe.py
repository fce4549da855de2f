"""Under the supervisor and the probe, a script must see what plain `python script.py` shows it."""

import ast
import subprocess
from contextlib import closing

import pytest
from support.standins import keras_files, module, tensorflow_files
from support.ways_to_fail import HANDLED, REPORTING, failing_scripts

from harness.envs.cache import Cache
from harness.envs.pythons import Pythons
from harness.envs.settings import read_settings
from harness.envs.uv import Uv
from harness.judge.signature import failure
from harness.run.local.runner import LocalRunner
from harness.run.observation import BrokenImport, RaisedException
from harness.run.request import Request
from harness.spec.environment import from_argument

pytestmark = pytest.mark.e2e

PACKAGES = {
    **keras_files("3.6.0"),
    **tensorflow_files("2.17.0"),
    **module("packaging", "24.1"),
    **module("tf_keras", "2.17.0", "import tensorflow"),
    **module("jax", "0.4", "import packaging\nraise RuntimeError('no jaxlib')"),
    **module("torch", "2.0", "import os\nos.abort()"),
    **module("old", "1.0", "import warnings\nwarnings.warn('old', stacklevel=2)"),
    **module("tolerant", "1.0", "try:\n    import jax\nexcept RuntimeError:\n    pass"),
    "keras-3.6.0.dist-info/METADATA": "",
}
SCRIPTS = {
    "identity": "import sys\nprint(__name__, __file__, __spec__, sys.argv, sorted(globals()))",
    "path": "import sys\nprint(sys.path, sys.flags.no_site, sys.gettrace())",
    "traceback": "def fail():\n    raise ValueError('no')\nfail()",
    "failing import": "import jax",
    "missing import": "import nowhere",
    "syntax error": "def (",
    "warnings": "import old, warnings\nwarnings.warn('mine')",
    "a failed child": (
        "import json, os, pickle, subprocess, sys\n"
        "status = subprocess.call([sys.executable, '-c', 'raise SystemExit(3)'])\n"
        "print([status], json.dumps(status), type(pickle.loads(pickle.dumps(status))), os.system)\n"
        "subprocess.check_call([sys.executable, '-c', 'raise SystemExit(3)'])"
    ),
    "a thread": "import threading\nthreading.Thread(target=lambda: 1 / 0, name='t').start()",
    "order of imports": (
        "import sys, keras\n"
        "print([name for name in sys.modules if name not in ('atexit', 'sitecustomize')])\n"
        "print(type(keras.__spec__), type(keras.__loader__))"
    ),
}


class Interpreter:
    def __init__(self, root, version):
        uv, cache = Uv(read_settings()), Cache(root / "cache")
        pythons = Pythons(uv, Cache.of_user() / "pythons", print)
        self.venv, self.work = root / "venv", root / "work"
        subprocess.run([pythons.get(version), "-m", "venv", "--without-pip", self.venv], check=True)
        for name, text in PACKAGES.items():
            path = self.venv / "lib" / f"python{version}" / "site-packages" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        self.work.mkdir()
        self.version, self.python = version, self.venv / "bin" / "python"
        self.runner = LocalRunner(uv, pythons, cache, None)
        self.lock = self.runner.inspect(from_argument(str(self.python)))
        code = "import sys; print(sys.base_prefix)"
        self.base = self.plainly(code).stdout.strip()

    def watched(self, code, **variables):
        request = Request(
            lock=self.lock,
            script="script.py",
            files={"script.py": code.encode()},
            args=("--flag", "two words"),
            variables=variables,
            backend="tensorflow",
            device="cpu",
            timeout_seconds=120,
            memory_bytes=10**9,
        )
        return self.runner.run(request)

    def plainly(self, code):
        (self.work / "script.py").write_text(code)
        return subprocess.run(
            [self.python, "script.py", "--flag", "two words"],
            cwd=self.work,
            env={"LANG": "C.UTF-8", "HOME": str(self.work), "PYTHONDONTWRITEBYTECODE": "1"},
            capture_output=True,
        )

    def with_placeholders(self, log):
        log = log.replace(bytes(self.work), b"<work>").replace(bytes(self.venv), b"<env>")
        return log if self.base in (b"/usr", b"/usr/local") else log.replace(self.base, b"<python>")


@pytest.fixture(scope="module", params=["3.6", "3.7", "3.11", "3.13"])
def python(request, tmp_path_factory):
    interpreter = Interpreter(tmp_path_factory.mktemp("probe"), request.param)
    with closing(interpreter.runner):
        yield interpreter


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_script_behaves_as_under_plain_python(python, name):
    plain, watched = python.plainly(SCRIPTS[name]), python.watched(SCRIPTS[name])
    assert plain.stdout or plain.stderr
    assert watched.stdout == python.with_placeholders(plain.stdout)
    assert watched.stderr == python.with_placeholders(plain.stderr)
    assert watched.ending.status == plain.returncode


@pytest.mark.parametrize("given", [{}, {"PYTHONPATH": "/first:/second"}])
def test_the_probe_leaves_nothing_in_the_variables(python, given):
    printed = python.watched("import os\nprint(dict(os.environ))", **given).stdout
    variables = ast.literal_eval(printed.decode())
    assert variables.get("PYTHONPATH") == given.get("PYTHONPATH")
    assert not [name for name in variables if name.startswith("REPRO_MATRIX")]


def test_notes_survive_an_abort(python):
    observation = python.watched("import keras, os\nos.abort()")
    assert observation.ending.signal == "SIGABRT"
    assert observation.seen.python.startswith(f"{python.version}.")
    assert observation.seen.packages == {"keras": "3.6.0"}
    assert observation.seen.loaded == {"keras": "3.6.0", "tensorflow": "2.17.0"}
    assert observation.seen.backends == ("tensorflow",)
    assert observation.seen.broken_import is None


def test_tf_keras_is_noted_even_while_open_is_patched(python):
    seen = python.watched("import builtins\nbuiltins.open = None\nimport tf_keras").seen
    assert seen.loaded == {"tf_keras": "2.17.0", "tensorflow": "2.17.0"}


def test_an_abort_inside_an_import_is_laid_to_that_import(python):
    assert python.watched("import torch").seen.broken_import == BrokenImport(module="torch")


def test_a_failed_import_is_noted_though_the_script_catches_it(python):
    seen = python.watched("try:\n    import jax\nexcept Exception:\n    pass").seen
    error = RaisedException(type="RuntimeError", message="no jaxlib")
    assert seen.broken_import == BrokenImport(module="jax", error=error)


def test_a_package_may_try_a_framework_and_do_without_it(python):
    assert python.watched("import tolerant").seen.broken_import is None


def test_no_way_to_fail_goes_unseen_on_this_python(python):
    # Before Python 3.8 only the log tells of a thread's error.
    ways = [way for way in REPORTING if way != "silently" or python.version not in ("3.6", "3.7")]
    scripts = failing_scripts(python.version, count=1, reporting=ways)
    assert [name for name, code in scripts.items() if not failure(python.watched(code))] == []


def test_an_error_that_the_script_expects_is_no_failure_on_this_python(python):
    failures = {name: failure(python.watched(code)) for name, code in HANDLED.items()}
    assert failures == dict.fromkeys(HANDLED, "")


def test_a_failure_among_many_that_were_handled_is_noted(python):
    observation = python.watched(HANDLED["many_futures_read"] + "        pool.submit(int, 'x')")
    assert failure(observation).startswith("ValueError: invalid literal")


def test_an_exception_is_noted_if_the_script_prints_it_and_not_otherwise(python):
    seen = python.watched(
        "import json, logging\n"
        "for say in (print, logging.exception, lambda _: print('fine')):\n"
        "    try:\n"
        "        {print: lambda: json.loads('x'), logging.exception: lambda: int('x')}[say]()\n"
        "    except Exception as error:\n"
        "        say(error)"
    ).seen
    names = [(error.module, error.type) for error in seen.printed]
    assert names == [("json.decoder", "JSONDecodeError"), ("", "ValueError")]
