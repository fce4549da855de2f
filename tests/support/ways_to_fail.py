"""Scripts composed from where something goes wrong, how it ends, and how that is reported.

They run on Python 3.6, and need nothing but the standard library.
"""

import random
from itertools import product
from textwrap import dedent, indent

ENDINGS = {
    "raises": "raise KeyError('lost')",
    "asserts": "assert not work",
    "chains": "try:\n    1 / 0\nexcept ZeroDivisionError as cause:\n    raise KeyError from cause",
    "exits": "sys.exit(3)",
    "segfaults": "os.kill(os.getpid(), 11)",
    "aborts": "os.abort()",
    "returns": "return",
}
RAISING = ("raises", "asserts", "chains")
CRASHING = (*RAISING, "segfaults", "aborts")
FAILING = (*CRASHING, "exits")

CHILD = "[sys.executable, __file__, 'child']"
SHELL = "sys.executable + ' ' + __file__ + ' child'"
LOOP = "loop = asyncio.new_event_loop()\n{}\nloop.run_until_complete(asyncio.sleep(0.01))"
CASE = "class Case(unittest.TestCase):\n    def test_it(self):\n        work()\n"

# By place: the code that calls `work`, and the endings that are a failure there.
PLACES = {
    "main": ("work()", FAILING),
    "thread": ("t = threading.Thread(target=work)\nt.start()\nt.join()", CRASHING),
    "thread_not_joined": ("threading.Timer(0.01, work).start()", CRASHING),
    "future": ("with futures.ThreadPoolExecutor() as pool:\n    pool.submit(work)", FAILING),
    "process_future": ("with futures.ProcessPoolExecutor(1) as p:\n    p.submit(work)", CRASHING),
    "pool": ("p = multiprocessing.Pool(1)\np.apply_async(work)\np.close()\np.join()", RAISING),
    "process": ("p = multiprocessing.Process(target=work)\np.start()\np.join()", FAILING),
    "process_not_joined": ("multiprocessing.Process(target=work).start()", FAILING),
    "spawned": ("multiprocessing.get_context('spawn').Process(target=work).start()", FAILING),
    "subprocess": (f"subprocess.run({CHILD})", FAILING),
    "captured": (f"print(subprocess.run({CHILD}, stderr=subprocess.PIPE).returncode)", FAILING),
    "not_waited_for": (
        f"p = subprocess.Popen({CHILD})\nos.waitid(os.P_PID, p.pid, os.WEXITED | os.WNOWAIT)",
        FAILING,
    ),
    "shell": (f"subprocess.call('true && ' + {SHELL}, shell=True)", FAILING),
    "system": (f"os.system({SHELL})", FAILING),
    "system_with_a_variable": (f"os.system('cd .; A=1 timeout 60 ' + {SHELL})", FAILING),
    "process_printed": (
        "p = multiprocessing.Process(target=work)\np.start()\np.join()\nprint(p)",
        FAILING,
    ),
    "future_printed": (
        "f = futures.ThreadPoolExecutor().submit(work)\nfutures.wait([f])\n"
        "print(futures.wait([f], return_when='FIRST_EXCEPTION'))",
        RAISING,
    ),
    "fork": ("if not os.fork():\n    work()\n    os._exit(0)\nos.wait()", FAILING),
    "task": (LOOP.format("async def later():\n    work()\nloop.create_task(later())"), FAILING),
    "callback": (LOOP.format("loop.call_soon(work)"), FAILING),
    "exit_handler": ("atexit.register(work)", CRASHING),
    "finalize": ("kept = weakref.finalize(work, work)", CRASHING),
    "finalizer": ("class Held:\n    def __del__(self):\n        work()\nHeld()", CRASHING),
    "unittest": (CASE + "unittest.main(argv=['it'], exit=False)", FAILING),
    "doctest": ("def documented():\n    '>>> work()'\ndoctest.testmod()", CRASHING),
}

# By name: a change to how errors are reported, which the script makes first.
REPORTING = {
    "plainly": "",
    "on_stdout": "sys.stderr = sys.stdout",
    "after_a_bar": "sys.stderr.write('3/8 [===>......]')",
    "through_logging": "logging.basicConfig(format='%(asctime)s %(levelname)s %(message)s')",
    "by_a_hook_that_exits_0": (
        "def hook(*details, script=os.getpid()):\n    sys.__excepthook__(*details)\n"
        "    sys.exit(os.getpid() != script)\nsys.excepthook = hook"
    ),
    "silently": (
        "os.dup2(os.open(os.devnull, os.O_WRONLY), 2)\nthreading.excepthook = lambda _: None"
    ),
}
# Of these, only the log tells, and a script that throws its log away reports nothing.
_LOGGED_ONLY = ("exit_handler", "finalize", "finalizer", "unittest")

_MODULES = "asyncio atexit doctest logging multiprocessing subprocess threading unittest weakref"


def compose(code, ending="returns", reporting="plainly"):
    """A script that runs `code`, in which `work()` ends as named."""
    code = f"{REPORTING[reporting]}\n{dedent(code)}"
    imports = ["import os, sys", *(f"import {m}" for m in _MODULES.split() if f"{m}." in code)]
    imports += ["from concurrent import futures"] * ("futures." in code)
    return "\n".join(
        [
            *imports,
            f"def work():\n{indent(ENDINGS[ending], '    ')}",
            "if sys.argv[1:] == ['child']:\n    work()",
            f"elif __name__ == '__main__':\n{indent(code, '    ')}\n",
        ]
    )


def failing_scripts(seed, count=None, reporting=tuple(REPORTING)):
    """By name, scripts that must not be clean. With a count, so many for each place."""
    chooser, scripts = random.Random(seed), {}
    for place, (code, endings) in PLACES.items():
        ways = [way for way in reporting if not (way == "silently" and place in _LOGGED_ONLY)]
        pairs = list(product(endings, ways))
        for ending, way in chooser.sample(pairs, count) if count else pairs:
            scripts[f"{place}-{ending}-{way}"] = compose(code, ending, way)
    return scripts


def succeeding_scripts():
    """By name, each place with work that goes well."""
    return {f"{place}-returns": compose(code) for place, (code, _) in PLACES.items()}


# Scripts in which something fails, and the script expects it or deals with it.
HANDLED = {
    name: compose(code, ending)
    for name, (code, ending) in {
        "caught": ("try:\n    work()\nexcept Exception:\n    logging.exception('oh')", "raises"),
        "tested": (f"assert subprocess.run({CHILD}).returncode != 0", "raises"),
        "tested_for_a_signal": (f"print(subprocess.call({CHILD}) == -11)", "segfaults"),
        "checked": (
            f"try:\n    subprocess.check_call({CHILD})\nexcept subprocess.CalledProcessError:\n"
            "    print('as expected')",
            "chains",
        ),
        "exit_code_tested": (PLACES["process"][0] + "\nassert p.exitcode == 1", "raises"),
        "terminated": (
            "p = multiprocessing.Process(target=threading.Event().wait)\np.start()\np.terminate()",
            "returns",
        ),
        "system_tested": (f"assert os.system({SHELL}) >> 8 == 3", "exits"),
        "wait_decoded": ("os.fork() or work()\nassert os.WIFSIGNALED(os.wait()[1])", "aborts"),
        "another_program": ("os.system('no-such-program')\nsubprocess.run(['false'])", "returns"),
        "many_futures_read": (
            "with futures.ThreadPoolExecutor(2) as pool:\n"
            "    for future in [pool.submit(work) for _ in range(150)]:\n"
            "        assert future.exception()",
            "raises",
        ),
        "broken_executor_read": (
            "with futures.ProcessPoolExecutor(1) as p:\n    assert p.submit(work).exception()",
            "segfaults",
        ),
        "pool_called_back": (
            "p = multiprocessing.Pool(1)\np.apply_async(work, error_callback=print).wait()",
            "raises",
        ),
        "tasks_gathered": (
            "async def later():\n    work()\nasync def every():\n"
            "    await asyncio.gather(later(), return_exceptions=True)\n"
            "asyncio.new_event_loop().run_until_complete(every())",
            "raises",
        ),
        "branched_on": (f"if subprocess.call({CHILD}):\n    print('as it should')", "raises"),
        "map_caught": (
            "try:\n    list(futures.ThreadPoolExecutor(3).map(lambda _: work(), range(3)))\n"
            "except KeyError:\n    pass",
            "raises",
        ),
        "written_to_fail": (
            "subprocess.run([sys.executable, '-c', 'import sys; sys.exit(3)'])\n"
            "subprocess.run([sys.executable, '-c', 'raise KeyError'], stderr=subprocess.PIPE)",
            "returns",
        ),
        "thread_leaves": ("threading.Thread(target=sys.exit).start()", "returns"),
    }.items()
}
