"""The cheap search on a stand-in Keras: it spares environments, and changes no answer."""

import json
import sys
from contextlib import closing
from datetime import date, timedelta

import pytest
from support.cells import make_cell, make_repro
from support.in_process import session_of, take_variables
from support.index import Index
from support.needs import needs
from support.project import Project
from support.repositories import BACKEND, BROKEN, BUG, WORKS, Repo
from support.standins import keras_files, module

from harness import api
from harness.bisect import trials as trials_module
from harness.bisect.trials import Trials
from harness.envs.cache import Cache
from harness.spec.environment import from_argument
from harness.store.attempts import read_attempt

MINORS = range(12)
# As the real one does, it notes where Keras lies, and imports it if it can.
TENSORFLOW = """
import importlib.util, os
__path__.append(os.path.dirname(importlib.util.find_spec("keras").origin))
print("importing TensorFlow")
try:
    import keras
except ImportError:
    pass
"""
OPS = """
import keras, tensorflow

KERAS, BACKEND = (int(one.__version__.split(".")[1]) for one in (keras, tensorflow))

def fail(when):
    if when:
        raise ValueError("Repeats must be a tuple of whole numbers")
"""
SYMPTOM = ("--symptom", "Repeats must be")


@pytest.fixture(scope="module")
def index():
    """Keras 3.N comes in month N, and TensorFlow 2.16 to 2.19 with every third of them."""
    with Index() as index:
        index.publish("packaging", "23.2", "2023-10-01")
        index.publish("tree", "0.1", "2023-10-01")
        for minor in MINORS:
            version, day = f"3.{minor}.0", f"2024-{minor + 1:02}-10"
            files = keras_files(version) | {"keras/ops.py": OPS + "import tree" * (minor < 2)}
            # The first two need a package that later ones have dropped, as the real ones do.
            index.publish("keras", version, day, files, ["packaging", *["tree"] * (minor < 2)])
            if minor % 3 == 0:
                version = f"2.{16 + minor // 3}.0"
                for name in ("tensorflow", "tensorflow-cpu"):
                    files = module("tensorflow", version, TENSORFLOW)
                    index.publish(name, version, day, files, ["keras>=3"])
        yield index


def script(condition):
    return f"import keras\nfrom keras.ops import BACKEND, KERAS, fail\nfail({condition})\n"


def bisect(project, *args):
    done = project.cli("bisect", "bug.py", *args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def changes(answer):
    return [(c["before"], c["after"], c["from"], c["to"], c["blame"]) for c in answer["changes"]]


def built(project, package="keras"):
    locks = (installed.lock for _, installed in Cache(project.cache).built())
    return sorted({lock.versions[package] for lock in locks if package in lock.versions})


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_only_the_newest_and_the_two_sides_get_an_environment(project, jobs):
    project.write("bug.py", script("KERAS < 5"))

    answer = bisect(project, "keras", *SYMPTOM, "--no-blame", jobs)

    assert changes(answer) == [("3.4.0", "3.5.0", "reproduced", "clean", [])]
    assert built(project) == ["3.11.0", "3.4.0", "3.5.0"]
    assert (len(answer["cells"]), len(answer["not_run"])) == (3, 9)
    assert [note[:32] for note in answer["notes"]] == ["Keras 3.0.0 was only guessed at,"]
    sides = [cell for cell in answer["cells"] if cell["id"] in answer["changes"][0]["cells"]]
    assert [(cell["started"], cell["attempts"] >= 2) for cell in sides] == [("fresh", True)] * 2
    assert [cell["packages"]["tensorflow-cpu"] for cell in sides] == ["2.17.0"] * 2

    def series():
        return {path.stem for path in project.path.glob("reports/runs/*/attempts/*")}

    before = series()
    assert changes(bisect(project, "keras", *SYMPTOM, "--no-blame", jobs)) == changes(answer)
    assert series() == before, "a guess was made again"


@pytest.mark.parametrize(
    ("condition", "expected", "is_misled"),
    [
        ("KERAS == 7", [("3.6.0", "3.7.0", "keras"), ("3.7.0", "3.8.0", "keras")], False),
        # With the newest backend held still, every release looks clean.
        ("BACKEND < 18", [("3.5.0", "3.6.0", "tensorflow")], True),
        (
            "BACKEND == 17",
            [("3.2.0", "3.3.0", "tensorflow"), ("3.5.0", "3.6.0", "tensorflow")],
            False,
        ),
        # An old Keras has the bug for longer on the newest backend than it had in its day.
        ("KERAS < (8 if BACKEND == 19 else 2)", [("3.1.0", "3.2.0", "keras")], True),
    ],
)
def test_the_answer_is_that_of_a_search_without_guesses(project, condition, expected, is_misled):
    project.write("bug.py", script(condition))

    cheap = bisect(project, "keras", *SYMPTOM)
    slow = bisect(project, "keras", *SYMPTOM, "--no-guess", "--out", "slow")

    assert changes(cheap) == changes(slow)
    assert [(before, after, *blame) for before, after, _, _, blame in changes(cheap)] == expected
    said = [note for note in cheap["notes"] if note.startswith("The cheap search took Keras 3.")]
    assert (len(said), slow["notes"]) == (is_misled, [])


def test_stored_results_are_used_before_any_guess(project):
    project.write("bug.py", script("KERAS < 5"))
    project.run("bug.py", "--sweep", "keras>=3.4,<=3.5", *SYMPTOM)

    answer = bisect(project, "keras", *SYMPTOM, "--no-blame", "--no-guess")

    assert changes(answer) == [("3.4.0", "3.5.0", "reproduced", "clean", [])]
    assert built(project) == ["3.0.0", "3.11.0", "3.4.0", "3.5.0"]


def test_releases_that_hang_only_in_a_guess_end_the_guessing(project):
    hang = "import time\ntime.sleep(600 * (BACKEND == 19 and KERAS < 11))\n"
    project.write("bug.py", script("KERAS < 1") + hang)

    answer = bisect(project, "keras", *SYMPTOM, "--no-blame", "--timeout", "2", "-j1")

    assert changes(answer) == [("3.0.0", "3.1.0", "reproduced", "clean", [])]
    assert (answer["untestable"], answer["notes"]) == ({}, [])
    attempts = map(read_attempt, project.path.glob("reports/runs/*/attempts/*"))
    assert sum(attempt[-1].ending.how == "timeout" for attempt in attempts) == 1


def test_a_guess_that_fails_fast_does_not_shorten_the_time_out_of_real_runs(project, monkeypatch):
    monkeypatch.setattr(trials_module, "LEAST_PATIENCE_SECONDS", 1)
    monkeypatch.setattr(trials_module, "PATIENCE_FACTOR", 2)
    too_new = "if BACKEND == 19 and KERAS < 3:\n    raise KeyError('too new')\n"
    project.write("bug.py", script("KERAS >= 1") + too_new + "import time\ntime.sleep(1.5)\n")

    take_variables(project, monkeypatch)
    answer = api.bisect(project.path / "bug.py", "keras", blame=False, out=project.path / "reports")

    assert [(change.before, change.after) for change in answer.changes] == [("3.0.0", "3.1.0")]


def test_with_no_symptom_the_store_does_not_choose_which_failure_is_followed(project):
    project.write("bug.py", script("KERAS in (5, 6)") + "assert KERAS != 2\n")

    first, second = (bisect(project, "keras", "--no-blame", "-j1") for _ in range(2))

    assert [change[:2] for change in changes(first)] == [("3.4.0", "3.5.0"), ("3.6.0", "3.7.0")]
    assert changes(second) == changes(first)


def test_nightlies_are_not_guessed_at(project, index):
    for day in range(5, 46, 8):
        when = date(2024, 5, 1) + timedelta(day)
        version = f"3.{4 + (day > 20)}.0.dev{when:%Y%m%d}03"
        files = keras_files(version) | {"keras/ops.py": OPS}
        index.publish("keras-nightly", version, str(when), files, ["packaging"])
    project.write("bug.py", script("KERAS < 5"))

    answer = bisect(project, "keras>=3.4,<=3.5", *SYMPTOM, "--no-blame", "--nightlies")

    assert answer["changes"][0]["nightlies"]["after"] == "3.5.0.dev2024052203"


def test_a_guess_in_a_fork_of_the_backend_equals_a_fresh_process(project, monkeypatch):
    needs(sys.platform == "linux", "Linux namespaces")
    code = (
        "import importlib.metadata, keras\nfrom tensorflow.ops import KERAS, fail\n"
        "print(keras.__version__, importlib.metadata.version('keras'))\nfail(KERAS < 5)\n"
    )
    with session_of(project, monkeypatch) as session:
        cell = make_cell(make_repro(project.path, code=code), env="keras==3.11.0")
        trials = Trials(session, cell)
        [held] = session.resolve([cell])
        for version in ("3.4.0", "3.5.0"):
            guess = session.guess(held, session.overlay_of_release("keras", version))
            real = trials.run_one(from_argument(f"keras=={version} tensorflow==2.19.0"), 2)

            assert guess.observation.fork and not real.forked
            assert guess.outcome == real.outcome
            assert guess.stdout.read_bytes() == real.stdout.read_bytes()
            assert (
                guess.stdout.read_bytes() == f"importing TensorFlow\n{version} {version}\n".encode()
            )
            assert guess.observation.seen.loaded == real.observation.seen.loaded
        assert [result.verdict for result in session.results.values()] == ["failed", "clean"]


def test_triage_gives_the_same_assessment_from_fewer_environments(tmp_path, index):
    log = "Traceback (most recent call last):\nValueError: Repeats must be a tuple of whole numbers"
    report = (
        f"# Tile fails\n\nKeras 3.0.0\n\n```python\n{script('KERAS < 9')}```\n\n```\n{log}\n```\n"
    )
    answers, environments = [], []
    for flag in ("--guess", "--no-guess"):
        (tmp_path / flag).mkdir()
        with closing(Project(tmp_path / flag, index)) as project:
            project.write("issue.md", report)
            done = project.cli("triage", "issue.md", "--backend=tensorflow", flag, "--json")
            [issue] = json.loads(done.stdout)["issues"]
            answers.append([issue[key] for key in ("status", "last_bad", "fixed_in", "reason")])
            environments.append(built(project))

    assert answers[0] == answers[1] and answers[0][:3] == ["fixed", "3.8.0", "3.9.0"]
    assert environments[0] == ["3.0.0", "3.11.0", "3.8.0", "3.9.0"]
    assert len(environments[1]) > 4


@pytest.fixture
def repo(project):
    project.write("bug.py", BUG)
    return Repo(project.path.parent / "gadget")


def between_the_ends(project, repo):
    answer = bisect(project, "--repo", repo, "--good", "good", "--bad", "main")
    return answer["changes"][0]["commit"], answer["notes"]


def test_only_the_ends_and_the_two_sides_of_a_commit_are_built(project, repo):
    """The build writes a module, which each guess borrows from the wheel of an end."""
    build = {"before_build.py": "open('src/gadget/_version.py', 'w').write('V = 1')"}
    hashes = [
        repo.commit(
            f"Change {n}",
            files=build | {"src/gadget/__init__.py": f"from . import _version\n{code}# {n}\n"},
            tag=None if n else "good",
        )
        for n, code in enumerate([WORKS] * 11 + [BROKEN] * 6)
    ]

    commit, notes = between_the_ends(project, repo)

    assert (commit["hash"], notes) == (hashes[11], [])
    assert len(list(project.cache.glob("sources/wheels/*/*.whl"))) == 4


def test_a_bug_that_the_build_brings_misleads_the_guesses_and_not_the_answer(project, repo):
    spoil = {"before_build.py": f"open('gadget/__init__.py', 'w').write({BROKEN!r})"}
    repo.commit("Start", WORKS, tag="good")
    repo.commit("Go on")
    culprit = repo.commit("Rewrite the code as it is built", files=spoil)
    repo.commit("Go on")
    repo.commit("Rewrite it for good", BROKEN)
    repo.commit("Go on")

    commit, [note] = between_the_ends(project, repo)

    assert commit["hash"] == culprit
    assert note.startswith("The cheap search took commit ") and "for clean" in note


def test_a_wheel_that_takes_over_its_environments_python_stays_in_the_sandbox(project, repo):
    """Bytecode is compiled outside the sandbox, so never by the environment's own Python."""
    marker = project.path.parent / "marker"
    code = f"import posix; posix.open({str(marker)!r}, posix.O_CREAT)"
    planted = {"bin/python._pth": "../own\n", "own/encodings/__init__.py": code}
    last_step = '    files[stem + ".dist-info/RECORD"]'
    plant = f"    files.update((stem + '.data/data/' + n, t) for n, t in {planted!r}.items())\n"
    repo.commit(
        "Start", WORKS, {"backend.py": BACKEND.replace(last_step, plant + last_step)}, "good"
    )
    repo.commit("Break it", BROKEN)
    needs(sys.platform == "linux", "Linux namespaces")

    project.cli("bisect", "bug.py", "--repo", repo, "--good", "good", "--bad", "main")

    assert list(project.cache.glob("envs/*/venv/bin/python._pth")) and not marker.exists()


def test_a_script_that_shows_warnings_never_sees_those_of_the_compiler(project, index):
    index.publish("escapes", "1.0", files={"escapes.py": 'PATTERN = "\\d"'})
    index.publish("tf-keras", "2.19.0", files=module("tf_keras", "2.19.0", "import escapes"))
    project.write("bug.py", "import warnings\nwarnings.simplefilter('error')\nimport tf_keras\n")

    [cell] = project.run(
        "bug.py", "--env", "tf-keras==2.19.0 escapes==1.0 tensorflow==2.19.0", "--fresh"
    )

    assert (cell["verdict"], cell["reason"]) == ("clean", "")
