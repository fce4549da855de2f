"""conda's names for packages, and those that the same packages have on the index."""

import re

from packaging.utils import canonicalize_name

from harness.frameworks.packages import CONDA_CHANNELS, CONDA_NAMES

_RENAMED = CONDA_NAMES | {
    "brotli-python": "brotli",
    "dask-core": "dask",
    "matplotlib-base": "matplotlib",
    "msgpack-python": "msgpack",
    "numpy-base": "numpy",
    "opencv": "opencv-python-headless",
    "py-opencv": "opencv-python-headless",
    "py-xgboost": "xgboost",
    "pyqt": "pyqt5",
    "pytables": "tables",
    "python-blosc": "blosc",
    "python-duckdb": "duckdb",
    "python-fastjsonschema": "fastjsonschema",
    "python-flatbuffers": "flatbuffers",
    "python-graphviz": "graphviz",
    "python-kaleido": "kaleido",
    "python-tzdata": "tzdata",
    "python-xxhash": "xxhash",
    "seaborn-base": "seaborn",
}

# conda's own parts. On the index these names are dead or a stranger's.
_ONLY_IN_CONDA = re.compile(
    r"(ana)?conda(-.*)?|(micro|lib)?mamba(py)?|menuinst|navigator-updater|ruamel-yaml-conda"
    r"|mkl-(service|fft|random)|python-abi"
)
# Libraries and programs. The index has unrelated packages under many of these names.
_NOT_PYTHON = re.compile(
    r"_.*|lib(?!rosa|cst|clang$|sass|tmux|pysal|archive-c).*|(xorg|font|fonts|r|aws-c|m2w64|vs\d+)-.*"
    r"|cuda(toolkit.*|-(?!python).*)?|cudnn|nccl|.*-(linux|osx|win)-(64|aarch64|arm64)|.*-mutex"
    r"|.*-cpp|(open)?blas|mkl(-devel|-include)?|(intel|llvm)-openmp|tbb|openmpi|mpich|hdf[45]"
    r"|openssl|ca-certificates|ncurses|readline|sqlite|tk|tzdata|xz|zlib|bzip2|zstd|lz4-c|snappy"
    r"|yaml|icu|krb5|c-ares|re2|expat|pcre2?|glib|dbus|zeromq|giflib|jpeg|freetype|fontconfig|cairo"
    r"|ffmpeg|graphviz|flatbuffers|brotli(-bin)?|qt(-main)?|git|curl|wget|make|nodejs|openjdk|pandoc"
    r"|gcc|gxx|(c|cxx|fortran)-compiler|compilers|vc|ucrt|cpuonly|nomkl"
)
_PUBLIC_CHANNELS = {
    *["conda-forge", "defaults", "main", "free", "anaconda", "bioconda", "pypi"],
    *CONDA_CHANNELS,
}


def index_name(name: str) -> str | None:
    """The index's name for one of conda's Python packages, or None if only conda has it."""
    name = canonicalize_name(name)
    return None if _ONLY_IN_CONDA.fullmatch(name) else _RENAMED.get(name, name)


def is_python_package(name: str, build: str) -> bool:
    """Whether a conda package is a Python one. Its build tells, and otherwise its name must."""
    if name.lower() in _RENAMED:
        return True
    if name.startswith("_"):
        return False
    if build.strip("*") and not build.startswith("*"):
        return bool(re.search(r"py(\d|h|_)", build.lower()))
    return not _NOT_PYTHON.fullmatch(canonicalize_name(name))


def is_public_channel(channel: str) -> bool:
    """Whether a channel, by name or URL, is one whose packages are no one's secret."""
    return not channel or not _PUBLIC_CHANNELS.isdisjoint(channel.lower().split("/"))
