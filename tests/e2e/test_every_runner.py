"""What every runner must do. Most scripts share one command, and each has a test of its own."""

import fcntl
import json
import subprocess
import sys
import textwrap
import uuid
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import pytest
from support import engine, shop
from support.cheap_search import check_cheap_search
from support.index import Index
from support.needs import needs
from support.project import PATIENCE_SECONDS, Project
from support.real_pytest import publish_pytest
from support.standins import module, publish_standins


@dataclass(frozen=True)
class Runner:
    isolation: str
    flags: tuple = ()
    variables: dict = field(default_factory=dict)

    def run(self, project, *args, env=None):
        """The cells by script, and what the command said beside them."""
        done = project.cli("run", "--json", *self.flags, *args, env=self.variables | (env or {}))
        assert done.returncode in (0, 3), done.stderr
        return {cell["repro"]: cell for cell in json.loads(done.stdout)["cells"]}, done.stderr


RUNNERS = {
    "sandbox": Runner("namespaces"),
    "bare": Runner("none", variables={"REPRO_MATRIX_SANDBOX": "off"}),
    "docker": Runner("container", flags=("--runner", "docker", "--python", "3.11")),
}


@pytest.fixture(scope="module", params=RUNNERS)
def runner(request):
    if request.param == "sandbox":
        needs(sys.platform == "linux", "Linux namespaces")
    if request.param == "docker":
        engine.needs_engine()
    return RUNNERS[request.param]


@pytest.fixture
def project(project):
    yield project
    clear_away(project)


def clear_away(project):
    if (project.cache / "containers").exists():
        engine.clear_away(project.cache)


def script(code, *settings):
    header = ["/// script", "dependencies = []", "[tool.repro]", *settings, "///"]
    imports = "import os, signal, subprocess, sys, time\n"
    return "".join(f"# {line}\n" for line in header) + imports + textwrap.dedent(code)


def log(cell, stream="stdout"):
    return Path(cell[stream]).read_bytes()


BUG = 'symptom = "the bug"'
HANG = "time.sleep(600)"
EAT = "hoard = b'x' * 400_000_000\ntime.sleep(600)"
# On the command line of every descendant, so that they can be found from outside.
MARK = f"descendant-{uuid.uuid4().hex}"
SPAWN = f"""
def spawn(code, **options):
    code = "import os, signal, time\\n" + code + "\\nopen('ready', 'w').close(); time.sleep(600)"
    subprocess.Popen([sys.executable, "-S", "-c", code, "{MARK}"], **options)
    while not os.path.exists("ready"):
        time.sleep(0.01)
    os.remove("ready")
spawn("signal.signal(signal.SIGTERM, signal.SIG_IGN)")
spawn("os.fork() and os._exit(0)", start_new_session=True)
print("spawned")
"""
# It changes its id too fast to be listed, but holds a lock for as long as it lives.
HOP = """
import fcntl
held = open(os.path.expanduser("~/.cache/held"), "w")
fcntl.flock(held, fcntl.LOCK_EX)
end = time.monotonic() + 30
while time.monotonic() < end and not os.fork():
    os.setsid()
    time.sleep(0.001)
os._exit(0)
"""
OWN_FOLDERS = """
print(os.listdir("."), os.listdir(os.path.expanduser("~")), os.listdir(os.environ["TMPDIR"]))
for folder in (".", os.path.expanduser("~"), os.environ["TMPDIR"]):
    open(os.path.join(folder, "litter"), "w").close()
"""
SET_JAX = "os.environ['KERAS_BACKEND'] = 'jax'\n"
CATCH = "try:\n    __import__({!r})\nexcept Exception as error:\n    print(repr(error))\n"

SCRIPTS = {
    "clean": script("print('fine')", BUG),
    "reproduced": script("print('the bug')\nos.abort()", BUG),
    "failed": script("raise KeyError('other')", BUG),
    "streams": script(
        "for n in range(20000):\n    print('out', n)\n    print('err', n, file=sys.stderr)\n"
        "sys.stdout.write('last words')\nos.abort()"
    ),
    "any_bytes": script("os.write(1, bytes(range(256)) + b'\\nthe bug \\xff')", BUG),
    "bad_name": script("raise ValueError(os.fsdecode(b'caf\\xe9'))"),
    "traps_term": script(
        f"signal.signal(signal.SIGTERM, lambda *_: os._exit(0))\n{HANG}", "timeout = 1", BUG
    ),
    "chatters": script("while True:\n    print('.')\n    time.sleep(0.01)", "timeout = 1"),
    "aborts": script("os.abort()", "symptom = { signal = 'SIGABRT' }"),
    "exits_134": script("sys.exit(134)", "symptom = { signal = 'SIGABRT' }"),
    "hangs": script(HANG, "timeout = 1", "symptom = { timeout = true }"),
    "hangs_not_killed": script(HANG, "timeout = 1", "symptom = { signal = 'SIGKILL' }"),
    "eats": script(EAT, "symptom = { memory = true }"),
    "eats_not_killed": script(EAT, "symptom = { signal = 'SIGKILL' }"),
    "eats_briefly": script("hoard = b'x' * 100_000_000\nos._exit(0)"),
    "eats_in_child": script(f"os.fork() and {HANG}\n{EAT}"),
    "killed": script("os.kill(os.getpid(), 9)", "symptom = { memory = true }"),
    "reads_stdin": script("print(repr(sys.stdin.read()))"),
    "litters_1": script(OWN_FOLDERS),
    "litters_2": script(OWN_FOLDERS),
    "paths": script(
        "import keras, json\nprint(os.environ, sys.path, sys.executable, keras, json)\n"
        "print(os.path.dirname(os.getcwd()))\nopen(os.path.abspath('missing'))"
    ),
    "lookalikes": script("print('rnn/cell/work/kernel site/downloads/data')"),
    "variables": script(
        "import json\nprint(json.dumps(dict(os.environ)))", "env = { FROM_HEADER = 'yes' }"
    ),
    "settings_file": script(
        "del os.environ['KERAS_BACKEND']\nimport keras\nprint(keras.backend.backend())"
    ),
    "sets_backend": script(f"{SET_JAX}import keras\nprint('the bug')", BUG),
    "sets_backend_unread": script(
        "os.environ['KERAS_' + 'backend'.upper()] = 'jax'\nimport keras\nprint('the bug')", BUG
    ),
    "sets_backend_for_child": script(
        f"{SET_JAX}subprocess.check_call([sys.executable, '-c', 'import keras'])", BUG
    ),
    "broken": script("import tf_keras", BUG),
    "broken_caught": script(CATCH.format("tf_keras"), BUG),
    "broken_below_caught": script(CATCH.format("addon"), BUG),
    "broken_broad": script("import tf_keras", "symptom = 'Error'"),
    "broken_same_type": script("import tf_keras", "symptom = { exception = 'TypeError' }"),
    "missing_caught": script(CATCH.format("torch"), BUG),
    "broken_is_symptom": script("import tf_keras", "symptom = 'Descriptors cannot'"),
    "leaves_descendants": script(f"{SPAWN}spawn('os.setsid()', env={{}})"),
    "hops": script(HOP, "network = true"),
    "kills_parent": script(f"{SPAWN}os.kill(os.getppid(), 9)\nos.abort()", BUG),
}


@contextmanager
def new_project(root):
    with Index() as index, closing(Project(root, index)) as project:
        publish_standins(index)
        broken = module("tf_keras", "1.0", "raise TypeError('Descriptors cannot be created')")
        index.publish("addon", "1.0", files=broken | module("addon", "1.0", "import tf_keras"))
        yield project
        clear_away(project)


@dataclass
class Batch:
    cells: dict
    said: str
    root: Path


@pytest.fixture(scope="module")
def batch(runner, tmp_path_factory):
    root = tmp_path_factory.mktemp("batch")
    with new_project(root) as project:
        for name, text in SCRIPTS.items():
            project.write(f"scripts/{name}.py", text)
        project.write("home/.keras/keras.json", '{"backend": "jax"}')
        shell = {
            "HOME": project.path / "home",
            "TF_USE_LEGACY_KERAS": "1",
            "PYTHONWARNINGS": "ignore",
            "KERAS_BACKEND": "jax",
            "XLA_FLAGS": "--from-shell",
            "SERVICE_TOKEN": "not-for-scripts",
        }
        flags = ["--env", "keras==3.6.0 tensorflow jax addon", "--backend", "tensorflow"]
        flags += ["--memory", "100MB", "--set", "XLA_FLAGS=--from-flag", "--jobs", "4"]
        yield Batch(*runner.run(project, "scripts", *flags, env=shell), root)


@pytest.mark.parametrize(
    ("name", "verdict", "reason"),
    [
        ("clean", "clean", ""),
        ("reproduced", "reproduced", ""),
        ("failed", "failed", "KeyError: 'other'"),
        ("bad_name", "failed", "ValueError: caf\\udce9"),
        ("traps_term", "failed", "timed out after 1 s"),
        ("chatters", "failed", "timed out after 1 s"),
        ("aborts", "reproduced", ""),
        ("exits_134", "failed", "exit status 134"),
        ("hangs", "reproduced", ""),
        ("hangs_not_killed", "failed", "timed out after 1 s"),
        ("eats", "reproduced", ""),
        ("eats_not_killed", "failed", "out of memory (the cap is 100 MB)"),
        ("eats_briefly", "failed", "out of memory (the cap is 100 MB)"),
        ("eats_in_child", "failed", "out of memory (the cap is 100 MB)"),
        ("killed", "failed", "killed by SIGKILL"),
    ],
)
def test_each_way_to_end_has_its_own_verdict_and_reason(batch, name, verdict, reason):
    assert (batch.cells[name]["verdict"], batch.cells[name]["reason"]) == (verdict, reason)


def test_a_result_records_its_isolation(batch, runner):
    assert batch.cells["clean"]["isolation"] == runner.isolation


def test_the_streams_are_kept_apart_and_whole_through_an_abort(batch):
    cell = batch.cells["streams"]
    assert log(cell) == b"".join(b"out %d\n" % n for n in range(20000)) + b"last words"
    assert log(cell, "stderr") == b"".join(b"err %d\n" % n for n in range(20000))


def test_any_bytes_are_kept_and_searched(batch):
    assert log(batch.cells["any_bytes"]) == bytes(range(256)) + b"\nthe bug \xff"
    assert batch.cells["any_bytes"]["verdict"] == "reproduced"


def test_stdin_is_closed(batch):
    assert log(batch.cells["reads_stdin"]) == b"''\n"


@pytest.mark.parametrize("name", ["litters_1", "litters_2"])
def test_a_cell_has_its_own_working_folder_and_home(batch, name):
    assert log(batch.cells[name]).decode() == f"['{name}.py'] [] []\n"
    assert not list(batch.root.rglob("litter"))


def test_logs_hold_no_path_of_the_host(batch):
    cell = batch.cells["paths"]
    text = (log(cell) + log(cell, "stderr")).decode() + cell["reason"]
    assert "<env>/lib/" in text
    assert cell["reason"].endswith("'<work>/missing'")
    for path in {str(batch.root), f"{Path.home()}/", sys.base_prefix} - {"/usr", "/usr/local"}:
        assert path not in text


def test_text_that_only_looks_like_a_path_is_left_alone(batch):
    assert log(batch.cells["lookalikes"]) == b"rnn/cell/work/kernel site/downloads/data\n"


def test_the_shell_stays_out_and_the_run_names_what_may_matter(batch):
    seen = json.loads(log(batch.cells["variables"]))
    assert not seen.keys() & {"TF_USE_LEGACY_KERAS", "PYTHONWARNINGS", "SERVICE_TOKEN"}
    assert seen["KERAS_BACKEND"] == "tensorflow"
    assert seen["PIP_REQUIRE_VIRTUALENV"] == "1"
    for name in ("TF_USE_LEGACY_KERAS", "PYTHONWARNINGS", "KERAS_BACKEND"):
        assert name in batch.said
    assert "SERVICE_TOKEN" not in batch.said
    assert "XLA_FLAGS" not in batch.said


def test_a_flag_and_the_header_let_a_variable_in(batch):
    seen = json.loads(log(batch.cells["variables"]))
    assert (seen["XLA_FLAGS"], seen["FROM_HEADER"]) == ("--from-flag", "yes")


def test_the_users_keras_settings_stay_out(batch):
    assert log(batch.cells["settings_file"]) == b"tensorflow\n"


@pytest.mark.parametrize("name", [name for name in SCRIPTS if name.startswith("sets_backend")])
def test_a_script_that_sets_its_backend_is_never_shown_under_another(batch, name):
    cell = batch.cells[name]
    assert (cell["backend"], cell["verdict"]) == ("tensorflow", "unavailable")
    assert "jax backend" in cell["reason"]


@pytest.mark.parametrize(
    "name", ["broken", "broken_caught", "broken_below_caught", "broken_broad", "broken_same_type"]
)
def test_a_framework_that_does_not_import_is_unavailable(batch, name):
    cell = batch.cells[name]
    assert cell["verdict"] == "unavailable"
    assert cell["reason"] == "tf_keras does not import: TypeError: Descriptors cannot be created"


def test_a_framework_that_is_missing_is_unavailable_though_the_script_catches_it(batch):
    assert batch.cells["missing_caught"]["verdict"] == "unavailable"


def test_a_failing_import_can_be_the_symptom(batch):
    assert batch.cells["broken_is_symptom"]["verdict"] == "reproduced"


def test_no_descendant_outlives_its_cell(batch):
    assert log(batch.cells["leaves_descendants"]) == b"spawned\n"
    assert batch.cells["leaves_descendants"]["verdict"] == "clean"
    assert not [p for p in psutil.process_iter(["cmdline"]) if MARK in (p.info["cmdline"] or ())]


def test_a_descendant_that_keeps_forking_is_gone_too(batch, runner):
    assert batch.cells["hops"]["verdict"] == "clean"
    if runner.isolation == "container":
        free = 'flock --nonblock "$(ls */.cache/held)" echo free'
        assert engine.in_volumes(batch.root / "cache", free) == b"free\n"
        return
    [path] = batch.root.rglob("held")
    with path.open() as held:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_a_script_that_kills_its_parent_costs_at_most_its_own_cell(batch, runner):
    cell = batch.cells["kills_parent"]
    if runner.isolation == "none":
        assert cell["verdict"] == "unavailable"
        assert "supervisor died" in cell["reason"]
    else:
        assert (cell["verdict"], cell["reason"]) == ("failed", "killed by SIGABRT")
    assert batch.cells.keys() == SCRIPTS.keys()


VANDAL = """
import packaging
site = os.path.dirname(os.path.dirname(packaging.__file__))
print("tried")
for path in (packaging.__file__, os.path.join(site, "installed.py")):
    try:
        with open(path, "a") as file:
            file.write("\\nprint('vandalised')\\n")
    except OSError:
        pass
"""
WITNESS = """
import importlib.util, packaging
print(importlib.util.find_spec("installed"))
"""


def test_a_write_into_site_packages_reaches_no_other_cell_or_cache(runner, project):
    project.write("vandal.py", script(VANDAL))
    project.write("witness.py", script(WITNESS))
    first, second = ("--env", "packaging==24.1"), ("--env", "packaging==24.1 widget")
    cells, _ = runner.run(project, "vandal.py", "witness.py", *first, "--jobs", "1")
    assert log(cells["vandal"]) == b"tried\n"
    assert log(cells["witness"]) == b"None\n"
    cells, _ = runner.run(project, "witness.py", *second)
    assert log(cells["witness"]) == b"None\n"
    if runner.isolation == "container":
        counts = "find . -path '*/packaging/__init__.py' -exec grep -c vandalised {} ';'"
        assert set(engine.in_volumes(project.cache, counts).split()) == {b"0"}
        return
    cached = list(project.uv_cache.rglob("packaging/__init__.py"))
    assert cached
    assert not [path for path in cached if "vandalised" in path.read_text()]


def test_repeat_finds_a_flaky_cell_and_gives_the_count(runner, project):
    # The cache of downloads is all that one attempt can leave to the next.
    code = """
    folder = os.path.expanduser("~/.cache")
    earlier = len(os.listdir(folder))
    os.mkdir(os.path.join(folder, str(earlier)))
    print("the bug" if earlier % 2 else "fine")
    """
    project.write("flaky.py", script(code, BUG, "network = true"))
    cell = runner.run(project, "flaky.py", "--env", "widget", "--repeat", "5")[0]["flaky"]
    assert (cell["verdict"], cell["reproduced"], cell["attempts"]) == ("flaky", 2, 5)
    assert cell["reason"] == "reproduced in 2 of 5 attempts"


FLOOD = """
block = (b"x" * 999 + b"\\n") * 1000
for number in range(int(os.environ["MEGABYTES"])):
    sys.stdout.buffer.write(block)
    if number == int(os.environ["MEGABYTES"]) // 2:
        sys.stdout.buffer.write(b"the bug\\nanother sign\\n")
"""
# A process's peak memory starts from its parent's, so the command gets a small parent.
MEASURED = f"""
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "harness", *sys.argv[1:]], timeout={PATIENCE_SECONDS})
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)
"""


@pytest.mark.acceptance
def test_a_gigabyte_of_output_costs_bounded_memory_and_disk(project):
    project.write("flood.py", script(FLOOD, BUG))
    flags = ("--json", "--env", "widget", "--set", "MEGABYTES=1000")
    done = subprocess.run(
        [sys.executable, "-c", MEASURED, "run", "flood.py", *flags],
        cwd=project.path,
        env=project.environ,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    [cell] = json.loads(done.stdout)["cells"]
    peak = int(done.stderr.splitlines()[-1]) * (1024 if sys.platform == "linux" else 1)
    assert (cell["verdict"], cell["matched"]) == ("reproduced", ["the bug"])
    assert b"bytes are cut here" in log(cell)
    assert peak < 500e6
    assert sum(path.stat().st_size for path in project.path.rglob("*")) < 30e6


def test_editing_the_symptom_reruns_a_cell_only_if_its_log_was_cut(project):
    def run(symptom):
        for name, megabytes in (("long", 20), ("short", 1)):
            project.write(f"{name}.py", script(FLOOD, symptom, f"env.MEGABYTES = {megabytes}"))
        return RUNNERS["sandbox"].run(project, "long.py", "short.py", "--env", "widget")[0]

    before, after = run(BUG), run("symptom = 'another sign'")
    assert [cell["matched"] for cell in after.values()] == [["another sign"]] * 2
    assert after["long"]["stdout"] != before["long"]["stdout"]
    assert after["short"]["stdout"] == before["short"]["stdout"]


def test_a_project_is_installed_from_a_copy(runner, project):
    shop.write_shop(project)
    cells, _ = runner.run(project, *shop.WORDS)
    assert log(cells["check"]).decode() == shop.PRINTED, log(cells["check"], "stderr")
    assert (project.path / "data/price.txt").read_text() == "42"


def test_an_abort_in_one_test_loses_no_other(runner, project, index):
    publish_pytest(index)
    project.write("test_it.py", "import os\ndef test_a(): os.abort()\ndef test_b(): pass\n")
    cells, _ = runner.run(project, "test_it.py")
    outcomes = [(test["verdict"], test["reason"]) for test in cells["test_it"]["tests"]]
    assert outcomes == [("failed", "killed by SIGABRT"), ("clean", "")]


def test_a_bisect_guesses_at_releases_that_it_does_not_install(runner, project):
    check_cheap_search(project, *runner.flags, env=runner.variables)
