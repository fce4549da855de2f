"""Which of a project's files stay behind, by their names and by the user's own list.

A missing file makes a test fail for the wrong reason, whereas a needless one only runs cells again
when it changes. So a file comes along unless it is known to be litter, output or a secret.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from glob import glob
from pathlib import Path

from harness.spec.user_files import read_text

IGNORE_FILE = ".repro-matrix-ignore"

# What editors, test runs and installs leave, at any depth.
_LITTER = re.compile(
    r"\.(git|DS_Store|idea|vscode|ipynb_checkpoints|hypothesis|benchmarks|eggs|direnv|dvc|pixi)"
    r"|\.coverage(\..+)?|\.testmondata.*|nohup\.out|Thumbs\.db|.*\.(pyc|egg-info)|\..*\.sw[a-p]|.*~"
    r"|\.#.*|#.*#"
)
# What builds, coverage and experiment trackers write at the top of a project.
_OUTPUT_AT_THE_TOP = {"build", "dist", "htmlcov", "coverage.xml", "mlruns", "mlartifacts", "wandb"}
_LOG = re.compile(r".*\.log(\.\d+)?|events\.out\.tfevents\..*")
_TEST_FOLDER = re.compile(r"(?i)(^|/)(tests?|testing|test_?data|fixtures|\w+_tests?)/")


@dataclass(frozen=True)
class UserRules:
    """The patterns in a project's ignore file, each with whether it brings or leaves what fits."""

    patterns: tuple[tuple[str, bool], ...] = ()

    @classmethod
    def of(cls, root: Path) -> "UserRules":
        path = root / IGNORE_FILE
        lines = map(str.strip, read_text(path).splitlines()) if path.is_file() else ()
        rules = (line.replace("\\", "/") for line in lines if line and not line.startswith("#"))
        return cls(tuple((line.removeprefix("!").rstrip("/"), line[0] == "!") for line in rules))

    def brings(self, name: str) -> bool | None:
        """What the last pattern that fits a path says. None if none fits."""
        for pattern, brings in reversed(self.patterns):
            # As in .gitignore, a pattern with no slash fits at any depth.
            anywhere = pattern.removeprefix("**/")
            subject = name if "/" in anywhere else name.rpartition("/")[2]
            if fnmatchcase(subject, anywhere.removeprefix("./").removeprefix("/")):
                return brings
        return None

    def brought_from_within(self, root: Path) -> list[str]:
        """The paths that a pattern such as `!data/small.csv` brings, whatever their folders do."""
        patterns = (p.removeprefix("./").lstrip("/") for p, brings in self.patterns if brings)
        paths = (
            path.removesuffix("/")
            for pattern in patterns
            if "/" in pattern and ".." not in pattern.split("/")
            for path in glob(pattern, root_dir=root, include_hidden=True)
        )
        return sorted(path for path in set(paths) if self.brings(path))


def is_litter(name: str) -> bool:
    return bool(_LITTER.fullmatch(name.rpartition("/")[2]))


def is_usual_output(name: str) -> bool:
    """Whether a path is one that tools write to: a log, or a folder such as `dist`."""
    is_log = _LOG.fullmatch(name.rpartition("/")[2]) and not is_test_data(name)
    return bool(is_log) or name in _OUTPUT_AT_THE_TOP


def is_test_data(name: str) -> bool:
    """Whether a file lies among tests, where a key or a log is there to be read by them."""
    return bool(_TEST_FOLDER.search(name))
