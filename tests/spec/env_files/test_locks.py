"""The locks that cover many Pythons and platforms: what each installs where."""

import pytest

from harness.spec.env_files.markers import Target, holds
from harness.spec.environment import from_argument

UV = """
version = 1
requires-python = ">=3.10"
[[package]]
name = "app"
version = "0.1"
source = { editable = "." }
dependencies = [
    { name = "widget", version = "1.0", marker = "python_full_version < '3.11'" },
    { name = "widget", version = "2.0", extra = ["fast"], marker = "python_version >= '3.11'" },
    { name = "colour", marker = "sys_platform == 'win32'" },
    { name = "metal", marker = "sys_platform == 'darwin'" },
]
optional-dependencies = { plots = [{ name = "plot" }] }
dev-dependencies = { dev = [{ name = "tester" }], docs = [{ name = "plot" }] }
[[package]]
name = "widget"
version = "1.0"
dependencies = [{ name = "backport" }]
[[package]]
name = "widget"
version = "2.0"
optional-dependencies = { fast = [{ name = "speed" }], slow = [{ name = "plot" }] }
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "1"\n'
    for name in ("backport", "colour", "metal", "plot", "speed", "tester")
)

POETRY_2 = """
package = [
  {name="widget", version="1.0", groups=["main"], markers='python_version < "3.11"'},
  {name="widget", version="2.0", groups=["main"], markers='python_version >= "3.11"'},
  {name="backport", version="1", groups=["main"], markers={main='python_version < "3.11"'}},
  {name="speed", version="1", groups=["main"], markers='python_version >= "3.11"'},
  {name="colour", version="1", groups=["main"], markers='sys_platform == "win32"'},
  {name="metal", version="1", groups=["main"], markers='sys_platform == "darwin"'},
  {name="plot", version="1", groups=["main"], optional=true, markers='extra == "plots"'},
  {name="tester", version="1", groups=["main", "dev"], markers={main='os_name == "nt"'}},
]
[metadata]
python-versions = "^3.10"
"""

POETRY_1 = """
[[package]]
name = "tester"
version = "1"
[package.dependencies]
colour = {version = "*", markers = 'sys_platform == "win32"'}
Metal = {version = "*", markers = 'sys_platform == "darwin"'}
widget = [
    {version = "<2", markers = 'python_version < "3.11"'},
    {version = ">=1", markers = 'python_version >= "3.11"'},
]
[[package]]
name = "widget"
version = "1.0"
dependencies = {backport = "*"}
[[package]]
name = "widget"
version = "2.0"
dependencies = {speed = {version = "*", optional = true, markers = 'extra == "fast"'}}
[[package]]
name = "plot"
version = "1"
optional = true
[[package]]
name = "atomic"
version = "1"
marker = 'sys_platform == "win32"'
""" + "".join(
    f'[[package]]\nname = "{name}"\nversion = "1"\npython-versions = ">=2.7, !=3.0.*"\n'
    for name in ("backport", "colour", "metal", "speed")
)

PYLOCK = """
lock-version = "1.0"
default-groups = ["dev"]
packages = [
  {name="app", directory={path="."}},
  {name="widget", version="1.0", marker="python_version < '3.11'"},
  {name="widget", version="2.0", marker="python_version >= '3.11'"},
  {name="backport", version="1", marker="python_version < '3.11'"},
  {name="speed", version="1", marker="python_version >= '3.11'"},
  {name="colour", version="1", marker="os_name == 'nt'"},
  {name="metal", version="1", marker="platform_system == 'Darwin'"},
  {name="plot", version="1", marker="'plots' in extras or 'docs' in dependency_groups"},
  {name="tester", version="1", marker="'dev' in dependency_groups"},
]
"""


def read(folder, name, text):
    (folder / name).write_text(text)
    return from_argument(str(folder / name))


def installed(environment, python, platform="linux-x86_64"):
    chosen = (
        r for r in environment.parsed_requirements if holds(r.marker, Target(python, platform))
    )
    return " ".join(f"{one.name}{one.exact}" for one in chosen)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("uv.lock", UV),
        ("poetry.lock", POETRY_2),
        ("poetry.lock", POETRY_1),
        ("pylock.toml", PYLOCK),
    ],
    ids=["uv", "Poetry 2", "Poetry 1", "pylock"],
)
def test_a_lock_gives_each_python_and_platform_its_own_packages(tmp_path, name, text):
    found = read(tmp_path, name, text)
    assert installed(found, "3.10") == "backport1 tester1 widget1.0"
    assert installed(found, "3.13") == "speed1 tester1 widget2.0"
    assert installed(found, "3.11", "macos-arm64") == "metal1 speed1 tester1 widget2.0"
    assert found.is_frozen


def test_a_uv_lock_says_what_it_leaves_out(tmp_path):
    assert read(tmp_path, "uv.lock", UV).terms.all_notes == (
        "left out (local, or from a URL): app",
        "left out (`uv export` can add them): the extra plots and the group docs",
    )


def test_poetry_1_takes_the_projects_own_dependencies_from_beside_the_lock(tmp_path):
    (tmp_path / "pyproject.toml").write_text('[tool.poetry.dependencies]\ncolour = "*"\n')
    assert "colour1" in installed(read(tmp_path, "poetry.lock", POETRY_1), "3.11")
