"""A draft, read and run as a maintainer would."""

import os
import subprocess
from pathlib import Path

from markdown_it import MarkdownIt
from uv import find_uv_bin


def blocks(markdown):
    """Its code blocks by language, as a Markdown parser sees them."""
    return {t.info: t.content for t in MarkdownIt().parse(markdown) if t.type == "fence"}


def follow(markdown, filename, folder, environ):
    """Save the script in an empty folder, and run the command there."""
    folder.mkdir()
    code = blocks(markdown)
    (folder / filename).write_text(code["python"])
    path = os.pathsep.join([str(Path(find_uv_bin()).parent), environ["PATH"]])
    return subprocess.run(
        ["sh", "-ec", code["shell"]],
        cwd=folder,
        env={**environ, "PATH": path},
        capture_output=True,
        text=True,
        timeout=900,
    )
