import json
import shlex
from datetime import date, timedelta

import pytest
from support.standins import module

BUG = "import gadget\ngadget.work()\n"
WORKS, BROKEN = "def work(): pass", "def work(): raise ValueError('the bug')"


def publish(index, codes, name="gadget"):
    for minor, code in enumerate(codes):
        version, day = f"1.{minor}.0", date(2024, 1, 1) + timedelta(days=10 * minor)
        index.publish(name, version, str(day), files=module(name, version, code))


def bisect(project, *args):
    done = project.cli("bisect", "bug.py", *args, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def changes(answer):
    return [(c["before"], c["after"], c["from"], c["to"]) for c in answer["changes"]]


def test_a_break_is_found_past_untestable_releases_confirmed_and_not_run_twice(project, index):
    other, unimportable = "def work(): raise KeyError('other')", "import not_there"
    publish(index, [WORKS] * 4 + [other, unimportable] + [BROKEN] * 4)
    project.write("bug.py", BUG)
    command = ("gadget", "--symptom", "the bug", "--jobs", "1")

    answer = bisect(project, *command)

    [change] = answer["changes"]
    assert changes(answer) == [("1.3.0", "1.6.0", "clean", "reproduced")]
    assert change["untestable"] == ["1.4.0", "1.5.0"]
    assert change["blame"] == ["gadget"]
    assert (change["released_before"], change["released_after"]) == ("2024-01-31", "2024-03-01")
    assert min(change["attempts"]) >= 2
    ran = [cell["packages"]["gadget"] for cell in answer["cells"]]
    assert answer["not_run"]
    assert sorted(ran + answer["not_run"]) == [f"1.{minor}.0" for minor in range(10)]

    stored = list(project.path.glob("reports/runs/*/attempts/*"))
    printed = project.cli(*shlex.split(answer["command"])[1:]).stdout
    assert "Broke after gadget 1.3.0, by 1.6.0" in printed
    assert "Untestable: 1.4.0: KeyError: 'other'" in printed
    # Only the release that does not import is tried again.
    assert len(list(project.path.glob("reports/runs/*/attempts/*"))) == len(stored) + 1


def test_with_agreeing_ends_and_no_symptom_both_sides_of_a_failure_are_found(project):
    project.write("bug.py", "import widget\nwidget.work()")

    assert changes(bisect(project, "widget", "--no-blame")) == [
        ("1.1.0", "1.2.0", "clean", "failed"),
        ("1.3.0", "1.4.0", "failed", "clean"),
    ]
    same = bisect(project, "widget>=1.4")
    assert same["changes"] == []
    assert same["not_run"] == []
    assert same["notes"][0].startswith("No change: clean on all 2 testable releases")


def test_a_flaky_bug_is_repeated_to_match_its_rate(project, index):
    # A counter in the shared downloads makes it show in exactly every third attempt.
    rare = (
        "import os\n"
        "def work():\n"
        "    path = os.path.expanduser('~/.cache/' + __version__)\n"
        "    open(path, 'a').write('x')\n"
        "    assert os.path.getsize(path) % 3, 'the bug'\n"
    )
    publish(index, [WORKS] * 2 + [rare] * 2 + [BROKEN])
    project.write("bug.py", BUG)

    answer = bisect(project, "gadget", "--symptom", "the bug", "--network", "--no-blame")

    assert changes(answer) == [("1.1.0", "1.2.0", "clean", "reproduced")]
    assert "showed in 6 of 20 attempts" in answer["notes"][0]
    assert "the chance of a false clean is 0." in answer["notes"][0]


def test_a_metric_is_followed_only_across_a_gap_that_noise_does_not_cross(project, index):
    publish(index, [f"COST = {cost}" for cost in (10, 12, 14, 31, 33)])
    project.write(
        "bug.py", "import gadget, random\nprint('METRIC ms=%f' % (gadget.COST + random.random()))"
    )

    doubled = bisect(project, "gadget", "--metric", "ms", "--factor", "2", "--no-blame")
    fourfold = bisect(project, "gadget", "--metric", "ms", "--factor", "4")

    assert changes(doubled) == [("1.2.0", "1.3.0", "clean", "reproduced")]
    assert fourfold["changes"] == []
    assert "beyond noise" in fourfold["notes"][0]


@pytest.mark.parametrize(
    ("first_bad", "expected"), [(4, ("dev2024102003", "dev2024102004")), (9, None)]
)
def test_nightlies_narrow_a_change_or_say_that_they_do_not_cover_it(
    project, index, first_bad, expected
):
    days = ["2024-10-01", *(f"2024-10-2{n}" for n in range(5)), "2024-11-27"]
    for number, day in enumerate(days):
        version = f"3.7.0.dev202410200{number}"
        files = module("keras", version, f"BAD = {number >= first_bad}")
        index.publish("keras-nightly", version, day, files=files)
    project.write(
        "bug.py", "import keras\nassert not getattr(keras, 'BAD', keras.__version__ == '3.7.0')"
    )

    answer = bisect(project, "keras>=3.6,<3.8", "--nightlies", "--no-blame")

    [change] = answer["changes"]
    assert change["link"] == "https://github.com/keras-team/keras/compare/v3.6.0...v3.7.0"
    if expected:
        sides = change["nightlies"]["before"], change["nightlies"]["after"]
        assert sides == tuple(f"3.7.0.{suffix}" for suffix in expected)
    else:
        assert change["nightlies"] is None
        assert "The nightlies do not cover 3.6.0 → 3.7.0" in answer["notes"][0]
        assert len(answer["trials"]) == 2


def test_a_sweep_takes_final_releases_in_version_order_and_holds_the_rest_still(project, index):
    index.publish("widget", "1.10.0", "2024-08-01")
    index.publish("widget", "1.4.1", "2024-09-01")
    index.publish("widget", "1.6.0", "2024-07-01", yanked=True)
    index.publish("widget", "2.0.0rc1", "2024-10-01")
    project.write("bug.py", "import widget")

    cells = project.run("bug.py", "--sweep", "widget>=1.4", "--env", "packaging==23.2", "--list")

    assert [c["packages"]["widget"] for c in cells] == ["1.4.0", "1.4.1", "1.5.0", "1.10.0"]
    assert {c["packages"]["packaging"] for c in cells} == {"23.2"}


def test_a_sweep_keeps_one_python_where_it_can(project, index):
    index.publish("gadget", "1.0", "2024-05-01")
    index.publish("gadget", "2.0", "2024-06-01", requires_python=">=3.12")
    project.write("bug.py", BUG)

    cells = project.run("bug.py", "--sweep", "gadget", "--list")

    assert [cell["python"] for cell in cells] == ["3.12", "3.12"]


def test_a_bare_script_is_surveyed_and_the_next_command_finds_its_release(project):
    project.write("helper.py", "import keras\nNEW = keras.__version__ >= '3.7'")
    project.write("message.txt", "the bug")
    project.write("bug.py", "import helper\nassert not helper.NEW, open('message.txt').read()")

    printed = project.cli("run", "bug.py").stdout

    assert "AssertionError: the bug" in printed
    assert "jax" in printed
    command = printed.partition("Next, find the release:\n")[2].partition("\n")[0]
    assert "Broke in Keras 3.7.0" in project.cli(*shlex.split(command)[1:]).stdout


def test_a_survey_that_shows_nothing_suggests_the_users_own_pins(project):
    project.write("bug.py", "import tensorflow")

    printed = project.cli("run", "bug.py").stdout

    assert "--as-of today" in printed
    assert "pip freeze" in printed
    assert "no bug" not in printed.lower()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "give a RANGE"),
        (["widget", "--good", "widget==1.1.0"], "give a RANGE"),
        (["widget>=9"], "no final release fits"),
        (["kerass"], "Did you mean 'keras'"),
        (["widget==1.1.0"], "a bisect needs two releases"),
        (["widget", "--factor", "2"], "--factor needs --metric"),
    ],
)
def test_a_bad_question_is_refused_before_anything_is_built(project, arguments, cause):
    project.write("bug.py", "import widget")

    done = project.cli("bisect", "bug.py", *arguments)

    assert done.returncode == 2, done.stderr
    assert cause in done.stderr
    assert not list(project.cache.glob("envs/*"))


def test_the_commands_in_a_report_carry_the_runs_flags_but_no_token(project):
    project.write("bug.py", "import widget")
    flags = ("--set", "HF_TOKEN=hunter2", "--set", "TF_USE_LEGACY_KERAS=1", "--timeout", "70")

    answer = bisect(project, "widget>=1.4", *flags)

    shown = "--set HF_TOKEN=... --set TF_USE_LEGACY_KERAS=1"
    assert shown in answer["command"]
    assert f"--timeout 70.0 {shown}" in (project.path / "reports/index.html").read_text()
    written = (path for path in project.path.glob("reports/**/*") if path.is_file())
    assert not [path for path in written if b"hunter2" in path.read_bytes()]


def test_a_release_that_the_index_does_not_deliver_is_not_called_untestable(project, index):
    publish(index, [WORKS, BROKEN])
    index.down_for = "gadget-1.1.0"
    project.environ["UV_HTTP_RETRIES"] = "0"
    project.write("bug.py", BUG)

    done = project.cli("bisect", "bug.py", "gadget", "--json")

    answer = json.loads(done.stdout)
    assert done.returncode == 3, done.stderr
    assert answer["untestable"] == {}
    assert answer["not_run"] == ["1.1.0"]
    assert answer["notes"][0].startswith("No answer")
    assert "incomplete: the package index cannot be reached" in answer["notes"][1]
