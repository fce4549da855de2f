# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "nox>=2026.10",
#     "click>=8.2",
#     "jinja2>=3.1",
#     "packaging>=24",
#     "pandas>=2.2",
#     "platformdirs>=4",
#     "psutil>=6",
#     "py-rattler>=0.30",
#     "pydantic>=2.11",
#     "pypi-simple>=1.8",
#     "pyyaml>=6",
#     "regex>=2024.4",
#     "requests>=2.32",
#     "rich>=13",
#     "uv>=0.13",
# ]
# ///
"""The front door. Each session calls the harness, which builds environments and runs cells."""

import sys

import nox


@nox.session(python=False)
def matrix(session: nox.Session) -> None:
    """Run a profile of matrix.yaml: `nox -s matrix -- --profile quick`."""
    session.run(sys.executable, "-m", "harness", "run", *session.posargs)
