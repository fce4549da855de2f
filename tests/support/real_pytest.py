"""The real pytest on the loopback index, repacked from the one that runs these tests."""

from functools import cache
from importlib.metadata import distribution

# Pygments has 5 MB of lexers, and pytest uses two.
_LEXERS = ("__init__", "_mapping", "python", "diff")


def publish_pytest(index, uploaded="2020-01-01"):
    """Add pytest and what it needs. The stand-ins for `packaging` give way to the real one."""
    index.withdraw("packaging")
    for name, version, files, requires in _packages():
        index.publish(name, version, uploaded, files, requires)


@cache
def _packages():
    packages = []
    for name in ("pytest", "pluggy", "iniconfig", "packaging", "pygments"):
        found = distribution(name)
        paths = (path for path in found.files if path.suffix == ".py" and ".." not in path.parts)
        needed = (path for path in paths if path.parent.name != "lexers" or path.stem in _LEXERS)
        files = {str(path): path.read_binary() for path in needed}
        requires = [text for text in found.requires or () if ";" not in text]
        packages.append((name, found.version, files, requires))
    return packages
