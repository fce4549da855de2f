"""A notebook for Colab. uv runs the script, so Colab's own Python and packages play no part."""

import json

from harness.draft.case import Case
from harness.draft.standalone import CONDA_PREFIX, conda_packages, run_commands, script_of

# Colab has no conda, so py-rattler installs the conda packages.
_CONDA = """\
%pip install -q py-rattler
import rattler

system = rattler.VirtualPackage.detect()
records = await rattler.solve(["conda-forge"], {packages}, virtual_packages=system)
await rattler.install(records, "{prefix}")"""


def notebook_of(case: Case, introduction: str) -> str:
    """The text of an .ipynb file that writes and runs the script. `introduction` is Markdown."""
    sources = ["%pip install -q uv"]
    if packages := conda_packages(case.example):
        sources.append(_CONDA.format(packages=json.dumps(packages), prefix=CONDA_PREFIX))
    sources.append(f"%%writefile {case.repro.filename}\n{script_of(case)}")
    # Colab's own settings would steer uv and matplotlib away from the script's environment.
    unset = "unset PYTHONPATH MPLBACKEND UV_SYSTEM_PYTHON UV_CONSTRAINT UV_BUILD_CONSTRAINT"
    sources.append("\n".join(["%%bash", unset, *run_commands(case)]))
    code: dict[str, object] = {
        "cell_type": "code",
        "metadata": {},
        "execution_count": None,
        "outputs": [],
    }
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        | ({"accelerator": "GPU"} if case.example.cell.device == "gpu" else {}),
        "cells": [
            {"cell_type": "markdown", "metadata": {}, "source": introduction},
            *(code | {"source": source} for source in sources),
        ],
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
