"""Our workflows, and the one that `init` writes, as far as they can be checked without GitHub."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import platformdirs
import pytest
import yaml
from support.needs import needs
from support.real_pytest import publish_pytest
from support.repositories import BROKEN, WORKS, Repo

from harness.cli.main import verbs
from harness.envs import conda
from harness.envs.programs import Programs
from harness.errors import Unavailable

ROOT = Path(__file__).resolve().parents[2]
NIGHTLY = ROOT / ".github/workflows/nightly.yml"
TESTS = ROOT / ".github/workflows/tests.yml"
STARTER = ROOT / "harness/cli/verbs/starter/nightly.yml.in"
VERIFY = ROOT / "docs/examples/verify.yml"
WORKFLOWS = [*sorted(ROOT.glob(".github/workflows/*")), STARTER, VERIFY]

USER_NAMESPACES = "apparmor_restrict_unprivileged_userns"


def jobs(path):
    return yaml.safe_load(path.read_text())["jobs"]


def place(steps, text):
    """The index of the first step whose command or action has this text."""
    return next(n for n, step in enumerate(steps) if text in step.get("run", step.get("uses")))


def test_the_workflows_pass_actionlint():
    prefix = platformdirs.user_cache_path("repro-matrix-tests") / "actionlint"
    try:
        conda.install(["actionlint"], prefix, Programs())
    except Unavailable as error:
        needs(False, f"actionlint ({error})")
    command = [prefix / "bin" / "actionlint", *WORKFLOWS]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("path", WORKFLOWS, ids=lambda path: path.name)
def test_a_workflow_gives_its_code_no_write_access_and_a_fork_no_runner_of_ours(path):
    workflow = yaml.safe_load(path.read_text())
    # YAML 1.1 reads the key `on` as true.
    trusted = set(workflow[True]) <= {"schedule", "workflow_dispatch"}
    assert workflow["permissions"] in ({}, {"contents": "read"})
    for job in workflow["jobs"].values():
        if not job["runs-on"].startswith("ubuntu-"):
            assert trusted and "vars.GPU_RUNNER != ''" in job["if"]
        for step in job["steps"]:
            if step.get("uses", "").startswith("actions/checkout@"):
                assert step["with"]["persist-credentials"] is False
                assert job.get("permissions", workflow["permissions"]) == {"contents": "read"}


def test_the_workflow_that_init_writes_is_ours_but_for_the_install():
    def without_install(path):
        found = jobs(path)
        for name in ("cpu", "gpu"):
            steps = found[name]["steps"]
            del steps[place(steps, "pip install")]
        return found

    assert without_install(STARTER) == without_install(NIGHTLY)


def test_the_nightly_uses_only_verbs_and_flags_that_exist():
    scripts = [step.get("run", "") for job in jobs(NIGHTLY).values() for step in job["steps"]]
    commands = re.findall(r"(?m)^(?:exec )?repro-matrix ([^|\n]+)", "\n".join(scripts))
    used = set()
    for verb, *words in map(shlex.split, commands):
        # click keeps a verb's help option as first made, so it must get the real settings.
        command = verbs.get_command(click.Context(verbs), verb)
        command.make_context(verb, words, **verbs.context_settings)
        used.add(verb)
    assert used == {"doctor", "image", "nightly", "prune"}


def test_a_hosted_job_allows_user_namespaces_before_it_needs_the_sandbox():
    cpu, tests = jobs(NIGHTLY)["cpu"]["steps"], jobs(TESTS)["tests"]["steps"]
    check = place(cpu, "repro-matrix doctor")
    assert max(place(cpu, "bubblewrap"), place(cpu, f"{USER_NAMESPACES}=0")) < check
    assert check < place(cpu, "repro-matrix nightly")
    assert place(tests, USER_NAMESPACES) < place(tests, ".ci/run")


@pytest.mark.parametrize(("sandbox", "status"), [("auto", 0), ("off", 1)])
def test_the_nightly_stops_if_it_has_no_sandbox(project, tmp_path, sandbox, status):
    """The step's own script, in the shell that GitHub gives it."""
    needs(sys.platform == "linux", "Linux namespaces")
    steps = jobs(NIGHTLY)["cpu"]["steps"]
    variables = project.environ | {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "RUNNER_TEMP": str(tmp_path),
        "REPRO_MATRIX_SANDBOX": sandbox,
    }
    command = ["bash", "-ec", steps[place(steps, "repro-matrix doctor")]["run"]]
    done = subprocess.run(command, env=variables, cwd=project.path, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("::error::" in done.stdout) == ("REPRO_MATRIX_SANDBOX is off" in done.stdout) == status


def test_the_gpu_is_checked_once_there_is_an_image_and_stops_only_a_first_night():
    steps = jobs(NIGHTLY)["gpu"]["steps"]
    words = ("cache/restore", "repro-matrix image", "doctor --device gpu --runner docker")
    restore, image, check = (place(steps, text) for text in words)
    assert restore < image < check < place(steps, "repro-matrix nightly")
    has_history = f"steps.{steps[restore]['id']}.outputs.cache-matched-key != ''"
    assert has_history in steps[check]["continue-on-error"]


@pytest.mark.parametrize("name", ["cpu", "gpu"])
def test_a_night_is_kept_when_it_fails_or_runs_out_of_time_and_only_if_it_ran(name):
    job = jobs(NIGHTLY)[name]
    restore, night, save, upload = (
        job["steps"][place(job["steps"], text)]
        for text in ("cache/restore", "repro-matrix nightly", "cache/save", "upload-artifact")
    )
    # GitHub never replaces a cache, so each attempt needs a key of its own.
    assert save["with"]["key"] == restore["with"]["restore-keys"] + (
        "${{ github.run_id }}-${{ github.run_attempt }}"
    )
    assert name in save["with"]["key"]
    assert save["with"]["path"] == restore["with"]["path"]
    # A job that reaches its own limit counts as cancelled, and a hosted one has 360 minutes.
    assert night["timeout-minutes"] < job["timeout-minutes"] <= 360
    ran = f"!cancelled() && steps.{night['id']}.outcome != 'skipped'"
    assert ran in save["if"] and ran in upload["if"]
    assert "REPRO_MATRIX_CACHE_CAP" in job["env"]


def test_a_pull_request_passes_only_with_a_test_that_it_mends(project, index, tmp_path):
    """The step's own script, in the shell that GitHub gives it."""
    assert "secrets" not in str(jobs(VERIFY))
    publish_pytest(index)
    repo = Repo(project.path / "checkout")
    base = repo.commit("Start", BROKEN)
    untested = repo.commit("Fix", WORKS)
    test = {"tests/test_work.py": "import gadget\ndef test_work(): gadget.work()\n"}
    steps, summary = jobs(VERIFY)["verify"]["steps"], tmp_path / "summary.md"
    for head, status in ((untested, 1), (repo.commit("Test it", files=test), 0)):
        variables = project.environ | {"BASE": base, "HEAD": head}
        variables["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables["GITHUB_STEP_SUMMARY"] = str(summary)
        command = ["bash", "-ec", steps[place(steps, "repro-matrix verify")]["run"]]
        done = subprocess.run(command, env=variables, cwd=project.path, capture_output=True)
        assert done.returncode == status, done.stdout + done.stderr
    assert "| test_work.py::test_work | failed | clean |" in summary.read_text()
