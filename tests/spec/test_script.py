import pytest
from support.cells import make_repro

from harness.errors import InputError
from harness.spec import script
from harness.spec.matrix import bundled_matrix, load_matrix
from harness.spec.script import load_repro


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_every_bundled_repro_loads_and_stands_alone():
    repros = [load_repro(path) for path in load_matrix(bundled_matrix()).scripts().values()]
    assert len(repros) >= 6
    for repro in repros:
        assert repro.variants["default"].symptom and repro.claims and repro.upstream
        assert list(repro.files) == [repro.filename]


def test_a_script_without_a_header_needs_what_it_imports(tmp_path):
    write(
        tmp_path, {"bug.py": "import os, mystery\nimport tensorflow as tf\nfrom PIL import Image"}
    )
    repro = load_repro(tmp_path / "bug.py")
    assert (repro.dependencies, repro.unknown_imports) == (("tensorflow", "pillow"), ("mystery",))
    assert (repro.backends, list(repro.variants)) == (("tensorflow",), ["default"])


def test_a_backend_that_the_script_sets_is_noticed(tmp_path):
    repro = make_repro(tmp_path, code='import os\nos.environ["KERAS_BACKEND"] = "jax"\n')
    assert repro.own_backend == "jax"


def test_files_that_are_imported_named_or_declared_come_along(tmp_path):
    wanted = {"helper.py": "import pkg, h5py", "pkg/__init__.py": "", "pkg/deep/a.py": ""}
    wanted |= {"data.csv": "", "model.h5": "", "shards/1.bin": ""}
    write(tmp_path, wanted | {"other.py": "", "keras/notes.py": ""})
    table = 'files = "shards/*.bin"\nargs = "--model=model.h5"'
    repro = make_repro(tmp_path, table, 'import helper, keras\nopen("data.csv")\n')
    assert set(repro.files) == {"bug.py", *wanted}
    assert repro.dependencies == ("keras", "h5py")


def test_a_string_cannot_fetch_hidden_linked_or_outside_files(tmp_path):
    write(tmp_path, {"outside.txt": "", "work/.env": "", "work/data/.token": ""})
    (tmp_path / "work" / "link.txt").symlink_to(tmp_path / "outside.txt")
    names = [".env", "data", "link.txt", "../outside.txt", str(tmp_path / "outside.txt"), ".", "\0"]
    assert list(make_repro(tmp_path / "work", code=repr(names)).files) == ["bug.py"]


@pytest.mark.parametrize(("pattern", "cause"), [("../x", "must lie below"), ("*.h5", "nothing")])
def test_declared_files_must_be_beside_the_script(tmp_path, pattern, cause):
    with pytest.raises(InputError, match=cause):
        make_repro(tmp_path, f'files = "{pattern}"')


def test_neighbours_have_a_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(script, "MAX_NEIGHBOUR_BYTES", 10)
    write(tmp_path, {"big.bin": "x" * 11})
    with pytest.raises(InputError, match=r"with big\.bin, its files pass the limit"):
        make_repro(tmp_path, code='open("big.bin")')


def test_the_digest_follows_code_and_neighbours_but_not_the_header(tmp_path):
    write(tmp_path, {"helper.py": "a = 1"})
    first = make_repro(tmp_path, 'symptom = "a"', "import helper").digest
    assert make_repro(tmp_path, 'symptom = "b"\ntitle = "t"', "import helper").digest == first
    assert make_repro(tmp_path, code="import helper; 1").digest != first
    write(tmp_path, {"helper.py": "a = 2"})
    assert make_repro(tmp_path, code="import helper").digest != first


def test_a_script_is_decoded_as_python_decodes_it(tmp_path):
    path = tmp_path / "bug.py"
    path.write_bytes(b"# coding: latin-1\n'caf\xe9'")
    assert "café" in load_repro(path).source
    path.write_bytes(b"\n\n'caf\xe9'")
    with pytest.raises(InputError, match="save it as UTF-8"):
        load_repro(path)


def test_an_empty_script_is_refused_since_it_would_read_as_clean(tmp_path):
    write(tmp_path, {"bug.py": "\n"})
    with pytest.raises(InputError, match="there is no code"):
        load_repro(tmp_path / "bug.py")
