"""The notebook in the docs, run by a real kernel on real releases."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import harness

pytestmark = [pytest.mark.real, pytest.mark.acceptance]

NOTEBOOK = Path(__file__).parents[2] / "docs/examples/compare_releases.ipynb"
# Far above a first download. It only keeps a hang from stalling the whole suite.
PATIENCE_SECONDS = 900


def test_the_notebook_finds_the_bug_in_one_release_and_plots_it(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    where = {"metadata": {"path": tmp_path}}
    NotebookClient(notebook, timeout=PATIENCE_SECONDS, resources=where).execute()

    frames = harness.load_results(tmp_path / "reports")
    verdicts = dict(zip(frames.cells["keras"], frames.cells["verdict"], strict=True))
    assert verdicts == {"3.14.0": "reproduced", "3.14.1": "clean"}
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert "[2/2]" in "".join(output.get("text", "") for output in outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 1
