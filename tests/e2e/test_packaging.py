"""The project as it is shipped: its dependency lists, its oldest Python, and its wheel."""

import ast
import importlib.metadata
import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from pathlib import Path

import nox.project
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from support.project import PATIENCE_SECONDS

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SHIPPED = ("harness", "repros", "matrix.yaml", "pyproject.toml", "README.md", "LICENSE")
SHIPPED += ("Dockerfile.gpu", "constraints.txt")


def call(*command, **options):
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_noxfile_asks_for_nox_and_the_dependencies_of_the_project():
    header = nox.project.load_toml(ROOT / "noxfile.py")
    runner = [t for t in PROJECT["optional-dependencies"]["dev"] if Requirement(t).name == "nox"]
    assert header["dependencies"] == runner
    [listed] = re.findall(r"(?ms)^DEPENDENCIES = (.*?^\))", (ROOT / "noxfile.py").read_text())
    assert list(ast.literal_eval(listed)) == PROJECT["dependencies"]
    assert header["requires-python"] == PROJECT["requires-python"]


def imported_distributions(paths):
    """The distributions that these files import, anywhere in them."""
    modules = set()
    for node in (node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            modules |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and node.module:
            modules.add(node.module.partition(".")[0])
    providers = importlib.metadata.packages_distributions()
    outside = modules - {"harness", "_typeshed", *sys.stdlib_module_names}
    return {canonicalize_name(min(providers[module], key=len)) for module in outside}


def names_of(requirements):
    return {canonicalize_name(Requirement(text).name) for text in requirements}


def test_all_that_is_imported_is_declared():
    source = [path for path in ROOT.glob("harness/**/*.py") if "inside" not in path.parts]
    declared = names_of(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["cluster"])
    assert imported_distributions(source) <= declared


def test_the_released_noxfile_installs_all_that_the_harness_needs(tmp_path):
    """Users' copies of it install only their own list, so a new dependency would break them."""
    copy = shutil.copy(ROOT / "tests/fixtures/d220882/noxfile.py.txt", tmp_path / "noxfile.py")
    released = nox.project.load_toml(copy)
    installed = names_of(released["dependencies"])
    for name in list(installed - {"nox"}):
        needs = map(Requirement, importlib.metadata.requires(name) or ())
        installed |= {canonicalize_name(one.name) for one in needs if not one.marker}
    assert names_of(PROJECT["dependencies"]) <= installed


def test_the_pins_are_exact_hold_no_url_and_cover_the_dependencies():
    text = (ROOT / "constraints.txt").read_text()
    assert "://" not in text
    pins = {}
    for pin in (Requirement(line) for line in text.splitlines() if not line.startswith("#")):
        [specifier] = pin.specifier
        assert specifier.operator == "==", pin
        pins.setdefault(canonicalize_name(pin.name), []).append(specifier.version)
    for wanted in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    ):
        versions = pins.get(canonicalize_name(wanted.name))
        assert versions, f"{wanted} has no pin"
        assert all(version in wanted.specifier for version in versions), wanted


@pytest.mark.real
def test_the_repros_and_the_code_inside_a_cell_compile_on_python_3_6(tmp_path):
    """The harness finds or installs that Python, and runs the check in it as a cell."""
    paths = [*ROOT.glob("repros/*.py"), *ROOT.glob("harness/run/inside/*.py")]
    sources = {path.name: path.read_bytes() for path in paths}
    (tmp_path / "check.py").write_text(
        "import sys\n"
        "assert sys.version_info[:2] == (3, 6)\n"
        f"codes = [compile(source, name, 'exec') for name, source in {sources!r}.items()]\n"
        "print('METRIC compiled=%d' % len(codes))\n"
    )
    arguments = ("run", "check.py", "--env", "six==1.16.0", "--python", "3.6", "--json")
    [cell] = json.loads(call(sys.executable, "-m", "harness", *arguments, cwd=tmp_path))["cells"]
    assert (cell["verdict"], cell["reason"]) == ("clean", "")
    assert cell["metrics"] == {"compiled": len(paths)}


def as_wheel(source):
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", source / "dist", source)
    [wheel] = (source / "dist").glob("*.whl")
    return wheel


def as_git_url(source):
    git = ("git", "-C", source, "-c", "user.name=tests", "-c", "user.email=tests@localhost")
    call(*git, "init")
    call(*git, "add", ".")
    call(*git, "commit", "--no-gpg-sign", "--message", "Import")
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_installed_copy_runs_its_bundled_repros_in_an_empty_folder(package, project, tmp_path):
    source, prefix = tmp_path / "source", tmp_path / "venv"
    source.mkdir()
    for name in (*SHIPPED, ".gitignore"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    venv.create(prefix, symlinks=True)
    pip = (sys.executable, "-m", "pip", "--python", prefix / "bin" / "python")
    call(*pip, "install", "--no-deps", package(source))
    shutil.rmtree(source)
    # This lends it our dependencies. Their own .pth files, which lead to the checkout, go unread.
    [site] = prefix.glob("lib/*/site-packages")
    (site / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    def run(*args):
        command = (prefix / "bin" / "repro-matrix", "run", "--json", *args)
        return json.loads(call(*command, cwd=project.path, env=project.environ))["cells"]

    listed = run("--list")
    assert {cell["repro"] for cell in listed} == {p.stem for p in ROOT.glob("repros/*.py")}
    assert {"tf-2.0", "keras-3.6", "latest"} <= {cell["environment"] for cell in listed}

    project.write("version.py", "import keras\nprint(keras.__version__)\n")
    [cell] = run("version.py", "--env", "keras-3.6", "--symptom", r"^3\.6\.0$")
    assert cell["verdict"] == "reproduced"
    assert cell["id"] in (project.path / "reports" / "index.html").read_text()
