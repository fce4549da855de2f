"""`--project`, from the command line. Every runner's own file has a test that it is installed."""

import json
import subprocess
import sys
from pathlib import Path

from support import shop
from support.real_pytest import publish_pytest

BACKEND = """
    import os, zipfile

    def get_requires_for_build_wheel():
        return ["widget"]

    def build_wheel(folder):
        import widget
        open("litter.txt", "w").close()
        about = "Metadata-Version: 2.1\\nName: shop\\nVersion: 7.0\\nRequires-Dist: jaxlib\\n"
        with zipfile.ZipFile(os.path.join(folder, "shop.whl"), "w") as wheel:
            wheel.write("code/shop/__init__.py", "shop/__init__.py")
            wheel.writestr("shop/_version.py", "VERSION = '7.0'")
            wheel.writestr("shop-7.0.dist-info/METADATA", about)
            wheel.writestr("shop-7.0.dist-info/entry_points.txt", "[pytest11]\\nshop = shop")
        return "shop.whl"
"""


def printed(cell):
    return Path(cell["stdout"]).read_text()


def test_a_second_run_reuses_all_and_an_edit_runs_again_in_the_same_environment(project):
    shop.write_shop(project)
    [first] = project.run(*shop.WORDS)
    assert first["notes"] == ["shop's bound widget==1.0.0 gives way to widget 1.1.0"]
    project.write("train.log", "a new line")
    with (project.path / "answer.json").open("w") as answer:
        assert project.cli("run", "--json", *shop.WORDS, stdout=answer).returncode == 0
    [second] = json.loads((project.path / "answer.json").read_text())["cells"]
    assert second["stdout"] == first["stdout"]
    assert "--project ." in (project.path / "reports/index.html").read_text()

    project.write("data/price.txt", "43")
    [edited] = project.run(*shop.WORDS)
    assert printed(edited) == shop.PRINTED.replace("42", "43")
    assert len(list(project.cache.glob("envs/*/ready.json"))) == 1

    refusal = project.cli("run", "bin/check.py", "--project", ".", "--sweep", "shop")
    assert (refusal.returncode, "shop comes from --project" in refusal.stderr) == (2, True)


def test_a_backend_is_run_on_a_copy_and_its_plugin_serves_tests_in_a_freeze(project, index):
    publish_pytest(index)
    system = '[build-system]\nrequires = []\nbuild-backend = "maker"\nbackend-path = ["tools"]\n'
    project.write("pyproject.toml", system + '[project]\nname = "shop"\ndynamic = ["version"]')
    project.write("tools/maker.py", BACKEND)
    plugin = (
        "import pytest\n@pytest.fixture\ndef version():\n    from shop._version import VERSION\n"
    )
    project.write("code/shop/__init__.py", plugin + "    return VERSION\n")
    project.write("tests/test_it.py", "def test_it(version):\n    assert version == '7.0'\n")
    project.write("freeze.txt", "shop==6.0\nwidget==1.0.0\n")
    [cell] = project.run("tests", "--project", ".", "--env", "freeze.txt")
    assert [test["verdict"] for test in cell["tests"]] == ["clean"], printed(cell)
    assert cell["packages"]["shop"] == "7.0"
    assert "shop==6.0 is left out" in cell["notes"][0]
    assert all(name in cell["notes"][1] for name in ("added", "jaxlib 0.4.23", "pytest"))
    assert not list(project.path.rglob("litter.txt")) + list(project.path.rglob("_version.py"))
    assert not [path for path in index.requests if "shop" in path]


def test_a_private_build_tool_is_not_looked_up(project, index):
    project.write("pyproject.toml", '[build-system]\nrequires = ["setuptools", "our-tool"]')
    project.write("requirements.txt", "--extra-index-url https://work.invalid/simple")
    project.write("setup.py", "from setuptools import setup\nsetup(name='shop')")
    project.write("check.py", "print(1)")
    refusal = project.cli("run", "check.py", "--project", ".")
    assert "it takes our-tool from an index of its own" in refusal.stderr
    assert not [path for path in index.requests if "our-tool" in path]


def test_a_file_that_starts_its_own_tests_needs_no_pytest_in_an_interpreter(project, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    project.write("src/shop.py", "PRICE = 42")
    own = "class T(unittest.TestCase):\n    def test_it(self):\n        assert shop.PRICE == 42\n"
    start = "if __name__ == '__main__':\n    unittest.main()\n"
    project.write("tests/test_own.py", "import shop, unittest\n" + own + start)
    project.write("tests/test_plain.py", "def test_it():\n    pass\n")
    words = ("tests", "--project", ".", "--env", str(tmp_path / "bare/bin/python"))
    assert [cell["verdict"] for cell in project.run(*words)] == ["clean", "unavailable"]
    answer = project.cli("run", *words).stdout
    assert all(text in answer for text in ("1 passed", "1 not run", "has no pytest")), answer


def test_a_projects_own_report_is_not_overwritten(project):
    shop.write_shop(project)
    own = project.write("reports/metrics.csv", "accuracy,0.9")
    done = project.cli("run", *shop.WORDS)
    assert done.returncode == 2
    assert "would overwrite reports/metrics.csv" in done.stderr
    assert own.read_text() == "accuracy,0.9"
