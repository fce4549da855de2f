"""A small file of each format, with the requirements, the Python and the notes that it gives."""

from typing import NamedTuple

WIDGET = ("widget==1.2.0",)
LOCAL = "left out (local, or from a URL): "


class Sample(NamedTuple):
    filename: str
    text: str
    requirements: tuple = WIDGET
    python: str | None = None
    notes: tuple = ()
    # Whether it reads the same in upper case, as TOML and JSON do not.
    ignores_case: bool = True


SAMPLES = {
    "pins": Sample("requirements.txt", "widget==1.2.0\n"),
    "pins with a Python": Sample("a.txt", "python==3.10.4\nwidget==1.2.0\n", python="3.10"),
    "editable": Sample(
        "mine.txt",
        "# Editable install with no version control (mine==0.1)\n-e /home/me/src\n"
        "-e git+https://me:secret@example.invalid/r.git@ab12#egg=Our_Lib\nwidget==1.2.0\n",
        notes=(LOCAL + "mine and our-lib",),
        ignores_case=False,
    ),
    "index options": Sample(
        "idx.txt",
        "--extra-index-url https://me:secret@example.invalid/simple\n--pre\nwidget==1.2.0\n",
        notes=(
            "left out (indexes come from your uv or pip settings): --extra-index-url",
            "left out (an option of pip's): --pre",
        ),
    ),
    "pip list": Sample(
        "list.txt",
        "(venv) $ pip list\nPackage Version Editable project location\n------- ------- ---\n"
        "mine    0.1     /home/me/my code\nwidget  1.2.0\n\n[notice] A new release of pip is out\n",
        notes=(LOCAL + "mine",),
    ),
    "pip list -v": Sample(
        "list.txt",
        "Package Version Location Installer\n--- --- --- ---\n"
        "mine 0.1 /src/mine\nwidget 1.2.0 /venv/lib/site-packages pip\n",
        notes=(LOCAL + "mine",),
    ),
    "pip list as JSON": Sample(
        "list.json",
        '[{"name": "Widget", "version": "1.2.0"},\n'
        '{"name": "mine", "version": "0.1", "editable_project_location": "/src"}]\n',
        notes=(LOCAL + "mine",),
        ignores_case=False,
    ),
    "Colab": Sample(
        "colab.txt",
        "google-colab @ file:///colabtools/dist/google_colab-1.0.0.tar.gz\npython-apt==0.0.0\n"
        "sklearn==0.0\nscikit-learn==1.0.2\n"
        "torch @ https://example.invalid/torch-2.5.1%2Bcu121-cp310-cp310-linux_x86_64.whl\n",
        ("scikit-learn==1.0.2", "torch==2.5.1"),
        "3.10",
        (
            LOCAL + "google-colab",
            "left out (it installs nothing): sklearn==0.0",
            "left out (part of Colab or of a Linux distribution): python-apt",
            "the index's torch 2.5.1 stands in for the file's build, 2.5.1+cu121",
        ),
    ),
    "pip freeze under conda": Sample(
        "env.txt",
        "packaging @ file:///croot/packaging_1720101850331/work\n"
        "h5py @ file:///C:/b/h5py_1707225376651/work/dist/h5py-3.9.0-cp39-cp39-win_amd64.whl#a=b\n"
        "ours @ file:///home/me/miniconda3/conda-bld/ours_1720101850331/work\n",
        ("packaging", "h5py==3.9.0"),
        "3.9",
        (LOCAL + "ours",),
    ),
    "conda list --export": Sample(
        "conda.txt",
        "# platform: linux-64\n_libgcc_mutex=0.1=main\npython=3.11.9=h955ad1f_0\n"
        "pytorch=2.1.0=py3.11_cpu_0\nwidget=1.2.0=pypi_0\nmine=0.1=dev_0\n",
        ("torch==2.1.0", *WIDGET),
        "3.11",
        ("left out (not Python packages): _libgcc_mutex", LOCAL + "mine"),
    ),
    "conda list": Sample(
        "conda.txt",
        "# packages in environment at /opt/conda:\n#\n# Name  Version  Build  Channel\n"
        "tensorflow 2.12.0 mkl_py310h5f_0\ntensorflow-base 2.12.0 mkl_py310he5_0\n"
        "ours 1.0 py_0 acme\ntzdata 2024a h04d1e81_0 conda-forge\n",
        ("tensorflow==2.12.0",),
        notes=(
            "left out (from a conda channel that may be private): ours",
            "left out (not Python packages): tzdata",
        ),
    ),
    "conda list --explicit": Sample(
        "spec.txt",
        "@EXPLICIT\nhttps://example.invalid/conda-forge/noarch/widget-1.2.0-pyhd8ed1ab_0.tar.bz2\n"
        "https://example.invalid/conda-forge/linux-64/python-3.10.4-h2660328_0_cpython.conda#ab\n",
        python="3.10",
        notes=("`conda list --explicit` omits what pip installed; --export has it",),
    ),
    "environment.yml": Sample(
        "environment.yml",
        "name: x\ndependencies:\n  - python=3.10\n  - conda-forge::numpy=1.26\n"
        "  - cudatoolkit 11.2\n  - pytables >=3.8, <4\n  - widget\n  - pip\n"
        "  - pip:\n    - widget==1.2.0\n    - -e .\n",
        ("numpy==1.26.*", "tables>=3.8,<4", *WIDGET),
        "3.10",
        (LOCAL + "a folder or URL with no name", "left out (not Python packages): cudatoolkit"),
    ),
    "pyproject.toml": Sample(
        "pyproject.toml",
        '[project]\nname = "x"\ndependencies = ["Widget == 1.2.0", "ours"]\n'
        '[project.optional-dependencies]\ntest = ["pytest"]\n'
        '[tool.uv.sources]\nours = {index = "acme"}\n',
        notes=(
            "left out (from another index): ours",
            "left out (see --project): the project itself and the extra test",
        ),
        ignores_case=False,
    ),
    "uv.lock": Sample(
        "uv.lock",
        'version = 1\n[[package]]\nname = "Widget"\nversion = "1.2.0"\n',
        ignores_case=False,
    ),
    "poetry.lock": Sample(
        "poetry.lock", '[[package]]\nname = "Widget"\nversion = "1.2.0"\n', ignores_case=False
    ),
    "pylock.toml": Sample(
        "pylock.toml",
        'lock-version = "1.0"\n[[packages]]\nname = "widget"\nversion = "1.2.0"\n',
        ignores_case=False,
    ),
    "Pipfile.lock": Sample(
        "Pipfile.lock",
        '{"_meta": {"requires": {"python_version": "3.9"}},\n"default": {\n'
        '"widget": {"version": "==1.2.0"}, "mine": {"path": ".", "editable": true},\n'
        '"pywin32": {"version": "==306", "markers": "os_name == \'nt\'"}}}\n',
        python="3.9",
        notes=(LOCAL + "mine",),
        ignores_case=False,
    ),
}
