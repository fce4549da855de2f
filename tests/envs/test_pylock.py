"""Reading what a real uv resolves."""

import hashlib
import io
import sys
import tarfile

import pytest
from support.wheels import build_wheel

from harness.envs.lock import Package
from harness.envs.pylock import read_pylock
from harness.envs.settings import IndexSettings
from harness.envs.uv import Uv
from harness.errors import Unavailable

pytestmark = pytest.mark.e2e


@pytest.fixture
def resolve(index, tmp_path, monkeypatch):
    """Resolves a requirement from the index, with `tmp_path` as find-links."""
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv-cache"))
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    uv = Uv(IndexSettings(default=index.url, find_links=(tmp_path.as_uri(),)))
    arguments = ("pip", "compile", "in.txt", "--format=pylock.toml", f"--python={sys.executable}")
    return lambda text: read_pylock(uv(*arguments, files={"in.txt": text}))


def sha256(data):
    return f"sha256:{hashlib.sha256(data).hexdigest()}"


def sdist(stem, name, version, compression):
    metadata = f"Metadata-Version: 2.2\nName: {name}\nVersion: {version}\n".encode()
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression}") as archive:
        for filename, data in {"PKG-INFO": metadata, "setup.py": b""}.items():
            entry = tarfile.TarInfo(f"{stem}/{filename}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


def test_a_wheel_from_the_index_has_its_hash_size_and_day(resolve, index):
    _, data = index.answer(f"/files/{index.publish('dated', '1.0', '2024-03-05')}")
    package = Package(version="1.0", hashes=(sha256(data),), size=len(data), released="2024-03-05")
    assert resolve("dated") == {"dated": package}


def test_a_local_build_from_find_links_has_only_its_hash(resolve, tmp_path):
    filename, data = build_wheel("Own.Build", "1.5.0+cpu", {})
    (tmp_path / filename).write_bytes(data)
    assert resolve("own-build") == {
        "own-build": Package(version="1.5.0+cpu", hashes=(sha256(data),))
    }


def test_an_sdist_is_locked_where_there_is_no_wheel(resolve, tmp_path):
    data = sdist("source-1.0", "source", "1.0", "gz")
    (tmp_path / "source-1.0.tar.gz").write_bytes(data)
    assert resolve("source") == {"source": Package(version="1.0", hashes=(sha256(data),))}


def test_an_sdist_with_an_old_style_name_does_not_spoil_the_wheel_beside_it(resolve, tmp_path):
    filename, data = build_wheel("old", "1.0", {})
    (tmp_path / filename).write_bytes(data)
    (tmp_path / "old-1.0.tar.bz2").write_bytes(sdist("old-1.0", "old", "1.0", "bz2"))
    assert resolve("old") == {"old": Package(version="1.0", hashes=(sha256(data),))}


def test_no_requirements_give_no_packages(resolve):
    assert resolve("") == {}


def test_a_lock_that_is_not_valid_costs_only_its_own_environment():
    with pytest.raises(Unavailable, match="not valid"):
        read_pylock('lock-version = "2.0"\ncreated-by = "uv"\n')
