"""The test suite of a public package, on three Keras releases, against plain pytest."""

import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pypi_simple import PYPI_SIMPLE_ENDPOINT, PyPISimple
from uv import find_uv_bin

pytestmark = pytest.mark.acceptance

OUT = Path(os.environ.get("REPRO_MATRIX_ACCEPTANCE_OUT", ".nox/acceptance-reports")).absolute()
PACKAGE, SDIST = "keras-custom", "keras_custom-0.1.1"
RELEASES = ("3.6.0", "3.9.2", "3.12.0")


def unpack_sdist(folder):
    with PyPISimple(os.environ.get("UV_DEFAULT_INDEX", PYPI_SIMPLE_ENDPOINT)) as index:
        files = index.get_project_page(PACKAGE).packages
        sdist = next(file for file in files if file.filename == f"{SDIST}.tar.gz")
        index.download_package(sdist, folder / sdist.filename, verify=bool(sdist.digests))
    with tarfile.open(folder / sdist.filename) as archive:
        archive.extractall(folder, filter="data")
    return folder / SDIST


def plain_pytest(source, cell, folder):
    """Each test's verdict under `pytest`, in the cell's packages, installed with uv alone."""
    uv, python = find_uv_bin(), folder / "bin" / "python"
    pins = [f"{name}=={version}" for name, version in cell["packages"].items() if name != PACKAGE]
    subprocess.run([uv, "venv", "-q", "--python", cell["python"], folder], check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "-p", python, "--no-deps", *pins, source], check=True
    )
    variables = {"KERAS_BACKEND": cell["backend"], "HOME": str(folder), "PATH": os.defpath}
    command = [python, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    command += [f"--junitxml={folder}/junit.xml", "-o", "junit_family=xunit1"]
    subprocess.run(command, cwd=source, env=variables, capture_output=True)
    verdicts = {}
    for case in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        file = Path(case.get("file")).name
        tags = {child.tag for child in case}
        test_id = f"{file}::{case.get('name')}" if case.get("classname") else file
        is_failure = tags & {"failure", "error"}
        verdicts[test_id] = "failed" if is_failure else "skipped" if "skipped" in tags else "clean"
    return verdicts


def test_each_verdict_agrees_with_plain_pytest(tmp_path):
    source = unpack_sdist(tmp_path)
    command = [sys.executable, "-m", "harness", "run", "tests", "--project", ".", "--json"]
    command += ["--backend", "jax", "--out", OUT / "public-suite"]
    command += [word for release in RELEASES for word in ("--env", f"keras=={release}")]
    done = subprocess.run(command, cwd=source, stdout=subprocess.PIPE, text=True, check=True)
    cells = json.loads(done.stdout)["cells"]

    seen = set()
    for release in RELEASES:
        own = [cell for cell in cells if cell["packages"]["keras"] == release]
        ours = {
            test["id"]: "skipped" if test["skipped"] else test["verdict"]
            for cell in own
            for test in cell["tests"]
            # pytest says nothing of a file that has no test.
            if "finds no test" not in test["reason"]
        }
        print(release, len(ours), "tests,", sum(v == "failed" for v in ours.values()), "failed")
        assert ours == plain_pytest(source, own[0], tmp_path / release)
        seen |= set(ours.values())
    assert seen >= {"clean", "failed"}
