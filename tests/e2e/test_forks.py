"""A forked cell against the same cell in a fresh process, on a stand-in for a framework."""

import json
import shutil
import sys
import textwrap
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from support.cells import with_header
from support.index import Index
from support.needs import needs
from support.project import PATIENCE_SECONDS, Project
from support.standins import module, publish_standins
from support.waiting import wait_until

# WAY in a cell's variables adds one of the lines below to its import.
FRAMEWORK = """
import atexit, os, random, sys, tempfile, uuid, warnings

print("importing on stdout")
print("importing on stderr", file=sys.stderr)
warnings.warn("importing warns")
assert 1 is 1
PID, TOKEN = os.getpid(), uuid.uuid4().hex
random.random(), tempfile.mktemp()
PRIVATE = random.Random()
for folder in (os.environ["HOME"], tempfile.gettempdir(), "/tmp"):
    with open(os.path.join(folder, "settings"), "w") as file:
        file.write("from the import")
atexit.register(print, "the framework's exit handler")
os.register_at_fork(after_in_child=lambda: print("the framework saw a fork"))
kept = []

class Noisy:
    def __init__(self, action):
        self.action, self.itself = action, self
    def __del__(self):
        self.action()

def fail():
    raise ValueError("from the framework")

def __getattr__(name):
    if name == "chatty":
        print("looked up")
    elif name == "deprecated":
        warnings.warn("deprecated", DeprecationWarning, stacklevel=2)
    else:
        raise AttributeError(name)

exec(os.environ.get("WAY", ""))
"""
IMPORTS = "import os, signal, sys, time\nimport tf_keras\n"

LOOK_AROUND = """
import socket
proc = "/" + "proc"  # Written out, it would keep the script fresh.
print(os.getpid(), os.getppid(), os.getsid(0), os.getuid(), tf_keras.PID)
print(sorted(filter(str.isdigit, os.listdir(proc))), sorted(os.listdir(proc + "/self/fd")))
for process in ("1", "self"):
    lines = open(f"{proc}/{process}/status").readlines()
    print([line for line in lines if line.startswith(("Cap", "NoNewPrivs"))])
print([line for line in lines if line.startswith(("SigBlk", "SigIgn", "SigCgt"))])
print(open(proc + "/self/limits").read(), sorted(os.environ.items()), repr(sys.stdin.read()))
print([name for _, name in socket.if_nameindex()], os.ttyname(os.openpty()[1]))
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
for folder in ("/", "/dev", proc + "/sys/kernel/hostname", sys.prefix, tf_keras.__file__):
    print(os.access(folder, os.W_OK))
print(sorted(os.listdir("..")), os.listdir("."))
"""
LITTER = """
for folder in (".", os.environ["HOME"], os.environ["TMPDIR"], "/tmp", "/dev/shm"):
    print(os.path.exists(folder + "/litter"), end=" ")
    if os.path.exists(folder + "/settings"):
        print(open(folder + "/settings").read(), end=" ")
    for name in ("litter", "settings"):
        with open(f"{folder}/{name}", "w") as file:
            file.write("from a cell")
print(tf_keras.kept)
tf_keras.kept.append(1)
"""
ALIKE = {
    "prints": "print('fine')",
    "raises": "def call():\n    tf_keras.fail()\ncall()",
    "stack": "import traceback\ntraceback.print_stack()",
    "exits_3": "sys.exit(3)",
    "exits_with_words": "sys.exit('no')",
    "exits_at_once": "os._exit(4)",
    "exit_handlers": "import atexit\natexit.register(print, 'mine')\natexit.register(int, 'x')",
    "thread_outlives": "import threading\nthreading.Timer(0.05, print, ['late']).start()",
    "own_teardown": "def bye(print=print): print('bye')\nlast = tf_keras.Noisy(bye)",
    "framework_teardown": "tf_keras.kept.append(tf_keras.Noisy(lambda e=os._exit: e(7)))",
    "forks": "if not os.fork():\n    os._exit(0)\nos.waitid(os.P_ALL, 0, os.WEXITED)",
    "identity": "print(__name__, __file__, sys.argv, sys.path, os.listdir('.'))\n"
    "print(getattr(sys, 'orig_argv', None))\n"
    "print(type(sys.argv), sorted(globals()), [m for m in sys.modules if 'repro' in m])\n"
    "print(type(__loader__), vars(__loader__), __spec__, __cached__, sys.getprofile())",
    "reads_itself": "import inspect\ndef f(): pass\nprint(inspect.getsource(f), open(__file__))",
    "file_is_gone_at_exit": "import atexit\natexit.register(lambda: print(sorted(globals())))",
    "recursion": "def f(n):\n    try: f(n + 1)\n    except RecursionError: print(n)\nf(0)",
    "line_ends": "print(repr('''a\r\nb\rc'''))\r\n1 / 0",
    "-dash": "print(__file__, sys.argv, sys.path[0])\n1 / 0",
    "spawns": "import multiprocessing as m\nif __name__ == '__main__':\n"
    "    child = m.get_context('spawn').Process()\n    child.start()\n    child.join()",
    "holds_a_zip": r"print(b'PK\x05\x06' + b'\0' * 18, __file__ in sys.path_importer_cache)",
    "set_order": "print({16, 8, 0}, [n for n in {128, 64, 32}])",
    "imports_more": "from tf_keras import chatty",
    "neighbour": "import helper\nprint(helper.WORD, open('data.txt').read())",
    "signals_parent": "for n in (2, 9, 15):\n    os.kill(os.getppid(), n)\nprint('alive')",
    "looks_around": LOOK_AROUND,
    "litters": LITTER,
}
# No fork is tried, or its answer is not taken.
DOUBTED = {
    "waits_for_a_child": "if not os.fork():\n    os._exit(0)\nos.wait()",
    "aborts": "os.abort()",
    "hangs": "time.sleep(600)",
    # It may be killed at any moment after this line, so it must have nothing left to print.
    "eats": "hoard = b'x' * 95_000_000\nos._exit(0)",
    "does_not_compile": "return",
    "missing_import": "from collections import Missing",
    "reports_memory": "print('METRIC rss_mb=1')",
}
UNSAFE_IMPORTS = {
    "thread": "import _thread, time; _thread.start_new_thread(time.sleep, (600,))",
    "process": "import subprocess; child = subprocess.Popen(['sleep', '600'])",
    "open_file": "log = open('log', 'w')",
    "shared_memory": "import mmap; shared = mmap.mmap(-1, 1)",
    "seeded": "random.seed(0)",
    "seeded_generator": "generator = random.Random(0)",
    "generator_seeded_later": "generator = random.Random(); generator.seed(0)",
    "own_kind_of_generator": "generator = type('Own', (random.Random,), {})()",
    "copied_generator": "import copy; generator = copy.deepcopy(random.Random(0))",
    "arguments": "print(sys.argv[1:])",
    "name": "NAME = sys.argv[0]",
    "hidden_search": "sys.path_importer_cache.clear()",
    "keeps_arguments": "from sys import argv",
    "fifo": "os.mkfifo('/tmp/fifo')",
    "moves": "os.chdir('/')",
    "path": "sys.path.insert(0, '/')",
    "fails": "raise TypeError('broken')",
    "crashes": "os.abort()",
    "hangs": "import time; time.sleep(600)",
    "eats": "import time; hoard = b'x' * 200_000_000; time.sleep(600)",
    "neighbour": "import helper",
    "optional_neighbour": "try: import helper; print('found')\nexcept ImportError: pass",
}
TWICE = "variants.again.args = ['--other', 'é']"


def script(code, *settings, imports=IMPORTS):
    return with_header("\n".join(["dependencies = []", "[tool.repro]", *settings]), imports) + (
        textwrap.dedent(code) + "\n"
    )


def publish(index, version="1.0", day="2024-01-10", more=""):
    index.publish(
        "addon", version, day, module("tf_keras", version, FRAMEWORK + more) | {"plain.py": ""}
    )


def log(cell, stream="stdout"):
    return Path(cell[stream]).read_text()


def answer(cell):
    fields = {name: cell[name] for name in ("verdict", "reason", "signature", "loaded", "packages")}
    return fields | {stream: log(cell, stream) for stream in ("stdout", "stderr")}


@pytest.fixture(scope="module", autouse=True)
def linux():
    needs(sys.platform == "linux", "Linux namespaces")


@pytest.fixture(scope="module")
def both_ways(tmp_path_factory):
    """Each script's cells as they run by default, and with --fresh."""
    with Index() as index, closing(Project(tmp_path_factory.mktemp("forks"), index)) as project:
        publish_standins(index)
        publish(index)
        scripts = {name: script(code, TWICE) for name, code in ALIKE.items()}
        scripts |= {name: script(code) for name, code in DOUBTED.items()}
        scripts |= {
            f"unsafe_{name}": script(
                "if 0: import helper", f"env.WAY = {json.dumps(way)}", "args = ['x']"
            )
            for name, way in UNSAFE_IMPORTS.items()
        }
        for name in ("chatty", "deprecated"):
            imports = f"from tf_keras import {name}\nimport keras\n"
            scripts[f"unsafe_{name}"] = script("", imports=imports).replace("[]", '["keras"]')
        scripts["early_error"] = script("", imports="from typing import Missing\nimport tf_keras\n")
        for name in ("hangs", "unsafe_hangs"):
            scripts[name] = scripts[name].replace("[tool.repro]", "[tool.repro]\n# timeout = 3")
        project.write("helper.py", "WORD = 'beside'")
        project.write("data.txt", "data")
        for name, text in scripts.items():
            project.write(f"{name}.py", text)
        ways = []
        for flags in ((), ("--fresh",)):
            limits = ("--memory", "100MB", "--jobs", "4")
            cells = project.run(
                *(f"./{n}.py" for n in scripts), "--env", "addon", *limits, *flags, "--rerun"
            )
            ways.append({name: [c for c in cells if c["repro"] == name] for name in scripts})
        return ways


@pytest.mark.parametrize("name", ALIKE)
def test_a_fork_does_to_the_byte_what_a_fresh_process_does(both_ways, name):
    forked, fresh = (way[name] for way in both_ways)
    assert [cell["started"] for cell in forked + fresh] == ["forked"] * 2 + ["fresh"] * 2
    assert list(map(answer, forked)) == list(map(answer, fresh))
    assert log(forked[1]).startswith("importing on stdout\n")


@pytest.mark.parametrize("python", ["3.7", "3.13"])
def test_old_and_new_pythons_take_a_script_through_the_placeholder(project, index, python):
    publish(index)
    names = (
        "identity",
        "stack",
        "raises",
        "recursion",
        "file_is_gone_at_exit",
        "-dash",
        "set_order",
    )
    paths = [project.write(f"{name}.py", script(ALIKE[name])) for name in names]
    forked, fresh = (
        project.run(*map(str, paths), "--env", "addon", "--python", python, *flags)
        for flags in ((), ("--fresh",))
    )
    assert {(cell["started"], cell["python"].rpartition(".")[0]) for cell in forked} == {
        ("forked", python)
    }
    assert list(map(answer, forked)) == list(map(answer, fresh))


@pytest.mark.parametrize("name", ["chatty", "deprecated", "name", "optional_neighbour"])
def test_imports_that_are_refused_a_fork_did_work(both_ways, name):
    assert both_ways[0][f"unsafe_{name}"][0]["verdict"] == "clean"


def test_the_scripts_that_look_at_their_sandbox_saw_all_of_it(both_ways):
    forked = both_ways[0]
    assert forked["looks_around"][1]["verdict"] == "clean"
    assert "CapBnd:\\t0000000000000000" in log(forked["looks_around"][1])
    assert "True" not in log(forked["litters"][1])
    assert log(forked["litters"][1]).count("from the import") == 3
    assert forked["framework_teardown"][0]["reason"].startswith("exit status 7")


@pytest.mark.parametrize(
    "name",
    [*DOUBTED, "early_error", *(f"unsafe_{n}" for n in (*UNSAFE_IMPORTS, "chatty", "deprecated"))],
)
def test_a_cell_in_doubt_runs_fresh(both_ways, name):
    [usual], [fresh] = (way[name] for way in both_ways)
    assert (usual["started"], usual["attempts"]) == ("fresh", 1)
    assert answer(usual) == answer(fresh)


@pytest.fixture
def run(project, index):
    publish(index)
    return lambda *flags: project.run("bug.py", "--env", "addon", *flags)


def last_line(cell):
    return log(cell).splitlines()[-2]


def test_only_cells_with_the_same_variables_have_one_parent(project, run):
    variants = (TWICE, "variants.other.env = { OTHER = '1' }")
    project.write("bug.py", script("print(tf_keras.TOKEN)", *variants))
    first, again, other = map(last_line, run())
    assert first == again != other


def test_scripts_with_the_same_imports_have_one_parent_unless_it_looked_for_their_name(
    project, index
):
    publish(index, more="import importlib.util\nFOUND = bool(importlib.util.find_spec('third'))")
    names = ("first", "second", "third")
    for name in names:
        code = "print(tf_keras.TOKEN, tf_keras.FOUND, os.listdir('.'))"
        project.write(f"{name}.py", script(code))
    cells = project.run(*(f"{name}.py" for name in names), "--env", "addon")
    tokens, found, files = zip(*(last_line(cell).split() for cell in cells), strict=True)
    assert [cell["started"] for cell in cells] == ["forked", "forked", "fresh"]
    assert tokens[0] == tokens[1]
    assert found == ("False", "False", "True")
    assert files == tuple(f"['{name}.py']" for name in names)


def test_cells_of_one_parent_draw_different_random_numbers(project, run):
    code = """
    import random, tempfile
    print(random.random(), tempfile.mktemp(), tf_keras.PRIVATE.random())
    """
    project.write("bug.py", script(code, TWICE))
    cells = run()
    assert {cell["started"] for cell in cells} == {"forked"}
    assert len({word for cell in cells for word in last_line(cell).split()}) == 6


def test_an_error_of_ours_in_a_fork_is_not_the_scripts(project, index):
    publish(index, more="PRIVATE.seed = fail")
    project.write("bug.py", script(""))
    [cell] = project.run("bug.py", "--env", "addon")
    assert (cell["verdict"], cell["started"], cell["attempts"]) == ("clean", "fresh", 1)


def test_a_warning_of_the_compiler_names_the_script(project, run):
    project.write("bug.py", script("assert 2 is 2"))
    [forked], [fresh] = run(), run("--fresh")
    assert forked["started"] == "forked"
    assert "bug.py:7: SyntaxWarning" in log(forked, "stderr")
    assert sorted(log(forked, "stderr").split("\n")) == sorted(log(fresh, "stderr").split("\n"))


def test_cells_that_run_together_have_no_namespace_in_common(project, index):
    publish(index)
    code = """
    print(*(os.readlink("/" + f"proc/self/ns/{name}") for name in ("net", "ipc", "pid", "mnt")))
    # A namespace's number is free again once it has ended, so each cell waits for the other.
    open("started", "w").close()
    while os.path.exists("started"):
        time.sleep(0.01)
    """
    project.write("bug.py", script(code, TWICE))
    process = project.start("run", "bug.py", "--env", "addon", "--jobs", "2", "--json")

    def started():
        return list(project.cache.glob("scratch/*/*/*/work/started"))

    wait_until(lambda: len(started()) == 2, "both cells run")
    for path in started():
        path.unlink()
    cells = json.loads(process.communicate(timeout=PATIENCE_SECONDS)[0])["cells"]
    assert {cell["started"] for cell in cells} == {"forked"}
    assert len({word for cell in cells for word in last_line(cell).split()}) == 8


@pytest.mark.parametrize("flag", ["--fresh", "--alone", "--repeat=2"])
def test_a_stored_fork_does_not_stand_in_for_a_fresh_run_but_the_reverse_does(project, run, flag):
    project.write("bug.py", script(""))
    [forked], [fresh], [after] = run(), run(flag), run()
    assert (forked["started"], fresh["started"]) == ("forked", "fresh")
    assert forked["stdout"] != fresh["stdout"] == after["stdout"]
    assert "As a fresh process" in (project.path / "reports" / "index.html").read_text()


def test_every_cell_has_the_sandbox_that_bubblewrap_itself_makes(project, index, tmp_path):
    """Here no parent can start, as where a sandbox is given no capabilities."""
    publish(index)
    has_bytecode = "import plain\nprint(os.path.exists(plain.__cached__))"
    refusing = 'case "$*" in *--cap-add*) exit 1;; esac\nexec "{}" "$@"\n'
    bubblewrap = shutil.which("bwrap")
    needs(bubblewrap, "bubblewrap on PATH")
    project.write(tmp_path / "bin/bwrap", "#!/bin/sh\n" + refusing.format(bubblewrap)).chmod(0o755)
    path = {"PATH": f"{tmp_path / 'bin'}:{project.environ['PATH']}"}
    project.write("bug.py", script(LOOK_AROUND + has_bytecode))
    [plain] = project.run("bug.py", "--env", "addon", env=path)
    [forked] = project.run("bug.py", "--env", "addon", "--rerun")
    [fresh] = project.run("bug.py", "--env", "addon", "--fresh")
    assert [cell["started"] for cell in (plain, forked, fresh)] == ["fresh", "forked", "fresh"]
    assert answer(plain) == answer(forked) == answer(fresh)
    assert (plain["verdict"], last_line(plain)) == ("clean", "True")


def test_a_fresh_cell_does_not_compile_the_parts_of_the_probe(project, index):
    # A .pth file runs before the probe does.
    hook = "lambda event, args, sys=sys: event == 'compile' and sys.compiled.append(args[1])"
    index.publish(
        "spy", "1.0", files={"spy.pth": f"import sys; sys.compiled = []; sys.addaudithook({hook})"}
    )
    project.write("bug.py", "import sys\nprint(sys.compiled)\n")

    [cell] = project.run("bug.py", "--env", "spy", "--fresh")

    assert "sitecustomize.py" in log(cell) and "_failures.py" not in log(cell)


def test_a_warning_of_the_compiler_is_there_whatever_the_cache_holds(project, run):
    project.write("bug.py", script("", "symptom = 'SyntaxWarning'"))
    cells = [*run(), *run("--rerun"), *run("--fresh")]
    assert [cell["verdict"] for cell in cells] == ["reproduced"] * 3


def test_the_code_on_disk_runs_where_two_wheels_own_one_file(project, index):
    for name in ("addon", "other"):
        index.publish(name, "1.0", files=module("tf_keras", name))
    project.write("bug.py", script("assert tf_keras.__version__ in open(tf_keras.__file__).read()"))
    for environment in ("addon", "other", "addon other"):
        assert project.run("bug.py", "--env", environment)[0]["verdict"] == "clean"


def test_without_a_sandbox_nothing_is_forked(project, index):
    publish(index)
    project.write("bug.py", script(""))
    [cell] = project.run("bug.py", "--env", "addon", env={"REPRO_MATRIX_SANDBOX": "off"})
    assert (cell["verdict"], cell["started"]) == ("clean", "fresh")


# The one difference that a script can see, which makes a fork give the wrong answer on purpose.
ONLY_IN_A_FORK = "import importlib\nforked = importlib.import_module('gc').get_freeze_count() > 0\n"


def test_a_draft_is_confirmed_in_a_fresh_process_once(project, run):
    project.write("bug.py", script("print('the bug')", "symptom = 'the bug'"))
    run()
    first, second = project.cli("draft", "bug.py"), project.cli("draft", "bug.py")
    assert first.returncode == 0, first.stderr
    assert first.stdout == second.stdout
    assert "in a fresh process" in first.stderr
    assert "in a fresh process" not in second.stderr
    assert run()[0]["started"] == "fresh"


def test_there_is_no_draft_of_what_only_a_fork_shows(project, run):
    project.write("bug.py", script(ONLY_IN_A_FORK + "print(forked)", "symptom = 'True'"))
    assert run()[0]["verdict"] == "reproduced"
    done = project.cli("draft", "bug.py")
    assert done.returncode == 2, done.stderr
    assert done.stdout == ""
    assert "was not reproduced (1 clean)" in done.stderr


@pytest.fixture
def boundary_that_forks_move(project, index):
    for minor in range(4):
        publish(index, f"1.{minor}", f"2024-0{minor + 1}-10")
    code = ONLY_IN_A_FORK + "print(tf_keras.__version__ >= ('1.1' if forked else '1.2'))"
    project.write("bug.py", script(code, "symptom = 'True'"))


def test_the_boundary_in_a_draft_stands_on_fresh_processes(project, boundary_that_forks_move):
    def verdicts():
        return [cell["verdict"] for cell in project.run("bug.py", "--sweep", "addon>=1")]

    assert verdicts() == ["clean", "reproduced", "reproduced", "reproduced"]
    assert project.cli("draft", "bug.py").returncode == 0
    assert verdicts() == ["clean", "clean", "reproduced", "reproduced"]


def test_a_boundary_stands_on_fresh_processes(project, boundary_that_forks_move):
    found = json.loads(project.cli("bisect", "bug.py", "addon>=1", "--json").stdout)
    assert [(change["before"], change["after"]) for change in found["changes"]] == [("1.1", "1.2")]
    sides = [cell for cell in found["cells"] if cell["packages"]["addon"] in ("1.1", "1.2")]
    assert [cell["started"] for cell in sides] == ["fresh", "fresh"]


@pytest.mark.parametrize(("shown_by", "changes"), [("forked", []), ("True", ["reproduced"])])
def test_a_nightly_change_stands_on_fresh_processes(project, index, shown_by, changes):
    code = f"{ONLY_IN_A_FORK}print(tf_keras.__version__ == '2.0' and {shown_by})"
    project.write("bug.py", script(code, "symptom = 'True'"))
    for version, day in (("1.0", "2024-01-10"), ("2.0", "2024-02-10")):
        publish(index, version, day)
        night = project.cli("nightly", "bug.py", "--env", "addon==latest", "--json")
    assert [change["to"] for change in json.loads(night.stdout)["changes"]] == changes


def test_a_shrink_forks_no_candidate_if_a_fork_does_not_show_the_bug(project, index):
    publish(index)
    code = "unused = 1\ntf_keras.kept.append(tf_keras.Noisy(lambda e=os._exit: e(7)))"
    project.write("bug.py", script(code))
    done = project.cli("shrink", "bug.py", "--env", "addon", "-o", "small.py", "--json")
    assert "unused" not in (project.path / "small.py").read_text()
    assert [cell["started"] for cell in json.loads(done.stdout)["cells"]] == ["fresh"]


@pytest.mark.parametrize("ending", ["terminate", "kill"])
def test_no_parent_or_fork_outlives_the_run(project, index, ending):
    publish(index)
    project.write("bug.py", script("open('started', 'w').close()\ntime.sleep(600)"))
    process = project.start("run", "bug.py", "--env", "addon")
    wait_until(lambda: list(project.cache.glob("scratch/*/*/*/work/started")), "the cell runs")
    started = psutil.Process(process.pid).children(recursive=True)
    getattr(process, ending)()
    process.wait()
    assert len(started) >= 5
    wait_until(lambda: not any(map(is_alive, started)), "its processes have ended")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_any_package_that_a_script_imports_has_bytecode(project, index, flags):
    files = (
        module("tf_keras", "1.0") | module("plots", "1.0") | {"plots/bars.py": "", "solo.py": ""}
    )
    index.publish("addon", "1.0", files=files | {"aborts.py": "import os\nos.abort()"})
    code = """
    from plots import bars
    def late():
        import solo
        return solo
    print(*(os.path.exists(module.__cached__) for module in (bars, late())))
    """
    project.write("bug.py", script(code))
    project.write("a_bad_import.py", script("if 0: import aborts"))
    cells = project.run("a_bad_import.py", "bug.py", "--env", "addon", "--jobs", "1", *flags)
    assert [(cell["verdict"], log(cell)) for cell in cells] == [
        ("clean", ""),
        ("clean", "True True\n"),
    ]


def test_a_package_is_compiled_with_no_more_rights_or_time_than_a_cell_has(project, index):
    capable = "assert 'CapEff:\\t' + '0' * 16 in open('/proc/self/status').read()"
    files = {"quits.py": "raise SystemExit", "slow.py": "import time\ntime.sleep(600)"}
    files |= {"wary.py": f"{capable}\nimport behind", "behind.py": ""}
    index.publish("addon", "1.0", files=module("tf_keras", "1.0") | files)
    code = "if 0: import quits\nimport wary\nprint(os.path.exists(wary.behind.__cached__))"
    project.write("bug.py", script(code))
    assert log(project.run("bug.py", "--env", "addon")[0]) == "True\n"
    project.write("bug.py", script("if 0: import slow"))
    assert project.run("bug.py", "--env", "addon", "--timeout", "3")[0]["verdict"] == "clean"


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
def test_releases_share_the_bytecode_of_unchanged_files_only(project, index, flags):
    for version in ("1.0", "2.0"):
        files = module("tf_keras", version, "from tf_keras import same\n")
        index.publish("addon", version, files=files | {"tf_keras/same.py": "def f(): pass\n"})
    code = """
    print(tf_keras.__version__, tf_keras.same.f.__code__.co_filename)
    print(*(os.stat(module.__cached__).st_ino for module in (tf_keras, tf_keras.same)))
    """
    # With no symptom, outputs that differ would be run again in fresh processes.
    project.write("bug.py", script(code, "symptom = 'the bug'"))
    cells = project.run("bug.py", "--sweep", "addon>=1", *flags)
    (old, _, old_own, old_same), (new, path, new_own, new_same) = (log(c).split() for c in cells)
    assert (old, new) == ("1.0", "2.0")
    assert path.startswith("<env>/")
    assert old_same == new_same
    assert old_own != new_own
    assert project.cli("prune").returncode == 0
    assert not list(project.cache.glob("bytecode/*/*"))
