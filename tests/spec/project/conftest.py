import textwrap

import pytest


@pytest.fixture
def folder(tmp_path):
    """Writes files by their paths from a project's folder, and returns that folder."""

    def write(files):
        root = tmp_path / "shop"
        root.mkdir(exist_ok=True)
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            (root / name).write_bytes(data)
        return root

    return write
