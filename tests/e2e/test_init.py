import subprocess
from pathlib import Path

import platformdirs
import pytest
import yaml
from support.needs import needs

from harness.cli.verbs.init import PLACEHOLDER, WORKFLOW
from harness.envs import conda
from harness.envs.programs import Programs
from harness.errors import Unavailable

ROOT = Path(__file__).resolve().parents[2]
WORKFLOWS = [
    *sorted(ROOT.glob(".github/workflows/*")),
    ROOT / "harness/cli/verbs/starter/nightly.yml.in",
]


def test_what_init_writes_loads_and_lists(project):
    done = project.cli("init", "--source", "https://example.invalid/tools.git@v1")
    assert done.returncode == 0, done.stderr
    workflow = yaml.safe_load((project.path / WORKFLOW).read_text())
    assert workflow["env"]["SOURCE"] == "git+https://example.invalid/tools.git@v1"
    assert [cell["id"] for cell in project.run("--list")] == [
        f"reload_changes_predictions/default/{name}/tensorflow/cpu"
        for name in ("latest", "nightly")
    ]


def test_init_overwrites_nothing_and_marks_the_missing_source(project):
    matrix = project.write("team/matrix.yaml", "ours")
    ignored = project.write("team/.gitignore", "__pycache__/")
    first, second = project.cli("init", "team"), project.cli("init", "team")
    assert matrix.read_text() == "ours"
    assert ignored.read_text() == "__pycache__/\n/reports/\n"
    assert PLACEHOLDER in first.stdout
    assert PLACEHOLDER in (project.path / "team" / WORKFLOW).read_text()
    assert second.stdout.count("Kept") == 3


@pytest.mark.parametrize(
    ("source", "cause"),
    [("repro-matrix", "git URL"), ("https://ann:pw@example.invalid/a.git", "credentials")],
)
def test_a_source_that_does_not_belong_in_a_workflow_is_refused(project, source, cause):
    done = project.cli("init", "--source", source)
    assert (done.returncode, list(project.path.iterdir())) == (2, [])
    assert cause in done.stderr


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
