"""What is read from a project's packaging, and how a repro is put in it."""

import pytest

from harness.errors import InputError, Unavailable
from harness.files import digest
from harness.spec.project import in_project, load_project
from harness.spec.project.backend import BuiltWheel
from harness.spec.repro import Suite
from harness.spec.script import load_repro

HEAD = '[project]\nname = "My_Shop"\nversion = "1.0"\n'
SETUP = "from setuptools import setup\nsetup(name='my-shop')"


def project_in(root, build=None):
    return load_project(root, build).project


@pytest.mark.parametrize(
    ("settings", "module", "roots", "renamed"),
    [
        ("", "src/my_shop/__init__.py", ("src",), {}),
        ("", "my_shop.py", (".",), {}),
        ('[tool.setuptools.packages.find]\nwhere = ["lib"]', "lib/my_shop.py", ("lib",), {}),
        (
            '[tool.setuptools.package-dir]\nmy_shop = "a/my_shop"',
            "a/my_shop/__init__.py",
            ("a",),
            {},
        ),
        (
            '[tool.setuptools.package-dir]\nmy_shop = "lib"',
            "lib/__init__.py",
            (),
            {"my_shop": "lib"},
        ),
        (
            '[tool.hatch.build.targets.wheel]\npackages = ["py/my_shop"]',
            "py/my_shop/__init__.py",
            ("py",),
            {},
        ),
        (
            '[tool.poetry]\npackages = [{include = "my_shop", from = "lib"}]',
            "lib/my_shop.py",
            ("lib",),
            {},
        ),
    ],
)
def test_the_import_roots_follow_the_backends_settings(folder, settings, module, roots, renamed):
    project = project_in(folder({"pyproject.toml": HEAD + settings, module: ""}))
    assert (project.import_roots, project.renamed) == (roots, renamed)
    assert project.distributions[0].modules == ("my_shop",)


@pytest.mark.parametrize(
    "files",
    [
        {
            "pyproject.toml": HEAD
            + """
                dependencies = ["Keras>=3", "keras<4"]
                [project.optional-dependencies]
                test = ["my.shop[plots]"]
                plots = ["pillow", "my-shop[test]"]
                dev = ["ruff"]
            """
        },
        {
            "pyproject.toml": """
                [tool.poetry]
                name = "my-shop"
                version = "1.0"
                dependencies = {keras = ">=3,<4"}
                group.dev.dependencies = {pillow = "*"}
            """
        },
        {
            "setup.py": "import setuptools\nsetuptools.setup()",
            "setup.cfg": """
                [metadata]
                name = my-shop
                version = 1.0
                [options]
                install_requires =
                    keras>=3,<4  # a comment
                [options.extras_require]
                Tests = pillow
            """,
        },
        {
            "pyproject.toml": '[project]\nname = "my-shop"\ndynamic = ["version"]\n'
            'dependencies = ["keras>=3,<4"]',
            "PKG-INFO": "Metadata-Version: 2.2\nName: my-shop\nVersion: 1.0\n",
            "requirements-test.txt": "-e .\npillow\n",
            "requirements-dev.txt": "ruff\n",
        },
    ],
    ids=["standard", "poetry", "setup.cfg", "sdist"],
)
def test_static_metadata_needs_no_build(folder, files):
    project = project_in(folder(files))
    assert (project.name, project.distributions[0].version) == ("my-shop", "1.0")
    assert project.requirements == ("keras>=3,<4", "pillow")


def test_a_folder_with_no_packaging_has_its_requirements_files_or_else_its_imports(folder):
    root = folder({"train.py": "import keras, os\nimport yaml\ndef plot():\n    import matplotlib"})
    assert project_in(root).requirements == ("keras", "pyyaml")
    listed = "# ours\r\n\r\nKeras == 3.6\r\n-r requirements/io.txt\r\n".encode("utf-16")
    folder({"requirements.txt": listed, "requirements/io.txt": "h5py"})
    assert project_in(root).requirements == ("keras==3.6", "h5py")


def test_packages_named_by_a_path_come_along_and_other_sources_are_marked(folder):
    root = folder(
        {
            "pyproject.toml": HEAD
            + """
            dependencies = ["inner", "outer[fast]", "forked", "ours", "numpy", "six"]
            [tool.uv]
            workspace.members = ["libs/*"]
            [[tool.uv.index]]
            name = "work"
            url = "https://me:hunter2@work.invalid/simple"
            explicit = true
            [tool.uv.sources]
            inner = {workspace = true}
            outer = {path = "../outer"}
            forked = {git = "https://me:hunter2@work.invalid/forked"}
            ours = {index = "work"}
            numpy = {index = "work"}
        """,
            "libs/a/pyproject.toml": '[project]\nname = "inner"\nversion = "2"\n'
            'dependencies = ["my-shop", "outer"]',
            "libs/a/src/inner.py": "",
            "../outer/pyproject.toml": '[project]\nname = "outer"\nversion = "3"\n'
            'optional-dependencies.fast = ["scipy"]',
            "../outer/outer.py": "X = 1",
            "../outer/tokens.json": "",
        }
    )
    loaded = load_project(root)
    project = loaded.project
    assert [one.name for one in project.distributions] == ["my-shop", "inner", "outer"]
    assert set(project.requirements) == {"forked", "ours", "numpy", "six", "scipy"}
    assert project.elsewhere == {"forked": "a git repository", "ours": "an index of its own"}
    assert loaded.tree.files[f"{project.import_roots[2]}/outer.py"] == b"X = 1"
    assert list(loaded.tree.left_behind) == ["../outer/tokens.json"]
    assert "work.invalid" not in project.model_dump_json()
    assert load_project(folder({"../outer/outer.py": "X = 2"})).tree.digest != loaded.tree.digest


def test_any_unknown_package_may_be_from_an_index_that_the_project_searches(folder):
    lines = "--extra-index-url https://work.invalid/simple\nkeras\nours\n"
    assert set(project_in(folder({"requirements.txt": lines})).elsewhere) == {"ours"}


@pytest.mark.parametrize(
    ("name", "text", "private"),
    [
        ("requirements.txt", "--extra-index-url https://work.invalid/simple\n.", {"ours"}),
        ("requirements.txt", "git+https://work.invalid/x#egg=ours\nnot valid", {"ours"}),
        ("uv.toml", '[[index]]\nurl = "https://work.invalid/simple"', {"ours"}),
        ("requirements.txt", "-f https://storage.googleapis.com/jax-releases/a.html", set()),
        ("requirements.txt", "git+https://work.invalid/keras", set()),
    ],
)
def test_a_file_beside_the_metadata_may_say_that_a_package_is_private(folder, name, text, private):
    root = folder({"pyproject.toml": HEAD + 'dependencies = ["keras", "ours"]', name: text})
    assert set(project_in(root).elsewhere) == private


@pytest.mark.parametrize(
    "packaging",
    [
        {},
        {"pyproject.toml": HEAD + '[tool.setuptools.packages.find]\ninclude = ["till*"]'},
        {
            "pyproject.toml": HEAD + '[tool.setuptools]\npackages = ["till", "till.more"]\n'
            'package-dir."till.more" = "src"'
        },
        {
            "setup.cfg": "[metadata]\nname = shop\nversion = 1\n[options]\n"
            "packages = till, more\npackage_dir = more = src"
        },
    ],
    ids=["none", "find", "package-dir", "setup.cfg"],
)
def test_a_package_at_the_top_is_found_beside_other_code(folder, packaging):
    project = project_in(folder({"till/__init__.py": "", "src/tool.py": ""} | packaging))
    assert "." in project.import_roots


def wheel_of(copies, made=None, requires=()):
    lines = ["Metadata-Version: 2.1", "Name: my-shop", "Version: 4.1"]
    lines += [f"Requires-Dist: {text}" for text in requires]
    return BuiltWheel(
        texts={"METADATA": "\n".join(lines), "entry_points.txt": "[console_scripts]\nShop = a:b"},
        digests={name: digest(text.encode()) for name, text in (copies | (made or {})).items()},
        made=made or {},
    )


def test_a_built_wheel_tells_the_layout_the_requirements_and_the_generated_files(folder):
    root = folder(
        {"setup.py": SETUP, "tests/__init__.py": "", "lib/__init__.py": "", "lib/a.py": "A"}
    )
    requires = [
        "keras (>=3)",
        'pytest; extra == "test"',
        'six; python_version < "3.9" and extra == "test"',
        'sphinx; extra == "docs"',
    ]
    wheel = wheel_of({"shop/__init__.py": "", "shop/a.py": "A"}, {"shop/_v.py": "V"}, requires)
    loaded = load_project(root, lambda task: wheel)
    assert loaded.project.requirements == ("keras>=3", "pytest", 'six; python_version < "3.9"')
    assert loaded.project.renamed == {"shop": "lib"}
    assert loaded.project.distributions[0].entry_points == {"console_scripts": {"Shop": "a:b"}}
    assert loaded.tree.files["lib/_v.py"] == b"V"


def test_what_a_build_copies_into_a_package_is_there_and_its_version_file_suits_any_python(folder):
    root = folder({"setup.py": SETUP, "shop/a.py": "A", "assets/words.txt": "W"})
    future = "from __future__ import annotations\n"
    made = {
        "shop/_version.py": future + "parts: tuple[int | str]\nparts = (4, 1)",
        "shop/table.py": future + "class Row:\n    id: int | None",
    }
    wheel = wheel_of({"shop/a.py": "A", "shop/words.txt": "W"}, made)
    files = load_project(root, lambda task: wheel).tree.files
    assert files["shop/words.txt"] == b"W"
    assert files["shop/_version.py"] == b"parts = (4, 1)\n"
    assert files["shop/table.py"].decode() == made["shop/table.py"]


def fails(task):
    raise Unavailable("ImportError: no tool")


@pytest.mark.parametrize(
    ("files", "build", "message"),
    [
        ({"setup.py": SETUP}, fails, "it failed: ImportError: no tool.*--env VENV"),
        ({"setup.py": SETUP}, lambda task: wheel_of({}, {"a.so": ""}), "compiled extensions"),
        ({"setup.py": SETUP + "\next_modules = []", "a.c": ""}, None, "compiled extensions"),
        ({"pyproject.toml": '[build-system]\nbuild-backend = "maturin"'}, None, "compiled"),
        ({"pyproject.toml": "[project"}, None, "pyproject.toml: not valid TOML"),
        ({"pyproject.toml": HEAD + 'requires-python = "3.x"'}, None, "not valid.*3.x"),
        ({"pyproject.toml": HEAD + "scripts = 3"}, None, "wrong type"),
        ({"setup.cfg": "name = shop"}, None, "no section headers.*setup.cfg"),
        ({"requirements.txt": "keras\nnumpy 2"}, None, "requirements.txt:2: .* not a requirement"),
        ({"keras/__init__.py": ""}, None, "module keras of its own"),
    ],
)
def test_a_project_that_cannot_be_used_is_refused_with_the_cause(folder, files, build, message):
    with pytest.raises(InputError, match=message):
        load_project(folder(files), build)


def test_only_an_edit_to_a_header_leaves_the_digest_as_it_was(folder):
    script = '# /// script\n# [tool.repro]\n# symptom = "{}"\n# ///\nimport my_shop\n'

    def digest_with(files):
        root = folder(files)
        return in_project(load_repro(root / "bin/run.py"), load_project(root)).digest

    first = digest_with(
        {"pyproject.toml": HEAD, "src/my_shop.py": "", "bin/run.py": script.format("a")}
    )
    assert digest_with({"bin/run.py": script.format("b")}) == first
    assert digest_with({"src/my_shop.py": "X = 1"}) != first


def test_a_script_from_outside_keeps_its_own_files_where_the_names_clash(folder):
    files = {"pyproject.toml": HEAD, "my_shop.py": "", "util.py": "inside"}
    root = folder(files | {"../bug/bug.py": "import util", "../bug/util.py": "outside"})
    repro = in_project(load_repro(root.parent / "bug/bug.py"), load_project(root))
    assert (repro.filename, repro.files["util.py"]) == ("bug.py", b"outside")
    assert f"{repro.project.import_roots[0].removesuffix('/.')}/my_shop.py" in repro.files


def test_what_tests_import_is_not_installed_if_the_project_says_what_they_need(folder):
    declared = 'dependencies = ["keras"]\n[dependency-groups]\ntest = ["pillow"]'
    root = folder({"pyproject.toml": HEAD + declared, "test_a.py": "import pytest, torch, cv2"})
    repro = load_repro(root / "test_a.py").replace(suite=Suite(label="test_a.py"))
    assert in_project(repro, load_project(root)).dependencies == ("keras", "pillow", "pytest")
