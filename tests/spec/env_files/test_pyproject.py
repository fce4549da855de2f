import pytest

from harness.errors import InputError
from harness.spec.env_files.poetry_versions import specifier
from harness.spec.env_files.pyproject import Source, read_pyproject

STANDARD = """
[project]
name = "My_App"
requires-python = ">=3.10"
dependencies = ["widget >= 1.2", "ours", "patched @ https://example.invalid/patched.zip"]
dynamic = ["version"]
[project.optional-dependencies]
Test = ["pytest"]
[dependency-groups]
lint = ["ruff"]
dev = [{include-group = "Lint"}, "nox"]
[tool.uv]
dev-dependencies = ["coverage"]
sources = {ours = {path = "../ours"}}
"""

POETRY = """
[tool.poetry]
name = "app"
[tool.poetry.dependencies]
python = "^3.10"
Widget = {version = "~1.2", extras = ["fast"]}
gadget = [{version = "1.0", python = "<3.11"}, {version = "^2", python = ">=3.11"}]
plot = {version = "*", optional = true}
ours = {version = "^1", source = "company"}
[tool.poetry.extras]
plots = ["Plot"]
[tool.poetry.group.test.dependencies]
pytest = ">=7 <9"
"""


def read(folder, text):
    (folder / "pyproject.toml").write_text(text)
    return read_pyproject(folder / "pyproject.toml")


def test_the_standard_tables_are_read(tmp_path):
    found = read(tmp_path, STANDARD)
    assert (found.name, found.requires_python, found.dynamic) == ("my-app", ">=3.10", ("version",))
    assert found.dependencies[:2] == ("widget>=1.2", "ours")
    assert found.extras == {"test": ("pytest",)}
    assert found.groups == {"lint": ("ruff",), "dev": ("ruff", "nox", "coverage")}
    assert found.sources == {
        "ours": Source("path", "../ours"),
        "patched": Source("url", "https://example.invalid/patched.zip"),
    }


def test_poetrys_tables_are_read(tmp_path):
    found = read(tmp_path, POETRY)
    assert found.requires_python == ">=3.10,<4"
    assert found.dependencies == (
        "widget[fast]<1.3,>=1.2",
        'gadget==1.0; python_version < "3.11"',
        'gadget<3,>=2; python_version >= "3.11"',
        "ours<2,>=1",
    )
    assert (found.extras, found.groups) == ({"plots": ("plot",)}, {"test": ("pytest<9,>=7",)})
    assert found.sources == {"ours": Source("index", "company")}


@pytest.mark.parametrize(
    ("constraint", "standard"),
    [
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("^0.0", ">=0.0,<0.1"),
        ("~1", ">=1,<2"),
        ("~=1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        (">= 1.2, != 1.5", ">=1.2,!=1.5"),
        ("~2.7 || ^3.6", ">=3.6,<4"),
    ],
)
def test_poetrys_constraints_become_specifiers(constraint, standard):
    assert specifier(constraint) == standard


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[project\n", "not valid TOML.*line 1"),
        (
            "[project]\ndependencies = 'widget'",
            "project.dependencies: Input should be a valid list",
        ),
        ("[project]\ndependencies = ['widget 1']", "'widget 1' is not a requirement"),
        ("[dependency-groups]\na = [{include-group = 'a'}]", "group a includes itself"),
        ("[tool.poetry.dependencies]\nwidget = 'newest'", "'newest' is not a version constraint"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)
