"""Real releases give the same answers in containers as on this machine."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.engine import needs_engine

pytestmark = pytest.mark.acceptance

ROOT = Path(__file__).parent.parent.parent


def quick_profile(runner, out):
    flags = ("--profile", "quick", "--json", "--runner", runner, "--out", out)
    command = (sys.executable, "-m", "harness", "run", *flags)
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True)
    return {cell["id"]: cell["verdict"] for cell in json.loads(done.stdout)["cells"]}


def test_the_quick_profile_gives_the_same_verdicts_on_both_runners(tmp_path):
    needs_engine()
    local = quick_profile("local", tmp_path / "local")
    assert {"reproduced", "clean"} <= set(local.values())
    assert quick_profile("docker", tmp_path / "docker") == local
