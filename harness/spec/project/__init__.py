"""The user's own project, which `--project` installs beside a repro, like an editable install.

`load.py` reads a folder once, and `attach.py` puts a repro in it. The rest serves those two.
"""

from harness.spec.project.attach import in_project
from harness.spec.project.backend import Builder
from harness.spec.project.load import LoadedProject, load_project

__all__ = ["Builder", "LoadedProject", "in_project", "load_project"]
