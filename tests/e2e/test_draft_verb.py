from support.cells import with_header
from support.drafts import blocks, follow

SCRIPT = """
    # /// script
    # dependencies = ["keras", "addon"]
    # [tool.repro]
    # symptom = { output = "BUG" }
    # args = ["a b"]
    # env = { SWITCH = "on" }
    # ///
    import os, sys
    from importlib.metadata import distributions
    import keras
    print("BUG", sys.argv[1:], os.environ["SWITCH"], keras.backend.backend())
    print(sorted((d.name, d.version) for d in distributions()))
"""


def test_the_script_and_command_of_a_draft_rebuild_the_environment_that_ran(project, index):
    # It needs an exclusion, the old TensorFlow an override, and the widget a date.
    index.publish("addon", "1.0", "2023-01-01", requires=["tensorflow", "widget"])
    project.write("bug.py", SCRIPT)
    refused = project.cli("draft", "bug.py")
    (cell,) = project.run("bug.py", "--env", "keras==3.3.3 tensorflow==2.15.0")
    draft = project.cli("draft", "bug.py")
    done = follow(draft.stdout, "bug.py", project.path.parent / "theirs", project.environ)

    assert refused.returncode == 2, refused.stderr
    assert refused.stdout == ""
    assert "repro-matrix run bug.py" in refused.stderr
    assert "\nFor keras-team/keras: " in draft.stderr
    assert done.stdout.startswith("BUG ['a b'] on tensorflow\n"), done.stderr
    assert done.stdout == (project.path / cell["stdout"]).read_text()


VARIANTS = """
    # /// script
    # dependencies = ["keras"]
    # [tool.repro]
    # symptom = { metric = "lost > 0" }
    # args = ["--size", "3"]
    # ///
    import argparse
    import keras

    parser = argparse.ArgumentParser()
    parser.add_argument("--size", type=int, default=1)
    args = parser.parse_args()
    lost = {"3.6.0": args.size}
    old = lost.pop("3.6.0") if keras.__version__ != "3.6.0" else 0
    print("METRIC old=%d" % old)
    print("METRIC lost=%d" % sum(lost.values()))
"""


def test_the_script_is_the_flattest_that_has_the_bug_and_is_clean_on_a_good_release(project):
    def runs():
        return len(list(project.path.glob("reports/.draft-runs/runs/*/attempts/*")))

    project.write("bug.py", VARIANTS)
    project.run("bug.py", "--fresh", "--env", "keras==3.6.0", "--env", "keras==3.7.0")
    first = project.cli("draft", "bug.py")
    runs_of_the_first = runs()
    second = project.cli("draft", "bug.py")
    code = blocks(first.stdout)

    # Without the `pop`, which seems only to feed a metric, every release would show the bug.
    assert code["python"].split("# ///\n\n")[1].splitlines() == [
        "import keras",
        "",
        'lost = {"3.6.0": 3}',
        'lost.pop("3.6.0") if keras.__version__ != "3.6.0" else 0',
        'print("lost=%d" % sum(lost.values()))',
    ]
    assert code["shell"].endswith(" uv run bug.py\n")
    assert "the script reports `lost=3`." in first.stdout
    assert "Run as it stands, it shows the bug, and is clean on keras-3.7.0." in first.stderr
    assert "So this is a comment" in first.stderr
    assert (second.stdout, runs()) == (first.stdout, runs_of_the_first)

    # Cells that ran with other variables cannot be repeated here, like those of another machine.
    project.write("matrix.yaml", "environments: {new: keras}\nenv: {OTHER: '1'}\n")
    elsewhere = project.cli("draft", "bug.py")
    assert "The script could not be run here" in elsewhere.stderr
    assert "parse_args()" in blocks(elsewhere.stdout)["python"]
    assert blocks(elsewhere.stdout)["shell"].endswith(" uv run bug.py --size 3\n")


def test_a_script_that_loses_the_bug_once_it_is_scrubbed_is_not_passed_as_tested(project):
    code = "import keras\nprint('BUG' if len('/home/alice/data') > 9 else '')\n"
    project.write("bug.py", code)
    project.run("bug.py", "--fresh", "--env", "keras==3.6.0", "--symptom", "BUG")

    assert "Do not send this yet" in project.cli("draft", "bug.py").stderr


def test_metrics_are_compared_with_a_reference_and_a_secret_is_not_written_in(project):
    header = 'dependencies = ["keras"]\n[tool.repro]\nargs = ["--token=s3cr3tvalue"]'
    code = "import sys, keras\nkey = sys.argv[1]\nprint('METRIC minor=' + keras.__version__[2])\n"
    project.write("bug.py", with_header(header, code))
    project.run("bug.py", "--fresh", "--env", "keras==3.6.0", "--reference", "keras==3.7.0")
    draft = project.cli("draft", "bug.py")

    assert "results that differ from the reference's by up to 1." in draft.stdout
    assert 'print("minor=" + keras.__version__[2])' in draft.stdout
    assert "s3cr3t" not in draft.stdout + draft.stderr
