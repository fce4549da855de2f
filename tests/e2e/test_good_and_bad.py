import json
import subprocess
import sys

import pytest
from support.standins import module

WORK = "import widget\nwidget.work()"


def explain(project, script, good, bad, *args):
    project.write("bug.py", script)
    done = project.cli("bisect", "bug.py", "--good", good, "--bad", bad, "--json", *args)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def between_freezes(project, script, good, bad, symptom="BUG|is broken"):
    project.write("good.txt", good.replace(" ", "\n").replace("#", "# python: "))
    project.write("bad.txt", bad.replace(" ", "\n").replace("#", "# python: "))
    return explain(project, script, "good.txt", "bad.txt", "--symptom", symptom)


def publish(index, name, *versions):
    for month, version in enumerate(versions, 1):
        index.publish(name, version, f"2024-{month:02}-01")


def test_one_culprit_among_many_is_narrowed_to_its_release(project, index):
    for name in "abcd":
        publish(index, name, "1", "2")
    good, bad = "a==1 b==1 c==1 d==1 widget==1.0.0", "a==2 b==2 c==2 d==2 widget==1.3.0"
    answer = between_freezes(project, WORK, good, bad)
    [change] = answer["changes"]
    assert change["explanation"] == "widget 1.1.0 → 1.2.0; 4 other packages make no difference"
    assert (change["from"], change["to"]) == ("clean", "reproduced")
    assert change["blame"] == ["widget"]
    assert min(change["attempts"]) >= 2
    assert change["repair"] == ["widget<1.2.0"]
    assert "clean with widget==1.1.0" in answer["notes"][-1]


@pytest.mark.parametrize(
    ("condition", "blamed", "repair"),
    [("and", ["a", "b"], ["a!=2"]), ("or", ["b"], ["a==1", "b==1"])],
)
def test_two_packages_may_both_be_needed_or_each_be_enough(
    project, index, condition, blamed, repair
):
    for name in "ab":
        publish(index, name, "1", "2")
    script = f"import a, b\nif a.__version__ == '2' {condition} b.__version__ == '2': print('BUG')"
    [change] = between_freezes(project, script, "a==1 b==1", "a==2 b==2")["changes"]
    assert change["blame"] == blamed
    assert change["repair"] == repair
    assert "no difference" not in change["explanation"]


@pytest.mark.parametrize(
    ("clean_from", "condition"),
    [("2.0", "1.x (seen with 1.26, clean with 2.1)"), ("2.1", "1.26 (clean with 2.1)")],
)
def test_a_release_that_is_clean_on_its_own_day_has_a_second_condition(
    project, index, clean_from, condition
):
    publish(index, "numpy", "1.26", "2.0", "2.1")
    code = f"import numpy\nassert numpy.__version__ >= {clean_from!r}, 'BUG'"
    index.publish("gadget", "1.0", "2024-05-01", requires=["numpy"])
    index.publish("gadget", "1.1", "2024-06-01", module("gadget", "1.1", code), ["numpy"])
    good, bad = "gadget==1.0 numpy==1.26", "gadget==1.1 numpy==1.26"
    [change] = between_freezes(project, "import gadget", good, bad)["changes"]
    assert change["explanation"] == f"gadget 1.0 → 1.1, only with NumPy {condition}"
    assert change["blame"] == ["gadget"]
    assert change["repair"] == ["gadget!=1.1"]


def test_a_swap_that_cannot_import_is_neither_good_nor_bad(project, index):
    publish(index, "base", "1", "2")
    index.publish("gadget", "1")
    index.publish("gadget", "2", files=module("gadget", "2", "raise ImportError('no')"))
    code = "import base\nassert base.__version__ == '2'\nprint('BUG')"
    index.publish("gadget", "3", "2024-03-01", module("gadget", "3", code), ["base"])
    answer = between_freezes(project, "import gadget", "base==1 gadget==1", "base==2 gadget==3")
    [change] = answer["changes"]
    assert change["blame"] == ["gadget"]
    assert (change["before"], change["after"]) == ("1", "3")
    assert change["untestable"] == ["2"]
    assert change["repair"] == ["gadget<=1"]


def test_python_is_blamed_though_a_package_has_no_wheel_for_both(project, index):
    index.publish("gadget", "1", requires_python="<3.12")
    index.publish("gadget", "2")
    script = "import sys, gadget\nassert sys.version_info < (3, 12), 'BUG'"
    [change] = between_freezes(project, script, "#3.11 gadget==1", "#3.12 gadget==2")["changes"]
    assert change["explanation"].startswith("Python 3.11 → 3.12; gadget makes no difference")
    assert change["blame"] == ["python"]
    assert change["repair"] == ["python==3.11"]


def test_a_package_that_only_the_bad_side_has_is_absent_before_and_is_uninstalled(project, index):
    publish(index, "extra", "1")
    script = "import importlib.util\nassert not importlib.util.find_spec('extra'), 'BUG'"
    [change] = between_freezes(project, script, "widget==1.0.0", "extra==1 widget==1.0.0")[
        "changes"
    ]
    assert (change["before"], change["after"]) == ("absent", "1")
    assert change["repair"] == ["(uninstall extra)"]


def test_two_freezes_get_a_python_that_suits_both(project, index):
    index.publish("gadget", "1")
    index.publish("gadget", "2", "2024-06-01", module("gadget", "2", "print('BUG')"), (), ">=3.12")
    answer = between_freezes(project, "import gadget", "gadget==1", "gadget==2")
    assert {cell["python"][:4] for cell in answer["cells"]} == {"3.12"}
    assert answer["changes"][0]["explanation"] == "gadget 1 → 2"


def test_two_locks_get_a_python_that_they_cover(project):
    for name, version in (("good", "1.1.0"), ("bad", "1.2.0")):
        package = f'[[package]]\nname = "widget"\nversion = "{version}"\n'
        project.write(f"{name}.lock", f'version = 1\nrequires-python = ">=3.12"\n{package}')
    answer = explain(project, WORK, "good.lock", "bad.lock", "--symptom", "is broken")
    assert {cell["python"][:4] for cell in answer["cells"]} == {"3.12"}


def test_two_dates_are_bisected_by_signature_when_there_is_no_symptom(project):
    [change] = explain(project, WORK, "2024-01-20", "2024-03-20", "--env", "widget")["changes"]
    assert (change["before"], change["after"]) == ("1.1.0", "1.2.0")
    assert change["to"] == "failed"
    # 1.3.0 has the bug too, so to shut out 1.2.0 alone would not do.
    assert change["repair"] == ["widget<1.2.0"]


@pytest.mark.parametrize(
    ("bad", "note"),
    [("widget==1.1.0", "the same outcome, clean"), ("packaging==24.1", "bad, is untestable")],
)
def test_ends_that_agree_or_cannot_be_tested_give_no_change(project, bad, note):
    answer = between_freezes(project, WORK, "widget==1.0.0", bad)
    assert answer["changes"] == []
    assert note in answer["notes"][0]


def interpreter(project, name, version):
    for arguments in (
        ["venv", name, "--python", sys.executable],
        ["pip", "install", "--link-mode=copy", "--python", name, f"widget=={version}"],
    ):
        command = [sys.executable, "-m", "uv", *arguments]
        subprocess.run(command, cwd=project.path, env=project.environ, check=True)
    return project.path / name


def test_interpreters_are_rebuilt_and_an_edited_package_is_not_blamed_on_its_release(project):
    old, new = interpreter(project, "old", "1.0.0"), interpreter(project, "new", "1.2.0")
    [change] = explain(project, WORK, old, new)["changes"]
    assert (change["before"], change["after"]) == ("1.1.0", "1.2.0")

    edited = interpreter(project, "edited", "1.1.0")
    next(edited.glob("lib/*/site-packages/widget/__init__.py")).write_text("work = None")
    answer = explain(project, WORK, old, edited)
    assert answer["changes"] == []
    assert "its packages, installed afresh, are clean" in answer["notes"][0]


def test_the_second_condition_is_sought_on_a_framework_that_takes_either_numpy(project, index):
    publish(index, "numpy", "1.26", "2.0")
    for version, majors in {"2.19.0": "1", "2.20.0": "12", "2.21.0": "2"}.items():
        code = f"import numpy\nassert numpy.__version__[0] in {majors!r}"
        files = module("tensorflow", version, code)
        index.publish("tensorflow", version, "2025-01-01", files, ["numpy"])
    code = "import numpy, tensorflow\nassert numpy.__version__ >= '2', 'BUG'"
    index.publish("gadget", "1", "2025-02-01", requires=["tensorflow"])
    index.publish("gadget", "2", "2025-03-01", module("gadget", "2", code), ["tensorflow"])
    good, bad = (f"gadget=={version} numpy==1.26 tensorflow==2.19.0" for version in "12")
    [change] = between_freezes(project, "import gadget", good, bad)["changes"]
    condition = "only with NumPy 1.x (seen with 1.26, clean with 2.0)"
    assert change["explanation"] == f"gadget 1 → 2, {condition}"
