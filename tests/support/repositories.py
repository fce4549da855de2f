"""Small real git repositories, whose package builds with a backend that lies in the repository."""

import hashlib
import os
import subprocess
import textwrap
from datetime import date, timedelta

# It zips the package that pyproject.toml names, from the top or from `src`.
BACKEND = """
import ast, os, re, zipfile

def build_wheel(folder, config_settings=None, metadata_directory=None):
    lines = re.findall(r"(?m)^(name|version|dependencies) = (.*)", open("pyproject.toml").read())
    facts = {key: ast.literal_eval(value) for key, value in lines}
    if os.path.exists("before_build.py"):
        exec(open("before_build.py").read())
    name, stem = facts["name"], "%(name)s-%(version)s" % facts
    root = "src" if os.path.isdir("src") else "."
    files = {
        os.path.relpath(os.path.join(place, file), root): open(os.path.join(place, file)).read()
        for place, _, some in os.walk(os.path.join(root, name))
        for file in some
    }
    metadata = "Metadata-Version: 2.1\\nName: %(name)s\\nVersion: %(version)s\\n" % facts
    metadata += "".join("Requires-Dist: %s\\n" % text for text in facts["dependencies"])
    files[stem + ".dist-info/METADATA"] = metadata
    files[stem + ".dist-info/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\n"
    files[stem + ".dist-info/RECORD"] = "".join(path + ",,\\n" for path in sorted(files))
    with zipfile.ZipFile(os.path.join(folder, stem + "-py3-none-any.whl"), "w") as wheel:
        for path in sorted(files):
            wheel.writestr(zipfile.ZipInfo(path), files[path])
    return stem + "-py3-none-any.whl"
"""

WORKS = "def work():\n    return 42\n"
BROKEN = "def work():\n    raise ValueError('the bug')\n"
CRASHES = "def work():\n    raise KeyError('another matter')\n"
UNIMPORTABLE = "raise RuntimeError('half done')\n"
BUG = "import gadget\ngadget.work()\n"


def pyproject(name="gadget", version="1.0.0", dependencies=()):
    return (
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        f'[project]\nname = "{name}"\nversion = "{version}"\ndependencies = {list(dependencies)}\n'
    )


class Repo:
    """Each commit is a day later than the last, from July 2024."""

    def __init__(self, path, name="gadget"):
        self.path, self.name, self.day = path, name, date(2024, 7, 1)
        path.mkdir(parents=True, exist_ok=True)
        if not (path / ".git").exists():
            self.git("init", "--quiet", "--initial-branch=main")
            self.write({"pyproject.toml": pyproject(name), "backend.py": BACKEND})

    def __fspath__(self):
        return str(self.path)

    def __str__(self):
        return str(self.path)

    @property
    def url(self):
        return self.path.as_uri()

    def git(self, *arguments):
        variables = {n: v for n, v in os.environ.items() if not n.startswith("GIT_")}
        variables |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            facts = {"NAME": "Test", "EMAIL": "test@example.com", "DATE": f"{self.day}T12:00:00Z"}
            variables |= {f"GIT_{role}_{fact}": value for fact, value in facts.items()}
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=self.path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def write(self, files):
        """None removes a file."""
        for name, text in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink() if text is None else path.write_text(textwrap.dedent(text))

    def commit(self, title, code=None, files=None, tag=None):
        """Commit all, with `code` as the package's own, and return the hash."""
        self.day += timedelta(days=1)
        self.write(({f"{self.name}/__init__.py": code} if code else {}) | (files or {}))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", title)
        if tag:
            self.git("tag", "--annotate", "--message", tag, tag)
        return self.git("rev-parse", "HEAD")

    def switch(self, branch, start=None):
        self.git("switch", "--quiet", *(["--create", branch, start] if start else [branch]))

    def merge(self, branch, title):
        self.day += timedelta(days=1)
        self.git("merge", "--quiet", "--no-ff", "--message", title, branch)
        return self.git("rev-parse", "HEAD")

    def clone(self, path, *options):
        self.git("clone", "--quiet", *options, self.url, path)
        return Repo(path, self.name)

    def fingerprint(self):
        """Changes with any file of the work tree or of .git."""
        paths = sorted(path for path in self.path.rglob("*") if path.is_file())
        facts = [(str(path), path.read_bytes(), path.stat().st_mtime_ns) for path in paths]
        return hashlib.sha256(repr(facts).encode()).hexdigest()
